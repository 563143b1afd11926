"""Knowledge that allows several labels for a state."""

from collections.abc import Callable, Mapping
from typing import Any

from fiberscope.logic.diagrams.compiler import GENEROUS, combine_all, compile_diagram, variable_order
from fiberscope.logic.diagrams.diagram import Allowance, Diagram
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply, truth
from fiberscope.logic.expressions.expression import constant
from fiberscope.logic.expressions.operators import LabelSet, Operator, Value
from fiberscope.logic.expressions.sequences import Items, Term, condition, only_if, scalar, sequence
from fiberscope.task.concepts import check_keys
from fiberscope.util.errors import TaskError, TooLarge, located, suggestion

ALLOWS = "allows"
_SEEN = ("some", "all")
_UNION = Operator("union", lambda left, right: None if left is None or right is None else left | right)


def read_label_sets(source: Mapping[str, Any], read: Callable[[str], Term]) -> Diagram:
    """`allows` is a list of labels, or a condition for each label. A state that allows none has no label."""
    check_keys(source, [ALLOWS, "seen"])
    seen, allowed = source.get("seen", "some"), source[ALLOWS]
    if seen not in _SEEN:
        raise TaskError(f"seen: unknown choice {seen!r}. {suggestion(seen, _SEEN)}")
    if not all(isinstance(text, str) for text in (allowed.values() if isinstance(allowed, Mapping) else [allowed])):
        raise TaskError(f'{ALLOWS}: expected a list in quotes, or a condition for each label: {{ stop = "red" }}')
    with located(ALLOWS):
        if isinstance(allowed, Mapping):
            items = Items(tuple(map(constant, allowed)), tuple(condition(read(text)) for text in allowed.values()))
        else:
            items = sequence(read(allowed))
        parts = [
            scalar(only_if(items.defined, apply(ops.WHEN, [truth(guard), scalar(item)])))
            for guard, item in items.guarded
        ]
    if not parts:
        raise TaskError(f"{ALLOWS}: it allows no label")
    rank = variable_order(parts)
    try:
        diagrams = [compile_diagram(part, GENEROUS, rank).map(_as_set) for part in parts]
        whole = combine_all(_UNION, diagrams, rank, Allowance(GENEROUS))
    except TooLarge:
        raise TaskError("a label with several values needs a decision diagram, and this one's is too large") from None
    return whole.map(lambda members: LabelSet(members, seen) if members else ops.UNDEFINED)


def _as_set(value: Value) -> frozenset[Value] | None:
    return None if value is ops.UNDEFINED else frozenset(() if value is ops.SKIPPED else [value])

"""Knowledge that allows several labels for a state, or gives each a probability."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from fiberscope.logic.diagrams.compiler import GENEROUS, combine_all, compile_diagram, variable_order
from fiberscope.logic.diagrams.diagram import Diagram, EntryBudget
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply, truth
from fiberscope.logic.expressions.expression import Expr, constant
from fiberscope.logic.expressions.operators import LabelSet, Operator, Value
from fiberscope.logic.expressions.rounding import exact_value
from fiberscope.logic.expressions.sequences import Items, Term, number, only_if, scalar, sequence
from fiberscope.task.concepts import check_keys
from fiberscope.util.errors import TaskError, TooLarge, located, suggestion

ALLOWS, CHANCES = "allows", "chances"
_SEEN = ("some", "all")
_UNION = Operator("union", lambda left, right: None if left is None or right is None else left | right)


def read_seen(source: Mapping[str, Any]) -> str:
    seen = source.get("seen", "some")
    if seen not in _SEEN:
        raise TaskError(f"seen: unknown choice {seen!r}. {suggestion(seen, _SEEN)}")
    return str(seen)


def read_label_sets(
    source: Mapping[str, Any], read: Callable[[str], Term], condition: Callable[[str], Expr]
) -> Diagram:
    """`allows` is a list of labels, or a condition for each label. A state that allows none has no label."""
    check_keys(source, [ALLOWS, "seen"])
    seen, allowed = read_seen(source), source[ALLOWS]
    if not all(isinstance(text, str) for text in (allowed.values() if isinstance(allowed, Mapping) else [allowed])):
        raise TaskError(f'{ALLOWS}: expected a list in quotes, or a condition for each label: {{ stop = "red" }}')
    with located(ALLOWS):
        if isinstance(allowed, Mapping):
            items = Items(tuple(map(constant, allowed)), tuple(map(condition, allowed.values())))
        else:
            items = sequence(read(allowed))
        parts = [
            scalar(only_if(items.defined, apply(ops.WHEN, [truth(guard), scalar(item)])))
            for guard, item in items.guarded
        ]
    if not parts:
        raise TaskError(f"{ALLOWS}: it allows no label")
    whole = _union(parts, lambda _, value: value)
    return whole.map(lambda members: LabelSet(members, seen) if members else ops.UNDEFINED)


def read_chances(source: Mapping[str, Any], read: Callable[[Any], Term]) -> Diagram:
    """`chances` gives each answer's probability. A state on which all are 0 has no label."""
    check_keys(source, [CHANCES])
    given = source[CHANCES]
    if not isinstance(given, Mapping) or not given or not all(isinstance(p, str | int | float) for p in given.values()):
        raise TaskError(f'{CHANCES}: expected the probability of each answer, as in {{ win = "card / 4" }}')
    answers, parts = list(map(_answer, given)), []
    for answer, rule in given.items():
        with located(f"{CHANCES}: {answer}"):
            parts.append(number(read(rule)))
    if len(set(answers)) < len(answers):
        raise TaskError(f"{CHANCES}: an answer is listed twice")

    def as_label(chances: frozenset[tuple[Value, Value]] | None) -> Value:
        for answer, chance in chances or ():
            if not 0 <= chance <= 1:
                raise TaskError(f"{CHANCES}: {answer}: it can be {chance}, which is no probability")
        return LabelSet.of_chances(chances or ())

    return _union(parts, lambda place, chance: (answers[place], chance)).map(as_label)


def _answer(key: Any) -> Value:
    """The keys of a task file are always text."""
    return int(key) if isinstance(key, str) and re.fullmatch(r"0|-?[1-9][0-9]{0,17}", key) else exact_value(key)


def _union(parts: Sequence[Expr], member: Callable[[int, Value], Value]) -> Diagram:
    """For each state, the set of the members that the parts give; undefined if one of them is."""

    def as_set(place: int, value: Value) -> frozenset[Value] | None:
        if value is ops.UNDEFINED:
            return None
        return frozenset(() if value is ops.SKIPPED else [member(place, value)])

    rank = variable_order(parts)
    try:
        diagrams = [compile_diagram(part, GENEROUS, rank).map(partial(as_set, k)) for k, part in enumerate(parts)]
        return combine_all(_UNION, diagrams, rank, EntryBudget(GENEROUS))
    except TooLarge:
        raise TaskError("a label with several values needs a decision diagram, and this one's is too large") from None

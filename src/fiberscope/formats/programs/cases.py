"""A label as an expression, for a query that has at most one answer on each state."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from fiberscope.formats.programs.variables import StateSpace
from fiberscope.logic.diagrams.compiler import GENEROUS, compile_diagram
from fiberscope.logic.expressions.algebra import every, takes
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.operators import Value
from fiberscope.logic.expressions.sequences import scalar
from fiberscope.logic.region import Region
from fiberscope.task.rules import Rules
from fiberscope.task.tabulated import write_tabulated
from fiberscope.util.errors import OutOfReach, TaskError, TooLarge

MOST_CASES_AS_TEXT = 8  # the engines work faster from one diagram than from a long chain of cases
_NO_LABEL = "1 / 0"

Case = tuple[str, str]  # a condition and an answer, as expressions


def written(value: Value) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(written, value))}]"
    return f"({value})" if isinstance(value, Fraction) else repr(value)


def label_of_cases(
    cases: Sequence[Case], rules: Rules, space: StateSpace, are_exclusive: bool = False
) -> str | dict[str, Any] | None:
    """A state that meets no condition has no label. None if a state has two different answers."""
    conditions: dict[str, list[str]] = {}
    for condition, answer in dict.fromkeys(cases):
        conditions.setdefault(answer, []).append(f"({condition})")
    merged = [(" or ".join(own), answer) for answer, own in conditions.items()]
    if len(merged) == 1:
        condition, answer = merged[0]
        return answer if condition == "(True)" else f"{answer} if {condition} else {_NO_LABEL}"
    label = "".join(f"{answer} if {condition} else\n" for condition, answer in merged) + _NO_LABEL
    if not are_exclusive and _has_conflict(merged, label, rules, space):
        return None
    if len(merged) > MOST_CASES_AS_TEXT and isinstance(term := rules.read(label), Expr):
        with suppress(TooLarge):
            return write_tabulated(compile_diagram(term, GENEROUS), space.concepts)
    return label


def state_where(condition: str | dict[str, Any], rules: Rules, space: StateSpace) -> tuple[int, ...] | None:
    holds = takes(scalar(rules.read(condition)), 1)
    try:
        return Region(every([rules.allowed, holds]), space.concepts.sizes).find()
    except OutOfReach as error:
        raise TaskError(f"its rules are too large to search: {error}") from None


def _has_conflict(cases: Sequence[Case], label: str, rules: Rules, space: StateSpace) -> bool:
    overlap = f"sum([{', '.join(condition for condition, _ in cases)}]) > 1"
    if state_where(overlap, rules, space) is None:  # easier, and usually enough
        return False
    disagreement = " or ".join(f"(({condition}) and {answer} != ({label}))" for condition, answer in cases)
    return state_where(disagreement, rules, space) is not None

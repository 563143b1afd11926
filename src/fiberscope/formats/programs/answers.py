"""From the answers of a query, each with the condition under which it holds, to a label."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from fiberscope.formats.programs.program import Query
from fiberscope.logic.diagrams.compiler import GENEROUS, compile_diagram
from fiberscope.logic.expressions.algebra import takes
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.sequences import scalar
from fiberscope.logic.region import Region
from fiberscope.task.concepts import Concepts, declare_concepts
from fiberscope.task.rules import Rules
from fiberscope.task.tabulated import write_tabulated
from fiberscope.util.errors import OutOfReach, TaskError, TooLarge
from fiberscope.util.phrases import state_text

_MOST_CASES_AS_TEXT = 8

Case = tuple[str, str]  # a condition and an answer, as expressions


def label_of(query: Query, cases: Sequence[Case], declared: Mapping[str, Any]) -> str | dict[str, Any]:
    """A query without variables is true or false. A state on which any other has no answer has no label."""
    if not query.head.args:
        return " or ".join(dict.fromkeys(f"({condition})" for condition, _ in cases)) or "False"
    if not cases:
        refuse_unanswered(query)
    conditions: dict[str, list[str]] = {}
    for condition, answer in dict.fromkeys(cases):
        conditions.setdefault(answer, []).append(f"({condition})")
    merged = [(" or ".join(own), answer) for answer, own in conditions.items()]
    if len(merged) == 1:
        return merged[0][1] if merged[0][0] == "(True)" else f"{merged[0][1]} if {merged[0][0]} else 1 / 0"
    label = "".join(f"{answer} if {condition} else\n" for condition, answer in merged) + "1 / 0"
    concepts = declare_concepts(declared["concepts"])
    rules = Rules(concepts, declared.get("define", {}), None, {})
    if (state := _conflict(query, merged, label, rules, concepts)) is not None:
        refuse_ambiguous(query, concepts, state)
    if len(merged) > _MOST_CASES_AS_TEXT and isinstance(term := rules.read(label), Expr):
        with suppress(TooLarge):  # the engines work faster from one diagram than from a long chain of cases
            return write_tabulated(compile_diagram(term, GENEROUS), concepts)
    return label


def _conflict(
    query: Query, cases: Sequence[Case], label: str, rules: Rules, concepts: Concepts
) -> Sequence[int] | None:
    """A state with two different answers."""

    def find(test: str) -> Sequence[int] | None:
        return Region(takes(scalar(rules.read(test)), 1), concepts.sizes).find()

    try:
        if find(f"sum([{', '.join(condition for condition, _ in cases)}]) > 1") is None:  # easier, and usually enough
            return None
        return find(" or ".join(f"(({condition}) and {answer} != ({label}))" for condition, answer in cases))
    except OutOfReach:
        raise TaskError(f"the rules of {query.goal} are too large to check that it has only one answer") from None


def refuse_unanswered(query: Query) -> NoReturn:
    raise TaskError(f"the query {query.goal} has no answer on any state")


def refuse_ambiguous(query: Query, concepts: Concepts, state: Sequence[int]) -> NoReturn:
    raise TaskError(
        f"the query {query.goal} has several answers on {state_text(concepts.describe(state))}, so it is not "
        "deterministic knowledge. If each answer is a label of its own, give a query without variables for each"
    )

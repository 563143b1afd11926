"""From what a query answers on each state, to a tabulated label: one answer, a set of them, or a distribution."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from fiberscope.formats.programs.variables import StateSpace
from fiberscope.logic.diagrams.diagram import Diagram, reduced
from fiberscope.logic.expressions.operators import UNDEFINED, LabelSet, Value, number_values
from fiberscope.task.tabulated import write_tabulated
from fiberscope.task.values import shown
from fiberscope.util.errors import TaskError

AnswerChances = frozenset[tuple[Value, Fraction | int]]  # each possible answer with its probability


class Question(NamedTuple):
    name: str  # of its label
    text: str
    is_yes_or_no: bool  # its answers are 1 and 0


def certain(answers: Iterable[Value]) -> AnswerChances:
    return frozenset((answer, 1) for answer in answers)


def tabulated_label(question: Question, outcomes: Diagram, space: StateSpace) -> dict[str, Any]:
    """The values of `outcomes` are outcomes, and it reads the random choices last."""
    outcomes = _averaged_over_choices(outcomes, space)
    if not any(outcomes.values):
        raise unanswered(question)
    if any(chance != 1 for outcome in outcomes.values for _, chance in outcome):
        label = outcomes.map(_distribution)
    elif any(len(outcome) > 1 for outcome in outcomes.values):
        label = outcomes.map(_answer_set)
    else:
        label = outcomes.map(lambda outcome: next((answer for answer, _ in outcome), UNDEFINED))
    return write_tabulated(label, space.concepts)


def has_chance(label: str | Mapping[str, Any]) -> bool:
    return not isinstance(label, str) and any(
        isinstance(value, dict) and "chances" in value for value in label["values"]
    )


def unanswered(question: Question) -> TaskError:
    return TaskError(
        f"the query {question.text} has no answer on any state. If it needs an input that each example gives, "
        "declare that with --known NAME=VALUES"
    )


def _averaged_over_choices(diagram: Diagram, space: StateSpace) -> Diagram:
    outcomes, depth = diagram.values, len(diagram.layers)
    while depth and diagram.variables[depth - 1] >= space.first_choice:
        depth -= 1
        chances = space.choices[diagram.variables[depth] - space.first_choice].chances
        outcomes = tuple(_mixture(chances, [outcomes[node] for node in row]) for row in diagram.layers[depth].tolist())
    codes, distinct = number_values(outcomes)
    return reduced(diagram.variables[:depth], diagram.layers[:depth], codes, distinct)


def _mixture(weights: Sequence[Fraction], outcomes: Sequence[AnswerChances]) -> AnswerChances:
    total: dict[Value, Fraction] = defaultdict(Fraction)
    for weight, outcome in zip(weights, outcomes, strict=True):
        for answer, chance in outcome:
            total[answer] += weight * chance
    return frozenset(pair for pair in total.items() if pair[1])


def _answer_set(outcome: AnswerChances) -> Value:
    # An example shows one of its answers, and nothing says which.
    return LabelSet(frozenset(_member(answer) for answer, _ in outcome), "some") if outcome else UNDEFINED


def _distribution(outcome: AnswerChances) -> Value:
    return LabelSet.of_chances((_member(answer), chance) for answer, chance in outcome)


def _member(answer: Value) -> Value:
    """A member of a set is a number or text, so the values of several variables become text."""
    return f"[{', '.join(str(shown(part)) for part in answer)}]" if isinstance(answer, tuple) else answer

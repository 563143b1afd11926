"""Programs that may have several stable models on a state. clingo lists them, state by state.

As in NeurASP, the stable models of a state are equally likely, so its label is a distribution over the answers.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import Any

from fiberscope.formats.programs.asp.grounding import GroundProgram, answer_of
from fiberscope.formats.programs.labels import CONSTRAINT
from fiberscope.formats.programs.outcomes import AnswerChances, Question, certain, tabulated_label
from fiberscope.formats.programs.variables import StateSpace
from fiberscope.logic.expressions.operators import Value, number_values
from fiberscope.logic.expressions.tabulate import diagram_over
from fiberscope.util.errors import TaskError

MAX_STATES = 100_000
MAX_MODELS = 500_000

_WHY = "the program has a choice, a disjunction or recursion through negation, so its stable models must be listed"

ModelTally = tuple[int, Counter[tuple[int, Value]]]  # the models of a state, and how many give each query each answer


def listed_knowledge(program: GroundProgram, questions: Sequence[Question], space: StateSpace) -> dict[str, Any]:
    """The arguments of `Task` that hold its rules."""
    if math.prod(space.concepts.sizes) > MAX_STATES:
        raise TaskError(f"{_WHY}, and it has more than the limit of {MAX_STATES:,} states")
    tallies = list(_tallies(program, space))

    def label(question: Question, outcomes: Iterator[AnswerChances]) -> dict[str, Any]:
        return tabulated_label(question, diagram_over(space.concepts.leaves(), *number_values(outcomes)), space)

    knowledge: dict[str, Any] = {"labels": {}}
    for number, question in enumerate(questions):
        knowledge["labels"][question.name] = label(question, (_outcome(tally, number, question) for tally in tallies))
    if not space.choices and not all(models for models, _ in tallies):
        has_model = (certain([int(models > 0)]) for models, _ in tallies)
        knowledge["constraints"] = {CONSTRAINT: label(Question(CONSTRAINT, "", True), has_model)}
    return knowledge


def _tallies(program: GroundProgram, space: StateSpace) -> Iterator[ModelTally]:
    by_position = [atoms for _, atoms in sorted(zip(space.positions, program.inputs, strict=True))]
    assumptions = [[[atom if atom == true else -atom for atom in atoms] for true in atoms] for atoms in by_position]
    listed = 0
    for state in product(*assumptions):
        models, answers = 0, Counter[tuple[int, Value]]()
        with program.control.solve([literal for own in state for literal in own], yield_=True) as found:
            for model in found:
                models += 1
                answers.update(map(answer_of, model.symbols(shown=True)))
                if listed + models > MAX_MODELS:
                    raise TaskError(f"{_WHY}, and there are more than the limit of {MAX_MODELS:,}")
        listed += models
        yield models, answers


def _outcome(tally: ModelTally, number: int, question: Question) -> AnswerChances:
    models, answers = tally
    counts = {answer: count for (query, answer), count in answers.items() if query == number}
    if question.is_yes_or_no:
        counts = {1: counts.get((), 0), 0: models - counts.get((), 0)}
    return frozenset((answer, Fraction(count, models)) for answer, count in counts.items() if count)

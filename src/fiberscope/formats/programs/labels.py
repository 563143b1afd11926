"""Writes the answers of a circuit as the labels of a task: as expressions, or else tabulated."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from fiberscope.formats.programs.cases import MOST_CASES_AS_TEXT, label_of_cases, written
from fiberscope.formats.programs.circuit import FALSE, TRUE, CircuitGate, GroundCircuit
from fiberscope.formats.programs.masks import outcomes_by_masks
from fiberscope.formats.programs.outcomes import Question, certain, has_chance, tabulated_label, unanswered
from fiberscope.formats.programs.variables import StateSpace
from fiberscope.logic.diagrams.compiler import GENEROUS, combine_all, compile_diagram, variable_order
from fiberscope.logic.diagrams.diagram import Diagram, EntryBudget
from fiberscope.logic.expressions.operators import Operator, Value
from fiberscope.logic.expressions.sequences import scalar
from fiberscope.logic.expressions.tabulate import MAX_CALLS
from fiberscope.task.rules import Rules
from fiberscope.util.errors import TaskError, TooLarge

CONSTRAINT = "stable_model"

# Tabulating is the fastest way up to this many states. Beyond, it pays only for a circuit that makes a poor expression.
_FEW_STATES = 1 << 14
_MANY_GATES = 5_000
_MOST_MASK_BITS = 2 * 10**11  # states times gates: some seconds of work
_UNION = Operator("union", frozenset.union)

Answers = Mapping[Value, int]  # each with the literal under which it holds
LabelSource = str | dict[str, Any]


def yes_or_no(literal: int) -> Answers:
    return {1: literal, 0: -literal}


def circuit_knowledge(
    circuit: GroundCircuit, answers: Mapping[Question, Answers], space: StateSpace, allowed: int = TRUE
) -> dict[str, Any]:
    """The arguments of `Task` that hold its rules. Where `allowed` is false, the program has no model."""
    if space.choices:  # a draw without a model gives no answer, but the state has other draws
        answers = {
            question: {answer: circuit.every([literal, allowed]) for answer, literal in own.items()}
            for question, own in answers.items()
        }
        allowed = TRUE
    literals = [literal for own in answers.values() for literal in own.values()]
    writer = _Writer(circuit, space, literals, allowed)
    labels = {question.name: writer.label(question, own) for question, own in answers.items()}
    knowledge: dict[str, Any] = {"labels": labels}
    if allowed != TRUE:
        knowledge["constraints"] = {CONSTRAINT: writer.label(Question(CONSTRAINT, "", True), yes_or_no(allowed))}
    sources = [source for table in knowledge.values() for source in table.values()]
    if any(isinstance(source, str) for source in sources):
        knowledge["define"] = writer.definitions
    return knowledge


def task_arguments(
    space: StateSpace, knowledge: Mapping[str, Any], questions: Iterable[Question], examples: str | None
) -> dict[str, Any]:
    """All the arguments of `Task`. A yes-or-no query does not tell whether training sees false examples."""
    arguments = space.arguments | dict(knowledge)
    for question in questions:
        if not question.is_yes_or_no:
            continue
        if not has_chance(knowledge["labels"][question.name]):
            arguments["examples"] = "unstated"
        elif examples == "true":
            raise TaskError(f"--examples true: {question.text} is left to chance, so no state always makes it true")
        elif examples is None:
            doubt = f"Training was taken to see false examples of {question.text} too. If it does, pass --examples all."
            arguments["doubts"] = [*arguments["doubts"], doubt]
    return arguments


class _Writer:
    def __init__(self, circuit: GroundCircuit, space: StateSpace, roots: Iterable[int], allowed: int) -> None:
        self._circuit, self._space, self._allowed = circuit, space, allowed
        self._gates = circuit.below([allowed, *roots])

    def label(self, question: Question, answers: Answers) -> LabelSource:
        answers = {answer: literal for answer, literal in answers.items() if literal != FALSE}
        if not answers:
            raise unanswered(question)
        if self._suits_masks(len(answers)):
            return tabulated_label(question, self._by_masks(question, answers), self._space)
        if not self._space.choices and (expression := self._expression(question, answers)) is not None:
            return expression
        return tabulated_label(question, self._by_diagrams(question, answers), self._space)

    @cached_property
    def definitions(self) -> dict[str, str]:
        gates = self._circuit.gates
        named = [number for number in self._gates if gates[number].inputs]
        return {self._text(number): self._formula(gates[number]) for number in named}

    @cached_property
    def _rules(self) -> Rules:
        return Rules(self._space.concepts, self.definitions, None, {CONSTRAINT: self._text(self._allowed)})

    def _suits_masks(self, answers: int) -> bool:
        states = math.prod(self._space.concepts.sizes)
        if states > MAX_CALLS or states * len(self._gates) > _MOST_MASK_BITS:
            return False
        return states <= _FEW_STATES or answers > MOST_CASES_AS_TEXT or len(self._gates) > _MANY_GATES

    def _by_masks(self, question: Question, answers: Answers) -> Diagram:
        if not question.is_yes_or_no:  # what a state without a model would answer must not make the label a set
            answers = {answer: self._circuit.every([literal, self._allowed]) for answer, literal in answers.items()}
        return outcomes_by_masks(self._circuit, answers, self._space)

    def _expression(self, question: Question, answers: Answers) -> LabelSource | None:
        if question.is_yes_or_no:
            return self._text(answers.get(1, FALSE))
        cases = [(self._text(literal), written(answer)) for answer, literal in answers.items()]
        if len(answers) == 2 and sum(answers.values()) == 0:  # one holds where the other does not
            return f"{cases[0][1]} if {cases[0][0]} else {cases[1][1]}"
        return label_of_cases(cases, self._rules, self._space)

    def _by_diagrams(self, question: Question, answers: Answers) -> Diagram:
        conditions = [scalar(self._rules.read(self._text(literal))) for literal in answers.values()]
        order = sorted(variable_order(conditions), key=lambda variable: variable >= self._space.first_choice)
        rank = {variable: place for place, variable in enumerate(order)}
        try:
            parts = [
                compile_diagram(condition, GENEROUS, rank).map({0: certain([]), 1: certain([answer])}.__getitem__)
                for answer, condition in zip(answers, conditions, strict=True)
            ]
            return combine_all(_UNION, parts, rank, EntryBudget(GENEROUS))
        except TooLarge:
            raise TaskError(
                f"the query {question.text} has several answers on a state or chance in it, which needs a decision "
                "diagram, and this one's is too large; use a query with fewer inputs"
            ) from None

    def _text(self, literal: int) -> str:
        if abs(literal) == TRUE:
            return str(literal == TRUE)
        gate = self._circuit.gates[abs(literal)]
        if gate.kind == "takes":
            concept = self._space.concepts[self._space.positions[gate.numbers[0]]]
            return f"{concept.name} {'==' if literal > 0 else '!='} {written(concept.values[gate.numbers[1]])}"
        name = f"{self._space.prefix}gate{abs(literal)}"
        return name if literal > 0 else f"not {name}"

    def _formula(self, gate: CircuitGate) -> str:
        inputs = map(self._text, gate.inputs)
        if gate.kind != "at_least":
            return (" and " if gate.kind == "all" else " or ").join(inputs)
        bound, *weights = gate.numbers
        terms = (text if weight == 1 else f"{weight} * ({text})" for weight, text in zip(weights, inputs, strict=True))
        return f"sum([{', '.join(terms)}]) >= {bound}"

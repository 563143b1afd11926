"""From a NeurASP program to the arguments of a task."""

from collections.abc import Sequence
from typing import Any

from fiberscope.formats.programs.asp.closures import with_linear_closures
from fiberscope.formats.programs.asp.grounding import GroundProgram, ground
from fiberscope.formats.programs.asp.models import listed_knowledge
from fiberscope.formats.programs.asp.source import ProgramText
from fiberscope.formats.programs.asp.statements import query_rules, rules_of, with_known_inputs
from fiberscope.formats.programs.asp.stratified import NotStratified, circuit_of
from fiberscope.formats.programs.circuit import FALSE
from fiberscope.formats.programs.labels import circuit_knowledge, task_arguments, yes_or_no
from fiberscope.formats.programs.outcomes import Question, unanswered
from fiberscope.formats.programs.request import Request
from fiberscope.formats.programs.variables import StateSpace, Variables
from fiberscope.logic.expressions.operators import Value
from fiberscope.util.errors import TaskError, listing, located


def translate(request: Request) -> dict[str, Any]:
    source, variables = ProgramText(request.path), Variables()
    rules = with_linear_closures(source, rules_of(source))
    questions, asking = query_rules(source, request.queries)
    program = ground(source, with_known_inputs(source, [*rules, *asking], request.known), request.known, variables)
    with located(request.path):
        answered = {number for number, _ in program.answers.values()}
        for number, question in enumerate(questions):
            if number not in answered:
                raise unanswered(question)
        space = variables.declare()
        try:
            knowledge = _circuit_knowledge(program, questions, space)
        except NotStratified:
            knowledge = listed_knowledge(program, questions, space)
        if not questions and "constraints" not in knowledge:
            raise TaskError(
                "the program has no query. Pass the atom that training observes, with a variable for the label, "
                'as in --query "addition(i1, i2, Sum)"'
            )
        arguments = task_arguments(space, knowledge, questions, request.examples)
    if program.undefined:
        arguments["doubts"] = [*arguments["doubts"], _never_derived(program.undefined)]
    return arguments


def _circuit_knowledge(program: GroundProgram, questions: Sequence[Question], space: StateSpace) -> dict[str, Any]:
    circuit, literals, allowed = circuit_of(program)
    if allowed == FALSE:
        raise TaskError("the program has no stable model, whatever its networks answer")
    found: list[dict[Value, int]] = [{} for _ in questions]
    for atom, (number, value) in program.answers.items():
        found[number][value] = circuit.some([literals[atom], found[number].get(value, FALSE)])
    answers = {
        question: yes_or_no(own[()]) if question.is_yes_or_no else own
        for question, own in zip(questions, found, strict=True)
    }
    return circuit_knowledge(circuit, answers, space, allowed)


def _never_derived(atoms: Sequence[str]) -> str:
    return (
        f"No rule derives {listing(atoms, 4)}, which was taken as false. If each example gives it, declare it with "
        "--known. If it is always false, say so with #defined."
    )

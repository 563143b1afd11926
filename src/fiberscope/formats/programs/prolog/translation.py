"""From a DeepProbLog program to the arguments of a task."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from fiberscope.formats.programs.labels import circuit_knowledge, task_arguments
from fiberscope.formats.programs.prolog.examples import QueryLine, columns_of, read_examples
from fiberscope.formats.programs.prolog.grounding import ground
from fiberscope.formats.programs.prolog.program import Program
from fiberscope.formats.programs.prolog.proofs import Unsupported
from fiberscope.formats.programs.prolog.queries import Query, parse_goal, queries_of
from fiberscope.formats.programs.prolog.readings import ReadingNumbers, ReadsSymbols
from fiberscope.formats.programs.prolog.tables import table_task
from fiberscope.formats.programs.prolog.unfolding import unfold
from fiberscope.formats.programs.request import Request
from fiberscope.formats.programs.variables import StateSpace
from fiberscope.util.errors import TaskError, located


def translate(request: Request) -> dict[str, Any]:
    program = Program(request.path)
    examples = read_examples(request.data) if request.data else []
    with located(request.path):
        goals = list(map(_goal, request.queries)) or program.goals
        if not goals and not examples:
            raise TaskError(
                "the program has no query. Pass one with a name for each input and a variable for the label, "
                'as in --query "addition(a, b, Sum)"'
            )
        if goals:
            try:
                return _task_of_queries(program, queries_of(goals, request.known), examples, request)
            except ReadsSymbols:
                if not examples:
                    raise
        return table_task(program, examples)


def _goal(text: str) -> Any:
    with located(f"--query {text!r}"):
        return parse_goal(text)


def _task_of_queries(
    program: Program, queries: Sequence[Query], examples: Sequence[QueryLine], request: Request
) -> dict[str, Any]:
    readings, space, knowledge = _knowledge(program, queries, request)
    arguments = task_arguments(space, knowledge, [query.question for query in queries], request.examples)
    if examples and len(queries) > 1:
        raise TaskError("each line of the data answers one query, so pass only one with --query")
    if examples:
        arguments["data"] = columns_of(examples, queries[0], readings, space)
    return arguments


def _knowledge(
    program: Program, queries: Sequence[Query], request: Request
) -> tuple[ReadingNumbers, StateSpace, dict[str, Any]]:
    with suppress(Unsupported, RecursionError):
        readings = ReadingNumbers(program, queries, request.known)
        space, labels = unfold(program, queries, readings)
        return readings, space, {"labels": labels}
    readings = ReadingNumbers(program, queries, request.known)
    circuit, answers = ground(program, queries, readings)
    space = readings.variables.declare()
    return readings, space, circuit_knowledge(circuit, answers, space)

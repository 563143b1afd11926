"""Finds the inputs of networks that may be computed from a network's output or from a known input.

It is a taint analysis of the clauses, by argument position. Prolog declares no direction for an argument, so a goal is
taken to compute the variables that no earlier goal of its clause mentions.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from problog.logic import And, Not, Or, unquote

from fiberscope.formats.programs.prolog.program import KNOWN, NETWORK
from fiberscope.formats.programs.prolog.terms import list_items, variables_in

Place = tuple[str, int]  # a predicate or a network, and the position of an argument


def computed_inputs(clauses: Sequence[tuple[Any, Any]]) -> set[Place]:
    rules = [(head, list(_goals(body))) for head, body in clauses if body is not None]
    flow = _Flow({head.signature for head, _ in rules})
    while True:
        before = flow.size
        for head, goals in rules:
            flow.follow(head, goals)
        if flow.size == before:
            return flow.networks


def inputs_in(inputs: Any) -> list[Any]:
    """The inputs of a network are a list, or one term."""
    items = list_items(inputs)
    return [inputs] if items is None else items


def _goals(body: Any) -> Iterator[Any]:
    stack = [body]
    while stack:
        if isinstance(part := stack.pop(), And | Or | Not):
            stack += reversed(part.args)
        else:
            yield part


def _tainted_places(name: str, arguments: Sequence[Any], tainted: set[Any]) -> set[Place]:
    return {(name, place) for place, argument in enumerate(arguments) if tainted.intersection(variables_in(argument))}


def _variables_at(places: set[Place], atom: Any) -> set[Any]:
    return set(variables_in([part for place, part in enumerate(atom.args) if (atom.signature, place) in places]))


class _Flow:
    def __init__(self, with_rules: set[str]) -> None:
        self._with_rules = with_rules
        self.passed: set[Place] = set()  # some caller passes a computed value here
        self.returned: set[Place] = set()  # some clause leaves one here
        self.networks: set[Place] = set()

    @property
    def size(self) -> int:
        return len(self.passed) + len(self.returned)

    def follow(self, head: Any, goals: Sequence[Any]) -> None:
        tainted, mentioned = _variables_at(self.passed, head), set[Any]()
        for goal in goals:
            tainted |= self._results(goal, tainted) - mentioned
            mentioned.update(variables_in(goal))
        self.returned |= _tainted_places(head.signature, head.args, tainted)

    def _results(self, goal: Any, tainted: set[Any]) -> set[Any]:
        if goal.functor == NETWORK:
            name, inputs, output = goal.args
            self.networks |= _tainted_places(unquote(str(name)), inputs_in(inputs), tainted)
            return set(variables_in(output))
        if goal.signature in self._with_rules:
            self.passed |= _tainted_places(goal.signature, goal.args, tainted)
            return _variables_at(self.returned, goal)
        variables = set(variables_in(goal))
        return variables if goal.functor == KNOWN or variables & tainted else set()

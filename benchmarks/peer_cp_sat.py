"""CP-SAT as a peer: one integer for each cell, and the rule's own arithmetic on each observed state.

`peer_formula.integer_problem` describes the task. Equal subexpressions of different states are one variable.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from ortools.sat.python import cp_model

_COMPARISONS = {
    "equal": (lambda a, b: a == b, lambda a, b: a != b),
    "unequal": (lambda a, b: a != b, lambda a, b: a == b),
    "less": (lambda a, b: a < b, lambda a, b: a >= b),
    "at_most": (lambda a, b: a <= b, lambda a, b: a > b),
}


class Node(NamedTuple):
    kind: str
    operands: tuple[int, ...]
    low: int
    high: int
    concepts: tuple[int, ...]  # that it reads
    numbers: Any  # a leaf's values, a modulus or a table


class Maps:
    """A state is given as the number of the cell that each concept's own head fills there."""

    def __init__(self, nodes: list[tuple], sizes: list[int], identity: list[int], places: list[list[int]]) -> None:
        self.model, self._nodes, self._places = cp_model.CpModel(), [Node(*node) for node in nodes], places
        self.cells = [self.model.new_int_var(0, size - 1, "") for size in sizes]
        self.identity = list(zip(self.cells, identity, strict=True))
        self._sizes, self._sources = sizes, {}
        for alike in places:  # concepts whose heads may change places
            sources = [self.model.new_int_var(0, len(alike) - 1, "") for _ in alike]
            self.model.add_all_different(sources)
            self._sources |= {concept: (source, alike) for concept, source in zip(alike, sources, strict=True)}
            self.identity += zip(sources, range(len(alike)), strict=True)
        self._known: dict[object, Any] = {}
        self._state: tuple[int, ...] = ()

    def require(self, state: tuple[int, ...], labels: list[tuple[int, int]]) -> None:
        self._state = state
        for node, value in labels:
            self._require(node, value)

    def _require(self, number: int, value: int) -> None:
        node = self._nodes[number]
        if node.kind in _COMPARISONS:
            self.model.add(_COMPARISONS[node.kind][not value](*map(self._value, node.operands)))
        elif (node.kind, value) in (("all", 1), ("any", 0)):
            for operand in node.operands:
                self._require(operand, value)
        else:
            self.model.add(self._value(number) == value)

    def _value(self, number: int) -> Any:
        node = self._nodes[number]
        key = (number, self._state if self._places else tuple(self._state[concept] for concept in node.concepts))
        if key not in self._known:
            self._known[key] = self._leaf(node) if node.kind == "leaf" else self._gate(node)
        return self._known[key]

    def _output(self, concept: int) -> Any:
        if concept not in self._sources:
            return self.cells[self._state[concept]]
        if (key := ("output", concept, self._state)) not in self._known:
            source, alike = self._sources[concept]
            self._known[key] = self.model.new_int_var(0, self._sizes[self._state[concept]] - 1, "")
            self.model.add_element(source, [self.cells[self._state[other]] for other in alike], self._known[key])
        return self._known[key]

    def _leaf(self, node: Node) -> Any:
        if not node.concepts:
            return node.numbers[0]
        output = self._output(node.concepts[0])
        if (step := _step(node.numbers)) is not None:
            return node.numbers[0] + step * output
        if (key := (node.numbers, output.index)) not in self._known:
            self._known[key] = self.model.new_int_var(node.low, node.high, "")
            self.model.add_element(output, node.numbers, self._known[key])
        return self._known[key]

    def _gate(self, node: Node) -> Any:
        model, operands = self.model, list(map(self._value, node.operands))
        if node.kind == "sum":
            return cp_model.LinearExpr.sum(operands)
        result = model.new_int_var(node.low, node.high, "")
        if node.kind in _COMPARISONS:
            for relation, literal in zip(_COMPARISONS[node.kind], (result, ~result), strict=True):
                model.add(relation(*operands)).only_enforce_if(literal)
        elif node.kind == "choice":
            test = model.new_bool_var("")
            model.add(test == operands[0])
            model.add(result == operands[1]).only_enforce_if(test)
            model.add(result == operands[2]).only_enforce_if(~test)
        elif node.kind == "sum_modulo":
            low, high = (sum(getattr(self._nodes[n], end) for n in node.operands) for end in ("low", "high"))
            quotient = model.new_int_var(low // node.numbers, high // node.numbers, "")
            model.add(cp_model.LinearExpr.sum(operands) == node.numbers * quotient + result)
        elif node.kind == "product":
            model.add_multiplication_equality(result, list(map(self._as_variable, node.operands, operands)))
        else:
            (model.add_min_equality if node.kind in ("min", "all") else model.add_max_equality)(result, operands)
        return result

    def _as_variable(self, number: int, value: Any) -> Any:
        node = self._nodes[number]
        if node.kind != "sum":
            return value
        variable = self.model.new_int_var(node.low, node.high, "")
        self.model.add(variable == value)
        return variable


@cache
def _step(values: tuple[int, ...]) -> int | None:
    steps = {later - earlier for earlier, later in pairwise(values)}
    return steps.pop() if len(steps) == 1 else None


class _Counter(cp_model.CpSolverSolutionCallback):
    count = 0

    def on_solution_callback(self) -> None:
        self.count += 1


def solve(say: Callable[[str, int], None], nodes, sizes, identity, places, demands) -> None:
    """First whether any map but the identity exists. If so, it lists them all."""
    maps = Maps(nodes, sizes, identity, places)
    for state, labels in demands:
        maps.require(state, labels)
    moves = [maps.model.new_bool_var("") for _ in maps.identity]
    for move, (variable, own) in zip(moves, maps.identity, strict=True):
        maps.model.add(variable != own).only_enforce_if(move)
        maps.model.add(variable == own).only_enforce_if(~move)
    maps.model.add_bool_or(moves)
    solver, counter = cp_model.CpSolver(), _Counter()
    solver.parameters.num_workers, solver.parameters.linearization_level = 1, 2
    status = solver.solve(maps.model)
    if status == cp_model.INFEASIBLE:
        say("count", 1)
    elif status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        say("verdict", 0)
        solver.parameters.enumerate_all_solutions = True
        if solver.solve(maps.model, counter) == cp_model.OPTIMAL:
            say("count", 1 + counter.count)

"""What the peers get. CP-SAT gets the rules as arithmetic, and the others one formula.

The formula has one-hot cells, and for each observed state the diagram's paths to its label.
States that read the same cells below a node share that node's variable. Every variable is a function of the cells,
so a plain count of models, which is the easier kind, is the count of admissible maps on the support.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fiberscope import Task
from fiberscope.formats.dimacs.writer import MAX_STATES, MapFormula
from fiberscope.logic.diagrams.compiler import compile_diagram
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.diagrams.paths import reaches
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.expression import Expr, constant, leaf
from fiberscope.logic.solvers.formula import ALWAYS, Formula
from fiberscope.task.support import observe
from fiberscope.util.errors import TooLarge


class Paths:
    def __init__(self, diagram: Diagram, value: object) -> None:
        goals = np.array([own == value for own in diagram.values])
        self.variables, self._layers = diagram.variables, [layer.tolist() for layer in diagram.layers]
        self._can_reach, self._can_miss = ([level.tolist() for level in reaches(diagram, g)] for g in (goals, ~goals))
        self._literals: dict[object, int] = {}
        self._suffixes: dict[object, int] = {}

    def copy_into(self, formula: Formula, inputs: Mapping[int, Sequence[int]]) -> None:
        suffixes = [-1]
        for variable in reversed(self.variables):
            suffixes.append(self._suffixes.setdefault((inputs[variable], suffixes[-1]), len(self._suffixes)))

        def literal(level: int, node: int) -> int:
            if not (self._can_reach[level][node] and self._can_miss[level][node]):
                return ALWAYS if self._can_reach[level][node] else -ALWAYS
            key = suffixes[-1 - level], node
            if key not in self._literals:
                (own,) = formula.new_variables(1)
                for value, child in zip(inputs[self.variables[level]], self._layers[level][node], strict=True):
                    below = literal(level + 1, child)
                    formula.add([-value, -below, own])
                    formula.add([-value, below, -own])
                self._literals[key] = own
            return self._literals[key]

        formula.add([literal(0, 0)])


class _ByDiagram(MapFormula):
    def _new_circuit(self, part: Expr, value: object) -> Paths:
        try:
            return Paths(compile_diagram(part), value)
        except TooLarge:
            return super()._new_circuit(part, value)


def peer_formula(task: Task) -> tuple[int, list[list[int]], list[int]]:
    """The number of variables, the clauses, and the variables of the tables. Raises TaskError if it is too large."""
    maps = _ByDiagram(task)
    maps.demand(observe(task))
    clauses = [[ALWAYS], *(list(dict.fromkeys(clause)) for clause in maps.formula.clauses)]
    return maps.formula.variables, clauses, sorted(maps.projection)


_KINDS = {ops.EQUAL: "equal", ops.UNEQUAL: "unequal", ops.LESS: "less", ops.AT_MOST: "at_most", ops.DIFFERS: "unequal"}
_ARITHMETIC = ("sum", "sum_modulo", "product", "min", "max", "all", "any")
_MOST_TERMS = 20_000_000
_LARGEST = 2**60


def integer_problem(task: Task) -> tuple[object, ...]:
    """The arguments of `peer_cp_sat.solve`. Raises TooLarge if the task is, or is not whole-number arithmetic."""
    support = observe(task).as_list(MAX_STATES)
    if not support.is_listed or support.annotations or task.distinguished:
        raise TooLarge("CP-SAT is given listed states alone")
    nodes: dict[Expr, tuple[int, tuple]] = {}
    parts = [part for label in task.targets for part in _unguarded(label)]
    parts = list(dict.fromkeys(parts))
    roots = [_add_node(part, nodes) for part in parts]
    if len(nodes) * len(support.rows) > _MOST_TERMS:
        raise TooLarge("the model would have too many terms")
    states, cells = np.zeros_like(support.rows), {}
    for number, head in enumerate(task.architecture.heads):
        for slot in head.slots:
            for row, values in enumerate(map(tuple, support.rows[:, slot].tolist())):
                states[row, list(slot)] = [cells.setdefault((number, values, k), len(cells)) for k in range(len(slot))]
    sizes = [task.architecture.heads[number].shape[k] for number, _, k in cells]
    own_sizes = task.concepts.sizes if task.architecture.wired else ()
    places = [[concept for concept, own in enumerate(own_sizes) if own == size] for size in set(own_sizes)]
    columns = evaluate(parts, support.rows)
    demands = [
        (tuple(state), [(root, column.at(row)) for root, column in zip(roots, columns, strict=True)])
        for row, state in enumerate(states.tolist())
    ]
    return [node for _, node in nodes.values()], sizes, [values[k] for _, values, k in cells], places, demands


def _unguarded(label: Expr) -> list[Expr]:
    """Under constraints, the image must meet them and keep the bare label."""
    if label.op is ops.OTHERWISE and label.operands[1] is constant(ops.UNDEFINED):
        return list(label.operands[0].operands)
    return [label]


def _add_node(expr: Expr, nodes: dict[Expr, tuple[int, tuple]]) -> int:
    if expr not in nodes:
        known, operands, numbers = expr.range, expr.operands, None
        if known.partial or known.text or not (known.integer and known.bounded) or known.magnitude > _LARGEST:
            raise TooLarge("CP-SAT takes whole numbers alone")
        if expr.op is None:
            kind, numbers = "leaf", expr.values
        elif expr.op is ops.OTHERWISE and operands[0].op is ops.WHEN:
            kind, operands = "choice", (*operands[0].operands, operands[1])
        elif expr.op is ops.OTHERWISE and operands[0].op is None:  # a test and its branch, on one concept
            first = operands[0]
            test = leaf(first.variable, (int(value is not ops.SKIPPED) for value in first.values))
            then = leaf(first.variable, (0 if value is ops.SKIPPED else value for value in first.values))
            kind, operands = "choice", (test, then, operands[1])
        elif expr.op in _KINDS or expr.op.name in _ARITHMETIC:
            kind, numbers = _KINDS.get(expr.op, expr.op.name), next(iter(expr.op.parameters), None)
        else:
            raise TooLarge(f"CP-SAT is not given {expr.op.name}")
        lines = tuple(_add_node(operand, nodes) for operand in operands)
        nodes[expr] = len(nodes), (kind, lines, known.low, known.high, tuple(expr.variables), numbers)
    return nodes[expr][0]

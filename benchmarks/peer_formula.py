"""The formula that the peers get: one-hot cells, and for each observed state the diagram's paths to its label.

States that read the same cells below a node share that node's variable. Every variable is a function of the cells,
so a plain count of models, which is the easier kind, is the count of admissible maps on the support.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fiberscope import Task
from fiberscope.formats.dimacs.writer import MapFormula
from fiberscope.logic.diagrams.compiler import compile_diagram
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.diagrams.paths import reaches
from fiberscope.logic.expressions.expression import Expr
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

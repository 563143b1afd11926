"""An oracle that lists each solution once, those that change least first."""

from collections.abc import Sequence

from fiberscope.engines.per_head.search.cells import Solution
from fiberscope.engines.per_head.search.oracle import Choice, Oracle
from fiberscope.engines.per_head.search.problem import Problem
from fiberscope.logic.solvers.formula import ALWAYS
from fiberscope.util.clock import check_time


class SizedOracle(Oracle):
    """Each entry of `unchanged` lists choices, and adds 1 to the size of a solution that makes none of them."""

    def __init__(self, problem: Problem, unchanged: Sequence[Sequence[Choice]]) -> None:
        super().__init__(problem)
        formula, literal = self._encoding.formula, self._encoding.literal
        self._changes = [-formula.any_of([literal(*choice) for choice in choices]) for choices in unchanged]
        # For each k so far: whether at least k of the first 0, 1, 2... changes are made.
        self._at_least = [[ALWAYS] * (len(self._changes) + 1)]

    def find_within(self, size: int) -> Solution | None:
        formula = self._encoding.formula
        while len(self._at_least) < size + 2:
            check_time()
            column = [-ALWAYS]
            for fewer, change in zip(self._at_least[-1], self._changes, strict=False):
                column.append(formula.any_of([column[-1], -formula.any_of([-fewer, -change])]))
            self._at_least.append(column)
        self._solver.prefer(self._own_literals)
        return self._solve([-self._at_least[size + 1][-1]])

    def exclude(self, solution: Solution) -> None:
        self.add_to_list(ALWAYS, enumerate(solution.tolist()))

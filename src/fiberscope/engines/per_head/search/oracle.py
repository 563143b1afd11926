"""Answers "is there an admissible map like this?", giving the solver only the rows that it gets wrong."""

from collections.abc import Iterable

import numpy as np

from fiberscope.engines.per_head.search.cells import Solution
from fiberscope.engines.per_head.search.checker import Checker
from fiberscope.engines.per_head.search.encoding import Encoding
from fiberscope.engines.per_head.search.problem import Problem
from fiberscope.engines.per_head.search.separation import Separation
from fiberscope.logic.solvers.formula import ALWAYS
from fiberscope.logic.solvers.sat import Solver

_MOST_ROWS_PER_ROUND = 64
_ROUNDS_BEFORE_EQUATIONS = 2  # the first rows often settle everything

Choice = tuple[int, int]  # a variable and a point


class Oracle:
    """A question that runs out of time may be asked again, and goes on from what was learnt."""

    def __init__(self, problem: Problem, checker: Checker | None = None) -> None:
        self.problem = problem
        self._checker = checker or Checker(problem.cells)
        self._separation = Separation(problem.cells) if problem.cells.can_collide else None
        self._encoding = encoding = Encoding(problem)
        self._solver = Solver(encoding.formula)
        self._points = np.array([point for literals in encoding.literals for point in literals])
        self._literals = np.array([literal for literals in encoding.literals for literal in literals.values()])
        self._last_variable = int(np.abs(self._literals).max())
        self._own_literals = [encoding.literal(*choice) for choice in enumerate(problem.identity.tolist())]
        self._is_shortcut = encoding.formula.any_of([-literal for literal in self._own_literals])
        self._rounds = 0

    def find(
        self, require: Iterable[Choice] = (), avoid: Iterable[Choice] = (), unlisted: int = ALWAYS
    ) -> Solution | None:
        """`unlisted` is a list from `new_list`, whose solutions are passed over."""
        literal = self._encoding.literal
        return self._solve(
            [unlisted, *(literal(*choice) for choice in require), *(-literal(*choice) for choice in avoid)]
        )

    def new_list(self) -> int:
        return self._encoding.formula.new_variables(1)[0]

    def add_to_list(self, solutions: int, choices: Iterable[Choice]) -> None:
        """List every solution that makes these choices."""
        self._encoding.formula.add([-solutions, *(-self._encoding.literal(*choice) for choice in choices)])

    def drop_list(self, solutions: int) -> None:
        self._encoding.formula.add([-solutions])

    def find_shortcut(self, require: Iterable[Choice] = ()) -> Solution | None:
        """Any solution but the identity."""
        return self._solve([self._is_shortcut, *(self._encoding.literal(*choice) for choice in require)])

    def find_fixing(self, variables: Iterable[int], avoid: Iterable[Choice]) -> Solution | None:
        """A solution that is the identity on these variables and, as far as comes easily, on the others."""
        self._solver.prefer(self._own_literals)
        fixed = map(self._own_literals.__getitem__, variables)
        return self._solve([*fixed, *(-self._encoding.literal(*choice) for choice in avoid)])

    def _solve(self, assumptions: list[int]) -> Solution | None:
        while (model := self._solver.solve(assumptions)) is not None:
            solution: Solution = self._points[model.are_true(self._literals, self._last_variable)]
            most = min(2 + self._rounds, _MOST_ROWS_PER_ROUND)
            broken = self._checker.broken(solution, most)
            merged = self._separation.broken(solution, _MOST_ROWS_PER_ROUND) if self._separation and not broken else []
            if not broken and not merged:
                return solution
            for apart in merged:
                self._encoding.keep_apart(apart)
            if self._rounds == _ROUNDS_BEFORE_EQUATIONS:
                self._encoding.add_equations()
                for demand in self._checker.demands_of_short_labels():
                    self._encoding.add(demand)
            self._rounds += 1
            for demand in broken:
                if not self._encoding.add(demand):
                    self._encoding.forbid(demand, solution)
        return None

"""An incremental SAT solver that honours time limits and Ctrl-C."""

from collections.abc import Sequence

import numpy as np

from fiberscope.logic.solvers.formula import ALWAYS, Formula
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time

# The solver returns to Python after this much work, so that the clock and signals are seen.
_PROPAGATIONS_PER_CALL = 500_000
_CLAUSES_PER_CALL = 20_000


class Model:
    def __init__(self, literals: list[int]) -> None:
        self._literals = literals

    def first_true(self, literals: Sequence[int]) -> int:
        """The position of the true literal in a one-hot list."""
        values = self._literals
        for position, literal in enumerate(literals):
            if values[abs(literal) - 1] == literal:
                return position
        raise AssertionError("a one-hot list has no true literal")

    def are_true(self, literals: Array, last_variable: int) -> Array:
        """For many literals at once, of variables up to `last_variable`."""
        return np.asarray(np.array(self._literals[:last_variable])[np.abs(literals) - 1] == literals)


class Solver:
    """Follows a formula: clauses added to it are taken, and removed from it, at the next `solve`."""

    def __init__(self, formula: Formula) -> None:
        # MiniSat checks its budget at every decision. Glucose waits for a restart, and CaDiCaL takes over SIGINT.
        from pysat.solvers import Minisat22

        self._formula = formula
        self._native = Minisat22(bootstrap_with=[[ALWAYS]])

    def prefer(self, literals: Sequence[int]) -> None:
        self._native.set_phases(list(literals))

    def solve(self, assumptions: Sequence[int] = ()) -> Model | None:
        pending = self._formula.clauses
        while pending:
            check_time()
            self._native.append_formula(pending[-_CLAUSES_PER_CALL:])
            del pending[-_CLAUSES_PER_CALL:]
        # Makes the solver know every variable, also those in no clause.
        self._native.add_clause([ALWAYS, self._formula.variables])
        while True:
            check_time()
            self._native.prop_budget(_PROPAGATIONS_PER_CALL)
            # With `expect_interrupt`, python-sat leaves SIGINT to Python instead of jumping out of native code.
            satisfiable = self._native.solve_limited(list(assumptions), expect_interrupt=True)
            if satisfiable is not None:
                return Model(self._native.get_model()) if satisfiable else None

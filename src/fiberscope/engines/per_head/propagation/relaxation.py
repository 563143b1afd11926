"""The linear relaxation of the rows, where a sum is only bounded on each, as under a threshold.

HiGHS works in floating point, and none of its conclusions is used. It only suggests multipliers for the rows. They are
rounded to whole numbers, and the rows are added up with them in exact arithmetic. That sum is a valid inequality
whatever the multipliers were, and it alone narrows the domains.
"""

import math

import numpy as np

from fiberscope.engines.per_head.propagation.rows import Conflict, Domains, extremes, keep_only
from fiberscope.engines.per_head.propagation.sums import Sums
from fiberscope.logic.solvers import highs
from fiberscope.util import allowances
from fiberscope.util.arrays import Array
from fiberscope.util.clock import unhurried
from fiberscope.util.turns import Steps

_MOST_UNKNOWNS = 1000
_MOST_ROWS = 4000
_MOST_ROWS_FOR_EACH_UNKNOWN = 60
_FEWEST_BITS, _MOST_BITS = 16, 30  # of a multiplier
_FEWEST_NEW_ROWS = 24
_SLACK = 1e-6  # only in choosing rows and branches


class Relaxation:
    """The solver gets only the rows that its solutions break, and keeps its basis from one question to the next."""

    def __init__(
        self, sums: Sums, chosen: list[Array], matrix: Array, ends: tuple[Array, Array], cost: Array, bits: int
    ) -> None:
        """`matrix` and its `ends` are the `chosen` rows of each sum, one after another."""
        self._sums, self._chosen, self._bits = sums, chosen, bits
        self._matrix, (self._least, self._most) = matrix, ends
        self._as_floats = matrix.astype(float)
        self._given = np.zeros(0, dtype=np.intp)
        self._columns = np.arange(len(cost), dtype=np.int32)
        self._solver = highs.new_solver()
        self._solver.HandleUserInterrupt = False  # each run is short
        self._solver.setOptionValue("presolve", "off")
        self._solver.addVars(len(cost), np.zeros(len(cost)), np.zeros(len(cost)))
        self._solver.changeColsCost(len(cost), self._columns, cost)
        self.doubt = np.zeros(0)  # for each unknown, how far the last solution is from any value that it can take

    def narrow(self, domains: Domains) -> Steps[None]:
        from highspy import HighsModelStatus

        allowed = domains[self._sums.cell_of]
        low, high = extremes(self._sums.values, allowed)
        self._solver.changeColsBounds(len(low), self._columns, low.astype(float), high.astype(float))
        self.doubt = np.zeros(len(low))
        self._refresh_rows(domains)
        while True:
            with unhurried():
                highs.run(self._solver, 5 * allowances.TURN)
            yield 1
            status = self._solver.getModelStatus()
            if status == HighsModelStatus.kTimeLimit:
                continue
            if status == HighsModelStatus.kInfeasible:
                _, has_ray, ray = self._solver.getDualRay()  # type: ignore[attr-defined]
                return self._apply(np.array(ray), domains) if has_ray else None
            if status != HighsModelStatus.kOptimal:
                return None
            solution = self._solver.getSolution()
            point, duals = np.array(solution.col_value), np.array(solution.row_dual)
            if not self._add_rows_broken_by(point):
                self.doubt = np.abs(self._sums.values - point[:, None]).min(axis=1, where=allowed, initial=math.inf)
                return self._apply(duals, domains)

    def _refresh_rows(self, domains: Domains) -> None:
        given, end = self._given, 0
        least_before, most_before = self._least[given], self._most[given]
        for own, rows in zip(self._sums.all, self._chosen, strict=True):
            start, end = end, end + len(rows)
            if own.refresh:
                self._least[start:end], self._most[start:end] = own.refresh(domains, rows)
        least, most = self._least[given], self._most[given]
        for row in np.flatnonzero((least != least_before) | (most != most_before)).tolist():
            self._solver.changeRowBounds(row, float(least[row]), float(most[row]))

    def _add_rows_broken_by(self, point: Array) -> bool:
        activity = self._as_floats @ point
        excess = np.maximum(self._least - activity, activity - self._most)
        excess[self._given] = 0
        broken = np.flatnonzero(excess > _SLACK)
        rows = broken[np.argsort(-excess[broken], kind="stable")[: max(_FEWEST_NEW_ROWS, len(point) // 2)]]
        if len(rows):
            which, columns = self._matrix[rows].nonzero()
            starts = which.searchsorted(np.arange(len(rows))).astype(np.int32)
            ends = (self._least[rows].astype(float), self._most[rows].astype(float))
            entries = self._as_floats[rows[which], columns]
            self._solver.addRows(len(rows), *ends, len(which), starts, columns.astype(np.int32), entries)
            self._given = np.append(self._given, rows)
        return bool(len(rows))

    def _apply(self, multipliers: Array, domains: Domains) -> None:
        """Adds up the given rows into `factors @ unknowns >= bound`, and drops the classes that cannot meet it."""
        largest = np.abs(multipliers).max(initial=0)
        if len(multipliers) != len(self._given) or not 0 < largest < math.inf:
            return
        whole = np.rint(multipliers / largest * 2**self._bits).astype(np.int64)
        rows, whole = self._given[whole != 0], whole[whole != 0]
        bound = whole @ np.where(whole > 0, self._least[rows], self._most[rows])
        terms = (whole @ self._matrix[rows])[:, None] * self._sums.values
        best = extremes(terms, domains[self._sums.cell_of])[1]
        if (room := best.sum() - bound) < 0:
            raise Conflict
        keep_only(domains, self._sums.cell_of, best[:, None] - terms <= room)


def relax(sums: Sums, domains: Domains, identity: Array | None) -> Relaxation | None:
    """None if the equations say everything, or if the numbers are too large.

    With the `identity`, the solver looks for the point furthest from it. If that is the identity itself, one
    inequality shows it.
    """
    width = len(sums.cell_of)
    if width > _MOST_UNKNOWNS or not any(own.refresh or (own.least < own.most).any() for own in sums.all):
        return None
    chosen, blocks, leasts, mosts = [], [], [], []
    for own in sums.all:
        least, most = own.least - own.rest_high, own.most - own.rest_low
        rows = np.arange(len(least))
        if identity is not None:  # the rows that the identity only just meets say most
            activity = sums.values[np.arange(width), identity[sums.cell_of]][own.unknowns] @ own.coefficients
            rows = np.minimum(activity - least, most - activity).argsort(kind="stable")
        rows = rows[: min(_MOST_ROWS, _MOST_ROWS_FOR_EACH_UNKNOWN * width) // len(sums.all) + 1]
        chosen.append(rows)
        blocks.append(own.matrix(rows, width))
        leasts.append(least[rows])
        mosts.append(most[rows])
    matrix, least, most = np.concatenate(blocks), np.concatenate(leasts), np.concatenate(mosts)
    # No sum of rows, with multipliers of so many bits, can overflow.
    reach = np.abs(matrix).astype(float) @ np.abs(sums.values).max(axis=1) + np.abs(least) + np.abs(most)
    bits = min(_MOST_BITS, 60 - math.ceil(math.log2(1 + reach.sum())))
    if bits < _FEWEST_BITS:
        return None
    cost = np.zeros(width)
    if identity is not None:
        own_values = sums.values[np.arange(width), identity[sums.cell_of]]
        low, high = extremes(sums.values, domains[sums.cell_of])
        cost = (own_values == high).astype(float) - (own_values == low)
    return Relaxation(sums, chosen, matrix, (least, most), cost, bits)

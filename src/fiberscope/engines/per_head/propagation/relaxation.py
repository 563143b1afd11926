"""The linear relaxation of the rows, for thresholds, sums with products, and sums with few rows.

HiGHS works in floating point, and none of its conclusions is used. It only suggests multipliers for the rows. They are
rounded to whole numbers, and the rows are added up with them in exact arithmetic. That sum is a valid inequality
whatever the multipliers were, and it alone narrows the domains.
"""

import math

import numpy as np

from fiberscope.engines.per_head.propagation.rows import Conflict, Domains, extremes, keep_only
from fiberscope.engines.per_head.propagation.sums import Sum, Sums
from fiberscope.logic.intervals import Bounds
from fiberscope.logic.solvers import highs
from fiberscope.util import allowances
from fiberscope.util.arrays import Array
from fiberscope.util.clock import unhurried
from fiberscope.util.turns import Steps

_MOST_UNKNOWNS = 1000
_MOST_ENTRIES = 4_000_000
_MOST_REBUILT_ENTRIES = 600_000
_FEWEST_BITS, _MOST_BITS = 16, 30  # of a multiplier
_FEWEST_NEW_ROWS = 24
_LEAST_DOUBT, _FACTORS_FIRST = 0.05, 1e6
_SLACK = 1e-6  # only in choosing rows and branches


class Relaxation:
    """The inequalities `matrix @ unknowns >= bound`.

    The solver gets only those that its solutions break, and keeps its basis from one question to the next. With the
    `identity`, it looks for the point furthest from it: if that is the identity itself, one inequality shows it.
    """

    def __init__(self, sums: Sums, domains: Domains, identity: Array | None) -> None:
        self._sums, width = sums, len(sums.cell_of)
        self._is_fixed = all(own.is_plain for own in sums.all)
        own_values = None if identity is None else sums.values[np.arange(width), identity[sums.cell_of]]
        self._chosen = [self._choose_rows(own, domains, own_values) for own in sums.all]
        self._given = np.zeros(0, dtype=np.intp)
        self._columns = np.arange(width, dtype=np.int32)
        self._solver = highs.new_solver()
        self._solver.HandleUserInterrupt = False  # each run is short
        self._solver.setOptionValue("presolve", "off")
        self._solver.addVars(width, np.zeros(width), np.zeros(width))
        ranges = Bounds(*extremes(sums.values, domains[sums.cell_of]))
        if own_values is not None:
            cost = (own_values == ranges.high).astype(float) - (own_values == ranges.low)
            self._solver.changeColsCost(width, self._columns, cost)
        self._write_inequalities(domains, ranges)
        self._doubt = np.zeros(0)  # for each unknown, how far the last solution is from any value that it can take

    def worth_of_branching(self) -> Array | float:
        """On each cell. Factors come first, since the envelope of a product is loose until they are narrow."""
        if not len(self._doubt):
            return 1.0
        doubt = np.bincount(self._sums.cell_of, self._doubt, len(self._sums.is_factor))
        return np.asarray((_LEAST_DOUBT + doubt) * np.where(self._sums.is_factor, _FACTORS_FIRST, 1.0))

    def narrow(self, domains: Domains) -> Steps[None]:
        from highspy import HighsModelStatus

        allowed = domains[self._sums.cell_of]
        low, high = extremes(self._sums.values, allowed)
        self._solver.changeColsBounds(len(low), self._columns, low.astype(float), high.astype(float))
        self._doubt = np.zeros(len(low))
        if not self._is_fixed:
            self._write_inequalities(domains, Bounds(low, high))
        while self._bits >= _FEWEST_BITS:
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
                self._doubt = np.abs(self._sums.values - point[:, None]).min(axis=1, where=allowed, initial=math.inf)
                return self._apply(duals, domains)
        return None

    def _choose_rows(self, own: Sum, domains: Domains, identity: Array | None) -> Array:
        """As many as fit. Those that the identity only just meets say most."""
        entries = (_MOST_ENTRIES if self._is_fixed else _MOST_REBUILT_ENTRIES) // len(self._sums.all)
        rows, most = np.arange(len(own)), 1 + entries // (len(self._sums.cell_of) * 2 << len(own.products))
        if identity is None or len(rows) <= most:
            return rows[:most]
        must, others, _ = own.bounds(domains, rows)
        linear = sum(term.coefficient * identity[term.unknowns] for term in own.linear)
        return np.asarray(np.minimum(linear + others.high - must.low, must.high - linear - others.low).argsort()[:most])

    def _write_inequalities(self, domains: Domains, ranges: Bounds) -> None:
        pieces = zip(self._sums.all, self._chosen, strict=True)
        found = [piece for own, rows in pieces for piece in own.inequalities(domains, ranges, rows)]
        self._matrix, self._bound = map(np.concatenate, zip(*found, strict=True))
        self._as_floats = self._matrix.astype(float)
        # No sum of inequalities, with multipliers of so many bits, can overflow.
        largest = np.abs(self._sums.values).max(axis=1)
        reach = (np.abs(self._as_floats) @ largest).sum() + np.abs(self._bound.astype(float)).sum()
        self._bits = min(_MOST_BITS, 60 - math.ceil(math.log2(1 + reach)))
        if len(given := self._given):
            basis = self._solver.getBasis()
            self._solver.deleteRows(len(given), np.arange(len(given), dtype=np.int32))
            self._give(given)
            self._solver.setBasis(basis)

    def _add_rows_broken_by(self, point: Array) -> bool:
        excess = self._bound - self._as_floats @ point
        excess[self._given] = 0
        broken = np.flatnonzero(excess > _SLACK)
        rows = broken[np.argsort(-excess[broken], kind="stable")[: max(_FEWEST_NEW_ROWS, len(point) // 2)]]
        if len(rows):
            self._give(rows)
            self._given = np.append(self._given, rows)
        return bool(len(rows))

    def _give(self, rows: Array) -> None:
        which, columns = self._matrix[rows].nonzero()
        starts = which.searchsorted(np.arange(len(rows))).astype(np.int32)
        ends = (self._bound[rows].astype(float), np.full(len(rows), math.inf))
        entries = self._as_floats[rows[which], columns]
        self._solver.addRows(len(rows), *ends, len(which), starts, columns.astype(np.int32), entries)

    def _apply(self, multipliers: Array, domains: Domains) -> None:
        """Adds up the given inequalities, and drops the classes that cannot meet their sum."""
        largest = multipliers.max(initial=0)
        if len(multipliers) != len(self._given) or not 0 < largest < math.inf:
            return
        whole = np.rint(np.maximum(multipliers, 0) / largest * 2**self._bits).astype(np.int64)
        rows, whole = self._given[whole > 0], whole[whole > 0]
        terms = (whole @ self._matrix[rows])[:, None] * self._sums.values
        best = extremes(terms, domains[self._sums.cell_of])[1]
        if (room := best.sum() - whole @ self._bound[rows]) < 0:
            raise Conflict
        keep_only(domains, self._sums.cell_of, best[:, None] - terms <= room)


def is_of_use(sums: Sums, domains: Domains, equations: int) -> bool:
    """Where each sum is linear and known on every row, and the rows are enough, the equations say more.

    Enough rows leave only one freedom for each table but the last: to shift all its values.
    """

    def is_only_bounded(own: Sum) -> bool:
        must = own.bounds(domains, np.arange(len(own)))[0]
        return bool((must.low < must.high).any())

    if not 0 < (unknowns := len(sums.cell_of)) <= _MOST_UNKNOWNS:
        return False
    has_few_rows = unknowns - equations >= sums.table_count()
    return has_few_rows or any(not own.is_plain or is_only_bounded(own) for own in sums.all)

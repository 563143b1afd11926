"""Where the count is out of reach: upper bounds from sweeps that leave rows out, and the rest from thinned sweeps."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.counting.cell_sweep import CellSweep, gather_demands
from fiberscope.engines.per_head.counting.orbits import sum_over_orbits
from fiberscope.engines.per_head.counting.sweep import SweepPlan, sweep
from fiberscope.engines.per_head.counting.table_sweep import plan_tables
from fiberscope.engines.per_head.counting.thinned import RUNS, pooled, thinned_sweep
from fiberscope.engines.per_head.tables import Tables
from fiberscope.results.numbers import Product
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort
from fiberscope.util.errors import GIVE_ROWS, UNLISTED, TooLarge
from fiberscope.util.turns import Attempt, finish

SEED = 0
_FIRST_WIDTH = 64
_BYTES_PER_FRONTIER = 100 << 20
_MOST_WIRINGS = 64


class _Sweeps(NamedTuple):
    """The count is the sum of `parts`. `relaxed` gives sums that are no smaller, each dearer than the one before."""

    parts: list[SweepPlan]
    relaxed: Callable[[], Iterator[list[SweepPlan]]]


def approximate(engine: Tables) -> None:
    found = []
    for plan in (_by_cells, _by_tables):
        with best_effort(allowances.ESTIMATE_PLANS):
            found.append(plan(engine))
    for position, sweeps in enumerate(found):
        with best_effort(allowances.RELAXED_COUNT.split(len(found) - position)):
            for plans in sweeps.relaxed():
                engine.at_most(Product.of(sum(plan.factor * finish(sweep(plan.steps, plan.start)) for plan in plans)))
        with best_effort(allowances.ESTIMATE.split(len(found) - position)):
            _sample(engine, sweeps.parts)


def _sample(engine: Tables, parts: Sequence[SweepPlan]) -> None:
    most = _BYTES_PER_FRONTIER // max((step.bytes_per_state for plan in parts for step in plan.steps), default=1)
    for width in (_FIRST_WIDTH << doublings for doublings in range(0, (most // _FIRST_WIDTH).bit_length(), 2)):
        random, estimates = np.random.default_rng([SEED, width]), []
        for _ in range(RUNS):
            runs = [np.add(thinned_sweep(p.steps, p.start, width, random), math.log2(p.factor)) for p in parts]
            estimate, lower = np.logaddexp2.reduce(runs).tolist()
            estimates.append(estimate)
            if lower > 0:
                shift = max(0, int(lower) - 40)
                engine.at_least(Product.of_powers([(int(2 ** (lower - shift)), 1), (2, shift)]))
        latest, known = pooled(estimates, SEED, width), engine.estimate
        if latest and (known is None or latest.upper_log2 - latest.log2 < known.upper_log2 - known.log2):
            engine.estimate = latest


def _by_cells(engine: Tables) -> _Sweeps:
    """One sweep for each wiring, up to symmetry."""
    parts: list[tuple[int, CellSweep]] = []

    def record(wiring: list[int], multiplier: int) -> Attempt:
        if len(parts) == _MOST_WIRINGS:
            raise TooLarge(f"the heads can change places in over {_MOST_WIRINGS} unlike ways")
        demands = yield from gather_demands(engine, wiring, wait="never")
        try:
            parts.append((multiplier, (yield from demands.by_search())))
        except TooLarge:
            parts.append((multiplier, (yield from demands.greedily())))
        return 1

    finish(sum_over_orbits(engine.oracle, engine.group, engine.cells.heads, record))

    def plans(bits: float) -> list[SweepPlan]:
        return [(plan := own.plan(bits))._replace(factor=plan.factor * multiplier) for multiplier, own in parts]

    return _Sweeps(plans(math.inf), lambda: map(plans, range(0, 64, 4)))


def _by_tables(engine: Tables) -> _Sweeps:
    problem = engine.oracle.problem
    if not problem.cells.is_listed:
        raise TooLarge(UNLISTED, GIVE_ROWS)
    fewer = range(2, len(problem.cells.rows), 2)
    return _Sweeps([finish(plan_tables(problem))], lambda: ([finish(plan_tables(problem, rows))] for rows in fewer))

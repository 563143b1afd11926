"""Covering problems as integer programs, solved by HiGHS."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fiberscope.logic.solvers import highs
from fiberscope.util.arrays import bits_of, mask_of
from fiberscope.util.errors import TooLarge

if TYPE_CHECKING:
    from highspy import Highs

_MOST_ENTRIES = 2_000_000
_MOST_PRESOLVED = 50_000  # presolving does not look at the clock
_LARGEST_PRICE = 10**7  # beyond this, the solver's tolerances could hide a difference of 1
_TOLERANCE = 1e-6  # the solver's, relative to the objective
_WIDEST_MARGIN = 0.4  # under half a unit, so that a bound that is a whole number up to rounding is kept


class Covering(NamedTuple):
    chosen: int | None  # the best choice that was found
    lower: float  # on the choices that cost less than the bound given
    timed_out: bool = False


def solve_covering(cores: Sequence[tuple[int, int]], prices: Sequence[int], below: float, seconds: float) -> Covering:
    """Each core is a set of items of which one must be chosen, if all of a second set are."""
    entries = sum(items.bit_count() for items, _ in cores)
    if entries > _MOST_ENTRIES:
        raise TooLarge(f"the integer program would have over {_MOST_ENTRIES:,} entries")
    if max(prices) > _LARGEST_PRICE:
        raise TooLarge("the prices are too far apart for the integer program", "round the prices")
    from highspy import HighsModelStatus as Status

    solver = _covering_program(cores, prices)
    solver.setOptionValue("mip_rel_gap", 0.0)
    solver.setOptionValue("objective_bound", below - 0.5)
    solver.setOptionValue("presolve", "on" if entries <= _MOST_PRESOLVED else "off")
    highs.run(solver, seconds)

    status = solver.getModelStatus()
    if status == Status.kInfeasible:
        return Covering(None, below)
    solution = solver.getSolution()
    chosen = mask_of(np.array(solution.col_value) > 0.5) if solution.value_valid else None
    bound = solver.getInfo().mip_dual_bound
    timed_out = status == Status.kTimeLimit
    if not (timed_out or status == Status.kOptimal) or not math.isfinite(bound):
        return Covering(chosen, 0, timed_out)
    margin = min(_WIDEST_MARGIN, _TOLERANCE * (1 + bound))
    return Covering(chosen, math.ceil(bound - margin), timed_out)


def _covering_program(cores: Sequence[tuple[int, int]], prices: Sequence[int]) -> "Highs":
    """A 0/1 variable for each item, and for each core the row: sum(items) - sum(when) >= 1 - len(when)."""
    from highspy import HighsStatus

    solver = highs.new_solver()
    count = len(prices)
    columns = np.arange(count, dtype=np.int32)
    solver.addVars(count, np.zeros(count), np.ones(count))
    solver.changeColsCost(count, columns, np.array(prices, dtype=float))
    solver.changeColsIntegrality(count, columns, np.ones(count, dtype=np.uint8))

    rows = [(bits_of(items), bits_of(when)) for items, when in cores]
    starts = np.cumsum([0, *(len(items) + len(when) for items, when in rows)], dtype=np.int32)
    status = solver.addRows(
        len(rows),
        np.array([1.0 - len(when) for _, when in rows]),
        np.full(len(rows), math.inf),
        int(starts[-1]),
        starts[:-1],
        np.array([item for items, when in rows for item in items + when], dtype=np.int32),
        np.concatenate([np.repeat([1.0, -1.0], [len(items), len(when)]) for items, when in rows]),
    )
    if status != HighsStatus.kOk:
        raise AssertionError("the solver refused the cores")
    return solver

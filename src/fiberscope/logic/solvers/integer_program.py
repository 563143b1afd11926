"""Covering problems as integer programs, solved by HiGHS."""

import math
from collections.abc import Sequence

import numpy as np

from fiberscope.util.arrays import bits_of, mask_of
from fiberscope.util.clock import check_time, time_left

_MOST_ENTRIES = 2_000_000
_MOST_PRESOLVED = 50_000  # presolving does not look at the clock
_LARGEST_PRICE = 10**7  # beyond this, the solver's tolerances could hide a difference of 1
_TOLERANCE = 1e-6


def solve_covering(
    cores: Sequence[tuple[int, int]], prices: Sequence[int], below: float, seconds: float
) -> tuple[int | None, float]:
    """The best choice found in time, and a lower bound on those that cost less than `below`.

    Each core is a set of items of which one must be chosen, if all of a second set are.
    """
    entries = sum(items.bit_count() for items, _ in cores)
    if entries > _MOST_ENTRIES or max(prices) > _LARGEST_PRICE:
        return None, 0
    import highspy

    rows = [(bits_of(items), bits_of(when)) for items, when in cores]
    check_time()
    solver = highspy.Highs()  # type: ignore[no-untyped-call]
    solver.silent()
    solver.setOptionValue("time_limit", max(min(seconds, time_left()), 0.0))
    solver.setOptionValue("mip_rel_gap", 0.0)
    solver.setOptionValue("objective_bound", below - 0.5)
    solver.setOptionValue("presolve", "on" if entries <= _MOST_PRESOLVED else "off")
    count, columns = len(prices), np.arange(len(prices), dtype=np.int32)
    solver.addVars(count, np.zeros(count), np.ones(count))
    solver.changeColsCost(count, columns, np.array(prices, dtype=float))
    solver.changeColsIntegrality(count, columns, np.ones(count, dtype=np.uint8))
    starts = np.cumsum([0, *(len(items) + len(when) for items, when in rows)], dtype=np.int32)
    added = solver.addRows(
        len(rows),
        np.array([1.0 - len(when) for _, when in rows]),
        np.full(len(rows), math.inf),
        int(starts[-1]),
        starts[:-1],
        np.array([item for items, when in rows for item in items + when], dtype=np.int32),
        np.concatenate([np.repeat([1.0, -1.0], [len(items), len(when)]) for items, when in rows]),
    )
    if added != highspy.HighsStatus.kOk:
        raise AssertionError("the solver refused the cores")
    solver.HandleUserInterrupt = True
    thread = solver.startSolve()  # in a thread, so that Ctrl-C is seen
    try:
        thread.join()
    finally:
        solver.cancelSolve()  # type: ignore[no-untyped-call]
        thread.join()
    status, info, solution = solver.getModelStatus(), solver.getInfo(), solver.getSolution()
    chosen = mask_of(np.array(solution.col_value) > 0.5) if solution.value_valid else None
    if status == highspy.HighsModelStatus.kInfeasible:
        return None, below
    is_sound = status in (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kTimeLimit)
    bound = info.mip_dual_bound
    return chosen, math.ceil(bound - min(0.4, _TOLERANCE * (1 + bound))) if is_sound and math.isfinite(bound) else 0

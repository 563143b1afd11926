"""An order of the cells in which a sweep has few states, by beam search on a guess of their number."""

from collections.abc import Sequence

import numpy as np

from fiberscope.util.arrays import group_rows
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TooLarge

_MOST_WORK = 30_000_000
_WIDEST_BEAM = 48
_PRUNING = 0.5  # the bits that a finished constraint is guessed to take away


def searched_order(variables: Sequence[int], sizes: Sequence[int], groups: Sequence[Sequence[int]]) -> list[int]:
    """`sizes` has the number of points of every variable, and `groups` the variables of each constraint."""
    used = sorted({variable for group in groups for variable in group})
    distinct = sorted({tuple(group) for group in groups if len(group) > 1})
    width = min(_WIDEST_BEAM, _MOST_WORK // max(len(used) ** 3 * max(len(distinct), len(used)) // 8, 1))
    if not width or not distinct:
        raise TooLarge("the cells are too many to search for a better order")
    member = np.array([np.isin(used, group) for group in distinct], dtype=np.float32)
    bits, lengths = np.log2(np.array(sizes)[used]).astype(np.float32), member.sum(axis=1)
    placed, orders, costs = np.zeros((1, len(used)), dtype=bool), np.zeros((1, 0), dtype=int), np.full(1, -np.inf)
    for _ in used:
        check_time()
        parents, chosen = np.nonzero(~placed)
        after = placed[parents]
        after[np.arange(len(after)), chosen] = True
        done = after.astype(np.float32) @ member.T
        is_open = ((done > 0) & (done < lengths)).astype(np.float32)
        # A state is fixed by the placed cells that still matter, and also by what each unfinished constraint demands.
        held = (after & (is_open @ member > 0)) @ bits
        pruned = _PRUNING * (done == lengths).sum(axis=1)
        guess = np.minimum(np.minimum(held, is_open.sum(axis=1) * bits.mean()), after @ bits - pruned)
        totals = np.logaddexp2(costs[parents], guess)
        ranked = (totals + 0.3 * guess).argsort(kind="stable")
        best = ranked[np.sort(group_rows(np.packbits(after[ranked], axis=1))[0])[:width]]
        placed, orders, costs = after[best], np.column_stack([orders[parents[best]], chosen[best]]), totals[best]
    return list(dict.fromkeys([*(used[position] for position in orders[costs.argmin()].tolist()), *variables]))

"""Observed states that stand in for a support too large to list. They can only refute a map, never confirm it."""

import numpy as np

from fiberscope.engines.per_head.search.cells import Cells
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.util.arrays import Array, distinct_rows

_MOST_CENTRES, _FEWEST_CENTRES = 12, 2
_ENTRIES = 400_000
_ROWS = 8000
_EARLIER_SLOTS = 3


def telling_rows(cells: Cells) -> Array:
    """The known rows, and all neighbours of a few states that have few different cells.

    Two neighbours differ in one cell, so they isolate it. A row of few cells is checked early in the search.
    """
    heads = cells.space.head_of_slot
    sizes = np.array([len(cells.values[head]) for head in heads])
    neighbours = int(sizes.sum())
    if _FEWEST_CENTRES * neighbours * len(sizes) > 10 * _ENTRIES:
        return cells.rows
    count = int(np.clip(min(_ENTRIES // len(sizes), _ROWS) // neighbours, _FEWEST_CENTRES, _MOST_CENTRES))
    ends = np.array([np.zeros_like(sizes), sizes - 1, np.minimum(sizes - 1, 1)], dtype=cells.rows.dtype)
    inside = np.concatenate([ends, cells.rows[: 20 * count]])
    centres = distinct_rows(_with_few_cells(cells, inside[holds(cells.condition, inside)][:count]))
    slots = np.repeat(np.arange(len(sizes)), sizes)
    stars = np.repeat(centres[:, None], neighbours, axis=1)
    stars[:, np.arange(neighbours), slots] = np.arange(neighbours) - (np.cumsum(sizes) - sizes)[slots]
    rows = stars.reshape(-1, len(sizes))
    return distinct_rows(np.concatenate([rows[holds(cells.condition, rows)], cells.rows]))


def _with_few_cells(cells: Cells, rows: Array) -> Array:
    """Each slot repeats an earlier one of its head, wherever the state stays observed."""
    earlier: dict[int, list[int]] = {}
    for slot, head in enumerate(cells.space.head_of_slot):
        for other in reversed(earlier.setdefault(head, [])[:_EARLIER_SLOTS]):
            changed = rows.copy()
            changed[:, slot] = rows[:, other]
            rows = np.where(holds(cells.condition, changed)[:, None], changed, rows)
        earlier[head].append(slot)
    return rows

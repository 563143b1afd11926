"""Lists the maps of a few cells breadth first, for rules that intervals cannot follow.

Such a rule says nothing until nearly all the cells of a row are chosen. Backtracking then spends a node on each
choice, where one call can try thousands.
"""

from collections.abc import Sequence

import numpy as np

from fiberscope.engines.per_head.propagation.rows import Domains, Rows, pressure_on_cells
from fiberscope.util.arrays import Array
from fiberscope.util.turns import Steps

_MOST_MAPS = 60_000  # partial ones, at one time
_FEWEST_TRIALS = 2000  # at one time; while the maps are more, each row is tried by itself


def join(labels: Sequence[Rows], live: Sequence[Array], domains: Domains, cells: Array) -> Steps[Array | None]:
    """A line of classes for each map of these open cells that meets the `live` rows. None if they are too many."""
    sizes, known, live = domains.sum(axis=1), domains.argmax(axis=1), list(live)
    column_of, maps = np.full(len(domains), -1), np.zeros((1, len(cells)), dtype=np.int32)
    column_of[cells] = np.arange(len(cells))
    for _ in cells:
        cell = np.where(sizes > 1, pressure_on_cells(labels, live, sizes) / sizes, -1)[cells].argmax()
        classes = np.flatnonzero(domains[cells[cell]])
        if len(maps) * len(classes) > _MOST_MAPS:
            return None
        maps = maps.repeat(len(classes), axis=0)
        maps[:, cell], sizes[cells[cell]] = np.resize(classes, len(maps)), 1
        for number, label in enumerate(labels):
            is_ready = (sizes[label.read[live[number]]] == 1).all(axis=1)
            ready, live[number] = live[number][is_ready], live[number][~is_ready]
            while len(ready) and len(maps):
                rows, ready = np.split(ready, [1 + _FEWEST_TRIALS // len(maps)])
                read = label.cells[rows]
                states = np.where(column_of[read] >= 0, maps[:, column_of[read]], known[read])
                fails = label.fail(np.tile(rows, len(maps)), states.reshape(-1, read.shape[1]))
                maps = maps[~fails.reshape(len(maps), -1).any(axis=1)]
                yield 1
    return maps

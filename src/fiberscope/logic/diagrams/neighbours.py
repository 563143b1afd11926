"""For many rows at once: the other paths that end where a row's own does, and keep its pinned values."""

import math
from collections.abc import Iterator
from functools import reduce

import numpy as np

from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.util.arrays import Array, exact_dtype
from fiberscope.util.clock import check_time

_ENTRIES_AT_ONCE = 2_000_000
_FAR = 16_000  # more changes than a state has concepts, and twice it fits 16 bits


def count_alike(diagram: Diagram, rows: Array, pinned: Array) -> Array:
    """The number of such paths, the row's own included."""
    dtype = exact_dtype(math.prod(layer.shape[1] for layer in diagram.layers))
    counts: Array = np.zeros(len(rows), dtype=dtype)
    for piece in _pieces(diagram, len(rows)):
        ways: Array = _at_own_end(diagram, rows[piece]).astype(int).astype(dtype)
        for variable, layer in zip(diagram.variables[::-1], diagram.layers[::-1], strict=True):
            own, is_free = rows[piece, variable], ~pinned[piece, variable]
            ways = reduce(np.add, (ways[children] * (is_free | (own == v)) for v, children in enumerate(layer.T)))
        counts[piece] = ways[0]
    return counts


def nearest_alike(diagram: Diagram, rows: Array, pinned: Array) -> tuple[Array, Array]:
    """The other path with fewest changes, or else the row itself; and the variables that can change alone."""
    images, lone = rows.copy(), np.zeros(rows.shape, dtype=bool)
    for piece in _pieces(diagram, len(rows)) if diagram.layers else ():
        _nearest(diagram, images[piece], pinned[piece], lone[piece])
    return images, lone


def _nearest(diagram: Diagram, rows: Array, pinned: Array, lone: Array) -> None:
    everyone = np.arange(len(rows))
    steps = []  # for each level, by value and row: what taking it costs
    for variable, layer in zip(diagram.variables, diagram.layers, strict=True):
        is_own = np.arange(layer.shape[1])[:, None] == rows[:, variable]
        steps.append(np.where(is_own, 0, np.where(pinned[:, variable], _FAR, 1)).astype(np.int16))
    to_go = [np.where(_at_own_end(diagram, rows), 0, _FAR).astype(np.int16)]
    for layer, step in zip(diagram.layers[:0:-1], steps[:0:-1], strict=True):
        least = np.full((len(layer), len(rows)), _FAR, dtype=np.int16)
        for children, cost in zip(layer.T, step, strict=True):
            np.minimum(least, to_go[-1][children] + cost, out=least)
        to_go.append(least)
    levels = list(zip(diagram.variables, diagram.layers, steps, to_go[::-1], strict=True))

    # Another path follows the row's own up to some level, and leaves it there.
    nodes, detours = np.zeros(len(rows), dtype=np.intp), []
    for variable, layer, step, below in levels:
        detours.append((below[layer[nodes].T, everyone] + np.where(step, step, _FAR)).min(axis=0))
        lone[:, variable] = detours[-1] == 1
        nodes = layer[nodes, rows[:, variable]]
    leaves_at = np.where(np.min(detours, axis=0) < _FAR, np.argmin(detours, axis=0), len(levels))
    nodes = np.zeros(len(rows), dtype=np.intp)
    for level, (variable, layer, step, below) in enumerate(levels):
        costs = below[layer[nodes].T, everyone] + np.where((step == 0) & (leaves_at == level), _FAR, step)
        rows[:, variable] = np.where(leaves_at <= level, costs.argmin(axis=0), rows[:, variable])
        nodes = layer[nodes, rows[:, variable]]


def _at_own_end(diagram: Diagram, rows: Array) -> Array:
    return np.asarray(np.arange(len(diagram.values))[:, None] == diagram.evaluate(rows).codes)


def _pieces(diagram: Diagram, rows: int) -> Iterator[slice]:
    at_once = max(1, _ENTRIES_AT_ONCE // (len(diagram.values) + sum(sum(layer.shape) for layer in diagram.layers)))
    for start in range(0, rows, at_once):
        check_time()
        yield slice(start, start + at_once)

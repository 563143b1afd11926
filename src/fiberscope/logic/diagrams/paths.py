"""Questions about the paths of a diagram. A path gives a value to each variable that has a layer."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from random import Random

import numpy as np

from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.util.arrays import Array, all_states, distinct, exact_dtype, random_below, words_of
from fiberscope.util.clock import check_time

SATURATED = 2**40
_WORDS_AT_ONCE = 1 << 21


def allowed_values(diagram: Diagram, fixed: Mapping[int, int]) -> list[Array]:
    """For each layer, the values that agree with `fixed`."""
    return [
        np.array([fixed[variable]]) if variable in fixed else np.arange(layer.shape[1])
        for variable, layer in zip(diagram.variables, diagram.layers, strict=True)
    ]


def paths_from_root(diagram: Diagram, fixed: Mapping[int, int] | None = None) -> list[Array]:
    """For each level, the exact number of paths that agree with `fixed` from the root to each node."""
    dtype = exact_dtype(math.prod(layer.shape[1] for layer in diagram.layers))
    counts: list[Array] = [np.ones(1, dtype=dtype)]
    for level, values in enumerate(allowed_values(diagram, fixed or {})):
        check_time()
        below: Array = np.zeros(diagram.width(level + 1), dtype=dtype)
        np.add.at(below, diagram.layers[level][:, values].ravel(), counts[-1].repeat(len(values)))
        counts.append(below)
    return counts


def reaches(diagram: Diagram, goals: Array, fixed: Mapping[int, int] | None = None) -> list[Array]:
    """For each level, which nodes lead to a goal. `goals` has a row for each value, and may have many columns."""
    marks = [goals]
    for layer, values in zip(diagram.layers[::-1], allowed_values(diagram, fixed or {})[::-1], strict=True):
        check_time()
        marks.append(np.bitwise_or.reduce(marks[-1][layer[:, values]], axis=1))
    return marks[::-1]


def can_reach(diagram: Diagram, allowed: Mapping[int, Array], goals: Array) -> Array:
    """For many rows at once, as bits: whether a path along the row's allowed values ends in one of its goals.

    `allowed[variable]` and `goals` have a mask for each row.
    """
    found = [np.zeros(0, dtype=bool)]
    at_once = 64 * max(1, _WORDS_AT_ONCE // max((layer.size for layer in diagram.layers), default=1))
    for start in range(0, len(goals), at_once):
        check_time()
        rows = slice(start, start + at_once)
        below = words_of(goals[rows].T)
        for variable, layer in zip(diagram.variables[::-1], diagram.layers[::-1], strict=True):
            below = np.bitwise_or.reduce(below[layer] & words_of(allowed[variable][rows].T), axis=1)
        found.append(np.unpackbits(below[0].view(np.uint8), count=len(goals[rows])).view(bool))
    return np.concatenate(found)


def values_on_paths(diagram: Diagram, goals: Array, fixed: Mapping[int, int] | None = None) -> dict[int, Array]:
    """For each variable, a mask of the values that it takes on a path to a goal that agrees with `fixed`."""
    alive, masks = reaches(diagram, goals, fixed), {}
    nodes = np.zeros(1, dtype=np.intp)
    for level, values in enumerate(allowed_values(diagram, fixed or {})):
        children = diagram.layers[level][nodes][:, values]
        masks[diagram.variables[level]] = mask = np.zeros(diagram.layers[level].shape[1], dtype=bool)
        mask[values] = alive[level + 1][children].any(axis=0)
        nodes = distinct(children)
    return masks


def histograms(diagram: Diagram, goals: Array) -> tuple[Array, dict[int, Array]]:
    """The paths to each column of `goals`: in all, and by variable and value. Exact below SATURATED."""
    above = [np.minimum(counts, SATURATED).astype(float) for counts in paths_from_root(diagram)]
    below, by_value = goals.astype(float), {}
    for level in reversed(range(len(diagram.layers))):
        check_time()
        through = below[diagram.layers[level]]
        by_value[diagram.variables[level]] = np.einsum("n,nvg->vg", above[level], through)
        below = np.minimum(through.sum(axis=1), SATURATED)
    return below[0], by_value


def each_path(diagram: Diagram, goals: Array, fixed: Mapping[int, int] | None = None) -> Iterator[dict[int, int]]:
    """The paths to a goal that agree with `fixed`, lazily."""
    alive, allowed = reaches(diagram, goals, fixed), allowed_values(diagram, fixed or {})
    stack: list[tuple[int, tuple[int, ...]]] = [(0, ())] if alive[0][0] else []
    while stack:
        node, path = stack.pop()
        level = len(path)
        if level == len(diagram.layers):
            yield dict(zip(diagram.variables, path, strict=True))
            continue
        children = diagram.layers[level][node]
        values = allowed[level][alive[level + 1][children[allowed[level]]]]
        stack += [(children[value], (*path, value)) for value in values[::-1].tolist()]


def each_state(diagram: Diagram, goals: Array, sizes: Sequence[int]) -> Iterator[tuple[int, ...]]:
    for path in each_path(diagram, goals):
        check_time()
        yield from product(*([path[v]] if v in path else range(size) for v, size in enumerate(sizes)))


def all_states_on_paths(diagram: Diagram, goals: Array, sizes: Sequence[int]) -> Array:
    """Those of `each_state`, in its order, a whole level at a time."""
    alive = reaches(diagram, goals)
    nodes = np.flatnonzero(alive[0])
    states = np.zeros((len(nodes), len(sizes)), dtype=np.int32)
    for variable, layer, below in zip(diagram.variables, diagram.layers, alive[1:], strict=True):
        check_time()
        parents, values = below[layer][nodes].nonzero()
        states, nodes = states[parents], layer[nodes[parents], values]
        states[:, variable] = values
    unread = [variable for variable in range(len(sizes)) if variable not in diagram.level_of]
    if unread and len(states):
        fillings = all_states([sizes[variable] for variable in unread])
        states = states.repeat(len(fillings), axis=0)
        states[:, unread] = np.tile(fillings, (len(nodes), 1))
    return states


def paths_to_goals(diagram: Diagram, goals: Array) -> list[Array]:
    """For each level, the exact number of paths from each node to a goal."""
    counts: list[Array] = [goals.astype(int).astype(exact_dtype(math.prod(layer.shape[1] for layer in diagram.layers)))]
    for layer in reversed(diagram.layers):
        counts.append(counts[-1][layer].sum(axis=1))
    return counts[::-1]


def draw_paths(diagram: Diagram, ends: Array, rows: Array, rng: Random) -> None:
    """Overwrite each row with a random path to its entry of `ends`. Walking up makes rare paths likely."""
    nodes = ends
    for variable, layer in zip(diagram.variables[::-1], diagram.layers[::-1], strict=True):
        edges = layer.ravel().argsort(kind="stable")
        arrivals = np.bincount(layer.ravel())
        chosen = edges[(arrivals.cumsum() - arrivals)[nodes] + random_below(arrivals[nodes], nodes.shape, rng)]
        nodes, rows[:, variable] = np.divmod(chosen, layer.shape[1])


def nearest_path(diagram: Diagram, end: int, costs: Mapping[int, Array]) -> dict[int, int] | None:
    """The cheapest path to value number `end`, given a cost for each value of each variable; None if infinite."""
    to_go = np.where(np.arange(len(diagram.values)) == end, 0.0, np.inf)
    best_values = []
    for variable, layer in zip(diagram.variables[::-1], diagram.layers[::-1], strict=True):
        through = to_go[layer] + costs[variable]
        best_values.append(through.argmin(axis=1))
        to_go = through.min(axis=1)
    if np.isinf(to_go[0]):
        return None
    node, path = 0, {}
    for variable, layer, best in zip(diagram.variables, diagram.layers, best_values[::-1], strict=True):
        path[variable] = int(best[node])
        node = layer[node, path[variable]]
    return path

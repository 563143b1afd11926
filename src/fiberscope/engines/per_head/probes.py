"""Looks for a shortcut that changes a single cell, by trying many at once. It needs no clauses."""

from collections.abc import Iterator

import numpy as np

from fiberscope.engines.per_head.search.cells import Cells, Solution
from fiberscope.engines.per_head.search.checker import Checker
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.util.arrays import Array, distinct
from fiberscope.util.clock import check_time

_FIRST_TRIALS = 1024  # most changes fail on their first few rows
_MOST_ENTRIES = 2_000_000  # of the trials at one time, and of the rows
_STEPS = (1, -1, 2, -2)


def single_changes(cells: Cells, weights: Weights) -> Iterator[Solution]:
    """Neighbouring classes are tried, since the rules most often tell those apart by few rows."""
    space, checker = cells.space, Checker(cells)
    variables = cells.row_variables(cells.rows[: max(1, _MOST_ENTRIES // len(space.slots))])
    head_of = np.array(space.head_of_point)[cells.identity]
    counts, classes = np.diff(space.first_point)[head_of], space.class_of_point[cells.identity]
    for step in _STEPS:
        moved = (classes + step) % counts
        is_new = counts > 2 * abs(step) - (step > 0)  # else a step before it gave the same class
        for variable in _unrefuted(cells, variables, moved, is_new).tolist():
            head, solution = int(head_of[variable]), np.array(cells.identity)
            solution[variable] = space.first_point[head] + moved[variable]
            (value,) = cells.values[head][variable - cells.variables_of(head).start]
            if weights.images(head, value, solution[variable]) and not checker.broken(solution):
                yield solution


def _unrefuted(cells: Cells, variables: Array, moved: Array, is_tried: Array) -> Array:
    """The variables that can take their `moved` class, each alone, on these rows."""
    space, classes = cells.space, cells.space.class_of_point[cells.identity]
    rows, slots = is_tried[variables].nonzero()
    changed, is_refuted = variables[rows, slots], np.zeros(len(classes), dtype=bool)
    candidates, trials = distinct(changed), _FIRST_TRIALS
    while len(rows):
        check_time()
        read = variables[rows[:trials]]
        true = space.evaluate(classes[read])
        images = space.evaluate(np.where(read == changed[:trials, None], moved[read], classes[read]))
        fails = np.any([label.rejects(image) for label, image in zip(true, images, strict=True)], axis=0)
        is_refuted[changed[:trials][fails]] = True
        is_open = ~is_refuted[changed[trials:]]
        rows, changed = rows[trials:][is_open], changed[trials:][is_open]
        trials = min(2 * trials, 1 + _MOST_ENTRIES // len(space.slots))
    return np.asarray(candidates[~is_refuted[candidates]])

"""Looks for a shortcut that changes a single cell, by trying many at once. It needs no clauses."""

from collections.abc import Iterator

import numpy as np

from fiberscope.engines.per_head.search.cells import Cells, Solution
from fiberscope.engines.per_head.search.checker import Checker
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.util.arrays import distinct_rows
from fiberscope.util.clock import check_time

_MOST_ENTRIES = 2_000_000
_STEPS = (1, -1, 2, -2)


def single_changes(cells: Cells, weights: Weights) -> Iterator[Solution]:
    """Neighbouring classes are tried, since the rules most often tell those apart by few rows."""
    space, checker = cells.space, Checker(cells)
    variables = cells.row_variables(cells.rows[: max(1, _MOST_ENTRIES // len(space.slots) ** 2)])
    uses = distinct_rows(np.column_stack([np.arange(len(variables)).repeat(len(space.slots)), variables.ravel()]))
    rows, changed = variables[uses[:, 0]], uses[:, 1]
    head_of = np.array(space.head_of_point)[cells.identity]
    counts, classes = np.diff(space.first_point)[head_of], space.class_of_point[cells.identity]
    true = space.evaluate(classes[rows])
    for step in _STEPS:
        check_time()
        moved = (classes + step) % counts
        read = space.evaluate(np.where(rows == changed[:, None], moved[rows], classes[rows]))
        fails = np.any([label.rejects(image) for label, image in zip(true, read, strict=True)], axis=0)
        for variable in np.setdiff1d(changed[moved[changed] != classes[changed]], changed[fails]).tolist():
            head, solution = int(head_of[variable]), np.array(cells.identity)
            solution[variable] = space.first_point[head] + moved[variable]
            (value,) = cells.values[head][variable - cells.variables_of(head).start]
            if weights.images(head, value, solution[variable]) and not checker.broken(solution):
                yield solution

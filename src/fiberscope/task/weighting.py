"""How much of the data a map gets wrong. Rows of the data count each time they occur, other observed states once."""

import math
from fractions import Fraction
from functools import cached_property
from numbers import Real

import numpy as np

from fiberscope.logic.expressions.algebra import every, rejects, some
from fiberscope.logic.expressions.evaluate import any_rejects, group_by
from fiberscope.logic.region import Region
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.slots import Slots
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, group_rows, positions_in
from fiberscope.util.errors import GIVE_ROWS, TaskError, TooLarge

MOST_LISTED = 1 << 16


def with_tolerance(task: Task, tolerance: float) -> Task:
    if isinstance(tolerance, bool) or not isinstance(tolerance, Real) or not 0 <= tolerance <= 1:
        raise TaskError(f"the tolerance is a share of the data, from 0 to 1, as in 0.05; got {tolerance!r}")
    if tolerance and task.concepts.lengths and task.architecture.name == "joint":
        raise TaskError("a tolerance on examples of different lengths needs other heads than joint ones")
    if tolerance and task.concepts.has_any_length and not task.data:
        raise TaskError("a tolerance is a share of the data, so examples of any length need rows")
    return task.replaced(tolerance=Fraction(str(tolerance))) if tolerance else task


class Weighting:
    def __init__(self, task: Task, support: Support) -> None:
        self.task, self.support = task, support.as_list(max(MOST_LISTED, len(task.data.rows) if task.data else 0))
        self.rows = self.support.rows
        places = positions_in(self.rows, task.data.rows) if task.data else np.zeros(0, dtype=int)
        self.weights: Array = np.maximum(np.bincount(places, minlength=len(self.rows)), 1)

    @cached_property
    def total(self) -> int:
        return int(self.weights.sum()) + (0 if self.support.is_listed else self.support.region.size())

    @cached_property
    def budget(self) -> int:
        return math.floor(self.task.tolerance * self.total)

    @property
    def lightest(self) -> int:
        return int(self.weights.min()) if self.support.is_listed else 1

    def wrong(self, relabeling: Relabeling) -> int:
        """A learned layer gives each image the label that most of its rows have."""
        task, rows, weights = self.task, self.rows, self.weights
        if not self.support.is_listed:
            if task.label_layer == "learned":
                raise TooLarge("a learned layer is weighed state by state, and too many are observed", GIVE_ROWS)
            if not relabeling.architecture.is_joint:
                return self._wrong_on(relabeling, rows, weights) + self._wrong_inside(relabeling)
            rows = relabeling.moved_states()
            rows = rows[[row in self.support for row in map(tuple, rows.tolist())]]
            weights = np.ones(len(rows), dtype=np.int64)
        return self._wrong_on(relabeling, rows, weights)

    def breaks_a_rule(self, relabeling: Relabeling) -> bool:
        """Concept labels and `one_to_one` hold exactly, whatever the tolerance."""
        return relabeling.find_refutation(self.task.without_labels(), self.support)[0] is not None

    def admits(self, relabeling: Relabeling) -> bool:
        return self.wrong(relabeling) <= self.budget and not self.breaks_a_rule(relabeling)

    def _wrong_on(self, relabeling: Relabeling, rows: Array, weights: Array) -> int:
        images = relabeling.apply(rows)
        right = weights * ~any_rejects(self.task.fixed_labels, rows, images)
        if self.task.label_layer == "learned":
            image = group_rows(images)[1]
            first, pair = group_rows(np.column_stack([image, self._labels]))
            totals, right = np.bincount(pair, right).astype(np.int64), np.zeros(len(rows), dtype=np.int64)
            np.maximum.at(right, image[first], totals)
        return int(weights.sum() - right.sum())

    def _wrong_inside(self, relabeling: Relabeling) -> int:
        slots = Slots(relabeling.architecture)
        inside, *true = slots.over_slots([self.support.condition, *self.task.fixed_labels])
        read = slots.through(true, relabeling.wiring, [table.tolist() for table in relabeling.tables()])
        return Region(every([inside, some(map(rejects, true, read))]), slots.value_counts).size()

    @cached_property
    def _labels(self) -> Array:
        return group_by(self.task.label_parts, self.rows)

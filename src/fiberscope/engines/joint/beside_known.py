"""Joint heads beside known inputs.

The head does not see the known inputs, so a cell has one image for all those that it is observed with, and that image
must keep the label under each. Cells still choose independently, so the count is a product, as without known inputs.
"""

import math
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from fiberscope.engines.engine import Witness
from fiberscope.engines.per_head.engine import TableEngine
from fiberscope.logic.expressions.evaluate import group_by, holds
from fiberscope.results.numbers import Count, Product
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, all_states, as_bits, distinct_rows, group_rows, positions_in
from fiberscope.util.clock import check_time

_MOST_ENTRIES = 30_000_000  # of the rows that pair each cell with each known input
_MOST_SHORTCUTS = 6


class BesideKnownEngine(TableEngine):
    """It decides, counts and finds confusions in closed form. For everything else it is the engine for tables."""

    method = "fibers under each known input"
    can_estimate = False

    def __init__(self, task: Task, support: Support, inputs: Array) -> None:
        """`inputs` lists the values of the known inputs that can be observed."""
        super().__init__(task, support)
        self._head, self._inputs = task.architecture.heads[0], inputs
        self._slot, self._known = list(self._head.slots[0]), list(task.concepts.known)

    @staticmethod
    def of(task: Task, support: Support) -> "BesideKnownEngine | None":
        concepts, cells = task.concepts, task.architecture.heads[0].size
        is_plain = not task.distinguished and all(label.seen in (None, "exactly") for label in task.labels)
        if task.architecture.name != "joint" or not concepts.known or not is_plain:
            return None
        sizes = [concepts.sizes[concept] for concept in concepts.known]
        listed = distinct_rows(support.rows[:, list(concepts.known)]) if support.is_listed else None
        if cells * len(concepts) * (math.prod(sizes) if listed is None else len(listed)) > _MOST_ENTRIES:
            return None
        return BesideKnownEngine(task, support, all_states(sizes) if listed is None else listed)

    def shortcuts(self) -> Iterator[Witness]:
        values = self._head.cells()
        for cells, images in islice((pair for pair in self._choices() if len(pair[1]) > 1), _MOST_SHORTCUTS):
            cell, others = cells[0], images[images != cells[0]]
            image = others[(values[others] != values[cell]).sum(axis=1).argmin()]
            state = self._rows[cell, self._observed[cell].argmax()]
            pair = state, self._rows[image, 0]
            yield Witness(Relabeling.of_states(self.task.architecture, [pair]), state)

    def count(self, only: Collection[str] | None = None) -> None:
        self.exactly(Product.of_powers((len(images), len(cells)) for cells, images in self._choices()))

    def free_cells(self) -> Count:
        touched = np.flatnonzero(self._observed.any(axis=1)).tolist()
        return Count.exactly(Product.of_powers(self._head.choices(touched)))

    def find_confusions(self) -> None:
        values = self._head.cells()
        for confusion, taken in zip(self.confusions, self._rows[self._observed].T, strict=True):
            for value in np.unique(taken).tolist():
                confusion.add(value, 0)
            confusion.values_known = True
        for cells, images in self._choices():
            for place, concept in enumerate(self._slot if len(images) > 1 else ()):
                bits = as_bits(np.unique(values[images, place]))
                for value in set(values[cells, place].tolist()):
                    self.confusions[concept].add(value, bits)
        for confusion in self.confusions:
            confusion.complete = True

    def _choices(self) -> Iterator[tuple[Array, Array]]:
        """Observed cells that can be read as the same cells, with those."""
        values, labels = self._head.cells(), self._labels
        pinned = np.zeros(values.shape, dtype=bool)
        annotated = self._head.number_of(self.support.annotated_rows[:, self._slot])
        np.logical_or.at(pinned, annotated, self.support.annotated_cells[:, self._slot])
        touched = np.flatnonzero(self._observed.any(axis=1))
        demands = np.column_stack([self._observed, pinned])[touched]
        kept = np.column_stack([labels, values])
        for alike in _split(group_rows(demands.astype(np.uint8))[1]):
            check_time()
            fiber = group_rows(kept[:, demands[alike[0]]])[1]
            cells, reached = touched[alike], np.flatnonzero(np.isin(fiber, fiber[touched[alike]]))
            for own, images in zip(_split(fiber[cells]), _split(fiber[reached]), strict=True):
                check_time()
                yield cells[own], reached[images]

    @cached_property
    def _rows(self) -> Array:
        """For each cell and known input, the state."""
        rows = np.zeros((self._head.size, len(self._inputs), len(self.task.concepts)), dtype=np.int32)
        rows[:, :, self._slot] = self._head.cells()[:, None]
        rows[:, :, self._known] = self._inputs
        return rows

    @cached_property
    def _labels(self) -> Array:
        return group_by(self.task.targets, self._rows.reshape(-1, len(self.task.concepts))).reshape(self._head.size, -1)

    @cached_property
    def _observed(self) -> Array:
        listed = self.support.rows
        observed = holds(self.support.condition, self._rows.reshape(-1, len(self.task.concepts)))
        observed = observed.reshape(self._head.size, -1)
        observed[self._head.number_of(listed[:, self._slot]), positions_in(self._inputs, listed[:, self._known])] = True
        return observed


def _split(groups: Array) -> list[Array]:
    """The positions of each group's members, in the order of the groups' numbers."""
    order = groups.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)

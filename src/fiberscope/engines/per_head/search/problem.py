"""What each variable may take, and how many concrete maps each choice stands for."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fiberscope.engines.per_head.search.cells import Cells
from fiberscope.engines.per_head.search.linear import Equations, derive_equations
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TooLarge

_MOST_CHOICES = 1_500_000
_ROWS_FOR_WIRING = 2000


class Problem:
    """`choices[variable]` gives the weight of each point that the variable may take.

    Without `weights` every weight is 1. With `colours`, a variable takes only points of its own colour.

    A block is a set of heads that symmetries exchange freely. Solutions send heads into a block in rising order
    only, and each stands for all the orders. A block is settled when that leaves each of its heads in place.

    `keeps_labels` says that no map may get a row wrong, as one may under a tolerance. It rules out some wirings.
    """

    def __init__(
        self,
        cells: Cells,
        weights: Weights | None,
        colours: Sequence[int] | None,
        blocks: Sequence[Sequence[int]],
        keeps_labels: bool = False,
    ) -> None:
        self.cells, self.space, self.heads, self.identity = cells, cells.space, cells.heads, cells.identity
        self._weights, self._colours, self._size = weights, colours, 0
        self._keeps_labels = keeps_labels
        self.choices: list[dict[int, int]] = [{} for _ in self.identity]
        self.blocks: list[Sequence[int]] = []
        self.settled_blocks: list[Sequence[int]] = []
        alike: dict[object, list[int]] = {}
        for head in range(self.heads):
            kind = (self.space.heads[head].shape, colours and colours[head]) if self.space.architecture.wired else head
            alike.setdefault(kind, []).append(head)
        targets = {head: self._fitting(head, group) for group in alike.values() for head in group}
        for block in blocks:
            settled = all(targets[head] == block for head in block)
            (self.settled_blocks if settled else self.blocks).append(block)
            if settled:
                targets |= {head: [head] for head in block}
        for head, allowed in targets.items():
            for target in allowed:
                self._allow(head, target)

    @cached_property
    def is_wired(self) -> bool:
        return any(list(targets) != [head] for head, targets in enumerate(self.choices[: self.heads]))

    @cached_property
    def equations(self) -> list[Equations]:
        """For each label, what it implies of the maps that leave every head in its place."""
        return [derive_equations(self.cells, label) for label in self.space.labels]

    @cached_property
    def _labels_of_one_slot(self) -> tuple[Array, Array]:
        """Their slots, and their values on some rows. A head in such a slot must decide the value from its own cell."""
        labels = [label for label in self.space.labels if label.scope.bit_count() == 1 and not label.range.sets]
        true = self.space.class_of_point[self.identity][self.cells.row_variables(self._some_rows)]
        codes = np.array([column.codes for column in evaluate(labels, true)]).reshape(len(labels), len(true))
        return np.array([label.variables[0] for label in labels], dtype=int), codes.T

    @property
    def _some_rows(self) -> Array:
        return self.cells.rows[:_ROWS_FOR_WIRING]

    def _fitting(self, head: int, targets: list[int]) -> list[int]:
        """The targets in whose place the head can agree with the annotations, and with the labels of one slot."""
        if self._keeps_labels and len(targets) > 1 and len(self._labels_of_one_slot[0]):
            slots, codes = self._labels_of_one_slot
            first, alike = np.unique(self._some_rows[:, head], return_index=True, return_inverse=True)[1:]
            barred = set(slots[(codes[first[alike]] != codes).any(axis=0)].tolist())
            targets = [target for target in targets if target not in barred]
        if self._weights is None or not self._weights.has_pins:
            return targets
        return [target for target in targets if all(mask.any() for mask in self._weights.pins(head, target).values())]

    def _allow(self, head: int, target: int) -> None:
        points, colours = self.space.points_of(target), self._colours
        options = []
        for variable, values in zip(self.cells.variables_of(head), self.cells.values[head], strict=True):
            check_time()
            ways = self._weights.of_cells(head, values, target) if self._weights else [1] * len(points)
            own = colours[self.identity[variable]] if colours else None
            options.append(
                {p: w for p, w in zip(points, ways, strict=True) if w and (not colours or colours[p] == own)}
            )
            self._size += len(options[-1])
            if self._size > _MOST_CHOICES:
                raise TooLarge(
                    f"the cells of the heads have over {_MOST_CHOICES:,} possible images in all",
                    "use heads that see fewer values",
                )
        if all(options):
            self.choices[head][target] = 1
            for variable, allowed in zip(self.cells.variables_of(head), options, strict=True):
                self.choices[variable] |= allowed


def orders_of(blocks: Sequence[Sequence[int]]) -> int:
    return math.prod(math.factorial(len(block)) for block in blocks)

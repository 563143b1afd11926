"""Recovers the map that a model applies: each row votes, in each slot, for the image of its cell."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fiberscope.models.diagnosis.chance import STEADY
from fiberscope.models.diagnosis.columns import CrossTables, winners
from fiberscope.models.likelihood.assignment import best_assignment
from fiberscope.task.heads import Architecture, Head
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import Array, group_rows, renumber


class Votes:
    """The votes for one head. Arrays by vote run through the slots, and within each slot through the rows."""

    def __init__(self, head: Head, target: Head, true: Array, predicted: Array) -> None:
        self.head, self.target = head, target
        seen, self.cast = by_vote(true, head), by_vote(predicted, target)
        first, self.cell_of = numbered(seen, head.shape)
        self.cells = seen[first]
        self.totals = np.bincount(self.cell_of)
        # Noise spoils most whole images of a wide cell, so its concepts vote one by one where each has a majority.
        self.images = np.empty_like(self.cells)
        is_divided: Array = np.zeros(len(first), dtype=bool)
        for part, size in enumerate(head.shape):
            _, self.images[:, part], won = winners(self.cell_of, self.cast[:, part], size, self.cells[:, part])
            is_divided |= won <= STEADY * self.totals
        if len(head.shape) > 1 and is_divided.any():
            self.images[is_divided] = self._commonest(is_divided[self.cell_of])[is_divided]

    @cached_property
    def moves(self) -> Array:
        """For each cell, whether its image is another."""
        return np.asarray((self.cells != self.images).any(axis=1))

    @cached_property
    def errors(self) -> Array:
        """For each cell, the votes for another value than the true one, on the concept that has most of them."""
        return self.most_in_cell(self.cast != self.cells[self.cell_of]) if self.moves.any() else self.dissent

    @cached_property
    def agreeing(self) -> Array:
        """For each cell, the votes for its whole image."""
        return np.asarray(self.totals - np.bincount(self.cell_of[self.deviates.any(axis=1)], minlength=len(self.cells)))

    @cached_property
    def deviates(self) -> Array:
        """By vote and concept of the slot: whether it differs from its cell's image."""
        return np.asarray(self.cast != self.images[self.cell_of])

    @cached_property
    def dissent(self) -> Array:
        """For each cell, the votes against its image, on the concept that has most of them."""
        return self.most_in_cell(self.deviates)

    @property
    def lead(self) -> Array:
        """For each cell, the votes for its image less those against."""
        return np.asarray(self.totals - 2 * self.dissent)

    @cached_property
    def rivals(self) -> Array:
        """For each cell, its second most common image; its image if there is no other."""
        return self._commonest(np.asarray(self.deviates.any(axis=1)))

    def dissenters(self, cell: int) -> Array:
        """For each row, whether it has a vote against this cell's image."""
        against = (self.cell_of == cell) & self.deviates.any(axis=1)
        return np.asarray(against.reshape(len(self.head.slots), -1).any(axis=0))

    def most_in_cell(self, marks: Array, chosen: Array | slice = slice(None)) -> Array:
        """For each cell, the largest number of the chosen votes that are marked on one concept."""
        cell_of, most = self.cell_of[chosen], np.zeros(len(self.cells), dtype=np.int64)
        for marked in marks.T:
            np.maximum(most, np.bincount(cell_of[marked], minlength=len(most)), out=most)
        return most

    def _commonest(self, chosen: Array) -> Array:
        images, cast = self.images.copy(), self.cast[chosen]
        if len(cast):
            first, option = group_rows(cast)
            cells, commonest, _ = winners(self.cell_of[chosen], option, len(first), np.full(len(images), -1))
            images[cells] = cast[first[commonest]]
        return images


class Recovery:
    """The map of an architecture that agrees with most of the predicted values. It needs at least one row."""

    def __init__(self, architecture: Architecture, true: Array, predicted: Array, wiring: Sequence[int] = ()) -> None:
        self.architecture, heads = architecture, architecture.heads
        self.wiring = list(wiring or range(len(heads)))
        self.agreements: Array | None = None  # for each head and place, the rows that the best table gets right
        if architecture.wired and not wiring:
            # A known input has a size of its own here, so that it keeps its place.
            sizes = np.array([-number - 1 if head.known else head.size for number, head in enumerate(heads)])
            self.agreements = np.full((len(heads), len(heads)), -np.inf)
            for size in set(sizes.tolist()):
                alike = np.flatnonzero(sizes == size)
                members = [heads[number].slots[0][0] for number in alike]
                scores = _agreements(true[:, members], predicted[:, members], heads[alike[0]].size)
                self.agreements[np.ix_(alike, alike)] = scores
                places = best_assignment(scores + np.eye(len(alike)) / (len(alike) + 1))  # in a tie, nothing moves
                for source, place in zip(alike.tolist(), alike[places].tolist(), strict=True):
                    self.wiring[source] = place
        self.votes = [Votes(head, heads[to], true, predicted) for head, to in zip(heads, self.wiring, strict=True)]

    def relabeling(self, chosen: Sequence[Array] | None = None) -> Relabeling:
        """Cells with no vote stay, and so do those that are not `chosen`."""
        moves = []
        for number, votes in enumerate(self.votes):
            moved = votes.moves if chosen is None else votes.moves & chosen[number]
            cells, images = (map(tuple, side[moved].tolist()) for side in (votes.cells, votes.images))
            moves.append(dict(zip(cells, images, strict=True)))
        return Relabeling(self.architecture, tuple(moves), tuple(self.wiring))

    def by_row(self, by_head: Sequence[Array]) -> Array:
        """Arrays by vote and concept of the slot, as one by row and predicted concept."""
        heads = [votes.target for votes in self.votes]
        width = sum(len(head.slots) * len(head.shape) for head in heads)
        rows = np.empty((len(by_head[0]) // len(heads[0].slots), width), dtype=by_head[0].dtype, order="F")
        for head, values in zip(heads, by_head, strict=True):
            for slot, part in zip(head.slots, np.split(values, len(head.slots)), strict=True):
                rows[:, slot] = part
        return rows


def by_vote(rows: Array, head: Head) -> Array:
    return np.concatenate([rows[:, slot] for slot in head.slots])


def numbered(rows: Array, sizes: Sequence[int]) -> tuple[Array, Array]:
    """As `group_rows`, without a sort where the rows are single values."""
    if len(sizes) > 1:
        return group_rows(rows)
    distinct, group = renumber(rows[:, 0], sizes[0])
    some = np.empty(len(distinct), dtype=np.intp)
    some[group] = np.arange(len(group))
    return some, group.astype(np.int32)


def _agreements(true: Array, predicted: Array, size: int) -> Array:
    sources = CrossTables(list(true.T), [size] * true.shape[1])
    return np.column_stack([sources.sums(sources.against(output, size).max(axis=1)) for output in predicted.T])

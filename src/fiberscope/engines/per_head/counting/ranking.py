"""Counting where each label only compares values, or the greatest of some: a dynamic program over order ideals.

It hands out the values from the top. A row is decided as soon as one of its cells has a value, since all its other
cells will get lower ones. So a state is just the set of undecided rows, whatever values were used, and it holds a
count for each number of values that are left. States are bit masks, and fall apart where they share no cell.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.search.cells import Cells
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.logic.expressions.expression import postorder
from fiberscope.util.arrays import Array, bits_of, distinct_rows, mask_of
from fiberscope.util.errors import OutOfReach, TooLarge
from fiberscope.util.turns import Attempt, Steps

_MOST_COUNTS = 5_000_000  # that are kept, over all states
_MOST_TOPS = 100_000  # of one state
_MOST_ENTRIES = 200_000_000  # cells times rows


def count_by_ranking(cells: Cells, weights: Weights, wiring: Sequence[int]) -> Attempt:
    """Every label must be a comparison of `<` or `<=` between leaves or their maxima, or else their minima."""
    if cells.space.distinguished:
        raise OutOfReach("it cannot keep states apart")
    used = {node.op for node in postorder(cells.space.labels)}
    if used >= {ops.MIN, ops.MAX}:
        raise OutOfReach("the rules have both minima and maxima")
    is_mirrored = ops.MIN in used
    ways = _ways_by_level(cells, weights, wiring)
    return (yield from _Ranking(_demands(cells, wiring, is_mirrored), ways[:, ::-1] if is_mirrored else ways).count())


def _ways_by_level(cells: Cells, weights: Weights, wiring: Sequence[int]) -> Array:
    """For each cell, how many of its images have each value that is compared, from the least up."""
    space = cells.space
    compared: dict[int, tuple[ops.Value, ...]] = {}
    for leaf in (node for node in postorder(space.labels) if node.variable is not None):
        if compared.setdefault(space.head_of_slot[leaf.variables[0]], leaf.values) != leaf.values:
            raise OutOfReach("a head is compared in two different ways")
    level_of = {value: level for level, value in enumerate(sorted(set().union(*compared.values())))}
    ways = np.zeros((len(cells.identity) - cells.heads, len(level_of)), dtype=object)
    for head, target in enumerate(wiring):
        levels = [level_of[value] for value in compared[target]] if target in compared else [0]
        for variable, values in zip(cells.variables_of(head), cells.values[head], strict=True):
            np.add.at(ways[variable - cells.heads], levels, np.array(weights.of_cells(head, values, target), object))
    return ways


class _Demands(NamedTuple):
    """Each says that the greatest of some cells is below, or not above, the greatest of others. Each is a bit."""

    lesser: list[int]  # for each cell, the demands that have it on the lesser side
    greater: list[int]
    strict: int


def _demands(cells: Cells, wiring: Sequence[int], is_mirrored: bool) -> _Demands:
    space, variables = cells.space, cells.row_variables(cells.rows)
    true, count = space.class_of_point[cells.identity][variables], len(cells.identity) - cells.heads
    if count * len(variables) * len(space.labels) > _MOST_ENTRIES:
        raise TooLarge("there are too many cells and rows for its bit masks")
    read = (variables[:, np.argsort(wiring)] if space.architecture.wired else variables) - cells.heads
    lesser, greater, strict, heights = [], [], [], []
    own = space.class_of_point[cells.identity[cells.heads :]] * (-1 if is_mirrored else 1)
    for label in space.labels:
        left, right = (side.variables for side in label.operands[:: -1 if is_mirrored else 1])
        is_met = holds(label, true)
        for rows, low, high, is_strict in (
            (read[is_met], left, right, label.op is ops.LESS),
            (read[~is_met], right, left, label.op is ops.AT_MOST),
        ):
            sides = distinct_rows(rows[:, [*low, *high]])
            lesser.append(_members(sides[:, : len(low)], count))
            greater.append(_members(sides[:, len(low) :], count))
            strict.append(np.full(len(sides), is_strict))
            heights.append(own[sides].max(axis=1))
    order = np.concatenate(heights).argsort()  # those that stay undecided longest get the low bits, which are cheap
    lesser_masks, greater_masks = (list(map(mask_of, np.hstack(side)[:, order])) for side in (lesser, greater))
    return _Demands(lesser_masks, greater_masks, mask_of(np.concatenate(strict)[order]))


def _members(rows: Array, count: int) -> Array:
    is_member = np.zeros((count, len(rows)), dtype=bool)
    is_member[rows, np.arange(len(rows))[:, None]] = True
    return is_member


class _Known(NamedTuple):
    """What has been worked out for a set of undecided demands."""

    cells: int  # a bit for each that they read
    counts: Array  # for each k from 0: the ways to give those cells values among the k least


class _Top(NamedTuple):
    """The sets of cells that can share the top value and decide the same demands."""

    decided: int
    weighted: int  # a bit for each weighted cell among them
    sizes: tuple[int, ...]  # how many such sets have 0, 1, 2... other cells


class _Ranking:
    """A cell is weighted unless it has one image at each level."""

    def __init__(self, demands: _Demands, ways: Array) -> None:
        self._demands, self._ways = demands, ways
        self._of_cell = [low | high for low, high in zip(demands.lesser, demands.greater, strict=True)]
        self._weighted = mask_of((ways != 1).any(axis=1))
        self._levels = np.arange(ways.shape[1]).astype(object)
        self._known = {0: _Known(0, np.ones(ways.shape[1] + 1, dtype=object))}
        self._for_plain_cells = lru_cache(maxsize=4096)(self._for_plain_cells_anew)

    def count(self) -> Attempt:
        everything, cells = reduce(operator.or_, self._of_cell), list(range(len(self._ways)))
        waiting = [self._work_out(everything, cells)] if everything else []  # Python's own stack is too shallow
        while waiting:
            if (needed := next(waiting[-1], None)) is None:
                waiting.pop()
            elif isinstance(needed, tuple):
                waiting.append(self._work_out(*needed))
            yield 1
        unread = (self._ways[cell].sum() for cell in cells if not self._of_cell[cell])
        return int(self._known[everything].counts[-1] * math.prod(unread))

    def _work_out(self, demands: int, candidates: list[int]) -> Iterator[int | tuple[int, list[int]]]:
        """Yields a number to pause, or other demands, with cells that include theirs, to have them worked out."""
        cells = [cell for cell in candidates if self._of_cell[cell] & demands]
        members = sum(1 << cell for cell in cells)
        if len(parts := self._connected_parts(demands, cells)) > 1:
            yield from ((part, cells) for part in parts if part not in self._known)
            counts = reduce(np.multiply, (self._known[part].counts for part in parts))
        else:
            tops = yield from self._tops(demands, cells)
            yield from ((demands ^ top.decided, cells) for top in tops if demands ^ top.decided not in self._known)
            counts = _running_totals(self._by_top_value(demands, members, tops))
        self._known[demands] = _Known(members, counts)
        if len(self._known) * len(counts) > _MOST_COUNTS:
            raise TooLarge("the sets of undecided rows do not fit in memory")

    def _by_top_value(self, demands: int, members: int, tops: list[_Top]) -> Array:
        """The cells that no demand reads any longer are at the top, or free to take any lower value."""
        alike: dict[tuple[tuple[int, ...], int, int, int], list[Array]] = defaultdict(list)
        for top in tops:
            rest = self._known[demands ^ top.decided]
            done = members ^ rest.cells
            weighted = done & self._weighted
            alike[top.sizes, (done ^ weighted).bit_count(), weighted, top.weighted].append(rest.counts)
        total = np.zeros_like(self._levels)
        for (sizes, plain, weighted, at_top), counts in alike.items():
            ways = reduce(np.add, counts)[:-1] * self._for_plain_cells(sizes, plain)
            for cell in bits_of(weighted):
                ways *= self._ways[cell] if at_top >> cell & 1 else _running_totals(self._ways[cell])[:-1]
            total += ways
        return total

    def _for_plain_cells_anew(self, sizes: tuple[int, ...], cells: int) -> Array:
        terms = (sets * self._levels ** (cells - size) for size, sets in enumerate(sizes) if sets)
        return np.asarray(reduce(np.add, terms))

    def _tops(self, demands: int, cells: list[int]) -> Steps[list[_Top]]:
        """A sweep over the cells. A demand with a top cell on its lesser side is owed one on its greater side.

        The numbers of sets of each size are the digits of one integer, so that a further cell is a shift.
        """
        able = self._able(demands, cells)
        lesser, greater = ([side[cell] & demands for cell in able] for side in self._demands[:2])
        can_be_met = list(accumulate(greater[:0:-1], operator.or_, initial=0))[::-1]
        frontier, digit = {(0, 0, 0): 1}, len(able) + 1
        for cell, low, high, by_later_cells in zip(able, lesser, greater, can_be_met, strict=False):
            mark, hopeless = self._weighted & 1 << cell, demands ^ by_later_cells
            shift = 0 if mark else digit
            following = {key: sets for key, sets in frontier.items() if not key[1] & hopeless}
            for (met, owed, marks), sets in frontier.items():
                if not (still_owed := (owed | low) & ~(met | high)) & hopeless:
                    key = met | high, still_owed, marks | mark
                    following[key] = following.get(key, 0) + (sets << shift)
            if len(frontier := following) > _MOST_TOPS:
                raise TooLarge("too many cells can share a value")
            yield 1
        return [_Top(met, marks, _digits(sets, digit)) for (met, _, marks), sets in frontier.items() if met]

    def _able(self, demands: int, cells: list[int]) -> list[int]:
        """The cells that may be at the top: on the lesser side of no strict demand, nor of one that none can meet."""
        lesser, greater, strict = self._demands
        barring = strict & demands
        while len(able := [cell for cell in cells if not lesser[cell] & barring]):
            unmet = demands & ~reduce(operator.or_, (greater[cell] for cell in able))
            if not unmet & ~barring:
                break
            cells, barring = able, barring | unmet
        return able

    def _connected_parts(self, demands: int, cells: list[int]) -> list[int]:
        parts: list[int] = []
        for cell in cells:
            own = self._of_cell[cell] & demands
            joined = reduce(operator.or_, (part for part in parts if part & own), own)
            parts = [*(part for part in parts if not part & own), joined]
        return parts


def _running_totals(ways: Array) -> Array:
    return np.concatenate([np.zeros(1, dtype=object), ways.cumsum()])


def _digits(number: int, bits: int) -> tuple[int, ...]:
    return tuple(number >> start & (1 << bits) - 1 for start in range(0, number.bit_length(), bits))

"""Counting where each label only compares values, or the greatest of some: a dynamic program over order ideals.

It hands out the values from the top. A row is decided as soon as one of its cells has a value, since all its other
cells will get lower ones. So a state is just the set of undecided rows, whatever values were used, and it holds a
count for each number of values that are left. States are bit masks, and fall apart where they share no cell.
"""

import operator
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.search.cells import Cells
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.logic.expressions.expression import postorder
from fiberscope.util.arrays import Array, distinct_rows, mask_of
from fiberscope.util.errors import OutOfReach, TooLarge
from fiberscope.util.turns import Attempt, Steps

_MOST_COUNTS = 5_000_000  # that are kept, over all states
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
    lesser, greater, strict = [], [], []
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
    lesser_masks, greater_masks = (list(map(mask_of, np.hstack(side))) for side in (lesser, greater))
    return _Demands(lesser_masks, greater_masks, mask_of(np.concatenate(strict)))


def _members(rows: Array, count: int) -> Array:
    is_member = np.zeros((count, len(rows)), dtype=bool)
    is_member[rows, np.arange(len(rows))[:, None]] = True
    return is_member


class _Part(NamedTuple):
    """Undecided demands that hang together, with their cells. A cell that is in none is a part by itself."""

    demands: int
    cells: tuple[int, ...]


class _Step(NamedTuple):
    """Some cells of a part take the top value and decide some demands, and these parts remain."""

    ways: Array  # for each top value: of the cells that could take it, with the lower values of those that do not
    passed: list[int]  # such cells as are in `rest`, whose lower values are thus counted twice
    rest: list[_Part]


class _Ranking:
    """Its arrays hold a count for each level."""

    def __init__(self, demands: _Demands, ways: Array) -> None:
        self._demands, self._ways = demands, ways
        self._of_cell = [low | high for low, high in zip(demands.lesser, demands.greater, strict=True)]
        # For each part and each k: the ways to give its cells values among the k least.
        self._counts = {_Part(0, (cell,)): _running_totals(own) for cell, own in enumerate(ways)}
        self._below = [own[:-1] for own in self._counts.values()]

    def count(self) -> Attempt:
        total = 1
        for part in self._split(-1, range(len(self._ways))):
            yield from self._work_out(part)
            total *= self._counts[part][-1]
        return total

    def _work_out(self, whole: _Part) -> Steps[None]:
        waiting: list[tuple[_Part, list[_Step] | None]] = [(whole, None)]
        held = 0  # steps that wait for their parts
        while waiting:
            part, steps = waiting.pop()
            if steps is not None:
                self._counts[part] = _running_totals(reduce(np.add, map(self._by_top_value, steps)))
                held -= len(steps)
            elif part not in self._counts:
                steps = yield from self._steps(part)
                held += len(steps)
                waiting.append((part, steps))
                waiting += [
                    (own, None) for own in {own for step in steps for own in step.rest if own not in self._counts}
                ]
            self._check_size(held)
            yield 1

    def _check_size(self, further_arrays: int) -> None:
        if (len(self._counts) + further_arrays) * self._ways.shape[1] > _MOST_COUNTS:
            raise TooLarge("the sets of undecided rows do not fit in memory")

    def _by_top_value(self, step: _Step) -> Array:
        ways = step.ways
        for cell in step.passed:
            ways = ways // np.maximum(self._below[cell], 1)  # where there is no lower value, there is no way
        for part in step.rest:
            ways = ways * self._counts[part][:-1]
        return ways

    def _steps(self, part: _Part) -> Steps[list[_Step]]:
        """A cell cannot be at the top if it is on the lesser side of a strict demand."""
        strict = self._demands.strict & part.demands
        able = self._backed([cell for cell in part.cells if not self._demands.lesser[cell] & strict], part.demands)
        unable, steps = set(part.cells).difference(able), []
        for decided, ways in (yield from self._tops(able, part.demands)).items():
            left = part.demands & ~decided
            passed = [cell for cell in able if self._of_cell[cell] & left]
            steps.append(_Step(ways, passed, self._split(left, [*passed, *unable])))
            yield 1
        return steps

    def _tops(self, able: list[int], demands: int) -> Steps[dict[int, Array]]:
        """The ways for some of these cells to share the top value, by the demands that they decide.

        A demand with such a cell on its lesser side is owed one on its greater side.
        """
        lesser, greater, _ = self._demands
        can_be_met = list(accumulate((greater[cell] for cell in able[:0:-1]), operator.or_, initial=0))[::-1]
        frontier = {(0, 0): np.ones(self._ways.shape[1], dtype=object)}
        for cell, by_later_cells in zip(able, can_be_met, strict=True):
            following: dict[tuple[int, int], Array] = {}
            for (met, owed), ways in frontier.items():
                with_it = met | greater[cell] & demands
                at_top = with_it, (owed | lesser[cell] & demands) & ~with_it
                for key, own in (((met, owed), self._below[cell]), (at_top, self._ways[cell])):
                    if not key[1] & ~by_later_cells:
                        following[key] = following[key] + ways * own if key in following else ways * own
                yield 1
            frontier = following
            self._check_size(2 * len(frontier))
        return {met: ways for (met, _), ways in frontier.items() if met}

    def _backed(self, able: list[int], demands: int) -> list[int]:
        """Drops the cells that need a greater one which cannot be at the top."""
        while True:
            unmet = demands
            for cell in able:
                unmet &= ~self._demands.greater[cell]
            backed = [cell for cell in able if not self._demands.lesser[cell] & unmet]
            if len(backed) == len(able):
                return able
            able = backed

    def _split(self, demands: int, cells: Sequence[int]) -> list[_Part]:
        free = []
        groups: list[tuple[int, list[int]]] = []
        for cell in cells:
            own = self._of_cell[cell] & demands
            if not own:
                free.append(_Part(0, (cell,)))
                continue
            members, apart = [cell], []
            for group in groups:
                if group[0] & own:
                    own |= group[0]
                    members += group[1]
                else:
                    apart.append(group)
            groups = [*apart, (own, members)]
        return [*free, *(_Part(own, tuple(sorted(members))) for own, members in groups)]


def _running_totals(ways: Array) -> Array:
    return np.concatenate([np.zeros(1, dtype=object), ways.cumsum()])

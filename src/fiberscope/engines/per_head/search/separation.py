"""Finds two observed states that a map reads as one, although the model must tell them apart."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.search.cells import Cells, Solution
from fiberscope.logic.expressions.algebra import has_values, some, substitute
from fiberscope.logic.expressions.evaluate import group_by, holds
from fiberscope.logic.expressions.expression import Expr, leaf
from fiberscope.logic.region import find_twins
from fiberscope.util.arrays import Array, clashing_pairs, distinct_rows
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TooLarge

_FIRST_ROWS = 2048
_MOST_PAIRS = 3_000_000


class Apart(NamedTuple):
    """The two variables of at least one of these pairs must take different points."""

    pairs: frozenset[tuple[int, int]]


class Separation:
    """Values are never merged into classes where states are told apart, so each cell is one value."""

    def __init__(self, cells: Cells) -> None:
        self._cells, self._space = cells, cells.space
        self._variables = cells.row_variables(cells.rows)

    def broken(self, solution: Solution, most: int) -> list[Apart]:
        """Up to `most` demands that the map fails, short ones first; none only if it fails none."""
        if len(set(solution.tolist())) == len(solution):
            return []
        for rows in dict.fromkeys([min(_FIRST_ROWS, len(self._variables)), len(self._variables)]):
            check_time()
            first, second = clashing_pairs(solution[self._variables[:rows]], self._kinds[:rows])
            if len(first):
                ones, others = self._variables[first], self._variables[second]
                shortest = (ones != others).sum(axis=1).argsort(kind="stable")[: 16 * most]
                return list(dict.fromkeys(map(_apart, ones[shortest].tolist(), others[shortest].tolist())))[:most]
        if self._cells.is_listed:
            return []
        heads = self._space.head_of_slot
        images = [leaf(slot, solution[self._cells.variables_of(head)].tolist()) for slot, head in enumerate(heads)]
        pair = find_twins(self._observed, self._observed, images, self._distinguished, self._sizes)
        return [_apart(*self._cells.row_variables(np.array(pair)).tolist())] if pair else []

    def demands(self) -> Iterator[Apart]:
        """Every demand of the listed rows, repeats included. Rows with different labels cannot meet anyway."""
        classes = self._space.class_of_point[self._cells.identity][self._variables]
        fibers = group_by(self._space.labels, classes)
        if (np.bincount(fibers) ** 2).sum() > 2 * _MOST_PAIRS:
            raise TooLarge(f"over {_MOST_PAIRS:,} pairs of rows must be kept apart")
        for row, variables in enumerate(self._variables.tolist()):
            check_time()
            rivals = (fibers[:row] == fibers[row]) & (self._kinds[:row] != self._kinds[row])
            yield from (_apart(variables, other) for other in self._variables[:row][rivals].tolist())

    @cached_property
    def _sizes(self) -> list[int]:
        return [len(self._cells.values[head]) for head in self._space.head_of_slot]

    @cached_property
    def _distinguished(self) -> list[Expr]:
        values = [[cell[0] for cell in self._cells.values[head]] for head in self._space.head_of_slot]
        return substitute(self._space.distinguished, {slot: (slot, own) for slot, own in enumerate(values)})

    @cached_property
    def _kinds(self) -> Array:
        return group_by(self._distinguished, self._cells.rows)

    @cached_property
    def _observed(self) -> Expr:
        condition, rows = self._cells.condition, self._cells.rows
        outside = distinct_rows(rows[~holds(condition, rows)]).tolist()
        return some([condition, *(has_values(dict(enumerate(row)), self._sizes) for row in outside)])


def _apart(one: list[int], other: list[int]) -> Apart:
    return Apart(frozenset((min(a, b), max(a, b)) for a, b in zip(one, other, strict=True) if a != b))

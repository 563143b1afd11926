"""Counting over many rows. Rows are stored column by column in the smallest integers, and BLANK is no value."""

from collections.abc import Sequence

import numpy as np

from fiberscope.task.concepts import BLANK
from fiberscope.util.arrays import INT64_SAFE, Array, renumber

_MOST_PAIRS_BY_BITS = 256  # of values; a pass over the bits of one pair costs about 1/256 of a pass over the rows
_MOST_VALUES_AS_BITS = 32
_MOST_PAIRS_BY_MASKS = 16  # counting one pair in a mask costs about 1/30 of counting them all with `bincount`


def empty_rows(count: int, sizes: Sequence[int]) -> Array:
    return np.empty((count, len(sizes)), dtype=np.min_scalar_type(-max(sizes) - 1), order="F")


def take_rows(rows: Array, chosen: Array) -> Array:
    """As `rows[chosen]`, but still stored by column."""
    return np.asarray(rows.T.take(chosen, axis=1).T)


def group_states(rows: Array, sizes: Sequence[int]) -> tuple[Array, Array]:
    """As `group_rows`, but it sorts a number for each row and never the rows themselves."""
    keys, bound = np.zeros(len(rows), dtype=np.int64), 1
    for column, size in zip(rows.T, sizes, strict=True):
        if bound * size >= INT64_SAFE:
            distinct, keys = renumber(keys, bound)
            bound = len(distinct)
        keys *= size
        keys += column
        bound *= size
    distinct, group = renumber(keys, bound)
    first = np.empty(len(distinct), dtype=np.intp)
    first[group[::-1]] = np.arange(len(rows))[::-1]
    return first, group


def positions_among(known: Array, rows: Array, sizes: Sequence[int]) -> Array:
    """As `positions_in`, by way of `group_states`."""
    both = empty_rows(len(known) + len(rows), sizes)
    both[: len(known)], both[len(known) :] = known, rows
    first, group = group_states(both, sizes)
    positions = first[group[len(known) :]]
    return np.where(positions < len(known), positions, -1)


def cross_table(left: Array, left_size: int, right: Array, right_size: int) -> Array:
    """How often each value on the left meets each on the right."""
    if 0 < left_size * right_size <= _MOST_PAIRS_BY_MASKS:
        masks = [right == value for value in range(right_size)]
        is_left = (left == value for value in range(left_size))
        return np.array([[np.count_nonzero(own & mask) for mask in masks] for own in is_left], dtype=np.intp)
    pairs = (left.astype(np.intp) - BLANK) * (right_size + 1) + right - BLANK
    return np.bincount(pairs, minlength=(left_size + 1) * (right_size + 1)).reshape(left_size + 1, -1)[1:, 1:]


def winners(group: Array, option: Array, options: int, favourite: Array) -> tuple[Array, Array, Array]:
    """The groups that have a vote, the commonest option of each, and its votes. The favourite wins a tie."""
    pairs, position = renumber(group.astype(np.int64) * options + option, len(favourite) * options)
    groups, choices = np.divmod(pairs, options)
    votes = np.bincount(position)
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    best = np.maximum.reduceat((2 * votes + (choices == favourite[groups])) * options + choices, starts)
    return groups[starts], best % options, best // options // 2


class CrossTables:
    """The cross tables of any column against each of many. Those with few values are held as bit sets."""

    def __init__(self, columns: Sequence[Array], sizes: Sequence[int]) -> None:
        self._columns, self.sizes = columns, np.array(sizes)
        self.starts = np.cumsum([0, *sizes[:-1]])  # of each column's values, in the stacked table
        self._has_bits = self.sizes <= _MOST_VALUES_AS_BITS
        self._bit_places = np.flatnonzero(np.repeat(self._has_bits, sizes))
        words = [_bits(columns[number], sizes[number]) for number in np.flatnonzero(self._has_bits).tolist()]
        self._words = np.concatenate(words) if words else np.empty((0, 0), dtype=np.uint64)
        self._totals = _ones(self._words)

    def against(self, column: Array, size: int) -> Array:
        """The tables stacked: a row for each value of each of the many, and a column for each value of this one."""
        table = np.zeros((self.sizes.sum(), size), dtype=np.int64)
        by_rows = np.ones(len(self.sizes), dtype=bool)
        if len(self._words) and size * self.sizes[self._has_bits].mean() <= _MOST_PAIRS_BY_BITS:
            by_rows = ~self._has_bits
            counted = size - 1 if column.min(initial=0) != BLANK else size  # the last value has the rows that are left
            for value, words in enumerate(_bits(column, counted)):
                table[self._bit_places, value] = _ones(self._words & words)
            if counted < size:
                table[self._bit_places, counted] = self._totals - table[self._bit_places].sum(axis=1)
        for number in np.flatnonzero(by_rows).tolist():
            self.part(table, number)[:] = cross_table(self._columns[number], self.sizes[number], column, size)
        return table

    def part(self, table: Array, number: int) -> Array:
        """The rows of a stacked table that belong to one column."""
        return table[self.starts[number] : self.starts[number] + self.sizes[number]]

    def sums(self, by_value: Array) -> Array:
        """Numbers for each row of a stacked table, added up by column."""
        return np.asarray(np.add.reduceat(by_value, self.starts))


def _ones(words: Array) -> Array:
    return np.asarray(np.bitwise_count(words).sum(axis=1, dtype=np.uint32))


def _bits(column: Array, size: int) -> Array:
    """For each value, the rows that have it, as 64-bit words."""
    flags = np.zeros((size, -(-len(column) // 64) * 64), dtype=bool)
    np.equal(column, np.arange(size, dtype=column.dtype)[:, None], out=flags[:, : len(column)])
    return np.packbits(flags, axis=1).view(np.uint64)

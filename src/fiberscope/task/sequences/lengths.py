"""Arrays whose length differs from example to example.

Such an array has a concept for each place up to the longest length. Each has one value more, the last: ABSENT, which
fills the places after the end. So every state is a row of one width, and only some rows are states that exist.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fiberscope.logic.expressions.algebra import apply, every, total
from fiberscope.logic.expressions.expression import TRUE, Expr, leaf
from fiberscope.logic.expressions.operators import EQUAL
from fiberscope.logic.expressions.sequences import implies, only_if, scalar
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError

ABSENT = None


@dataclass(frozen=True)
class Lengths:
    """The lengths that one array can have, or several arrays that always have the same."""

    arrays: tuple[str, ...]
    members: tuple[tuple[int, ...], ...]  # for each array, its concepts
    absent: tuple[int, ...]  # for each array, the position of ABSENT among its values
    shortest: int
    is_unlimited: bool = False  # any length is allowed; there are places for enough steps to decide for all

    @property
    def longest(self) -> int:
        return len(self.members[0])

    @property
    def declaration(self) -> str:
        return f"{self.shortest}..{'' if self.is_unlimited else self.longest}"

    def __str__(self) -> str:
        return f"{self.shortest} or more" if self.is_unlimited else f"{self.shortest} to {self.longest}"

    def with_array(self, name: str, members: tuple[int, ...], absent: int) -> "Lengths":
        return replace(
            self, arrays=(*self.arrays, name), members=(*self.members, members), absent=(*self.absent, absent)
        )

    def of(self, rows: Array) -> Array:
        return np.asarray((rows[:, self.members[0]] != self.absent[0]).sum(axis=1))

    def present(self, array: int = 0) -> list[Expr]:
        """For each place of an array, the condition that the example reaches it."""
        return [TRUE] * self.shortest + self._filled(array)[self.shortest :]

    @cached_property
    def well_formed(self) -> Expr:
        """Holds where each array is filled up to one allowed length, and no further."""
        first, *others = map(self._filled, range(len(self.arrays)))
        same = (apply(EQUAL, pair) for other in others for pair in zip(first, other, strict=True))
        return every([*first[: self.shortest], *(implies(later, earlier) for earlier, later in pairwise(first)), *same])

    @cached_property
    def length(self) -> Expr:
        """Undefined on a row that is not well formed."""
        return scalar(only_if(self.well_formed, total(self.present())))

    def _filled(self, array: int) -> list[Expr]:
        return [leaf(member, [1] * self.absent[array] + [0]) for member in self.members[array]]


def steps_in(rows: Array, sequences: Sequence[Lengths]) -> Array:
    """The length of each row's longest sequence."""
    return np.asarray(
        np.array([np.zeros(len(rows), dtype=int), *(lengths.of(rows) for lengths in sequences)]).max(axis=0)
    )


def cut_to(rows: Array, sequences: Sequence[Lengths], extra: int) -> Array:
    """The rows, with each sequence at most so many steps longer than it must be."""
    rows = rows.copy()
    for lengths in sequences:
        for members, absent in zip(lengths.members, lengths.absent, strict=True):
            rows[:, list(members[lengths.shortest + extra :])] = absent
    return rows


def read_count(count: Any) -> tuple[int, int | None]:
    """The shortest and the longest length; None for any length."""
    if isinstance(count, range) and count.step == 1:
        count = f"{count.start}..{count.stop - 1}"
    if isinstance(count, str) and (ends := re.fullmatch(r"\s*(\d{1,18})\s*\.\.\s*(\d{0,18})\s*", count, re.ASCII)):
        shortest, longest = int(ends[1]), int(ends[2]) if ends[2] else None
        if shortest < 1 or (longest is not None and longest < shortest):
            raise TaskError(f'count: lengths start at 1 or more and go up, as in "1..5", got {count!r}')
        return shortest, longest
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
        raise TaskError(
            f'count must be a whole number of at least 1, or lengths such as "1..5" or "1..", got {count!r}'
        )
    return int(count), int(count)

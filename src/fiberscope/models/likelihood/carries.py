"""The likelihood of a long sum, in time linear in its digits.

The sum of two 15-digit numbers has no decision diagram that fits, but "the sum is y" is simple: column by column, as on
paper, the digits and the carry must give y's digit. So each column is a small matrix, from the carry that comes in to
the one that goes out, and the likelihood is an entry of their product. Any base, sign and number of summands will do.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import numpy as np

from fiberscope.logic.diagrams.compiler import compile_diagram
from fiberscope.logic.expressions.algebra import is_sum_of_leaves, total
from fiberscope.logic.expressions.expression import Expr, leaf
from fiberscope.models.likelihood.backends import NumPy, Tensor
from fiberscope.models.likelihood.given_labels import Entries, ImpossibleLabel, is_missing, is_set
from fiberscope.models.likelihood.layers import descend, layers_of
from fiberscope.models.likelihood.semirings import Logarithmic, Plain
from fiberscope.util.arrays import Array

_FEWEST_COLUMNS = 3  # for fewer, the diagram of all the sums is small, and faster
_MOST_CARRIES = 32
_LARGEST_COLUMN_SUM = 4096
_LARGEST_WORD = 2**62


class _Column(NamedTuple):
    unit: int  # the place value
    concepts: tuple[int, ...]
    amounts: tuple[tuple[int, ...], ...]  # what each value of each concept adds, in units


class _ColumnKind:
    """Columns whose concepts add the same amounts. They are worked out together, as one larger batch."""

    def __init__(self, amounts: tuple[tuple[int, ...], ...], places: list[int], concepts: Array) -> None:
        self.places, self._concepts = np.array(places), concepts
        *others, last = amounts
        self._last_amounts = np.array(last)
        diagram = compile_diagram(total(leaf(position, own) for position, own in enumerate(others)))
        self._layers = layers_of(diagram)
        # By subtotal plus one. Subtotals that cannot occur, those at both ends among them, point past the last end.
        self._end_of = np.full(max(diagram.values) + 3, len(diagram.values))
        self._end_of[np.array(diagram.values) + 1] = np.arange(len(diagram.values))

    def chances(self, ring: Plain, columns: Sequence[Tensor], sums: Array) -> Tensor:
        """For each example, column and wanted sum, the probability that the column's concepts add up to it."""
        backend, rows = ring.backend, sums.shape[0] * sums.shape[1]
        stacks = [ring.xp.stack([columns[concept] for concept in own], 1) for own in self._concepts.T.tolist()]
        stacks = [backend.widened(stack.reshape(rows, -1)) for stack in stacks]
        subtotals = descend(ring, stacks, self._layers)
        subtotals = ring.xp.concatenate([subtotals, ring.filled(subtotals[:, :1], ring.zero)], 1)
        ends = self._end_of.take(sums.reshape(rows, -1, 1) - (self._last_amounts - 1), mode="clip")
        others = backend.per_row(subtotals, ends.reshape(rows, -1)).reshape(ends.shape)
        return ring.matrix_product(others, ring.lifted(stacks[-1])[:, :, None]).reshape(sums.shape)


class CarryFactor:
    def __init__(self, least: int, columns: list[_Column], bases: list[int], carries: int) -> None:
        self.concepts_read = frozenset(concept for column in columns for concept in column.concepts)
        self._least, self._unit, self._bases = least, columns[0].unit, np.array(bases)
        self._span = math.prod(bases) * self._unit
        self._words = _words(bases)
        carry = np.arange(carries)
        # What a column must add, besides the label's digit, to turn one carry into another.
        self._carried = self._bases[:, None, None] * carry - carry[:, None]
        places_with: dict[tuple[tuple[int, ...], ...], list[int]] = {}
        for place, column in enumerate(columns):
            places_with.setdefault(column.amounts, []).append(place)
        self._kinds = [
            _ColumnKind(amounts, places, np.array([columns[place].concepts for place in places]))
            for amounts, places in places_with.items()
        ]
        self._order = np.concatenate([kind.places for kind in self._kinds]).argsort()

    @staticmethod
    def of(label: Expr) -> "CarryFactor | None":
        """None unless the label is a sum of whole numbers that falls into columns with small carries."""
        if not (is_sum_of_leaves(label) and label.range.integer and not label.range.text):
            return None
        columns = _columns([term for term in label.operands if not term.is_constant])
        largest_sums = [sum(map(max, column.amounts)) for column in columns]
        if len(columns) < _FEWEST_COLUMNS or max(largest_sums) > _LARGEST_COLUMN_SUM:
            return None
        bases = [higher.unit // lower.unit for lower, higher in pairwise(columns)]
        largest_carries = [0]
        for largest, base in zip(largest_sums, bases, strict=False):
            largest_carries.append((largest_carries[-1] + largest) // base)
        bases.append(largest_carries[-1] + largest_sums[-1] + 1)  # the last column carries nothing out
        if max(largest_carries) >= _MOST_CARRIES or max(bases) * _MOST_CARRIES >= _LARGEST_WORD:
            return None
        return CarryFactor(label.range.low, columns, bases, max(largest_carries) + 1)

    def mass(self, ring: Plain, columns: Sequence[Tensor], labels: Sequence[Entries]) -> Tensor:
        (entries,) = labels
        if all(type(entry) is int for entry in entries):
            examples, sums = np.arange(len(entries)), list(entries)
            mass = self._mass_of_sums(ring, columns, sums)
        else:
            examples, sums = _candidates(entries)
            mass = self._mass_of_candidates(ring, columns, examples, sums, entries)
        if ring.backend.to_host(mass).min() == ring.zero:
            self._check_possible(columns, examples, sums, entries)
        return mass

    def _mass_of_candidates(
        self, ring: Plain, columns: Sequence[Tensor], examples: Array, sums: list[int], entries: Entries
    ) -> Tensor:
        """A missing label is explained by every state."""
        backend = ring.backend
        anything = ring.with_totals(
            ring.filled(backend.widened(columns[0][:, 0]), ring.one), columns, self.concepts_read
        )
        if not sums:
            return anything
        each = self._mass_of_sums(ring, [column[backend.constant(examples)] for column in columns], sums)
        own = ring.total(each[None], examples == np.arange(len(entries))[:, None])
        return ring.xp.where(backend.constant(np.array(list(map(is_missing, entries)))), anything, own)

    def _mass_of_sums(self, ring: Plain, columns: Sequence[Tensor], sums: list[int]) -> Tensor:
        wanted = self._digits(sums)[:, :, None, None] + self._carried
        matrices = [kind.chances(ring, columns, wanted[:, kind.places]) for kind in self._kinds]
        if len(matrices) > 1:
            matrices = [ring.xp.concatenate(matrices, 1)[:, ring.backend.constant(self._order)]]
        return _product(ring, matrices[0])[:, 0, 0]

    def _digits(self, sums: list[int]) -> Array:
        """A sum that is out of range gets a last digit that no column can give."""
        rest = np.array(sums, dtype=object) - self._least
        is_in_range = (rest >= 0) & (rest < self._span) & (rest % self._unit == 0)
        rest = rest // self._unit
        digits = []
        for size, units in self._words:
            digits.append((rest % size).astype(np.int64)[:, None] // units)
            rest = rest // size
        found: Array = np.concatenate(digits, axis=1) % self._bases
        found[~is_in_range, -1] = 2 * _LARGEST_COLUMN_SUM
        return found

    def _check_possible(self, columns: Sequence[Tensor], examples: Array, sums: list[int], entries: Entries) -> None:
        """A likelihood of 0 may come from the model, or from a label that no state has. Only that is an error."""
        is_possible = np.array(list(map(is_missing, entries)))
        if sums:
            every_value = [np.zeros((len(sums), column.shape[1])) for column in columns]
            mass = self._mass_of_sums(Logarithmic(NumPy(), are_logs=True), every_value, sums)
            is_possible[examples[mass > -math.inf]] = True
        if not is_possible.all():
            raise ImpossibleLabel(int(is_possible.argmin()))


def _columns(terms: Sequence[Expr]) -> list[_Column]:
    """The lowest first. A term belongs to the column whose unit divides it and all the higher terms."""
    amounts = {term.variables[0]: [value - min(term.values) for value in term.values] for term in terms}
    concepts = sorted(amounts, key=lambda concept: math.gcd(*amounts[concept]))
    units = list(accumulate((math.gcd(*amounts[concept]) for concept in reversed(concepts)), math.gcd))[::-1]
    columns = []
    for unit, members in groupby(zip(units, concepts, strict=True), key=lambda member: member[0]):
        own = tuple(concept for _, concept in members)
        columns.append(_Column(unit, own, tuple(tuple(amount // unit for amount in amounts[c]) for c in own)))
    return columns


def _words(bases: Sequence[int]) -> list[tuple[int, Array]]:
    """Runs of columns that fit a machine word, whose digits NumPy can then take apart: their size and their units."""
    runs = [[1]]
    for base in bases:
        if runs[-1][-1] * base >= _LARGEST_WORD:
            runs.append([1])
        runs[-1].append(runs[-1][-1] * base)
    return [(run[-1], np.array(run[:-1])) for run in runs]


def _candidates(entries: Entries) -> tuple[Array, list[int]]:
    """Each whole number that an example's label may be, beside the example."""
    examples, sums = [], []
    for example, entry in enumerate(entries):
        candidates = entry if is_set(entry) else [entry]
        whole = [int(own) for own in candidates if isinstance(own, int | float | np.integer) and own % 1 == 0]
        if not whole and not is_missing(entry):
            raise ImpossibleLabel(example)
        examples += [example] * len(whole)
        sums += whole
    return np.array(examples, dtype=np.int64), sums


def _product(ring: Plain, matrices: Tensor) -> Tensor:
    """For each example the product of its matrices, by pairs, so that the number of steps is logarithmic."""
    examples, count, *shape = matrices.shape
    last = None
    while count > 1:
        if count % 2:
            last = matrices[:, -1] if last is None else ring.matrix_product(matrices[:, -1], last)
            matrices = matrices[:, :-1]
        count //= 2
        left, right = ring.backend.unstack(matrices.reshape(examples * count, 2, *shape))
        matrices = ring.matrix_product(left, right).reshape(examples, count, *shape)
    return matrices[:, 0] if last is None else ring.matrix_product(matrices[:, 0], last)

"""The likelihood of a long sum, in time linear in its digits.

The sum of two 15-digit numbers has no decision diagram that fits, but "the sum is y" is simple: column by column, as on
paper, the digits and the carry must give y's digit. So each column is a small matrix, from the carry that comes in to
the one that goes out, and the likelihood is an entry of their product. Any base, sign and number of summands will do.

The gradient comes from the forward-backward algorithm, in NumPy, since PyTorch would spend its time on the many small
steps. Arrays here have the examples on their last axis, along which NumPy is fast.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import numpy as np

from fiberscope.logic.expressions.algebra import is_sum_of_leaves
from fiberscope.logic.expressions.expression import Expr
from fiberscope.models.likelihood.backends import Tensor
from fiberscope.models.likelihood.convolution import LOGARITHMS, PROBABILITIES, Arithmetic, ColumnSums
from fiberscope.models.likelihood.given_labels import Entries, ImpossibleLabel, is_missing, is_set
from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.models.likelihood.semirings import is_accurate
from fiberscope.util.arrays import Array, exact_dtype

_FEWEST_COLUMNS = 2  # a single one is a small diagram
_MOST_CARRIES = 32
_LARGEST_COLUMN_SUM = 1024
_LARGEST_WORD = 2**62
_BELIEFS_AT_ONCE, _FEWEST_EXAMPLES_AT_ONCE = 200_000, 32  # so that the arrays stay in the processor's cache


class _Column(NamedTuple):
    unit: int  # the place value
    concepts: tuple[int, ...]
    amounts: tuple[tuple[int, ...], ...]  # what each value of each concept adds, in units


class _ColumnKind(NamedTuple):
    """Columns whose concepts add the same amounts. They are worked out together, as one larger batch."""

    amounts: tuple[tuple[int, ...], ...]
    places: Array | slice
    concepts: Array  # for each summand, its concept in each column


class CarryFactor:
    def __init__(self, least: int, columns: list[_Column], bases: list[int], carries: int) -> None:
        self.concepts_read = frozenset(concept for column in columns for concept in column.concepts)
        self._least, self._unit, self._bases = least, columns[0].unit, np.array(bases)
        self._span = math.prod(bases) * self._unit
        self._words = _words(bases)
        carry = np.arange(carries)
        # What a column must add, besides the label's digit, to turn one carry into another.
        self._carried = (carry[:, None] * self._bases - carry[:, None, None])[..., None]
        places_with: dict[tuple[tuple[int, ...], ...], list[int]] = {}
        for place, column in enumerate(columns):
            places_with.setdefault(column.amounts, []).append(place)
        self._kinds = [
            _ColumnKind(amounts, _as_index(places), np.array([columns[place].concepts for place in places]).T)
            for amounts, places in places_with.items()
        ]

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

    def log_prob(self, given: Predictions, labels: Sequence[Entries]) -> Tensor:
        (entries,) = labels
        stack = given.backend.stacked_on_host(given.stack_or_columns)
        log_mass, gradient = np.empty(len(stack)), np.empty_like(stack)
        at_once = max(_BELIEFS_AT_ONCE // stack[0].size, _FEWEST_EXAMPLES_AT_ONCE)
        for start in range(0, len(stack), at_once):
            own = slice(start, start + at_once)
            try:
                log_mass[own], by_belief = self._with_gradient(stack[own], given.are_logs, entries[own])
            except ImpossibleLabel as error:
                raise ImpossibleLabel(start + error.example) from None
            with np.errstate(over="ignore"):  # at a probability of nearly 0, it may not fit 32 bits
                gradient[own] = by_belief.T
        return given.backend.with_gradient(log_mass, given.stack_or_columns, gradient)

    def _with_gradient(self, stack: Array, are_logs: bool, entries: Entries) -> tuple[Array, Array]:
        beliefs = stack.T.astype(np.float64, order="C")
        chances = np.exp(beliefs) if are_logs else beliefs
        mass, evidence = self.evidence(PROBABILITIES, chances, entries)
        if not is_accurate(mass):
            return self._on_logarithms(beliefs, are_logs, entries)
        evidence /= mass
        return np.log(mass), evidence * chances if are_logs else evidence

    def evidence(self, arithmetic: Arithmetic, beliefs: Array, entries: Entries) -> tuple[Array, Array]:
        """The probability of each label; and the same given each value of each concept, which is its gradient.

        `beliefs` and that gradient have the shape (values, concepts, examples).
        """
        if set(map(type, entries)) == {int}:
            return self._evidence_of_sums(arithmetic, beliefs, entries)
        examples, sums = _candidates(entries)
        mass, evidence = np.full(len(entries), arithmetic.zero), np.full(beliefs.shape, arithmetic.zero)
        missing = np.flatnonzero(list(map(is_missing, entries)))  # every state explains these
        mass[missing] = evidence[:, np.array(list(self.concepts_read))[:, None], missing] = arithmetic.one
        if sums:
            own_mass, own_evidence = self._evidence_of_sums(arithmetic, beliefs[..., examples], sums)
            arithmetic.plus.at(mass, examples, own_mass)
            arithmetic.plus.at(evidence.T, examples, own_evidence.T)
        return mass, evidence

    def _on_logarithms(self, beliefs: Array, are_logs: bool, entries: Entries) -> tuple[Array, Array]:
        with np.errstate(divide="ignore"):
            logs = beliefs if are_logs else np.log(beliefs)
        log_mass, evidence = self.evidence(LOGARITHMS, logs, entries)
        is_ruled_out = log_mass == -math.inf
        # That may come from the model, or from a label that no state has. Only the second is an error.
        if is_ruled_out.any():
            for_any_model, _ = self.evidence(LOGARITHMS, np.zeros_like(logs), entries)
            if for_any_model.min() == -math.inf:
                raise ImpossibleLabel(int(for_any_model.argmin()))
        evidence -= np.where(is_ruled_out, math.inf, log_mass)
        with np.errstate(over="ignore"):
            return log_mass, np.exp(evidence + logs if are_logs else np.where(beliefs > 0, evidence, -math.inf))

    def _evidence_of_sums(self, arithmetic: Arithmetic, beliefs: Array, sums: Sequence[int]) -> tuple[Array, Array]:
        wanted = self._digits(sums).T + self._carried  # by carry in, carry out, column and example
        matrices, column_sums = np.empty(wanted.shape), []
        for kind in self._kinds:
            summands = [
                beliefs[: len(own), concepts] for own, concepts in zip(kind.amounts, kind.concepts, strict=True)
            ]
            column_sums.append(ColumnSums(arithmetic, kind.amounts, summands, wanted[:, :, kind.places]))
            matrices[:, :, kind.places] = column_sums[-1].chances
        before, after = _forward_and_backward(arithmetic, matrices)
        around = arithmetic.times(before[:, None, :-1], after[None, :, 1:])
        evidence = np.full(beliefs.shape, arithmetic.zero)
        for kind, own in zip(self._kinds, column_sums, strict=True):
            for concepts, by_value in zip(kind.concepts, own.gradients(around[:, :, kind.places]), strict=True):
                evidence[: len(by_value), concepts] = by_value
        return before[0, -1], evidence

    def _digits(self, sums: Sequence[int]) -> Array:
        """A sum that is out of range gets a last digit that no column can give."""
        largest = abs(self._least) + max(self._span, max(sums), -min(sums))
        rest: Array = np.array(sums, dtype=exact_dtype(largest)) - self._least
        out_of_range = (rest < 0) | (rest >= self._span) | (rest % self._unit != 0)
        digits, divisor = [], self._unit
        for size, units in self._words:
            rest = rest // divisor
            digits.append((rest % size).astype(np.int64)[:, None] // units)
            divisor = size
        found: Array = np.concatenate(digits, axis=1) % self._bases
        found[out_of_range, -1] = 2 * _LARGEST_COLUMN_SUM
        return found


def _as_index(places: list[int]) -> Array | slice:
    """A slice copies nothing."""
    return slice(places[0], places[-1] + 1) if places[-1] - places[0] < len(places) else np.array(places)


def _forward_and_backward(arithmetic: Arithmetic, matrices: Array) -> tuple[Array, Array]:
    """For each carry into each column: its chance with the lower digits right, and that of the higher ones given it."""
    carries, _, columns, examples = matrices.shape
    # Both directions in one loop: the second half of the batch goes through the transposed matrices in reverse.
    both = np.concatenate([matrices, matrices.swapaxes(0, 1)[:, :, ::-1]], axis=-1)
    reached = np.full((carries, columns + 1, 2 * examples), arithmetic.zero)
    reached[0, 0] = arithmetic.one
    for column in range(columns):
        reached[:, column + 1] = arithmetic.weighted_sum(reached[:, column], both[:, :, column])
    return reached[..., :examples], reached[:, ::-1, examples:]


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

"""The distribution of a sum of independent concepts, and its gradient, for many small sums at once."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fiberscope.util.arrays import Array


class Arithmetic(NamedTuple):
    """On probabilities or on their logarithms, in NumPy."""

    plus: np.ufunc
    times: np.ufunc
    zero: float
    one: float
    weighted_sum: Callable[[Array, Array], Array]  # the sum over i of weights[i, ...] times terms[i, j, ...]


def _weighted_sum_of_logs(weights: Array, terms: Array) -> Array:
    return np.asarray(np.logaddexp.reduce(weights[:, None] + terms))


PROBABILITIES = Arithmetic(np.add, np.multiply, 0.0, 1.0, partial(np.einsum, "i...,ij...->j..."))
LOGARITHMS = Arithmetic(np.logaddexp, np.add, -math.inf, 0.0, _weighted_sum_of_logs)


class ColumnSums:
    """Each summand has its values on the first axis, and adds their `amounts`. The other axes are the batch.

    `chances` has the probability of each of the `wanted` sums, whose last axes are the batch too.
    """

    def __init__(
        self, arithmetic: Arithmetic, amounts: Sequence[Sequence[int]], summands: Sequence[Array], wanted: Array
    ) -> None:
        self._arithmetic, self._amounts, self._summands = arithmetic, amounts, summands
        batch = summands[0].shape[1:]
        self._subtotals = [np.full((1, *batch), arithmetic.one)]
        for own, summand in zip(amounts, summands, strict=True):
            self._subtotals.append(self._added(self._subtotals[-1], own, summand))
        totals, size = self._subtotals.pop(), math.prod(batch)
        self._shape = totals.shape
        self._can_occur = (wanted >= 0) & (wanted < len(totals))
        self._places = wanted * self._can_occur * size + np.arange(size).reshape(batch)
        self.chances = np.where(self._can_occur, totals.take(self._places), arithmetic.zero)

    def gradients(self, by_chance: Array) -> list[Array]:
        """By each summand, from the gradient by `chances`."""
        arithmetic = self._arithmetic
        by_total = np.full(math.prod(self._shape), arithmetic.zero)
        arithmetic.plus.at(
            by_total, self._places.ravel(), np.where(self._can_occur, by_chance, arithmetic.zero).ravel()
        )
        by_total, found = by_total.reshape(self._shape), []
        for amounts, summand, subtotal in reversed([*zip(self._amounts, self._summands, self._subtotals, strict=True)]):
            if len(subtotal) == 1 and _counts_up(amounts):
                found.append(by_total)  # the first summand was its own subtotal
                break
            shifted = _windows(by_total, amounts, len(subtotal))
            found.append(arithmetic.weighted_sum(subtotal, shifted.swapaxes(0, 1)))
            by_total = arithmetic.weighted_sum(summand, shifted)
        return found[::-1]

    def _added(self, subtotal: Array, amounts: Sequence[int], summand: Array) -> Array:
        if len(subtotal) == 1 and _counts_up(amounts):
            return summand
        largest = max(amounts)
        padded = np.full((len(subtotal) + 2 * largest, *subtotal.shape[1:]), self._arithmetic.zero)
        padded[largest : largest + len(subtotal)] = subtotal
        starts = [largest - amount for amount in reversed(amounts)]
        return self._arithmetic.weighted_sum(summand[::-1], _windows(padded, starts, len(subtotal) + largest))


def _counts_up(amounts: Sequence[int]) -> bool:
    return list(amounts) == list(range(len(amounts)))


def _windows(values: Array, starts: Sequence[int], length: int) -> Array:
    """`values[start : start + length]` for each start. For plain digits it is a view, and copies nothing."""
    if not _counts_up(starts):
        return np.stack([values[start : start + length] for start in starts])
    values = np.ascontiguousarray(values)
    return np.ndarray(
        (len(starts), length, *values.shape[1:]), values.dtype, values, 0, (values.strides[0], *values.strides)
    )

"""Sums of products, on probabilities and on their logarithms."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fiberscope.models.likelihood.backends import NumPy, Segments, Tensor
from fiberscope.util.arrays import Array

# By the bytes of a float. Above these, what underflowed on the way is too small to change the result.
_SAFE_FROM_UNDERFLOW = {4: 1e-20, 8: 1e-250}


class Plain:
    """The faster one. Its results are accurate unless they are close to underflow.

    `are_logs` says what the model's predictions are, for `lifted`.
    """

    zero, one = 0.0, 1.0

    def __init__(self, backend: NumPy, are_logs: bool = False) -> None:
        self.backend, self.xp, self._are_logs = backend, backend.xp, are_logs

    def lift(self, values: Tensor, are_logs: bool) -> Tensor:
        return self.xp.exp(values) if are_logs else values

    def lifted(self, predictions: Tensor) -> Tensor:
        return self.lift(predictions, self._are_logs)

    def filled(self, like: Tensor, value: float) -> Tensor:
        return self.xp.full_like(like, value)

    def times(self, left: Tensor, right: Tensor) -> Tensor:
        return left * right

    def weighted(self, values: Tensor, weights: Array) -> Tensor:
        return self.times(values, self.lift(self.backend.constant_like(weights, values), are_logs=False))

    def with_totals(self, mass: Tensor, columns: Sequence[Tensor], unread: Iterable[int]) -> Tensor:
        """Takes in the concepts that no label reads. Each total is 1, but has a gradient."""
        for concept in unread:
            total = self.total(self.lifted(columns[concept]))
            mass = self.times(mass, total if mass.ndim == 1 else total[:, None])
        return mass

    def sums(self, values: Tensor, segments: Segments) -> Tensor:
        return self.backend.sums(values, segments)

    def total(self, values: Tensor, mask: Array | None = None) -> Tensor:
        return (values if mask is None else values * self.backend.constant(mask)).sum(1)

    def outer(self, left: Tensor, right: Tensor) -> Tensor:
        return self.times(left[:, :, None], right[:, None, :]).reshape(len(left), left.shape[1] * right.shape[1])


class Logarithmic(Plain):
    zero, one = -math.inf, 0.0

    def lift(self, values: Tensor, are_logs: bool) -> Tensor:
        return values if are_logs else self._log(values)

    def times(self, left: Tensor, right: Tensor) -> Tensor:
        return left + right

    def sums(self, values: Tensor, segments: Segments) -> Tensor:
        largest = self.backend.maxima(self.backend.detach(values), segments)
        largest = self.xp.where(largest > -math.inf, largest, 0)
        shifted = self.xp.exp(values - self.backend.columns(largest, segments.of_column))
        return self._log(self.backend.sums(shifted, segments)) + largest

    def total(self, values: Tensor, mask: Array | None = None) -> Tensor:
        values = values if mask is None else self.xp.where(self.backend.constant(mask > 0), values, -math.inf)
        return self.sums(values, Segments.of(np.zeros(values.shape[1], dtype=np.int64)))[:, 0]

    def _log(self, values: Tensor) -> Tensor:
        """Its gradient at 0 is 0, where the plain logarithm would spread NaN."""
        positive = values > 0
        return self.xp.where(positive, self.xp.log(self.xp.where(positive, values, 1)), -math.inf)


def is_accurate(mass: Array) -> bool:
    return bool(mass.min(initial=1) > _SAFE_FROM_UNDERFLOW[min(mass.itemsize, 8)])


def logarithm_of(mass: Callable[[Plain], Tensor], backend: NumPy, are_logs: bool) -> Tensor:
    """On plain probabilities, and again on logarithms if those come near underflow."""
    plain = mass(Plain(backend, are_logs))
    return backend.xp.log(plain) if is_accurate(backend.to_host(plain)) else mass(Logarithmic(backend, are_logs))

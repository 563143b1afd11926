"""Sums of products, on probabilities and on their logarithms."""

import math

import numpy as np

from fiberscope.models.likelihood.backends import NumPy, Segments, Tensor
from fiberscope.util.arrays import Array


class Plain:
    """The faster one. Its results are accurate unless they are close to underflow."""

    def __init__(self, backend: NumPy) -> None:
        self.backend, self.xp = backend, backend.xp

    def lift(self, values: Tensor, are_logs: bool) -> Tensor:
        return self.xp.exp(values) if are_logs else values

    def times(self, left: Tensor, right: Tensor) -> Tensor:
        return left * right

    def sums(self, values: Tensor, segments: Segments) -> Tensor:
        return self.backend.sums(values, segments)

    def total(self, values: Tensor, mask: Array | None = None) -> Tensor:
        return (values if mask is None else values * self.backend.constant(mask)).sum(1)

    def outer(self, left: Tensor, right: Tensor) -> Tensor:
        return self.times(left[:, :, None], right[:, None, :]).reshape(len(left), left.shape[1] * right.shape[1])


class Logarithmic(Plain):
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

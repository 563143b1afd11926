"""The few array operations that NumPy and PyTorch spell differently. Arrays have one row for each example."""

import sys
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fiberscope.util.arrays import Array

Tensor = Any  # a NumPy array or a PyTorch tensor
Outputs: TypeAlias = "ArrayLike | Sequence[ArrayLike] | Mapping[str, ArrayLike]"  # a model's predictions


class Segments(NamedTuple):
    """Consecutive runs of columns, none of them empty."""

    starts: Array
    of_column: Array

    @staticmethod
    def of(sorted_numbers: Array) -> "Segments":
        return Segments(np.flatnonzero(np.diff(sorted_numbers, prepend=-1)), sorted_numbers)


class NumPy:
    xp: Any = np

    def floats(self, values: Any) -> Tensor:
        values = np.asarray(values)
        return values.astype(np.result_type(values.dtype, np.float32), copy=False)

    def constant(self, values: Array) -> Tensor:
        return values

    def constant_like(self, values: Array, like: Tensor) -> Tensor:
        return values.astype(like.dtype)

    def largest_exact_integer(self, values: Tensor) -> int | None:
        """None unless the values are floats."""
        is_float = getattr(values.dtype, "kind", "") == "f" and isinstance(values.dtype, np.dtype)
        return int(2 / np.finfo(values.dtype).eps) if is_float else None

    def to_host(self, values: Tensor) -> Array:
        return np.asarray(values)

    def detach(self, values: Tensor) -> Tensor:
        return values

    def log_softmax(self, values: Tensor) -> Tensor:
        with np.errstate(invalid="ignore"):
            shifted = values - values.max(axis=-1, keepdims=True)
            return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))

    def unstack(self, values: Tensor) -> list[Tensor]:
        return list(values.swapaxes(0, 1))

    def stacked_on_host(self, columns: Sequence[Tensor]) -> Array:
        """In the shape (examples, concepts, values), padded with zeros where concepts have fewer values.

        A lone column may have that shape already.
        """
        if columns[0].ndim == 3:
            return self.to_host(columns[0])
        stacked = np.zeros((len(columns[0]), len(columns), max(column.shape[1] for column in columns)))
        for concept, column in enumerate(columns):
            stacked[:, concept, : column.shape[1]] = self.to_host(column)
        return stacked

    def with_gradient(self, values: Array, columns: Sequence[Tensor], gradient: Array) -> Tensor:
        """A value for each example that was worked out on the host, with its gradient in the shape of that stack."""
        return self.constant_like(values, columns[0])

    def columns(self, values: Tensor, chosen: Array) -> Tensor:
        return values.take(chosen, axis=1)

    def per_row(self, values: Tensor, chosen: Array) -> Tensor:
        return np.take_along_axis(values, chosen, axis=1)

    def sums(self, values: Tensor, segments: Segments) -> Tensor:
        return np.add.reduceat(values, segments.starts, axis=1)

    def maxima(self, values: Tensor, segments: Segments) -> Tensor:
        return np.maximum.reduceat(values, segments.starts, axis=1)


class PyTorch(NumPy):
    def __init__(self, device: Any) -> None:
        self.xp, self._device = sys.modules["torch"], device
        self._on_host = device.type == "cpu"

    def floats(self, values: Any) -> Tensor:
        if not isinstance(values, self.xp.Tensor):
            values = self.xp.as_tensor(values, device=self._device)
        return values if values.dtype in (self.xp.float32, self.xp.float64) else values.float()

    def constant(self, values: Array) -> Tensor:
        tensor = self.xp.from_numpy(values)
        return tensor if self._on_host else tensor.to(self._device)

    def constant_like(self, values: Array, like: Tensor) -> Tensor:
        return self.xp.from_numpy(values).to(like)

    def largest_exact_integer(self, values: Tensor) -> int | None:
        return int(2 / self.xp.finfo(values.dtype).eps) if values.is_floating_point() else None

    def to_host(self, values: Tensor) -> Array:
        host: Array = values.numpy(force=True)
        return host

    def detach(self, values: Tensor) -> Tensor:
        return values.detach()

    def log_softmax(self, values: Tensor) -> Tensor:
        return values.log_softmax(-1)

    def unstack(self, values: Tensor) -> list[Tensor]:
        return list(values.unbind(1))

    def with_gradient(self, values: Array, columns: Sequence[Tensor], gradient: Array) -> Tensor:
        return _known_gradient().apply(*(self.constant_like(own, columns[0]) for own in (values, gradient)), *columns)

    def columns(self, values: Tensor, chosen: Array) -> Tensor:
        return values.gather(1, self.constant(chosen).expand(len(values), -1))

    def per_row(self, values: Tensor, chosen: Array) -> Tensor:
        return values.gather(1, self.constant(chosen))

    def sums(self, values: Tensor, segments: Segments) -> Tensor:
        index = self.constant(segments.of_column).expand_as(values)
        return values.new_zeros(len(values), len(segments.starts)).scatter_add(1, index, values)

    def maxima(self, values: Tensor, segments: Segments) -> Tensor:
        index = self.constant(segments.of_column).expand_as(values)
        return values.new_full((len(values), len(segments.starts)), -np.inf).scatter_reduce(1, index, values, "amax")


@cache
def _known_gradient() -> Any:
    import torch

    class KnownGradient(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, values: Tensor, gradient: Tensor, *inputs: Tensor) -> Tensor:
            context.gradient, context.shapes = gradient, [own.shape for own in inputs]
            return values.clone()

        @staticmethod
        @torch.autograd.function.once_differentiable
        def backward(context: Any, by_value: Tensor) -> tuple[Tensor, ...]:
            whole = context.gradient * by_value[:, None, None]
            if context.shapes == [whole.shape]:
                return None, None, whole
            return None, None, *(whole[:, concept, : shape[1]] for concept, shape in enumerate(context.shapes))

    return KnownGradient


def is_tensor(values: object) -> bool:
    """Whether it is one of PyTorch's, without importing that."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(values, torch.Tensor)


def backend_of(values: Any) -> NumPy:
    return _backend(values.device if is_tensor(values) else None)


@cache
def _backend(device: Any) -> NumPy:
    return NumPy() if device is None else PyTorch(device)

"""Training examples as tensors, checked once, from which batches are cut."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import ArrayLike

from fiberscope.models.likelihood.backends import Outputs
from fiberscope.models.likelihood.completion import ByExample, Context
from fiberscope.models.likelihood.given_labels import Entries
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing

InputSource: TypeAlias = ArrayLike | Mapping[str, ArrayLike]
LabelTable: TypeAlias = torch.Tensor | Array
Loss: TypeAlias = Callable[..., torch.Tensor]  # called as `LabelLoss` is

_ROWS_AT_ONCE = 4096
_LARGEST_IN_A_TENSOR = 2**63


@dataclass(frozen=True, eq=False)
class Inputs:
    """One tensor, or a tensor by name. The model gets them in that form."""

    tensors: torch.Tensor | dict[str, torch.Tensor]

    @staticmethod
    def of(source: InputSource) -> "Inputs":
        inputs = Inputs(
            {k: _tensor(own) for k, own in source.items()} if isinstance(source, Mapping) else _tensor(source)
        )
        if len(lengths := {len(part) for part in inputs.parts}) != 1 or 0 in lengths:
            raise TaskError(f"inputs: expected one entry for each example, got {listing(map(str, lengths)) or 'none'}")
        return inputs

    def __len__(self) -> int:
        return len(self.parts[0])

    @property
    def parts(self) -> list[torch.Tensor]:
        return list(self.tensors.values()) if isinstance(self.tensors, dict) else [self.tensors]

    def batch(self, rows: torch.Tensor, weight: torch.Tensor) -> "Inputs":
        """On the device of a model's `weight`. Whole numbers stay so, for embeddings, unless they are pixels."""

        def cut(part: torch.Tensor) -> torch.Tensor:
            is_real = part.is_floating_point() or part.dtype in (torch.uint8, torch.bool)
            return part[rows].to(weight) if is_real else part[rows].to(weight.device)

        if isinstance(self.tensors, dict):
            return Inputs({name: cut(part) for name, part in self.tensors.items()})
        return Inputs(cut(self.tensors))

    def rows_in_parts(self) -> Sequence[torch.Tensor]:
        return torch.split(torch.arange(len(self)), _ROWS_AT_ONCE)

    def flattened(self) -> torch.Tensor:
        return torch.cat([part.reshape(len(part), -1) for part in self.parts], 1)


@dataclass(frozen=True, eq=False)
class Examples:
    inputs: Inputs
    labels: LabelTable
    annotated: torch.Tensor  # a class index for each output, negative where there is none
    context: Context
    guesses: torch.Tensor | None = None  # a class index everywhere, from a grounding
    confidence: torch.Tensor | None = None  # in each guess

    def concepts_of(self, rows: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
        """A guess is used as often as it is sure, which weighs it by its confidence."""
        annotated = self.annotated[rows]
        if self.guesses is None or self.confidence is None:
            return annotated
        is_used = torch.rand(annotated.shape, generator=generator) < self.confidence[rows]
        return torch.where(is_used & (annotated < 0), self.guesses[rows], annotated)

    def loss_on(self, loss: Loss, outputs: Outputs, rows: torch.Tensor, concepts: torch.Tensor | None) -> torch.Tensor:
        """The loss gets `known` and `lengths` only if the task has them."""
        chosen = rows.numpy()
        context = {name: _cut(own, chosen) for name, own in self.context._asdict().items() if own is not None}
        return loss(outputs, self.labels[chosen], concepts, **context)


def _cut(values: ByExample, rows: Array) -> ByExample:
    if isinstance(values, Mapping):
        return {name: np.asarray(own)[rows] for name, own in values.items()}
    return np.asarray(np.asarray(values)[rows])


def label_table(columns: Sequence[Entries]) -> LabelTable:
    """A row for each example, or one entry if the label has one part. Whole numbers make a tensor."""
    table = np.empty((len(columns[0]), len(columns)), dtype=object)
    for place, column in enumerate(columns):
        table[:, place] = np.fromiter(column, object, len(column))
    table = table[:, 0] if len(columns) == 1 else table
    is_whole = all(type(entry) is int and abs(entry) < _LARGEST_IN_A_TENSOR for entry in table.flat)
    return torch.from_numpy(table.astype(np.int64)) if is_whole else table


def _tensor(source: ArrayLike) -> torch.Tensor:
    try:
        tensor = torch.as_tensor(source if isinstance(source, torch.Tensor) else np.array(source)).detach()
    except (TypeError, ValueError):
        tensor = torch.tensor(0)
    if not tensor.ndim:
        raise TaskError("inputs: expected an array or a tensor of numbers, with one entry for each example")
    if not tensor.isfinite().all():
        raise TaskError("inputs: they include NaN or infinity")
    return tensor

"""One training run. A trainer can be pickled, so any executor can run it."""

import math
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.models.training.loss import LabelLoss
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError

_ROWS_AT_ONCE = 4096

_seeding = threading.Lock()  # new modules draw their weights from PyTorch's one global generator


class Trained(NamedTuple):
    """The outputs are None if they stopped being numbers."""

    loss: float
    training_states: Array | None
    test_logits: Any


@dataclass(frozen=True, eq=False)
class Trainer:
    factory: Callable[[], torch.nn.Module]
    loss: LabelLoss
    inputs: torch.Tensor
    labels: Array  # of objects, a row for each example
    concepts: torch.Tensor  # negative where not annotated
    test_inputs: torch.Tensor
    steps: int
    batch_size: int
    learning_rate: float

    def __call__(self, seed: int) -> Trained:
        with _seeding, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            model = self.factory()
        if not isinstance(model, torch.nn.Module) or (weight := next(model.parameters(), None)) is None:
            raise TaskError(f"factory: expected it to return a torch.nn.Module with parameters, got {model!r}")
        try:
            self._train(model, weight, torch.Generator().manual_seed(seed))
            model.eval()
            (states, losses), test = self._assess(model, weight), self._predict(model, weight, self.test_inputs)
        except FloatingPointError:
            return Trained(math.nan, None, None)
        return Trained(losses, states, test)

    def _train(self, model: torch.nn.Module, weight: torch.Tensor, generator: torch.Generator) -> None:
        """Every batch has annotated rows besides its random ones, or a few concept labels would be drowned out."""
        optimiser = torch.optim.Adam(model.parameters(), self.learning_rate)
        annotated = (self.concepts >= 0).any(1).nonzero()[:, 0]
        extra = -(-self.batch_size // 4) if len(annotated) else 0
        model.train()
        for _ in range(self.steps):
            rows = torch.randint(len(self.inputs), (self.batch_size,), generator=generator)
            if extra:
                rows = torch.cat([rows, annotated[torch.randint(len(annotated), (extra,), generator=generator)]])
            outputs = _finite(model(_moved(self.inputs[rows], weight)))
            optimiser.zero_grad()
            self.loss(outputs, self.labels[rows.numpy()], self.concepts[rows] if extra else None).backward()
            optimiser.step()

    def _assess(self, model: torch.nn.Module, weight: torch.Tensor) -> tuple[Array, float]:
        logits = self._predict(model, weight, self.inputs)
        tensors = list(map(torch.from_numpy, logits)) if isinstance(logits, list) else torch.from_numpy(logits)
        states = Predictions(logits, self.loss.likelihood.concepts, "logits").likeliest_states()
        return states, float(self.loss(tensors, self.labels, self.concepts))

    @torch.no_grad()
    def _predict(self, model: torch.nn.Module, weight: torch.Tensor, inputs: torch.Tensor) -> Any:
        """NumPy logits: a list by concept, or one array over the states."""
        outputs = (_finite(model(_moved(part, weight))) for part in torch.split(inputs, _ROWS_AT_ONCE))
        parts = [Predictions(output, self.loss.likelihood.concepts, "logits") for output in outputs]
        if parts[0].joint is not None:
            return torch.cat([torch.as_tensor(part.joint) for part in parts]).numpy(force=True)
        return [torch.cat(pieces).numpy(force=True) for pieces in zip(*(part.columns for part in parts), strict=True)]


def _moved(inputs: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return inputs.to(weight) if inputs.is_floating_point() else inputs.to(weight.device)


def _finite(outputs: Any) -> Any:
    parts = (
        outputs.values()
        if isinstance(outputs, Mapping)
        else outputs
        if isinstance(outputs, list | tuple)
        else [outputs]
    )
    if any(isinstance(part, torch.Tensor) and not part.detach().max() < math.inf for part in parts):
        raise FloatingPointError
    return outputs

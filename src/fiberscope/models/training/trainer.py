"""The training loop. A trainer can be pickled, so any executor can run it."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch import nn

from fiberscope.models.likelihood.completion import steps_of
from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.models.training.examples import Examples, Inputs, Loss
from fiberscope.models.training.remedies import (
    Decoder,
    Ensemble,
    Remedies,
    check_count,
    likeness,
    marginals,
    missing_entropy,
)
from fiberscope.task.concepts import Concepts
from fiberscope.task.task import Task
from fiberscope.util.errors import TaskError

Factory: TypeAlias = Callable[[], nn.Module]

_ANNOTATED_SHARE = 0.25  # of a batch, added to it, or a few concept labels would be drowned out

_seeding = threading.Lock()  # new modules draw their weights from PyTorch's one global generator


@dataclass(frozen=True, eq=False)
class Trainer:
    concepts: Concepts  # that the model has outputs for
    examples: Examples
    loss: Loss
    remedies: Remedies
    steps: int
    batch_size: int
    learning_rate: float

    def __post_init__(self) -> None:
        check_count("steps", self.steps)
        check_count("batch_size", self.batch_size)
        if not callable(self.loss):
            raise TaskError(f"loss: expected a function of the outputs, the labels and the concepts, got {self.loss!r}")

    def trained(self, factory: Factory, seed: int) -> nn.Module:
        """In evaluation mode. Raises FloatingPointError if its outputs stop being numbers."""
        with _seeded(seed):
            members = [factory() for _ in range(self.remedies.ensemble)]
        generator = torch.Generator().manual_seed(seed)
        for number, member in enumerate(members):
            self._train(member, members[:number], generator)
        return members[0] if len(members) == 1 else Ensemble(members, self.concepts).eval()

    def _train(self, model: nn.Module, earlier: Sequence[nn.Module], generator: torch.Generator) -> None:
        weight, examples = first_weight(model), self.examples
        decoder = self._decoder(weight, generator.initial_seed())
        optimiser = torch.optim.Adam(
            [*model.parameters(), *(decoder.parameters() if decoder else ())], self.learning_rate
        )
        annotated = (examples.annotated >= 0).any(1).nonzero()[:, 0]
        has_concepts = len(annotated) or examples.guesses is not None
        model.train()
        for _ in range(self.steps):
            rows = self._batch(annotated, generator)
            inputs = examples.inputs.batch(rows, weight)
            outputs = finite(model(inputs.tensors))
            concepts = examples.concepts_of(rows, generator) if has_concepts else None
            loss = examples.loss_on(self.loss, outputs, rows, concepts)
            if self.remedies.entropy or decoder or earlier:
                loss = loss + self._remedy(outputs, inputs, decoder, earlier)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
        model.eval()

    def _batch(self, annotated: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
        rows = torch.randint(len(self.examples.inputs), (self.batch_size,), generator=generator)
        if not len(annotated):
            return rows
        extra = math.ceil(_ANNOTATED_SHARE * self.batch_size)
        return torch.cat([rows, annotated[torch.randint(len(annotated), (extra,), generator=generator)]])

    def _decoder(self, weight: torch.Tensor, seed: int) -> Decoder | None:
        if not self.remedies.reconstruction:
            return None
        with _seeded(seed):
            return Decoder(self.concepts.sizes, sum(part[0].numel() for part in self.examples.inputs.parts)).to(weight)

    def _remedy(
        self, outputs: Any, inputs: Inputs, decoder: Decoder | None, earlier: Sequence[nn.Module]
    ) -> torch.Tensor:
        columns = self._marginals(outputs)
        total = self.remedies.entropy * missing_entropy(columns)
        if decoder:
            total = total + self.remedies.reconstruction * decoder(columns, inputs.flattened().to(total))
        if earlier:
            with torch.no_grad():
                others = [self._marginals(member(inputs.tensors)) for member in earlier]
            total = total + self.remedies.diversity * likeness(columns, others)
        return total

    def _marginals(self, outputs: Any) -> list[torch.Tensor]:
        return marginals(Predictions(outputs, self.concepts, "logits"), self.concepts.sizes)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with _seeding, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def with_room(task: Task, factory: Factory, inputs: Inputs) -> tuple[Task, int | None]:
    """The task with places for as many steps as the model has outputs for, and that number."""
    if not task.concepts.lengths:
        return task, None
    with _seeded(0), torch.no_grad():
        model = factory()
        outputs = model.eval()(inputs.batch(torch.arange(1), first_weight(model)).tensors)
    steps = steps_of(task.concepts, outputs)
    return task.with_longest(steps) if steps and task.concepts.has_any_length else task, steps


def first_weight(model: nn.Module) -> torch.Tensor:
    """Inputs follow it to its device and its precision."""
    if not isinstance(model, nn.Module) or (weight := next(model.parameters(), None)) is None:
        raise TaskError(f"expected a torch.nn.Module with parameters, or a factory that returns one, got {model!r}")
    return weight


def finite(outputs: Any) -> Any:
    parts = list(outputs.values()) if isinstance(outputs, Mapping) else outputs
    for part in parts if isinstance(parts, list | tuple) else [parts]:
        if isinstance(part, torch.Tensor) and not part.detach().max() < math.inf:
            raise FloatingPointError("the model's outputs stopped being numbers; try a lower learning rate")
    return outputs

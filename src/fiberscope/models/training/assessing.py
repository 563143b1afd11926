"""One run of a sweep: train, and take the model's outputs on the training and the test examples."""

import math
from typing import NamedTuple

import torch
from torch import nn

from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.models.training.examples import Inputs
from fiberscope.models.training.trainer import Factory, Trainer, finite, first_weight
from fiberscope.task.concepts import Concepts
from fiberscope.util.arrays import Array


class Trained(NamedTuple):
    """The outputs are None if they stopped being numbers."""

    loss: float
    training_states: Array | None
    test_logits: Array | list[Array] | None
    model: nn.Module | None


def train_and_assess(trainer: Trainer, factory: Factory, test_inputs: Inputs, keep_model: bool, seed: int) -> Trained:
    examples, concepts = trainer.examples, trainer.concepts
    try:
        model = trainer.trained(factory, seed)
        with torch.no_grad():
            logits, test = (_logits(model, inputs, concepts) for inputs in (examples.inputs, test_inputs))
            loss = _mean_loss(trainer, model)
    except FloatingPointError:
        return Trained(math.nan, None, None, None)
    return Trained(
        loss, Predictions(logits, concepts, "logits").likeliest_states(), test, model if keep_model else None
    )


def _mean_loss(trainer: Trainer, model: nn.Module) -> float:
    examples, weight, total = trainer.examples, first_weight(model), 0.0
    for rows in examples.inputs.rows_in_parts():
        outputs = model(examples.inputs.batch(rows, weight).tensors)
        total += len(rows) * float(examples.loss_on(trainer.loss, outputs, rows, examples.annotated[rows]))
    return total / len(examples.inputs)


def _logits(model: nn.Module, inputs: Inputs, concepts: Concepts) -> Array | list[Array]:
    """A list by concept, or one array over the states."""
    weight = first_weight(model)
    outputs = (finite(model(inputs.batch(rows, weight).tensors)) for rows in inputs.rows_in_parts())
    parts = [Predictions(output, concepts, "logits") for output in outputs]
    if parts[0].joint is not None:
        return torch.cat([torch.as_tensor(part.joint) for part in parts]).numpy(force=True)
    return [torch.cat(pieces).numpy(force=True) for pieces in zip(*(part.columns for part in parts), strict=True)]

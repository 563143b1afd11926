"""`fit`: train the user's own module, on the labels and on the concepts that `ground` found."""

from copy import deepcopy
from functools import partial
from typing import Protocol

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn

from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.models.likelihood.given_labels import Labels, read_labels
from fiberscope.models.training.examples import Examples, Inputs, InputSource, label_table
from fiberscope.models.training.loss import LabelLoss, class_indices
from fiberscope.models.training.remedies import Remedies
from fiberscope.models.training.trainer import Factory, Loss, Trainer
from fiberscope.task.concepts import BLANK
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError


class Grounded(Protocol):
    """What `fit` reads of the result of `ground`. Each is in the shape (examples, concepts)."""

    @property
    def indices(self) -> Array: ...

    @property
    def confidence(self) -> Array: ...

    @property
    def annotated(self) -> Array: ...


def fit(
    task: TaskSource,
    module: nn.Module | Factory,
    inputs: InputSource,
    labels: Labels,
    grounding: Grounded | None = None,
    *,
    concepts: ArrayLike | None = None,
    loss: Loss | None = None,
    remedies: Remedies | None = None,
    steps: int = 1000,
    batch_size: int = 64,
    learning_rate: float = 0.003,
    seed: int = 0,
) -> nn.Module:
    """Train `module` in place with Adam, and return it in evaluation mode.

    Args:
        module: it returns logits, in a shape that `Likelihood` takes. A function that makes one will do too.
        grounding: the result of `ground` on these examples. Each of its concepts counts as far as it is sure.
        concepts: further annotations, as class indices in the shape (examples, concepts); negative where there is none.
        loss: in place of `LabelLoss`, and called as that is.
        remedies: with an ensemble, the result holds its models as `members`.
    """
    task, given, remedies = as_task(task, None), Inputs.of(inputs), remedies or Remedies()
    columns = read_labels(labels, [label.name for label in task.labels], len(task.label_parts), len(given))
    annotated = torch.full((len(given), len(task.concepts)), BLANK)
    guesses = confidence = None
    if grounding is not None:
        annotated, guesses, confidence = _from_grounding(grounding, annotated.shape)
    if concepts is not None:
        further = class_indices(torch.as_tensor(concepts), task.concepts, len(given))
        annotated = torch.where(further >= 0, further, annotated)
    if loss is None and task.label_layer == "learned":
        if grounding is None and concepts is None:
            raise TaskError("the label layer is learned, so the labels teach no concept: give a grounding or a loss")
        task, columns = _rules_alone(task), [[None] * len(given)] * len(columns)
    examples = Examples(given, label_table(columns), annotated, guesses, confidence)
    if loss is None:
        loss = LabelLoss(task)
        loss.likelihood.check_labels(examples.labels, len(given))  # now, and not in whichever batch has the bad one
    trainer = Trainer(task.concepts, examples, loss, remedies, steps, batch_size, learning_rate)
    return trainer.trained(_factory(module, remedies), seed)


def _from_grounding(grounding: Grounded, shape: torch.Size) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    if not hasattr(grounding, "indices"):
        raise TaskError(f"grounding: expected the result of ground, got {type(grounding).__name__}")
    if grounding.indices.shape != shape:
        examples, concepts = grounding.indices.shape
        raise TaskError(
            f"grounding: it has {examples:,} examples of {concepts} concepts, not {shape[0]:,} of {shape[1]}; "
            "give the task and the inputs that ground was given"
        )
    annotated, guesses = (torch.from_numpy(np.array(own, np.int64)) for own in (grounding.annotated, grounding.indices))
    return annotated, guesses, torch.tensor(grounding.confidence)


def _rules_alone(task: Task) -> Task:
    """With every label missing, only the constraints are left of them."""
    return task.replaced(label_layer="fixed")


def _factory(module: nn.Module | Factory, remedies: Remedies) -> Factory:
    if not isinstance(module, nn.Module) and callable(module):
        return module
    return partial(deepcopy, module) if remedies.ensemble > 1 else lambda: module

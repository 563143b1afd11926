"""`fit`: train the user's own module, on the labels and on the concepts that `ground` found."""

from copy import deepcopy
from functools import partial
from typing import Protocol

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn

from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.models.likelihood.completion import ByExample, Context, fixed_cells, output_concepts
from fiberscope.models.likelihood.given_labels import Labels, read_labels
from fiberscope.models.training.examples import Examples, Inputs, InputSource, Loss, label_table
from fiberscope.models.training.loss import LabelLoss, class_indices
from fiberscope.models.training.remedies import Remedies
from fiberscope.models.training.trainer import Factory, Trainer, with_room
from fiberscope.task.concepts import BLANK, Concepts
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError
from fiberscope.util.phrases import names_text


class Grounded(Protocol):
    """What `fit` reads of the result of `ground`. Each array is in the shape (examples, concepts)."""

    @property
    def names(self) -> tuple[str, ...]: ...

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
    known: ByExample | None = None,
    lengths: ByExample | None = None,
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
        known, lengths: each example's known inputs and number of steps, if the task has those.
        loss: in place of `LabelLoss`, and called as that is.
        remedies: with an ensemble, the result holds its models as `members`.
    """
    given, remedies = Inputs.of(inputs), remedies or Remedies()
    factory = _factory(module, remedies)
    task, room = with_room(as_task(task, None), factory, given)
    outputs = output_concepts(task.concepts, room)
    columns = read_labels(labels, task.labels, len(given))
    annotated = torch.full((len(given), len(outputs)), BLANK)
    guesses = confidence = None
    if grounding is not None:
        annotated, guesses, confidence = _from_grounding(grounding, outputs, len(given))
    if concepts is not None:
        further = class_indices(torch.as_tensor(concepts), outputs, len(given))
        annotated = torch.where(further >= 0, further, annotated)
    if loss is None and task.label_layer == "learned":
        if grounding is None and concepts is None:
            raise TaskError("the label layer is learned, so the labels teach no concept: give a grounding or a loss")
        task, columns = _rules_alone(task), [[None] * len(given)] * len(columns)
    examples = Examples(given, label_table(columns), annotated, Context(known, lengths), guesses, confidence)
    if loss is None:
        loss = LabelLoss(task)
        # Now, and not in whichever batch has the bad example.
        loss.likelihood.check_labels(examples.labels, len(given))
        fixed_cells(task.concepts, examples.context, len(given), room)
    return Trainer(outputs, examples, loss, remedies, steps, batch_size, learning_rate).trained(factory, seed)


def _from_grounding(grounding: Grounded, outputs: Concepts, examples: int) -> list[torch.Tensor]:
    """Its annotations, its guesses and its confidence, for these outputs."""
    if not hasattr(grounding, "indices"):
        raise TaskError(f"grounding: expected the result of ground, got {type(grounding).__name__}")
    column_of = {name: column for column, name in enumerate(grounding.names)}
    if len(grounding.indices) != examples or outputs.names[0] not in column_of:
        raise TaskError(
            f"grounding: it has {len(grounding.indices):,} examples of {names_text(grounding.names)}, not "
            f"{examples:,} of {names_text(outputs.names)}; give the task and the inputs that ground was given"
        )
    columns = np.array([column_of.get(name, -1) for name in outputs.names])
    annotated, guesses = (np.asarray(own, np.int64)[:, columns] for own in (grounding.annotated, grounding.indices))
    is_predicted = (columns >= 0) & (guesses < outputs.sizes)  # and no padding
    annotated, guesses = np.where(is_predicted, annotated, BLANK), np.where(is_predicted, guesses, BLANK)
    return [torch.tensor(own) for own in (annotated, guesses, grounding.confidence[:, columns])]


def _rules_alone(task: Task) -> Task:
    """With every label missing, only the constraints are left of them."""
    return task.replaced(label_layer="fixed")


def _factory(module: nn.Module | Factory, remedies: Remedies) -> Factory:
    if not isinstance(module, nn.Module) and callable(module):
        return module
    return partial(deepcopy, module) if remedies.ensemble > 1 else lambda: module

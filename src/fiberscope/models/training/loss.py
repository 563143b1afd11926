"""The label likelihood as a loss, with any concept labels on top."""

import math
from typing import Any, Literal

import torch
from numpy.typing import ArrayLike

from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.models.likelihood.backends import Outputs
from fiberscope.models.likelihood.completion import ByExample, Context
from fiberscope.models.likelihood.given_labels import Labels
from fiberscope.models.likelihood.likelihood import Likelihood
from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.models.likelihood.semirings import Logarithmic
from fiberscope.models.training.remedies import check_weight
from fiberscope.task.concepts import BLANK, Concepts
from fiberscope.util.arrays import all_states
from fiberscope.util.errors import TaskError


class LabelLoss(torch.nn.Module):
    """-log p(label), plus `concept_weight` times -log p(the annotated concepts), for each example.

    Call it with the model's outputs, in any shape that `Likelihood` takes, and the labels. `concepts`, of the shape
    (examples, concepts), holds class indices as `CrossEntropyLoss` does, and a negative number where there is none.
    """

    def __init__(
        self,
        task: TaskSource,
        *,
        holds: Literal["logits", "probabilities"] = "logits",
        concept_weight: float = 1.0,
        reduction: Literal["mean", "sum", "none"] = "mean",
    ) -> None:
        super().__init__()
        if holds not in ("logits", "probabilities"):
            raise TaskError(f"holds: expected logits or probabilities, got {holds!r}")
        if reduction not in ("mean", "sum", "none"):
            raise TaskError(f"reduction: expected mean, sum or none, got {reduction!r}")
        check_weight("concept_weight", concept_weight)
        task = as_task(task, None)
        if task.label_layer == "learned":
            raise TaskError(
                "LabelLoss trains through fixed rules, but this task's label layer is learned. Put a cross-entropy on "
                'your own label layer, or load the task with label_layer="fixed" to train through its rules'
            )
        self.likelihood = Likelihood(task)
        self.holds, self.concept_weight, self.reduction = holds, concept_weight, reduction

    def forward(
        self,
        outputs: Outputs,
        labels: Labels,
        concepts: ArrayLike | None = None,
        *,
        known: ByExample | None = None,
        lengths: ByExample | None = None,
    ) -> torch.Tensor:
        reading = self.likelihood.read(outputs, self.holds, Context(known, lengths))
        losses: torch.Tensor = -reading.likelihood.log_prob_of(reading.whole, labels)
        if concepts is not None and self.concept_weight:
            annotated = class_indices(torch.as_tensor(concepts, device=losses.device), reading.outputs, len(losses))
            if reading.is_padding is not None:
                annotated = annotated.masked_fill(reading.given.backend.constant(reading.is_padding), BLANK)
            losses = losses - self.concept_weight * self._log_prob(reading.given, reading.outputs, annotated)
        return losses if self.reduction == "none" else getattr(losses, self.reduction)()

    def _log_prob(self, given: Predictions, outputs: Concepts, annotated: torch.Tensor) -> Any:
        ring = Logarithmic(given.backend)
        if given.joint is not None:
            states = given.backend.constant(all_states(outputs.sizes))
            fits = torch.ones_like(given.joint, dtype=torch.bool)
            for wanted, values in zip(annotated.T[:, :, None], states.T, strict=True):
                fits &= (wanted < 0) | (wanted == values)
            total = ring.total(torch.where(fits, ring.lift(given.joint, given.are_logs), -math.inf))
            return torch.where((annotated >= 0).any(1), total, 0)
        indices = annotated.clamp(min=0).T[:, :, None]
        chosen = torch.cat([column.gather(1, index) for column, index in zip(given.columns, indices, strict=True)], 1)
        return torch.where(annotated >= 0, ring.lift(chosen, given.are_logs), 0).sum(1)


def class_indices(concepts: torch.Tensor, declared: Concepts, examples: int) -> torch.Tensor:
    if concepts.shape != (examples, len(declared)) or concepts.is_floating_point():
        got = f"{concepts.dtype} in the shape {tuple(concepts.shape)}"
        raise TaskError(f"concepts: expected class indices in the shape ({examples}, {len(declared)}), got {got}")
    for row, concept in (concepts >= torch.tensor(declared.sizes, device=concepts.device)).nonzero()[:1].tolist():
        place = f"example {row} (counted from 0), {declared.names[concept]}"
        raise TaskError(f"concepts: {place}: the class index must be below {declared.sizes[concept]}")
    return concepts.long()

"""The field's usual remedies for reasoning shortcuts, so that they can be compared. None guarantees anything."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import nn

from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.task.concepts import Concepts
from fiberscope.util.errors import TaskError

_DECODER_WIDTH = 128
_TINY = 1e-12


@dataclass(frozen=True)
class Remedies:
    """
    Args:
        entropy: the weight of a term that rewards using each concept's values equally often over a batch.
        reconstruction: the weight of the error with which a decoder rebuilds the input from the concepts alone.
        ensemble: the number of models. They are trained one after another, as in BEARS (arXiv 2402.12240).
        diversity: the weight of a term that rewards each of them for differing from the earlier ones.
    """

    entropy: float = 0.0
    reconstruction: float = 0.0
    ensemble: int = 1
    diversity: float = 1.0

    def __post_init__(self) -> None:
        for name in ("entropy", "reconstruction", "diversity"):
            check_weight(name, getattr(self, name))
        check_count("ensemble", self.ensemble)


def check_weight(name: str, weight: float) -> None:
    if not isinstance(weight, int | float) or not 0 <= weight < math.inf:
        raise TaskError(f"{name}: expected a number of at least 0, got {weight!r}")


def check_count(name: str, number: int) -> None:
    if not isinstance(number, int) or number < 1:
        raise TaskError(f"{name}: expected a whole number of at least 1, got {number!r}")


def marginals(given: Predictions, sizes: Sequence[int]) -> list[torch.Tensor]:
    """The probabilities of each concept's values, with their gradient."""
    if given.joint is None:
        return [column.exp() if given.are_logs else column for column in given.columns]
    joint = given.joint.exp() if given.are_logs else given.joint
    return [joint.reshape(len(joint), math.prod(sizes[:k]), size, -1).sum((1, 3)) for k, size in enumerate(sizes)]


def missing_entropy(columns: Sequence[torch.Tensor]) -> torch.Tensor:
    """0 if the batch uses every value equally often, and 1 if each concept is constant."""
    means = [column.mean(0) for column in columns]
    shares = [-(mean * (mean + _TINY).log()).sum() / math.log(max(len(mean), 2)) for mean in means]
    return 1 - torch.stack(shares).mean()


def likeness(columns: Sequence[torch.Tensor], earlier: Sequence[Sequence[torch.Tensor]]) -> torch.Tensor:
    """1 if a model says what the earlier ones do, and 0 if it is sure of values that they rule out.

    It falls with the Kullback-Leibler divergence from the mean of all, which is at most the logarithm of their number.
    """
    members = len(earlier) + 1
    divergences = []
    for own, *others in zip(columns, *earlier, strict=True):
        mean = sum(others, own) / members
        divergences.append((own * ((own + _TINY).log() - (mean + _TINY).log())).sum(1).mean())
    return 1 - torch.stack(divergences).mean() / math.log(members)


class Decoder(nn.Module):
    """It sees nothing of the input but the concepts; with more, it would not keep their values apart."""

    def __init__(self, sizes: Sequence[int], input_size: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(sum(sizes), _DECODER_WIDTH), nn.ReLU(), nn.Linear(_DECODER_WIDTH, input_size)
        )

    def forward(self, columns: Sequence[torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
        """The squared error as a share of the inputs' variance, so that its weight does not depend on their units."""
        error = nn.functional.mse_loss(self.layers(torch.cat(list(columns), 1)), inputs)
        return error / (inputs.var(0, correction=0).mean() + _TINY)


class Ensemble(nn.Module):
    """Its output is a list of logits by concept: the logarithms of the `members`' mean probabilities."""

    def __init__(self, members: Sequence[nn.Module], concepts: Concepts) -> None:
        super().__init__()
        self.members, self._concepts = nn.ModuleList(members), concepts

    def forward(self, inputs: object) -> list[torch.Tensor]:
        outputs = [Predictions(member(inputs), self._concepts, "logits") for member in self.members]
        by_member = [marginals(given, self._concepts.sizes) for given in outputs]
        return [(torch.stack(own).mean(0) + _TINY).log() for own in zip(*by_member, strict=True)]

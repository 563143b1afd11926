"""Small networks that have a task's architecture by construction."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.models.likelihood.assignment import best_assignment
from fiberscope.models.likelihood.completion import input_steps, needs_context, output_concepts
from fiberscope.task.heads import Architecture, declare_heads
from fiberscope.task.task import Heads, Task
from fiberscope.util.errors import TaskError

_BALANCING_ROUNDS = 8


def default_network(
    task: TaskSource, input_shape: Sequence[int], *, heads: Heads | None = None, hidden: int = 64
) -> "HeadNetwork":
    """A perceptron with one hidden layer for each head. It sees the input of one slot, and serves every slot.

    `input_shape` is that of one example. Its first axis has an entry for each concept, or else one for each slot, in
    the order of their first concepts. Joint heads take any shape. The output is a list of logits, by concept.
    """
    return HeadNetwork(output_architecture(as_task(task, heads), input_shape), tuple(input_shape), hidden)


def output_architecture(task: Task, input_shape: Sequence[int]) -> Architecture:
    """The heads over what a model predicts: no known inputs, and as many steps as an input has."""
    concepts = task.concepts
    if not needs_context(concepts):
        return task.architecture
    steps = input_steps(task, input_shape[0] if input_shape else 1)
    if steps and concepts.has_any_length:
        task = task.with_longest(steps)
    return declare_heads(task.architecture.declaration(task.concepts), output_concepts(task.concepts, steps))


class HeadNetwork(nn.Module):
    def __init__(self, architecture: Architecture, input_shape: tuple[int, ...], hidden: int = 64) -> None:
        super().__init__()
        self._heads = heads = architecture.heads
        slots = sorted((slot for head in heads for slot in head.slots), key=min)
        concepts, parts = sum(map(len, slots)), input_shape[0] if input_shape else 1
        if architecture.is_joint:
            self._seen = [[list(range(parts))]]
        elif parts in (concepts, len(slots)):
            self._seen = [[list(s) if parts == concepts else [slots.index(s)] for s in head.slots] for head in heads]
        else:
            each = f"{concepts} concepts" + f" or {len(slots)} slots" * (len(slots) != concepts)
            raise TaskError(
                f"inputs: with {architecture.name} heads an example needs an entry for each of the {each}, "
                f"but its shape is {input_shape}"
            )
        self.tables = nn.ModuleList(
            nn.Sequential(
                nn.Linear(len(seen[0]) * math.prod(input_shape[1:]), hidden),
                nn.ReLU(),
                nn.Linear(hidden, sum(head.shape)),
            )
            for head, seen in zip(heads, self._seen, strict=True)
        )
        sizes = [head.size for head in heads] if architecture.wired else []
        self._alike = [[h for h, own in enumerate(sizes) if own == size] for size in dict.fromkeys(sizes)]
        self.wirings = nn.ParameterList(torch.randn(len(alike), len(alike)) for alike in self._alike)

    def forward(self, inputs: torch.Tensor) -> list[torch.Tensor]:
        inputs = inputs if inputs.is_floating_point() else inputs.float()
        inputs = inputs.reshape(*inputs.shape[:2], -1) if inputs.ndim > 1 else inputs[:, None, None]
        by_concept: dict[int, torch.Tensor] = {}
        for head, seen, table in zip(self._heads, self._seen, self.tables, strict=True):
            outputs = table(inputs[:, torch.tensor(seen)].flatten(2))
            for slot, logits in zip(head.slots, outputs.unbind(1), strict=True):
                by_concept |= dict(zip(slot, logits.split(head.shape, dim=1), strict=True))
        for alike, scores in zip(self._alike, self.wirings, strict=True):
            wired = torch.einsum("ps,esv->pev", _permutation(scores), torch.stack([by_concept[h] for h in alike], 1))
            by_concept |= dict(zip(alike, wired, strict=True))
        return [by_concept[concept] for concept in range(len(by_concept))]


def _permutation(scores: torch.Tensor) -> torch.Tensor:
    """Exactly a permutation matrix, with the gradient of Sinkhorn's doubly stochastic one."""
    hard = np.eye(len(scores))[best_assignment(np.nan_to_num(scores.numpy(force=True), posinf=0, neginf=0))]
    for _ in range(_BALANCING_ROUNDS):
        scores = scores.log_softmax(0).log_softmax(1)
    return scores.new_tensor(hard) + (scores.exp() - scores.exp().detach())

"""The likelihood as a plain sum over states."""

import math
import random

import torch

from fiberscope import Task
from helpers.definition import Definition
from helpers.random_tasks import random_task


def flat(label):
    return tuple(value for part in label for value in (part if isinstance(part, list) else [part]))


def joint_of(definition, columns):
    states = [
        [domain.index(value) for domain, value in zip(definition.domains, s, strict=True)] for s in definition.states
    ]
    return torch.stack([math.prod(column[:, v] for column, v in zip(columns, s, strict=True)) for s in states], 1)


def plain_sum(definition, joint, labels):
    label_of = [None if None in definition.label[s] else flat(definition.label[s]) for s in definition.states]
    return (joint * torch.tensor([[own == label for own in label_of] for label in labels])).sum(1).log()


def setting(seed, scale):
    arguments = random_task(seed, support="full")
    definition, rng = Definition(**arguments), random.Random(seed)
    torch.manual_seed(seed)
    columns = [
        (scale * torch.randn(5, len(domain)).double()).softmax(1).requires_grad_() for domain in definition.domains
    ]
    states = rng.choices(definition.labelled, k=5)
    return Task(**arguments), definition, columns, states, [flat(definition.label[state]) for state in states]

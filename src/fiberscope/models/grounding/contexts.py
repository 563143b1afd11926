"""Purer groups from the company that inputs keep: a latent class model of each label and two of its inputs.

It does not use the rules, which would first need a naming, and the namings that fit impure groups best are those
that merge values which look alike.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from fiberscope.models.grounding.readers import softmax
from fiberscope.models.grounding.sample import Sample
from fiberscope.util.arrays import Array

_MOST_SLOTS = 4  # with more, a pair of inputs says little about the label
_ROUNDS = 16
# A soft reading lets the company move inputs between groups; hardened memberships keep the groups from fading.
_SHARPNESS, _HARDENING = 4.0, 2.0
_FLOOR = 0.05  # under a likelihood ratio
_LEAST_TELLING = 0.5  # nats that a pair's table must gain on examples left out of it


def purify(
    sample: Sample, kinds: Array, group_of: Sequence[Array], read: Callable[[int, Array], Array]
) -> list[Array] | None:
    """For each head, the likelihood of each group for each item. None if the company tells nothing.

    `kinds` numbers the labels. `read` gets a head and memberships, and returns scores from the inputs alone.
    """
    slots = [(head, items) for head, own in enumerate(sample.items) for items in own]
    if not 1 < len(slots) <= _MOST_SLOTS or not sample.is_present.all():
        return None
    by_label = np.split(kinds.argsort(kind="stable"), np.bincount(kinds).cumsum()[:-1])
    by_label = [examples for examples in by_label if len(examples) > 1]
    members = [np.eye(own.max() + 1, dtype=np.float32)[:, own] for own in group_of]
    pairs = list(combinations(slots, 2))
    for _ in range(_ROUNDS):
        logits = [_SHARPNESS * read(head, own) for head, own in enumerate(members)]
        looks, said, telling = list(map(softmax, logits)), [np.zeros_like(own) for own in logits], []
        for pair in pairs:
            seen = [looks[head][:, items] for head, items in pair]
            ratios = _ratios([members[head][:, items] for head, items in pair], seen, by_label)
            if np.log(_FLOOR + (ratios[0] * seen[0]).sum(0)).mean() > _LEAST_TELLING:
                telling.append(pair)
                for (head, items), own in zip(pair, ratios, strict=True):
                    np.add.at(said[head].T, items, np.log(_FLOOR + own).T / (len(slots) - 1))
        if not (pairs := telling):
            return None
        members = [softmax(_HARDENING * (own + logs)) for own, logs in zip(logits, said, strict=True)]
    return members


def _ratios(members: Sequence[Array], looks: Sequence[Array], by_label: Sequence[Array]) -> list[Array]:
    """For either input and each of its groups: how much likelier that makes the label and the other input.

    Each example is left out of the counts by which it is judged.
    """
    shares = [own.mean(1, keepdims=True) + 1e-6 for own in members]
    ratios = [np.ones_like(own) for own in members]
    for examples in by_label:
        scaled = [own[:, examples] / share for own, share in zip(members, shares, strict=True)]
        table = scaled[0] @ scaled[1].T
        for this, other, counts in (0, 1, table), (1, 0, table.T):
            partner = looks[other][:, examples]
            itself = scaled[this] * (scaled[other] * partner).sum(0)
            ratios[this][:, examples] = np.maximum(counts @ partner - itself, 0) / (len(examples) - 1)
    return ratios

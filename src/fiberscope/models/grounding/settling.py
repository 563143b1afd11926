"""The tests that a grounding must pass to be settled, whichever learner made it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from fiberscope.models.grounding.readers import Basis, Beliefs
from fiberscope.models.grounding.sample import CANNOT_TELL, Answers, Place, Sample
from fiberscope.models.likelihood.evidence import Evidence
from fiberscope.results.groundings import Obstacle
from fiberscope.util.arrays import Array

MATERIAL = 0.02  # two namings that differ on a smaller share of the inputs count as one
RARE = 0.005  # a value with a smaller share counts as absent

# Of the way from chance to every label right. Thousands of noisy inputs or shuffled labels stay near 0, while four
# inputs that are each read right 85% of the time reach a half.
_LEAST_GAIN = 0.3


class Naming(NamedTuple):
    label_accuracy: float
    values: list[Array]  # for each output, the value of each item


@dataclass(frozen=True, eq=False)
class Review:
    """Where a learner stands."""

    beliefs: Beliefs
    errors: list[Array]  # for each output, the estimated chance that each item's value is wrong
    agreement: list[Array]  # likewise, the chance that the answers to come will keep that value
    obstacles: list[Obstacle]
    chosen: Naming
    rivals: list[Naming]
    bases: list[Basis]
    coefficients: list[Array]


class Learner(Protocol):
    """Places and answers here number the examples of the sample."""

    def learn(self, answers: Answers) -> None:
        """Take in all the answers so far."""

    def questions(self, most: int) -> list[Place]:
        """What to ask next, best first, about so many inputs at most. None are left once it is settled."""

    def round_size(self) -> int:
        """How many questions are worth asking before learning again, where each can be asked at once."""

    def asking_helps(self) -> bool:
        """False once more answers are unlikely to settle it."""

    def review(self) -> Review: ...

    def as_arrays(self) -> dict[str, Array]:
        """What a later round starts from."""


class LabelFit(NamedTuple):
    accuracy: float
    chance: float

    @property
    def credit(self) -> float:
        """1 where it is clear, and less the nearer it is to chance."""
        return 1.0 if self.is_clear else max(0.0, self.accuracy - self.chance) / (_LEAST_GAIN * (1 - self.chance) or 1)

    @property
    def is_clear(self) -> bool:
        return self.accuracy >= self.chance + _LEAST_GAIN * (1 - self.chance)


def label_fit(sample: Sample, evidence: Evidence, values: Sequence[Array]) -> LabelFit:
    """Of these values of the items. Where all labels are the same, another example's is no measure of chance."""
    states = np.column_stack(
        [values[o][items] for o, items in zip(sample.wiring.output_of, sample.items_of, strict=True)]
    )
    accuracy = float(evidence.fit(states, np.arange(len(sample))).mean())
    if not evidence.kinds.any():
        return LabelFit(accuracy, 0.0)
    return LabelFit(accuracy, float(evidence.fit(states, np.random.default_rng(0).permutation(len(sample))).mean()))


def likeliest(by_output: Sequence[Array]) -> list[Array]:
    return [own.argmax(0) for own in by_output]


def unaided(beliefs: Beliefs) -> list[Array]:
    """The value that each item would get without its own answers."""
    return likeliest([own + logs for own, logs in zip(beliefs.readings, beliefs.from_labels, strict=True)])


def value_shares(sample: Sample, output: int, values: Array, weights: Array | float = 1.0) -> Array:
    head, size, _ = sample.wiring.outputs[output]
    return np.asarray(np.bincount(values, weights * sample.uses[head], size) / sample.uses[head].sum())


def mean_over_concepts(sample: Sample, by_item: Sequence[Array]) -> float:
    outputs = sample.wiring.outputs
    total = sum(own @ sample.uses[output.head] for own, output in zip(by_item, outputs, strict=True))
    return float(total / sample.is_present.sum())


class Confirmation:
    """Do the answers bear the grounding out? An answer is a hit if the item would have got that value without it."""

    def __init__(self, sample: Sample, beliefs: Beliefs, answers: Answers) -> None:
        self._sample, self._values = sample, likeliest(beliefs.posteriors)
        outputs, expected = sample.wiring.outputs, unaided(beliefs)
        self.hits = [np.zeros(output.size, dtype=int) for output in outputs]  # by the value expected
        self.misses = [np.zeros(output.size, dtype=int) for output in outputs]
        self._asked = [np.zeros(len(own), dtype=bool) for own in self._values]
        for (example, concept), value in answers.items():
            output, item = sample.wiring.output_of[concept], sample.items_of[concept][example]
            self._asked[output][item] = True
            if value != CANNOT_TELL:
                tally = self.hits if expected[output][item] == value else self.misses
                tally[output][expected[output][item]] += 1

    def lacking(self, output: int, needed: int, for_a_miss: int) -> list[int | None]:
        """The value of each further answer that is wanted, or None for any. `needed` hits would do, with no miss."""
        hits, misses = self.hits[output], self.misses[output]
        is_present = value_shares(self._sample, output, self._values[output]) >= RARE
        short = np.where(is_present, np.maximum(1 + misses - hits, 0), 0)
        wanted: list[int | None] = [int(value) for turn in range(short.max()) for value in np.flatnonzero(short > turn)]
        return wanted + [None] * (needed + for_a_miss * misses.sum() - hits.sum() - len(wanted))

    def checks(
        self, output: int, wanted: Sequence[int | None], weights: Array, rng: np.random.Generator
    ) -> list[Place]:
        """Items drawn at random, since typical ones would flatter the grounding."""
        places, is_free = [], ~self._asked[output]
        for value in wanted:
            candidates = np.flatnonzero(is_free if value is None else is_free & (self._values[output] == value))
            if len(candidates):
                item = rng.choice(candidates, p=weights[candidates] / weights[candidates].sum(dtype=float))
                is_free[item] = False
                places.append(self._sample.place_of(output, item))
        return places

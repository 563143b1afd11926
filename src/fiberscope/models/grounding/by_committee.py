"""The learner for heads that see too many combinations of values to be grouped, as joint heads do.

Each concept gets a linear discriminant, fitted by EM to all the examples: the labels and the few annotations say
where to start, and the spread of the inputs does the rest. A committee of such fits from different starts shows what
is still open.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fiberscope.models.grounding.inputs import Wiring
from fiberscope.models.grounding.readers import Basis, Beliefs, Ridge, refine
from fiberscope.models.grounding.sample import Answers, Place, Sample
from fiberscope.models.grounding.settling import (
    MATERIAL,
    RARE,
    Confirmation,
    Naming,
    Review,
    label_fit,
    likeliest,
    value_shares,
)
from fiberscope.models.likelihood.evidence import Evidence
from fiberscope.results.groundings import Obstacle
from fiberscope.util.arrays import Array
from fiberscope.util.progress import announce

_DIMENSIONS = 64, 256

_MEMBERS = 3
_EVENNESS = 4  # the shape of the gamma distribution from which a member weighs each answer
_ROUNDS = 18
# A discriminant fitted to vague beliefs drifts to whichever concept stands out most, so the first rounds have none.
_PLAIN_ROUNDS, _SHARPNESS = 6, 6.0
_WEIGHT_OF_ANSWERS = 30, 0.03  # of all the answers together, beside all the other examples' 1: at first and at last
_PENALTY = 1.0  # times the variance of a middling coordinate, which is taken for noise
_DISPUTE = 2.0  # how much the members' disagreement about a value counts, beside its probability

# No group vouches for an input here, so the answers alone must show that about 19 values in 20 are right.
_CONFIRMATIONS, _CONFIRMATIONS_FOR_A_MISS = 60, 20
_CONFIRMATIONS_IF_ABSENT = 150  # so many without a value put its share below 2%
_ENOUGH_EXAMPLES = 400
_MOST_ERROR = 0.05  # the estimated share of a concept's values that are wrong


def dimensions(wiring: Wiring) -> int:
    """Room for a direction for each value, and as much again for what else varies."""
    return int(np.clip(2 * sum(output.size - 1 for output in wiring.outputs), *_DIMENSIONS))


class _Member:
    """One fit. Calling it is the M step: from posteriors to readings."""

    def __init__(
        self, sample: Sample, votes: Sequence[Array], priors: Sequence[Array | None], rng: np.random.Generator
    ) -> None:
        self._priors, self._heads = priors, [output.head for output in sample.wiring.outputs]
        self._columns = [Basis.linear(points)(points) for points in sample.points]
        self._penalties = [_PENALTY * len(points) * float(np.quantile(points.var(0), 0.25)) for points in sample.points]
        self._answered = []
        for head, points in enumerate(sample.points):
            told = np.mean([own.any(0) for own, of in zip(votes, self._heads, strict=True) if of == head], axis=0)
            draws = rng.gamma(_EVENNESS, 1 / _EVENNESS, len(points))  # a Bayesian bootstrap
            self._answered.append((draws * told * len(points) / (told.sum() + 1)).astype(np.float32))
        self._schedule = enumerate(np.geomspace(*_WEIGHT_OF_ANSWERS, _ROUNDS).tolist())
        self._last: list[tuple[Ridge, Array, Array, Array]] = []

    def __call__(self, posteriors: list[Array]) -> list[Array]:
        number, weight = next(self._schedule)
        readings, self._last = [], []
        by_head = zip(self._columns, self._penalties, self._answered, strict=True)
        ridges = [Ridge(columns, penalty, 1 + weight * answered) for columns, penalty, answered in by_head]
        for head, posterior, given in zip(self._heads, posteriors, self._priors, strict=True):
            scores = ridges[head].left_out(posterior)
            prior = (posterior.sum(1) + 1) / posterior.shape[1] if given is None else given
            if number < _PLAIN_ROUNDS:
                slopes, offsets = _SHARPNESS * np.eye(len(scores), dtype="f4"), np.zeros(len(scores), dtype="f4")
            else:
                slopes, offsets = _discriminant(scores, posterior, prior)
            readings.append(slopes @ scores + offsets[:, None])
            self._last.append((ridges[head], posterior, slopes, offsets))
        return readings

    def coefficients(self) -> list[Array]:
        found = []
        for ridge, posterior, slopes, offsets in self._last:
            found.append(slopes @ ridge.coefficients(posterior))
            found[-1][:, 0] += offsets
        return found


def _discriminant(scores: Array, posterior: Array, prior: Array) -> tuple[Array, Array]:
    """The logits as a linear function of the scores, if each value's scores are normal with a common covariance."""
    centre = scores.mean(1)
    centred, count = scores - centre[:, None], scores.shape[1]
    masses = posterior.sum(1).astype(float)
    means = posterior @ centred.T / (masses[:, None] + 1)
    total = (centred @ centred.T).astype(float) / count
    within = total - (means.T * masses) @ means / count + (1e-3 * np.trace(total) + 1e-12) * np.eye(len(scores))
    slopes = np.linalg.solve(within, means.T).T
    offsets = np.log(prior) - (slopes * (0.5 * means + centre)).sum(1)
    return slopes.astype(np.float32), offsets.astype(np.float32)


class ByCommittee:
    def __init__(
        self,
        sample: Sample,
        evidence: Evidence,
        frequencies: Sequence[Array | None],
        seed: int,
        earlier: Mapping[str, Array] | None,
    ) -> None:
        """Every round fits afresh, so that an early error does not last. Of `earlier`, the sample is all it needs."""
        self._sample, self._evidence, self._frequencies, self._seed = sample, evidence, frequencies, seed
        self._bases = list(map(Basis.linear, sample.points))
        self._answers: Answers | None = None

    def as_arrays(self) -> dict[str, Array]:
        return {}

    def learn(self, answers: Answers) -> None:
        if answers == self._answers:
            return
        announce(f"fitting to {len(answers):,} annotations")
        sample, rng = self._sample, np.random.default_rng([self._seed, len(answers)])
        self._answers, self._votes = dict(answers), sample.votes(answers)
        self._is_asked = ~sample.is_present
        for example, concept in answers:
            self._is_asked[concept, example] = True
        members = [_Member(sample, self._votes, self._frequencies, rng) for _ in range(_MEMBERS)]
        self._fits = [refine(sample, self._evidence, self._start(), self._votes, own, _ROUNDS) for own in members]
        *lists, wrong_labels = zip(*self._fits, strict=True)
        posteriors, readings, from_labels = map(_means, lists)
        beliefs = Beliefs(posteriors, readings, from_labels, float(np.mean(wrong_labels)))
        self._review = self._reviewed(beliefs, _means([member.coefficients() for member in members]))

    def review(self) -> Review:
        return self._review

    def round_size(self) -> int:
        return max(4, self._annotated_examples // 3)

    def asking_helps(self) -> bool:
        obstacles = set(self._review.obstacles)
        is_stuck = "rivals" not in obstacles and not obstacles.isdisjoint({"labels_do_not_fit", "values_overlap"})
        return self._annotated_examples < (_CONFIRMATIONS if is_stuck else _ENOUGH_EXAMPLES)

    def questions(self, most: int) -> list[Place]:
        """Whole examples, each the likeliest to show values that have few answers or that the members dispute."""
        if not self._review.obstacles:
            return []
        sample, posteriors = self._sample, self._review.beliefs.posteriors
        spreads = [np.std(own, axis=0) for own in zip(*(fit.posteriors for fit in self._fits), strict=True)]
        chances, gains, rows = [], [], []
        starts = np.cumsum([0, *(output.size for output in sample.wiring.outputs)])
        for concept, (output, items) in enumerate(zip(sample.wiring.output_of, sample.items_of, strict=True)):
            chances.append(posteriors[output][:, items] * ~self._is_asked[concept])
            gains.append(chances[-1] + _DISPUTE * spreads[output][:, items] * ~self._is_asked[concept])
            rows.append(np.arange(starts[output], starts[output + 1]))
        chance, gain, row = np.concatenate(chances), np.concatenate(gains), np.concatenate(rows)
        counts = np.concatenate([own.sum(1) for own in self._votes])
        places: list[Place] = []
        is_free = np.asarray(~self._is_asked.all(0))
        for _ in range(min(most, is_free.sum())):
            example = int(np.where(is_free, (1 + counts[row]) ** -1.5 @ gain, -1).argmax())
            is_free[example] = False
            np.add.at(counts, row, chance[:, example])
            places += [(example, concept) for concept in np.flatnonzero(~self._is_asked[:, example]).tolist()]
        return places

    @property
    def _annotated_examples(self) -> int:
        return len({example for example, _ in self._answers or ()})

    def _start(self) -> list[Array]:
        """Before any fit, each input is read as the values' frequencies."""
        starts = []
        for votes, given in zip(self._votes, self._frequencies, strict=True):
            shares = votes.sum(1) + 0.5 if given is None else given
            starts.append(np.broadcast_to(np.log(shares, dtype=np.float32)[:, None], votes.shape))
        return starts

    def _reviewed(self, beliefs: Beliefs, coefficients: list[Array]) -> Review:
        sample, values = self._sample, likeliest(beliefs.posteriors)
        errors = [1 - own.max(0) for own in beliefs.posteriors]
        rivals = []
        for fit in self._fits:
            theirs = likeliest(fit.posteriors)
            if any(np.mean(ours != other) > MATERIAL for ours, other in zip(values, theirs, strict=True)):
                rivals.append(Naming(label_fit(sample, self._evidence, likeliest(fit.readings)).accuracy, theirs))
        confirmation = Confirmation(sample, beliefs, self._answers or {})
        lacking = []
        for output, own in enumerate(values):
            needed = _CONFIRMATIONS_IF_ABSENT if value_shares(sample, output, own).min() < RARE else _CONFIRMATIONS
            lacking += confirmation.lacking(output, needed, _CONFIRMATIONS_FOR_A_MISS)
        overall = label_fit(sample, self._evidence, likeliest(beliefs.readings))
        found: dict[Obstacle, object] = {
            "labels_do_not_fit": not overall.is_clear,
            "values_overlap": any(own.mean() > _MOST_ERROR for own in errors),
            "rivals": rivals,
            "unconfirmed": lacking,
        }
        obstacles = [obstacle for obstacle, holds in found.items() if holds]
        agreement = [np.ones(len(own)) for own in values]  # the mean of the members' beliefs has their disputes in it
        return Review(
            beliefs, errors, agreement, obstacles, Naming(overall.accuracy, values), rivals, self._bases, coefficients
        )


def _means(by_member: Sequence[list[Array]]) -> list[Array]:
    return [np.mean(own, axis=0) for own in zip(*by_member, strict=True)]

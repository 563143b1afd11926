"""From points to values: ridge regression on beliefs, and the rounds of EM in which the labels correct those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from sklearn.metrics.pairwise import euclidean_distances

from fiberscope.models.grounding.features import Embedding
from fiberscope.models.grounding.inputs import Dealt, Inputs, Wiring
from fiberscope.models.grounding.sample import Sample
from fiberscope.models.likelihood.completion import ByExample
from fiberscope.models.likelihood.evidence import Evidence
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TaskError

WEIGHT_OF_ANSWER = 6.0  # in nats

_FEWEST_WRONG_LABELS = 0.005  # as a share
_LANDMARKS = 700
_AT_ONCE = 2048
_LEAST_LOG = -40.0  # lower ones would make subnormal numbers, which are slow


@dataclass(frozen=True, eq=False)
class Basis:
    """A constant, the coordinates, and a bell curve around each landmark."""

    landmarks: Array
    width: float

    def __call__(self, points: Array) -> Array:
        columns = [np.ones((len(points), 1), dtype=np.float32), points]
        if len(self.landmarks):
            distances = euclidean_distances(points, self.landmarks, squared=True)
            columns.append(np.exp(np.maximum(-distances / self.width, _LEAST_LOG / 2)))
        return np.hstack(columns, dtype=np.float32)

    @classmethod
    def linear(cls, points: Array) -> "Basis":
        return cls(points[:0], 1.0)

    @classmethod
    def around(cls, points: Array, rng: np.random.Generator) -> "Basis":
        landmarks = points[rng.permutation(len(points))[:_LANDMARKS]]
        distances = np.sort(euclidean_distances(landmarks, squared=True), axis=1)
        return cls(landmarks, float(distances[:, len(landmarks) // 20].mean()) or 1.0)


class Ridge:
    """Regression of any targets on fixed columns. Targets and scores have the shape (values, items)."""

    def __init__(self, columns: Array, penalty: float, weights: Array | None = None) -> None:
        self._weights = np.ones(len(columns), dtype=np.float32) if weights is None else weights
        scaled = columns if weights is None else columns * np.sqrt(weights)[:, None]
        gram = (scaled.T @ scaled).astype(float)
        gram[np.diag_indices_from(gram)] += penalty + 1e-5 * gram.diagonal().max()  # above the rounding of float32
        self._whitening = solve_triangular(cholesky(gram), np.eye(len(gram))).astype(np.float32)
        self._white = columns @ self._whitening
        self._leverage = np.minimum(np.einsum("id,id->i", self._white, self._white) * self._weights, 0.99)

    def coefficients(self, targets: Array) -> Array:
        return np.asarray((targets * self._weights) @ self._white @ self._whitening.T)

    def left_out(self, targets: Array) -> Array:
        """The score of each item from a fit to all the others, so that no belief supports itself."""
        fitted = ((targets * self._weights) @ self._white) @ self._white.T
        return np.asarray((fitted - self._leverage * targets) / (1 - self._leverage))


class Beliefs(NamedTuple):
    """Each list has an array of the shape (values, items) for each output."""

    posteriors: list[Array]
    readings: list[Array]  # logits, from the other items alone
    from_labels: list[Array]  # logs of the likelihood ratios of the item's labels
    wrong_labels: float  # their estimated share


def softmax(logits: Array) -> Array:
    weights = np.exp(np.maximum(logits - logits.max(0), _LEAST_LOG))
    return np.asarray(weights / weights.sum(0), dtype=np.float32)


def label_logs(ratios: Array, wrong: float) -> Array:
    """A wrong label is taken to be that of a random state."""
    return np.asarray(np.log(wrong + (1 - wrong) * ratios))


def refine(
    sample: Sample,
    evidence: Evidence,
    readings: list[Array],
    votes: Sequence[Array],
    read: Callable[[list[Array]], list[Array]],
    rounds: int,
) -> Beliefs:
    """EM from these readings. `read` learns from the posteriors, and gives the next readings."""
    wiring, everything = sample.wiring, np.arange(len(sample))
    logs = [np.zeros((size, len(sample)), dtype=np.float32) for size in wiring.concepts.sizes]
    from_labels = [np.zeros_like(own) for own in readings]
    wrong = _FEWEST_WRONG_LABELS
    for number in range(rounds + 1):
        check_time()
        logits = [own + WEIGHT_OF_ANSWER * said for own, said in zip(readings, votes, strict=True)]
        totals = [own + labelled for own, labelled in zip(logits, from_labels, strict=True)]
        # An item that is in several examples tells each of them what the others say, as in belief propagation.
        told = [
            softmax(totals[output].take(items, axis=1) - own)
            for output, items, own in zip(wiring.output_of, sample.items_of, logs, strict=True)
        ]
        ratios = evidence.ratios(told, everything)
        logs = [label_logs(own, wrong) for own in ratios]
        explained = np.array([np.einsum("ve,ve->e", *pair) for pair in zip(told, ratios, strict=True)])
        wrong = max(_FEWEST_WRONG_LABELS, float(np.mean(wrong / (wrong + (1 - wrong) * explained))))
        from_labels = [sample.total(output, logs) for output in range(len(readings))]
        posteriors = [softmax(own + labelled) for own, labelled in zip(logits, from_labels, strict=True)]
        if number < rounds:
            readings = read(posteriors)
    return Beliefs(posteriors, readings, from_labels, wrong)


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads the concepts of any inputs. It is arrays and nothing else."""

    wiring: Wiring
    shapes: list[tuple[int, ...]]  # of one input, for each head, as are the next two
    embeddings: list[Embedding]
    bases: list[Basis]
    coefficients: list[Array]  # for each output: from the basis to the logits

    def __call__(self, inputs: Inputs, lengths: ByExample | None) -> Array:
        """The position of each value, in the shape (examples, concepts)."""
        dealt = self.wiring.deal(inputs, lengths)
        for slots, shape in zip(dealt.inputs, self.shapes, strict=True):
            if slots[0].shape[1:] != shape:
                raise TaskError(f"inputs: each had the shape {shape} when grounded, and now has {slots[0].shape[1:]}")
        parts = in_parts(np.arange(len(dealt)))
        found = np.concatenate([np.column_stack([own.argmax(0) for own in self.logits(dealt, part)]) for part in parts])
        return np.where(dealt.is_present, found, self.wiring.concepts.sizes)

    def logits(self, dealt: Dealt, examples: Array) -> list[Array]:
        """For each concept, in the shape (values, examples)."""
        found = {}
        for head, slots in enumerate(dealt.inputs):
            for slot, inputs in enumerate(slots):
                columns = self.bases[head](self.embeddings[head](inputs[examples]))
                for output, coefficients in zip(self.wiring.outputs, self.coefficients, strict=True):
                    if output.head == head:
                        found[output.concepts[slot]] = coefficients @ columns.T
        return [found[concept] for concept in range(len(found))]


def in_parts(examples: Array) -> list[Array]:
    return [examples[start : start + _AT_ONCE] for start in range(0, len(examples), _AT_ONCE)]

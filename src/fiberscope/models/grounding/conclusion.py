"""From a learner's beliefs about its sample to the result, which covers every example."""

from collections.abc import Iterator

import numpy as np

from fiberscope.models.grounding.answers import named_answers
from fiberscope.models.grounding.edges import possible_picture, thumbnail
from fiberscope.models.grounding.readers import Reader, in_parts, label_logs, softmax
from fiberscope.models.grounding.sample import CANNOT_TELL, Place
from fiberscope.models.grounding.settling import (
    RARE,
    Naming,
    Review,
    label_fit,
    likeliest,
    mean_over_concepts,
    value_shares,
)
from fiberscope.models.grounding.spot_check import refutes, spot_check
from fiberscope.models.grounding.study import Study
from fiberscope.results.groundings import Answer, Grounding, Question, Renaming, Rival, ValueShare
from fiberscope.task.maps.map import Shown
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time
from fiberscope.util.progress import announce

_TYPICAL = 6  # inputs shown for a value
_MOST_RIVALS = 5
_MOST_PICTURES = 600


def conclude(study: Study, batch: int) -> Grounding:
    places = list(dict.fromkeys([*study.questions(batch), *study.open_spot_places]))
    sample, review = study.sample, study.learner.review()
    shapes = [slots[0].shape[1:] for slots in study.dealt.inputs]
    reader = Reader(study.wiring, shapes, sample.embeddings, review.bases, review.coefficients)
    indices, confidence = _read_everything(study, review, reader)
    fit = label_fit(sample, study.sampled_evidence, likeliest(review.beliefs.readings))
    by_chance = 1 / np.array(study.wiring.concepts.sizes, dtype=np.float32)
    confidence = np.where(study.dealt.is_present, np.maximum(fit.credit * confidence, by_chance), 1)
    check = spot_check(study.spot_places, study.answers, indices) if study.spot_places else None
    is_refuted = refutes(study.spot_places, study.answers, indices)
    summary = _Summary(study, review)
    questions = tuple(map(summary.question, places))
    doubted = {place: value for place, value in study.used.items() if value not in (CANNOT_TELL, indices[place])}
    doubts = tuple(summary.answer(place, value, indices[place]) for place, value in doubted.items())
    annotated = np.full(indices.shape, CANNOT_TELL)
    for place, value in study.answers.items():
        if place in doubted:  # the user may well be right, so it stands, but nothing is trained on it
            indices[place], confidence[place] = value, 1 - confidence[place]
        elif value != CANNOT_TELL:
            annotated[place], indices[place], confidence[place] = value, value, 1
    values, rivals = tuple(summary.values()), tuple(map(summary.rival, review.rivals[:_MOST_RIVALS]))
    return Grounding(
        task=study.task.name,
        heads=study.task.architecture.declaration(study.task.concepts),
        method="groups" if study.is_grouped else "committee",
        obstacles=("spot_check", *review.obstacles) if is_refuted else tuple(review.obstacles),
        questions=questions,
        asking_helps=bool(questions) and study.learner.asking_helps(),
        label_accuracy=fit.accuracy,
        chance_accuracy=fit.chance,
        naming_accuracy=review.chosen.label_accuracy,
        estimated_error=mean_over_concepts(sample, review.errors),
        values=values,
        rivals=rivals,
        doubted=doubts,
        spot_check=check,
        seed=study.seed,
        annotations=named_answers(study.answers, study.wiring.concepts),
        indices=indices,
        confidence=confidence,
        annotated=annotated,
        _concepts=study.wiring.concepts,
        _reader=reader,
        _pictures=summary.pictures,
        _work=study.as_arrays(),
    )


def _read_everything(study: Study, review: Review, reader: Reader) -> tuple[Array, Array]:
    """The likeliest value given the input and the label, and its probability."""
    sample, beliefs = study.sample, review.beliefs
    shape = study.dealt.is_present.shape
    indices, confidence = np.zeros(shape, dtype=np.int64), np.zeros(shape, dtype=np.float32)
    sure = [
        np.minimum(posterior.max(0), 1 - errors) * agreement
        for posterior, errors, agreement in zip(beliefs.posteriors, review.errors, review.agreement, strict=True)
    ]
    for concept, (output, items) in enumerate(zip(study.wiring.output_of, sample.items_of, strict=True)):
        indices[sample.examples, concept] = beliefs.posteriors[output].argmax(0)[items]
        confidence[sample.examples, concept] = sure[output][items]
    agreement = [  # by value
        (value_shares(sample, output, values, own) + 1e-9) / (value_shares(sample, output, values) + 2e-9)
        for output, (values, own) in enumerate(zip(likeliest(beliefs.posteriors), review.agreement, strict=True))
    ]
    for part in in_parts(np.setdiff1d(np.arange(shape[0]), sample.examples)):
        check_time()
        announce(f"reading example {part[0]:,} of {shape[0]:,}")
        logits = reader.logits(study.dealt, part)
        for concept, ratios in enumerate(study.evidence.ratios(list(map(softmax, logits)), part)):
            posterior = softmax(logits[concept] + label_logs(ratios, beliefs.wrong_labels))
            indices[part, concept] = values = posterior.argmax(0)
            confidence[part, concept] = posterior.max(0) * agreement[study.wiring.output_of[concept]][values]
    return np.where(study.dealt.is_present, indices, study.wiring.concepts.sizes), confidence


class _Summary:
    """Puts findings in the user's names, and keeps a small picture of each input that it names."""

    def __init__(self, study: Study, review: Review) -> None:
        self._study, self._sample, self._review = study, study.sample, review
        self._concepts, self._outputs = study.wiring.concepts, study.wiring.outputs
        self._values = likeliest(review.beliefs.posteriors)
        self.pictures: dict[Question, Array] = {}
        self._drawn: dict[tuple[int, int, int], Array] = {}  # by head, slot and example

    def question(self, place: Place) -> Question:
        example, concept = place
        question = Question(example, self._concepts.names[concept])
        head, _, members = self._outputs[self._study.wiring.output_of[concept]]
        inputs, is_joint = (
            self._study.dealt.inputs[head][members.index(concept)],
            self._study.wiring.architecture.is_joint,
        )
        shape = self._sample.embeddings[head].picture or possible_picture(inputs.shape[1:], not is_joint)
        place_of_input = head, members.index(concept), example
        if shape and place_of_input not in self._drawn and len(self._drawn) < _MOST_PICTURES:
            self._drawn[place_of_input] = thumbnail(inputs[example], shape)
        if place_of_input in self._drawn:
            self.pictures[question] = self._drawn[place_of_input]
        return question

    def answer(self, place: Place, value: int, expected: int) -> Answer:
        output = self._study.wiring.output_of[place[1]]
        return Answer(*self.question(place), self._shown(output, value), self._shown(output, expected))

    def values(self) -> Iterator[ValueShare]:
        votes = self._sample.votes(self._study.sampled_answers)
        for output, values in enumerate(self._values):
            for value, share in enumerate(value_shares(self._sample, output, values).tolist()):
                typical = self._typical(output, values == value, _TYPICAL)
                answers = int(votes[output][value].sum())
                yield ValueShare(self._name(output), self._shown(output, value), share, answers, typical)

    def rival(self, naming: Naming) -> Rival:
        changes = []
        for output, (ours, theirs) in enumerate(zip(self._review.chosen.values, naming.values, strict=True)):
            for value in np.unique(ours[ours != theirs]).tolist():
                shares = value_shares(self._sample, output, theirs, (ours == value) & (theirs != value))
                for other in np.flatnonzero(shares >= RARE).tolist():
                    (typical,) = self._typical(output, (ours == value) & (theirs == other), 1)
                    names = self._name(output), self._shown(output, value), self._shown(output, other)
                    changes.append(Renaming(*names, float(shares[other]), typical))
        differs = [ours != theirs for ours, theirs in zip(self._review.chosen.values, naming.values, strict=True)]
        changes.sort(key=lambda change: -change.share)
        return Rival(naming.label_accuracy, mean_over_concepts(self._sample, differs), tuple(changes))

    def _typical(self, output: int, is_member: Array, most: int) -> tuple[Question, ...]:
        """Evenly spaced among the surer half, since the very surest all look the same."""
        members = np.flatnonzero(is_member)
        ranked = members[np.argsort(-self._review.beliefs.readings[output].max(0)[members], kind="stable")]
        chosen = ranked[:: max(1, len(ranked) // (2 * most))][:most]
        places = (self._sample.place_of(output, item) for item in chosen)
        return tuple(self.question((int(self._sample.examples[example]), concept)) for example, concept in places)

    def _name(self, output: int) -> str:
        members = self._outputs[output].concepts
        whole = [name for name, own in self._concepts.arrays.items() if own == members]
        return whole[0] if whole else ", ".join(self._concepts.names[member] for member in members)

    def _shown(self, output: int, value: int) -> Shown:
        found: Shown = shown(self._concepts[self._outputs[output].concepts[0]].values[value])
        return found

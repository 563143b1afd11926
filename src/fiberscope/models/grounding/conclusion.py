"""From a learner's beliefs about its sample to the result, which covers every example."""

import numpy as np

from fiberscope.models.grounding.answers import named_answers
from fiberscope.models.grounding.readers import Reader, in_parts, label_logs, softmax
from fiberscope.models.grounding.sample import CANNOT_TELL
from fiberscope.models.grounding.settling import (
    Review,
    label_fit,
    likeliest,
    mean_over_concepts,
    value_shares,
)
from fiberscope.models.grounding.spot_check import refutes, spot_check
from fiberscope.models.grounding.study import Study
from fiberscope.models.grounding.summary import Summary
from fiberscope.results.groundings import Grounding
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time
from fiberscope.util.progress import announce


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
    summary = Summary(study, review)
    questions = tuple(map(summary.question, places))
    doubted = {place: value for place, value in study.used.items() if value not in (CANNOT_TELL, indices[place])}
    doubts = tuple(summary.answer(place, value, indices[place]) for place, value in doubted.items())
    annotated = np.full(indices.shape, CANNOT_TELL)
    for place, value in study.answers.items():
        if place in doubted:  # the user may well be right, so it stands, but nothing is trained on it
            indices[place], confidence[place] = value, 1 - confidence[place]
        elif value != CANNOT_TELL:
            annotated[place], indices[place], confidence[place] = value, value, 1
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
        values=tuple(summary.values()),
        rivals=tuple(summary.rivals()),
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

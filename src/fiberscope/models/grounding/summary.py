"""The findings of a learner in the user's names, with a small picture of each input that they mention."""

from collections.abc import Iterator

import numpy as np

from fiberscope.models.grounding.edges import possible_picture, thumbnail
from fiberscope.models.grounding.sample import Place
from fiberscope.models.grounding.settling import (
    RARE,
    Naming,
    Review,
    likeliest,
    mean_over_concepts,
    value_shares,
)
from fiberscope.models.grounding.study import Study
from fiberscope.results.groundings import DoubtedAnswer, Question, Renaming, Rival, ValueShare
from fiberscope.task.maps.map import Shown
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array

_TYPICAL = 6  # inputs shown for a value
_MOST_RIVALS = 5
_MOST_PICTURES = 600


class Summary:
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
        inputs = self._study.dealt.inputs[head][members.index(concept)]
        is_joint = self._study.wiring.architecture.is_joint
        shape = self._sample.embeddings[head].picture or possible_picture(inputs.shape[1:], not is_joint)
        place_of_input = head, members.index(concept), example
        if shape and place_of_input not in self._drawn and len(self._drawn) < _MOST_PICTURES:
            self._drawn[place_of_input] = thumbnail(inputs[example], shape)
        if place_of_input in self._drawn:
            self.pictures[question] = self._drawn[place_of_input]
        return question

    def answer(self, place: Place, value: int, expected: int) -> DoubtedAnswer:
        output = self._study.wiring.output_of[place[1]]
        return DoubtedAnswer(*self.question(place), self._shown(output, value), self._shown(output, expected))

    def values(self) -> Iterator[ValueShare]:
        votes = self._sample.votes(self._study.sampled_answers)
        for output, values in enumerate(self._values):
            for value, share in enumerate(value_shares(self._sample, output, values).tolist()):
                typical = self._typical(output, values == value, _TYPICAL)
                answers = int(votes[output][value].sum())
                yield ValueShare(self._name(output), self._shown(output, value), share, answers, typical)

    def rivals(self) -> Iterator[Rival]:
        return map(self._rival, self._review.rivals[:_MOST_RIVALS])

    def _rival(self, naming: Naming) -> Rival:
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

"""The data of one call, its answers so far, and the learner that works on them."""

from collections.abc import Mapping, Sequence

import numpy as np

from fiberscope.models.grounding import by_committee, by_groups
from fiberscope.models.grounding.problem import Problem
from fiberscope.models.grounding.sample import Answers, Place, Sample, draw_sample
from fiberscope.models.grounding.settling import Learner
from fiberscope.util import log
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError
from fiberscope.util.progress import announce


class Study:
    """Places here number all the examples. Answers to the spot check are kept from the learner unless it asks too."""

    def __init__(
        self,
        problem: Problem,
        answers: Answers,
        frequencies: Sequence[Array | None],
        spot_places: Sequence[Place],
        seed: int,
        earlier: Mapping[str, Array] | None,
    ) -> None:
        wiring, dealt, evidence = problem.wiring, problem.dealt, problem.evidence
        self.task, self.wiring, self.dealt, self.evidence = problem.task, wiring, dealt, evidence
        self.answers, self.spot_places, self.seed = dict(answers), spot_places, seed
        self.is_grouped = by_groups.can_be_grouped(wiring)
        self._identity = np.array([problem.inputs_digest, f"{problem.rules_digest} {seed}"])
        if earlier and earlier["identity"][0] != self._identity[0]:
            raise TaskError("earlier: that grounding is of other inputs")
        self._withheld = set(spot_places) - set(map(tuple, earlier["used"].tolist() if earlier else ()))
        annotated = {example for example, _ in self.used}
        if earlier and (earlier["identity"][1] != self._identity[1] or annotated - set(earlier["examples"].tolist())):
            earlier = None
        if earlier:
            self.sample = Sample.from_arrays(wiring, earlier)
        else:
            announce("measuring the inputs")
            dimensions = by_groups.DIMENSIONS if self.is_grouped else by_committee.dimensions(wiring)
            self.sample = draw_sample(wiring, dealt, annotated, dimensions, np.random.default_rng(seed))
        log.note(
            f"studying {len(self.sample):,} of {len(dealt):,} examples, {'from earlier work' if earlier else 'afresh'}"
        )
        learner = by_groups.ByGroups if self.is_grouped else by_committee.ByCommittee
        self.sampled_evidence = evidence.of_examples(self.sample.examples)
        self.learner: Learner = learner(self.sample, self.sampled_evidence, frequencies, seed, earlier)

    @property
    def used(self) -> dict[Place, int]:
        return {place: value for place, value in self.answers.items() if place not in self._withheld}

    @property
    def sampled_answers(self) -> dict[Place, int]:
        numbers = self.sample.examples.searchsorted
        return {(int(numbers(example)), concept): value for (example, concept), value in self.used.items()}

    @property
    def open_spot_places(self) -> list[Place]:
        return [place for place in dict.fromkeys(self.spot_places) if place not in self.answers]

    def questions(self, most: int | None) -> list[Place]:
        """About so many inputs, or else those that are worth asking before learning again."""
        while True:
            self.learner.learn(self.sampled_answers)
            found = self.learner.questions(self.learner.round_size() if most is None else most)
            places = [(int(self.sample.examples[example]), concept) for example, concept in found]
            self._withheld.difference_update(places)
            if self.answers.keys().isdisjoint(places):
                return places

    def as_arrays(self) -> dict[str, Array]:
        own = {"identity": self._identity, "used": np.array(list(self.used), dtype=int).reshape(-1, 2)}
        return own | self.sample.as_arrays() | self.learner.as_arrays()

"""A bound on the accuracy of a grounding that assumes nothing about the inputs: a binomial test on random places."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv

from fiberscope.models.grounding.sample import CANNOT_TELL, Answers, Place
from fiberscope.results.groundings import SpotCheck
from fiberscope.util.arrays import Array

CONFIDENCE = 0.95

_LEAST_SETTLED_ACCURACY = 0.95


def draw_places(size: int, is_present: Array, seed: int) -> list[Place]:
    """Independent draws, so a place can come twice. A larger check starts with the places of a smaller one."""
    places = np.flatnonzero(is_present)
    drawn = np.random.default_rng([seed, *is_present.shape]).random(size) * len(places)
    return [divmod(place, is_present.shape[1]) for place in places[drawn.astype(int)].tolist()]


def spot_check(places: Sequence[Place], answers: Answers, indices: Array) -> SpotCheck:
    """The bound is Clopper and Pearson's."""
    answered = [place for place in places if place in answers]
    right = sum(bool(answers[place] == indices[place]) for place in answered)
    bound = None
    if len(answered) == len(places):
        bound = float(betaincinv(right, len(places) - right + 1, 1 - CONFIDENCE)) if right else 0.0
    return SpotCheck(len(places), len(answered), right, CONFIDENCE, bound)


def refutes(places: Sequence[Place], answers: Answers, indices: Array) -> bool:
    """Whether the answers so far show more errors than a settled grounding may have."""
    told = [answers[place] == indices[place] for place in places if answers.get(place, CANNOT_TELL) != CANNOT_TELL]
    right, wrong = sum(told), len(told) - sum(told)
    return bool(wrong and betaincinv(right + 1, wrong, CONFIDENCE) < _LEAST_SETTLED_ACCURACY)

"""Counting on the full support, where the admissible maps are a group's elements, each with its own weight."""

import numpy as np

from fiberscope.engines.per_head.search.problem import Problem, orders_of
from fiberscope.engines.per_head.symmetry.group import Group
from fiberscope.engines.per_head.symmetry.invariants import refined
from fiberscope.engines.per_head.symmetry.stabiliser import Stabiliser
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TooLarge
from fiberscope.util.turns import Attempt, Steps, patiently

_MOST_ENTRIES = 30_000_000


def count_by_cosets(problem: Problem, label_colours: list[int]) -> Attempt:
    """Fix the image of one point after another, and merge prefixes whose completions are the same coset."""
    settled = {head for block in problem.settled_blocks for head in block}
    in_place = [point if point in settled else -1 for point in range(len(label_colours))]
    group = Group(problem.space, refined(problem.space, label_colours, in_place))
    yield from patiently(group.complete)
    transversals = yield from _transversals(group)
    frontier = {b"": (np.arange(len(group.base), dtype=np.int32), 1)}
    for point, choices in enumerate(problem.choices):
        following: dict[bytes, tuple[Array, int]] = {}
        for element, ways in frontier.values():
            for child in element[transversals[point]] if point in transversals else [element]:
                if weight := choices.get(int(child[point]), 0):
                    least = _least(child, point, transversals) if point in transversals else child
                    key = least[point + 1 :].tobytes()
                    following[key] = least, ways * weight + following.get(key, (least, 0))[1]
            if len(following) * (len(element) + 50) > _MOST_ENTRIES:
                raise TooLarge("the symmetries have too many cosets to hold")
            yield 1
        frontier = following
    return orders_of(problem.settled_blocks) * sum(ways for _, ways in frontier.values())


def _transversals(group: Group) -> Steps[dict[int, Array]]:
    """For each point with a larger orbit: elements that fix all earlier points, one for each of its images."""
    stabiliser, size = Stabiliser(group.generators), len(group.base)
    transversals, entries = {}, 0
    for point in range(size):
        orbit = stabiliser.orbit(point)
        stabiliser.hold(point)
        if len(orbit) == 1:
            continue
        entries += len(orbit) * size
        if entries > _MOST_ENTRIES:
            raise TooLarge("the symmetries are too many to write out")
        elements = {point: np.arange(size, dtype=np.int32)}
        for image, (earlier, number) in list(orbit.items())[1:]:
            generator = np.arange(size, dtype=np.int32)
            generator[list(group.generators[number])] = list(group.generators[number].values())
            elements[image] = generator[elements[earlier]]
        transversals[point] = np.array(list(elements.values()))
        yield 1
    return transversals


def _least(element: Array, after: int, transversals: dict[int, Array]) -> Array:
    """The least element that agrees with this one up to the point `after`."""
    for point, elements in transversals.items():
        if point > after:
            element = element[elements[element[elements[:, point]].argmin()]]
    return element

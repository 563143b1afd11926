"""Colours of points that every symmetry keeps, so that most exchanges are refuted without search."""

from collections.abc import Hashable, Sequence

import numpy as np

from fiberscope.arrays import Array
from fiberscope.clock import check_time
from fiberscope.knowledge.diagram import Diagram
from fiberscope.knowledge.operators import number_values
from fiberscope.search.space import Space

_PRIME = 2**31 - 1


def label_colours(space: Space) -> list[int]:
    """Two points differ in colour if the labels are distributed differently given each of them."""
    given: list[list[Hashable]] = [[] for _ in space.head_of_point]
    place = [0] * len(space.slots)  # of a slot among those of its head
    for slot in range(1, len(place)):
        place[slot] = place[slot - 1] + 1 if space.head_of_slot[slot] == space.head_of_slot[slot - 1] else 0
    for label, diagram in enumerate(space.diagrams):
        for slot, digests in sorted(_digests(diagram).items()) if diagram else ():
            for point, digest in zip(space.points_of(space.head_of_slot[slot]), digests.tolist(), strict=True):
                given[point].append((label, place[slot], digest))
    shapes = [head.shape if space.architecture.wired else number for number, head in enumerate(space.heads)]
    return refined(space, [shapes[head] for head in space.head_of_point], list(map(tuple, given)))


def refined(space: Space, *colourings: Sequence[Hashable]) -> list[int]:
    """The colours that tell apart whatever one of the colourings does. A head and its classes colour each other."""
    colours = number_values(zip(*colourings, strict=True))[0].tolist()
    of_head = [(colours[h], *sorted(colours[p] for p in space.points_of(h))) for h in range(len(space.heads))]
    head_colours = number_values(of_head)[0].tolist()
    keys = ((point < len(of_head), head_colours[head], colours[point]) for point, head in enumerate(space.head_of_point))
    return list(number_values(keys)[0].tolist())


def _digests(diagram: Diagram) -> dict[int, Array]:
    """For each variable and value, the expected value of a fixed random code of the label, modulo a prime."""
    shares = [pow(layer.shape[1], -1, _PRIME) for layer in diagram.layers]
    above = [np.ones(1, dtype=np.int64)]
    for level, layer in enumerate(diagram.layers):
        check_time()
        mass = np.zeros(diagram.width(level + 1), dtype=np.int64)
        np.add.at(mass, layer.ravel(), above[-1].repeat(layer.shape[1]))
        above.append(mass % _PRIME * shares[level] % _PRIME)
    below = np.random.default_rng(0).integers(_PRIME, size=len(diagram.values))
    digests = {}
    for level in reversed(range(len(diagram.layers))):
        through = below[diagram.layers[level]]
        digests[diagram.variables[level]] = (through * above[level][:, None] % _PRIME).sum(axis=0) % _PRIME
        below = through.sum(axis=1) % _PRIME * shares[level] % _PRIME
    return digests

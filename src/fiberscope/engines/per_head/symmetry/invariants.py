"""Colours of points that every symmetry keeps, so that most exchanges are refuted without search."""

from collections.abc import Hashable, Sequence

import numpy as np

from fiberscope.engines.per_head.search.space import Space
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.algebra import is_sum_of_leaves
from fiberscope.logic.expressions.operators import number_values
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time

_PRIME = 2**31 - 1


def label_colours(space: Space) -> list[int]:
    """Two points differ in colour if the labels are distributed differently given each of them."""
    shapes = [head.shape if space.architecture.wired else number for number, head in enumerate(space.heads)]
    digests = Refiner(space).step(np.zeros(len(space.head_of_point), dtype=np.int64))
    # A plain sum needs no diagram: a symmetry keeps what each value adds to the least of its slot.
    added: list[list[Hashable]] = [[] for _ in space.head_of_point]
    for number, label in enumerate(space.labels):
        for term in sorted(label.operands, key=lambda term: term.scope) if is_sum_of_leaves(label) else ():
            if term.variable is not None:
                for point, value in zip(space.points_of(space.head_of_slot[term.variable]), term.values, strict=True):
                    added[point].append((number, value - term.range.low))
    return refined(space, [shapes[head] for head in space.head_of_point], digests.tolist(), list(map(tuple, added)))


def refined(space: Space, *colourings: Sequence[Hashable]) -> list[int]:
    """The colours that tell apart whatever one of the colourings does. A head and its classes colour each other."""
    colours = number_values(zip(*colourings, strict=True))[0].tolist()
    of_head = [(colours[h], *sorted(colours[p] for p in space.points_of(h))) for h in range(len(space.heads))]
    head_colours = number_values(of_head)[0].tolist()
    keys = (
        (point < len(of_head), head_colours[head], colours[point]) for point, head in enumerate(space.head_of_point)
    )
    return list(number_values(keys)[0].tolist())


def mix(first: Array, second: Array | int) -> Array:
    """A hash of two numbers below the prime."""
    mixed = (first * 1_103_515_245 + second + 12_345) % _PRIME
    mixed = (mixed ^ (mixed >> 15)) * 1_664_525_007 % _PRIME
    return np.asarray((mixed ^ (mixed >> 13)) * 2_015_177_813 % _PRIME)


class Refiner:
    """Colour refinement. A symmetry that takes one colouring to another also takes their refinements so.

    Colours are hashes. A collision can only leave two points alike, never set apart two that a symmetry exchanges.
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self._head_of_point = np.array(space.head_of_point)
        self._points = [slice(*space.first_point[head : head + 2]) for head in space.head_of_slot]
        self._places = [place for head in space.heads for place in range(len(head.slots))]

    def stable(self, colours: Array) -> Array:
        distinct = 0
        while (now := len(set(colours.tolist()))) > distinct:
            colours, distinct = self.step(colours), now
        return colours

    def step(self, colours: Array) -> Array:
        """Weigh each value by its colour, and recolour it by the weighted labels of the states that have it."""
        heads = len(self._space.heads)
        colours = mix(colours, colours[self._head_of_point])
        by_place = [mix(colours, place) for place in range(max(self._places) + 1)]
        weights = [by_place[place][points] for place, points in zip(self._places, self._points, strict=True)]
        seen = np.zeros_like(colours)
        for label, diagram in enumerate(self._space.diagrams):
            for slot, digest in _digests(diagram, weights, label).items() if diagram else ():
                seen[self._points[slot]] += digest * (1 + self._places[slot] ** 3) % _PRIME
        colours = mix(colours, seen % _PRIME)
        np.add.at(seen, self._head_of_point[heads:], colours[heads:])
        colours[:heads] = mix(colours[:heads], seen[:heads] % _PRIME)
        return colours


def _digests(diagram: Diagram, weights: Sequence[Array], salt: int) -> dict[int, Array]:
    """For each variable and value, the sum over paths through it of the other weights times a hash of the label."""
    above = [np.ones(1, dtype=np.int64)]
    for level, (variable, layer) in enumerate(zip(diagram.variables, diagram.layers, strict=True)):
        check_time()
        mass = np.zeros(diagram.width(level + 1), dtype=np.int64)
        np.add.at(mass, layer.ravel(), (above[-1][:, None] * weights[variable] % _PRIME).ravel())
        above.append(mass % _PRIME)
    below = mix(np.arange(len(diagram.values)), salt)
    digests = {}
    for variable, layer, mass in zip(diagram.variables[::-1], diagram.layers[::-1], above[-2::-1], strict=True):
        through = below[layer]
        digests[variable] = (through * mass[:, None] % _PRIME).sum(axis=0) % _PRIME
        below = (through * weights[variable] % _PRIME).sum(axis=1) % _PRIME
    return digests

"""Orbits under those generators that leave a changing set of points in place."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

Permutation: TypeAlias = dict[int, int]  # only the points that move


class Stabiliser:
    """The generators that fix the held points span a subgroup of their stabiliser, and any subgroup is sound."""

    def __init__(self, generators: Iterable[Permutation] = ()) -> None:
        self.generators: list[Permutation] = []
        self._moving: defaultdict[int, list[int]] = defaultdict(list)
        self._held: defaultdict[int, int] = defaultdict(int)
        self._objections: list[int] = []  # for each generator, the holds on points that it moves
        for generator in generators:
            self.add(generator)

    def add(self, generator: Permutation) -> None:
        for point in generator:
            self._moving[point].append(len(self.generators))
        self.generators.append(generator)
        self._objections.append(sum(self._held[point] for point in generator))

    def hold(self, point: int) -> None:
        self._change(point, 1)

    def release(self, point: int) -> None:
        self._change(point, -1)

    def is_held(self, point: int) -> bool:
        return self._held[point] > 0

    @property
    def is_trivial(self) -> bool:
        return 0 not in self._objections

    def orbit(self, point: int) -> dict[int, tuple[int, int]]:
        """Each point of the orbit, with the earlier point and the generator that lead to it."""
        reached, queue = {point: (point, -1)}, [point]
        for current in queue:
            for number in self._moving[current]:
                if not self._objections[number] and (image := self.generators[number][current]) not in reached:
                    reached[image] = current, number
                    queue.append(image)
        return reached

    def _change(self, point: int, holds: int) -> None:
        self._held[point] += holds
        for number in self._moving[point]:
            self._objections[number] += holds

"""Finds a symmetry by individualisation and refinement, as graph isomorphism programs do."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fiberscope.arrays import Array
from fiberscope.search.space import Space
from fiberscope.symmetry.invariants import Refiner, mix
from fiberscope.symmetry.stabiliser import Permutation


class Matcher:
    def __init__(self, space: Space, colours: Sequence[int], is_symmetry: Callable[[Permutation], bool]) -> None:
        self._space, self._colours, self._is_symmetry = space, np.array(colours), is_symmetry
        self._refiner = Refiner(space)

    def find(self, fixed: Sequence[int], point: int, images: Iterable[int]) -> Permutation | None:
        """A symmetry that keeps the colours and the fixed points, and takes `point` to one of `images`."""
        colours = self._colours.copy()
        colours[list(fixed)] = len(colours) + np.arange(len(fixed))
        colours = self._refiner.stable(colours)

        def is_wanted(permutation: Permutation) -> bool:
            return point in permutation and permutation[point] in wanted and permutation.keys().isdisjoint(fixed)

        wanted = [image for image in images if colours[image] == colours[point]]
        stack = [(self._marked(colours, point), colours, point, wanted[::-1])] if wanted else []
        while stack:
            left, before, marked, options = stack[-1]
            if not options:
                stack.pop()
                continue
            right = self._marked(before, options.pop())
            if (np.sort(left) != np.sort(right)).any():
                continue
            guess = _pair_up(left, right)
            if is_wanted(guess) and self._is_symmetry(guess):
                return guess
            if (following := self._undecided(left, marked)) is not None:
                options = np.flatnonzero(right == left[following])[::-1].tolist()
                stack.append((self._marked(left, following), right, following, options))
        return None

    def _marked(self, colours: Array, point: int) -> Array:
        return self._refiner.stable(mix(colours, np.arange(len(colours)) == point))

    def _undecided(self, colours: Array, near: int) -> int | None:
        """A point that shares its colour, if possible a class of the head last worked on."""
        _, cell, sizes = np.unique(colours, return_inverse=True, return_counts=True)
        shared = np.flatnonzero(sizes[cell] > 1).tolist()
        nearby = self._space.points_of(self._space.head_of_point[near])
        return min(shared, key=lambda point: (point not in nearby, point < len(self._space.heads)), default=None)


def _pair_up(left: Array, right: Array) -> Permutation:
    """Match equal colours, leaving in place every point that can stay."""
    moving = np.flatnonzero(left != right)
    sources, images = (moving[side[moving].argsort(kind="stable")].tolist() for side in (left, right))
    return dict(zip(sources, images, strict=True))

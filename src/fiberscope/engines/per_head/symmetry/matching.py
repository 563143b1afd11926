"""Finds a symmetry by individualisation and refinement, as graph isomorphism programs do."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fiberscope.engines.per_head.search.space import Space
from fiberscope.engines.per_head.symmetry.invariants import Refiner, mix
from fiberscope.engines.per_head.symmetry.stabiliser import Permutation, Stabiliser
from fiberscope.util.arrays import Array, distinct


class Matcher:
    def __init__(self, space: Space, colours: Sequence[int], is_symmetry: Callable[[Permutation], bool]) -> None:
        self._space, self._colours, self._is_symmetry = space, np.array(colours), is_symmetry
        self._refiner = Refiner(space)

    def find(
        self, fixed: Sequence[int], point: int, images: Iterable[int], known: Sequence[Permutation]
    ) -> Permutation | None:
        """A symmetry that keeps the colours and the fixed points, and takes `point` to one of `images`.

        Choices that `known` symmetries exchange succeed or fail together, so one of them is tried.
        """
        colours = self._colours.copy()
        colours[list(fixed)] = len(colours) + np.arange(len(fixed))
        colours = self._refiner.stable(colours)

        def is_wanted(permutation: Permutation) -> bool:
            return point in permutation and permutation[point] in wanted and permutation.keys().isdisjoint(fixed)

        wanted = [image for image in images if colours[image] == colours[point]]
        held = {*fixed, point}
        known = [symmetry for symmetry in known if held.isdisjoint(symmetry)]
        stack = [(self._marked(colours, point), colours, point, wanted[::-1], known)] if wanted else []
        while stack:
            left, before, marked, options, known = stack[-1]
            if not options:
                stack.pop()
                continue
            right = self._marked(before, chosen := options.pop())
            if known:
                alike = Stabiliser(known).orbit(chosen)
                options[:] = [option for option in options if option not in alike]
            if (np.sort(left) != np.sort(right)).any():
                continue
            guess = _pair_up(left, right)
            if is_wanted(guess) and self._is_symmetry(guess):
                return guess
            if (following := self._undecided(left, marked, len(distinct(before)))) is not None:
                options = np.flatnonzero(right == left[following])[::-1].tolist()
                left_over = [symmetry for symmetry in known if chosen not in symmetry]
                stack.append((self._marked(left, following), right, following, options, left_over))
        return None

    def _marked(self, colours: Array, point: int) -> Array:
        return self._refiner.stable(mix(colours, np.arange(len(colours)) == point))

    def _undecided(self, colours: Array, near: int, colours_before: int) -> int | None:
        """A point that shares its colour: of the head last worked on, or if that told nothing, of one least known.

        In a Latin square nothing follows until several heads each have a marked point.
        """
        _, cell, sizes = np.unique(colours, return_inverse=True, return_counts=True)
        space, is_shared = self._space, sizes[cell] > 1
        shared, heads = np.flatnonzero(is_shared).tolist(), len(space.heads)
        if near >= heads and len(sizes) <= colours_before + 1:
            known = np.bincount(space.head_of_point, ~is_shared).tolist()
            return min(shared, key=lambda point: (point < heads, known[space.head_of_point[point]]), default=None)
        nearby = space.points_of(space.head_of_point[near])
        return min(shared, key=lambda point: (point not in nearby, point < heads), default=None)


def _pair_up(left: Array, right: Array) -> Permutation:
    """Match equal colours, leaving in place every point that can stay."""
    moving = np.flatnonzero(left != right)
    sources, images = (moving[side[moving].argsort(kind="stable")].tolist() for side in (left, right))
    return dict(zip(sources, images, strict=True))

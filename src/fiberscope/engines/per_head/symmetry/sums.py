"""What labels that are sums say of a symmetry that leaves the heads in place.

Two states that differ in one slot show that it shifts what a head adds to a sum by the same amount for all its points.
"""

from collections.abc import Iterable, Iterator

from fiberscope.engines.per_head.search.linear import lone_terms
from fiberscope.engines.per_head.search.space import Space
from fiberscope.engines.per_head.symmetry.stabiliser import Permutation
from fiberscope.logic.expressions.operators import Value


class Shifts:
    def __init__(self, space: Space) -> None:
        self._space = space
        # For each point: what it adds to each sum, in the slots that no other term of that sum reads.
        self.added: list[list[Value]] = [[] for _ in space.head_of_point]
        for label in space.labels:
            for term in lone_terms(label):
                points = space.points_of(space.head_of_slot[term.variables[0]])
                for point, value in zip(points, term.values, strict=True):
                    self.added[point].append(value)
        op = space.labels[0].op if len(space.labels) == 1 else None
        self.modulus: int = op.parameters[0] if op and op.name == "sum_modulo" else 0

    def guesses(self, point: int, image: int, heads: Iterable[int]) -> Iterator[Permutation]:
        """Under one modular sum: the shift that takes the point to its image, and one of `heads` to make up for it."""
        if len(self.added[point]) != 1:
            return
        amount = self.added[image][0] - self.added[point][0]
        if own := self._shift(self._space.head_of_point[point], amount):
            yield from (own | other for head in heads if (other := self._shift(head, -amount)))

    def _shift(self, head: int, amount: int) -> Permutation | None:
        points = self._space.points_of(head)
        if len(self.added[points[0]]) != 1:
            return None
        point_of = {self.added[point][0]: point for point in points}
        moved = {point: point_of.get((value + amount) % self.modulus, point) for value, point in point_of.items()}
        return moved if len(moved) == len(points) and all(point != moved[point] for point in points) else None

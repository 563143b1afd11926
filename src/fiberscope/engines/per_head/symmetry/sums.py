"""What labels that are sums say of a symmetry that leaves the heads in place.

Two states that differ in one slot show that it shifts what a head adds to a sum by the same amount for all its points.
"""

from collections.abc import Sequence

import numpy as np

from fiberscope.engines.per_head.search.linear import lone_terms
from fiberscope.engines.per_head.search.space import Space
from fiberscope.engines.per_head.symmetry.stabiliser import Permutation
from fiberscope.logic.expressions.operators import Value
from fiberscope.logic.solvers.elimination import MOST_COLUMNS, PRIME
from fiberscope.util.arrays import Array
from fiberscope.util.turns import finish


class Shifts:
    def __init__(self, space: Space) -> None:
        self._space = space
        op = space.labels[0].op if space.labels else None
        is_modular = op and op.name == "sum_modulo" and all(label.op is op for label in space.labels)
        self.modulus: int = op.parameters[0] if op and is_modular and op.parameters[0] <= PRIME else 0
        # For each point: what it adds to each sum, in the slots that no other term of that sum reads.
        self.added: list[list[Value]] = [[] for _ in space.head_of_point]
        self._remainders = np.zeros((len(self.added), len(space.labels) if self.modulus else 0), dtype=np.int64)
        self._steps: dict[int, Array | None] = {}
        for number, label in enumerate(space.labels):
            for term in lone_terms(label):
                points = space.points_of(space.head_of_slot[term.variables[0]])
                for point, value in zip(points, term.values, strict=True):
                    self.added[point].append(value)
                if self.modulus:
                    self._remainders[points, number] += term.values

    def guess(self, point: int, image: int, heads: Sequence[int]) -> Permutation | None:
        """Under a modulus: the shift that takes the point to its image, and shifts of `heads` that make up for it."""
        from fiberscope.logic.solvers.congruences import solve

        amounts = self._remainders[image] - self._remainders[point]
        guess = self._shift(self._space.head_of_point[point], amounts)
        steps = {head: step for head in heads[:MOST_COLUMNS] if (step := self._step(head)) is not None}
        if guess is None or not steps:
            return guess
        multiples = finish(solve(np.column_stack(list(steps.values())), -amounts, self.modulus))
        for (head, step), times in zip(steps.items(), multiples.point.astype(int) if multiples else (), strict=False):
            guess |= (self._shift(head, times * step) or {}) if times else {}
        return guess if multiples else None

    def _step(self, head: int) -> Array | None:
        """The amounts of the head's first shift, if it has one."""
        if head not in self._steps:
            own = self._remainders[self._space.points_of(head)]
            self._steps[head] = next((step for step in own[1:] - own[0] if self._shift(head, step)), None)
        return self._steps[head]

    def _shift(self, head: int, amounts: Array) -> Permutation | None:
        points = self._space.points_of(head)
        before, after = (((self._remainders[points] + own) % self.modulus).tolist() for own in (0, amounts))
        point_of = dict(zip(map(tuple, before), points, strict=True))
        moved = {point: point_of.get(tuple(own), point) for point, own in zip(points, after, strict=True)}
        return moved if len(point_of) == len(points) and all(point != moved[point] for point in points) else None

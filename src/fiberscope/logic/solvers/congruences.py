"""The solutions of linear equations modulo any number, as a point and the directions in which it can move."""

import math
from typing import NamedTuple

import numpy as np

from fiberscope.logic.solvers.elimination import BLOCK, Echelon, reduced
from fiberscope.util.arrays import Array
from fiberscope.util.turns import Steps


class Coset(NamedTuple):
    """The `size` points `point + multiples @ directions`. All are reached by equally many choices of the multiples.

    The arrays hold whole numbers as floats, as in `elimination.py`.
    """

    point: Array
    directions: Array
    size: int
    modulus: int

    @property
    def is_fixed(self) -> Array:
        """For each unknown, whether all points agree on it."""
        return np.asarray(~self.directions.any(axis=0))

    def with_value(self, unknown: int, value: int) -> "Coset | None":
        return _with_equation(self, (np.arange(len(self.point)) == unknown).astype(float), value)

    def where(self, matrix: Array, right: Array) -> Steps["Coset | None"]:
        """The points with `matrix @ point == right`, or None if there is none."""
        modulus, matrix = self.modulus, (matrix % self.modulus).astype(float)
        left = reduced(matrix @ self.directions.T, modulus)
        multiples = yield from solve(left, reduced(right - matrix @ self.point, modulus), modulus)
        if multiples is None:
            return None
        directions = reduced(multiples.directions @ self.directions, modulus)
        point = reduced(self.point + multiples.point @ self.directions, modulus)
        size = self.size * multiples.size // modulus ** len(self.directions)
        return Coset(point, directions[directions.any(axis=1)], size, modulus)


def solve(matrix: Array, right: Array, modulus: int) -> Steps[Coset | None]:
    """None if there is no solution."""
    unknowns = matrix.shape[1]
    echelon = Echelon(unknowns, modulus)
    for start in range(0, len(matrix), BLOCK):
        echelon.add(np.column_stack([matrix[start : start + BLOCK], right[start : start + BLOCK]]))
        if not echelon.is_consistent:
            return None
        yield 1
    coset: Coset | None = Coset(*echelon.solutions(), modulus ** (unknowns - echelon.rank), modulus)
    for equation in echelon.set_aside:
        coset = coset and _with_equation(coset, equation[:-1].astype(float), int(equation[-1]))
        yield 1
    return coset


def _with_equation(coset: Coset, left: Array, right: int) -> Coset | None:
    """Euclid's algorithm recombines the directions until only one of them changes the left side."""
    modulus, directions = coset.modulus, coset.directions
    changes = directions @ left % modulus
    missing = (right - int(coset.point @ left)) % modulus
    if not changes.any():
        return None if missing else coset
    while True:
        least = int(np.where(changes > 0, changes, modulus).argmin())
        times = changes // changes[least]
        times[least] = 0
        changes -= times * changes[least]
        directions = reduced(directions - np.outer(times, directions[least]), modulus)
        if np.count_nonzero(changes) == 1:
            break
    common = math.gcd(int(changes[least]), modulus)
    if missing % common:
        return None
    period = modulus // common
    multiple = missing // common * pow(int(changes[least]) // common, -1, period) % period
    point = reduced(coset.point + multiple * directions[least], modulus)
    directions[least] = reduced(period * directions[least], modulus)
    return Coset(point, directions[directions.any(axis=1)], coset.size // period, modulus)

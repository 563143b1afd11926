"""Gaussian elimination modulo a number, a block of rows at a time.

Numbers are held as floats, so that most of the work is matrix products. None reaches 2^53, so all of it is exact.
"""

import math

import numpy as np

from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time

PRIME = 1_048_573  # below 2^20
MOST_COLUMNS = 2048  # so many products below 2^40 add up to less than 2^52
BLOCK = 48


class Echelon:
    """Equations in reduced row echelon form. The last column is the right-hand side.

    Only a unit can be a pivot. Under a modulus that is not prime, an equation that has none goes to `set_aside`.
    """

    def __init__(self, columns: int, modulus: int = PRIME) -> None:
        assert columns <= MOST_COLUMNS
        assert modulus <= PRIME
        self._modulus = modulus
        self.is_consistent = True
        self.set_aside: list[Array] = []
        self._pivots = np.zeros(0, dtype=np.intp)
        self._free = np.arange(columns + 1)
        self._body = np.zeros((0, columns + 1))  # the free columns alone

    @property
    def rank(self) -> int:
        return len(self._pivots)

    def add(self, equations: Array) -> int:
        """Takes integer rows, and gives the number of new pivots."""
        modulus = self._modulus
        block = (equations % modulus).astype(float)
        block = reduced(block[:, self._free] - block[:, self._pivots] @ self._body, modulus)
        rows, columns = [], []
        for row in np.flatnonzero(block.any(axis=1)).tolist():
            equation = block[row]
            nonzero = np.flatnonzero(equation[:-1])
            if not len(nonzero) and equation[-1]:
                self.is_consistent = False
                return 0
            column = next((int(own) for own in nonzero if math.gcd(int(equation[own]), modulus) == 1), None)
            if column is None:
                self.set_aside += [equations[row] % modulus] if len(nonzero) else []
                continue
            unit = reduced(equation * pow(int(equation[column]), -1, modulus), modulus)
            touched = np.flatnonzero(block[:, column])
            block[touched] = reduced(block[touched] - np.outer(block[touched, column], unit), modulus)
            block[row] = unit
            rows.append(row)
            columns.append(column)
        if rows:
            kept = np.delete(np.arange(len(self._free)), columns)
            new = block[rows][:, kept]
            self._body = np.vstack([reduced(self._body[:, kept] - self._body[:, columns] @ new, modulus), new])
            self._pivots, self._free = np.append(self._pivots, self._free[columns]), self._free[kept]
        return len(rows)

    def matrix(self) -> Array:
        whole = np.zeros((len(self._pivots), len(self._pivots) + len(self._free)))
        whole[:, self._free] = self._body
        whole[np.arange(len(self._pivots)), self._pivots] = 1
        return whole

    def solutions(self) -> tuple[Array, Array]:
        """One solution of the equations that have a pivot, and a line for each direction in which it can move."""
        lines = np.zeros((len(self._free), len(self._pivots) + len(self._free)))
        lines[np.arange(len(self._free)), self._free] = 1
        lines[:, self._pivots] = -self._body.T
        return -lines[-1, :-1], lines[:-1, :-1]


def reduced(numbers: Array, modulus: int = PRIME) -> Array:
    """The remainders nearest to 0. A quotient that is rounded the wrong way still leaves a right remainder."""
    return np.asarray(numbers - modulus * np.rint(numbers * (1 / modulus)))


def staircase(matrix: Array, modulus: int) -> Array:
    """Whole-number rows with the same span, each of which starts in a later column than the one before.

    It is far slower than `Echelon`, but every step can be undone, so it needs no units.
    """
    matrix, pivots = matrix % modulus, []
    is_pivot = np.zeros(len(matrix), dtype=bool)
    for column in range(matrix.shape[1]):
        while len(open_rows := np.flatnonzero((matrix[:, column] != 0) & ~is_pivot)):
            check_time()
            units = open_rows[np.gcd(matrix[open_rows, column], modulus) == 1]
            if len(units):
                pivot = units[-1]  # callers put a long row first
                matrix[pivot] = matrix[pivot] * pow(int(matrix[pivot, column]), -1, modulus) % modulus
            else:  # Euclid's algorithm, on rows
                pivot = open_rows[matrix[open_rows, column].argmin()]
            others = np.flatnonzero((matrix[:, column] != 0) & (np.arange(len(matrix)) != pivot))
            times = matrix[others, column] // matrix[pivot, column]
            matrix[others] = (matrix[others] - times[:, None] * matrix[pivot]) % modulus
            if np.count_nonzero(matrix[open_rows, column]) == 1:
                is_pivot[pivot] = True
                pivots.append(pivot)
        if len(pivots) == len(matrix):
            break
    return np.asarray(matrix[pivots])

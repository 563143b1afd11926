"""Gaussian elimination modulo a prime, a block of rows at a time.

Numbers are held as floats, so that most of the work is matrix products. None reaches 2^53, so all of it is exact.
"""

import numpy as np

from fiberscope.util.arrays import Array

PRIME = 1_048_573  # below 2^20
MOST_COLUMNS = 2048  # so many products below 2^40 add up to less than 2^52
BLOCK = 48


class Echelon:
    """Equations in reduced row echelon form. The last column is the right-hand side."""

    def __init__(self, columns: int, prime: int = PRIME) -> None:
        assert columns <= MOST_COLUMNS
        assert prime <= PRIME
        self._prime = prime
        self.is_consistent = True
        self._pivots = np.zeros(0, dtype=np.intp)
        self._free = np.arange(columns + 1)
        self._body = np.zeros((0, columns + 1))  # the free columns alone

    def add(self, equations: Array) -> int:
        """Takes integer rows, and gives the number of those that say something new."""
        prime = self._prime
        block = (equations % prime).astype(float)
        block = reduced(block[:, self._free] - block[:, self._pivots] @ self._body, prime)
        rows, columns = [], []
        for row, equation in enumerate(block):
            nonzero = np.flatnonzero(equation)
            if not len(nonzero):
                continue
            if nonzero[0] == len(equation) - 1:
                self.is_consistent = False
                return 0
            column = int(nonzero[0])
            unit = reduced(equation * pow(int(equation[column]), -1, prime), prime)
            touched = np.flatnonzero(block[:, column])
            block[touched] = reduced(block[touched] - np.outer(block[touched, column], unit), prime)
            block[row] = unit
            rows.append(row)
            columns.append(column)
        if rows:
            kept = np.delete(np.arange(len(self._free)), columns)
            new = block[rows][:, kept]
            self._body = np.vstack([reduced(self._body[:, kept] - self._body[:, columns] @ new, prime), new])
            self._pivots, self._free = np.append(self._pivots, self._free[columns]), self._free[kept]
        return len(rows)

    def matrix(self) -> Array:
        whole = np.zeros((len(self._pivots), len(self._pivots) + len(self._free)))
        whole[:, self._free] = self._body
        whole[np.arange(len(self._pivots)), self._pivots] = 1
        return whole


def reduced(numbers: Array, prime: int = PRIME) -> Array:
    """The remainders nearest to 0. A quotient that is rounded the wrong way still leaves a right remainder."""
    return np.asarray(numbers - prime * np.rint(numbers * (1 / prime)))

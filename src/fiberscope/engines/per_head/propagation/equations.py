"""The equations that the rows imply together, where a sum has one value on each.

A term that is not linear cancels between two rows that give it the same cells. Elimination is modulo a prime, which
can only lose information: what holds of whole numbers holds of their remainders.
"""

import numpy as np

from fiberscope.engines.per_head.propagation.rows import Conflict, Domains, extremes, keep_only
from fiberscope.engines.per_head.propagation.sums import Sum, Sums
from fiberscope.logic.solvers.elimination import BLOCK, MOST_COLUMNS, PRIME, Echelon, reduced
from fiberscope.util.arrays import Array
from fiberscope.util.turns import Steps

_GOLDEN = (5**0.5 - 1) / 2
_IDLE_BLOCKS = 3  # after so many that say nothing new, the remaining rows are left out


class Equations:
    def __init__(self, sums: Sums, matrix: Array) -> None:
        self._cell_of, self._values = sums.cell_of, sums.values % PRIME
        self._matrix, self._right = matrix[:, :-1], matrix[:, -1]
        self._is_used = (self._matrix != 0).astype(np.float32)

    def __len__(self) -> int:
        return len(self._matrix)

    def narrow(self, domains: Domains) -> None:
        """Arc consistency on each equation that has at most two open unknowns."""
        allowed = domains[self._cell_of]
        low, high = extremes(self._values, allowed)
        is_open = low < high
        open_counts = self._is_used @ is_open.astype(np.float32)
        short = np.flatnonzero(open_counts <= 2)
        left_over = reduced(self._right[short] - self._matrix[short] @ np.where(is_open, 0.0, low)).astype(np.int64)
        if left_over[open_counts[short] == 0].any():
            raise Conflict
        left_over, short = left_over[open_counts[short] > 0], short[open_counts[short] > 0]
        if not len(short):
            return
        factors = self._matrix[short] * is_open
        first, last = (factors != 0).argmax(axis=1), factors.shape[1] - 1 - (factors != 0)[:, ::-1].argmax(axis=1)
        lines = np.arange(len(short))
        on_first, on_last = factors[lines, first].astype(np.int64), factors[lines, last].astype(np.int64)
        # Each side's value for each class, with the equation's number in front. A lone unknown is all on the left.
        left = on_first[:, None] * self._values[first] % PRIME + PRIME * lines[:, None]
        right = left_over[:, None] - (on_last * (first != last))[:, None] * self._values[last]
        right = right % PRIME + PRIME * lines[:, None]
        keep_only(domains, self._cell_of[first], _are_among(left, right[allowed[last]]))
        keep_only(domains, self._cell_of[last], _are_among(right, left[allowed[first]]))


def _are_among(keys: Array, known: Array) -> Array:
    known = np.sort(known)
    return np.asarray(known.take(known.searchsorted(keys), mode="clip") == keys)


def derive(sums: Sums, domains: Domains) -> Steps[Equations | None]:
    """None if there are no equations, or too many unknowns."""
    width = len(sums.cell_of)
    if width > MOST_COLUMNS:
        return None
    echelon = Echelon(width)
    for own in (own for own in sums.all if own.linear):
        rows, partners, values = _pairs(own, domains)
        idle = 0
        for start in range(0, len(rows), BLOCK):
            some = slice(start, start + BLOCK)
            left = own.linear_part(rows[some], width) - own.linear_part(partners[some], width) * (
                partners[some, None] >= 0
            )
            block = np.column_stack([left, values[some]])
            idle = 0 if echelon.add(block) else idle + 1
            if not echelon.is_consistent:
                raise Conflict
            if idle == _IDLE_BLOCKS:
                break
            yield 1
    matrix = echelon.matrix()
    return Equations(sums, matrix) if len(matrix) else None


def _pairs(own: Sum, domains: Domains) -> tuple[Array, Array, Array]:
    """Rows on which the sum is known, a partner for each, and the difference of their linear parts.

    The partner is an earlier row whose other terms are the same, or -1 for none if those terms are known.
    """
    (least, most), others, _ = own.bounds(domains, np.arange(len(own)))
    exact = np.flatnonzero(least == most)
    _, first, kind = np.unique(own.kinds()[exact], return_index=True, return_inverse=True)
    partners = np.where((others.low == others.high)[exact], -1, exact[first[kind]])
    order = np.flatnonzero(partners != exact)
    order = order[(order * _GOLDEN % 1).argsort()]  # spread out, since neighbouring rows tend to say the same
    rows, partners = exact[order], partners[order]
    return rows, partners, least[rows] - np.where(partners >= 0, least[partners], others.low[rows])

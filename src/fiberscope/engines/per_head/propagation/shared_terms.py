"""Gives a term on two cells a domain of its own, where many rows share it.

Rows that compare `a * b` with `c * d` say little about the factors, but they put the products in order. That order
narrows a product only if its bounds outlast the row. The new cells follow from the old ones, so no count changes.
"""

from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.propagation.rows import Domains, Rows, keep_only
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply
from fiberscope.logic.expressions.evaluate import on_own_states
from fiberscope.logic.expressions.expression import Expr, leaf, postorder
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.turns import Steps

_FEWEST_ROWS = 4  # that share a term, on average
_MOST_VALUES = 256
_MOST_ENTRIES = 400_000  # of the tables of all copies of a term
_MOST_TERMS = 4


class SharedTerm(NamedTuple):
    """It is read at a slot of its own, after the others."""

    slots: list[int]
    table: Array  # its class, for each class at the two slots
    expr: Expr  # the leaf that stands for it


def share_terms(label: Expr, read: Array, sizes: list[int], first_slot: int) -> tuple[Expr, list[SharedTerm]]:
    """The label with a leaf for each such term. `read` has the cell at each slot of each row."""
    if not label.range.boolean or label.scope.bit_count() <= 2:
        return label, []
    terms: dict[Expr, SharedTerm] = {}
    outer = list(postorder([label], only=lambda node: node.scope.bit_count() > 2))
    for part in dict.fromkeys(part for node in outer for part in node.operands):
        if len(terms) < _MOST_TERMS and _is_worth_a_cell(part, read, sizes):
            codes, values = on_own_states(part, sizes)
            if len(values) <= _MOST_VALUES:
                rising = sorted(values)
                table = np.array([rising.index(value) for value in values])[codes].reshape(sizes[part.variables[0]], -1)
                terms[part] = SharedTerm(part.variables, table, leaf(first_slot + len(terms), rising))
    meaning = {part: term.expr for part, term in terms.items()}
    for node in outer:
        assert node.op
        meaning[node] = apply(node.op, [meaning.get(part, part) for part in node.operands])
    return meaning[label], list(terms.values())


def _is_worth_a_cell(part: Expr, read: Array, sizes: list[int]) -> bool:
    known = part.range
    if part.scope.bit_count() != 2 or known.boolean or known.partial or known.text or part.op is ops.WHEN:
        return False
    if part.op is ops.SUM and not any(term.op for term in part.operands):
        return False  # the linear relaxation says more
    copies, (one, other) = len(group_rows(read[:, part.variables])[0]), part.variables
    return _FEWEST_ROWS * copies <= len(read) and copies * sizes[one] * sizes[other] <= _MOST_ENTRIES


class Definitions(Rows):
    """A row for each copy of a term: its two cells, and the cell that stands for it."""

    def __init__(self, table: Array, cells: Array) -> None:
        self._table, self.cells, self.read, self.bounded = table, cells, cells, None

    def fail(self, rows: Array, states: Array) -> Array:
        return np.asarray(self._table[states[:, 0], states[:, 1]] != states[:, 2])

    def narrow_by_trial(self, domains: Domains, rows: Array) -> Steps[Array]:
        """Arc consistency on the table."""
        (one, other, result), (height, width) = self.cells[rows].T, self._table.shape
        pairs = domains[one, :height, None] & domains[other, None, :width]
        pairs[one == other] &= np.eye(height, width, dtype=bool)
        fitting = pairs & domains[result][:, self._table]
        kept = np.zeros((3, len(rows), domains.shape[1]), dtype=bool)
        kept[0, :, :height], kept[1, :, :width] = fitting.any(axis=2), fitting.any(axis=1)
        which, entries = fitting.reshape(len(rows), -1).nonzero()
        kept[2, which, self._table.take(entries)] = True
        keep_only(domains, np.concatenate([one, other, result]), np.concatenate(kept))
        yield 1
        is_sure = (kept[2].sum(axis=1) == 1) & (fitting == pairs).all(axis=(1, 2))
        return np.asarray(rows[~is_sure])

"""The sums inside the labels, as linear constraints. An unknown is the value of one shape of term at one cell."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.propagation.rows import BoundedRows, Domains, padded
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.expression import scope_of
from fiberscope.logic.intervals import Bounds, Gate
from fiberscope.util.arrays import Array, bits_of, group_rows, renumber

_MOST_ENTRIES = 4_000_000  # further rows are left out, which is sound


class Sum(NamedTuple):
    """On each row, `coefficients @ unknowns[row] + rest` lies from `least` to `most`.

    The rest is what is not linear. It lies from `rest_low` to `rest_high`, and is the same on rows of one `kind`.
    """

    unknowns: Array
    coefficients: Array
    least: Array
    most: Array
    rest_low: Array
    rest_high: Array
    kind: Array
    # Bounds on the linear part of some rows within narrower domains; None if those cannot be tighter.
    refresh: Callable[[Domains, Array], tuple[Array, Array]] | None

    def matrix(self, rows: Array, width: int) -> Array:
        matrix = np.zeros((len(rows), width), dtype=np.int64)
        np.add.at(matrix, (np.arange(len(rows))[:, None], self.unknowns[rows]), self.coefficients)
        return matrix


class Sums:
    """They hold for every map within the domains that they were made from."""

    def __init__(self, labels: Sequence[BoundedRows | None], live: Sequence[Array], domains: Domains) -> None:
        self._shapes: dict[tuple[int, ...], int] = {}
        self._cells = len(domains)
        found = []
        for label, rows in zip(labels, live, strict=True):
            gates = [gate for gate in label.intervals.gates if gate.op is ops.SUM] if label else []
            if label and gates and len(rows):
                rows = rows[: _MOST_ENTRIES // label.intervals.lines + 1]
                can, must = label.bounds(domains, rows)
                found += [self._sum_of(label, rows, gate, can, must) for gate in gates]
        found = [own for own in found if own.unknowns.size]
        keys = np.concatenate([np.zeros(0, dtype=int), *(own.unknowns.ravel() for own in found)])
        used = renumber(keys, len(self._shapes) * self._cells)[0]
        self.all = [own._replace(unknowns=used.searchsorted(own.unknowns)) for own in found]
        self.cell_of = used % self._cells
        self.values = padded(list(self._shapes), domains.shape[1])[used // self._cells]  # by unknown and class

    def _sum_of(self, label: BoundedRows, rows: Array, gate: Gate, can: Bounds, must: Bounds) -> Sum:
        nodes, leaves = label.intervals.nodes, len(label.intervals.leaves)
        cells = label.cells[rows]
        linear, rest = [n for n in gate.operands if n < leaves], [n for n in gate.operands if n >= leaves]
        unknowns, coefficients, offset = np.empty((len(rows), len(linear)), dtype=np.intp), [], 0
        for position, term in enumerate(nodes[line] for line in linear):
            changes = [value - term.values[0] for value in term.values]
            coefficient = math.gcd(*changes) * (1 if next(filter(None, changes)) > 0 else -1)
            shape = self._shapes.setdefault(tuple(change // coefficient for change in changes), len(self._shapes))
            unknowns[:, position] = shape * self._cells + cells[:, term.variable]
            coefficients.append(coefficient)
            offset += term.values[0]
        rest_low, rest_high = can.low[rest].sum(axis=0), can.high[rest].sum(axis=0)
        read = cells[:, bits_of(scope_of(nodes[line] for line in rest))]
        kind = group_rows(read)[1] if read.size else np.zeros(len(rows), dtype=np.intp)
        least, most = must.low[gate.line] - offset, must.high[gate.line] - offset

        def refresh(domains: Domains, positions: Array) -> tuple[Array, Array]:
            can, must = label.bounds(domains, rows[positions])
            low, high = (
                must.low[gate.line] - can.high[rest].sum(axis=0),
                must.high[gate.line] - can.low[rest].sum(axis=0),
            )
            return low - offset, high - offset

        # A linear sum, at most compared with a constant, is bounded by its label alone.
        others = [own for own in label.intervals.gates if own is not gate]
        is_plain = not read.size and len(others) <= 1 and all(own.op.name == "compare" for own in others)
        factors = np.array(coefficients, dtype=np.int64)
        return Sum(unknowns, factors, least, most, rest_low, rest_high, kind, None if is_plain else refresh)

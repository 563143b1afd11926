"""The sums inside the labels, as linear constraints. An unknown is the value of one shape of term at one cell."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.propagation.rows import BoundedRows, Domains, padded
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.expression import Expr, scope_of
from fiberscope.logic.intervals import Bounds, Gate
from fiberscope.util.arrays import Array, bits_of, connected_components, distinct, group_rows, renumber

_MOST_ENTRIES = 4_000_000  # further rows are left out, which is sound
_MOST_PRODUCTS = 2  # each doubles the inequalities of a row

Shape = tuple[int, ...]


class Term(NamedTuple):
    """A leaf on each row: `coefficient * unknown + offset`."""

    unknowns: Array
    coefficient: int
    offset: int

    def bounds(self, rows: Array, unknowns: Bounds) -> Bounds:
        ends = [self.coefficient * end[self.unknowns[rows]] + self.offset for end in unknowns]
        return Bounds(*ends) if self.coefficient > 0 else Bounds(*ends[::-1])

    def add_to(self, matrix: Array, rows: Array, times: Array | int) -> Array | int:
        """Gives what its offset then adds."""
        matrix[np.arange(len(rows)), self.unknowns[rows]] += times * self.coefficient
        return times * self.offset


class Sum:
    """One sum on some rows of one label: linear terms, products of two leaves, and a rest that is only bounded.

    `rows` in its methods are positions among those rows.
    """

    def __init__(self, label: BoundedRows, rows: Array, gate: Gate, shapes: dict[Shape, int], cells: int) -> None:
        self._label, self._rows, self._line, nodes = label, rows, gate.line, label.intervals.nodes

        def term(leaf: Expr, times: int = 1) -> Term:
            changes = [value - leaf.values[0] for value in leaf.values]
            coefficient = math.gcd(*changes) * (1 if next(filter(None, changes)) > 0 else -1)
            shape = shapes.setdefault(tuple(change // coefficient for change in changes), len(shapes))
            unknowns = shape * cells + label.cells[rows, leaf.variables[0]].astype(np.intp)
            return Term(unknowns, times * coefficient, times * leaf.values[0])

        leaves, followed = len(label.intervals.leaves), {own.line for own in label.intervals.gates}
        self._not_linear = [line for line in gate.operands if line >= leaves]
        self.linear = [term(nodes[line]) for line in gate.operands if line < leaves]
        self.products: list[tuple[Term, Term]] = []
        self._rest = []
        for line in self._not_linear:
            factors = _factors(nodes[line]) if line in followed and len(self.products) < _MOST_PRODUCTS else None
            if factors:
                self.products.append((term(factors[0], times=factors[2]), term(factors[1])))
            else:
                self._rest.append(line)
        self._slots_not_linear = bits_of(scope_of(nodes[line] for line in self._not_linear))
        others = [own for own in label.intervals.gates if own is not gate]
        # Then its label alone bounds it, and narrower domains do not change its inequalities.
        self.is_plain = not self._slots_not_linear and [own.op.name for own in others] in ([], ["compare"])

    def __len__(self) -> int:
        return len(self._rows)

    def terms(self) -> list[Term]:
        return [*self.linear, *(term for pair in self.products for term in pair)]

    def linear_part(self, rows: Array, width: int) -> Array:
        """Without the offsets."""
        matrix = np.zeros((len(rows), width), dtype=np.int64)
        for term in self.linear:
            term.add_to(matrix, rows, 1)
        return matrix

    def bounds(self, domains: Domains, rows: Array) -> tuple[Bounds, Bounds, Bounds]:
        """What the sum must be without the offsets, what all but the linear terms can be, and what the rest can."""
        can, must = self._label.bounds(domains, self._rows[rows])
        offset = sum(term.offset for term in self.linear)
        not_linear, rest = (
            Bounds(*(end[lines].sum(axis=0) for end in can)) for lines in (self._not_linear, self._rest)
        )
        return Bounds(must.low[self._line] - offset, must.high[self._line] - offset), not_linear, rest

    def kinds(self) -> Array:
        """A number for each row, which rows share whose other terms than the linear ones read the same cells."""
        read = self._label.cells[self._rows][:, self._slots_not_linear]
        return group_rows(read)[1] if read.size else np.zeros(len(self), dtype=np.intp)

    def inequalities(self, domains: Domains, unknowns: Bounds, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Each is `matrix @ unknowns >= bound`. A product is replaced by the planes of its McCormick envelope."""
        must, _, rest = self.bounds(domains, rows)
        linear = self.linear_part(rows, len(unknowns.low))
        ranges = [(one.bounds(rows, unknowns), other.bounds(rows, unknowns)) for one, other in self.products]
        for sign, bound in ((1, must.low - rest.high), (-1, must.high - rest.low)):
            for corners in product((0, 1), repeat=len(self.products)):
                matrix, constant = linear.copy(), np.zeros_like(bound)
                for (one, other), (of_one, of_other), corner in zip(self.products, ranges, corners, strict=True):
                    # At opposite ends, (one - a) * (other - b) is at most 0; at like ends, at least 0.
                    a, b = of_one[corner], of_other[1 - corner if sign > 0 else corner]
                    constant += one.add_to(matrix, rows, b) + other.add_to(matrix, rows, a) - a * b
                yield sign * matrix, sign * (bound - constant)


class Sums:
    """Those of all labels, with one numbering of the unknowns."""

    def __init__(self, labels: Sequence[BoundedRows | None], live: Sequence[Array], domains: Domains) -> None:
        shapes: dict[Shape, int] = {}
        found = [
            Sum(label, rows[: _MOST_ENTRIES // label.intervals.lines + 1], gate, shapes, len(domains))
            for label, rows in zip(labels, live, strict=True)
            if label and len(rows)
            for gate in label.intervals.gates
            if gate.op is ops.SUM
        ]
        self.all = [own for own in found if own.terms()]
        terms = [term for own in self.all for term in own.terms()]
        keys = np.concatenate([np.zeros(0, dtype=np.intp), *(term.unknowns for term in terms)])
        used = renumber(keys, len(shapes) * len(domains))[0]
        for term in terms:
            term.unknowns[:] = used.searchsorted(term.unknowns)
        self.cell_of = used % len(domains)
        self.values = padded(list(shapes), domains.shape[1])[used // len(domains)]  # by unknown and class
        self.is_factor = np.zeros(len(domains), dtype=bool)  # for each cell
        for factor in (factor for own in self.all for pair in own.products for factor in pair):
            self.is_factor[self.cell_of[factor.unknowns]] = True

    def table_count(self) -> int:
        """Terms that have an unknown in common are read from one table."""
        of_terms = [distinct(term.unknowns) for own in self.all for term in own.terms()]
        one, next_one = np.hstack([[own[:-1], own[1:]] for own in of_terms])
        return len(distinct(connected_components(len(self.cell_of), one, next_one)))


def _factors(expr: Expr) -> tuple[Expr, Expr, int] | None:
    """Two leaves and a constant, if the expression is their product."""
    varying = [part for part in expr.operands if not part.is_constant]
    if expr.op is not ops.PRODUCT or len(varying) != 2 or any(part.op for part in expr.operands):
        return None
    return varying[0], varying[1], math.prod(part.values[0] for part in expr.operands if part.is_constant)

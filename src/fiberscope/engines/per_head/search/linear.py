"""Where a label adds up its slots, rows are linear equations, and elimination finds shorter ones.

Clause learning cannot do this: it needs exponential time to add up parity rows.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fiberscope.engines.per_head.search.cells import Cells
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply, takes, total
from fiberscope.logic.expressions.expression import TRUE, Expr, constant, leaf, scope_of
from fiberscope.logic.solvers import elimination
from fiberscope.util.arrays import Array, bits_of, distinct_rows, group_rows, one_and_neighbours
from fiberscope.util.clock import check_time

_PRIME = 2**31 - 1  # plain sums are reduced modulo this, and equations too small to wrap around are kept
_MOST_COLUMNS = 4096
_ROWS_PER_COLUMN = 8
_MOST_ENTRIES = 4_000_000


class Equations(NamedTuple):
    """Conditions that one label implies, over the classes that variables take."""

    conditions: list[Expr]
    suffice: bool  # a map that meets them keeps this label on the whole support, if it does on `rows`
    rows: Array | None = None  # where some terms are not linear: a row for each way in which those read cells


class _Term(NamedTuple):
    slot: int
    coefficient: int
    shape: tuple[int, ...]  # the term's value for each class, up to the coefficient and a constant


def _as_conditions(
    cells: Cells, equations: list[Array], unknowns: list[tuple[int, tuple[int, ...]]], most_terms: int, modulus: int
) -> list[Expr]:
    """Only the short equations, since long ones would slow the solver down."""
    short = [row for row in equations if np.count_nonzero(row) <= most_terms]
    conditions = [_condition(cells, [(*unknowns[c], int(row[c])) for c in row.nonzero()[0]], modulus) for row in short]
    return [condition for condition in conditions if condition is not None]


def derive_equations(cells: Cells, label: Expr) -> Equations:
    """For maps that leave every head in its place."""
    terms = _terms(label)
    modulus = label.op.parameters[0] if label.op and label.op.name == "sum_modulo" else 0
    if len(terms) < 2 or modulus > _PRIME:
        return Equations([], False)
    # An unknown is the change in one shape at one variable.
    columns: dict[tuple[int, tuple[int, ...]], int] = {}
    column_of = []
    for term in terms:
        variables = cells.variables_of(cells.space.head_of_slot[term.slot])
        column_of.append(np.array([columns.setdefault((variable, term.shape), len(columns)) for variable in variables]))
    if len(columns) > _MOST_COLUMNS:
        return Equations([], False)
    field, slots = modulus or _PRIME, [term.slot for term in terms]
    others = bits_of(label.scope & ~sum(1 << slot for slot in slots))  # the slots of the terms that are not linear

    def matrix_of(rows: Array) -> Array:
        matrix = np.zeros((len(rows), len(columns)), dtype=np.int64)
        for position, term in enumerate(terms):
            matrix[np.arange(len(rows)), column_of[position][rows[:, position]]] += term.coefficient % field
        return matrix

    def reduced_from(rows: Array) -> list[Array]:
        matrix = matrix_of(rows)
        matrix[1:] -= matrix[0]
        matrix[0] *= not others  # the rest of the label may make up for a change in this row
        return _reduce(matrix % field, field)

    one_of_each = None
    if others and cells.is_listed:
        # The other terms cancel between two rows that give them the same cells.
        first, kind = group_rows(cells.rows[:, others])
        pairs = distinct_rows(np.hstack([cells.rows[:, slots], cells.rows[first[kind]][:, slots]]))
        used = pairs[: max(_MOST_ENTRIES // len(columns), 2 * len(columns))]
        reduced = _reduce((matrix_of(used[:, : len(slots)]) - matrix_of(used[:, len(slots) :])) % field, field)
        saw_all, one_of_each = len(used) == len(pairs), cells.rows[first]
    elif others and cells.condition is not TRUE:
        return Equations([], False)
    else:
        reduced, saw_all = _of_plain_sum(cells, slots, list(map(len, column_of)), len(columns), reduced_from, modulus)
        saw_all &= not others
    kept = _as_conditions(cells, reduced, list(columns), max(len(terms), 3), modulus)
    largest_change = sum(abs(term.coefficient) * 2 * max(map(abs, term.shape)) for term in terms)
    cannot_wrap = modulus or largest_change * (2 if others else 1) < _PRIME  # a pair of rows can differ by twice that
    return Equations(kept, bool(saw_all and cannot_wrap and len(kept) == len(reduced)), one_of_each)


def _of_plain_sum(
    cells: Cells,
    slots: list[int],
    sizes: list[int],
    unknowns: int,
    reduced_from: Callable[[Array], list[Array]],
    modulus: int,
) -> tuple[list[Array], bool]:
    """The reduced equations, and whether they say all that the support does."""
    reduced = reduced_from(one_and_neighbours(sizes))  # the equation of any state is a sum of theirs
    if cells.condition is TRUE:
        return reduced, True
    rank, rows = len(reduced), distinct_rows(cells.rows[:, slots])
    # A few of many rows usually say as much as the full support would. Modulo a prime, the rank shows it.
    used = rows[:: max(1, len(rows) // (_ROWS_PER_COLUMN * unknowns))]
    reduced = reduced_from(used)
    spans = len(reduced) == rank and _is_prime(modulus)
    if not spans and len(used) < len(rows):
        reduced = reduced_from(used := rows[: max(_MOST_ENTRIES // unknowns, 2 * unknowns)])
    return reduced, spans or (len(used) == len(rows) and cells.is_listed)


def lone_terms(label: Expr) -> list[Expr]:
    """Of a sum, with or without a modulus: the leaves whose slots no other term reads. None of any other label."""
    if not label.op or label.op.name not in ("sum", "sum_modulo") or label.range.partial:
        return []
    elsewhere = scope_of(part for part in label.operands if part.op)
    return [part for part in label.operands if not part.op and part.scope & ~elsewhere]


def _terms(label: Expr) -> list[_Term]:
    leaves = lone_terms(label)
    scale = math.lcm(*(Fraction(value).denominator for part in leaves for value in part.values))
    terms = []
    for part in leaves:
        if part.variable is not None:
            changes = [int((value - part.values[0]) * scale) for value in part.values]
            coefficient = math.gcd(*changes) * (1 if next(filter(None, changes)) > 0 else -1)
            terms.append(_Term(part.variable, coefficient, tuple(change // coefficient for change in changes)))
    return terms


def _reduce(matrix: Array, modulus: int) -> list[Array]:
    """Short rows with the same solutions."""
    if modulus <= elimination.PRIME and _is_prime(modulus) and len(matrix.T) <= elimination.MOST_COLUMNS:
        echelon = elimination.Echelon(len(matrix.T), modulus)
        for end in range(len(matrix), 0, -elimination.BLOCK):  # the first row, which is the long one, comes last
            check_time()
            echelon.add(np.pad(matrix[max(0, end - elimination.BLOCK) : end][::-1], [(0, 0), (0, 1)]))
        matrix = echelon.matrix()[:, :-1].astype(np.int64) % modulus
    else:
        matrix = elimination.staircase(matrix, modulus)
    rows = sorted(matrix, key=np.count_nonzero)
    for position in range(len(rows) - 1, 0, -1):  # long rows often differ from each other in two places only
        difference = (rows[position] - rows[position - 1]) % modulus
        rows[position] = min(rows[position], difference, key=np.count_nonzero)
    return rows


def _is_prime(number: int) -> bool:
    return all(number % factor for factor in range(2, math.isqrt(number) + 1))


def _condition(cells: Cells, terms: list[tuple[int, tuple[int, ...], int]], modulus: int) -> Expr | None:
    """The weighted sum is as under the identity. None if, with no modulus, that does not follow."""
    if not modulus:
        terms = [(variable, shape, (factor + _PRIME // 2) % _PRIME - _PRIME // 2) for variable, shape, factor in terms]
        if sum(abs(factor) * (max(shape) - min(shape)) for _, shape, factor in terms) >= _PRIME // 4096:
            return None
    own = cells.space.class_of_point[cells.identity]
    change = total(leaf(v, (factor * (value - shape[own[v]]) for value in shape)) for v, shape, factor in terms)
    return takes(apply(ops.MODULO, [change, constant(modulus)]) if modulus else change, 0)

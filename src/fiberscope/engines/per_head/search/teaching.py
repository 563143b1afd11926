"""Whether listed rows single out a formula of clauses on bits, among all that tables and wirings can make of it.

A map turns each clause into a clause that is no longer, or into a constant. If the map keeps the labels of the rows,
these hold on every true row, and one of them fails on each false row.

A false row *teaches* a clause if it breaks no other, and every short clause that it breaks and the true rows meet
contains that one. Given such a row for each clause, the image has for each a clause of its own that contains it. It has
no more clauses and no more literals than the formula. So it is the formula, and the map keeps the label of every state.
"""

import numpy as np

from fiberscope.engines.per_head.search.space import Space
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import conjuncts, negation
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.expression import Expr
from fiberscope.util.arrays import Array, bits_of, mask_of
from fiberscope.util.clock import check_time

_LONGEST_CLAUSE = 4
_ROWS_TRIED = 6  # for each clause
_MOST_ROWS = 8192  # with fewer true rows, more clauses hold, so leaving some out is sound


def teach_formulas(space: Space, values: Array) -> bool:
    """`values` has the value of each slot on each row."""
    if not all(label.range.boolean for label in space.labels):
        return False
    formulas = [_clauses(label, space) or _clauses(negation(label), space) for label in space.labels]
    if not all(formulas):
        return False
    values = values[:_MOST_ROWS]
    classes = np.column_stack([space.class_of[head][values[:, slot]] for slot, head in enumerate(space.head_of_slot)])
    bits = np.where(np.array(space.value_counts) == 2, values, 0)  # only such heads can fill a slot of a clause
    return all(_teach(clauses, classes, bits) for clauses in formulas)


def _clauses(label: Expr, space: Space) -> tuple[Expr, ...]:
    """None, unless the label is a conjunction of short clauses on slots with two values."""

    def is_clause(part: Expr) -> bool:
        literals = part.operands if part.op is ops.ANY else (part,)
        are_bits = all(space.value_counts[slot] == 2 for slot in part.variables)
        return are_bits and len(literals) <= _LONGEST_CLAUSE and all(own.variable is not None for own in literals)

    return conjuncts(label) if all(map(is_clause, conjuncts(label))) else ()


def _teach(clauses: tuple[Expr, ...], classes: Array, bits: Array) -> bool:
    fails = ~np.array([column.is_true() for column in evaluate(clauses, classes)])
    true_rows, breaks_one = bits[~fails.any(axis=0)], fails.sum(axis=0) == 1
    longest = max(clause.scope.bit_count() for clause in clauses)
    return all(
        any(_teaches(row != true_rows, clause, longest) for row in bits[own & breaks_one][:_ROWS_TRIED])
        for clause, own in zip(clauses, fails, strict=True)
    )


def _teaches(differs: Array, clause: Expr, longest: int) -> bool:
    """The clause that a false row breaks on some slots is met by the true rows that differ from it in one of them."""
    differs = differs[differs.sum(axis=1).argsort(kind="stable")]  # the nearest rows leave the fewest choices
    rows_at = list(map(mask_of, differs.T))
    slots_of = [int.from_bytes(packed, "little") for packed in np.packbits(differs, axis=1, bitorder="little")]

    def can_hit(rows: int, slots: int, size: int) -> bool:
        """Whether so many of these slots can have one in which each of these rows differs."""
        if size == 1:
            while rows and slots:
                slots &= slots_of[(rows & -rows).bit_length() - 1]
                rows &= rows - 1
            return not rows and bool(slots)
        if not rows:
            return True
        check_time()
        for slot in bits_of(slots & slots_of[(rows & -rows).bit_length() - 1]):
            slots ^= 1 << slot
            if not rows & ~rows_at[slot] or can_hit(rows & ~rows_at[slot], slots, size - 1):
                return True
        return False

    every_row, every_slot = (1 << len(slots_of)) - 1, (1 << len(rows_at)) - 1
    return bool(slots_of) and not any(can_hit(every_row, every_slot ^ 1 << slot, longest) for slot in clause.variables)

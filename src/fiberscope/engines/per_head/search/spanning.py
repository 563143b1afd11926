"""Whether listed rows say as much as the full support does.

If a label adds up its slots, so does the difference between the label of a state and that of its image, under any
tables and any wiring. Rows that determine every such sum therefore keep it 0 everywhere once it is 0 on them.
For formulas of clauses, `teaching.py` has an argument of its own.
"""

import numpy as np

from fiberscope.engines.per_head.search.space import Space
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.solvers.elimination import BLOCK, MOST_COLUMNS, PRIME, Echelon
from fiberscope.util.arrays import Array, distinct
from fiberscope.util.clock import check_time

_SPARE_ROWS = 32


def spans_full_support(space: Space, values: Array) -> bool:
    """`values` has the value of each slot on each row."""
    if space.distinguished or not space.classes_are_exact:
        return False
    if any(len(distinct(column)) < count for column, count in zip(values.T, space.value_counts, strict=True)):
        return False
    if all(map(_is_additive, space.labels)):
        return _determine_sums(space, values)
    if not space.architecture.wired:  # the solver then needs no help with clauses
        return False
    from fiberscope.engines.per_head.search.teaching import teach_formulas

    return teach_formulas(space, values)


def _is_additive(label: Expr) -> bool:
    if label.range.partial or label.range.sets:
        return False
    return not label.op or (label.op.name in ("sum", "sum_modulo") and not any(term.op for term in label.operands))


def _determine_sums(space: Space, values: Array) -> bool:
    everything = tuple(range(len(space.slots)))
    checks = {
        (everything if space.architecture.wired else tuple(label.variables), _modulus(label))
        for label in space.labels
        if label.scope
    }
    return all(
        _has_full_rank(values[:, slots], [space.value_counts[s] for s in slots], modulus) for slots, modulus in checks
    )


def _modulus(label: Expr) -> int:
    """Full rank modulo any prime implies it over the rationals."""
    return label.op.parameters[0] if label.op and label.op.name == "sum_modulo" else PRIME


def _has_full_rank(values: Array, counts: list[int], modulus: int) -> bool:
    """An unknown for the constant, and for each value of a slot but its first."""
    unknowns = 1 + sum(counts) - len(counts)
    if modulus > PRIME or unknowns > min(len(values), MOST_COLUMNS):
        return False
    firsts = np.concatenate([np.unique(column, return_index=True)[1] for column in values.T])
    spread = np.linspace(0, len(values) - 1, min(len(values), unknowns + unknowns // 8 + _SPARE_ROWS)).astype(int)
    values = values[distinct(np.concatenate([firsts, spread]))]
    columns = np.where(values > 0, values + np.cumsum([0, *counts[:-1]]) - np.arange(len(counts)), 0)
    echelon = Echelon(unknowns, modulus)
    for start in range(0, len(columns), BLOCK):
        check_time()
        some = columns[start : start + BLOCK]
        block = np.zeros((len(some), unknowns + 1), dtype=np.int32)
        block[np.arange(len(some))[:, None], some] = block[:, 0] = 1
        echelon.add(block)
        if echelon.rank == unknowns:
            return True
    return False

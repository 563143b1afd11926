"""Whether listed rows say as much as the full support does.

If a label adds up its slots, so does the difference between the label of a state and that of its image, under any
tables and any wiring. Rows that determine every such sum therefore keep it 0 everywhere once it is 0 on them.
"""

import numpy as np

from fiberscope.engines.per_head.search.space import Space
from fiberscope.logic.expressions.expression import Expr
from fiberscope.util.arrays import Array, distinct
from fiberscope.util.clock import check_time

_MOST_UNKNOWNS = 2048
_LARGEST_PRIME = 1000  # sums of products then fit 32 bits
_SPARE_ROWS = 32


def spans_full_support(space: Space, values: Array) -> bool:
    """`values` has the value of each slot on each row."""
    if space.distinguished or not space.classes_are_exact or not all(map(_is_additive, space.labels)):
        return False
    if any(len(distinct(column)) < count for column, count in zip(values.T, space.value_counts, strict=True)):
        return False
    everything = tuple(range(len(space.slots)))
    checks = {
        (everything if space.architecture.wired else tuple(label.variables), prime)
        for label in space.labels
        if label.scope
        for prime in _primes(label)
    }
    return all(
        _has_full_rank(values[:, slots], [space.value_counts[s] for s in slots], prime) for slots, prime in checks
    )


def _is_additive(label: Expr) -> bool:
    if label.range.partial or label.range.sets:
        return False
    return not label.op or (label.op.name in ("sum", "sum_modulo") and not any(term.op for term in label.operands))


def _primes(label: Expr) -> list[int]:
    """Full rank modulo any prime implies it over the rationals. A modulus needs it for each of its own primes."""
    modulus = label.op.parameters[0] if label.op and label.op.name == "sum_modulo" else 2
    primes = []
    for factor in range(2, _LARGEST_PRIME):
        primes += [factor] * (modulus % factor == 0)
        while modulus % factor == 0:
            modulus //= factor
    return primes + [modulus] * (modulus > 1)


def _has_full_rank(values: Array, counts: list[int], prime: int) -> bool:
    """An unknown for the constant, and for each value of a slot but its first."""
    unknowns = 1 + sum(counts) - len(counts)
    if prime > _LARGEST_PRIME or not unknowns <= min(len(values), _MOST_UNKNOWNS):
        return False
    firsts = np.concatenate([np.unique(column, return_index=True)[1] for column in values.T])
    spread = np.linspace(0, len(values) - 1, min(len(values), unknowns + unknowns // 8 + _SPARE_ROWS)).astype(int)
    values = values[distinct(np.concatenate([firsts, spread]))]
    matrix = np.zeros((len(values), unknowns), dtype=np.int32)
    columns = np.where(values > 0, values + np.cumsum([0, *counts[:-1]]) - np.arange(len(counts)), 0)
    matrix[np.arange(len(values))[:, None], columns] = matrix[:, 0] = 1
    for _ in range(unknowns):
        check_time()
        factors = matrix[:, 0] % prime
        pivot = int(factors.argmax())
        if not factors[pivot]:
            return False
        row = matrix[pivot, 1:] % prime * pow(int(factors[pivot]), -1, prime) % prime
        touched = np.flatnonzero(factors)
        matrix = matrix[:, 1:]
        matrix[touched] -= np.outer(factors[touched], row)
    return True

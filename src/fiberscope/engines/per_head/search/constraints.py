"""Two reductions for tasks whose constraints span many concepts. Neither changes which maps are admissible."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from fiberscope.engines.per_head.search.cells import Cells
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import conjuncts
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.logic.expressions.expression import FALSE, Expr, constant
from fiberscope.logic.region import Region
from fiberscope.task.support import Support
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, all_states, as_rows, distinct_rows, positions_in
from fiberscope.util.clock import best_effort, check_time

_LARGE_GUARD = 24  # concepts
_MANY_PARTS = 7
_MANY_ROWS = 1000
_MOST_PATTERNS_OF_A_LABEL = 4096
_MOST_PATTERNS = 50_000
_SAMPLED = 2048


def without_large_guards(labels: Sequence[Expr], support: Support, is_wired: bool) -> list[Expr]:
    """Where heads can change places, the constraints stay whole, since a symmetry may exchange their parts."""

    def is_met(guard: Expr) -> bool:
        is_large = guard.scope.bit_count() > _LARGE_GUARD or (len(conjuncts(guard)) > _MANY_PARTS and not is_wired)
        return is_large and _holds_throughout(guard, support)

    return without_guards(labels, is_met, (lambda guard: [guard]) if is_wired else conjuncts)


def without_guards(
    labels: Sequence[Expr], is_met: Callable[[Expr], bool], parts_of: Callable[[Expr], Sequence[Expr]]
) -> list[Expr]:
    """A label that is defined only where the constraints hold becomes the constraints, and the bare label.

    Where every observed state meets the constraints, its image must do so in any case.
    """
    found: list[Expr] = []
    is_met = cache(is_met)
    for label in labels:
        while (guarded := _guarded(label)) is not None and is_met(guarded[0]):
            found += parts_of(guarded[0])
            label = guarded[1]
        found.append(label)
    return list(dict.fromkeys(found))


def _holds_throughout(guard: Expr, support: Support) -> bool:
    is_implied = support.is_listed or set(conjuncts(guard)) <= set(conjuncts(support.condition))
    return is_implied and bool(holds(guard, support.rows).all())


def _guarded(label: Expr) -> tuple[Expr, Expr] | None:
    """The two parts of `bare if guard else undefined`."""
    if label.op is not ops.OTHERWISE or label.operands[1] is not constant(ops.UNDEFINED):
        return None
    if label.operands[0].op is not ops.WHEN or label.range.sets:
        return None
    guard, bare = label.operands[0].operands
    return (guard, bare) if guard.range.boolean else None


def with_covering_rows(cells: Cells) -> Cells:
    """A few rows in place of a condition or of many rows, if every label reads few slots.

    A label is kept on all observed states when it is kept on each pattern that they show in its own slots. So one row
    for each such pattern says as much as the whole support.
    """
    space = cells.space
    if cells.are_classes or space.architecture.wired or space.distinguished:
        return cells
    if cells.is_listed and (len(cells.rows) < _MANY_ROWS or len(space.labels) <= _MANY_PARTS):
        return cells
    sizes = [len(cells.values[head]) for head in space.head_of_slot]
    patterns = [math.prod(sizes[slot] for slot in label.variables) for label in space.labels]
    if max(patterns, default=0) > _MOST_PATTERNS_OF_A_LABEL or sum(patterns) > _MOST_PATTERNS:
        return cells
    with best_effort(allowances.COVERING_ROWS):
        return Cells(space, cells.values, _covering(cells, sizes), FALSE, are_classes=False)
    return cells


def _covering(cells: Cells, sizes: list[int]) -> Array:
    region = Region(cells.condition, sizes)
    sample = cells.rows if cells.is_listed else np.concatenate([cells.rows, region.sample(_SAMPLED)])
    required = conjuncts(cells.condition)
    scopes = {(slot,) for slot in range(len(sizes))} | {tuple(label.variables) for label in cells.space.labels}
    kept, added = set(), []
    for scope in sorted(scopes):
        check_time()
        slots, bits = list(scope), sum(1 << slot for slot in scope)
        patterns = all_states([sizes[slot] for slot in slots])
        first = positions_in(sample[:, slots], patterns)
        kept.update(first[first >= 0].tolist())
        if cells.is_listed:
            continue
        missing = np.zeros((int((first < 0).sum()), len(sizes)), dtype=np.int32)
        missing[:, slots] = patterns[first < 0]
        for part in (part for part in required if len(missing) and not part.scope & ~bits):
            missing = missing[holds(part, missing)]
        for pattern in missing[:, slots].tolist():
            check_time()
            if (state := region.find(dict(zip(slots, pattern, strict=True)))) is not None:
                added.append(state)
    return distinct_rows(np.concatenate([sample[sorted(kept)], as_rows(added, len(sizes))]))

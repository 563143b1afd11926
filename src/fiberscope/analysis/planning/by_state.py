"""Annotating for joint heads, where each observed state needs a fix of its own."""

import math
from collections.abc import Collection
from functools import cache

import numpy as np

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.outcome import Outcome
from fiberscope.analysis.planning.prices import UNAVAILABLE, in_units
from fiberscope.analysis.planning.setting import Setting
from fiberscope.engines.joint.engine import JointEngine
from fiberscope.engines.joint.fibers import Fibers
from fiberscope.engines.joint.separated import SeparatedEngine
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.logic.solvers.hitting import Core, cheapest_cover
from fiberscope.util.arrays import Array, distinct_rows, mask_of, masks_as_rows
from fiberscope.util.clock import best_effort, check_time

_FEW_STATES = 1000  # the general search can list so many


def plan_by_state(setting: Setting, levers: Collection[str], outcome: Outcome, proof_seconds: float) -> bool:
    """False if the general search has to do it."""
    engine, prices = setting.base.engine, setting.prices
    if not set(levers) <= {"labels", "cells"} or ("cells" in levers and np.isinf(prices.of_concept).any()):
        return False
    if isinstance(engine, JointEngine) and not setting.support.is_listed:
        return _count_only(setting, engine, levers, outcome)
    rows = setting.support.rows
    factors = setting.row_factors(rows)
    if isinstance(engine, JointEngine):
        pinned = engine.pinned_on(rows)
        needy = np.any([part.sizes_given(rows, pinned) > 1 for part in engine.parts], axis=0)
    elif isinstance(engine, SeparatedEngine) and "cells" not in levers and setting.support.is_listed:
        if (needy := engine.needing_annotation(setting.support, factors)) is None:
            return False
    else:
        return False
    rows, factors = rows[needy], factors[needy]
    whole = prices.of("labels", factors) if "labels" in levers else np.full(len(rows), UNAVAILABLE)
    by_cell = setting.cell_prices(factors) if "cells" in levers else np.full(rows.shape, UNAVAILABLE)
    if ((whole == UNAVAILABLE) & (by_cell == UNAVAILABLE).any(axis=1)).any():
        return False
    costs = lowers = np.where(whole == UNAVAILABLE, math.inf, whole)
    cells = np.zeros(rows.shape, dtype=bool)
    if isinstance(engine, JointEngine) and (by_cell != UNAVAILABLE).all():
        outcome.at_least(int(np.minimum(lowers, by_cell.min(axis=1)).sum()))
        unsure = np.zeros(len(rows), dtype=bool)
        for part in engine.parts:
            chosen, is_least = _fewest_cells(
                part, rows, pinned[needy], prices.of_concept, proof_seconds / len(engine.parts)
            )
            cells, unsure = cells | chosen, unsure | ~is_least
        in_cells = (by_cell * cells).sum(axis=1)
        lowers = np.minimum(lowers, np.where(unsure, by_cell.min(axis=1), in_cells))
        cells[in_cells >= costs] = False
    states = list(map(tuple, rows.tolist()))
    acts = [Act("labels", int(whole[row]), states[row]) for row in np.flatnonzero(~cells.any(axis=1)).tolist()]
    acts += [
        Act("cells", p, states[row], c)
        for (row, c), p in zip(np.argwhere(cells).tolist(), by_cell[cells].tolist(), strict=True)
    ]
    if setting.after(acts).witness:
        raise AssertionError("a plan leaves a shortcut")
    outcome.offer(acts)
    outcome.at_least(sum(map(int, lowers.tolist())))
    return True


def _count_only(setting: Setting, engine: JointEngine, levers: Collection[str], outcome: Outcome) -> bool:
    """Every state with a second image needs an action, and they may be too many to list."""
    support = engine.support
    alone = math.prod(
        sum(n for fiber, n in part.observed_sizes().items() if part.sizes[fiber] == 1) for part in engine.parts
    )
    special = distinct_rows(np.concatenate([support.rows, support.annotated_rows]))

    def with_room(rows: Array, pinned: Array) -> int:
        return int(np.any([part.sizes_given(rows, pinned) > 1 for part in engine.parts], axis=0).sum())

    inside = special[holds(support.condition, special)]
    unannotated = engine.pinned_on(inside) & np.isin(np.arange(len(inside.T)), setting.task.supervised_concepts)
    states = (
        support.region.size() - alone - with_room(inside, unannotated) + with_room(special, engine.pinned_on(special))
    )
    price = int(setting.prices.of("labels")) if "labels" in levers else UNAVAILABLE
    if states <= _FEW_STATES or setting.cheapest_action(levers) == math.inf:
        return False
    if price != UNAVAILABLE and states * price < outcome.cost:
        outcome.acts, outcome.cost, outcome.unlisted = [], states * price, states
    outcome.at_least(states * int(setting.cheapest_action(levers)))
    return True


def _fewest_cells(
    part: Fibers, rows: Array, pinned: Array, factors: Array, proof_seconds: float
) -> tuple[Array, Array]:
    """For each state, concepts of this part that settle it, and whether they are proven the cheapest."""
    width, prices = rows.shape[1], in_units(factors).tolist()
    lone = part.nearest_others(rows, pinned)[1]  # a concept that can change alone has to be annotated
    held = pinned | lone
    cores: list[frozenset[int]] = [frozenset()] * len(rows)

    def misread(which: Array, chosen: Array) -> tuple[Array, Array]:
        changed = part.nearest_others(rows[which], held[which] | chosen)[0] != rows[which]
        wrong = changed.any(axis=1)
        for row, mask in zip(which[wrong].tolist(), map(mask_of, changed[wrong]), strict=True):
            cores[row] |= {mask}
        return wrong, changed[wrong]

    @cache
    def cheapest(known: frozenset[int]) -> int:
        cover = cheapest_cover(list(map(Core, sorted(known))), prices)
        check_time()
        return cover.chosen or 0

    best, which = np.zeros(rows.shape, dtype=bool), np.arange(len(rows))
    while len(which):
        wrong, changed = misread(which, best[which])
        which = which[wrong]
        best[which, np.where(changed, factors, math.inf).argmin(axis=1)] = True
    which = np.flatnonzero(best.any(axis=1))
    with best_effort(share=0.5, seconds=proof_seconds):
        while len(which):
            chosen = masks_as_rows([cheapest(cores[row]) for row in which.tolist()], width)
            is_cheaper = chosen @ prices < best[which] @ prices
            wrong, _ = misread(which[is_cheaper], chosen[is_cheaper])
            best[which[is_cheaper][~wrong]] = chosen[is_cheaper][~wrong]
            which = which[is_cheaper][wrong]
    return best | lone, ~np.isin(np.arange(len(rows)), which)

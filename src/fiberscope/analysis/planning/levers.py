"""The cheapest plan for each lever, and for a mix."""

import math
from collections.abc import Sequence
from contextlib import suppress

from fiberscope.analysis.planning.actions import MODEL_LEVERS, Act, total_price
from fiberscope.analysis.planning.models import model_changes
from fiberscope.analysis.planning.outcome import Outcome
from fiberscope.analysis.planning.search import cheapest_plan
from fiberscope.analysis.planning.setting import Setting
from fiberscope.util.clock import best_effort, limited_to
from fiberscope.util.errors import TaskError


def compare_levers(
    setting: Setting, levers: Sequence[str], proof_seconds: float, only_cheaper: bool = False
) -> tuple[Outcome, dict[str, Outcome]]:
    """With `only_cheaper`, a lever is given up as soon as it cannot beat the ones before it."""
    if len(levers) == 1:
        return cheapest_mix(setting, levers, math.inf, proof_seconds), {}
    alone: dict[str, Outcome] = {}
    best, for_each = Outcome(), proof_seconds / len(levers)
    for position, lever in enumerate(levers):
        alone[lever] = Outcome()
        share = 0.5 if lever == "labels" else 1 / (len(levers) - position + 2)
        with best_effort(share, seconds=math.inf if lever == "labels" else 2 * for_each):
            below = best.cost if only_cheaper else math.inf
            alone[lever] = found = cheapest_mix(setting, [lever], below, for_each)
            if found.acts is not None and found.cost < best.cost:
                best = Outcome(found.acts, found.cost, unlisted=found.unlisted)
    # A plan that mixes levers has two actions at least.
    best.at_least(min(2 * setting.cheapest_action(levers), *(outcome.lower for outcome in alone.values())))
    if best.acts is not None and best.is_settled:
        return best, alone
    with limited_to(math.inf if best.acts is None else proof_seconds * 0.7):
        mix = cheapest_mix(setting, levers, best.cost, proof_seconds / 2)
    if mix.acts is None:
        mix.acts, mix.unlisted = best.acts, best.unlisted
    mix.at_least(best.lower)
    return mix, alone


def cheapest_mix(setting: Setting, levers: Sequence[str], below: float, proof_seconds: float) -> Outcome:
    others = [lever for lever in levers if lever not in MODEL_LEVERS]
    prices = setting.prices
    if "labels" in others and prices.of_lever["labels"] <= prices.of_lever["cells"] * float(prices.of_concept.min()):
        others = [lever for lever in others if lever != "cells"]  # a whole state costs no more than a part of it
    # Narrower models are quicker to plan for, and their plans cut the last search short.
    changes: list[list[Act]] = [*model_changes(setting, levers), []]
    best, lower = Outcome(cost=below), math.inf
    for position, change in enumerate(changes):
        price = total_price(change)
        wins_ties = not change and best.acts is not None
        found = Outcome(cost=best.cost - price + wins_ties)
        if price < best.cost or not change:
            share = 1 / (len(changes) - position + bool(change))
            with best_effort(share=share), suppress(TaskError):  # annotations with gaps may not fit other heads
                changed = setting.changed(change) if change else setting
                found = cheapest_plan(changed, others, found.cost, proof_seconds / (len(changes) if change else 1))
        if found.acts is not None:
            best.acts, best.cost, best.unlisted = change + found.acts, price + found.cost, found.unlisted
        best.survivor = (found.survivor or best.survivor) if change else (best.survivor or found.survivor)
        lower = min(lower, price + max(found.lower, 0))
    best.at_least(lower)
    return best

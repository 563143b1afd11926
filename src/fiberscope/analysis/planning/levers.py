"""The cheapest plan for each lever, and for a mix."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress

from fiberscope.analysis.planning.actions import ANNOTATING_LEVERS, MODEL_LEVERS, Act, total_price
from fiberscope.analysis.planning.models import model_changes
from fiberscope.analysis.planning.outcome import Outcome
from fiberscope.analysis.planning.search.cheapest import cheapest_plan
from fiberscope.analysis.planning.setting import Setting
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort
from fiberscope.util.errors import TaskError

_MIX_AS_LEVERS = 2  # the mix gets as much time as so many single levers
_MIX_SHARE_OF_PROOFS = 0.7
_TO_FIND_AND_PROVE = 2  # times what the proof alone gets


def compare_levers(
    setting: Setting, levers: Sequence[str], proof_seconds: float, aside: Collection[str] = ()
) -> tuple[Outcome, dict[str, Outcome]]:
    """The cheapest mix, and each lever alone. The levers `aside` are compared, but stay out of the mix."""
    if len(levers) == 1:
        return cheapest_mix(setting, levers, math.inf, proof_seconds), {}
    alone = {lever: _alone(setting, lever, levers, math.inf, proof_seconds) for lever in levers}
    mixed = [lever for lever in levers if lever not in aside]
    return _mix(setting, {lever: alone[lever] for lever in mixed}, proof_seconds), alone


def quick_mix(setting: Setting, levers: Sequence[str], proof_seconds: float) -> tuple[Outcome, Outcome]:
    """The cheapest mix, and the first lever alone. Any other is given up as soon as it cannot beat those before it."""
    alone: dict[str, Outcome] = {}
    cost = math.inf
    for lever in levers:
        needed = _worth_mixing(setting, levers, cost)
        unbeatable = alone.get(needed[0]) if len(needed) == 1 else None
        if unbeatable and setting.is_close_enough(unbeatable.lower, cost):
            alone[lever] = Outcome(cost=cost, lower=min(unbeatable.lower, cost))
        else:
            alone[lever] = _alone(setting, lever, levers, cost, proof_seconds)
        cost = min(cost, alone[lever].cost)
    return _mix(setting, alone, proof_seconds), alone[levers[0]]


def cheapest_mix(setting: Setting, levers: Sequence[str], below: float, proof_seconds: float) -> Outcome:
    """Each change of the model is tried with the cheapest plan of the other levers that it then needs."""
    others = _without_dominated(setting, [lever for lever in levers if lever not in MODEL_LEVERS])
    changes = model_changes(setting, levers)
    best, lower = Outcome(cost=below), math.inf
    # Narrower models are quicker to plan for, and their plans cut the last search short.
    for position, change in enumerate(changes):
        price, found = total_price(change), Outcome()
        if price < best.cost:
            # Annotations with gaps may not fit other heads.
            with best_effort(allowances.MODEL_CHANGE.split(len(changes) - position + 2)) as effort, suppress(TaskError):
                changed = setting.for_task(setting.after(change))
                found = cheapest_plan(changed, others, best.cost - price, proof_seconds / (len(changes) + 1))
            best.stop = found.stop or effort.stop or best.stop
        best.adopt(_after_change(change, found))
        best.survivor = found.survivor or best.survivor
        lower = min(lower, price + found.lower)

    if best.acts is None:
        unchanged = cheapest_plan(setting, others, best.cost, proof_seconds)
    else:  # leaving the model as it is wins a tie
        unchanged = cheapest_plan(setting, others, best.cost + 1, proof_seconds)
    if unchanged.acts is not None:
        best.acts, best.cost, best.unlisted = unchanged.acts, unchanged.cost, unchanged.unlisted
    best.survivor = best.survivor or unchanged.survivor
    best.stop = unchanged.stop or best.stop
    best.at_least(min(lower, unchanged.lower))
    return best


def _after_change(change: list[Act], found: Outcome) -> Outcome:
    if found.acts is None:
        return Outcome()
    return Outcome(change + found.acts, total_price(change) + found.cost, unlisted=found.unlisted)


def _alone(setting: Setting, lever: str, levers: Sequence[str], below: float, proof_seconds: float) -> Outcome:
    """Annotating examples always works, so it may take half the time that is left. Other levers share the rest."""
    for_each = proof_seconds / len(levers)
    if lever in ANNOTATING_LEVERS:
        allowance, seconds = allowances.LABELS_LEVER, math.inf
    else:
        allowance = allowances.LEVER.split(len(levers) - levers.index(lever) + _MIX_AS_LEVERS)
        seconds = _TO_FIND_AND_PROVE * for_each
    with best_effort(allowance, seconds) as effort:
        return cheapest_mix(setting, [lever], below, for_each)
    return Outcome(stop=effort.stop)


def _mix(setting: Setting, alone: dict[str, Outcome], proof_seconds: float) -> Outcome:
    best = Outcome()
    for outcome in alone.values():
        best.adopt(outcome)
    two_actions = 2 * setting.cheapest_action(alone)  # the least that mixing levers can cost
    best.at_least(min(two_actions, *(outcome.lower for outcome in alone.values())))
    if best.acts is not None and best.is_settled:
        return best
    levers = _worth_mixing(setting, list(alone), best.cost)
    for lever in levers:  # a cheaper plan keeps to this lever, or has an action of another
        best.at_least(min(alone[lever].lower, setting.cheapest_action(set(levers) - {lever})))
    mix = Outcome()
    if len(levers) == 1 and best.acts is not None:
        mix = alone[levers[0]]
    else:
        seconds = math.inf if best.acts is None else _MIX_SHARE_OF_PROOFS * proof_seconds
        with best_effort(allowances.MIX, seconds) as effort:
            mix = cheapest_mix(setting, levers, best.cost, proof_seconds / 2)
        best.stop = effort.stop
    best.adopt(mix)
    best.at_least(mix.lower)
    best.survivor, best.stop = mix.survivor, mix.stop or best.stop
    return best


def _worth_mixing(setting: Setting, levers: Sequence[str], below: float) -> list[str]:
    """If any plan of these levers costs less than `below`, then one does that uses only those returned."""
    useful = [
        lever
        for lever in levers
        if setting.cheapest_action([lever]) < below and (lever != "data" or _may_collect(setting, levers))
    ]
    return _without_dominated(setting, useful, ties_too=True)


def _may_collect(setting: Setting, levers: Sequence[str]) -> bool:
    return setting.can_gain_by_collecting or "heads" in levers


def _without_dominated(setting: Setting, levers: list[str], ties_too: bool = False) -> list[str]:
    """Leaves out levers whose every action another lever can match for no more.

    The preferred ones are left out only with `ties_too`, by a caller that has tried them alone.
    """
    prices = setting.prices
    if "cells" not in levers:
        return levers
    dominated = set()
    if prices.pricing == "actions":
        cheapest_cell = prices.of_lever["cells"] * float(prices.of_concept.min())
        if "labels" in levers and prices.of_lever["labels"] <= cheapest_cell:
            dominated.add("cells")
    elif ties_too:
        dominated.add("labels")
        if "data" not in levers and prices.of_lever["concepts"] >= setting.base.observed[1]:
            dominated.add("concepts")  # one annotation for each observed state says as much
    return [lever for lever in levers if lever not in dominated]

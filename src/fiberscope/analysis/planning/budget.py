"""Spending a budget greedily: each step takes the action that removes most bits for its price."""

import math
from collections.abc import Collection, Sequence
from random import Random

import numpy as np

from fiberscope.analysis.planning.actions import MODEL_LEVERS, Act, apply, total_price
from fiberscope.analysis.planning.models import model_changes
from fiberscope.analysis.planning.prices import UNAVAILABLE
from fiberscope.analysis.planning.search.cheapest import menu_for
from fiberscope.analysis.planning.search.menu import Menu
from fiberscope.analysis.planning.setting import Setting
from fiberscope.analysis.planning.steps import Progress, counted
from fiberscope.engines.analysis import Analysis
from fiberscope.logic.solvers.hitting import LEAST_PRICE
from fiberscope.results.numbers import Count
from fiberscope.util import allowances, log
from fiberscope.util.arrays import as_rows, masks_as_rows, positions_in
from fiberscope.util.clock import best_effort, check_time

_SHORTLIST = 24  # the actions that are counted for one step
_FEWEST_OF_A_LEVER = 8
_MOST_RANKED = 100 * _SHORTLIST
_DRAWS = 64
_MOST_TALLIED = 2000
_SHARE_OF_A_FREE_STEP = 0.1


def spend(
    setting: Setting, levers: Sequence[str], budget: int, whole_plan: list[Act] | None, progress: Progress
) -> None:
    """With a `whole_plan`, which the budget covers, the steps are its actions."""
    if list(levers) == ["labels"]:
        _spend_by_state(setting, budget, whole_plan, progress)
    with log.routine():
        while options := _options(setting, levers, budget, whole_plan, progress):
            left = budget - total_price(progress.acts)
            act, after = _best_option(setting, progress, options, left)
            gains_nothing = progress.remaining.exact and _bits_removed(progress.remaining, after.on_support) <= 0
            if gains_nothing and whole_plan is None:
                return
            progress.add([act], after.on_support, after.stop)


def _spend_by_state(setting: Setting, budget: int, whole_plan: list[Act] | None, progress: Progress) -> None:
    """Where the engine has a closed form: as far as the budget goes without passing over a state."""
    closed_form = setting.engine.by_state()
    if closed_form is None or not setting.support.is_listed:
        return
    rows = setting.support.rows
    prices = setting.state_prices("labels", rows)
    is_option = (prices != UNAVAILABLE) & (prices <= budget)
    if whole_plan is not None:
        planned = as_rows([act.state for act in whole_plan if act.state], rows.shape[1])
        is_option &= positions_in(planned, rows) >= 0
    for row, after in closed_form.best_first(rows, np.where(is_option, prices, math.inf)):
        budget -= int(prices[row])
        if budget < 0:
            return
        progress.add([Act("labels", int(prices[row]), tuple(rows[row].tolist()))], after)


def _options(
    setting: Setting, levers: Sequence[str], budget: int, whole_plan: list[Act] | None, progress: Progress
) -> list[Act]:
    if whole_plan is not None:
        taken = set(progress.acts)
        return [act for act in whole_plan if act not in taken][:_SHORTLIST]
    left = budget - total_price(progress.acts)
    if progress.remaining.is_one or left < setting.cheapest_action(levers):
        return []
    now = Analysis(apply(setting.task, progress.acts)) if progress.acts else setting.base
    now.settle()
    if now.witness is None:
        return []
    current = setting.for_task(now)
    changes = dict.fromkeys(change[0] for change in model_changes(current, levers))
    changed = {act.lever for act in progress.acts}
    affordable = [act for act in changes if act.price <= left and act.lever not in changed]
    return _promising(current, [lever for lever in levers if lever not in MODEL_LEVERS], left) + affordable


def _best_option(setting: Setting, progress: Progress, options: list[Act], left: int) -> tuple[Act, Analysis]:
    """A step that spends a share of the budget gets twice that share of the time: the later counts are quicker."""
    cheapest = min(act.price for act in options)
    share = min(1, 2 * cheapest / left) if cheapest else _SHARE_OF_A_FREE_STEP
    check_time()
    tried: dict[Act, Analysis] = {}
    with best_effort(allowances.STEP_CHOICE._replace(share=share)):
        for act in options:
            tried[act] = counted(setting, [*progress.acts, act])
            if tried[act].on_support.is_one and act.price == cheapest:
                break
            check_time()

    def bits_for_its_price(act: Act) -> float:
        return _bits_removed(progress.remaining, tried[act].on_support) / max(act.price, LEAST_PRICE)

    best = max(tried, key=bits_for_its_price)
    return best, tried[best]


def _bits_removed(before: Count, after: Count) -> float:
    """Where a count is not exact, its lower bound stands in for it."""
    removed = before.lower_log2 - after.lower_log2
    if math.isfinite(removed):
        return round(removed, 9)
    return float(after.lower != before.lower)


def _promising(setting: Setting, levers: Collection[str], left: int) -> list[Act]:
    """The affordable actions that remove most of some random shortcuts, and then most of the small ones."""
    menu = menu_for(setting, levers)
    menu.learn(setting.base, 0)
    drawn = _removers_of_draws(menu)
    prices = np.array(menu.prices, dtype=float)
    drawn_removed = masks_as_rows(drawn, len(prices)).sum(axis=0)
    small_removed = masks_as_rows([core.items for core in menu.cores[:_MOST_TALLIED]], len(prices)).sum(axis=0)
    estimated_bits = -np.log1p(-drawn_removed / (len(drawn) + 1))
    divisors = np.maximum(prices, LEAST_PRICE)
    ranked = np.lexsort([-small_removed / divisors, -estimated_bits / divisors])
    is_useful = (drawn_removed + small_removed > 0) & (prices <= left)
    # Annotating for joint heads gains most on the states that the menu met first, so each lever gets its share.
    by_lever: dict[str, list[Act]] = {}
    for act in map(menu.act, ranked[is_useful[ranked]][:_MOST_RANKED].tolist()):
        by_lever.setdefault(act.lever, []).append(act)
    return [act for acts in by_lever.values() for act in acts[: max(_FEWEST_OF_A_LEVER, _SHORTLIST // len(by_lever))]]


def _removers_of_draws(menu: Menu) -> list[int]:
    """For some random admissible maps, the actions that remove each. With joint heads, any would remove almost all."""
    found: list[int] = []
    if not menu.task.architecture.is_joint:
        with best_effort(allowances.STEP_SAMPLE):
            sampler, rng = menu.setting.engine.sampler(), Random(0)
            for _ in range(_DRAWS):
                found.append(menu.removers(sampler.draw(rng)))
    return found

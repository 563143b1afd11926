"""The cheapest plan, as an implicit hitting set.

Every plan has to remove the shortcuts that are known, so the cheapest set of actions that does is a lower bound.
If applying it leaves no shortcut it is a minimum; otherwise the shortcuts that it leaves become known.
"""

import math
from collections.abc import Collection

from fiberscope.analysis.planning.by_state import plan_by_state
from fiberscope.analysis.planning.candidates import simpler_than
from fiberscope.analysis.planning.joint_menu import JointMenu
from fiberscope.analysis.planning.menu import Menu
from fiberscope.analysis.planning.outcome import Outcome
from fiberscope.analysis.planning.setting import Setting
from fiberscope.analysis.planning.table_menu import TableMenu
from fiberscope.logic.solvers.hitting import cheapest_cover, greedy_cover, price_of, without_spares
from fiberscope.util.clock import best_effort, check_time, limited_to, time_left

_SECONDS_TO_SIMPLIFY = 0.5
_SECONDS_FOR_A_SAMPLE = 0.3  # the best of a sample of states proves nothing


def menu_for(setting: Setting, levers: Collection[str]) -> Menu:
    return (JointMenu if setting.task.architecture.is_joint else TableMenu)(setting, levers)


def cheapest_plan(setting: Setting, levers: Collection[str], below: float, proof_seconds: float) -> Outcome:
    """Looks only for plans that cost less than `below`. Once it has one, it spends `proof_seconds` on a better one."""
    outcome = Outcome(cost=below)
    with best_effort():
        if (witness := setting.after([]).witness) is None:
            outcome.offer([])
            return outcome
        outcome.survivor = witness.relabeling
        outcome.at_least(setting.cheapest_action(levers))
        if not outcome.is_settled and not plan_by_state(setting, levers, outcome, proof_seconds):
            _Search(menu_for(setting, levers), outcome).run(proof_seconds)
    with best_effort(share=0.5, seconds=_SECONDS_TO_SIMPLIFY):
        _ask_less(setting, outcome)
    return outcome


class _Search:
    def __init__(self, menu: Menu, outcome: Outcome) -> None:
        self._menu, self._outcome = menu, outcome

    def run(self, proof_seconds: float) -> None:
        menu, outcome = self._menu, self._outcome
        menu.learn(menu.setting.base, 0)
        # Comparisons can make the rules much harder to check, so the first plan does without them if it can.
        is_comparison = [act.label and len(act.label.parts[0].variables) > 1 for act in menu.everywhere]
        self._complete(0, [item for item, slow in enumerate(is_comparison) if slow and menu.setting.candidates is None])
        while outcome.cost == math.inf and not outcome.is_settled:
            if not self._improve():
                return
        with best_effort(seconds=proof_seconds):
            while not outcome.is_settled and self._improve():
                pass

    def _works(self, chosen: int) -> bool:
        acts = self._menu.acts(chosen)
        analysis = self._menu.setting.after(acts)
        if analysis.witness is None:
            self._outcome.offer(acts)
            return True
        self._outcome.survivor = analysis.witness.relabeling
        self._menu.learn(analysis, chosen)
        return False

    def _complete(self, chosen: int, shunned: Collection[int] = ()) -> None:
        """Add actions greedily until no shortcut is left, or the plan is no longer the cheapest."""
        menu = self._menu
        while (larger := greedy_cover(menu.cores, menu.prices, chosen, shunned)) is not None:
            chosen = larger if chosen else without_spares(menu.cores, menu.prices, larger)
            if price_of(chosen, menu.prices) >= self._outcome.cost or self._works(chosen):
                return

    def _improve(self) -> bool:
        """False if nothing more can be done."""
        check_time()
        menu, outcome = self._menu, self._outcome
        for number, core in enumerate(menu.cores):
            if not core.items and not core.when and not menu.can_remove(number):
                outcome.survivor = menu.shortcut(number)
                outcome.at_least(math.inf)
                return False
        outcome.at_least(menu.lower_bound())
        with limited_to(math.inf if menu.is_exhaustive else min(_SECONDS_FOR_A_SAMPLE, time_left() / 4)):
            cover = cheapest_cover(menu.cores, menu.prices, outcome.cost, outcome.lower, hasty=True)
        if menu.is_exhaustive:
            outcome.at_least(cover.lower)
        if cover.chosen is not None:
            if not self._works(cover.chosen):
                self._complete(cover.chosen)
            return True
        if menu.is_exhaustive or outcome.is_settled:
            return False
        widened = menu.search_unnumbered(outcome.cost)
        if widened is False:
            outcome.at_least(outcome.cost)
        return bool(widened)


def _ask_less(setting: Setting, outcome: Outcome) -> None:
    """Where a yes-or-no question about a concept does as well as reporting it, propose that."""
    for position, act in enumerate(outcome.acts or () if setting.candidates is None else ()):
        for label in simpler_than(setting.task, act.label) if act.label else ():
            acts = list(outcome.acts or ())
            acts[position] = setting.adding(label)
            if setting.after(acts).witness is None:
                outcome.acts = acts
                break

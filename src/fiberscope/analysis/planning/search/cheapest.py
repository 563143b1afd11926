"""The cheapest plan, as an implicit hitting set.

Every plan has to remove the shortcuts that are known, so the cheapest set of actions that does is a lower bound.
If applying it leaves no shortcut it is a minimum; otherwise the shortcuts that it leaves become known.
"""

import math
from collections.abc import Collection

from fiberscope.analysis.planning.candidates import simpler_than
from fiberscope.analysis.planning.outcome import Outcome
from fiberscope.analysis.planning.search.by_state import plan_by_state
from fiberscope.analysis.planning.search.joint_menu import JointMenu
from fiberscope.analysis.planning.search.menu import Menu
from fiberscope.analysis.planning.search.packing import packed
from fiberscope.analysis.planning.setting import Setting
from fiberscope.logic.solvers.hitting import cheapest_cover, greedy_cover, price_of, without_spares
from fiberscope.util import allowances, log
from fiberscope.util.clock import best_effort, check_time, limited_to
from fiberscope.util.errors import OutOfReach, TooLarge


def menu_for(setting: Setting, levers: Collection[str]) -> Menu:
    if setting.task.architecture.is_joint:
        return JointMenu(setting, levers)
    from fiberscope.analysis.planning.search.table_menu import TableMenu

    return TableMenu(setting, levers)


def cheapest_plan(setting: Setting, levers: Collection[str], below: float, proof_seconds: float) -> Outcome:
    """Looks only for plans that cost less than `below`. Once it has one, it spends `proof_seconds` on a better one."""
    outcome = Outcome(cost=below)
    with log.routine():
        with best_effort(allowances.LEVER) as effort:
            if (witness := setting.after([]).witness) is None:
                outcome.offer([])
                return outcome
            outcome.survivor = witness.relabeling
            outcome.at_least(setting.cheapest_action(levers))
            if not outcome.is_settled and not plan_by_state(setting, levers, outcome, proof_seconds):
                if setting.is_close_enough(outcome.lower, outcome.cost):
                    raise OutOfReach(f"no plan can be over {setting.slack:.0%} cheaper", "run `fiberscope plan`")
                _Search(menu_for(setting, levers), outcome).run(proof_seconds)
        outcome.stop = effort.cause
        with best_effort(allowances.SIMPLER_PLAN):
            if outcome.acts:
                outcome.acts = packed(setting, outcome.acts)
            _ask_less(setting, outcome)
    return outcome


class _Search:
    def __init__(self, menu: Menu, outcome: Outcome) -> None:
        self._menu, self._outcome = menu, outcome

    def run(self, proof_seconds: float) -> None:
        menu, outcome = self._menu, self._outcome
        menu.learn(menu.setting.base, 0)
        self._complete(0, shunned=self._proposed_comparisons())
        while outcome.cost == math.inf and not outcome.is_settled:
            self._improve()
        with best_effort(allowances.PLAN_PROOF, proof_seconds):
            while not outcome.is_settled:
                self._improve()

    def _proposed_comparisons(self) -> list[int]:
        """They can make the rules much harder to check, so the first plan does without them if it can."""
        if self._menu.setting.candidates is not None:
            return []
        acts = self._menu.everywhere
        return [item for item, act in enumerate(acts) if act.label and len(act.label.parts[0].variables) > 1]

    def _try(self, chosen: int) -> bool:
        """Whether the plan works. If it does not, the menu learns why."""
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
            if price_of(chosen, menu.prices) >= self._outcome.cost or self._try(chosen):
                return

    def _improve(self) -> None:
        """One round, which raises the lower bound, tries a cheaper plan or puts more states on the menu."""
        check_time()
        menu, outcome = self._menu, self._outcome
        for number, core in enumerate(menu.cores):
            if not core.items and not core.when and not menu.can_remove(number):
                outcome.survivor = menu.shortcut(number)
                outcome.at_least(math.inf)
                return
        outcome.at_least(menu.lower_bound())
        # The best of a sample of states proves nothing, so it is not worth much time.
        with limited_to(math.inf if menu.is_exhaustive else allowances.COVER_OF_A_SAMPLE.seconds()):
            cover = cheapest_cover(menu.cores, menu.prices, outcome.cost, outcome.lower, hasty=True)
        if menu.is_exhaustive:
            outcome.at_least(cover.lower)
        if cover.chosen is not None:
            if not self._try(cover.chosen):
                self._complete(cover.chosen)
        elif outcome.is_settled:
            return
        elif menu.is_exhaustive:
            check_time()
            raise TooLarge("the choice among the actions is too large for both exact methods")
        elif not menu.widen(outcome.cost):
            outcome.at_least(outcome.cost)


def _ask_less(setting: Setting, outcome: Outcome) -> None:
    """Where a yes-or-no question about a concept does as well as reporting it, propose that."""
    if outcome.acts is None or setting.candidates is not None:
        return
    reports = [(position, act.label) for position, act in enumerate(outcome.acts) if act.label]
    for position, report in reports:
        for question in simpler_than(setting.task, report):
            acts = list(outcome.acts)
            acts[position] = setting.adding(question)
            if setting.after(acts).witness is None:
                outcome.acts = acts
                break

"""The margin: the smallest share of the data that a map gets wrong, among those that get any wrong."""

from itertools import islice

import numpy as np

from fiberscope.analysis.shortcuts.describing import example_of
from fiberscope.engines.choice import is_small_joint
from fiberscope.engines.engine import Engine
from fiberscope.engines.tolerance.tables import NearTables
from fiberscope.results.findings import Margin
from fiberscope.task.maps.map import Map
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.weighting import Weighting
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort, unhurried

_MOST_SLIPS = 5000


def find_margin(exact: Engine, weighting: Weighting, most_wrong: int | None = None) -> Margin:
    """Small changes first, then branch and bound below the best of them. It gives what it has when it is stopped.

    With `most_wrong`, maps that get more rows wrong are not looked for.
    """
    task, total = weighting.task, weighting.total
    if len(task.supervised_concepts) == len(task.concepts):
        return Margin(None, None, True, None, total, None, None)
    search = _Search(exact, weighting, total if most_wrong is None else most_wrong)
    # A quick look that cannot even try the small changes has no hope of finishing the search.
    is_promising = search.try_slips() or most_wrong is None
    if is_promising and not search.is_done and (is_small_joint(task) or not task.architecture.is_joint):
        search.branch_and_bound()
    if search.best is None:
        is_every_map_admissible = search.fewest > total
        lower_bound = None if is_every_map_admissible else search.fewest / total
        return Margin(None, lower_bound, is_every_map_admissible, None, total, None, None)
    state, wrong = None, search.budget[0] + 1
    with unhurried():  # the search has often used up the time, and the example is quick
        with best_effort(allowances.MARGIN_EXAMPLE):
            state = search.best.find_refutation(exact.task, weighting.support)[0]
        closest, example = Map.of(task.concepts, search.best), example_of(task, search.best, state)
    return Margin(wrong / total, search.fewest / total, search.is_done, wrong, total, closest, example)


class _Search:
    def __init__(self, exact: Engine, weighting: Weighting, most_wrong: int) -> None:
        self._exact, self._weighting = exact, weighting
        self.best: Relabeling | None = None
        self.budget = [most_wrong]  # a better map gets no more rows wrong; a running search sees it change
        self.fewest = weighting.lightest  # no inadmissible map gets fewer wrong

    @property
    def is_done(self) -> bool:
        return self.budget[0] < self.fewest

    def try_slips(self) -> bool:
        """False if time ran out."""
        task, weighting = self._weighting.task, self._weighting
        # Where states take their images independently, the rarest one that can go wrong gives the margin.
        are_all_there_is = task.architecture.is_joint and not task.distinguished
        with best_effort(allowances.MARGIN_SEARCH if are_all_there_is else allowances.MARGIN_BY_SLIPS) as effort:
            for slip in islice(self._exact.slips(weighting), None if are_all_there_is else _MOST_SLIPS):
                wrong = weighting.wrong(slip)
                if 0 < wrong <= self.budget[0] and not weighting.breaks_a_rule(slip):
                    self._improve(slip, wrong)
                if self.best and (are_all_there_is or self.is_done):
                    break
            if are_all_there_is and (self.best or weighting.support.is_listed):
                self.fewest = self.budget[0] + 1
        return effort.stop is None

    def branch_and_bound(self) -> None:
        weighting = self._weighting
        with best_effort(allowances.MARGIN_SEARCH):
            tables = NearTables(weighting.task, weighting.support)
            for found in tables.within(weighting, self.budget):
                wrong = np.where(found.wrong > 0, found.wrong, weighting.total + 1)
                if wrong.min() <= self.budget[0]:
                    self._improve(tables.relabeling(found.solutions[wrong.argmin()]), int(wrong.min()))
            self.fewest = self.budget[0] + 1

    def _improve(self, relabeling: Relabeling, wrong: int) -> None:
        self.best = relabeling
        self.budget[0] = wrong - 1

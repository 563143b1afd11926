"""The margin: the smallest share of the data that a map gets wrong, among those that get any wrong."""

from itertools import islice

import numpy as np

from fiberscope.analysis.shortcuts.describing import example_of
from fiberscope.engines.analysis import is_small_joint
from fiberscope.engines.engine import Engine
from fiberscope.engines.tolerance.slips import slips
from fiberscope.engines.tolerance.tables import NearTables
from fiberscope.results.audits import Margin
from fiberscope.task.maps.map import Map
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.weighting import Weighting
from fiberscope.util.clock import best_effort

_MOST_SLIPS = 5000


def find_margin(exact: Engine, weighting: Weighting) -> Margin:
    """Gives what it has when time runs out."""
    task, total = weighting.task, weighting.total
    if len(task.supervised_concepts) == len(task.concepts):
        return Margin(None, None, True, None, total, None, None)
    best: Relabeling | None = None
    budget, lower = [total], weighting.lightest  # a better map gets no more than the budget wrong
    is_by_state = task.architecture.is_joint and not task.distinguished
    with best_effort(share=1.0 if is_by_state else 0.4):
        for slip in islice(slips(exact, weighting), None if is_by_state else _MOST_SLIPS):
            if 0 < (wrong := weighting.wrong(slip)) <= budget[0] and not weighting.breaks_a_rule(slip):
                best, budget[0] = slip, wrong - 1
            if best and (is_by_state or budget[0] < lower):
                break
        lower = budget[0] + 1 if is_by_state and (best or weighting.support.is_listed) else lower
    if lower <= budget[0] and (is_small_joint(task) or not task.architecture.is_joint):
        with best_effort():
            tables = NearTables(task, weighting.support)
            for found in tables.within(weighting, budget):
                wrongs = np.where(found.wrong > 0, found.wrong, total + 1)
                if wrongs.min() <= budget[0]:
                    best, budget[0] = tables.relabeling(found.solutions[wrongs.argmin()]), int(wrongs.min()) - 1
            lower = budget[0] + 1
    if best is None:
        return Margin(None, None if lower > total else lower / total, lower > total, None, total, None, None)
    state = None
    with best_effort(seconds=1.0):
        state = best.find_refutation(exact.task, weighting.support)[0]
    wrong = budget[0] + 1
    return Margin(
        wrong / total,
        lower / total,
        lower == wrong,
        wrong,
        total,
        Map.of(task.concepts, best),
        example_of(task, best, state),
    )

"""Counts after some of a plan's actions."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.setting import Setting
from fiberscope.engines.analysis import Analysis
from fiberscope.results.numbers import Count
from fiberscope.util import allowances
from fiberscope.util.clock import Allowance, best_effort, check_time
from fiberscope.util.errors import Stop

_MOST_SAMPLED = 16
_CAN_RAISE_THE_COUNT = ("data", "heads")  # by touching more cells, or by counting wirings


class Progress:
    """The steps so far, each with the count after it. It is filled one by one, so a time-out keeps them."""

    def __init__(self, start: Count) -> None:
        self.steps: list[tuple[list[Act], Count]] = []  # the actions on one state make one step
        self.acts: list[Act] = []
        self.remaining = start
        self.stop: Stop | None = None  # why some count is only bounded

    def add(self, acts: list[Act], after: Count, stop: Stop | None = None) -> None:
        self.remaining = after_acts(self.remaining, acts, after)
        self.steps.append((acts, self.remaining))
        self.acts += acts
        if not self.remaining.exact:
            self.stop = stop or self.stop


def counted(setting: Setting, acts: Collection[Act], allowance: Allowance = allowances.STEP_COUNT) -> Analysis:
    analysis = setting.applied(acts)
    with best_effort(allowance):
        analysis.decide()
        analysis.count()
    return analysis


def at_most(count: Count, ceiling: Count) -> Count:
    """The count, given that it is no higher than the other."""
    if count.exact or count.upper_log2 <= ceiling.upper_log2:
        return count
    return replace(count, upper=ceiling.upper)


def after_acts(before: Count, acts: Collection[Act], after: Count) -> Count:
    """Most actions only remove maps, so the count before them bounds the one after."""
    if any(act.lever in _CAN_RAISE_THE_COUNT for act in acts):
        return after
    return at_most(after, before)


def sample_counts(setting: Setting, steps: Sequence[Sequence[Act]], counts: dict[int, Count]) -> None:
    """Add the counts after some of the steps. The widest gap is halved each time, so a time-out leaves a spread."""
    counted(setting, [], allowances.PLAN_COUNT)
    wanted = min(len(steps), _MOST_SAMPLED)
    while len(counts) <= wanted:
        check_time()
        start, end = max(pairwise(sorted(counts)), key=lambda gap: gap[1] - gap[0])
        middle = (start + end) // 2
        acts = [act for step in steps[:middle] for act in step]
        after = counted(setting, acts, allowances.STEP_COUNT.split(min(2, wanted + 1 - len(counts)))).on_support
        counts[middle] = after_acts(counts[start], acts, after)

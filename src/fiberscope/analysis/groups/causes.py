"""Tells the shortcuts that the knowledge causes from those that more data would remove."""

from fiberscope.analysis.shortcuts.describing import choose_shortcuts, describe
from fiberscope.engines.analysis import Analysis
from fiberscope.results.numbers import Count
from fiberscope.results.symmetries import Causes
from fiberscope.task.task import Task
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort

_ROUNDING = 1e-9  # of a logarithm, relative to its size


def find_causes(task: Task) -> Causes | None:
    if task.data is None and task.where is None:
        return None
    observed = _counted(Analysis(task))
    if observed.support is None or observed.support.is_full:
        return None
    everything = _counted(Analysis(task.fully_observed(observed.support.annotations)))
    adds = _is_larger(observed.admissible, everything.admissible)
    by_data = None
    if adds is not False:
        with best_effort(allowances.CAUSE_EXAMPLE):
            observed.find_confusions()  # which turns up the maps that no symmetry explains
        by_data = next((found for found in choose_shortcuts(observed) if found.wrong_state is not None), None)
    examples = (describe(task, found) if found else None for found in (everything.witness, by_data))
    return Causes(observed.admissible, everything.admissible, True if by_data else adds, *examples)


def _counted(analysis: Analysis) -> Analysis:
    with best_effort(allowances.CAUSE_COUNT):
        analysis.decide()
        analysis.count()
    return analysis


def _is_larger(more: Count, fewer: Count) -> bool | None:
    if more.value and fewer.value:
        return more.value > fewer.value
    if more.lower_log2 > fewer.upper_log2 * (1 + _ROUNDING):
        return True
    return False if more.exact and more == fewer else None

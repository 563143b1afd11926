"""The fibers, and the counts along a fix. They are worked out when a picture is first asked for."""

from fiberscope.analysis.groups.description import Description
from fiberscope.analysis.groups.of_fibers import describe_fibers
from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.prices import Prices
from fiberscope.analysis.planning.setting import Setting
from fiberscope.analysis.planning.steps import sample_counts
from fiberscope.engines.analysis import Analysis
from fiberscope.results.audits import AuditResult
from fiberscope.results.display import Background, Displayed
from fiberscope.results.fixes import Action, Fix
from fiberscope.results.instructions import grouped
from fiberscope.results.numbers import Count, Product
from fiberscope.results.plans import PlanResult
from fiberscope.task.support import observe
from fiberscope.task.task import Task
from fiberscope.task.values import shown
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort, deadline, until

_MOST_STATES_DRAWN = 128
_COUNTED_LEVERS = ("labels", "cells", "data", "concepts")  # whose actions a result describes in full


def background_of(result: Displayed, time_limit: float) -> Background:
    end, found = deadline(time_limit), Background()
    if not isinstance(result, AuditResult | PlanResult) or (task := result._origin.task) is None:
        return found
    if time_limit not in result._origin.backgrounds:
        with until(end):
            if isinstance(result, AuditResult):
                with best_effort(allowances.BACKGROUND):
                    _add_fibers(task, found)
                _add_counts(task, result.admissible_on_support, result.fix, found)
            elif result.steps is None:
                _add_counts(task, result.before, result, found)
        result._origin.backgrounds[time_limit] = found
    return result._origin.backgrounds[time_limit]


def _add_fibers(task: Task, found: Background) -> None:
    described = Description(Count.exactly(Product()), fibers=found.fibers)
    with best_effort(allowances.BACKGROUND_FIBERS):
        describe_fibers(task.knowledge_with(), described)
    found.fiber_count = described.fiber_count
    sizes = [fiber.size for fiber in found.fibers]
    if found.fiber_count and found.fiber_count.value == len(sizes) and sum(sizes) <= _MOST_STATES_DRAWN:
        states, support = [state for fiber in found.fibers for state in fiber.states or ()], observe(task)
        rows = task.concepts.encode_rows(states).tolist()
        found.unobserved = frozenset(
            state for state, row in zip(states, rows, strict=True) if tuple(row) not in support
        )


def _add_counts(task: Task, before: Count, fix: Fix | None, found: Background) -> None:
    """After each of the steps that a report lists for the fix. It has been checked, so the last count is 1."""
    if fix is None or not fix.actions or any(action.lever not in _COUNTED_LEVERS for action in fix.actions):
        return
    steps = [[_act_of(task, action) for action in group] for group in grouped(fix.actions)]
    if all(action.lever == "labels" for action in fix.actions):
        found.annotation_levers = frozenset(["labels"])  # a step is then an annotated example
    found.counts_by_annotations = counts = {0: before, len(steps): Count.exactly(Product())}
    if len(steps) > 1:
        sample_counts(Setting(Analysis(task), Prices(task)), steps, counts)


def _act_of(task: Task, action: Action) -> Act:
    concept = task.concepts.names.index(action.concept) if action.concept else None
    if action.state is None:
        return Act(action.lever, 0, concept=concept)
    state = tuple(list(map(shown, own.values)).index(action.state.get(own.name)) for own in task.concepts)
    return Act(action.lever, 0, state, concept)

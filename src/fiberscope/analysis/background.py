"""The fibers, and the counts along a fix. They are worked out when a picture is first asked for."""

from collections.abc import Iterable

from fiberscope.analysis.groups.description import Description
from fiberscope.analysis.groups.of_fibers import describe_fibers
from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.prices import Prices
from fiberscope.analysis.planning.setting import Setting
from fiberscope.analysis.planning.steps import sample_counts
from fiberscope.engines.analysis import Analysis
from fiberscope.results.audits import AuditResult
from fiberscope.results.display import Background
from fiberscope.results.findings import Fix
from fiberscope.results.numbers import Count, Product
from fiberscope.results.plans import PlanResult
from fiberscope.results.symmetries import Result
from fiberscope.task.support import observe
from fiberscope.task.task import Task
from fiberscope.util.clock import best_effort, deadline, until

_MOST_STATES_DRAWN = 128
_ANNOTATING = {"labels", "cells", "concepts"}


def background_of(result: Result, time_limit: float) -> Background:
    end, found = deadline(time_limit), Background()
    if not isinstance(result, AuditResult | PlanResult) or (task := result._origin.task) is None:
        return found
    if time_limit not in result._origin.backgrounds:
        with until(end):
            if isinstance(result, AuditResult):
                with best_effort(share=0.4):
                    _add_fibers(task, found)
                _add_counts(task, result.admissible_on_support, [result.fix_by_labels, result.fix], found)
            elif result.steps is None:
                _add_counts(task, result.before, [result, result.levers.get("labels")], found)
        result._origin.backgrounds[time_limit] = found
    return result._origin.backgrounds[time_limit]


def _add_fibers(task: Task, found: Background) -> None:
    described = Description(Count.exactly(Product()), fibers=found.fibers)
    with best_effort(share=0.9):
        # Fibers do not depend on the heads, and for joint ones the group would be worked out too.
        describe_fibers(task.knowledge_with().with_heads("factorized"), described)
    found.fiber_count = described.fiber_count
    sizes = [fiber.size for fiber in found.fibers]
    if found.fiber_count and found.fiber_count.value == len(sizes) and sum(sizes) <= _MOST_STATES_DRAWN:
        states, support = [state for fiber in found.fibers for state in fiber.states or ()], observe(task)
        rows = task.concepts.encode_rows(states).tolist()
        found.unobserved = frozenset(
            state for state, row in zip(states, rows, strict=True) if tuple(row) not in support
        )


def _add_counts(task: Task, before: Count, fixes: Iterable[Fix | None], found: Background) -> None:
    """Along the first of the fixes that only annotates. A fix has been checked, so the last count is 1."""
    fix = next((f for f in fixes if f is not None and f.actions and {a.lever for a in f.actions} <= _ANNOTATING), None)
    if fix is None:
        return
    concepts = task.concepts
    states = [list(action.state.values()) for action in fix.actions if action.state]
    rows = map(tuple, concepts.encode_rows(states).tolist() if states else [])
    acts = [
        Act(a.lever, 0, next(rows) if a.state else None, concepts.names.index(a.concept) if a.concept else None)
        for a in fix.actions
    ]
    found.annotation_levers = frozenset(act.lever for act in acts)
    found.counts_by_annotations = counts = {0: before, len(acts): Count.exactly(Product())}
    if len(acts) > 1:
        sample_counts(Setting(Analysis(task), Prices(task, None, None, ()), None), acts, counts)

"""A plan must hold wherever the gate tests it: also without the rows that belie the rules, or without false examples.

It is found for the task as given, and then completed for any such support on which it leaves a shortcut.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from fiberscope.analysis.auditing.premises import cautious_tasks
from fiberscope.analysis.planning.actions import MODEL_LEVERS, Act, apply, total_price
from fiberscope.analysis.planning.levers import cheapest_mix
from fiberscope.analysis.planning.outcome import Outcome
from fiberscope.analysis.planning.setting import Setting
from fiberscope.engines.analysis import Analysis
from fiberscope.task.task import Task
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort
from fiberscope.util.errors import OutOfReach, Stop, TaskError

_COMPLETED = Stop(
    allowances.PLAN_PROOF.work, "method", "the plan has to hold on two sets of examples, and was made for one at a time"
)


def completed(setting: Setting, outcome: Outcome, levers: Sequence[str], parts: int = 1) -> Outcome:
    """It gets one of so many like `parts` of the time. If that does not suffice, there is no plan to promise."""
    if outcome.acts is None or outcome.unlisted:  # annotating every ambiguous state serves any part of them too
        return outcome
    acts = list(outcome.acts)
    with best_effort(allowances.PLAN_CONDITIONS.split(parts)) as effort:
        while failing := _first_with_a_shortcut(setting, acts, is_new=acts != outcome.acts):
            unused = [lever for lever in levers if lever not in MODEL_LEVERS or all(a.lever != lever for a in acts)]
            more = cheapest_mix(setting.for_task(failing), unused, math.inf, allowances.PLAN_PROOFS.seconds())
            if more.lower == math.inf and not acts:
                return more
            if not more.acts or set(more.acts) <= set(acts):
                raise more.stop.as_error() if more.stop else OutOfReach(_COMPLETED.reason)
            acts += more.acts
        if acts == outcome.acts:
            return outcome
        lower = max(outcome.lower, setting.cheapest_action(levers))
        return replace(outcome, acts=acts, cost=total_price(acts), lower=lower, stop=_COMPLETED)
    return Outcome(lower=outcome.lower, stop=effort.stop)


def verdicts_after(task: Task, acts: Collection[Act]) -> dict[str, bool | None]:
    """Whether the plan leaves no shortcut, on each further support that the gate tests."""
    verdicts: dict[str, bool | None] = {}
    for premise, cautious in cautious_tasks(apply(task, acts)).items():
        verdicts[premise] = None
        with best_effort(allowances.PLAN_CONDITIONS):
            verdicts[premise] = _with_a_shortcut(cautious) is None
    return verdicts


def _first_with_a_shortcut(setting: Setting, acts: list[Act], is_new: bool) -> Analysis | None:
    """The task as given is checked too if the plan `is_new`: a state that it collects can open new shortcuts."""
    repaired = apply(setting.task, acts)
    tasks = list(cautious_tasks(repaired).values())
    if is_new:
        tasks.append(repaired)
    return next(filter(None, map(_with_a_shortcut, tasks)), None)


def _with_a_shortcut(task: Task) -> Analysis | None:
    analysis = Analysis(task)
    try:
        analysis.settle()
    except TaskError:
        if task.examples != "true" or analysis.support is not None:
            raise
        return None  # no example is true, so the false ones are no assumption
    return analysis if analysis.witness else None

"""`plan`, and what can be done with its result."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from fiberscope.analysis.planning.actions import LEVERS, Act, apply, total_price
from fiberscope.analysis.planning.candidates import read_candidates, refuse_undefined
from fiberscope.analysis.planning.levers import compare_levers
from fiberscope.analysis.planning.models import compare_heads
from fiberscope.analysis.planning.outcome import Outcome
from fiberscope.analysis.planning.prices import UNIT, Prices, as_number
from fiberscope.analysis.planning.setting import Setting
from fiberscope.analysis.planning.sheet import naming_columns, sheet_text
from fiberscope.analysis.planning.steps import Step as CountedStep
from fiberscope.analysis.planning.steps import counted, follow, read_order, spend
from fiberscope.analysis.planning.wording import (
    actions_of,
    concept_labels,
    fix_of,
    in_order,
    summary_of,
    unobserved_values,
)
from fiberscope.engines.analysis import Analysis
from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.results.display import Origin
from fiberscope.results.findings import Fix
from fiberscope.results.numbers import Count, Product
from fiberscope.results.plans import ArchitectureFinding, PlanResult, Step
from fiberscope.task.task import Heads, Task
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, best_effort, check_time, deadline, time_left, until
from fiberscope.util.errors import TaskError, suggestion
from fiberscope.util.files import FilePath, write_file
from fiberscope.util.progress import announce

_SHARE_FOR_PROOFS = 0.25


@dataclass(frozen=True, repr=False)
class Plan(PlanResult):
    _setting: Setting = field(compare=False)
    _acts: list[Act] = field(compare=False)

    @property
    def repaired(self) -> Task:
        """The task as it will be once the actions are carried out."""
        self._require_actions()
        return apply(self._setting.task, self._acts)

    def write_sheet(self, path: FilePath, *, columns: Sequence[str] | None = None, overwrite: bool = False) -> None:
        """Write the rows to annotate as a CSV file, to be filled in and given back as `[supervision] file`.

        `columns` of the data file are copied, so that annotators can find each example. By default they are those
        that differ from row to row, such as a case number or the name of an image.
        """
        naming = naming_columns(self._setting.task, columns)
        self._require_actions()
        write_file(path, sheet_text(self._setting, self._acts, naming), overwrite)

    def _require_actions(self) -> None:
        if self.cost is None or self.unlisted_actions:
            raise TaskError("there is no plan to carry out" if self.cost is None else "the plan is too long to write")


def plan(
    task: TaskSource,
    using: str | Iterable[str] | None = None,
    *,
    prices: Mapping[str, Any] | None = None,
    row_prices: Any = None,
    candidates: Any = None,
    budget: float | None = None,
    order: Any = None,
    heads: Heads | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> Plan:
    """The cheapest actions after which a task has no shortcut on its observed states.

    Args:
        using: the levers to choose from: `labels`, `cells`, `data`, `concepts`, `tasks`, `one_to_one`, `heads`.
            By default all of them, or `labels` with a budget or an order. Several are also compared one by one.
        prices: by the name of a lever, a concept or a candidate, or as `row:17`. Each is 1 unless it is given.
        row_prices: one for each row of the data, a dict by row number, or a table with a `price` column.
        candidates: the rules that the lever `tasks` may add, by name or as a list. By default simple ones.
        budget: spend at most this much, step by step, on the actions that remove most.
        order: evaluate these annotations instead: numbers of rows of the data, or states.
    """
    end, task = deadline(time_limit), as_task(task, heads)
    if budget is not None and order is not None:
        raise TaskError("give a budget or an order, not both")
    if budget is not None and (isinstance(budget, bool) or not isinstance(budget, Real) or not 0 <= budget < math.inf):
        raise TaskError(f"the budget must be a number that is not negative, got {budget!r}")
    stepwise = budget is not None or order is not None
    levers = _levers(using) if using is not None else ("labels",) if stepwise else LEVERS
    offered = None if candidates is None else read_candidates(task, candidates)
    if offered is not None and "tasks" not in levers:
        raise TaskError("candidates are for the lever tasks, which is not among those in use")
    setting = Setting(
        Analysis(task), Prices(task, prices, row_prices, (label.name for label in offered or ())), offered
    )

    best, unobserved, timed_out = Outcome(), {}, True
    alone: dict[str, Outcome] = {}
    architectures: tuple[ArchitectureFinding, ...] = ()
    steps: list[CountedStep] = []
    with until(end):
        announce("counting")
        with best_effort(share=0.5):
            setting.base.decide()
        for label in offered or ():
            refuse_undefined(task, setting.support, label)
        given = None if order is None else read_order(setting, order)
        counted(setting, [], share=0.1)
        announce("looking for the cheapest plan")
        with best_effort(share=0.3 if stepwise else 0.85):
            best, alone = compare_levers(setting, levers, _SHARE_FOR_PROOFS * time_left())
        announce("counting after each step" if stepwise else "comparing architectures")
        with best_effort(share=0.95):
            if given is not None:
                follow(setting, given, steps)
            elif budget is not None:
                whole_plan = best.acts if best.cost <= round(budget * UNIT) and not best.unlisted else None
                spend(setting, levers, round(budget * UNIT), whole_plan, steps)
            elif "heads" in levers and best.acts != []:
                architectures = compare_heads(setting)
            check_time()
            timed_out = False
        unobserved = unobserved_values(setting, _taken(steps) if stepwise else best.acts or [])
    fix, fixes = (
        fix_of(setting, best, 0 if stepwise else math.inf),
        {lever: fix_of(setting, outcome) for lever, outcome in alone.items()},
    )
    acts = _taken(steps) if stepwise else in_order(setting, best.acts or [])
    before = setting.base.on_support
    remaining = steps[-1][1] if steps else before if stepwise or best.acts is None else Count.exactly(Product())
    if stepwise:
        fix = replace(
            fix,
            actions=(actions := actions_of(setting, acts)),
            summary=summary_of(setting, acts, actions),
            cost=as_number(total_price(acts)),
            optimal=bool(remaining.is_one) and total_price(acts) <= best.lower,
            concept_labels=concept_labels(setting, acts),
            unlisted_actions=0,
        )
    return Plan(
        **vars(fix),
        task=task.name,
        heads=task.architecture.declaration(task.concepts),
        using=levers,
        before=before,
        remaining=remaining,
        unobserved_values=unobserved,
        levers=fixes,
        architectures=architectures,
        budget=budget,
        steps=_steps(fix, steps, before) if stepwise else None,
        timed_out=timed_out and stepwise,
        _origin=Origin(task),
        _setting=setting,
        _acts=acts,
    )


def cheapest_fix(analysis: Analysis) -> tuple[Fix, Fix | None]:
    """For an audit: the cheapest plan that needs no new rule, and the one by annotating states if that costs more."""
    setting = Setting(analysis, Prices(analysis.task, None, None, ()), None)
    levers = [lever for lever in LEVERS if lever not in ("cells", "tasks")]  # a whole state costs what a cell does
    best, alone = compare_levers(setting, levers, time_left() / 2, only_cheaper=True)
    by_states = alone["labels"]
    return fix_of(setting, best), fix_of(setting, by_states) if by_states.acts is not None and any(
        act.lever != "labels" for act in best.acts or ()
    ) else None


def _levers(using: Any) -> tuple[str, ...]:
    given = [using] if isinstance(using, str) or not isinstance(using, Iterable) else list(using)
    names = [name.strip().casefold().replace("-", "_") for entry in given for name in str(entry).split(",")]
    for name in names or [""]:
        if name not in LEVERS:
            raise TaskError(f"unknown lever {name!r}. {suggestion(name, LEVERS)}")
    return tuple(lever for lever in LEVERS if lever in names)


def _taken(steps: list[CountedStep]) -> list[Act]:
    return [act for acts, _ in steps for act in acts]


def _steps(fix: Fix, steps: list[CountedStep], before: Count) -> tuple[Step, ...]:
    actions, described = iter(fix.actions), []
    for acts, after in steps:
        bought_nothing = after == before if after.exact and before.exact else None
        described.append(Step(tuple(next(actions) for _ in acts), after, bought_nothing))
        before = after
    return tuple(described)

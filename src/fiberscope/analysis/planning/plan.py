"""`plan`: checks the request, and shares out the time among the search, the steps and the comparisons."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral, Real

from fiberscope.analysis.auditing.assumptions import assumptions_of
from fiberscope.analysis.auditing.premises import cautious_tasks
from fiberscope.analysis.auditing.recorded import read_recorded
from fiberscope.analysis.planning.actions import LEVERS, MODEL_LEVERS, Act, read_levers, total_price
from fiberscope.analysis.planning.architectures import compare_heads
from fiberscope.analysis.planning.budget import spend
from fiberscope.analysis.planning.candidates import Candidates, read_candidates, refuse_undefined
from fiberscope.analysis.planning.cover import cover_values
from fiberscope.analysis.planning.levers import compare_levers
from fiberscope.analysis.planning.order import follow, read_order
from fiberscope.analysis.planning.outcome import Outcome
from fiberscope.analysis.planning.premises import completed, verdicts_after
from fiberscope.analysis.planning.prices import UNIT, NamedPrices, Prices, RowPrices, as_number
from fiberscope.analysis.planning.result import Plan
from fiberscope.analysis.planning.setting import Setting
from fiberscope.analysis.planning.steps import Progress, counted
from fiberscope.analysis.planning.wording import fix_of, in_order, unobserved_values
from fiberscope.analysis.shortcuts.describing import describe
from fiberscope.engines.analysis import Analysis
from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.results.display import Origin
from fiberscope.results.fixes import Fix, ValuesByConcept
from fiberscope.results.numbers import Count, Product
from fiberscope.results.plans import ArchitectureFinding, Coverage, Step
from fiberscope.task.tables.table import TableLike
from fiberscope.task.task import Heads
from fiberscope.util import allowances
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, best_effort, deadline, part_of, until
from fiberscope.util.errors import OutOfTime, Stop, TaskError, TooLarge
from fiberscope.util.progress import announce

_MOST_TIMES = 10_000


def plan(
    task: TaskSource,
    using: str | Iterable[str] | None = None,
    *,
    prices: NamedPrices | None = None,
    row_prices: "RowPrices | None" = None,
    candidates: Candidates | None = None,
    budget: float | None = None,
    order: "TableLike | None" = None,
    cover: int | None = None,
    heads: Heads | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> Plan:
    """The cheapest actions after which a task has no shortcut on its observed states.

    That is a floor, for an ideal learner. `cover` plans for ordinary training, and `ground` needs no true concepts.

    Args:
        using: the levers to choose from: `labels`, `cells`, `data`, `concepts`, `tasks`, `one_to_one`, `heads`.
            Several are also compared one by one. By default all are compared, and the plan leaves the model as it
            is. With a budget, an order or a cover, the default is `labels`.
        prices: by the name of a lever, a concept or a candidate, or as `row:17`. Each is 1 unless it is given.
            With neither levers nor prices, an action costs the annotations that it takes.
        row_prices: one for each row of the data, a dict by row number, or a table with a `price` column.
        candidates: the rules that the lever `tasks` may add, by name or as a list. By default simple ones.
        budget: spend at most this much, step by step, on the actions that remove most.
        order: evaluate these annotations instead: numbers of rows of the data, or states.
        cover: annotate further examples, until each value at risk is shown so many times.
    """
    end = deadline(time_limit)
    task = as_task(task, heads)
    request = _Request(None if using is None else read_levers(using), budget, order, cover)
    task, offered = (task, None) if candidates is None else read_candidates(task, candidates)
    if offered is not None and "tasks" not in request.levers:
        raise TaskError("candidates are for the lever tasks, which is not among those in use")
    priced = Prices(task, prices, row_prices, (label.name for label in offered or ()))
    planner = _Planner(Setting(Analysis(task), priced, offered), request)
    with until(end) as effort:
        planner.run(by_annotations=request.is_default and not prices and row_prices is None)
    with part_of(time_limit):
        return planner.result(effort.stop)


@dataclass(frozen=True)
class _Request:
    using: tuple[str, ...] | None
    budget: float | None
    order: "TableLike | None"
    cover: int | None

    def __post_init__(self) -> None:
        budget, cover = self.budget, self.cover
        if sum(mode is not None for mode in (budget, self.order, cover)) > 1:
            raise TaskError("give a budget, an order or a cover, and only one of them")
        if budget is not None and not (_is_a(budget, Real) and 0 <= budget < math.inf):
            raise TaskError(f"the budget must be a number that is not negative, got {budget!r}")
        if cover is not None and not (_is_a(cover, Integral) and 1 <= cover <= _MOST_TIMES):
            raise TaskError(f"the cover must be a whole number of times, from 1 to {_MOST_TIMES:,}; got {cover!r}")
        if cover is not None and self.levers != ("labels",):
            raise TaskError("a cover annotates whole examples, so its only lever is labels")

    @property
    def is_stepwise(self) -> bool:
        return self.budget is not None or self.order is not None

    @property
    def is_default(self) -> bool:
        return self.using is None and not self.is_stepwise and self.cover is None

    @property
    def levers(self) -> tuple[str, ...]:
        return self.using or (LEVERS if self.is_default else ("labels",))


def _is_a(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


class _Planner:
    """Each stage stores what it finds, so that `result` has something true to say wherever time runs out."""

    def __init__(self, setting: Setting, request: _Request) -> None:
        self._setting, self._request = setting, request
        self._recorded = read_recorded(setting.task)
        self._premises = list(cautious_tasks(setting.task, self._recorded))
        self._best = Outcome()  # the cheapest whole fix
        self._alone: dict[str, Outcome] = {}
        self._progress: Progress | None = None
        self._steps_stop: Stop | None = Stop.of(allowances.PLAN_STEPS.work, OutOfTime())  # until they are all done
        self._covering: list[Act] | None = None
        self._coverage: Coverage | None = None
        self._architectures: tuple[ArchitectureFinding, ...] = ()
        self._verdicts: dict[str, bool | None] = dict.fromkeys(self._premises)
        self._unobserved: ValuesByConcept = {}

    def run(self, by_annotations: bool) -> None:
        setting, request = self._setting, self._request
        announce("counting")
        with best_effort(allowances.PLAN_VERDICT):
            setting.base.decide()
        if by_annotations:
            setting.prices.set_to_annotations(setting.task, setting.examples)
        for label in setting.candidates or ():
            refuse_undefined(setting.task, setting.support, label)
        order = None if request.order is None else read_order(setting, request.order)
        counted(setting, [], allowances.COUNT_BEFORE_STEPS if request.is_stepwise else allowances.PLAN_COUNT)

        announce("looking for the cheapest plan")
        self._search()
        if request.is_stepwise:
            announce("counting after each step")
            self._take_steps(order)
        elif request.cover is not None:
            announce("covering the values at risk")
            self._cover(request.cover)
        acts = self._acts()
        self._unobserved = unobserved_values(setting, acts or [])
        if acts is None or request.is_stepwise or request.cover:
            self._verdicts = verdicts_after(setting.task, acts or []) if self._premises else {}
        else:
            self._verdicts = dict.fromkeys(self._premises, True)  # it was completed for them
        if "heads" in request.levers and not request.is_stepwise and setting.base.witness:
            announce("comparing architectures")
            self._architectures = tuple(map(self._with_premises, compare_heads(setting)))

    def _with_premises(self, finding: ArchitectureFinding) -> ArchitectureFinding:
        if not finding.remaining.is_one or not self._premises:
            return finding
        return replace(finding, premises=verdicts_after(self._setting.task.with_heads(finding.heads), []))

    def _search(self) -> None:
        setting, request = self._setting, self._request
        aside = self._alternatives()
        best, alone = Outcome(), dict[str, Outcome]()
        proof_seconds = allowances.PLAN_PROOFS.seconds()
        has_more_to_do = request.is_stepwise or request.cover
        with best_effort(allowances.PLAN_SEARCH_BEFORE_STEPS if has_more_to_do else allowances.PLAN_SEARCH):
            best, alone = compare_levers(setting, request.levers, proof_seconds, aside)
        if self._premises:
            best = completed(setting, best, [lever for lever in request.levers if lever not in aside])
            for done, lever in enumerate(alone):
                alone[lever] = completed(setting, alone[lever], [lever], parts=len(alone) - done)
                if lever not in aside:
                    best.adopt(alone[lever])
        self._best, self._alone = best, alone

    def _alternatives(self) -> set[str]:
        """The levers that are compared but stay out of the plan, since the user has not asked for them."""
        setting = self._setting
        if self._request.using is not None:
            return set()
        aside = set(MODEL_LEVERS) - setting.prices.named_levers
        if setting.prices.pricing == "annotations" and setting.candidates is None:
            aside.add("tasks")
        return aside

    def _take_steps(self, order: list[list[Act]] | None) -> None:
        setting, best = self._setting, self._best
        self._progress = progress = Progress(setting.base.on_support)
        with best_effort(allowances.PLAN_STEPS) as effort:
            if order is not None:
                follow(setting, order, progress)
            else:
                budget = round((self._request.budget or 0) * UNIT)
                whole_plan = best.acts if best.cost <= budget and not best.unlisted else None
                spend(setting, self._request.levers, budget, whole_plan, progress)
        self._steps_stop = effort.stop

    def _cover(self, times: int) -> None:
        best = self._best
        if best.acts is None:
            return
        with best_effort(allowances.COVER) as effort:
            if best.unlisted:
                raise TooLarge(
                    "the examples to annotate are too many to list", "give the rows of your data with --data"
                )
            self._covering, self._coverage = cover_values(self._setting, best.acts, times)
        best.stop = effort.stop or best.stop

    def _acts(self) -> list[Act] | None:
        """Those that the result lists; None if there is no plan."""
        if self._request.is_stepwise:
            return self._progress.acts if self._progress else []
        return self._best.acts if self._request.cover is None else self._covering

    def result(self, stop: Stop | None) -> Plan:
        setting, request = self._setting, self._request
        task, base = setting.task, setting.base
        acts = self._acts()
        if acts and not request.is_stepwise:
            acts = in_order(setting, acts)
        if request.is_stepwise:
            remaining = self._progress.remaining if self._progress else base.on_support
        else:
            remaining = base.on_support if acts is None else Count.exactly(Product())
        self._best.stop = self._best.stop or stop
        fix = self._fix(acts, remaining)
        for outcome in self._alone.values():
            outcome.acts = outcome.acts and in_order(setting, outcome.acts)
        return Plan(
            **vars(fix),
            task=task.name,
            assumptions=assumptions_of(base),
            label_check=self._recorded.check() if self._recorded else None,
            using=request.levers,
            before=base.on_support,
            witness=describe(task, base.witness) if base.witness else None,
            remaining=remaining,
            premises=self._verdicts,
            unobserved_values=self._unobserved,
            levers={lever: fix_of(setting, outcome) for lever, outcome in self._alone.items()},
            architectures=self._architectures,
            coverage=self._coverage,
            budget=request.budget,
            steps=self._steps(fix) if request.is_stepwise else None,
            timed_out=request.is_stepwise and self._steps_stop is not None and self._steps_stop.cause == "time",
            stops=self._stops(),
            _origin=Origin(task),
            _task=task,
            _acts=tuple(acts or ()),
        )

    def _fix(self, acts: list[Act] | None, remaining: Count) -> Fix:
        """Steps and covers have their own actions and cost. The bounds in their fix are still about the cheapest."""
        setting, best = self._setting, self._best
        if not self._request.is_stepwise and self._request.cover is None:
            return fix_of(setting, replace(best, acts=acts), most_listed=math.inf)
        if acts is None:
            return fix_of(setting, replace(best, acts=None, cost=math.inf, unlisted=0))
        cheapest = fix_of(setting, best, most_listed=0)
        taken = fix_of(setting, Outcome(acts, total_price(acts)), most_listed=math.inf)
        is_whole_fix = bool(remaining.is_one) and all(self._verdicts.values())
        return replace(
            cheapest,
            actions=taken.actions,
            cost=as_number(total_price(acts)),
            concept_labels=taken.concept_labels,
            unlisted_actions=0,
            summary=taken.summary,
            optimal=is_whole_fix and total_price(acts) <= best.lower,
        )

    def _steps(self, fix: Fix) -> tuple[Step, ...]:
        actions, steps = iter(fix.actions), []
        before = self._setting.base.on_support
        for acts, after in self._progress.steps if self._progress else ():
            bought_nothing = after == before if after.exact and before.exact else None
            steps.append(Step(tuple(next(actions) for _ in acts), after, bought_nothing))
            before = after
        return tuple(steps)

    def _stops(self) -> tuple[Stop, ...]:
        base, stops = self._setting.base, []
        if not base.on_support.exact:
            stops.append((base.stop or Stop.of("", OutOfTime()))._replace(work=allowances.COUNT.work))
        if self._progress and self._progress.stop:
            stops.append(self._progress.stop._replace(work=allowances.STEP_COUNT.work))
        if self._request.is_stepwise and self._steps_stop:
            stops.append(self._steps_stop)
        return tuple(stops)

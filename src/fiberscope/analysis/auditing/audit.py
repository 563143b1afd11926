"""`audit`: the count, and then each further finding within its own allowance of time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from fiberscope.analysis.auditing.concepts import concept_findings
from fiberscope.analysis.auditing.constant import with_constant_labels
from fiberscope.analysis.auditing.count import find_renamings, summarise, with_premises
from fiberscope.analysis.auditing.margin import find_margin
from fiberscope.analysis.auditing.premises import Premises
from fiberscope.analysis.auditing.recorded import Recorded
from fiberscope.analysis.planning.audit_fix import cheapest_fix
from fiberscope.analysis.shortcuts.describing import choose_shortcuts, describe
from fiberscope.engines.analysis import Analysis
from fiberscope.engines.engine import Engine, Witness
from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.results.audits import AuditResult, Freedom
from fiberscope.results.display import Origin
from fiberscope.results.findings import CountResult, Margin
from fiberscope.results.fixes import Fix
from fiberscope.results.recorded_labels import BetterFit
from fiberscope.task.concepts import BLANK
from fiberscope.task.support import Support
from fiberscope.task.task import Heads, Task
from fiberscope.task.weighting import Weighting, with_tolerance
from fiberscope.util import allowances
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, Allowance, best_effort, deadline, part_of, until
from fiberscope.util.errors import OutOfTime, Stop, TaskError, TooLarge
from fiberscope.util.progress import announce
from fiberscope.util.workers import as_finished, job_count, using

if TYPE_CHECKING:
    from concurrent.futures import Executor

_CLOSE_ENOUGH = 1.05  # bounds whose logarithms are within this ratio tell a reader as much as the number
_MOST_BITS_WORTH_COUNTING = 128  # a larger count is shown rounded, and the sweep for it seldom ends


def audit(
    task: TaskSource,
    *,
    heads: Heads | None = None,
    tolerance: float = 0,
    time_limit: float = DEFAULT_TIME_LIMIT,
    jobs: int = 1,
    executor: "Executor | None" = None,
) -> AuditResult:
    """Everything that `count` gives, and what can be confused, example shortcuts, the margin and the cheapest fix."""
    end = deadline(time_limit)
    analysis = Analysis(with_constant_labels(with_tolerance(as_task(task, heads), tolerance), end))
    progress = _Audit(analysis, Premises(analysis))
    with using(jobs, executor), until(end):
        progress.run()
    with part_of(time_limit):
        return progress.result()


@dataclass
class _Audit:
    """The findings so far. Whatever stops the work, those that were made are kept."""

    analysis: Analysis
    premises: Premises
    shortcuts: list[Witness] = field(default_factory=list)
    margin: Margin | None = None
    freedom: Freedom | None = None
    reordering: BetterFit | None = None
    preferred: BetterFit | None = None
    preferred_is_best: bool = False
    fix: Fix | None = None
    fix_by_labels: Fix | None = None
    other_architectures: dict[str, CountResult] | None = None
    causes: dict[Allowance, Stop | None] = field(default_factory=dict)  # what stopped each part, or work inside it

    def run(self) -> None:
        analysis = self.analysis
        announce("looking for a shortcut")
        analysis.decide()
        announce("counting")
        _count(analysis, allowances.AUDIT_COUNT)
        with best_effort(allowances.AUDIT_COUNT):
            self.premises.recount()
        announce("finding what can be confused")
        with self._part(allowances.CONFUSIONS):
            analysis.find_confusions()
        self.shortcuts = choose_shortcuts(analysis)
        if analysis.engine:
            self._weigh_the_data(analysis.engine)
        if self._wants_a_fix:
            announce("finding the cheapest fix")
            with self._part(allowances.AUDIT_FIX):
                self.fix, self.fix_by_labels = cheapest_fix(analysis)
        self.other_architectures = _other_architectures(analysis, bool(self.premises.recounts))

    def result(self) -> AuditResult:
        analysis, task = self.analysis, self.analysis.task
        counted = with_premises(summarise(analysis, find_renamings(analysis)), self.premises)
        check = counted.label_check and replace(
            counted.label_check,
            reordering=self.reordering,
            preferred=self.preferred,
            preferred_is_best=self.preferred_is_best,
        )
        concepts = concept_findings(analysis)
        is_complete = {
            allowances.CONFUSIONS: all(finding.complete for finding in concepts.values()),
            allowances.MARGIN: not self._has_weights or (self.margin is not None and self.margin.exact),
            allowances.FREEDOM: not self._wants_freedom or self.freedom is not None,
            allowances.AUDIT_FIX: not self._wants_a_fix or (self.fix is not None and self.fix.possible is not None),
        }
        stops = [self._stop(part, counted) for part, done in is_complete.items() if not done]
        return AuditResult(
            **vars(replace(counted, label_check=check, margin=self.margin, stops=(*counted.stops, *stops))),
            concepts=concepts,
            shortcuts=tuple(describe(task, found) for found in self.shortcuts or filter(None, [analysis.witness])),
            other_architectures=_uncounted(task) if self.other_architectures is None else self.other_architectures,
            fix=self.fix,
            fix_by_labels=self.fix_by_labels,
            plan_command="fiberscope.plan(task)",
            freedom=self.freedom,
            _origin=Origin(task),
        )

    @property
    def _wants_a_fix(self) -> bool:
        analyses = [self.analysis, *self.premises.recounts.values()]
        return any(analysis.witness for analysis in analyses) and not self.analysis.task.tolerance

    @property
    def _has_weights(self) -> bool:
        """Sequences of any length are endless, so no share of them can be given."""
        task = self.analysis.task
        return task.data is not None or not task.concepts.has_any_length

    @property
    def _wants_freedom(self) -> bool:
        """Its claims take each concept as a column, which the places of a sequence are not."""
        task = self.analysis.task
        return task.label_layer == "learned" and not task.concepts.lengths

    def _weigh_the_data(self, engine: Engine) -> None:
        """The findings that need the observed states as a list, with the number of rows of each."""
        task, recorded = self.analysis.task, self.premises.recorded
        if not self._has_weights:
            return
        announce("finding the margin")
        weighting = Weighting(task, engine.support)
        matters = self.analysis.witness is None or task.tolerance > 0
        with self._part(allowances.MARGIN if matters else allowances.MARGIN_BESIDE_SHORTCUTS, allowances.MARGIN):
            self.margin = find_margin(engine.exact, weighting)
        if self._wants_freedom:
            from fiberscope.analysis.auditing.freedom import find_freedom

            with self._part(allowances.FREEDOM):
                if not weighting.support.is_listed:
                    raise TooLarge("the observed states are too many to list", "give the rows of the data with --data")
                self.freedom = find_freedom(task, weighting.support)
        if recorded and recorded.disagrees.any():
            with best_effort(allowances.FITS):
                self._fit(recorded, weighting.support)

    def _fit(self, recorded: Recorded, support: Support) -> None:
        from fiberscope.analysis.auditing.fits import best_reordering, best_under_heads

        if not (recorded.task.concepts.lengths or recorded.task.concepts.known):  # whose columns cannot be moved
            with best_effort(allowances.REORDERING):
                self.reordering = best_reordering(recorded)
        if not recorded.task.distinguished:
            with best_effort(allowances.BEST_FIT):
                self.preferred, self.preferred_is_best = best_under_heads(recorded, support)

    @contextmanager
    def _part(self, allowance: Allowance, part: Allowance | None = None) -> Iterator[None]:
        with best_effort(allowance) as effort:
            yield
        self.causes[part or allowance] = effort.cause

    def _stop(self, part: Allowance, counted: CountResult) -> Stop:
        """A part that never began lacked an engine, for the count's own reason, or else the time."""
        if part not in self.causes:
            has_no_engine = self.analysis.engine is None and counted.stops
            stop = counted.stops[0] if has_no_engine else Stop.of("", OutOfTime())
        else:
            stop = self.causes[part] or Stop("", "method", "no complete method applies to such a task")
        return stop._replace(work=part.work)


def _count(analysis: Analysis, allowance: Allowance) -> None:
    """Under a learned layer close bounds come at once. Of a vast count, they tell an audit all it needs."""
    if analysis.task.label_layer == "learned":
        analysis.bound()
        bounds = analysis.on_support
        if bounds.upper_log2 <= _CLOSE_ENOUGH * bounds.lower_log2:
            if bounds.lower_log2 > _MOST_BITS_WORTH_COUNTING:
                return
            allowance = allowances.ROUGH_COUNT
    with best_effort(allowance):
        analysis.count()


def _other_architectures(main: Analysis, has_premises: bool) -> dict[str, CountResult]:
    variants = main.task.with_other_heads()
    found: dict[int, CountResult | None] = {}
    if job_count() > 1:
        announce("counting with other heads")
        with best_effort(allowances.OTHER_ARCHITECTURES):
            for results in as_finished(_counted, [(variant, None, 1, has_premises) for variant in variants]):
                found.update(results)
    # Which state a row with empty cells stands for depends on the architecture.
    support = None if any(BLANK in entry.state for entry in main.task.annotations) else main.support
    for position, variant in enumerate(variants):
        if position not in found:
            announce(f"counting with {variant.architecture.name} heads")
            found[position] = _counted(variant, support, len(variants) - position, has_premises)
    return {variant.architecture.name: result for n, variant in enumerate(variants) if (result := found[n]) is not None}


def _uncounted(task: Task) -> dict[str, CountResult]:
    """The other architectures, if time ran out before their turn."""
    return {variant.architecture.name: summarise(Analysis(variant), None) for variant in task.with_other_heads()}


def _counted(task: Task, support: Support | None, still_to_count: int, has_premises: bool) -> CountResult | None:
    """None if the annotations do not fit these heads. "No shortcut" is put to the same tests as the main verdict."""
    analysis, renamings = Analysis(task, support), None
    premises = Premises(analysis) if has_premises else None
    with suppress(TaskError):
        with using(1, None), best_effort(allowances.OTHER_ARCHITECTURE.split(still_to_count)):
            analysis.decide()
            renamings = find_renamings(analysis)
            bounds_will_do = task.label_layer == "learned" and analysis.on_support.is_one is False
            _count(analysis, allowances.OTHER_LEARNED_COUNT if bounds_will_do else allowances.COUNT)
            if premises and analysis.on_support.is_one:
                premises.recount()
        result = summarise(analysis, renamings)
        return with_premises(result, premises) if premises and analysis.on_support.is_one else result
    return None

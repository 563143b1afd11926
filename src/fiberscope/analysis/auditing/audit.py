"""`audit`, and how it shares out the time limit."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from fiberscope.analysis.auditing.concepts import concept_findings
from fiberscope.analysis.auditing.constant import with_constant_labels
from fiberscope.analysis.auditing.count import summarise
from fiberscope.analysis.auditing.fits import best_reordering, best_under_heads
from fiberscope.analysis.auditing.freedom import find_freedom
from fiberscope.analysis.auditing.margin import find_margin
from fiberscope.analysis.auditing.recorded import Recorded, read_recorded
from fiberscope.analysis.planning.plan import cheapest_fix
from fiberscope.analysis.shortcuts.describing import choose_shortcuts, describe
from fiberscope.engines.analysis import Analysis
from fiberscope.engines.tolerance.tables import NearEngine
from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.results.audits import AuditResult, LabelCheck
from fiberscope.results.display import Origin
from fiberscope.results.findings import CountResult, Fix
from fiberscope.task.concepts import BLANK
from fiberscope.task.support import Support
from fiberscope.task.task import Heads, Task
from fiberscope.task.weighting import Weighting, with_tolerance
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, best_effort, deadline, until
from fiberscope.util.errors import TaskError
from fiberscope.util.progress import announce
from fiberscope.util.workers import as_finished, job_count, using

if TYPE_CHECKING:
    from concurrent.futures import Executor

_SECONDS_FOR_A_ROUGH_COUNT = 2.0
_CLOSE_ENOUGH = 1.05  # bounds whose logarithms are within this ratio
_SECONDS_FOR_THE_FIX = 3.0
_SECONDS_FOR_THE_MARGIN = {True: 2.0, False: 0.2}  # by whether there is no shortcut, which is when it matters
_SECONDS_PER_FIT = 1.0
_SECONDS_PER_OTHER_ARCHITECTURE = 2.0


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
    task, recorded = analysis.task, read_recorded(analysis.task)
    label_check = recorded.check() if recorded else None
    shortcuts, others, margin, freedom = [], {}, None, None
    fixes: tuple[Fix | None, Fix | None] = None, None
    with using(jobs, executor), until(end):
        announce("looking for a shortcut")
        analysis.decide()
        announce("counting")
        _count(analysis)
        announce("finding what can be confused")
        with best_effort(share=0.5):
            analysis.find_confusions()
        shortcuts = choose_shortcuts(analysis)
        if engine := analysis.engine:
            announce("finding the margin")
            with best_effort(share=0.3, seconds=_SECONDS_FOR_THE_MARGIN[analysis.witness is None or tolerance > 0]):
                margin = find_margin(
                    engine.exact if isinstance(engine, NearEngine) else engine, Weighting(task, engine.support)
                )
            with best_effort(share=0.4):
                if task.label_layer == "learned" and (listed := Weighting(task, engine.support).support).is_listed:
                    freedom = find_freedom(task, listed)
            with best_effort(share=0.4):
                if recorded and label_check and label_check.disagreeing_rows:
                    label_check = _with_fits(label_check, recorded, Weighting(task, engine.support))
        announce("finding the cheapest fix")
        with best_effort(share=0.5, seconds=_SECONDS_FOR_THE_FIX):
            fixes = cheapest_fix(analysis) if analysis.witness and not tolerance else fixes
        others = _analyse_other_architectures(analysis)
    return AuditResult(
        **vars(summarise(analysis)),
        label_check=label_check,
        concepts=concept_findings(analysis),
        shortcuts=tuple(describe(task, found) for found in shortcuts or filter(None, [analysis.witness])),
        other_architectures=others,
        fix=fixes[0],
        fix_by_labels=fixes[1],
        plan_command="fiberscope.plan(task)",
        margin=margin,
        freedom=freedom,
        _origin=Origin(task),
    )


def _count(analysis: Analysis) -> None:
    """Close bounds serve an audit as well as the number, which `count` goes on to look for."""
    if analysis.task.label_layer == "learned":
        with best_effort(share=0.2, seconds=_SECONDS_FOR_A_ROUGH_COUNT):
            analysis.count()
        if analysis.on_support.upper_log2 <= _CLOSE_ENOUGH * analysis.on_support.lower_log2:
            return
    with best_effort(share=0.6):
        analysis.count()


def _with_fits(check: LabelCheck, recorded: Recorded, weighting: Weighting) -> LabelCheck:
    with best_effort(share=0.5, seconds=_SECONDS_PER_FIT):
        check = replace(check, reordering=best_reordering(recorded))
    with best_effort(seconds=_SECONDS_PER_FIT):
        if not recorded.task.distinguished:
            preferred, is_best = best_under_heads(recorded, weighting.support)
            check = replace(check, preferred=preferred, preferred_is_best=is_best)
    return check


def _analyse_other_architectures(main: Analysis) -> dict[str, CountResult]:
    task = main.task
    variants, found = task.with_other_heads(), dict[int, CountResult | None]()
    if job_count() > 1:
        announce("counting with other heads")
        with best_effort():
            for results in as_finished(_counted, [(variant, None, 1.0) for variant in variants]):
                found.update(results)
    # Which state a row with empty cells stands for depends on the architecture.
    support = None if any(BLANK in entry.state for entry in task.annotations) else main.support
    for position, variant in enumerate(variants):
        if position not in found:
            announce(f"counting with {variant.architecture.name} heads")
            found[position] = _counted(variant, support, 1 / (len(variants) - position))
    return {variant.architecture.name: result for n, variant in enumerate(variants) if (result := found[n]) is not None}


def _counted(task: Task, support: Support | None, share: float) -> CountResult | None:
    """None if the annotations do not fit these heads."""
    analysis = Analysis(task, support)
    with suppress(TaskError):
        with using(1, None), best_effort(share, seconds=_SECONDS_PER_OTHER_ARCHITECTURE):
            analysis.decide()
            analysis.count()
        return summarise(analysis)
    return None

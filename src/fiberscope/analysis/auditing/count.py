"""`count`, and the summary of an analysis that `audit` shares."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from fiberscope.analysis.auditing.assumptions import assumptions_of
from fiberscope.analysis.auditing.constant import with_constant_labels
from fiberscope.analysis.auditing.premises import Premises
from fiberscope.analysis.shortcuts.describing import describe
from fiberscope.engines.analysis import Analysis
from fiberscope.engines.learned_layer.renamings import count_renamings
from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.results.findings import THIN_MARGIN, CountResult, Margin
from fiberscope.results.numbers import Count
from fiberscope.task.task import Heads
from fiberscope.task.weighting import Weighting, with_tolerance
from fiberscope.util import allowances
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, best_effort, deadline, part_of, until
from fiberscope.util.errors import OutOfTime, Stop
from fiberscope.util.workers import using

if TYPE_CHECKING:
    from concurrent.futures import Executor

_UNEVEN = 20  # even sampling seldom makes one state so many times as common as another


def count(
    task: TaskSource,
    *,
    heads: Heads | None = None,
    tolerance: float = 0,
    verdict_only: bool = False,
    time_limit: float = DEFAULT_TIME_LIMIT,
    jobs: int = 1,
    executor: "Executor | None" = None,
) -> CountResult:
    """Count the admissible maps of a task, a task file or a built-in task.

    A `tolerance` admits maps that change the label on at most that share of the data.
    With `verdict_only` it stops at the first shortcut, which can come far sooner, and the counts may be bounds.
    If `time_limit` seconds do not suffice, the counts are proven bounds, and a verdict may be None.
    The methods of a long count run side by side in `jobs` processes, or on an `executor` with so many workers.
    """
    end = deadline(time_limit)
    analysis = Analysis(with_constant_labels(with_tolerance(as_task(task, heads), tolerance), end))
    premises, margin = Premises(analysis), None
    with using(jobs, executor), until(end):
        analysis.decide()
        with best_effort(allowances.COUNT_BEFORE_RECOUNTS if premises.recounts else allowances.COUNT):
            if verdict_only:
                analysis.judge()
            else:
                analysis.count()
        premises.recount()
        margin = _thin_margin(analysis)
    with part_of(time_limit):
        return replace(with_premises(summarise(analysis, find_renamings(analysis)), premises), margin=margin)


def _thin_margin(analysis: Analysis) -> Margin | None:
    """Only where a verdict could rest on so few rows: a search that is cut off at this share is far shorter."""
    task, engine = analysis.task, analysis.engine
    if engine is None or task.data is None or not analysis.on_support.is_one:
        return None
    weighting = Weighting(task, engine.support)
    most_wrong = math.ceil(THIN_MARGIN * weighting.total) - 1
    if most_wrong < weighting.lightest:
        return None
    from fiberscope.analysis.auditing.margin import find_margin

    has_rare_states = weighting.weights.max() >= _UNEVEN * weighting.lightest
    with best_effort(allowances.THIN_MARGIN_WITH_REPEATS if has_rare_states else allowances.THIN_MARGIN):
        margin = find_margin(engine.exact, weighting, most_wrong)
        return margin if margin.is_thin else None
    return None


def with_premises(result: CountResult, premises: Premises) -> CountResult:
    """`result` is the summary of the analysis whose premises these are."""
    recounts = {
        premise: summarise(analysis, find_renamings(analysis)) for premise, analysis in premises.recounts.items()
    }
    results = dict.fromkeys(premises.analyses, result) | recounts
    return replace(
        result,
        label_check=premises.recorded.check() if premises.recorded else None,
        on_agreeing_rows=results.get("agreeing_rows"),
        on_true_examples=results.get("true_examples"),
    )


def summarise(analysis: Analysis, renamings: Count | None) -> CountResult:
    task = analysis.task
    witness = describe(task, analysis.witness) if analysis.witness else None
    return CountResult(
        task.name,
        assumptions_of(analysis),
        analysis.admissible,
        analysis.on_support,
        witness,
        renamings,
        stops=_stops(analysis),
    )


def _stops(analysis: Analysis) -> tuple[Stop, ...]:
    """Why the count is only bounded, if it is. An analysis that records no cause never got its turn."""
    if analysis.admissible.exact:
        return ()
    stop = analysis.stop or Stop.of("", OutOfTime())
    return (stop._replace(work=allowances.COUNT.work),)


def find_renamings(analysis: Analysis) -> Count | None:
    """Under a learned layer they are all admissible, so they raise the lower bound too."""
    if analysis.task.label_layer == "learned" and analysis.support and analysis.engine:
        with best_effort(allowances.RENAMINGS):
            renamings = count_renamings(analysis.task, analysis.support)
            analysis.engine.at_least(renamings)
            return Count.exactly(renamings)
    return None

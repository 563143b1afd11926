"""`count`."""

import math
from typing import TYPE_CHECKING

from fiberscope.analysis.auditing.constant import with_constant_labels
from fiberscope.analysis.shortcuts.describing import describe
from fiberscope.engines.analysis import Analysis
from fiberscope.engines.learned_layer.renamings import count_renamings
from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.logic.expressions.expression import scope_of
from fiberscope.results.findings import Assumptions, CountResult
from fiberscope.results.numbers import Count, Product
from fiberscope.task.task import Heads
from fiberscope.task.weighting import with_tolerance
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, best_effort, deadline, until
from fiberscope.util.workers import using

if TYPE_CHECKING:
    from concurrent.futures import Executor

_SECONDS_FOR_RENAMINGS = 0.5


def count(
    task: TaskSource,
    *,
    heads: Heads | None = None,
    tolerance: float = 0,
    time_limit: float = DEFAULT_TIME_LIMIT,
    jobs: int = 1,
    executor: "Executor | None" = None,
) -> CountResult:
    """Count the admissible maps of a task, a task file or a built-in task.

    A `tolerance` admits maps that change the label on at most that share of the data.
    If `time_limit` seconds do not suffice, the counts are proven bounds, and a verdict may be None.
    A long count is split among `jobs` processes, or given to an `executor` with so many workers.
    """
    end = deadline(time_limit)
    analysis = Analysis(with_constant_labels(with_tolerance(as_task(task, heads), tolerance), end))
    with using(jobs, executor), until(end):
        analysis.decide()
        analysis.count()
    return summarise(analysis)


def summarise(analysis: Analysis) -> CountResult:
    task = analysis.task
    fewest, most = analysis.observed
    states = math.prod(task.concepts.sizes)
    assumptions = Assumptions(
        heads=task.architecture.declaration(task.concepts),
        support="full" if fewest == states else "listed" if task.data else "conditional",
        states=Count.exactly(Product.of(states)),
        observed_states=Count(Product.of(fewest), Product.of(most)),
        data_rows=len(task.data.rows) if task.data else None,
        supervised_concepts=tuple(task.concepts.names[concept] for concept in task.supervised_concepts),
        annotated_states=len(analysis.support.annotations if analysis.support else task.annotations),
        one_to_one=task.one_to_one,
        label_layer=task.label_layer,
        tolerance=float(task.tolerance),
        label_sets={label.name: label.source.get("seen", "some") for label in task.labels if label.is_set},
        rows_left_out=len(task.data.left_out) if task.data else 0,
        constant_labels={label.name: label.on([]) for label in task.labels if not scope_of(label.parts)},
    )
    witness = describe(task, analysis.witness) if analysis.witness else None
    renamings = None
    if task.label_layer == "learned" and analysis.support and analysis.engine:
        with best_effort(seconds=_SECONDS_FOR_RENAMINGS):
            renamings = Count.exactly(count_renamings(task, analysis.support))
            analysis.engine.at_least(renamings.lower)
    return CountResult(task.name, assumptions, analysis.admissible, analysis.on_support, witness, renamings)

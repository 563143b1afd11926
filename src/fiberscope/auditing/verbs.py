"""`count` and `audit`, and how they share out the time limit."""

import math
from contextlib import suppress

from fiberscope.auditing.concepts import concept_findings
from fiberscope.auditing.constant import with_constant_labels
from fiberscope.auditing.recorded import check_recorded_labels
from fiberscope.clock import DEFAULT_TIME_LIMIT, best_effort, deadline, until
from fiberscope.counting.analysis import Analysis
from fiberscope.describing.shortcuts import choose_shortcuts, describe
from fiberscope.errors import TaskError
from fiberscope.knowledge.expression import scope_of
from fiberscope.readers.loading import TaskSource, as_task
from fiberscope.results.findings import Assumptions, AuditResult, CountResult, Fix
from fiberscope.results.numbers import Count, Product
from fiberscope.task.concepts import BLANK
from fiberscope.task.task import Heads

_SECONDS_FOR_THE_FIX = 3.0
_SECONDS_PER_OTHER_ARCHITECTURE = 2.0


def count(task: TaskSource, *, heads: Heads | None = None, time_limit: float = DEFAULT_TIME_LIMIT) -> CountResult:
    """Count the admissible maps of a task, a task file or a built-in task.

    If `time_limit` seconds do not suffice, the counts are proven bounds, and a verdict may be None.
    """
    end = deadline(time_limit)
    analysis = Analysis(with_constant_labels(as_task(task, heads), end))
    with until(end):
        analysis.decide()
        analysis.count()
    return _summarise(analysis)


def audit(task: TaskSource, *, heads: Heads | None = None, time_limit: float = DEFAULT_TIME_LIMIT) -> AuditResult:
    """Everything that `count` gives, and what can be confused, example shortcuts and the other architectures."""
    from fiberscope.planning.verb import cheapest_fix  # `count` starts sooner without it

    end = deadline(time_limit)
    analysis = Analysis(with_constant_labels(as_task(task, heads), end))
    label_check = check_recorded_labels(analysis.task)
    shortcuts, others = [], {}
    fixes: tuple[Fix | None, Fix | None] = None, None
    with until(end):
        analysis.decide()
        with best_effort(share=0.6):
            analysis.count()
        with best_effort(share=0.5):
            analysis.find_confusions()
        shortcuts = choose_shortcuts(analysis)
        with best_effort(share=0.5, seconds=_SECONDS_FOR_THE_FIX):
            fixes = cheapest_fix(analysis) if analysis.witness else fixes
        others = _analyse_other_architectures(analysis)
    return AuditResult(
        **vars(_summarise(analysis)),
        label_check=label_check,
        concepts=concept_findings(analysis),
        shortcuts=tuple(describe(analysis.task, found) for found in shortcuts or filter(None, [analysis.witness])),
        other_architectures={name: _summarise(other) for name, other in others.items()},
        fix=fixes[0],
        fix_by_labels=fixes[1],
        plan_command="fiberscope.plan(task)",
    )


def _analyse_other_architectures(main: Analysis) -> dict[str, Analysis]:
    task = main.task
    # Which state a row with empty cells stands for depends on the architecture.
    support = None if any(BLANK in entry.state for entry in task.annotations) else main.support
    variants = task.with_other_heads()
    others = {}
    for position, variant in enumerate(variants):
        analysis = Analysis(variant, support)
        with suppress(TaskError):
            with best_effort(share=1 / (len(variants) - position), seconds=_SECONDS_PER_OTHER_ARCHITECTURE):
                analysis.decide()
                analysis.count()
            others[variant.architecture.name] = analysis
    return others


def _summarise(analysis: Analysis) -> CountResult:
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
        rows_left_out=len(task.data.left_out) if task.data else 0,
        constant_labels={label.name: label.on([]) for label in task.labels if not scope_of(label.parts)},
    )
    witness = describe(task, analysis.witness) if analysis.witness else None
    return CountResult(task.name, assumptions, analysis.admissible, analysis.on_support, witness)

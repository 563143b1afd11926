"""`diagnose`."""

from dataclasses import replace
from statistics import fmean
from typing import Any

from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.models.diagnosis.chance import DEFAULT_NOISE, checked_noise
from fiberscope.models.diagnosis.evidence import cell_evidence, example, wrong_labels
from fiberscope.models.diagnosis.fit import Fit
from fiberscope.models.diagnosis.metrics import concept_scores, label_scores
from fiberscope.models.diagnosis.outputs import Holds, Outputs, read_outputs
from fiberscope.models.diagnosis.sample import Sample
from fiberscope.models.diagnosis.verdict import judge
from fiberscope.results.diagnoses import Diagnosis
from fiberscope.results.numbers import Count, Product
from fiberscope.task.maps.map import Map
from fiberscope.task.support import observe
from fiberscope.task.task import Heads, Task
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, deadline, until


def diagnose(
    task: TaskSource,
    predictions: Any,
    states: Any = None,
    *,
    holds: Holds = "values",
    heads: Heads | None = None,
    noise: float = DEFAULT_NOISE,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> Diagnosis:
    """Name the map that a trained model applies, and score the model.

    Args:
        predictions: a CSV or .npz file, a data frame or a dict with the true value of each concept `c` under `c`
            and its prediction under `pred_c`; or the predictions alone, as rows of values or as `Likelihood` takes.
        states: the true state of each row, if `predictions` does not have them. An empty cell is not annotated.
        holds: what the predictions are: `values`, `probabilities` or `logits`.
        noise: the largest share of a cell's predictions that may be wrong by accident.
    """
    end, task = deadline(time_limit), as_task(task, heads)
    return diagnose_outputs(task, read_outputs(task, predictions, states, holds), checked_noise(noise), end)


def diagnose_outputs(task: Task, outputs: Outputs, noise: float, end: float) -> Diagnosis:
    result, (true, predicted) = _scored(task, outputs, noise), outputs.annotated
    if not len(true):
        return result
    result = replace(result, reason="the rules or the support were too hard for the time limit", complete=False)
    with until(end):
        finding = judge(Fit(Sample(task, observe(task), true, predicted), task.architecture, noise))
        fit = finding.fit
        has_map = any(known.any() for known in fit.known) and not fit.wiring_is_in_doubt
        cells, left_out = cell_evidence(fit)
        fewest, most = fit.needed_bounds
        result = replace(
            result,
            verdict=finding.verdict,
            reason=finding.reason,
            map=Map.of(task.concepts, finding.relabeling) if has_map else None,
            map_heads=fit.architecture.declaration(task.concepts),
            example=example(finding),
            cells=cells,
            cells_left_out=left_out,
            cells_known=fit.known_count,
            cells_needed=Count(Product.of(fewest), Product.of(most)),
        )
        return replace(
            result,
            wrong_labels=wrong_labels(finding) if result.map and task.label_layer == "fixed" else None,
            complete=True,
        )
    return result


def _scored(task: Task, outputs: Outputs, noise: float) -> Diagnosis:
    concepts, (label_accuracy, labels) = concept_scores(task, outputs), label_scores(task, outputs)

    def mean(name: str) -> float | None:
        values = [getattr(scores, name) for scores in concepts.values()]
        return fmean(values) if values and None not in values else None

    return Diagnosis(
        task=task.name,
        heads=task.architecture.declaration(task.concepts),
        verdict="undetermined",
        reason="no row has the true value of every concept; annotate some, or compare several runs",
        rows=len(outputs.predicted),
        annotated_rows=len(outputs.annotated[0]),
        noise=noise,
        label_accuracy=label_accuracy,
        concept_accuracy=mean("accuracy"),
        macro_f1=mean("macro_f1"),
        collapse=mean("collapse"),
        calibration_error=mean("calibration_error"),
        concepts=concepts,
        labels=labels,
    )

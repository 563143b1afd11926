"""`diagnose`."""

from dataclasses import replace
from statistics import fmean

from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.models.diagnosis.chance import DEFAULT_NOISE, checked_noise
from fiberscope.models.diagnosis.explaining.evidence import example, misread_states, with_findings, wrong_labels
from fiberscope.models.diagnosis.explaining.verdict import Inquiry
from fiberscope.models.diagnosis.measures.interventions import Predictor, interventions, predicted_labels
from fiberscope.models.diagnosis.measures.leakage import leakage, output_matrix
from fiberscope.models.diagnosis.measures.metrics import concept_scores, label_scores
from fiberscope.models.diagnosis.reading.labels import RowLabels
from fiberscope.models.diagnosis.reading.outputs import Holds, Outputs
from fiberscope.models.diagnosis.reading.predicted import PredictionSource
from fiberscope.models.diagnosis.reading.sources import read_outputs, with_room_for
from fiberscope.models.diagnosis.sample import Sample
from fiberscope.results.diagnoses import Diagnosis
from fiberscope.results.numbers import Count, Product
from fiberscope.task.maps.map import Map
from fiberscope.task.support import observe
from fiberscope.task.tables.table import TableLike
from fiberscope.task.task import Heads, Task
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, deadline, until


def diagnose(
    task: TaskSource,
    predictions: PredictionSource,
    states: "TableLike | None" = None,
    *,
    holds: Holds = "values",
    labels: "TableLike | None" = None,
    own_labels: "TableLike | None" = None,
    predictor: Predictor | None = None,
    heads: Heads | None = None,
    noise: float = DEFAULT_NOISE,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> Diagnosis:
    """Say what each output of a trained model does, name the map that the model applies, and score it.

    Args:
        predictions: a table, an archive or a dict with the true value of each concept `c` under `c` and its
            prediction under `pred_c`; or the predictions alone, as rows of values or as `Likelihood` takes them.
        states: the true state of each row, if `predictions` does not have them. An empty cell is not annotated.
        holds: what the predictions are: `values`, `probabilities` or `logits`.
        labels: the true label of each row, if no column has it. By default the rules give it to the true state.
        own_labels: the model's label for each row, if no column `pred_LABEL` has it.
        predictor: the model's label layer, as a function from the concept outputs, side by side, to labels.
            It gives the accuracy under interventions.
        noise: the largest share of the rows with one true value that an output may get wrong by accident.
    """
    end, task, noise = deadline(time_limit), as_task(task, heads), checked_noise(noise)
    task = with_room_for(task, predictions, states)
    outputs = read_outputs(task, predictions, states, holds, labels, own_labels)
    if predictor is None:
        return diagnose_outputs(task, outputs, noise, end)
    if not outputs.own_labels:
        outputs = replace(outputs, own_labels=predicted_labels(task, outputs, predictor, holds))
    result = diagnose_outputs(task, outputs, noise, end)
    with until(end, "the interventions") as effort:
        found = interventions(task, outputs, RowLabels(task, outputs), predictor, holds)
        result = replace(result, interventions=tuple(found))
    return replace(result, complete=False, stops=(*result.stops, effort.stop)) if effort.stop else result


def diagnose_outputs(task: Task, outputs: Outputs, noise: float, end: float) -> Diagnosis:
    """The result is filled step by step, so a time-out keeps what was found."""
    labels = RowLabels(task, outputs)
    result = _scored(task, outputs, labels, noise)
    if not result.concepts:
        return result
    result = replace(result, reason="the diagnosis was stopped before it reached a verdict")
    with until(end, "the diagnosis") as effort:
        inquiry = Inquiry(Sample(task, observe(task), outputs), outputs, labels, noise)
        result = replace(result, concepts=with_findings(task, result.concepts, inquiry.behaviours, outputs, labels))
        judgement = inquiry.judge()
        explanation, relabeling = judgement.explanation, judgement.relabeling
        result = replace(result, verdict=judgement.verdict, reason=judgement.reason)
        result = replace(result, leakage=leakage(task.concepts, outputs, labels.kinds))
        cells, left_out = explanation.cells()
        known, fewest, most = explanation.cell_counts
        result = replace(
            result,
            map=None if relabeling is None else Map.of(task.concepts, relabeling),
            map_heads=explanation.architecture.declaration(task.concepts),
            example=example(judgement, outputs, labels),
            example_row=None if judgement.row is None else judgement.row + 1,
            misread_states=misread_states(inquiry, judgement),
            unshown_share=inquiry.coverage.unshown_share,
            cells=tuple(cells),
            cells_left_out=left_out,
            cells_known=known,
            cells_needed=Count(Product.of(fewest), Product.of(most)),
        )
        result = replace(result, output_matrix=output_matrix(task.concepts, outputs))
        if relabeling is not None and task.label_layer == "fixed":
            result = replace(result, wrong_labels=wrong_labels(explanation, relabeling))
    return replace(result, complete=False, stops=(effort.stop,)) if effort.stop else result


def _scored(task: Task, outputs: Outputs, labels: RowLabels, noise: float) -> Diagnosis:
    concepts, of_labels = concept_scores(task, outputs), label_scores(task, outputs, labels)

    def mean(name: str) -> float | None:
        values = [getattr(scores, name) for scores in concepts.values()]
        return fmean(values) if values and None not in values else None

    return Diagnosis(
        task=task.name,
        heads=task.architecture.declaration(task.concepts),
        verdict="undetermined",
        reason="no row has a true concept",
        rows=len(outputs.predicted),
        annotated_rows=len(outputs.whole_rows),
        noise=noise,
        label_accuracy=of_labels.accuracy,
        concept_accuracy=mean("accuracy"),
        macro_f1=mean("macro_f1"),
        collapse=mean("collapse"),
        calibration_error=mean("calibration_error"),
        concepts=concepts,
        labels=of_labels.by_label,
        file=outputs.name,
        label_layer=task.label_layer,
        label_source=of_labels.source,
    )

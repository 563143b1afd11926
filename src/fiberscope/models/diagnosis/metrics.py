"""Accuracy, macro F1, collapse, calibration and confusions, of each concept and each label."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fiberscope.analysis.auditing.recorded import read_recorded
from fiberscope.logic.expressions.evaluate import any_rejects, evaluate
from fiberscope.models.diagnosis.outputs import Outputs
from fiberscope.results.diagnoses import Scores
from fiberscope.task.concepts import BLANK
from fiberscope.task.data import Data
from fiberscope.task.task import Task
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array, group_rows

CALIBRATION_BINS = 15
MOST_CONFUSED_VALUES = 256


def concept_scores(task: Task, outputs: Outputs) -> dict[str, Scores]:
    """Of each concept that has a true value somewhere, on the rows where it has one."""
    found = {}
    for number, concept in enumerate(task.concepts):
        true = np.ascontiguousarray(outputs.true[:, number])
        rows = true != BLANK if true.min() == BLANK else slice(None)
        if len(true := true[rows]):
            error = _calibration_error(true, outputs.scores.marginal(number)[rows]) if outputs.scores else None
            values = [shown(value) for value in concept.values]
            found[concept.name] = _scores(true, outputs.predicted[rows, number], values, error)
    return found


def label_scores(task: Task, outputs: Outputs) -> tuple[float | None, dict[str, Scores]]:
    """The share of rows with every label right, and the scores of each label."""
    true, predicted = outputs.annotated
    if task.label_layer == "learned":  # a learned layer's labels do not follow from the concepts
        return None, {}
    if not len(true):
        recorded = outputs.table and read_recorded(task.replaced(data=Data(outputs.predicted, outputs.table)))
        return (recorded.accuracy(recorded.states) if recorded else None), {}
    both, right, found = np.concatenate([true, predicted]), np.ones(len(true), dtype=bool), {}
    for label in task.labels:
        columns = evaluate(label.parts, both)
        codes, values = columns[0].codes, [shown(value) for value in columns[0].values]
        if label.is_list:
            first, codes = group_rows(np.column_stack([column.codes for column in columns]))
            values = [tuple(shown(column.at(row)) for column in columns) for row in first[: MOST_CONFUSED_VALUES + 1]]
        if label.is_set:  # a prediction that serves counts as the true label
            serves = ~any_rejects(label.parts, true, predicted)
            codes = np.concatenate([codes[: len(true)], np.where(serves, codes[: len(true)], codes[len(true) :])])
        right &= codes[: len(true)] == codes[len(true) :]
        found[label.name] = _scores(codes[: len(true)], codes[len(true) :], values, None)
    return float(right.mean()), found


def _scores(true: Array, predicted: Array, values: Sequence[Any], calibration_error: float | None) -> Scores:
    size = max(len(values), int(true.max()) + 1, int(predicted.max()) + 1)
    actual, claimed, hits = (np.bincount(side, minlength=size) for side in (true, predicted, true[true == predicted]))
    present = actual + claimed > 0
    is_small = size <= MOST_CONFUSED_VALUES
    pairs = (
        np.bincount(true.astype(int) * size + predicted, minlength=size**2).reshape(size, size) if is_small else None
    )
    return Scores(
        rows=len(true),
        accuracy=float(hits.sum() / len(true)),
        macro_f1=float((2 * hits[present] / (actual + claimed)[present]).mean()),
        collapse=float(1 - (claimed > 0).sum() / present.sum()),
        calibration_error=calibration_error,
        values=tuple(values) if is_small else None,
        confusion=None if pairs is None else tuple(map(tuple, pairs.tolist())),
    )


def _calibration_error(true: Array, probabilities: Array) -> float:
    """The gap between the confidence in the likeliest value and its accuracy, averaged over bins of equal width."""
    likeliest = probabilities.argmax(axis=1)
    confidence = probabilities[np.arange(len(true)), likeliest].astype(float)
    bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], confidence)
    return float(abs(np.bincount(bins, confidence - (likeliest == true))).sum() / len(true))

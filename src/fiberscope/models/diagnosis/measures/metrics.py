"""Accuracy, macro F1, collapse, calibration and confusions, of each concept and each label."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from fiberscope.logic.expressions.evaluate import Column, evaluate, stacked
from fiberscope.logic.expressions.operators import SKIPPED
from fiberscope.models.diagnosis.columns import cross_table, group_states, take_rows
from fiberscope.models.diagnosis.reading.labels import RowLabels, are_known, are_right
from fiberscope.models.diagnosis.reading.outputs import LabelColumns, Outputs
from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.results.diagnoses import ConceptScores, Scores
from fiberscope.task.concepts import BLANK
from fiberscope.task.task import Task
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array

CALIBRATION_BINS = 15
MOST_CONFUSED_VALUES = 256


class LabelScores(NamedTuple):
    accuracy: float | None  # the share of rows with every label right
    by_label: dict[str, Scores]
    source: Literal["model", "rules"] | None


def concept_scores(task: Task, outputs: Outputs) -> dict[str, ConceptScores]:
    """Of each concept that has a true value somewhere, on the rows where it has one."""
    found = {}
    for number, (concept, confusion) in enumerate(zip(task.concepts, outputs.confusions, strict=True)):
        if concept.known or not confusion.any():
            continue
        error = None if outputs.scores is None else _calibration_error(outputs, outputs.scores, number)
        values = [shown(value) for value in concept.real_values]
        actual, claimed = confusion.sum(axis=1), confusion.sum(axis=0)
        hits, is_present = confusion.diagonal(), actual + claimed > 0
        weakest = int(np.where(is_present, hits / np.maximum(actual + claimed, 1), np.inf).argmin())
        found[concept.name] = ConceptScores(
            **vars(_scores(actual, claimed, hits, values, confusion, error)),
            weakest_value=values[weakest],
            precision=float(hits[weakest] / claimed[weakest]) if claimed[weakest] else None,
            recall=float(hits[weakest] / actual[weakest]) if actual[weakest] else None,
        )
    return found


def label_scores(task: Task, outputs: Outputs, labels: RowLabels) -> LabelScores:
    """Of the model's own labels if there are any, and otherwise of those that fixed rules give to its concepts."""
    if labels.own:
        return LabelScores(*compared(task, labels.true, labels.own), "model")
    if task.label_layer == "learned":
        return LabelScores(None, {}, None)
    first, state_of = group_states(outputs.predicted, outputs.sizes)
    states = take_rows(outputs.predicted, first)
    ruled = {
        label.name: [Column(column.codes[state_of], column.values) for column in evaluate(label.parts, states)]
        for label in task.labels
    }
    accuracy, by_label = compared(task, labels.by_rule_first, ruled)
    return LabelScores(accuracy, by_label, "rules" if by_label else None)


def compared(task: Task, true: LabelColumns, given: LabelColumns) -> tuple[float | None, dict[str, Scores]]:
    found, checked, right = {}, [], []
    for label in (label for label in task.labels if label.name in given):
        wanted, read = true[label.name], given[label.name]
        is_checked, is_right = are_known(wanted, read), are_right(wanted, read)
        if is_checked.any():
            checked.append(is_checked)
            right.append(is_right | ~is_checked)
            found[label.name] = _label_scores(wanted, read, np.flatnonzero(is_checked), is_right, label.is_list)
    if not found:
        return None, {}
    return float(np.logical_and.reduce(right)[np.logical_or.reduce(checked)].mean()), found


def _label_scores(
    true: Sequence[Column], given: Sequence[Column], rows: Array, is_right: Array, is_list: bool
) -> Scores:
    pairs = zip(true, given, strict=True)
    parts = [stacked(*(Column(column.codes[rows], column.values) for column in pair)) for pair in pairs]
    if is_list:
        first, codes = group_states(
            np.column_stack([part.codes for part in parts]), [len(part.values) for part in parts]
        )
        values: list[Any] = [tuple(shown(part.at(row)) for part in parts) for row in first[: MOST_CONFUSED_VALUES + 1]]
    else:
        kept = [code for code, value in enumerate(parts[0].values) if value is not SKIPPED]
        codes, values = np.searchsorted(kept, parts[0].codes), [shown(parts[0].values[code]) for code in kept]
    size, (wanted, read) = max(len(values), int(codes.max()) + 1), np.split(codes, 2)
    read = np.where(is_right[rows], wanted, read)  # a set of labels that serves counts as the true one
    actual, claimed, hits = (np.bincount(side, minlength=size) for side in (wanted, read, wanted[wanted == read]))
    confusion = cross_table(wanted, size, read, size) if size <= MOST_CONFUSED_VALUES else None
    return _scores(actual, claimed, hits, values, confusion, None)


def _scores(
    actual: Array,
    claimed: Array,
    hits: Array,
    values: Sequence[Any],
    confusion: Array | None,
    calibration: float | None,
) -> Scores:
    is_present = actual + claimed > 0
    shown_confusion = (
        None if confusion is None or len(actual) > MOST_CONFUSED_VALUES else tuple(map(tuple, confusion.tolist()))
    )
    return Scores(
        rows=int(actual.sum()),
        accuracy=float(hits.sum() / actual.sum()),
        macro_f1=float((2 * hits[is_present] / (actual + claimed)[is_present]).mean()),
        collapse=float(1 - (claimed > 0).sum() / is_present.sum()),
        calibration_error=calibration,
        values=None if shown_confusion is None else tuple(values),
        confusion=shown_confusion,
    )


def _calibration_error(outputs: Outputs, scores: Predictions, concept: int) -> float:
    """The gap between the confidence in the likeliest value and its accuracy, averaged over bins of equal width."""
    true, confidence = outputs.real[0][:, concept], scores.confidence(concept)
    # The likeliest state of joint scores need not have each concept's likeliest value.
    likeliest = outputs.predicted[:, concept] if scores.joint is None else scores.likeliest(concept)
    if true.min() == BLANK:
        true, likeliest, confidence = (column[true != BLANK] for column in (true, likeliest, confidence))
    bins = np.ceil(confidence * CALIBRATION_BINS).clip(1, CALIBRATION_BINS).astype(np.uint8)
    return float(abs(np.bincount(bins, confidence - (likeliest == true))).sum() / len(true))

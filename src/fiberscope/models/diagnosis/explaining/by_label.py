"""What the labels have to say against a model whose concepts look right."""

from typing import NamedTuple

import numpy as np

from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.operators import LabelSet
from fiberscope.models.diagnosis.chance import exceeds, stands_out
from fiberscope.models.diagnosis.reading.labels import RowLabels, are_known, are_right
from fiberscope.models.diagnosis.reading.outputs import Outputs
from fiberscope.models.diagnosis.sample import Sample
from fiberscope.task.concepts import BLANK

# A label that needs many concepts right is wrong more often than any of them, but a sound model mostly gets it.
_MOST_OF_ONE_LABEL = 1 / 2


class Objection(NamedTuple):
    is_proven: bool  # otherwise it only keeps the model from being called intended
    reason: str
    row: int  # that shows it


def against_own_labels(sample: Sample, labels: RowLabels, noise: float, in_training_only: bool) -> Objection | None:
    """A shortcut is expected to give wrong labels on the states that training does not see, so they can be left out."""
    is_checked = labels.is_checkable.copy()
    if in_training_only:
        is_checked[sample.rows[~sample.is_observed & ~labels.is_off_the_table[sample.rows]]] = False
    wrong, checked = np.flatnonzero(is_checked & labels.own_is_wrong), int(is_checked.sum())
    if not len(wrong):
        return None
    text = f"its own labels are wrong on {len(wrong):,} of {checked:,} rows"
    if exceeds(len(wrong), checked, noise, 2):
        return Objection(True, f"{text}, more than noise allows", int(wrong[0]))
    kinds = labels.kinds - BLANK
    sizes = np.bincount(kinds[is_checked])
    by_kind = np.bincount(kinds[wrong], minlength=len(sizes))
    is_lost = exceeds(by_kind, sizes, _MOST_OF_ONE_LABEL, 2 * len(sizes))
    if is_lost.any():
        kind = int((by_kind * is_lost).argmax())
        reason = f"its own labels are wrong on {by_kind[kind]:,} of the {sizes[kind]:,} rows with one true label"
        return Objection(True, reason, int(wrong[kinds[wrong] == kind][0]))
    if len(wrong) > noise * checked:
        return Objection(False, f"{text}, too few to tell it from noise", int(wrong[0]))
    return None


def against_other_rows(sample: Sample, outputs: Outputs, labels: RowLabels, noise: float) -> Objection | None:
    """Where true concepts are missing, a recorded label still shows whether fixed rules get it from the model's."""
    task = sample.task
    if task.label_layer == "learned" or not outputs.recorded or len(sample.rows) == len(outputs.true):
        return None
    is_checked, is_wrong = np.zeros((2, len(outputs.true)), dtype=bool)
    for label in task.labels:
        true, read = labels.by_rule_first[label.name], evaluate(label.parts, outputs.predicted)
        if any(isinstance(value, LabelSet) and value.chances for part in read for value in part.values):
            continue  # a label that the knowledge leaves to chance shows nothing in one row
        is_checked |= are_known(true)
        is_wrong |= ~are_right(true, read)
    is_other = is_checked.copy()
    is_other[sample.rows] = False
    wrong, others = np.flatnonzero(is_wrong & is_other), is_other.sum()
    text = f"its concepts give a wrong label on {len(wrong):,} of the {others:,} rows that lack true concepts"
    # Noise on any one concept may break a label.
    if exceeds(len(wrong), others, min(noise * len(task.concepts.predicted), 1)):
        return Objection(True, f"{text}, more than noise allows", int(wrong[0]))
    if stands_out(np.array(len(wrong)), others, is_wrong.sum(), is_checked.sum(), noise, 1):
        return Objection(False, f"{text}, far more often than on the annotated rows", int(wrong[0]))
    return None

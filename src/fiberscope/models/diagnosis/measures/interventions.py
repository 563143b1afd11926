"""The accuracy of a label layer when some of the concept outputs are replaced by the truth."""

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fiberscope.logic.expressions.evaluate import Column
from fiberscope.models.diagnosis.measures.leakage import sampled_rows
from fiberscope.models.diagnosis.measures.metrics import compared
from fiberscope.models.diagnosis.reading.label_columns import label_table, read_labels
from fiberscope.models.diagnosis.reading.labels import RowLabels
from fiberscope.models.diagnosis.reading.outputs import PREDICTED, Holds, Outputs
from fiberscope.models.likelihood.completion import needs_context
from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.results.measures import Intervention
from fiberscope.task.concepts import BLANK
from fiberscope.task.task import Task
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TaskError, located

Predictor: TypeAlias = Callable[[Any], Any]

_STEPS = 10
_CONFIDENT = 0.95  # the quantile of the model's own confidence that stands for certainty, as logits have none
_LOGIT_OF_AN_UNUSED_VALUE = 5.0


def predicted_labels(task: Task, outputs: Outputs, predictor: Predictor, holds: Holds) -> dict[str, list[Column]]:
    """The model's own labels on all the rows."""
    return _Layer(task, outputs, predictor, holds).labels(np.arange(len(outputs.predicted)), None)


def interventions(
    task: Task, outputs: Outputs, labels: RowLabels, predictor: Predictor, holds: Holds
) -> list[Intervention]:
    """Each row has its own random order of the concepts. Those without a true value stay as they are."""
    rows = sampled_rows(outputs.annotated_rows[labels.kinds[outputs.annotated_rows] != BLANK])
    if not len(rows):
        return []
    layer, count = _Layer(task, outputs, predictor, holds), len(task.concepts)
    true = {name: [Column(part.codes[rows], part.values) for part in parts] for name, parts in labels.true.items()}
    ranks = np.random.default_rng(0).permuted(np.tile(np.arange(count, dtype=np.int16), (len(rows), 1)), axis=1)
    found = []
    for corrected in np.unique(np.rint(np.linspace(0, count, _STEPS + 1))).astype(int).tolist():
        check_time()
        accuracy, _ = compared(task, true, layer.labels(rows, (ranks < corrected) & (outputs.true[rows] != BLANK)))
        found.append(Intervention(corrected, accuracy or 0.0))
    return found


class _Layer:
    """Calls the user's function on the concept outputs, side by side in one array."""

    def __init__(self, task: Task, outputs: Outputs, predictor: Predictor, holds: Holds) -> None:
        if not callable(predictor):
            raise TaskError(f"predictor: expected the label layer as a function, got {predictor!r}")
        if outputs.scores is not None and outputs.scores.joint is not None:
            raise TaskError("predictor: one concept of a joint distribution cannot be replaced; give scores by concept")
        if needs_context(task.concepts):
            raise TaskError("predictor: interventions need a task without known inputs or sequences of varying length")
        self._task, self._outputs, self._predictor, self._holds = task, outputs, predictor, holds
        self._certain: dict[int, Array] = {}

    def labels(self, rows: Array, is_corrected: Array | None) -> dict[str, list[Column]]:
        outputs, parts = self._outputs, []
        for concept in range(len(outputs.sizes)):
            if outputs.scores is None:
                part = self._true_outputs(concept)[outputs.predicted[rows, concept]]
            else:
                part = outputs.scores.as_given(concept)[rows]
            if is_corrected is not None:
                chosen = is_corrected[:, concept]
                part[chosen] = self._true_outputs(concept)[outputs.true[rows[chosen], concept]]
            parts.append(part)
        is_stacked = outputs.scores is not None and outputs.scores.is_stacked
        answer = self._call(np.stack(parts, axis=1) if is_stacked else np.column_stack(parts))
        with located("predictor"):
            table = label_table(self._task, answer, PREDICTED, is_argument=True)
            if table is None or table.length != len(rows):
                raise TaskError(
                    f"expected a label for each of {len(rows):,} rows, got {table.length if table else 0:,}"
                )
            return read_labels(self._task, table, PREDICTED, self._holds, outputs.predicted)

    def _call(self, inputs: Array) -> Any:
        """A module of PyTorch gets a tensor, and so does any function if the scores were tensors."""
        torch, scores = sys.modules.get("torch"), self._outputs.scores
        if torch is None:
            return self._predictor(inputs)
        with torch.no_grad():
            if isinstance(self._predictor, torch.nn.Module):
                return self._predictor(torch.from_numpy(inputs).to(next(self._predictor.parameters(), torch.zeros(0))))
            return self._predictor(inputs if scores is None else scores.backend.constant(inputs))

    def _true_outputs(self, concept: int) -> Array:
        """For each value of a concept, the output that says so."""
        if concept not in self._certain:
            scores, values = self._outputs.scores, [shown(value) for value in self._task.concepts[concept].values]
            if scores is None:
                self._certain[concept] = np.array(values, dtype=None if str not in map(type, values) else object)
            else:
                self._certain[concept] = _certain_scores(scores, concept, len(values))
        return self._certain[concept]


def _certain_scores(scores: Predictions, concept: int, size: int) -> Array:
    given = scores.as_given(concept)
    certain = np.eye(size) if given.ndim > 1 else np.arange(2.0)
    if not scores.are_logs:
        return certain
    certain, likeliest = _LOGIT_OF_AN_UNUSED_VALUE * (2 * certain - 1), scores.likeliest(concept)
    margins = abs(given) if given.ndim == 1 else given.max(axis=1) - given.mean(axis=1)
    for value in np.unique(likeliest).astype(int).tolist():
        rows = np.flatnonzero(likeliest == value)
        certain[value] = given[rows[np.argsort(margins[rows])[int(_CONFIDENT * (len(rows) - 1))]]]
    return certain

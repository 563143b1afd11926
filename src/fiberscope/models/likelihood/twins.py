"""Twin models: one model's predictions passed through a symmetry. No label metric can tell the two apart."""

import numpy as np

from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.expression import TRUE
from fiberscope.models.diagnosis.explaining.recovery import Recovery
from fiberscope.models.likelihood.backends import Outputs, backend_of
from fiberscope.models.likelihood.completion import needs_context
from fiberscope.models.likelihood.likelihood import Likelihood
from fiberscope.models.likelihood.passing import passed_through
from fiberscope.models.likelihood.predictions import Predictions, scale_of
from fiberscope.results.symmetries import ModelScores, Twins
from fiberscope.task.maps.map import Map, MapSource
from fiberscope.task.tables.table import TableLike
from fiberscope.task.task import Heads, Task
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, limited_to
from fiberscope.util.errors import TaskError, located
from fiberscope.util.phrases import state_text

_TIE = 1e-9


def twins(
    task: TaskSource,
    predictions: Outputs,
    symmetry: MapSource,
    states: "TableLike",
    *,
    heads: Heads | None = None,
    log: bool = False,
) -> Twins:
    """Make the twin of a model, and score both against the true `states` of the examples and their labels.

    `predictions` are as for `Likelihood`. The twin's have the same shape, unless the symmetry mixes concepts:
    then they are a joint distribution.
    """
    task, scale = as_task(task, heads), scale_of(log)
    if needs_context(task.concepts):
        raise TaskError("twins need a task without known inputs or sequences of varying length")
    given, symmetry = Predictions(predictions, task.concepts, scale), Map(task, symmetry)
    _require_symmetry(task, symmetry)
    with located("states"):
        true = task.concepts.encode_rows(states)
    if len(true) != len(given) or not len(true):
        raise TaskError(f"states: expected one for each of the {len(given)} examples, got {len(true)}")
    both = (predictions, passed_through(given, symmetry))
    likelihood = Likelihood(task)
    logs = [backend_of(table).to_host(table) for table in (likelihood.log_distribution(one, log=log) for one in both)]
    wanted = _label_positions(task, likelihood, true)
    scores = []
    for one, table in zip(both, logs, strict=True):
        predicted = Predictions(one, task.concepts, scale).likeliest_states()
        # The first of the labels that tie, whichever way rounding fell.
        chosen = (table >= table.max(axis=1, keepdims=True) - max(_TIE, 64 * np.finfo(table.dtype).eps)).argmax(axis=1)
        scores.append(
            ModelScores(
                label_accuracy=float((chosen == wanted).mean()),
                negative_log_likelihood=float(-table[np.arange(len(true)), wanted].mean()),
                concept_accuracy=float((predicted == true).mean()),
                induced_map=Map.of(task.concepts, Recovery(task.architecture, true, predicted).relabeling()),
            )
        )
    return Twins(both[1], float(abs(np.exp(logs[0]) - np.exp(logs[1])).max()), *scores)


def _require_symmetry(task: Task, symmetry: Map) -> None:
    if symmetry.kind == "collapse":
        raise TaskError(f"the map '{symmetry.name}' is a collapse, not a symmetry")
    with limited_to(DEFAULT_TIME_LIMIT):
        state = symmetry.relabeling.find_changed_label(task.whole_label, TRUE)
    if state is not None:
        where = state_text(task.concepts.describe(state.tolist()))
        raise TaskError(f"the map '{symmetry.name}' is not a symmetry: it changes the label of {where}")


def _label_positions(task: Task, likelihood: Likelihood, states: Array) -> Array:
    position = {label if isinstance(label, tuple) else (label,): k for k, label in enumerate(likelihood.labels)}
    first, group = group_rows(states)
    columns = evaluate(task.label_parts, states[first])
    found = np.array(
        [position.get(tuple(shown(column.at(row)) for column in columns), -1) for row in range(len(first))]
    )
    if found.min() < 0:
        raise TaskError(f"states: row {first[found.argmin()] + 1} has no label")
    return np.asarray(found[group])

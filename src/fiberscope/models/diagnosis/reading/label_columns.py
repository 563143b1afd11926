"""The true labels and a model's own, from a table or from arrays. A model's may be scores."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fiberscope.analysis.auditing.recorded import read_label
from fiberscope.logic.diagrams.compiler import compile_diagram
from fiberscope.logic.expressions.evaluate import Column
from fiberscope.logic.expressions.operators import UNDEFINED, Value
from fiberscope.models.diagnosis.reading.outputs import PREDICTED, Holds
from fiberscope.task.rules import Label
from fiberscope.task.tables.cells import Numbers
from fiberscope.task.tables.containers import as_numpy
from fiberscope.task.tables.sources import as_table
from fiberscope.task.tables.table import Table
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, TooLarge, listing

_STATES_FOR_SPELLINGS = 256


def label_table(task: Task, given: Any, prefix: str, is_argument: bool = False) -> Table | None:
    """The labels among the entries of a dict. As an argument, they may also be one array, with a column for each."""
    labels = {label.name: label for label in task.labels}
    if is_argument:
        given = {prefix + name: column for name, column in _by_name(labels, given).items()}
    columns = {}
    for name, label in labels.items():
        if given is not None and prefix + name in given and name not in task.concepts.names:
            columns[prefix + name] = _one_for_each_row(label, prefix + name, as_numpy(given[prefix + name]))
    return as_table(columns, (), list(columns)) if columns else None


def read_labels(task: Task, table: Table, prefix: str, holds: Holds, states: Array) -> dict[str, list[Column]]:
    found = {}
    for label in task.labels:
        title = prefix + label.name
        if title in table.columns and label.name not in task.concepts.names:
            decided = _decided(table, title, label, holds) if prefix == PREDICTED else table
            found[label.name] = read_label(decided, title, label, states[:_STATES_FOR_SPELLINGS])
    return found


def _by_name(labels: Mapping[str, Label], given: Any) -> Mapping[str, Any]:
    if isinstance(given, Mapping) or hasattr(given, "columns"):
        if not (names := [name for name in labels if name in given]):
            raise TaskError(f"expected the keys {listing(labels)}")
        return {name: given[name] for name in names}
    if len(labels) == 1:
        return dict.fromkeys(labels, given)
    rows = np.asarray(as_numpy(given), dtype=None if hasattr(given, "dtype") else object)
    if rows.shape[1:] != (len(labels),):
        raise TaskError(
            f"expected a column for each of {listing(labels)}, or a dict by name; got the shape {rows.shape}"
        )
    return dict(zip(labels, rows.T, strict=True))


def _one_for_each_row(label: Label, title: str, given: Any) -> Any:
    """A score for each value of a label stands for the likeliest."""
    if label.is_list or getattr(given, "ndim", 1) != 2 or given.shape[1] == 1:
        return given
    values = _values_of(label)
    if len(values) != given.shape[1] or any(isinstance(value, str) for value in values):
        raise TaskError(
            f"{title}: the order of its {given.shape[1]:,} scores is not known; give each row's label itself"
        )
    return np.array(sorted(values))[given.argmax(axis=1)]


def _decided(table: Table, title: str, label: Label, holds: Holds) -> Table:
    """A yes-or-no label may come as one score, on the scale of the concepts' scores."""
    if holds == "values" or label.is_list:
        return table
    with suppress(TaskError):
        scores = table.numbers(title)
        if not np.isnan(scores).any() and (scores != np.rint(scores)).any() and set(_values_of(label)) == {0, 1}:
            return replace(table, columns={title: Numbers(scores > (0 if holds == "logits" else 0.5))})
    return table


def _values_of(label: Label) -> list[Value]:
    """Empty if they are too many to find."""
    with suppress(TooLarge):
        return [value for value in compile_diagram(label.parts[0]).values if value is not UNDEFINED]
    return []

"""Checks the rules against the labels recorded in the data."""

from typing import Any

import numpy as np

from fiberscope.arrays import Array, group_rows
from fiberscope.knowledge.evaluate import Column, evaluate
from fiberscope.results.findings import LabelCheck
from fiberscope.tables.table import Table
from fiberscope.task.rules import Label
from fiberscope.task.task import Task
from fiberscope.task.values import Spellings, is_blank

_NOT_RECORDED, _NO_SUCH_LABEL = -1, -2


def check_recorded_labels(task: Task) -> LabelCheck | None:
    if not task.data or not task.data.recorded.columns:
        return None
    rows, table = task.data.rows, task.data.recorded
    first_rows, state_of_row = group_rows(rows)
    recorded = np.zeros(len(rows), dtype=bool)
    wrong: dict[Label, Array] = {}
    for label in (label for label in task.labels if label.name in table.columns):
        wrong[label] = np.zeros(len(rows), dtype=bool)
        for part, column in enumerate(evaluate(label.parts, rows[first_rows])):
            codes = _recorded_codes(table, label, part, column)
            recorded |= codes != _NOT_RECORDED
            wrong[label] |= (codes != _NOT_RECORDED) & (codes != column.codes[state_of_row])
    if not recorded.any():
        return None
    disagreeing = np.flatnonzero(np.any(list(wrong.values()), axis=0))
    first = None
    if len(disagreeing):
        row = int(disagreeing[0])
        label = next(label for label in wrong if wrong[label][row])
        cell, ruled = table.columns[label.name][row], label.on(rows[row].tolist())
        first = f"{table.place(row)} records {label.name} = {cell}, but the rules give {ruled}"
    by_label = {label.name: int(mask.sum()) for label, mask in wrong.items()}
    return LabelCheck(int(recorded.sum()), len(disagreeing), by_label, first)


def _recorded_codes(table: Table, label: Label, part: int, column: Column) -> Array:
    spellings = Spellings(column.values)

    def code_of(cell: Any) -> int:
        if is_blank(cell):
            return _NOT_RECORDED
        if label.is_list:
            items = str(cell).strip(" []()").split(",")
            if len(items) != len(label.parts):
                return _NO_SUCH_LABEL
            cell = items[part].strip(" '\"")
        position = spellings.position(cell)
        return _NO_SUCH_LABEL if position is None else position

    return table.decode(label.name, code_of)

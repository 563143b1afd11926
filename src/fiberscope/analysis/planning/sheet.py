"""The sheet on which a plan's annotations are filled in."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from fiberscope.analysis.shortcuts.describing import has_data_file
from fiberscope.results.fixes import Action
from fiberscope.results.instructions import grouped
from fiberscope.task.concepts import BLANK
from fiberscope.task.data import DATA_ROW, Data, read_annotated_rows
from fiberscope.task.tables.sources import as_table, whole_table
from fiberscope.task.tables.spelling import header_key, is_blank, meaning
from fiberscope.task.tables.table import Cells, Table, TableLike, untitled
from fiberscope.task.task import Task
from fiberscope.task.values import shown
from fiberscope.util.arrays import as_rows, positions_in
from fiberscope.util.errors import TaskError, located

_FILL_IN = "fill_in"
_MOST_NAMING_COLUMNS = 4
_DISTINCT_SHARE = 0.9  # an image or two may be listed twice
_CELLS_LOOKED_AT = 100

Columns = Mapping[str, Sequence[Any]]


def naming_columns(task: Task, chosen: Sequence[str] | None) -> Columns:
    """The columns of the data file by which annotators find an example. None of them gives the answer away."""
    data = _data_of(task)
    answers = [*task.concepts.names, *task.concepts.aliases, *(label.name for label in task.labels)]
    withheld = set(map(header_key, [*answers, *(f"pred_{name}" for name in answers), DATA_ROW, _FILL_IN]))
    if chosen is None:
        return _distinctive_columns(data, withheld) if has_data_file(task) else {}
    titles = [chosen] if isinstance(chosen, str) else list(chosen)
    if not titles:
        return {}
    with located("the sheet's columns"):
        for title in titles:
            if header_key(title) in withheld:
                raise TaskError(f"{title} cannot be copied: it would give the answer away, or the sheet has it already")
        if not has_data_file(task):
            raise TaskError("they are copied from the file of the data, and this task has none")
        return _unchanged(as_table(data.recorded.origin, titles), data)


def sheet_of(task: Task, actions: Sequence[Action], naming: Columns) -> tuple[list[str], list[list[Any]]]:
    """The header and the lines. Given back, it replaces the task's annotated rows, so it starts with those."""
    names = task.concepts.names
    predicted = [names[concept] for concept in task.concepts.predicted]

    def example(number: int | None) -> list[Any]:
        if number is None:
            return [""] * (1 + len(naming))
        return [number, *(cells[number - 1] for cells in naming.values())]

    lines = [[*example(number), "", *values] for number, values in _annotated_already(task)]
    for group in grouped([action for action in actions if action.lever in ("labels", "cells")]):
        if group[0].data_row is None:
            raise TaskError("the plan annotates a state that is in no row of the data, so a sheet cannot name it")
        asked = {action.concept for action in group}
        wanted = [name for name in predicted if name in asked or None in asked]
        fill_in = "all" if len(wanted) == len(names) else " ".join(wanted)
        lines.append([*example(group[0].data_row), fill_in, *[""] * len(names)])
    title = _FILL_IN
    while title in names:
        title += "_"
    return [DATA_ROW, *naming, title, *names], lines


def with_sheet(task: Task, sheet: TableLike) -> Task:
    """The task with the annotations of a table, besides its own."""
    known = {(entry.state, entry.concepts) for entry in task.annotations}
    entries = read_annotated_rows(sheet, task.concepts, task.labels, task.data, distinct=True)
    new = (entry for entry in entries if (entry.state, entry.concepts) not in known)
    return task.replaced(annotations=(*task.annotations, *new))


def _data_of(task: Task) -> Data:
    if not task.data:
        raise TaskError("a sheet names rows of the data, and this task lists none; give them with --data")
    return task.data


def _distinctive_columns(data: Data, withheld: set[str]) -> Columns:
    found = []
    with suppress(TaskError):  # as when two columns have one title; data_row still names the rows
        for position, (title, cells) in enumerate(_unchanged(whole_table(data.recorded.origin), data).items()):
            if header_key(title) not in withheld and title != untitled(position) and _names_rows(Cells.of(cells)):
                found.append((title, cells))
    return dict(found[:_MOST_NAMING_COLUMNS])


def _unchanged(table: Table, data: Data) -> Columns:
    if table.length != len(data.rows) + len(data.left_out):
        raise TaskError(f"{table.file} has changed since the task was read")
    return table.columns


def _names_rows(cells: Cells) -> bool:
    """Fractions differ from row to row too, but they are measurements or scores."""
    distinct = [cell for cell in set(cells.spellings) if not is_blank(cell)]
    has_fractions = any(isinstance(meaning(cell), Fraction) for cell in cells.spellings[:_CELLS_LOOKED_AT])
    return len(distinct) >= _DISTINCT_SHARE * len(cells) and not has_fractions


def _annotated_already(task: Task) -> Iterator[tuple[int | None, list[Any]]]:
    """The number of each annotation's row, if it has one, and its values."""
    data, concepts = _data_of(task), task.concepts
    entries = [entry for entry in task.annotations if entry.concepts]
    states = as_rows([entry.state for entry in entries], len(concepts))
    rows = np.where((states == BLANK).any(axis=1), -1, positions_in(data.rows, np.maximum(states, 0)))
    for entry, row in zip(entries, rows.tolist(), strict=True):
        values: list[Any] = [""] * len(concepts)
        for concept in entry.concepts:
            values[concept] = shown(concepts[concept].values[entry.state[concept]])
        if row >= 0:
            yield data.number_of(row), values
        elif len(entry.concepts) + entry.state.count(BLANK) == len(concepts):  # a line can say all that is known of it
            yield None, values

"""The sheet on which a plan's annotations are filled in."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.setting import Setting
from fiberscope.task.concepts import BLANK
from fiberscope.task.data import DATA_ROW, read_annotated_rows
from fiberscope.task.tables.sources import as_table, whole_table
from fiberscope.task.tables.spelling import header_key, is_blank, meaning
from fiberscope.task.tables.table import Cells, Table, untitled
from fiberscope.task.task import Task
from fiberscope.task.values import shown
from fiberscope.util.errors import TaskError, located
from fiberscope.util.files import csv_text

_FILL_IN = "fill_in"
_MOST_NAMING_COLUMNS = 4
_DISTINCT_SHARE = 0.9  # an image or two may be listed twice


def naming_columns(task: Task, chosen: Sequence[str] | None) -> Mapping[str, Sequence[Any]]:
    """The columns of the data file by which annotators find an example. None of them gives the answer away."""
    if not task.data:
        raise TaskError("a sheet names rows of the data, and this task lists none; give them with --data")
    origin, rows = task.data.recorded.origin, len(task.data.rows) + len(task.data.left_out)
    answers = [*task.concepts.names, *task.concepts.aliases, *(label.name for label in task.labels)]
    withheld = set(map(header_key, [*answers, *(f"pred_{name}" for name in answers), DATA_ROW, _FILL_IN]))

    def unchanged(table: Table) -> Mapping[str, Sequence[Any]]:
        if table.length != rows:
            raise TaskError(f"{table.file} has changed since the task was read")
        return table.columns

    if chosen is None:
        with suppress(TaskError):  # as when two columns have one title; data_row still names the rows
            columns = unchanged(whole_table(origin)) if origin and origin.source else {}
            found = [
                (title, cells)
                for position, (title, cells) in enumerate(columns.items())
                if header_key(title) not in withheld and title != untitled(position) and _names_rows(Cells.of(cells))
            ]
            return dict(found[:_MOST_NAMING_COLUMNS])
        return {}
    with located("the sheet's columns"):
        titles = [chosen] if isinstance(chosen, str) else list(chosen)
        for title in titles:
            if header_key(title) in withheld:
                raise TaskError(f"{title} cannot be copied: it would give the answer away, or the sheet has it already")
        if titles and not (origin and origin.source):
            raise TaskError("they are copied from the file of the data, and this task has none")
        return unchanged(as_table(origin, titles)) if titles else {}


def _names_rows(cells: Cells) -> bool:
    """Fractions differ from row to row too, but they are measurements or scores."""
    distinct = [cell for cell in set(cells.spellings) if not is_blank(cell)]
    return len(distinct) >= _DISTINCT_SHARE * len(cells) and not any(
        isinstance(meaning(cell), Fraction) for cell in cells.spellings[:100]
    )


def with_sheet(task: Task, sheet: Any) -> Task:
    """The task with the annotations of a table, besides its own."""
    entries = read_annotated_rows(sheet, task.concepts, task.labels, task.data, distinct=True)
    known = {(entry.state, entry.concepts) for entry in task.annotations}
    return task.replaced(annotations=(*task.annotations, *(e for e in entries if (e.state, e.concepts) not in known)))


def sheet_text(setting: Setting, acts: Sequence[Act], naming: Mapping[str, Sequence[Any]]) -> str:
    """It replaces the task's annotated rows when it is given back, so it starts with those."""
    task, names = setting.task, setting.task.concepts.names

    def named(row: int) -> list[Any]:
        number = setting.row_number(row)
        return [number, *(cells[number - 1] for cells in naming.values())] if number else [""] * (1 + len(naming))

    wanted: dict[tuple[int, ...], set[int]] = {}
    for act in acts:
        if act.state and act.lever != "data":
            wanted.setdefault(act.state, set()).update(range(len(names)) if act.concept is None else [act.concept])
    given = [entry for entry in task.annotations if entry.concepts]
    lines = []
    for entry, row in zip(
        given, setting.data_rows([[max(v, 0) for v in e.state] for e in given]).tolist(), strict=True
    ):
        row = -1 if BLANK in entry.state else row
        if row >= 0 or len(entry.concepts) + entry.state.count(BLANK) == len(names):
            values = (task.concepts[c].values[v] if c in entry.concepts else "" for c, v in enumerate(entry.state))
            lines.append([*named(row), "", *map(shown, values)])
    for concepts, row in zip(wanted.values(), setting.data_rows(list(wanted)).tolist(), strict=True):
        asked = "all" if len(concepts) == len(names) else " ".join(names[concept] for concept in sorted(concepts))
        if row < 0:
            raise TaskError("the plan annotates a state that is in no row of the data, so a sheet cannot name it")
        lines.append([*named(row), asked, *[""] * len(names)])
    title = next(name for name in (_FILL_IN, *(f"{_FILL_IN}_{n}" for n in range(len(names)))) if name not in names)
    return csv_text([[DATA_ROW, *naming, title, *names], *lines])

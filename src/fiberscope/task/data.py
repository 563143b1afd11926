"""The rows of a task's data, and the concept labels on top of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fiberscope.arrays import Array
from fiberscope.errors import TaskError, listing, located
from fiberscope.knowledge.evaluate import evaluate
from fiberscope.tables.sources import as_table
from fiberscope.tables.table import Table
from fiberscope.task.concepts import BLANK, Concepts, check_keys
from fiberscope.task.rules import Label
from fiberscope.task.values import is_blank, meaning

DATA_ROW = "data_row"


@dataclass(frozen=True, eq=False)
class Data:
    rows: Array  # with repeats, in the user's order
    recorded: Table  # the columns that are named like labels


@dataclass(frozen=True)
class Annotation:
    """Concept labels on one state. A BLANK in `state` is a value that the user did not give."""

    state: tuple[int, ...]
    concepts: tuple[int, ...]
    place: str


def read_data(source: Any, concepts: Concepts, labels: Sequence[Label]) -> Data:
    label_names = [label.name for label in labels if label.name not in concepts.names]
    table = as_table(source, concepts.names, label_names)
    if not table.length:
        raise TaskError(f"{table.file or 'the list'} has no rows, so the support is empty")
    rows = concepts.encode(table)
    _refuse_unlabelled(rows, labels, table)
    recorded = {name: table.columns[name] for name in label_names if name in table.columns}
    return Data(rows, Table(recorded, table.length, table.file, table.lines))


def read_annotated_rows(
    source: Any, concepts: Concepts, labels: Sequence[Label], data: Data | None
) -> list[Annotation]:
    table = as_table(source, concepts.names, [DATA_ROW])
    given = concepts.encode(table, blanks=True)
    states = given.copy()
    if DATA_ROW in table.columns and DATA_ROW not in concepts.names:
        _complete_from_data(states, table, concepts, data)
    _refuse_unlabelled(states, labels, table)
    return [
        Annotation(tuple(state), tuple(np.flatnonzero(row != BLANK).tolist()), table.place(number))
        for number, (state, row) in enumerate(zip(states.tolist(), given, strict=True))
        if (row != BLANK).any()
    ]


def read_annotated_cells(entries: Any, concepts: Concepts, labels: Sequence[Label]) -> list[Annotation]:
    example = '{ state = [2, 3], concepts = ["digit[0]"] }'
    if not isinstance(entries, list | tuple):
        raise TaskError(f"expected a list of entries such as {example}")
    annotated = []
    for number, entry in enumerate(entries, 1):
        with located(f"row {number}"):
            check_keys(entry, ["state", "concepts"])
            if len(entry) < 2:
                raise TaskError(f"an entry needs both keys, as in {example}")
            annotated.append(tuple(sorted(set(concepts.select(entry["concepts"])))))
    states = read_data([entry["state"] for entry in entries], concepts, labels).rows.tolist() if entries else []
    return [Annotation(tuple(states[row]), chosen, f"row {row + 1}") for row, chosen in enumerate(annotated)]


def _complete_from_data(states: Array, table: Table, concepts: Concepts, data: Data | None) -> None:
    """Fill the blanks of each row from the row of the data that its DATA_ROW column names."""
    length = len(data.rows) if data else 0

    def row_of(cell: Any) -> int:
        if is_blank(cell):
            return BLANK
        number = meaning(cell)
        if not isinstance(number, int) or not 1 <= number <= length:
            raise TaskError(f"{cell!r} is not the number of a row of the data, which lists {length:,} rows")
        return number - 1

    for row, data_row in enumerate(table.decode(DATA_ROW, row_of).tolist()):
        if data and data_row != BLANK:
            clashes = np.flatnonzero((states[row] != BLANK) & (states[row] != data.rows[data_row]))
            if len(clashes):
                names = listing(concepts.names[member] for member in clashes)
                raise TaskError(f"{table.place(row)}: row {data_row + 1} of the data has another value for {names}")
            states[row] = data.rows[data_row]


def _refuse_unlabelled(rows: Array, labels: Sequence[Label], table: Table) -> None:
    risky: Mapping[Any, str] = {part: label.name for label in labels for part in label.parts if part.range.partial}
    whole = np.flatnonzero((rows != BLANK).all(axis=1))
    for name, column in zip(risky.values(), evaluate(list(risky), rows[whole]), strict=True):
        undefined = np.array([value is None for value in column.values], dtype=bool)[column.codes]
        if undefined.any():
            place = table.place(int(whole[undefined.argmax()]))
            raise TaskError(f"{place}: the label {name} is undefined on this state, so it cannot be observed")

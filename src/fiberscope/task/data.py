"""The rows of a task's data, and the concept labels on top of them."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count
from typing import Any

import numpy as np

from fiberscope.logic.expressions.evaluate import evaluate, holds
from fiberscope.task.concepts import BLANK, Concepts, check_keys
from fiberscope.task.rules import Label
from fiberscope.task.tables.spelling import MARKED
from fiberscope.task.tables.table import Table
from fiberscope.task.values import is_blank, meaning
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.errors import TaskError, listing, located

DATA_ROW = "data_row"


@dataclass(frozen=True, eq=False)
class Data:
    rows: Array  # with repeats, in the user's order
    recorded: Table  # the columns that are named like labels
    left_out: tuple[int, ...] = ()  # the positions in the user's table of the rows that are not in `rows`

    def number_of(self, row: int) -> int:
        """What the user counts, from 1, to reach one of `rows` in the table."""
        return row + 1 + bisect_right(range(len(self.left_out)), row, key=lambda k: self.left_out[k] - k)

    def only(self, kept: Array) -> "Data":
        """The rows where this mask is true. They keep their numbers."""
        positions = np.delete(np.arange(len(self.rows) + len(self.left_out)), list(self.left_out))
        left_out = sorted([*self.left_out, *positions[~kept].tolist()])
        return Data(self.rows[kept], self.recorded.take(np.flatnonzero(kept)), tuple(left_out))


@dataclass(frozen=True)
class Annotation:
    """Concept labels on one state. A BLANK in `state` is a value that the user did not give."""

    state: tuple[int, ...]
    concepts: tuple[int, ...]
    place: str


def row_numbered(cell: Any, data: Data | None) -> int:
    """The position in `data.rows` of the row that the user gives this number."""
    left_out, number = data.left_out if data else (), None if is_blank(cell) else meaning(cell)
    length = len(data.rows) + len(left_out) if data else 0
    if not isinstance(number, int) or not 1 <= number <= length:
        raise TaskError(f"{cell!r} is not the number of a row of the data, which lists {length:,} rows")
    earlier = bisect_right(left_out, number - 1)
    if earlier and left_out[earlier - 1] == number - 1:
        raise TaskError(f"row {number} of the data was left out, for a missing value or by --subsample")
    return number - 1 - earlier


def read_data(source: Any, concepts: Concepts, labels: Sequence[Label]) -> Data:
    label_names = [label.name for label in labels if label.name not in concepts.names]
    table = concepts.table(source, label_names)
    if not table.length:
        raise TaskError(f"{table.file or 'the list'} has no rows, so the support is empty")
    rows = concepts.encode(table, blanks=bool(table.missing))
    recorded = replace(table, columns={name: table.columns[name] for name in label_names if name in table.columns})
    is_whole = rows.min(axis=1) != BLANK
    if not is_whole.any():
        raise TaskError(f"every row of {table.file or 'the list'} has a missing value, so the support is empty")
    _refuse_unlabelled(rows, labels, table)
    return Data(rows, recorded) if is_whole.all() else Data(rows, recorded).only(is_whole)


def read_annotated_rows(
    source: Any, concepts: Concepts, labels: Sequence[Label], data: Data | None, distinct: bool = False
) -> list[Annotation]:
    has_ends = bool(concepts.lengths) and isinstance(source, list | tuple) and all(map(_is_row, source))
    table = concepts.table(_with_marked_gaps(source) if has_ends else source, [DATA_ROW])
    # In a table, an empty cell may be a step that is not annotated. Only a list shows where a sequence ends.
    given = concepts.encode(table, blanks=True, open_ends=not has_ends)
    states = given.copy()
    if DATA_ROW in table.columns and DATA_ROW not in concepts.names:
        _complete_from_data(states, table, concepts, data)
    _refuse_unlabelled(states, labels, table)
    annotated = given != BLANK
    rows = np.sort(group_rows(2 * (states - BLANK) + annotated)[0]) if distinct else np.arange(table.length)
    rows = rows[(annotated & concepts.is_predicted(given))[rows].any(axis=1)]
    return [
        Annotation(tuple(state), tuple(compress(count(), mask)), table.place(row))
        for row, state, mask in zip(rows.tolist(), states[rows].tolist(), annotated[rows].tolist(), strict=True)
    ]


def _is_row(row: Any) -> bool:
    return type(row) in (list, tuple)


def _with_marked_gaps(cells: Any) -> Any:
    if _is_row(cells):
        return list(map(_with_marked_gaps, cells))
    return MARKED if not hasattr(cells, "shape") and is_blank(cells) else cells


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
    data_rows = table.decode(DATA_ROW, lambda cell: BLANK if is_blank(cell) else row_numbered(cell, data))
    rows = np.flatnonzero(data_rows != BLANK)
    if data:
        named = data.rows[data_rows[rows]]
        clashes = (states[rows] != BLANK) & (states[rows] != named)
        if clashes.any():
            first = int(clashes.any(axis=1).argmax())
            names = listing(compress(concepts.names, clashes[first]))
            place, number = table.place(int(rows[first])), data.number_of(int(data_rows[rows[first]]))
            raise TaskError(f"{place}: row {number} of the data has another value for {names}")
        states[rows] = named


def _refuse_unlabelled(rows: Array, labels: Sequence[Label], table: Table) -> None:
    risky: Mapping[Any, str] = {part: label.name for label in labels for part in label.parts if part.range.partial}
    if not risky:
        return
    whole = np.flatnonzero((rows != BLANK).all(axis=1))
    for name, column in zip(risky.values(), evaluate(list(risky), rows[whole]), strict=True):
        undefined = np.array([value is None for value in column.values], dtype=bool)[column.codes]
        if undefined.any():
            place = table.place(int(whole[undefined.argmax()]))
            for title, constraint in labels[0].constraints.items():
                if not holds(constraint, rows[whole[[undefined.argmax()]]]).all():
                    raise TaskError(f"{place}: this state breaks the constraint {title}, so it cannot be observed")
            raise TaskError(f"{place}: the label {name} is undefined on this state, so it cannot be observed")

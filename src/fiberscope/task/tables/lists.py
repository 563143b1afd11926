"""An array that a table holds in one column of lists, and sequences whose length differs from row to row."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fiberscope.task.tables.cells import Cells, Numbers
from fiberscope.task.tables.spelling import is_blank
from fiberscope.task.tables.table import Table
from fiberscope.task.tables.wanted import Wanted
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError

MAX_MEMBERS = 5_000  # as many as a task may have concepts

_ITEM_BETWEEN_SPACES = re.compile(r"""'[^']*'|"[^"]*"|\S+""")
_ITEM_BETWEEN_COMMAS = re.compile(r"""(?:^|[,;|])\s*('[^']*'|"[^"]*"|[^,;|]*)""")


class Block(Sequence[Any]):
    """A column of lists of one length, held as an array with a row for each."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, row: Any) -> Any:
        return self.array[row].tolist()


def is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | range) or bool(getattr(cell, "ndim", 0))


def plain_list(cells: Any) -> list[Any]:
    return list(cells.tolist() if hasattr(cells, "tolist") else cells)


def flattened(row: Any) -> list[Any]:
    if type(row) in (list, tuple) and {int, str, float, bool}.issuperset(map(type, row)):
        return list(row)
    if not is_list(row):
        return [row.item() if hasattr(row, "detach") else row]
    return [cell for part in plain_list(row) for cell in flattened(part)]


def with_members(table: Table, wanted: Wanted) -> Table:
    """The table with a column for each member of each wanted array. After the end of a sequence, cells are None."""
    columns: dict[str, Sequence[Any]] = {}
    for name, column in table.columns.items():
        is_one_cell = name in wanted.required or name in wanted.optional
        if not is_one_cell and (name in wanted.arrays or _holds_lists(column)):
            expected = None if name in wanted.sequences or name not in wanted.arrays else len(wanted.arrays[name])
            columns |= {f"{name}[{place}]": cells for place, cells in enumerate(_members(table, name, expected))}
        else:
            columns[name] = column
    nothing = Cells([None], np.zeros(table.length, dtype=np.uint8))
    for name in wanted.sequences:
        if name in table.columns or f"{name}[0]" in columns:
            columns |= {member: nothing for member in wanted.arrays[name] if member not in columns}
    return replace(table, columns=columns)


def _holds_lists(column: Sequence[Any]) -> bool:
    if isinstance(column, Block):
        return column.array.ndim == 2
    return isinstance(column, list) and all(map(is_list, column)) and any(map(len, column))


def _members(table: Table, name: str, expected: int | None) -> list[Sequence[Any]]:
    def check(row: int, length: int) -> None:
        if length > MAX_MEMBERS or expected not in (None, length):
            wish = f"at most {MAX_MEMBERS:,}" if expected is None else f"{expected:,}"
            raise TaskError(f"{table.place(row)}, column {name}: expected a list of {wish} values, got {length:,}")

    column = table.columns[name]
    if isinstance(column, Block) and column.array.dtype.kind in "biuf" and len(column):
        matrix = column.array.reshape(len(column), -1)
        check(0, matrix.shape[1])
        return list(map(Numbers, matrix.T))
    cells = column if isinstance(column, Cells) else Cells(column, np.arange(len(column)))
    lists = list(map(_items, cells.spellings))
    for code, items in enumerate(lists):
        if items and (len(items) > MAX_MEMBERS or expected not in (None, len(items))):
            check(int((cells.codes == code).argmax()), len(items))
    members = []
    for place in range(expected or max(map(len, lists), default=0)):
        member = Cells.of([items[place] if place < len(items) else None for items in lists])
        members.append(Cells(member.spellings, member.codes[cells.codes]))
    return list(members)


def _items(cell: Any) -> list[Any]:
    """The values in a list, or in text such as `[0, 1]`, `['key' 'door']` or `key door`."""
    if is_list(cell):
        return flattened(cell)
    if is_blank(cell):
        return []
    if not isinstance(cell, str):
        return [cell]
    text = re.sub(r"[][]", "", cell.strip().removeprefix("(").removesuffix(")")).strip().removesuffix(",")
    pattern = _ITEM_BETWEEN_COMMAS if re.search("[,;|]", text) else _ITEM_BETWEEN_SPACES
    return [None if item == "None" else item.strip().strip("'\"") for item in pattern.findall(text)]

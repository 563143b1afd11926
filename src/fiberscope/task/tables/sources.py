"""Makes a table of whatever the user passed: a path, a data frame, columns, an array or a list of rows."""

import io
import math
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fiberscope.task.tables.cells import Numbers
from fiberscope.task.tables.containers import from_columns, from_container
from fiberscope.task.tables.lists import with_members
from fiberscope.task.tables.name_files import Names
from fiberscope.task.tables.spelling import MARKED, header_key, is_blank, meaning
from fiberscope.task.tables.table import ROW_NAMES, Cells, Table, TableSource
from fiberscope.task.tables.wanted import Wanted
from fiberscope.util.errors import TaskError


def as_table(
    source: Any,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    numbers: Collection[str] = (),
    sequences: Sequence[str] = (),
) -> Table:
    """The named columns. Rows without names must list the `required` columns, in order.

    Args:
        numbers: those of the columns that hold scores, for `Table.numbers`. Marks and recodings pass them by.
        sequences: arrays whose length differs from row to row. Name at least the first member of each among the
            columns. The table has as many as the longest row or the names ask for, with empty cells after each end.
    """
    return _read(source, Wanted(required, optional, numbers=frozenset(numbers), sequences=sequences))


def whole_table(source: Any, required: Sequence[str] = (), ignored: Sequence[str] = ()) -> Table:
    """Every column, in the table's order: the `required` ones under those names, the others under their titles."""
    return _read(source, Wanted(required, others=True, ignored=ignored))


def _read(source: Any, wanted: Wanted) -> Table:
    if isinstance(source, Table):
        return _detached(with_members(replace(source, columns=_picked(source.columns, wanted)), wanted), wanted)
    origin = source if isinstance(source, TableSource) else TableSource(source)
    wanted = replace(wanted, rename=origin.rename, fills_blanks="" in origin.recode)
    table = _cells(origin, wanted) if origin.row_names is None else _with_names(origin, Names(origin.row_names), wanted)
    table = _detached(with_members(table, wanted), wanted)
    if origin.missing or origin.recode:
        reading = _Recoder(origin)
        columns = {name: cells if name in wanted.numbers else reading(cells) for name, cells in table.columns.items()}
        table = replace(table, columns=columns)
    is_file = isinstance(origin.source, str | os.PathLike)
    return replace(table, origin=origin if is_file else replace(origin, source=None))


def _detached(table: Table, wanted: Wanted) -> Table:
    """A task keeps its optional columns, the recorded labels, so they must not be views of the user's arrays."""
    names = set(wanted.optional).difference(wanted.numbers)
    own = {
        name: Cells(cells.spellings, cells.codes)
        for name, cells in table.columns.items()
        if name in names and isinstance(cells, Numbers)
    }
    return replace(table, columns={**table.columns, **own})


def _picked(columns: Mapping[str, Sequence[Any]], wanted: Wanted) -> Mapping[str, Sequence[Any]]:
    return from_columns(columns, list(columns.values()).__getitem__, wanted, None).columns


def _with_names(origin: TableSource, names: Names, wanted: Wanted) -> Table:
    title = wanted.rename.get(ROW_NAMES, ROW_NAMES)

    def others(given: Sequence[str]) -> list[str]:
        return [name for name in given if header_key(name) != header_key(title)]

    table = _cells(origin, replace(wanted, required=others(wanted.required), ignored=others(wanted.ignored)))
    if len(names) != table.length:
        raise TaskError(f"{table.file or 'the table'} has {table.length:,} rows, but {names.counted}")
    if title in table.columns:
        raise TaskError(f"{table.file or 'the table'} has a column {title} already, so it needs no names for its rows")
    ignored = [name for name in wanted.ignored if header_key(name) == header_key(title)]
    return replace(table, columns=_picked({title: names, **table.columns}, replace(wanted, rename={}, ignored=ignored)))


def _cells(origin: TableSource, wanted: Wanted) -> Table:
    source, names = origin.source, None if origin.columns is None else Names(origin.columns)
    if isinstance(source, str | os.PathLike):
        from fiberscope.task.tables.table_files import read_table_file

        return read_table_file(Path(source), wanted, names, origin.worksheet)
    if origin.worksheet is not None:
        raise TaskError("a worksheet is named, but the table is not a workbook")
    if isinstance(source, io.TextIOBase):
        from fiberscope.task.tables.csv_file import read_csv

        return read_csv(source, getattr(source, "name", "the text"), wanted, names)
    return from_container(source, wanted, names)


class _Recoder:
    """Replaces the cells that the user recoded, and empties those that are declared missing."""

    def __init__(self, origin: TableSource) -> None:
        self._exact = {str(cell): new for cell, new in origin.recode.items()}
        self._by_meaning = {meaning(cell): new for cell, new in origin.recode.items()}
        for mark in origin.missing:
            if not is_blank(mark) and self._by_meaning.setdefault(meaning(mark), MARKED) is not MARKED:
                raise TaskError(f"{mark!r} is both declared as missing and recoded; choose one")

    def __call__(self, column: Sequence[Any]) -> Cells:
        cells = Cells.of(column)
        return Cells(list(map(self._read, cells.spellings)), cells.codes)

    def _read(self, cell: Any) -> Any:
        if is_blank(cell):
            return self._exact.get("", cell)
        if isinstance(cell, str) and cell.strip() in self._exact:
            return self._exact[cell.strip()]
        is_plain = isinstance(cell, str | int) or (isinstance(cell, float) and math.isfinite(cell))
        return self._by_meaning.get(meaning(cell), cell) if is_plain else cell

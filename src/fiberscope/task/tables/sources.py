"""Makes a table of whatever the user passed: a path, a data frame, columns, an array or a list of rows."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fiberscope.task.tables.csv_file import read_csv
from fiberscope.task.tables.name_files import Names
from fiberscope.task.tables.spelling import header_key, is_blank, meaning
from fiberscope.task.tables.table import ROW_NAMES, Cells, Table, TableSource, Wanted
from fiberscope.task.tables.text_files import MAX_TABLE_BYTES, opened
from fiberscope.util.errors import TaskError, listing


def as_table(source: Any, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """The named columns. Rows without names must list the `required` columns, in order."""
    return _read(source, Wanted(required, optional))


def whole_table(source: Any, required: Sequence[str] = ()) -> Table:
    """Every column, in the table's order: the `required` ones under those names, the others under their titles."""
    return _read(source, Wanted(required, others=True))


def described(source: Any, **options: Any) -> Any:
    """The source with those options of TableSource that are not None."""
    given = {key: value for key, value in options.items() if value is not None}
    if not given:
        return source
    return replace(source, **given) if isinstance(source, TableSource) else TableSource(source, **given)


def _read(source: Any, wanted: Wanted) -> Table:
    if isinstance(source, Table):
        return replace(source, columns=_from_columns(list(source.columns.items()), wanted).columns)
    origin = source if isinstance(source, TableSource) else TableSource(source)
    wanted = replace(wanted, rename=origin.rename)
    table = _cells(origin, wanted) if origin.row_names is None else _with_names(origin, Names(origin.row_names), wanted)
    if origin.missing:
        table = replace(table, columns={name: _emptied(cells, origin.missing) for name, cells in table.columns.items()})
    is_file = isinstance(origin.source, str | os.PathLike)
    return replace(table, origin=origin if is_file else replace(origin, source=None))


def _with_names(origin: TableSource, names: Names, wanted: Wanted) -> Table:
    title = wanted.rename.get(ROW_NAMES, ROW_NAMES)
    required = [name for name in wanted.required if header_key(name) != header_key(title)]
    table = _cells(origin, replace(wanted, required=required))
    if len(names) != table.length:
        raise TaskError(f"{table.file or 'the table'} has {table.length:,} rows, but {names.counted}")
    named = _from_columns([(title, names), *table.columns.items()], replace(wanted, rename={}))
    return replace(table, columns=named.columns)


def _emptied(column: Sequence[Any], marks: Sequence[Any]) -> Cells:
    cells, meanings = Cells.of(column), {meaning(mark) for mark in marks if not is_blank(mark)}

    def is_marked(cell: Any) -> bool:
        is_plain = isinstance(cell, str | int) or (isinstance(cell, float) and np.isfinite(cell))
        return bool(is_plain and meaning(cell) in meanings)

    return Cells([None if is_marked(cell) else cell for cell in cells.spellings], cells.codes)


def _cells(origin: TableSource, wanted: Wanted) -> Table:
    source, names = origin.source, None if origin.columns is None else Names(origin.columns)
    if isinstance(source, str | os.PathLike):
        with opened(Path(source), MAX_TABLE_BYTES) as stream:
            return read_csv(stream, str(source), wanted, names)
    if isinstance(source, io.TextIOBase):
        return read_csv(source, getattr(source, "name", "the text"), wanted, names)
    if not isinstance(source, Iterable):
        raise TaskError(f"expected a list of rows, got {source!r}")
    if hasattr(source, "columns") or isinstance(source, Mapping):
        named = [(title, source[title]) for title in getattr(source, "columns", source)]  # type: ignore[index]
    elif getattr(source, "ndim", None) == 2:
        return _from_matrix(source, wanted, names)
    elif (rows := _plain(source)) and all(isinstance(row, Mapping) for row in rows):
        titles = dict.fromkeys(title for row in rows for title in row)
        named = [(title, [row.get(title) for row in rows]) for title in titles]
    else:
        return _from_rows([_flatten(row) for row in rows], wanted, names)
    if names is not None:
        if len(names) != len(named):
            raise TaskError(f"the table has {len(named):,} columns, but {names.counted}")
        named = [(name, cells) for name, (_, cells) in zip(names, named, strict=True)]
    return _from_columns(named, wanted)


def _from_matrix(matrix: Any, wanted: Wanted, names: Names | None) -> Table:
    titles = _titles(wanted, names)
    if matrix.shape[1] != len(titles):
        return _from_rows([_flatten(row) for row in _plain(matrix[:1])], wanted, names)
    return _from_columns([(title, matrix[:, position]) for position, title in enumerate(titles)], wanted)


def _from_rows(rows: list[Sequence[Any]], wanted: Wanted, names: Names | None) -> Table:
    titles = _titles(wanted, names)
    for number, row in enumerate(rows, 1):
        if len(row) != len(titles):
            raise TaskError(f"row {number}: expected {len(titles)} values ({listing(titles)}), got {len(row)}")
    return _from_columns([(title, [row[position] for row in rows]) for position, title in enumerate(titles)], wanted)


def _titles(wanted: Wanted, names: Names | None) -> Sequence[str]:
    if names is None and wanted.others:
        raise TaskError("the columns have no names; give them as in TableSource(rows, columns=[...])")
    return wanted.required if names is None else names


def _plain(cells: Any) -> list[Any]:
    return list(cells.tolist() if hasattr(cells, "tolist") else cells)


def _coded(column: Any) -> Sequence[Any]:
    if isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype.kind in "biuf" and column.ndim == 1:
        distinct, codes = np.unique(column, return_inverse=True)
        # Through text, so that a float32 stays the decimal that it prints as.
        return Cells((distinct.astype(str).astype(float) if column.dtype.kind == "f" else distinct).tolist(), codes)
    return column if isinstance(column, Cells) else _plain(column)


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or bool(getattr(cell, "ndim", 0))


def _flatten(row: Any) -> Sequence[Any]:
    if type(row) in (list, tuple) and {int, str, float, bool}.issuperset(map(type, row)):
        return list(row)
    return [cell for part in _plain(row) for cell in _flatten(part)] if _is_list(row) else [row]


def _from_columns(named: list[tuple[Any, Any]], wanted: Wanted) -> Table:
    columns: list[tuple[str, Sequence[Any]]] = []
    names = {*wanted.required, *wanted.optional}
    for title, column in named:
        if hasattr(column, "columns"):
            raise TaskError(f"several columns are named {title}")
        if isinstance(column, str) or not isinstance(column, Iterable):
            raise TaskError(f"column {title}: expected a list of values, got {column!r}")
        cells = _coded(column)
        if cells and f"{title}[0]" in names and all(map(_is_list, cells)):
            if len(set(map(len, cells))) > 1:
                raise TaskError(f"column {title}: its lists differ in length")
            columns += [
                (f"{title}[{place}]", [_plain(cell)[place] for cell in cells]) for place in range(len(cells[0]))
            ]
        else:
            columns.append((str(title), cells))
    positions = wanted.positions([title for title, _ in columns])
    lengths = {len(cells) for _, cells in columns}
    if len(lengths) > 1:
        raise TaskError(f"the columns differ in length: {listing(f'{t} has {len(cells)}' for t, cells in columns)}")
    return Table({name: columns[position][1] for name, position in positions.items()}, max(lengths, default=0))

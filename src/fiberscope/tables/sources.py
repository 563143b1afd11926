"""Makes a table of whatever the user passed: a path, a data frame, columns, an array or a list of rows."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fiberscope.errors import TaskError, listing
from fiberscope.tables.csv_file import read_csv
from fiberscope.tables.table import Table, match_header


def as_table(source: Any, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Rows without names must list the `required` columns, in order."""
    if isinstance(source, str | os.PathLike):
        return read_csv(Path(source), required, optional)
    if hasattr(source, "columns"):
        return _from_columns([(title, source[title]) for title in source.columns], required, optional)
    if isinstance(source, Mapping):
        return _from_columns(list(source.items()), required, optional)
    if not isinstance(source, Iterable):
        raise TaskError(f"expected a list of rows, got {source!r}")
    rows = _plain(source)
    if rows and all(isinstance(row, Mapping) for row in rows):
        titles = dict.fromkeys(title for row in rows for title in row)
        return _from_columns([(title, [row.get(title) for row in rows]) for title in titles], required, optional)
    if not (isinstance(source, np.ndarray) and source.shape[1:] == (len(required),)):
        rows = [_flatten(row) for row in rows]
    for number, row in enumerate(rows, 1):
        if len(row) != len(required):
            raise TaskError(f"row {number}: expected {len(required)} values ({listing(required)}), got {len(row)}")
    return Table({name: [row[position] for row in rows] for position, name in enumerate(required)}, len(rows))


def _plain(cells: Any) -> list[Any]:
    return list(cells.tolist() if hasattr(cells, "tolist") else cells)


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or bool(getattr(cell, "ndim", 0))


def _flatten(row: Any) -> Sequence[Any]:
    if type(row) in (list, tuple) and {int, str, float, bool}.issuperset(map(type, row)):
        return list(row)
    return [cell for part in _plain(row) for cell in _flatten(part)] if _is_list(row) else [row]


def _from_columns(named: list[tuple[Any, Any]], required: Sequence[str], optional: Sequence[str]) -> Table:
    columns = []
    for title, column in named:
        if hasattr(column, "columns"):
            raise TaskError(f"several columns are named {title}")
        if isinstance(column, str) or not isinstance(column, Iterable):
            raise TaskError(f"column {title}: expected a list of values, got {column!r}")
        cells = _plain(column)
        if cells and f"{title}[0]" in (*required, *optional) and all(map(_is_list, cells)):
            if len(set(map(len, cells))) > 1:
                raise TaskError(f"column {title}: its lists differ in length")
            columns += [
                (f"{title}[{place}]", [_plain(cell)[place] for cell in cells]) for place in range(len(cells[0]))
            ]
        else:
            columns.append((str(title), cells))
    positions = match_header([title for title, _ in columns], required, optional)
    lengths = {len(cells) for _, cells in columns}
    if len(lengths) > 1:
        raise TaskError(f"the columns differ in length: {listing(f'{t} has {len(cells)}' for t, cells in columns)}")
    return Table({name: columns[position][1] for name, position in positions.items()}, max(lengths, default=0))

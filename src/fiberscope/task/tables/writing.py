"""Writes a table in the format that the file's name says."""

import io
import json
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from fiberscope.task.tables.file_kinds import COMPRESSIONS, kind_of, other_format, suffixes
from fiberscope.util.errors import TaskError, printable
from fiberscope.util.extras import require
from fiberscope.util.files import FilePath, csv_text, write_file

_MOST_WORKSHEET_ROWS = 1 << 20  # Excel's own limit
_WRITTEN = ".csv, .tsv, .json, .jsonl (each also with .gz), .parquet, .xlsx or .npz"
_OF_TASKS = ("toml", "yml", "yaml", "cnf", "pl", "lp")

Rows = list[list[Any]]
Writer = Callable[[list[str], Rows], bytes]


def write_table(path: FilePath, header: Sequence[str], rows: Iterable[Iterable[Any]], overwrite: bool) -> None:
    """A cell that is None or "" is empty."""
    write = _writer(Path(path))
    content = write(list(header), [list(map(_plain, row)) for row in rows])
    if module := COMPRESSIONS.get(Path(path).suffix.casefold()[1:]):
        content = import_module(module).compress(content)
    write_file(path, content, overwrite)


def check_table_name(path: FilePath) -> None:
    """Refuses, before the work starts, a name under which no table can be written."""
    _writer(Path(path))


def _writer(path: Path) -> Writer:
    suffix, kind = next(iter(suffixes(path)), ""), kind_of(path)
    if kind in ("json", "json_lines"):
        return _json if kind == "json" else _json_lines
    if kind in ("text", None) and not other_format(path) and suffix not in _OF_TASKS:
        separator = "\t" if suffix in ("tsv", "tab") else ","
        return lambda header, rows: csv_text([header, *rows], separator).encode()
    match path.suffix.casefold():
        case ".xlsx":
            require("openpyxl", str(path), "writing")
            return _workbook
        case ".parquet" | ".pq":
            require("pyarrow", str(path), "writing")
            return _parquet
        case ".npz":
            return _archive
    raise TaskError(f"cannot write a table as .{suffix} under the name {path}; end the name in {_WRITTEN}")


def _plain(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if cell is None or cell == "":
        return None
    return cell if isinstance(cell, str | int | float) else str(cell)


def _json_lines(header: list[str], rows: Rows) -> bytes:
    return "".join(f"{json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False)}\n" for row in rows).encode()


def _json(header: list[str], rows: Rows) -> bytes:
    return b"[\n" + b",\n".join(_json_lines(header, rows).splitlines()) + b"\n]\n"


def _typed_columns(header: list[str], rows: Rows) -> dict[str, list[Any]]:
    """For formats in which a column has one type: it is text, unless all its cells are numbers of 64 bits."""
    columns = {}
    for position, title in enumerate(header):
        cells = [row[position] for row in rows]
        if any(isinstance(cell, str) or (isinstance(cell, int) and abs(cell) >= 2**53) for cell in cells):
            cells = [cell if cell is None else str(cell) for cell in cells]
        columns[title] = cells
    return columns


def _parquet(header: list[str], rows: Rows) -> bytes:
    import pyarrow
    from pyarrow import parquet

    content = io.BytesIO()
    parquet.write_table(pyarrow.table(_typed_columns(header, rows)), content)
    return content.getvalue()


def _archive(header: list[str], rows: Rows) -> bytes:
    """Not by `numpy.savez`, which would take a column named `file` for its own argument."""
    import zipfile

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for title, cells in _typed_columns(header, rows).items():
            empty = "" if any(isinstance(cell, str) for cell in cells) else np.nan
            with archive.open(f"{title}.npy", "w", force_zip64=True) as entry:
                np.save(entry, np.array([empty if cell is None else cell for cell in cells]), allow_pickle=False)
    return content.getvalue()


def _workbook(header: list[str], rows: Rows) -> bytes:
    import openpyxl

    if len(rows) >= _MOST_WORKSHEET_ROWS:
        raise TaskError(f"a worksheet cannot hold {len(rows):,} rows; write CSV or Parquet")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def cell_of(value: Any) -> Any:
        if not isinstance(value, str) and not (isinstance(value, int) and abs(value) >= 10**15):
            return value
        cell = openpyxl.cell.WriteOnlyCell(sheet, printable(str(value)))
        cell.data_type = "s"  # never a formula, whatever it starts with
        return cell

    for row in [header, *rows]:
        sheet.append(list(map(cell_of, row)))
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()

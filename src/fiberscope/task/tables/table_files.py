"""Reads a table from a file, by the reader of the format that its name says."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fiberscope.task.tables.containers import from_columns, from_container
from fiberscope.task.tables.csv_file import read_csv
from fiberscope.task.tables.file_kinds import TABLE_FORMATS, format_by_content, kind_of, other_format
from fiberscope.task.tables.name_files import Names
from fiberscope.task.tables.spelling import header_key
from fiberscope.task.tables.table import Table
from fiberscope.task.tables.text_files import MAX_TABLE_BYTES, damage_reported, opened, reading
from fiberscope.task.tables.wanted import Wanted
from fiberscope.util.errors import TaskError, located
from fiberscope.util.extras import require

_SPREADSHEETS = (".xlsx", ".xls", ".ods")


def read_table_file(path: Path, wanted: Wanted, names: Names | None, worksheet: str | None = None) -> Table:
    kind = _kind(path)
    if worksheet is not None and kind != "workbook":
        raise TaskError(f"a worksheet is named, but {path} is not a workbook")
    if kind == "text":
        with opened(path, MAX_TABLE_BYTES) as stream:
            return read_csv(stream, str(path), wanted, names)
    if kind == "workbook":
        from fiberscope.task.tables.workbook import SEPARATOR, worksheet_lines

        rows = worksheet_lines(path, wanted, worksheet)
        return replace(read_csv(rows, str(path), wanted, names, SEPARATOR), unit="row")
    if kind == "parquet":
        return replace(_read_parquet(path, wanted, names), file=str(path), unit="row")
    lines: list[int] = []
    if kind == "archive":
        container = _arrays(path, wanted)
    else:
        from fiberscope.task.tables.json_file import read_json

        container, lines = read_json(path, wanted, has_lines=kind == "json_lines")
    with located(path):
        table = from_container(container, wanted, names)
    return replace(table, file=str(path), lines=lines, unit="line" if lines else "row")


def _kind(path: Path) -> str:
    with reading(path, MAX_TABLE_BYTES):
        # Text is often saved under such a name, so that a spreadsheet opens it.
        if path.suffix.casefold() in _SPREADSHEETS and not format_by_content(path):
            return "text"
    if words := other_format(path):
        raise TaskError(f"cannot read {path} as a table: it is {words}. Save it as one of: {TABLE_FORMATS}")
    return kind_of(path) or "text"


def _arrays(path: Path, wanted: Wanted) -> Any:
    """An archive of one array, whose name is no column's, is that array."""
    from fiberscope.task.tables.archives import read_archive

    loaded = read_archive(path)
    if isinstance(loaded, Mapping) and len(loaded) == 1 and wanted.required:
        (name,) = loaded
        if header_key(str(name)) not in wanted.keys:
            return loaded[name]
    return loaded


def _read_parquet(path: Path, wanted: Wanted, names: Names | None) -> Table:
    require("pyarrow", str(path))
    from pyarrow import parquet

    def column(position: int) -> Any:
        with damage_reported("it", "a Parquet file"):
            return file.read([titles[position]], use_threads=False).column(0)

    with reading(path, MAX_TABLE_BYTES), path.open("rb") as stream:
        with damage_reported(path, "a Parquet file"):
            file = parquet.ParquetFile(stream)
            titles = file.schema_arrow.names
        with located(path):
            return from_columns(titles, column, wanted, names)

"""Reads an Excel workbook. A worksheet has a title and a header as a text file has, so it is read as one."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fiberscope.task.tables import layout
from fiberscope.task.tables.spelling import header_key
from fiberscope.task.tables.text_files import MAX_TABLE_BYTES, damage_reported, reading, refuse_size
from fiberscope.task.tables.wanted import Wanted
from fiberscope.util.errors import TaskError, listing
from fiberscope.util.extras import require

SEPARATOR = "\t"


def worksheet_lines(path: Path, wanted: Wanted, name: str | None) -> list[str]:
    """A line for each row of the worksheet of this name, or else of the one that has the wanted columns."""
    require("openpyxl", str(path))
    import openpyxl

    with reading(path, MAX_TABLE_BYTES), path.open("rb") as stream, damage_reported(path, "an Excel workbook"):
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(stream).infolist())
        refuse_size(f"unpacked, {path}", unpacked, MAX_TABLE_BYTES)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs record a wrong size, and rows would be lost
            if name is not None:
                return _lines(book[_named(name, [sheet.title for sheet in book.worksheets], path)].iter_rows())
            tops = {sheet.title: _lines(sheet.iter_rows(max_row=layout.LINES_SAMPLED)) for sheet in book.worksheets}
            return _lines(book[_choose(tops, wanted, path)].iter_rows())


def _named(name: str, titles: list[str], path: Path) -> str:
    for title in titles:
        if title.strip().casefold() == name.strip().casefold():  # Excel allows no two that differ only in case
            return title
    raise TaskError(f"{path}: no worksheet is named {name!r}; there are {listing(map(repr, titles))}")


def _choose(tops: dict[str, list[str]], wanted: Wanted, path: Path) -> str:
    filled = [title for title, lines in tops.items() if "".join(lines).strip()]
    fitting = [
        title
        for title in filled
        if any(wanted.is_met_by(set(map(header_key, line.split(SEPARATOR)))) for line in tops[title])
    ]
    if len(candidates := fitting or filled) > 1:
        raise TaskError(
            f"{path}: the worksheets {listing(map(repr, candidates))} could each be the table"
            f"{'' if fitting else ', and none has all its columns'}. Name the right one with --worksheet"
        )
    return (candidates or list(tops))[0]


def _lines(cells: Iterable[Iterable[Any]]) -> list[str]:
    rows = [[_text(cell.value) for cell in row] for row in cells]
    for row in rows:
        while row and not row[-1]:
            row.pop()
    while rows and not rows[-1]:
        rows.pop()
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=SEPARATOR, lineterminator="\n")
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    return list(io.StringIO(text.getvalue()))


def _text(value: Any) -> str:
    """Without line breaks, so that the number of a line is that of its row."""
    return "" if value is None else " ".join(str(value).splitlines())

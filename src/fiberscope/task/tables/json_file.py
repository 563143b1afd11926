"""Reads tables in JSON and JSON lines, in the layouts that pandas and plain scripts write."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fiberscope.task.tables.spelling import header_key
from fiberscope.task.tables.text_files import read_text
from fiberscope.task.tables.wanted import Wanted
from fiberscope.util.errors import TaskError

MAX_JSON_BYTES = 1000 * 10**6  # Python's objects take about ten times the room of their text


def read_json(path: Path, wanted: Wanted, has_lines: bool) -> tuple[Any, list[int]]:
    """A container of the rows, and the line of each if it has one of its own."""
    text = read_text(path, MAX_JSON_BYTES)
    if not text.strip():
        raise TaskError(f"{path} is empty")
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    first = next(iter(lines.values())).strip()
    # People mix the two suffixes up, so the name decides only where the text could be either.
    is_one_row = first[0] + first[-1] in ("{}", "[]") and not first.endswith("}]")
    if not (is_one_row and (has_lines or len(lines) > 1)):
        return _rows_of(_parsed(text, path, 1), wanted), []
    parsed = [_parsed(line, path, number) for number, line in lines.items()]
    rows = _rows_of(parsed, wanted)
    return rows, list(lines)[len(lines) - len(rows) :]


def read_names(path: Path) -> list[str]:
    names = _parsed(read_text(path), path, 1)
    if not isinstance(names, list) or not all(isinstance(name, str | int) for name in names):
        raise TaskError(f'{path}: expected a list of names, as in ["big", "furry"]')
    return list(map(str, names))


def _parsed(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise TaskError(f"{path}, line {line}: not valid JSON: {error.msg} at character {error.colno}") from None
    except (ValueError, RecursionError):
        raise TaskError(f"{path}, line {first_line}: a number is too long, or brackets are nested too deeply") from None


def _rows_of(document: Any, wanted: Wanted) -> Any:
    if isinstance(document, Mapping) and wanted.keys.isdisjoint(map(header_key, document)):
        if all(isinstance(document.get(key), list) for key in ("columns", "data")):
            return document  # pandas' orient="split"
        lists = [value for value in document.values() if isinstance(value, list) and value]
        tables = [value for value in lists if isinstance(value[0], Mapping | list)]
        if len(tables) == 1 and (len(lists) == 1 or wanted.required):  # rows beside notes on the data set
            document = tables[0]
    if isinstance(document, list) and document and all(isinstance(row, list) for row in document):
        header, *rows = document
        is_titles = all(isinstance(title, str) for title in header) and set(map(len, rows)) <= {len(header)}
        if is_titles and wanted.required and wanted.is_met_by(set(map(header_key, header))):
            return [dict(zip(header, row, strict=True)) for row in rows]
    return document

"""Reads a delimited text file. The header is the first line that names the most wanted columns."""

import csv
import io
from collections.abc import Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path

from fiberscope.errors import TaskError, located
from fiberscope.tables.table import Table, header_key, match_header

_SEPARATORS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 50


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TaskError(f"cannot read {path}: {error.strerror}") from None
    except ValueError:
        raise TaskError(f"cannot read {path}: it is not UTF-8 text; save it as UTF-8") from None


def read_csv(path: Path, required: Sequence[str], optional: Sequence[str]) -> Table:
    stream = io.StringIO(read_text(path))
    top = list(islice(stream, _LINES_SEARCHED_FOR_HEADER))
    if not "".join(top).strip():
        raise TaskError(f"{path} is empty")
    skipped, separator = _find_header(top, {header_key(name) for name in (*required, *optional)})
    stream.seek(sum(map(len, top[:skipped])))
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[tuple[str, ...]] = []
    lines: list[int] = []
    try:
        header = next(reader)
        with located(f"{path}, line {skipped + 1}"):
            positions = match_header(header, required, optional)
        needed = max(positions.values(), default=0) + 1
        for cells in reader:
            if not "".join(cells).strip():
                continue
            if len(cells) < needed or "".join(cells[len(header) :]).strip():
                raise csv.Error(f"this row has {len(cells)} cells, but the header has {len(header)}")
            rows.append(tuple(cells))
            lines.append(skipped + reader.line_num)
    except csv.Error as error:
        raise TaskError(f"{path}, line {skipped + reader.line_num}: {error}") from None
    columns = {name: tuple(map(itemgetter(position), rows)) for name, position in positions.items()}
    return Table(columns, len(rows), str(path), lines)


def _find_header(lines: Sequence[str], wanted: set[str]) -> tuple[int, str]:
    def fit(candidate: tuple[int, str]) -> tuple[int, int]:
        titles = [title for title in map(header_key, lines[candidate[0]].split(candidate[1])) if title]
        named = len(wanted.intersection(titles))
        return named, len(titles)

    return max(((line, separator) for line in range(len(lines)) for separator in _SEPARATORS), key=fit)

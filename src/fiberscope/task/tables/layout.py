"""Finds the separator and the header of a delimited file, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from fiberscope.task.tables.spelling import header_key, meaning
from fiberscope.task.tables.table import Wanted
from fiberscope.util.errors import TaskError

if TYPE_CHECKING:
    from _csv import Reader

LINES_SAMPLED = 200

_LINES_SEARCHED_FOR_HEADER = 50
_SEPARATORS = ",;\t|"
_SPACE = " "  # the last resort, since titles and values may hold spaces too


class Layout(NamedTuple):
    separator: str
    skipped: int  # lines above the header, or above the first row if there is none


def rows_of(lines: Iterable[str], separator: str, strict: bool = True) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def with_header(lines: Sequence[str], wanted: Wanted) -> Layout:
    """The header is the line that names the most wanted columns, or else the first to title every column."""
    keys, required = wanted.keys, set(map(header_key, wanted.required))

    def titles(layout: Layout) -> list[str]:
        return [key for key in map(header_key, lines[layout.skipped].split(layout.separator)) if key]

    def fit(layout: Layout) -> tuple[bool, bool, int, bool, int]:
        found = titles(layout)
        named = keys.intersection(found)
        return required <= named, layout.separator != _SPACE, len(named), layout.separator == usual, len(found)

    usual, searched = _separator(lines), range(min(len(lines), _LINES_SEARCHED_FOR_HEADER))
    best = max((Layout(separator, line) for line in searched for separator in _SEPARATORS + usual), key=fit)
    if keys.intersection(titles(best)) and (best.separator == usual or not wanted.others):
        return best
    return _first_full_line(lines, usual, must_be_titles=not wanted.required)


def without_header(lines: Sequence[str], names: Sequence[str]) -> Layout:
    """If a line near the top spells the given names, it is a header after all, and is passed over."""
    separator, keys = _separator(lines) if len(names) != 1 else "\t", list(map(header_key, names))
    for number, line in enumerate(lines[:_LINES_SEARCHED_FOR_HEADER]):
        if [header_key(cell) for cell in _cells(line, separator) if cell] == keys:
            return Layout(separator, number + 1)
    return Layout(separator, int(_declared_separator(lines) is not None))


def width(lines: Sequence[str]) -> int:
    """The number of cells in the first row of a file without a header."""
    separator = _separator(lines) if lines else ","
    filled = (sum(map(bool, _cells(line, separator))) for line in lines if _declared_separator([line]) is None)
    return next(filter(None, filled), 1)


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(rows_of([line], separator, strict=False), [])]
    except csv.Error:  # the reader of the whole file reports it, with its line
        return []


def _declared_separator(lines: Sequence[str]) -> str | None:
    declared = re.fullmatch(rf'"?sep=([{_SEPARATORS}])"?\s*', lines[0], re.IGNORECASE)
    return declared[1] if declared else None


def _separator(lines: Sequence[str]) -> str:
    """The one that splits the most lines alike. Between equals a comma loses, since it may be a decimal point."""
    filled = [line for line in lines if line.strip()]

    def agreement(separator: str) -> tuple[int, bool, int]:
        widths = Counter(width for line in filled if (width := len(_cells(line, separator))) > 1)
        width, times = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        return times, separator != ",", width

    best = max(_SEPARATORS, key=agreement)
    times = agreement(best)[0]
    if 2 * times < agreement(_SPACE)[0] and best not in filled[-1]:
        best = _SPACE
    return _declared_separator(lines) or (best if times or best == _SPACE else ",")


def _first_full_line(lines: Sequence[str], separator: str, must_be_titles: bool) -> Layout:
    rows = {n: cells for n, line in enumerate(lines) if any(cells := _cells(line, separator)) and line[0] != "#"}
    body = list(rows.values())[len(rows) // 2 :]
    uses = Counter(position for cells in body for position, cell in enumerate(cells) if cell)
    # The first title may be empty: that is how an index or row names are saved.
    used = [position for position, times in uses.items() if 2 * times > len(body) and (position or len(uses) == 1)]
    full = (n for n, cells in rows.items() if all(position < len(cells) and cells[position] for position in used))
    number = next(full, 0)
    if must_be_titles and _is_data(rows.get(number, []), [cells for n, cells in rows.items() if n > number]):
        raise TaskError(
            f"line {number + 1} looks like a row of values, not like a header. For a table without a header, "
            "give the names with --columns (in a task file or in Python, columns)"
        )
    return Layout(separator, number)


def _is_data(titles: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    if len(titles) > 3 and any([t for t in titles if t] == list(map(str, range(n, n + len(titles)))) for n in (0, 1)):
        return False  # numbered columns
    rows = [cells for cells in below if cells != titles]
    like_values = [
        not isinstance(meaning(title), str) or any(cells[position : position + 1] == [title] for cells in rows)
        for position, title in enumerate(titles)
        if title
    ]
    return 2 * sum(like_values) >= len(like_values) > 0

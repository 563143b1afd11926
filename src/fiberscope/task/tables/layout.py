"""Finds the separator and the header of a delimited file, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from fiberscope.task.tables.spelling import header_key, meaning
from fiberscope.task.tables.wanted import Wanted
from fiberscope.util.errors import TaskError

if TYPE_CHECKING:
    from _csv import Reader

LINES_SAMPLED = 200
SPACE = " "  # the last resort as a separator, since titles and values may hold spaces too

_LINES_SEARCHED_FOR_HEADER = 50
_SEPARATORS = ",;\t|"
_NAMES_ROWS = re.compile(r"file|path|name|im(a?g)|index|class|label|case|(^|_)(id|idx|n|no|row)$")
_FEWEST_NUMBERED_ROWS = 4  # in fewer, the values of a concept may well all differ


class Layout(NamedTuple):
    separator: str
    skipped: int  # lines above the header, or above the first row if there is none


def rows_of(lines: Iterable[str], separator: str, strict: bool = True) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def with_header(lines: Sequence[str], wanted: Wanted, known: str | None = None) -> Layout:
    """The header is the row that names the most wanted columns, or else the first to title every column."""
    usual = known or _separator(lines)
    titles = {
        Layout(separator, line): [key for key in map(header_key, cells) if key]
        for separator in dict.fromkeys(known or _SEPARATORS + usual)
        for line, cells in _records(lines, separator, _LINES_SEARCHED_FOR_HEADER)
    }

    def fit(layout: Layout) -> tuple[bool, bool, int, bool, int, int]:
        named = wanted.keys.intersection(titles[layout])
        separator, line = layout
        return wanted.is_met_by(named), separator != SPACE, len(named), separator == usual, len(titles[layout]), -line

    naming = [layout for layout, keys in titles.items() if not wanted.keys.isdisjoint(keys)]
    if naming and ((best := max(naming, key=fit)).separator == usual or not wanted.others):
        return best
    return _first_full_line(lines, usual, must_be_titles=not wanted.required)


def without_header(lines: Sequence[str], names: Sequence[str], known: str | None = None) -> Layout:
    """If a line near the top spells the given names, it is a header after all, and is passed over."""
    separator = known or (_separator(lines) if len(names) != 1 else "\t")
    keys = list(map(header_key, names))
    for number, line in enumerate(lines[:_LINES_SEARCHED_FOR_HEADER]):
        if [header_key(cell) for cell in _cells(line, separator) if cell] == keys:
            return Layout(separator, number + 1)
    return Layout(separator, int(_declared_separator(lines) is not None))


def lacks_first_title(header: Sequence[str], lines: Sequence[str], separator: str) -> bool:
    """Whether each of these lines, below the header, starts with the name of its row, as R and CelebA write them."""
    rows = {line: cells for line, cells in _records(lines, separator, len(lines)) if any(cells)}
    if not rows or not header or not header[0].strip():
        return False
    if {len(_trimmed(cells) if separator == SPACE else cells) for cells in rows.values()} != {len(header) + 1}:
        return False
    if not any(cells[len(header)] for cells in rows.values()):  # each row ends in a separator
        return False
    names = {cells[0] for cells in rows.values()}
    are_text = all(lines[line].startswith('"') or isinstance(meaning(cells[0]), str) for line, cells in rows.items())
    if are_text:
        return 2 * len(names) > len(rows)  # an image or two may be listed twice
    return len(names) == len(rows) >= _FEWEST_NUMBERED_ROWS


def may_be_shifted(header: Sequence[str], lines: Sequence[str], separator: str) -> bool:
    """Whether the empty title at the end of the header may as well belong to a first column of row names."""
    if len(header) < 3 or header[-1].strip() or _NAMES_ROWS.search(header_key(header[0])):
        return False
    if not lacks_first_title(header[:-1], lines, separator):
        return False
    rows = [cells for _, cells in _records(lines, separator, len(lines)) if any(cells)]
    return {cells[-1] for cells in rows} <= {cell for cells in rows for cell in cells[1:-1]} - {""}


def width(lines: Sequence[str]) -> int:
    """The number of cells in the first row of a file without a header."""
    separator = _separator(lines) if lines else ","
    filled = (sum(map(bool, _cells(line, separator))) for line in lines if _declared_separator([line]) is None)
    return next(filter(None, filled), 1)


def _trimmed(cells: Sequence[str]) -> Sequence[str]:
    """Without the empty cell that a space at the end of a line makes."""
    return cells[:-1] if cells and not cells[-1] else cells


def _records(lines: Sequence[str], separator: str, most_lines: int) -> Iterator[tuple[int, list[str]]]:
    """Each row with its first line. Quotation marks join lines only where they are in order: a title's need not be."""
    line = 0
    while line < min(len(lines), most_lines):
        reader = rows_of(islice(lines, line, None), separator)
        try:
            cells, length = list(map(str.strip, next(reader))), reader.line_num
        except csv.Error:
            cells, length = _cells(lines[line], separator), 1
        yield line, cells
        line += length


def _cells(line: str, separator: str) -> list[str]:
    try:
        return list(map(str.strip, next(rows_of([line], separator, strict=False), [])))
    except csv.Error:  # the reader of the whole file reports it, with its line
        return []


def _declared_separator(lines: Sequence[str]) -> str | None:
    declared = re.fullmatch(rf'"?sep=([{_SEPARATORS}])"?\s*', lines[0], re.IGNORECASE)
    return declared[1] if declared else None


def _separator(lines: Sequence[str]) -> str:
    """The one that splits the most lines alike. Between equals a comma loses, since it may be a decimal point."""
    filled = [line for line in lines if line.strip()]

    def agreement(separator: str) -> tuple[int, bool, int]:
        rows = _records(filled, separator, len(filled)) if any(separator in line for line in filled) else ()
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        width, times = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        return times, separator != ",", width

    (times, _, _), best = max((agreement(separator), separator) for separator in _SEPARATORS)
    if 2 * times < len(filled) and 2 * times < agreement(SPACE)[0] and best not in filled[-1]:
        best = SPACE
    return _declared_separator(lines) or (best if times or best == SPACE else ",")


def _first_full_line(lines: Sequence[str], separator: str, must_be_titles: bool) -> Layout:
    records = _records(lines, separator, len(lines))
    rows = {line: cells for line, cells in records if any(cells) and lines[line][0] != "#"}
    body = list(rows.values())[len(rows) // 2 :]
    uses = Counter(position for cells in body for position, cell in enumerate(cells) if cell)
    # The first title may be empty: that is how an index or row names are saved.
    used = [position for position, times in uses.items() if 2 * times > len(body) and (position or len(uses) == 1)]
    full = (n for n, cells in rows.items() if all(position < len(cells) and cells[position] for position in used))
    number = next(full, 0)
    if not _is_data(rows.get(number, []), [cells for n, cells in rows.items() if n > number]):
        return Layout(separator, number)
    above = max((line for line in rows if line < number), default=None)
    if above is not None and lacks_first_title(_trimmed(rows[above]), lines[number:], separator):
        return Layout(separator, above)
    if must_be_titles:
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

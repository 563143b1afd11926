"""Reads delimited text, a block of rows at a time."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice

import numpy as np

from fiberscope.task.tables import layout
from fiberscope.task.tables.name_files import Names
from fiberscope.task.tables.table import Cells, Table, Wanted, untitled
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, located

_CELLS_AT_ONCE = 16_384
_FEWEST_ROWS_AT_ONCE = 256
_SPELLINGS_REMEMBERED = 16_384


def read_csv(stream: Iterable[str], file: str, wanted: Wanted, names: Names | None = None) -> Table:
    """`names` stand in for the header of a file that has none."""
    stream = iter(stream)
    top = list(islice(stream, layout.LINES_SAMPLED))
    if not "".join(top).strip():
        raise TaskError(f"{file} is empty")
    if "\0" in top[0]:
        raise TaskError(f"cannot read {file}: it is not UTF-8 text; save it as UTF-8")
    with located(file):
        separator, skipped = layout.with_header(top, wanted) if names is None else layout.without_header(top, names)
    if names is None:
        top[skipped] = top[skipped].removeprefix("# ")  # as NumPy writes a header
    rows = _Rows(chain(top[skipped:], stream), separator, skipped, file)
    header = rows.header() if names is None else names
    with located(f"{file}, line {skipped + 1}" if names is None else file):
        positions = wanted.positions(header)
    titled = [position for position, title in enumerate(header) if title.strip()]
    # Cells may be left off the end of a row only where they cannot be mistaken for wanted ones.
    needed = titled if names or separator == " " or wanted.others else positions.values()
    expected = names.counted if names else f"the header has {len(header)}"
    columns = {name: _Column() for name in positions}
    lines: list[Array] = [np.zeros(0, dtype=np.int64)]
    for block, numbers in rows.blocks(len(header), max(needed, default=0) + 1, expected):
        cells = list(chain.from_iterable(block))
        for name, position in positions.items():
            columns[name].extend(cells[position :: len(header)])
        lines.append(numbers)
    read = {name: column.cells() for name, column in columns.items()}
    for position in set(range(len(header))).difference(titled):
        if wanted.others and not "".join(read[untitled(position)].spellings).strip():
            del read[untitled(position)]
    table = Table(read, sum(map(len, lines)), file, np.concatenate(lines))
    if wanted.others and len(read) > 1:
        _refuse_second_header(table, {name: header[positions[name]] for name in read})
    return table


def _refuse_second_header(table: Table, titles: dict[str, str]) -> None:
    """Files that were joined end to end. With no domains to check against, the titles would pass for values."""
    repeats = np.ones(table.length, dtype=bool)
    for name, title in titles.items():
        repeats &= table.decode(name, title.__eq__) == 1
        if not repeats.any():
            return
    raise TaskError(f"{table.place(int(repeats.argmax()))}: this row repeats the header; delete it")


class _Column:
    def __init__(self) -> None:
        self._numbers = count()
        self._code_of: dict[str, int] = defaultdict(self._numbers.__next__)
        self._forgotten: list[str] = []
        self._codes: list[Array] = [np.zeros(0, dtype=np.uint8)]

    def extend(self, cells: list[str]) -> None:
        most = len(self._forgotten) + len(self._code_of) + len(cells)
        codes = np.fromiter(map(self._code_of.__getitem__, cells), np.min_scalar_type(most), len(cells))
        self._codes.append(codes)
        if len(self._code_of) > _SPELLINGS_REMEMBERED:  # probabilities or file names, which seldom repeat
            self._forgotten += self._code_of
            self._code_of.clear()

    def cells(self) -> Cells:
        spellings = [*self._forgotten, *self._code_of]
        codes, self._codes = np.concatenate(self._codes), []
        return Cells(spellings, codes.astype(np.min_scalar_type(len(spellings))))


class _Rows:
    def __init__(self, lines: Iterable[str], separator: str, skipped: int, file: str) -> None:
        self._reader, self._skipped, self._file = layout.rows_of(lines, separator), skipped, file

    def header(self) -> list[str]:
        return next(iter(self._take(1)), [])

    def blocks(self, width: int, fewest: int, expected: str) -> Iterator[tuple[list[list[str]], Array]]:
        """Rows as wide as the header, with their line numbers. Empty rows are left out."""
        start = self._line
        while block := self._take(max(_CELLS_AT_ONCE // max(width, 1), _FEWEST_ROWS_AT_ONCE)):
            numbers = np.arange(start, self._line) + 1
            if len(numbers) != len(block):
                numbers = start + np.cumsum([1 + "".join(cells).count("\n") for cells in block])
            start = self._line
            if set(map(len, block)) != {width} or not all(map(str.strip, map("".join, block))):
                kept = [row for row, cells in enumerate(block) if "".join(cells).strip()]
                block, numbers = [block[row] for row in kept], numbers[kept]
                for cells, number in zip(block, numbers, strict=True):
                    if len(cells) < fewest or "".join(cells[width:]).strip():
                        raise TaskError(f"{self._file}, line {number}: this row has {len(cells)} cells, but {expected}")
                    cells[:] = cells[:width] + [""] * (width - len(cells))
            yield block, numbers

    @property
    def _line(self) -> int:
        return self._skipped + self._reader.line_num

    def _take(self, rows: int) -> list[list[str]]:
        try:
            return list(islice(self._reader, rows))
        except csv.Error as error:
            raise TaskError(f"{self._file}, line {self._line}: {error}; check the quotation marks") from None

"""Reads delimited text, a block of rows at a time."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from fiberscope.task.tables import layout
from fiberscope.task.tables.csv_columns import NumberColumn, RegularBlocks, TextColumn
from fiberscope.task.tables.name_files import Names
from fiberscope.task.tables.spelling import meaning
from fiberscope.task.tables.table import Cells, Table, untitled
from fiberscope.task.tables.text_files import not_text
from fiberscope.task.tables.wanted import Wanted, array_of, arrays_among
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, located

_CELLS_FOR_NUMPY = 1 << 19
_CELLS_FOR_CSV = 1 << 14  # each is a Python object, and these fit the cache
_FEWEST_ROWS_AT_ONCE = 256
_FEWEST_ROWS_BELOW_A_HEADER = 20  # in fewer, a row may well have values of its own in every column


def read_csv(
    stream: Iterable[str], file: str, wanted: Wanted, names: Names | None = None, separator: str | None = None
) -> Table:
    """`names` stand in for the header of a file that has none. The separator is found, unless it is given."""
    stream = iter(stream)
    top = list(islice(stream, layout.LINES_SAMPLED))
    if not "".join(top).strip():
        raise TaskError(f"{file} is empty")
    if "\0" in top[0]:
        raise not_text(Path(file))
    with located(file):
        if names is None:
            separator, skipped = layout.with_header(top, wanted, separator)
            top[skipped] = top[skipped].removeprefix("# ")  # as NumPy writes a header
        else:
            separator, skipped = layout.without_header(top, names, separator)
    rows = _Rows(chain(top[skipped:], stream), separator, skipped, file)
    header = rows.header(top) if names is None else names
    with located(f"{file}, line {skipped + 1}" if names is None else file):
        positions = wanted.positions(header)
    needed = _needed(header, positions, wanted, is_strict=names is not None or separator == layout.SPACE)
    expected = names.counted if names else f"the header has {len(header)}"
    # An example whose concepts are all empty looks like an empty row, unless another column would have been filled.
    takes_empty_rows = wanted.fills_blanks and not wanted.others and set(positions) == set(wanted.required)
    takes_empty_rows &= len(positions) == len(header)
    table = rows.read(positions, wanted, _Width(len(header), max(needed, default=0) + 1, expected, takes_empty_rows))
    if takes_empty_rows:
        _refuse_empty_end(table)
    if wanted.others and names is not None:
        _refuse_header_as_row(table)
    return _tidied(table, header, positions) if wanted.others else table


def _refuse_empty_end(table: Table) -> None:
    """Spreadsheets leave such rows behind, and as examples they would add a state that training never sees."""
    if table.length and all(table.blanks(name)[-1] for name in table.columns):
        raise TaskError(
            f"{table.place(table.length - 1)}: the last row is empty, and empty cells are recoded, so it may or may "
            "not be an example. Delete it, or write its values out"
        )


def _refuse_header_as_row(table: Table) -> None:
    """With no domains to check against, titles other than the given names would pass for values."""
    if table.length < _FEWEST_ROWS_BELOW_A_HEADER or len(table.columns) < 2:
        return
    columns = list(map(Cells.of, table.columns.values()))
    has_categories = any(2 * len(cells.spellings) <= table.length for cells in columns)
    if has_categories and all(
        isinstance(meaning(cells[0]), str) and (cells.codes == cells.codes[0]).sum() == 1 for cells in columns
    ):
        raise TaskError(
            f"{table.place(0)} looks like a header, since none of its cells occurs again. Leave out --columns, or "
            "delete that line"
        )


def _needed(header: Sequence[str], positions: Mapping[str, int], wanted: Wanted, is_strict: bool) -> set[int]:
    """The cells that every row must have. Others may be left off its end, where they cannot pass for wanted ones."""
    titled = {position for position, title in enumerate(header) if title.strip()}
    if wanted.others:  # no task says yet which arrays are sequences, and an empty cell is refused later if none is
        return titled - {position for members in arrays_among(header) for position in members[1:]}
    steps = {position for name, position in positions.items() if array_of(name) in wanted.sequences}
    return (titled if is_strict or steps else set(positions.values())) - steps


def _tidied(table: Table, header: Sequence[str], positions: Mapping[str, int]) -> Table:
    """A whole table, without the columns that have neither a title nor cells."""
    columns = {
        name: cells
        for name, cells in table.columns.items()
        if name != untitled(positions[name]) or "".join(Cells.of(cells).spellings).strip()
    }
    # Files that were joined end to end. With no domains to check against, the titles would pass for values.
    repeats = np.full(table.length, len(columns) > 1)
    for name in columns:
        if repeats.any():
            repeats &= table.decode(name, header[positions[name]].__eq__) == 1
    if repeats.any():
        raise TaskError(f"{table.place(int(repeats.argmax()))}: this row repeats the header; delete it")
    return Table(columns, table.length, table.file, table.lines)


class _Width:
    def __init__(self, full: int, fewest: int, expected: str, takes_empty_rows: bool) -> None:
        self.full, self._fewest, self._expected = full, fewest, expected
        self._takes_empty_rows = takes_empty_rows

    def is_row(self, cells: list[str]) -> bool:
        return bool("".join(cells).strip()) or (self._takes_empty_rows and len(cells) == self.full)

    def pad(self, cells: list[str]) -> None:
        if len(cells) < self._fewest or "".join(cells[self.full :]).strip():
            has_one_more = len(cells) == self.full + 1
            hint = "; if its first cell names the row, give that column a title" if has_one_more else ""
            raise TaskError(f"this row has {len(cells)} cells, but {self._expected}{hint}")
        cells[:] = cells[: self.full] + [""] * (self.full - len(cells))


class _Rows:
    def __init__(self, lines: Iterator[str], separator: str, skipped: int, file: str) -> None:
        self._lines, self._separator, self._file = lines, separator, file
        self._line = skipped  # the last one that was read

    def header(self, top: Sequence[str]) -> list[str]:
        """A title for each column. `top` has the first lines of the file."""
        titles = next(iter(self._take(self._lines, 1)), [])
        if self._separator == layout.SPACE and titles[-1:] == [""]:
            titles.pop()
        below = top[self._line :]
        if layout.may_be_shifted(titles, below, self._separator):
            raise TaskError(
                f"{self._file}, line {self._line}: the last column has no title, and the first, {titles[0]!r}, seems "
                "to hold row names, so the titles may stand one column too far left. Give every column a title"
            )
        return ["", *titles] if layout.lacks_first_title(titles, below, self._separator) else titles

    def read(self, positions: Mapping[str, int], wanted: Wanted, width: _Width) -> Table:
        columns = {at: NumberColumn() if name in wanted.numbers else TextColumn() for name, at in positions.items()}
        regular = RegularBlocks(columns, width.full, self._separator)
        numbers: list[Array] = [np.zeros(0, dtype=np.int64)]
        while lines := list(islice(self._lines, _rows_in(_CELLS_FOR_NUMPY, width))):
            if len(lines) >= _FEWEST_ROWS_AT_ONCE and regular.read(lines):
                numbers.append(self._line + 1 + np.arange(len(lines)))
                self._line += len(lines)
                continue
            for block, block_numbers in self._blocks(lines, width):
                cells = list(chain.from_iterable(block))
                for name, position in positions.items():
                    try:
                        columns[position].extend(own := cells[position :: width.full])
                    except TaskError:
                        Table({name: own}, len(own), self._file, block_numbers).numbers(name)  # names the place
                        raise
                numbers.append(block_numbers)
        read = {name: columns[position].cells() for name, position in positions.items()}
        return Table(read, sum(map(len, numbers)), self._file, np.concatenate(numbers))

    def _blocks(self, lines: list[str], width: _Width) -> Iterator[tuple[list[list[str]], Array]]:
        """The rows that start in these lines, at full width, with their line numbers. Empty rows are left out."""
        end, stream = self._line + len(lines), chain(lines, self._lines)
        while self._line < end:
            start = self._line
            block = self._take(stream, min(_rows_in(_CELLS_FOR_CSV, width), end - start))
            numbers = np.arange(start, self._line) + 1
            if len(numbers) != len(block):
                numbers = start + np.cumsum([1 + "".join(cells).count("\n") for cells in block])
            if set(map(len, block)) != {width.full} or not all(map(str.strip, map("".join, block))):
                kept = [row for row, cells in enumerate(block) if width.is_row(cells)]
                block, numbers = [block[row] for row in kept], numbers[kept]
                for cells, number in zip(block, numbers, strict=True):
                    if len(cells) != width.full:
                        with located(f"{self._file}, line {number}"):
                            width.pad(cells)
            yield block, numbers

    def _take(self, lines: Iterator[str], rows: int) -> list[list[str]]:
        reader = layout.rows_of(lines, self._separator)
        try:
            return list(islice(reader, rows))
        except csv.Error as error:
            line = self._line + reader.line_num
            raise TaskError(f"{self._file}, line {line}: {error}; check the quotation marks") from None
        finally:
            self._line += reader.line_num


def _rows_in(cells: int, width: _Width) -> int:
    return max(cells // max(width.full, 1), _FEWEST_ROWS_AT_ONCE)

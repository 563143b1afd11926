"""The columns of a delimited file while it is read, and NumPy's faster reading of the blocks that are regular."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np

from fiberscope.task.tables.cells import Cells, Numbers
from fiberscope.task.tables.layout import SPACE
from fiberscope.task.tables.spelling import as_floats
from fiberscope.util.arrays import Array, renumber

_SPELLINGS_REMEMBERED = 16_384
_SHORT = 8  # a cell of fewer bytes than this is handled as one integer


class TextColumn:
    def __init__(self) -> None:
        self._numbers = count()
        self._code_of: dict[str, int] = defaultdict(self._numbers.__next__)
        self._forgotten: list[str] = []
        self._codes: list[Array] = [np.zeros(0, dtype=np.uint8)]

    def extend(self, cells: Sequence[str], picks: Array | slice = slice(None)) -> None:
        """Add these cells, or the ones at `picks` among them."""
        most = len(self._forgotten) + len(self._code_of) + len(cells)
        codes = np.fromiter(map(self._code_of.__getitem__, cells), np.min_scalar_type(most), len(cells))
        self._codes.append(codes[picks])
        if len(self._code_of) > _SPELLINGS_REMEMBERED:  # file names, which seldom repeat
            self._forgotten += self._code_of
            self._code_of.clear()

    def cells(self) -> Cells:
        spellings = [*self._forgotten, *self._code_of]
        codes, self._codes = np.concatenate(self._codes), []
        return Cells(spellings, codes.astype(np.min_scalar_type(len(spellings))))


class NumberColumn:
    def __init__(self) -> None:
        self._floats = bytearray()  # it grows in place, so that a large table is never held twice

    def extend(self, cells: Sequence[str] | Array) -> None:
        self._floats += (cells if isinstance(cells, np.ndarray) else as_floats(cells)).tobytes()

    def cells(self) -> Cells:
        return Numbers(np.frombuffer(self._floats))


class RegularBlocks:
    """Reads blocks in which every line is one full row. It declines all others, which are left to `csv`."""

    def __init__(self, columns: Mapping[int, TextColumn | NumberColumn], width: int, separator: str) -> None:
        self._columns, self._width, self._separator = columns, width, separator
        self._text = [position for position, column in columns.items() if isinstance(column, TextColumn)]
        self._long: set[int] = set()

    def read(self, lines: list[str]) -> bool:
        """Whether the lines were added to the columns."""
        text = "".join(lines)
        if not self._columns or not self._is_plain(text, lines):
            return False
        try:
            block = self._parsed(lines, self._long if text.isascii() else set(self._text))
        except ValueError:
            return False
        if len(block) != len(lines):
            return False
        coded = {position: _coded(block[str(position)]) for position in self._text}
        if cut_off := {position for position, cells in coded.items() if cells is None}:
            self._long |= cut_off
            return self.read(lines)
        for position, column in self._columns.items():
            if isinstance(column, NumberColumn):
                column.extend(block[str(position)])
            elif cells := coded[position]:
                column.extend(*cells)
        return True

    def _is_plain(self, text: str, lines: list[str]) -> bool:
        """Whether NumPy is sure to split it as `csv` does, and no row is empty."""
        if "\0" in text or (self._separator == SPACE and ("\t" in text or not text.isascii())):
            return False
        if '"' in text and ((' "' in text and self._separator != SPACE) or any(line.count('"') % 2 for line in lines)):
            return False
        padding = f'{self._separator}" \t\r\n\N{NO-BREAK SPACE}'
        return all(line.lstrip(padding) for line in lines if line[0] in padding)

    def _parsed(self, lines: list[str], long: set[int]) -> Array:
        def type_at(position: int) -> str:
            if position not in self._columns:
                return "U1"
            if isinstance(self._columns[position], NumberColumn):
                return "f8"
            return "O" if position in long else f"S{_SHORT}"

        fields = [(str(position), type_at(position)) for position in range(self._width)]
        delimiter = None if self._separator == SPACE else self._separator
        return np.loadtxt(lines, np.dtype(fields), comments=None, delimiter=delimiter, quotechar='"', ndmin=1)


def _coded(cells: Array) -> tuple[list[str], Array | slice] | None:
    """Spellings, and which of them each row has. None if a cell may have been cut off."""
    if cells.dtype == object:
        return [cell.lstrip(" ") for cell in cells.tolist()], slice(None)
    keys = np.ascontiguousarray(cells).view("<u8")
    if (highest := int(keys.max())) >> 8 * (_SHORT - 1):
        return None
    distinct, picks = renumber(keys.view("<i8"), highest + 1)
    return [cell.decode().lstrip(" ") for cell in distinct.astype("<i8").view(cells.dtype).tolist()], picks

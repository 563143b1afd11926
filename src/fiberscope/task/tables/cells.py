"""A column of a table, held so that each spelling is stored and interpreted about once."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fiberscope.util.arrays import INT64_SAFE, Array, renumber


class Cells(Sequence[Any]):
    """A code for each row, into the column's spellings. Every spelling occurs in some row."""

    def __init__(self, spellings: Sequence[Any], codes: Array) -> None:
        self._coded = spellings, codes

    @staticmethod
    def of(cells: Sequence[Any]) -> "Cells":
        if isinstance(cells, Cells):
            return cells
        try:
            distinct = dict.fromkeys(cells)
        except TypeError:
            cells = [cell if isinstance(cell, str | int | float | None) else _list_text(cell) for cell in cells]
            distinct = dict.fromkeys(cells)
        code_of = {cell: code for code, cell in enumerate(distinct)}
        return Cells(list(distinct), np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells)))

    @property
    def spellings(self) -> Sequence[Any]:
        return self._coded[0]

    @property
    def codes(self) -> Array:
        return self._coded[1]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Any:
        """A cell; for a slice or an array of rows, a shorter column."""
        if not isinstance(rows, slice | np.ndarray):
            return self.spellings[self.codes[rows]]
        used, codes = renumber(self.codes[rows], len(self.spellings))
        return Cells([self.spellings[code] for code in used.tolist()], codes)

    def __iter__(self) -> Iterator[Any]:
        return map(self.spellings.__getitem__, self.codes.tolist())


class Numbers(Cells):
    """A column that is an array of numbers. Scores seldom repeat, so its spellings are found only on demand."""

    def __init__(self, array: Array) -> None:
        self.array = array

    @cached_property
    def _coded(self) -> tuple[Sequence[Any], Array]:  # type: ignore[override]
        array = np.ascontiguousarray(self.array)
        if len(array) and _is_whole(array):
            lowest = int(array.min())
            distinct, codes = renumber(array.astype(np.int64) - lowest, int(array.max()) - lowest + 1)
            distinct = (distinct + lowest).astype(array.dtype)
        else:
            distinct, codes = np.unique(array, return_inverse=True)
        if array.dtype.kind == "f":  # through text, so that a float32 stays the decimal that it prints as
            distinct = distinct.astype(str).astype(float)
        return distinct.tolist(), codes.astype(np.min_scalar_type(len(distinct)))

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Any) -> Any:
        return Numbers(self.array[rows]) if isinstance(rows, slice | np.ndarray) else super().__getitem__(rows)


def _is_whole(array: Array) -> bool:
    """Such numbers are told apart by counting, which is several times faster than sorting."""
    if not -INT64_SAFE < float(array.min()) <= float(array.max()) < INT64_SAFE:
        return False
    return array.dtype.kind != "f" or bool((array == np.rint(array)).all())


def _list_text(cell: Any) -> str:
    return repr(cell.tolist() if hasattr(cell, "tolist") else cell)

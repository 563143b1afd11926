"""A table of raw cells under the names that a task uses, and what the user says about its source."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import count, takewhile
from typing import Any, TypeAlias

import numpy as np

from fiberscope.task.tables.cells import Cells as Cells
from fiberscope.task.tables.cells import Numbers
from fiberscope.task.tables.spelling import as_floats, as_number, is_blank
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError
from fiberscope.util.files import FilePath

ROW_NAMES = "class"  # the column that the names of the rows become

Mark: TypeAlias = str | int | float
Recoding: TypeAlias = Mapping[Mark, Mark] | Mapping[str, Mark] | Mapping[int, Mark] | Mapping[float, Mark]


@dataclass(frozen=True, eq=False)
class TableSource:
    """A table, with what cannot be seen from it. It is accepted wherever a table is.

    Args:
        source: a path, a data frame, a dict of columns, an array or a list of rows.
        missing: what the table writes for "no value", such as `["?", -1]`.
        columns: for a table without a header, the names of its columns, or the path of a file that lists them.
        row_names: likewise a name for each row. They become the column `class`.
        rename: the name to use for a column, by its title.
        recode: what to read a cell as, such as `{-1: 0}`. The key `""` stands for an empty cell.
        worksheet: for a workbook, the name of the worksheet to read.
    """

    source: FilePath | Iterable[object] | None
    _: KW_ONLY
    missing: Sequence[Mark] = ()
    columns: Sequence[str] | FilePath | None = None
    row_names: Sequence[str] | FilePath | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    recode: Recoding = field(default_factory=dict[str, Mark])
    worksheet: str | None = None

    def __post_init__(self) -> None:
        marks = tuple(self.missing) if isinstance(self.missing, list | tuple | set) else (self.missing,)
        if not _are_marks(marks):
            raise TaskError(f'missing: expected a list of marks, as in ["?", -1], got {self.missing!r}')
        object.__setattr__(self, "missing", marks)
        for key, names in (("columns", self.columns), ("row_names", self.row_names)):
            if not isinstance(names, str | os.PathLike | list | tuple | None):
                raise TaskError(f"{key}: expected a list of names or the path of a file of names, got {names!r}")
        if not isinstance(self.rename, Mapping) or not all(isinstance(name, str) for name in self.rename.values()):
            raise TaskError(f'rename: expected names by title, as in {{ "left digit" = "a" }}, got {self.rename!r}')
        if not isinstance(self.recode, Mapping) or not _are_marks([*self.recode, *self.recode.values()]):
            raise TaskError(f'recode: expected what to read each cell as, as in {{ "-1" = 0 }}, got {self.recode!r}')
        if not isinstance(self.worksheet, str | None):
            raise TaskError(f"worksheet: expected its name in quotes, got {self.worksheet!r}")
        # As text, since the keys of a task file can be nothing else.
        object.__setattr__(self, "recode", {str(cell).strip(): new for cell, new in self.recode.items()})


def _are_marks(marks: Iterable[object]) -> bool:
    return all(isinstance(mark, str | int | float) for mark in marks)


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Sequence[Any]]
    length: int
    file: str | None = None
    lines: Sequence[int] | Array = ()  # of the file; without one, the numbers of the rows, if some were left out
    origin: TableSource | None = None
    unit: str = "line"  # what a place in the file is called

    @property
    def missing(self) -> Sequence[Any]:
        """The declared marks. The cells that held one are now empty."""
        return self.origin.missing if self.origin else ()

    def place(self, row: int) -> str:
        number = self.lines[row] if len(self.lines) else row + 1
        return f"{self.file}, {self.unit} {number}" if self.file else f"row {number}"

    def members(self, array: str) -> list[str]:
        """The columns `array[0]`, `array[1]` and so on, as far as the table has them."""
        return list(takewhile(self.columns.__contains__, (f"{array}[{place}]" for place in count())))

    def decode(self, name: str, code_of: Callable[[Any], int]) -> Array:
        """The code of each cell of a column. `code_of` sees each distinct cell once."""
        cells = Cells.of(self.columns[name])
        codes: dict[Any, int] = {}
        for number, cell in enumerate(cells.spellings):
            try:
                if cell not in codes:
                    codes[cell] = code_of(cell)
            except TaskError as error:
                row = int((cells.codes == number).argmax())
                raise TaskError(f"{self.place(row)}, column {name}: {error}") from None
        return np.fromiter(map(codes.__getitem__, cells.spellings), np.int32, len(cells.spellings))[cells.codes]

    def numbers(self, name: str) -> Array:
        """A column as floats, with NaN for an empty cell. The array may be the user's own: do not write to it."""
        cells = Cells.of(self.columns[name])
        if isinstance(cells, Numbers):
            return cells.array if cells.array.dtype.kind == "f" else cells.array.astype(float)
        try:
            return np.asarray(as_floats(cells.spellings)[cells.codes])
        except TaskError:
            self.decode(name, lambda cell: as_number(cell) > 0)  # raises it again, with the place
            raise

    def blanks(self, name: str) -> Array:
        return self.decode(name, is_blank).astype(bool)

    def take(self, rows: Array) -> "Table":
        """The rows at these positions. They keep their places."""
        lines = np.asarray(self.lines)[rows] if len(self.lines) else rows + 1
        columns = {name: Cells.of(cells)[rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, length=len(rows), lines=lines)


TableLike: TypeAlias = FilePath | TableSource | Table | Iterable[object]


def described(source: Any, **options: Any) -> Any:
    """The source with those options of TableSource that are not None."""
    given = {key: value for key, value in options.items() if value is not None}
    if not given:
        return source
    return replace(source, **given) if isinstance(source, TableSource) else TableSource(source, **given)


def as_annotations(source: Any, missing: Sequence[Mark] | None, recode: Recoding | None) -> Any:
    """Annotations, spelt like the data. An empty cell in them is not annotated, whatever it is in the data."""
    filled = {cell: new for cell, new in (recode or {}).items() if not is_blank(cell)}
    return described(source, missing=missing, recode=filled or None)


def untitled(position: int) -> str:
    return f"column {position + 1}"

"""A table of raw cells under the names that a task uses, and the matching of headers to those names."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from fiberscope.task.tables.spelling import header_key, is_blank
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing
from fiberscope.util.files import FilePath

ROW_NAMES = "class"  # the column that a file of row names becomes


@dataclass(frozen=True, eq=False)
class TableSource:
    """A table, with what cannot be seen from it. It is accepted wherever a table is.

    Args:
        source: a path, a data frame, a dict of columns, an array or a list of rows.
        missing: what the table writes for "no value", such as `["?", -1]`.
        columns: for a table without a header, the names of its columns, or the path of a file that lists them.
        row_names: likewise a name for each row. They become the column `class`.
        rename: the name to use for a column, by its title.
    """

    source: Any
    _: KW_ONLY
    missing: Sequence[Any] = ()
    columns: Sequence[str] | FilePath | None = None
    row_names: Sequence[str] | FilePath | None = None
    rename: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        marks = tuple(self.missing) if isinstance(self.missing, list | tuple | set) else (self.missing,)
        if not all(isinstance(mark, str | int | float) for mark in marks):
            raise TaskError(f'missing: expected a list of marks, as in ["?", -1], got {self.missing!r}')
        object.__setattr__(self, "missing", marks)
        for key, names in (("columns", self.columns), ("row_names", self.row_names)):
            if not isinstance(names, str | os.PathLike | list | tuple | None):
                raise TaskError(f"{key}: expected a list of names or the path of a file of names, got {names!r}")
        if not isinstance(self.rename, Mapping) or not all(isinstance(name, str) for name in self.rename.values()):
            raise TaskError(f'rename: expected names by title, as in {{ "left digit" = "a" }}, got {self.rename!r}')


class Cells(Sequence[Any]):
    """A column as codes into its spellings, so that each spelling is stored and interpreted about once."""

    def __init__(self, spellings: Sequence[Any], codes: Array) -> None:
        self.spellings, self.codes = spellings, codes

    @staticmethod
    def of(cells: Sequence[Any]) -> "Cells":
        if isinstance(cells, Cells):
            return cells
        try:
            distinct = dict.fromkeys(cells)
        except TypeError:
            cells = [cell if isinstance(cell, str | int | float | None) else repr(cell) for cell in cells]
            distinct = dict.fromkeys(cells)
        code_of = {cell: code for code, cell in enumerate(distinct)}
        return Cells(list(distinct), np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells)))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Any:
        """A cell; for a slice or an array of rows, a shorter column."""
        if not isinstance(rows, slice | np.ndarray):
            return self.spellings[self.codes[rows]]
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Cells([self.spellings[code] for code in used.tolist()], codes)

    def __iter__(self) -> Iterator[Any]:
        return map(self.spellings.__getitem__, self.codes.tolist())


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Sequence[Any]]
    length: int
    file: str | None = None
    lines: Sequence[int] | Array = ()  # of the file; without one, the numbers of the rows, if some were left out
    origin: TableSource | None = None

    @property
    def missing(self) -> Sequence[Any]:
        """The declared marks. The cells that held one are now empty."""
        return self.origin.missing if self.origin else ()

    def place(self, row: int) -> str:
        number = self.lines[row] if len(self.lines) else row + 1
        return f"{self.file}, line {number}" if self.file else f"row {number}"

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

    def blanks(self, name: str) -> Array:
        return self.decode(name, is_blank).astype(bool)

    def take(self, rows: Array) -> "Table":
        """The rows at these positions. They keep their places."""
        lines = np.asarray(self.lines)[rows] if len(self.lines) else rows + 1
        columns = {name: Cells.of(cells)[rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, length=len(rows), lines=lines)


@dataclass(frozen=True)
class Wanted:
    """Which columns to read."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    others: bool = False  # also every other column, under its own title
    rename: Mapping[str, str] = field(default_factory=dict)

    @property
    def keys(self) -> set[str]:
        return set(map(header_key, [*self.required, *self.optional, *self.rename]))

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        titles = [title.strip() for title in header]
        for old, position in match_header(titles, [], list(self.rename)).items():
            titles[position] = self.rename[old]
        found = match_header(titles, self.required, self.optional)
        if not self.others:
            return found
        names = {position: name for name, position in found.items()}
        titles = [names.get(position, title) or untitled(position) for position, title in enumerate(titles)]
        return match_header(titles, titles, [])


def untitled(position: int) -> str:
    return f"column {position + 1}"


def match_header(header: Sequence[str], required: Sequence[str], optional: Sequence[str]) -> dict[str, int]:
    """The position of each wanted name that the header has."""
    wanted = dict.fromkeys([*required, *optional])
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for position, title in enumerate(map(str.strip, header)):
        (exact.setdefault(title, []) if title in wanted else loose.setdefault(header_key(title), [])).append(position)
    claims = Counter(header_key(name) for name in wanted if name not in exact)
    found = {}
    for name in wanted:
        positions = exact.get(name) or (loose.get(header_key(name)) if claims[header_key(name)] == 1 else None)
        if positions and len(positions) > 1:
            raise TaskError(f"columns {listing(str(position + 1) for position in positions)} are all named {name}")
        if positions:
            found[name] = positions[0]
    missing = [name for name in required if name not in found]
    if missing:
        hint = "" if found else ". For a table without a header, give the names with --columns"
        raise TaskError(f"missing column {listing(missing)}; the columns are {listing(map(repr, header), 12)}{hint}")
    return found

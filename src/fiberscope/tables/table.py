"""A table of raw cells under the names that a task uses, and the matching of headers to those names."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fiberscope.arrays import Array
from fiberscope.errors import TaskError, listing


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, Sequence[Any]]
    length: int
    file: str | None = None
    lines: Sequence[int] = ()

    def place(self, row: int) -> str:
        return f"{self.file}, line {self.lines[row]}" if self.file else f"row {row + 1}"

    def decode(self, name: str, code_of: Callable[[Any], int]) -> Array:
        """The code of each cell of a column. `code_of` sees each distinct cell once."""
        cells = self.columns[name]
        codes: dict[Any, int] = {}
        try:
            distinct = dict.fromkeys(cells)
        except TypeError:
            cells = [repr(cell) if isinstance(cell, list | dict | np.ndarray) else cell for cell in cells]
            distinct = dict.fromkeys(cells)
        for cell in distinct:
            try:
                codes[cell] = code_of(cell)
            except TaskError as error:
                row = next(row for row, other in enumerate(cells) if other is cell)
                raise TaskError(f"{self.place(row)}, column {name}: {error}") from None
        return np.fromiter(map(codes.__getitem__, cells), dtype=np.int32, count=self.length)


def header_key(name: str) -> str:
    """Letter case, spaces and punctuation do not count: `Digit 0` and `digit_0` are `digit[0]`."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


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
        raise TaskError(f"missing column {listing(missing)}; the columns are {listing(map(repr, header), 12)}")
    return found

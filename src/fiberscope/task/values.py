"""How values are written in tables and shown to users."""

import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from fiberscope.knowledge.operators import UNDEFINED, Value, normal
from fiberscope.knowledge.tabulate import exact_value

_TRUTH_WORDS = {"true": 1, "yes": 1, "false": 0, "no": 0}
_NUMBER = re.compile(r"[+-]?(\d{1,4000}(\.\d{0,99})?|\.\d{1,99})(e[+-]?\d{1,3})?|[+-]?\d{1,99}/[1-9]\d{0,99}", re.ASCII)


def is_blank(cell: Any) -> bool:
    """An empty cell of a file, or a missing value of NumPy or pandas."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or str(cell) in ("nan", "<NA>")


def meaning(cell: Any) -> Value:
    """What a cell says, however it is spelt: 1, '1.0', True and 'yes' are one thing, as are 'Red ' and 'red'."""
    if not isinstance(cell, str):
        return exact_value(cell)
    text = " ".join(cell.casefold().split())
    return normal(Fraction(text)) if _NUMBER.fullmatch(text) else _TRUTH_WORDS.get(text, text)


class Spellings:
    """Finds the value that a cell stands for: by its exact spelling, else by its meaning if only one value has it."""

    def __init__(self, values: Iterable[Value]) -> None:
        self._exact = {value: position for position, value in enumerate(values) if value is not UNDEFINED}
        self._loose: dict[Value, int | None] = {}
        for value, position in self._exact.items():
            self._loose[meaning(value)] = None if meaning(value) in self._loose else position

    def position(self, cell: Any) -> int | None:
        for spelling in (cell, cell.strip() if isinstance(cell, str) else str(cell)):
            if isinstance(spelling, str | int) and spelling in self._exact:
                return self._exact[spelling]
        return self._loose.get(meaning(cell))


def shown(value: Value) -> Any:
    """A value as results hold it: an int or text, with a fraction written out."""
    if not isinstance(value, Fraction):
        return value
    decimal = Decimal(value.numerator) / value.denominator
    return str(decimal) if Fraction(decimal) == value else str(value)

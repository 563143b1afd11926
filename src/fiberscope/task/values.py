"""How values are written in tables and shown to users."""

from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

from fiberscope.logic.expressions.operators import UNDEFINED, LabelSet, Value, in_order, normal
from fiberscope.logic.expressions.rounding import Rounded
from fiberscope.task.tables.spelling import is_blank as is_blank
from fiberscope.task.tables.spelling import meaning as meaning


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
        meant = meaning(cell)
        if meant not in self._loose and isinstance(meant, Fraction):
            return self._exact.get(self._rounded.find(meant))
        return self._loose.get(meant)

    @cached_property
    def _rounded(self) -> Rounded:
        return Rounded(self._exact)


def shown(value: Value) -> Any:
    """A value as results hold it: an int or text, with a fraction written out."""
    if isinstance(value, LabelSet) and value.chances:
        return ", ".join(
            f"{shown(answer)} with probability {shown(normal(chance))}" for answer, chance in value.chances
        )
    if isinstance(value, LabelSet):
        return tuple(map(shown, sorted(value.members, key=in_order)))
    if not isinstance(value, Fraction):
        return value
    decimal = Decimal(value.numerator) / value.denominator
    return str(decimal) if Fraction(decimal) == value else str(value)

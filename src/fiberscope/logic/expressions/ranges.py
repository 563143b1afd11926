"""What is known of an expression's values without evaluating it."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

from fiberscope.logic.expressions.operators import SKIPPED, UNDEFINED, LabelSet, Operator, Value
from fiberscope.util.errors import TaskError

MAX_BITS = 10_000
MAX_CHARACTERS = 100_000


class Range(NamedTuple):
    """A superset of an expression's values. `low` and `high` bound its numbers, or are both None."""

    low: Value = None
    high: Value = None
    integer: bool = True  # every number is whole
    number: bool = True  # it can be a number
    text: bool = False  # it can be text
    partial: bool = False  # it can be undefined
    fraction_bits: int = 0  # about the size of the largest denominator
    characters: int = 0  # the length of the longest text
    sets: bool = False  # it can be a set of labels, which otherwise behaves as text does

    @property
    def bounded(self) -> bool:
        return self.low is not None

    @property
    def boolean(self) -> bool:
        """Always defined, and always 0 or 1."""
        return self.bounded and self.integer and 0 <= self.low <= self.high <= 1 and not (self.text or self.partial)

    @property
    def span(self) -> Value:
        return self.high - self.low if self.bounded else 0

    @property
    def magnitude(self) -> int:
        largest: int = math.ceil(max(-self.low, self.high))
        return largest


def range_of_values(values: Iterable[Value]) -> Range:
    distinct = set(values) - {SKIPPED}
    numbers = [value for value in distinct if value is not UNDEFINED and not isinstance(value, str | LabelSet)]
    _refuse_growth(max((max(abs(n.numerator), n.denominator).bit_length() for n in numbers), default=0))
    characters = max((len(value) for value in distinct if isinstance(value, str)), default=0)
    _refuse_text(characters)
    return Range(
        low=min(numbers, default=0),
        high=max(numbers, default=0),
        integer=all(number.denominator == 1 for number in numbers),
        number=bool(numbers),
        text=any(isinstance(value, str | LabelSet) for value in distinct),
        partial=UNDEFINED in distinct,
        fraction_bits=max(((number.denominator - 1).bit_length() for number in numbers), default=0),
        characters=characters,
        sets=any(isinstance(value, LabelSet) for value in distinct),
    )


def range_of_result(op: Operator, operands: Sequence[Range]) -> Range:
    result = reduce(lambda left, right: _combine(op, left, right), operands)
    if result.bounded:
        _refuse_growth(result.magnitude.bit_length())
    return result


def _refuse_growth(bits: int) -> None:
    if bits > MAX_BITS:
        raise TaskError(f"a number here can exceed the limit of {MAX_BITS:,} bits")


def _refuse_text(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise TaskError(f"a text here can exceed the limit of {MAX_CHARACTERS:,} characters")


def _combine(op: Operator, left: Range, right: Range) -> Range:
    partial = left.partial or right.partial
    integer = left.integer and right.integer
    match op.name:
        case "differs":
            return Range(0, 1)
        case "all" | "any" | "compare":
            return Range(0, 1, partial=partial)
        case "sum_modulo":
            return Range(0, op.parameters[0] - 1, partial=partial)
        case "clamped_sum":
            return Range(op.parameters[0], op.parameters[1], integer)
        case "lookup":
            return _range_of_entries(op)
        case "when":
            return right._replace(partial=partial)
        case "divide" | "floor_divide" | "modulo":
            partial |= not right.bounded or right.low <= 0 <= right.high
            integer = op.name == "floor_divide" or (op.name == "modulo" and integer)
        case "power":
            negative_exponent = not right.bounded or right.low < 0
            partial |= negative_exponent and (not left.bounded or left.low <= 0 <= left.high)
            integer &= not negative_exponent
    return _of_arithmetic(op, left, right, integer, partial)


def _of_arithmetic(op: Operator, left: Range, right: Range, integer: bool, partial: bool) -> Range:
    bounds = _bounds(op.name, left, right) if left.bounded and right.bounded else None
    low, high = bounds or (None, None)
    fraction_bits = 0 if integer else _fraction_bits(op.name, left, right)
    characters = (sum if op.name == "concatenate" else max)((left.characters, right.characters))
    _refuse_growth(fraction_bits)
    _refuse_text(characters)
    is_number, is_text = left.number or right.number, left.text or right.text
    return Range(low, high, integer, is_number, is_text, partial, fraction_bits, characters, left.sets or right.sets)


@lru_cache(maxsize=64)
def _range_of_entries(lookup: Operator) -> Range:
    """An automaton uses one table at each of its steps."""
    return range_of_values(lookup.parameters)


def _fraction_bits(name: str, left: Range, right: Range) -> int:
    if name == "product":
        return left.fraction_bits + right.fraction_bits
    if name == "divide":
        return left.fraction_bits + right.fraction_bits + (right.magnitude.bit_length() if right.bounded else 1)
    if name == "power":
        return left.fraction_bits * (right.magnitude if right.bounded else 1)
    return max(left.fraction_bits, right.fraction_bits)


def _bounds(name: str, left: Range, right: Range) -> tuple[Value, Value] | None:
    signed = left.low < 0 or right.low < 0
    match name:
        case "sum":
            return left.low + right.low, left.high + right.high
        case "product":
            corners = [a * b for a in (left.low, left.high) for b in (right.low, right.high)]
            return min(corners), max(corners)
        case "min" | "max" | "otherwise" | "concatenate":
            return min(left.low, right.low), max(left.high, right.high)
        case "distance":
            return 0, max(left.high - right.low, right.high - left.low)
        case "modulo":
            return min(right.low, 0), max(right.high, 0)
        case "bits":
            largest = 1 << max(left.magnitude, right.magnitude).bit_length()
            return -largest if signed else 0, largest - 1
        case "divide" | "floor_divide" if right.integer:
            largest = left.magnitude
        case "power":
            _refuse_growth(max((left.magnitude - 1).bit_length(), not left.integer) * right.magnitude)
            if right.low < 0 and not left.integer:
                return None
            largest = max(left.magnitude, 1) ** right.magnitude
        case _:
            return None
    return -largest if signed else 0, largest

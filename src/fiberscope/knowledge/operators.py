"""What each operation means on two values. Every form of the knowledge is built from these functions."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, TypeAlias

import numpy as np

from fiberscope.arrays import Array

Value: TypeAlias = Any  # an int, a Fraction, a str, UNDEFINED or SKIPPED

UNDEFINED = None  # the result of a division by zero, and of anything computed from it
SKIPPED = ...  # the branch of a conditional that was not taken


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    function: Callable[[Value, Value], Value]
    associative: bool = False  # and commutative: it takes any number of operands, in any order
    parameters: tuple[Any, ...] = ()


@dataclass(frozen=True)
class LabelSet:
    """The labels that a state allows. Training sees `some` of them or `all`; `exactly` makes it a plain value."""

    members: frozenset[Value]
    seen: str


def keeps(true: Value, read: Value) -> bool:
    """Whether a state with the label `read` serves for one with `true`. SKIPPED is a label that was not recorded."""
    if isinstance(true, LabelSet) and isinstance(read, LabelSet) and true.seen != "exactly":
        return true.members <= read.members if true.seen == "all" else not true.members.isdisjoint(read.members)
    return true is SKIPPED or bool(true == read)


def normal(value: Value) -> Value:
    """Write each number one way: True is 1, and a whole fraction is an int."""
    if type(value) is bool or (type(value) is Fraction and value.denominator == 1):
        return int(value)
    return value


def _strict(function: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    def strict(left: Value, right: Value) -> Value:
        if left is UNDEFINED or right is UNDEFINED:
            return UNDEFINED
        try:
            result = function(left, right)
        except ZeroDivisionError:
            return UNDEFINED
        return result if type(result) is int else normal(result)

    return strict


def _when(condition: Value, value: Value) -> Value:
    if condition is UNDEFINED:
        return UNDEFINED
    return value if condition else SKIPPED


SUM = Operator("sum", _strict(operator.add), associative=True)
PRODUCT = Operator("product", _strict(operator.mul), associative=True)
MIN = Operator("min", _strict(min), associative=True)
MAX = Operator("max", _strict(max), associative=True)
ALL = Operator("all", operator.and_, associative=True)  # operands are always 0 or 1
ANY = Operator("any", operator.or_, associative=True)
BIT_AND = Operator("bits", _strict(operator.and_), associative=True)
BIT_OR = Operator("bits", _strict(operator.or_), associative=True)
BIT_XOR = Operator("bits", _strict(operator.xor), associative=True)
CONCATENATE = Operator("concatenate", _strict(operator.add))
DIVIDE = Operator("divide", _strict(Fraction))
FLOOR_DIVIDE = Operator("floor_divide", _strict(operator.floordiv))
MODULO = Operator("modulo", _strict(operator.mod))
POWER = Operator("power", _strict(lambda base, exponent: (Fraction(base) if exponent < 0 else base) ** exponent))
DISTANCE = Operator("distance", _strict(lambda left, right: abs(left - right)))
EQUAL = Operator("compare", _strict(operator.eq))
UNEQUAL = Operator("compare", _strict(operator.ne))
LESS = Operator("compare", _strict(operator.lt))
AT_MOST = Operator("compare", _strict(operator.le))
DIFFERS = Operator("differs", lambda left, right: int(left != right))  # UNDEFINED counts as a value
REJECTS = Operator("differs", lambda true, read: int(not keeps(true, read)))
WHEN = Operator("when", _when)
OTHERWISE = Operator("otherwise", lambda first, second: second if first is SKIPPED else first)
PAIR = Operator("pair", lambda left, right: (left, right))


@cache
def sum_modulo(modulus: int) -> Operator:
    function = _strict(lambda left, right: (left + right) % modulus)
    return Operator("sum_modulo", function, associative=True, parameters=(modulus,))


@lru_cache(maxsize=4096)
def clamped_sum(low: Value, high: Value, overflow: Value) -> Operator:
    """A sum that is `low` at the least, and `overflow` from `high` on."""
    function = _strict(lambda left, right: overflow if left + right >= high else max(left + right, low))
    return Operator("clamped_sum", function, parameters=(low, high))


def lookup(table: Sequence[Sequence[Value]]) -> Operator:
    entries = tuple({entry for row in table for entry in row})
    return Operator("lookup", lambda row, column: table[row][column], parameters=entries)


def number_values(values: Iterable[Value]) -> tuple[Array, tuple[Value, ...]]:
    """A code for each value, and the distinct values in order of first appearance."""
    codes: dict[Value, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in values], dtype=np.intp), tuple(codes)


def outcomes(
    op: Operator, lefts: Sequence[Value], rights: Sequence[Value], pairs: Array
) -> tuple[Array, tuple[Value, ...]]:
    """Apply `op` to the pairs of values numbered `left * len(rights) + right`."""
    function, width = op.function, len(rights)
    return number_values(function(lefts[pair // width], rights[pair % width]) for pair in pairs.tolist())


@lru_cache(maxsize=2048)
def outcome_table(op: Operator, lefts: tuple[Value, ...], rights: tuple[Value, ...]) -> tuple[Array, tuple[Value, ...]]:
    """The outcome of every pair of values, as a matrix of codes."""
    codes, values = outcomes(op, lefts, rights, np.arange(len(lefts) * len(rights)))
    return codes.reshape(len(lefts), len(rights)), values

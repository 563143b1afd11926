"""What each operation means on two values. Every form of the knowledge is built from these functions."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, TypeAlias

import numpy as np

from fiberscope.util.arrays import Array

Value: TypeAlias = Any  # an int, a Fraction, a str, UNDEFINED or SKIPPED

_FEW_PAIRS = 200

UNDEFINED = None  # the result of a division by zero, and of anything computed from it
SKIPPED = ...  # the branch of a conditional that was not taken


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    function: Callable[[Value, Value], Value]
    associative: bool = False  # and commutative: it takes any number of operands, in any order
    parameters: tuple[Any, ...] = ()
    on_arrays: Callable[[Array, Array], Array] | None = None  # for whole numbers
    recipe: tuple[Any, ...] | None = None  # the function and arguments that made it, unless this module names it

    def __reduce__(self) -> str | tuple[Any, ...]:
        return self.recipe or next(name for name, known in globals().items() if known is self)


@dataclass(frozen=True)
class LabelSet:
    """The labels that a state allows. Training sees `some` of them or `all`; `exactly` makes it a plain value.

    Where the knowledge has chance in it, `chances` gives each member's probability, and the set is a plain value.
    """

    members: frozenset[Value]
    seen: str
    chances: tuple[tuple[Value, Fraction], ...] = ()

    @staticmethod
    def of_chances(chances: Iterable[tuple[Value, Value]]) -> "LabelSet | None":
        """Equal distributions give equal sets. With no possible answer there is no label."""
        possible = sorted(((answer, Fraction(p)) for answer, p in chances if p), key=lambda pair: in_order(pair[0]))
        return LabelSet(frozenset(dict(possible)), "exactly", tuple(possible)) if possible else UNDEFINED


def in_order(value: Value) -> tuple[bool, Value]:
    """Sorts numbers before text."""
    return isinstance(value, str), value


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


SUM = Operator("sum", _strict(operator.add), associative=True, on_arrays=np.add)
PRODUCT = Operator("product", _strict(operator.mul), associative=True, on_arrays=np.multiply)
MIN = Operator("min", _strict(min), associative=True, on_arrays=np.minimum)
MAX = Operator("max", _strict(max), associative=True, on_arrays=np.maximum)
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
EQUAL = Operator("compare", _strict(operator.eq), on_arrays=np.equal)
UNEQUAL = Operator("compare", _strict(operator.ne), on_arrays=np.not_equal)
LESS = Operator("compare", _strict(operator.lt), on_arrays=np.less)
AT_MOST = Operator("compare", _strict(operator.le), on_arrays=np.less_equal)
DIFFERS = Operator("differs", lambda left, right: int(left != right))  # UNDEFINED counts as a value
REJECTS = Operator("differs", lambda true, read: int(not keeps(true, read)))
WHEN = Operator("when", _when)
OTHERWISE = Operator("otherwise", lambda first, second: second if first is SKIPPED else first)
PAIR = Operator("pair", lambda left, right: (left, right))


@cache
def sum_modulo(modulus: int) -> Operator:
    function = _strict(lambda left, right: (left + right) % modulus)
    return Operator(
        "sum_modulo",
        function,
        associative=True,
        parameters=(modulus,),
        on_arrays=lambda left, right: (left + right) % modulus,
        recipe=(sum_modulo, (modulus,)),
    )


@lru_cache(maxsize=4096)
def clamped_sum(low: Value, high: Value, overflow: Value) -> Operator:
    """A sum that is `low` at the least, and `overflow` from `high` on."""
    function = _strict(lambda left, right: overflow if left + right >= high else max(left + right, low))

    def on_arrays(left: Array, right: Array) -> Array:
        return np.asarray(np.where(left + right >= high, overflow, np.maximum(left + right, low)))

    recipe = clamped_sum, (low, high, overflow)
    return Operator("clamped_sum", function, parameters=(low, high), on_arrays=on_arrays, recipe=recipe)


def lookup(table: Sequence[Sequence[Value]]) -> Operator:
    entries = tuple({entry for row in table for entry in row})
    return Operator("lookup", lambda row, column: table[row][column], parameters=entries, recipe=(lookup, (table,)))


def number_values(values: Iterable[Value]) -> tuple[Array, tuple[Value, ...]]:
    """A code for each value, and the distinct values in order of first appearance."""
    codes: dict[Value, int] = {}
    return np.array([codes.setdefault(value, len(codes)) for value in values], dtype=np.intp), tuple(codes)


def for_arrays(op: Operator, lefts: Sequence[Value], rights: Sequence[Value]) -> Callable[[Array, Array], Array] | None:
    """The operator on whole arrays, if it has such a form and these values cannot overflow it."""
    if op.on_arrays is None or not all(
        type(value) is int for values in (lefts, rights, op.parameters) for value in values
    ):
        return None
    largest = max(map(abs, [*lefts, *rights, *op.parameters]))
    return op.on_arrays if largest < (2**31 if op is PRODUCT else 2**61) else None


def outcomes(
    op: Operator, lefts: Sequence[Value], rights: Sequence[Value], pairs: Array
) -> tuple[Array, tuple[Value, ...]]:
    """Apply `op` to the pairs of values numbered `left * len(rights) + right`."""
    function, width = op.function, len(rights)
    if len(pairs) > _FEW_PAIRS and (on_arrays := for_arrays(op, lefts, rights)):
        results = on_arrays(np.array(lefts)[pairs // width], np.array(rights)[pairs % width]).astype(np.int64)
        distinct, first, codes = np.unique(results, return_index=True, return_inverse=True)
        order = first.argsort()
        return order.argsort()[codes], tuple(distinct[order].tolist())
    return number_values(function(lefts[pair // width], rights[pair % width]) for pair in pairs.tolist())


@lru_cache(maxsize=2048)
def outcome_table(op: Operator, lefts: tuple[Value, ...], rights: tuple[Value, ...]) -> tuple[Array, tuple[Value, ...]]:
    """The outcome of every pair of values, as a matrix of codes."""
    codes, values = outcomes(op, lefts, rights, np.arange(len(lefts) * len(rights)))
    return codes.reshape(len(lefts), len(rights)), values

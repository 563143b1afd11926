"""An expression read as interval arithmetic on many rows at once: bounds propagation, up and then down (HC4).

Only whole numbers of modest size are followed, so nothing is rounded. Any other part of an expression counts as
opaque: it has its static range, and nothing is learnt about what lies below it. Bounds are always sound, seldom tight.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply, minus, total
from fiberscope.logic.expressions.evaluate import Column
from fiberscope.logic.expressions.expression import FALSE, Expr, constant, interpret, leaf, postorder
from fiberscope.logic.expressions.operators import Operator
from fiberscope.util.arrays import Array

LARGEST = 2**45  # sums of many such numbers still fit 64 bits

_MOST_TABULATED = 20_000


class Bounds(NamedTuple):
    """Both ends, with a line for each node and a column for each row."""

    low: Array
    high: Array


class Gate(NamedTuple):
    op: Operator
    line: int
    operands: list[int]


class Intervals:
    """The first lines are those of `leaves`, and the line `root` is the expression times `scale`."""

    def __init__(self, expr: Expr) -> None:
        expr = interpret([expr], lambda same: same, _with_whole_differences)[0]
        self.scale = _denominator(expr)
        root = apply(ops.PRODUCT, [constant(self.scale), expr]) if self.scale > 1 else expr
        self.applies = _is_followed(root)
        reached = _followed_from(root)
        self.leaves = [node for node in reached if node.variable is not None and _is_whole(node)]
        self.nodes = [*self.leaves, *(node for node in reached if node.variable is None or not _is_whole(node))]
        self.gates: list[Gate] = []
        self._static = [(node.range.low, node.range.high) for node in self.nodes]
        self._line_of = {node: line for line, node in enumerate(self.nodes)}
        for node in filter(_is_followed, reached):
            self._add_gates(node)
        self.root = self._line_of[root]

    @property
    def lines(self) -> int:
        return len(self._static)

    def forward(self, leaves: Bounds) -> Bounds:
        """What each node can be, given what the leaves can."""
        low, high = np.empty((2, self.lines, leaves.low.shape[1]), dtype=np.int64)
        static = np.array(self._static[len(self.leaves) :], dtype=np.int64)
        low[len(self.leaves) :], high[len(self.leaves) :] = static[:, :1], static[:, 1:]
        low[: len(self.leaves)], high[: len(self.leaves)] = leaves
        for op, line, operands in self.gates:
            low[line], high[line] = _RULES[op].forward(low[operands], high[operands])
        return Bounds(low, high)

    def backward(self, can: Bounds, least: Array, most: Array) -> Bounds | None:
        """What each node must be for the root to lie from `least` to `most`. None if some row cannot have that."""
        low, high = can.low.copy(), can.high.copy()
        low[self.root], high[self.root] = np.maximum(low[self.root], least), np.minimum(high[self.root], most)
        for op, line, operands in reversed(self.gates):
            if (low[line] > high[line]).any():
                return None
            least, most = _RULES[op].backward(low[operands], high[operands], low[line], high[line])
            low[operands], high[operands] = np.maximum(low[operands], least), np.minimum(high[operands], most)
        return None if (low > high).any() else Bounds(low, high)

    def _add_gates(self, node: Expr) -> None:
        assert node.op
        operands = [self._line_of[operand] for operand in node.operands]
        while node.op is ops.PRODUCT and len(operands) > 2:  # its rules take two at a time
            self.gates.append(Gate(ops.PRODUCT, self.lines, operands[:2]))
            operands[:2] = [self.lines]
            self._static.append((0, 0))
        self.gates.append(Gate(node.op, self._line_of[node], operands))


def as_function_of_a_sum(expr: Expr) -> tuple[Expr, Column] | None:
    """A sum through which alone the expression reads its variables, and the expression at each value of that sum.

    This sees through bins, averages, rounding and whatever else intervals cannot follow.
    """
    sums = [node for node in postorder([expr]) if node.op is ops.SUM and node.scope == expr.scope]
    for inner in filter(_is_followed, sums[:1]):
        if inner is expr or inner.range.span > _MOST_TABULATED:
            return None
        stand_in = expr.scope.bit_length()  # a variable that it does not read
        meaning = {inner: leaf(stand_in, range(inner.range.low, inner.range.high + 1))}
        for node in postorder([expr]):
            if node is not inner:
                meaning[node] = apply(node.op, [meaning[part] for part in node.operands]) if node.op else node
        if meaning[expr].op is None and meaning[expr].variable == stand_in:
            return inner, Column(*ops.number_values(meaning[expr].values))
    return None


def _with_whole_differences(op: Operator, operands: list[Expr]) -> Expr:
    """A comparison of sums or products becomes one of a single sum, in whole numbers, with 0."""
    are_numbers = all(part.range.bounded and not (part.range.text or part.range.partial) for part in operands)
    if op.name != "compare" or not are_numbers or not any(part.op in (ops.SUM, ops.PRODUCT) for part in operands):
        return apply(op, operands)
    difference = total([operands[0], minus(operands[1])])
    if (scale := _denominator(difference)) > 1:
        difference = apply(ops.PRODUCT, [constant(scale), difference])
    return apply(op, [difference, FALSE])


def _denominator(expr: Expr) -> int:
    """What makes the leaves of a sum whole."""
    if expr.op is not ops.SUM or expr.range.integer or expr.range.partial:
        return 1
    scale = math.lcm(*(Fraction(value).denominator for term in expr.operands for value in term.values))
    return scale if scale < LARGEST else 1


def _is_whole(expr: Expr) -> bool:
    known = expr.range
    if known.text or known.partial or not (known.bounded and known.integer) or known.magnitude >= LARGEST:
        return False
    return expr.op is not ops.WHEN and all(type(value) is int for value in expr.values)


def _is_followed(expr: Expr) -> bool:
    if expr.op not in _RULES or not _is_whole(expr) or not all(map(_is_whole, expr.operands)):
        return False
    return expr.op is not ops.PRODUCT or math.prod(part.range.magnitude + 1 for part in expr.operands) < LARGEST


def _followed_from(root: Expr) -> list[Expr]:
    """Operands first."""
    reached, nodes = {root}, list(postorder([root]))
    for node in reversed(nodes):
        if node in reached and _is_followed(node):
            reached.update(node.operands)
    return [node for node in nodes if node in reached]


# The rules. `low` and `high` have a line for each operand, and `least` and `most` bound the result.


def _sum(low: Array, high: Array) -> tuple[Array, Array]:
    return low.sum(axis=0), high.sum(axis=0)


def _terms(low: Array, high: Array, least: Array, most: Array) -> tuple[Array, Array]:
    return high + (least - high.sum(axis=0)), low + (most - low.sum(axis=0))


def _product(low: Array, high: Array) -> tuple[Array, Array]:
    corners = np.array([low[0] * low[1], low[0] * high[1], high[0] * low[1], high[0] * high[1]])
    return corners.min(axis=0), corners.max(axis=0)


def _factors(low: Array, high: Array, least: Array, most: Array) -> tuple[Array, Array]:
    is_nonzero = (least > 0) | (most < 0)
    low, high = low + (is_nonzero & (low == 0)), high - (is_nonzero & (high == 0))
    can_divide = ((low > 0) & (high > 0) | (low < 0) & (high < 0))[::-1]
    divisors = [np.where(can_divide, end[::-1], 1) for end in (low, high)]
    ceilings = np.min([-(-end // divisor) for end in (least, most) for divisor in divisors], axis=0)
    floors = np.max([end // divisor for end in (least, most) for divisor in divisors], axis=0)
    return np.where(can_divide, np.maximum(ceilings, low), low), np.where(can_divide, np.minimum(floors, high), high)


def _max(low: Array, high: Array) -> tuple[Array, Array]:
    return low.max(axis=0), high.max(axis=0)


def _below_max(low: Array, high: Array, least: Array, most: Array) -> tuple[Array, Array]:
    can_reach = high >= least
    return np.where(can_reach & (can_reach.sum(axis=0) == 1), least, low), np.minimum(high, most)


def _min(low: Array, high: Array) -> tuple[Array, Array]:
    return low.min(axis=0), high.min(axis=0)


def _above_min(low: Array, high: Array, least: Array, most: Array) -> tuple[Array, Array]:
    mirrored_low, mirrored_high = _below_max(-high, -low, -most, -least)
    return -mirrored_high, -mirrored_low


class _Rule(NamedTuple):
    forward: Callable[[Array, Array], tuple[Array, Array]]
    backward: Callable[[Array, Array, Array, Array], tuple[Array, Array]]


def _order(gap: int) -> _Rule:
    """For `left + gap <= right`."""

    def forward(low: Array, high: Array) -> tuple[Array, Array]:
        return high[0] + gap <= low[1], low[0] + gap <= high[1]

    def backward(low: Array, high: Array, least: Array, most: Array) -> tuple[Array, Array]:
        holds, fails = least == 1, most == 0
        lows = [np.where(fails, low[1] + 1 - gap, low[0]), np.where(holds, low[0] + gap, low[1])]
        highs = [np.where(holds, high[1] - gap, high[0]), np.where(fails, high[0] - 1 + gap, high[1])]
        return np.array(lows), np.array(highs)

    return _Rule(forward, backward)


def _equality(when_equal: int) -> _Rule:
    def forward(low: Array, high: Array) -> tuple[Array, Array]:
        must, may = low.min(axis=0) == high.max(axis=0), low.max(axis=0) <= high.min(axis=0)
        return (must, may) if when_equal else (~may, ~must)

    def backward(low: Array, high: Array, least: Array, most: Array) -> tuple[Array, Array]:
        are_equal = (least == most) & (least == when_equal)
        return np.where(are_equal, low[::-1], low), np.where(are_equal, high[::-1], high)

    return _Rule(forward, backward)


_RULES = {
    ops.SUM: _Rule(_sum, _terms),
    ops.PRODUCT: _Rule(_product, _factors),
    ops.MAX: _Rule(_max, _below_max),
    ops.ANY: _Rule(_max, _below_max),
    ops.MIN: _Rule(_min, _above_min),
    ops.ALL: _Rule(_min, _above_min),
    ops.LESS: _order(1),
    ops.AT_MOST: _order(0),
    ops.EQUAL: _equality(1),
    ops.UNEQUAL: _equality(0),
}

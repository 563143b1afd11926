"""Clauses for one operator. Monotone operators work on thresholds, which propagate bounds; others on values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.operators import Operator, Value
from fiberscope.logic.solvers.formula import ALWAYS, Formula
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time
from fiberscope.util.errors import SMALLER_RULES, TooLarge

_MOST_PAIRS = 1_000_000
_COST_OF_A_FRACTION = 4


@dataclass
class Signal:
    """An expression's value in one or both encodings. Numbers are in rising order."""

    values: tuple[Value, ...]
    exactly: Sequence[int] | None = None  # a literal for "it is values[k]"
    at_least: Sequence[int] | None = None  # a literal for "it is values[k] or more", and a false one at the end


class _Table(NamedTuple):
    values: tuple[Value, ...]
    codes: Array
    falling: tuple[bool, bool] | None  # for a monotone operator: whether it falls as each operand rises


class Gates:
    def __init__(self, formula: Formula, inputs: Mapping[int, Sequence[int]]) -> None:
        self._formula, self._inputs, self._pairs = formula, inputs, 0

    def leaf(self, expr: Expr) -> Signal:
        if expr.variable is None:
            return Signal(expr.values, [ALWAYS])
        causes: dict[Value, list[int]] = {value: [] for value in _in_order(expr.values)}
        for value, literal in zip(expr.values, self._inputs[expr.variable], strict=True):
            causes[value].append(literal)
        return self._grouped(tuple(causes), list(causes.values()))

    def node(self, op: Operator, operands: list[Signal]) -> Signal:
        if op not in (ops.ALL, ops.ANY):
            return reduce(lambda left, right: self._gate(op, left, right), operands)
        sign = 1 if op is ops.ANY else -1
        result = sign * self._formula.any_of([sign * self.truth(operand) for operand in operands])
        return Signal((0, 1), [-result, result])

    def truth(self, signal: Signal) -> int:
        return self._exactly(signal)[signal.values.index(1)] if 1 in signal.values else -ALWAYS

    def _gate(self, op: Operator, left: Signal, right: Signal) -> Signal:
        is_quick = ops.for_arrays(op, left.values, right.values) or all(type(value) is int for value in left.values)
        self._pairs += len(left.values) * len(right.values) * (1 if is_quick else _COST_OF_A_FRACTION)
        if self._pairs > _MOST_PAIRS:
            raise TooLarge(f"a rule combines over {_MOST_PAIRS:,} pairs of values, too many for clauses", SMALLER_RULES)
        table = _table(op, left.values, right.values)
        if table.falling is None:
            return self._by_values(table, self._exactly(left), self._exactly(right))
        codes, ladders = table.codes, []
        for axis, (operand, falls) in enumerate(zip((left, right), table.falling, strict=True)):
            ladder = self._at_least(operand)
            ladders.append([-literal for literal in reversed(ladder)] if falls else ladder)
            codes = np.flip(codes, axis) if falls else codes
        return Signal(table.values, at_least=self._by_thresholds(codes, *ladders))

    def _by_values(self, table: _Table, lefts: Sequence[int], rights: Sequence[int]) -> Signal:
        formula = self._formula
        if 1 in table.codes.shape:
            literals, codes = lefts if len(rights) == 1 else rights, table.codes.ravel()
            causes = [
                [literals[k] for k in np.flatnonzero(codes == code).tolist()] for code in range(len(table.values))
            ]
            return self._grouped(table.values, causes)
        outputs = formula.one_of(len(table.values))
        for given, row in zip(lefts, table.codes.tolist(), strict=True):
            check_time()
            # One clause covers the commonest outcome, so an equality costs two clauses per value.
            usual = int(np.bincount(row).argmax())
            exceptions = [(other, code) for other, code in zip(rights, row, strict=True) if code != usual]
            formula.add([-given, outputs[usual], *(other for other, _ in exceptions)])
            for other, code in exceptions:
                formula.add([-given, -other, outputs[code]])
        return Signal(table.values, outputs)

    def _grouped(self, values: tuple[Value, ...], causes: list[list[int]]) -> Signal:
        """A function of one signal: each value is taken when one of its causes is true."""
        outputs = list(map(self._formula.any_of, causes))
        if max(map(len, causes)) > 1:
            self._formula.exactly_one(outputs)  # implied, but it propagates before the cause is known
        return Signal(values, outputs)

    def _by_thresholds(self, codes: Array, lefts: Sequence[int], rights: Sequence[int]) -> list[int]:
        """`codes` rises along both axes."""
        formula, count = self._formula, int(codes.max()) + 1
        if 1 in codes.shape:
            ladder = lefts if codes.shape[1] == 1 else rights
            return [ladder[step] for step in codes.ravel().searchsorted(range(count + 1))]
        outputs = [ALWAYS, *formula.new_variables(count - 1), -ALWAYS]
        for lower, higher in pairwise(outputs):
            formula.add([-higher, lower])
        # Only the corners of each level set need a clause.
        edged = np.pad(codes, 1, constant_values=-1)
        for i, j in _positions((codes != edged[:-2, 1:-1]) & (codes != edged[1:-1, :-2])):
            formula.add([-lefts[i], -rights[j], outputs[codes[i, j]]])
        for i, j in _positions((codes != edged[2:, 1:-1]) & (codes != edged[1:-1, 2:])):
            formula.add([lefts[i + 1], rights[j + 1], -outputs[codes[i, j] + 1]])
        return outputs

    def _exactly(self, signal: Signal) -> Sequence[int]:
        if signal.exactly is None:
            ladder = self._at_least(signal)
            signal.exactly = [-self._formula.any_of([-low, high]) for low, high in pairwise(ladder)]
        return signal.exactly

    def _at_least(self, signal: Signal) -> Sequence[int]:
        if signal.at_least is None:
            literals, ladder = self._exactly(signal), [-ALWAYS]
            for literal in literals[:0:-1]:
                ladder.append(self._formula.any_of([literal, ladder[-1]]))
            signal.at_least = [ALWAYS, *ladder[::-1]]
            for literal, higher in zip(literals, signal.at_least[1:], strict=True):
                self._formula.add([-literal, -higher])
            self._formula.add([literals[0], signal.at_least[1]])
        return signal.at_least


def _positions(mask: Array) -> Iterator[tuple[int, int]]:
    for row, line in enumerate(mask):
        check_time()
        yield from ((row, column) for column in np.flatnonzero(line).tolist())


def _are_numbers(values: Sequence[Value]) -> bool:
    return not any(
        value is ops.UNDEFINED or value is ops.SKIPPED or isinstance(value, str | ops.LabelSet) for value in values
    )


def _in_order(values: Sequence[Value]) -> tuple[Value, ...]:
    return tuple(sorted(set(values)) if _are_numbers(values) else dict.fromkeys(values))


@lru_cache(maxsize=256)
def _table(op: Operator, lefts: tuple[Value, ...], rights: tuple[Value, ...]) -> _Table:
    codes, found = ops.outcome_table(op, lefts, rights)
    values = _in_order(found)
    position = {value: code for code, value in enumerate(values)}
    codes = np.array([position[value] for value in found])[codes]
    if all(map(_are_numbers, (lefts, rights, values))):
        for falling in product((False, True), repeat=2):
            if all((np.diff(codes, axis=axis) * (-1 if falls else 1) >= 0).all() for axis, falls in enumerate(falling)):
                return _Table(values, codes, (falling[0], falling[1]))
    return _Table(values, codes, None)

"""The plain evaluator: expressions on rows of variable values, with no diagram or solver."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import substitute
from fiberscope.logic.expressions.expression import Expr, interpret, postorder
from fiberscope.logic.expressions.operators import Operator, Value
from fiberscope.util.arrays import Array, all_states, group_rows, renumber

_CACHED_PAIRS = 512
_ENTRIES_AT_ONCE = 20_000_000


class Column(NamedTuple):
    """One value per row, as codes into distinct values, so that exact arithmetic runs once per distinct pair."""

    codes: Array
    values: tuple[Value, ...]

    def at(self, row: int) -> Value:
        return self.values[self.codes[row]]

    def is_true(self) -> Array:
        return np.array([bool(value) for value in self.values], dtype=bool)[self.codes]

    def differs_from(self, other: "Column") -> Array:
        position = {value: code for code, value in enumerate(self.values)}
        translated = np.array([position.get(value, -1) for value in other.values], dtype=np.intp)
        return np.asarray(self.codes != translated[other.codes])

    def rejects(self, read: "Column") -> Array:
        """For each row, whether the label in `read` does not serve for this one."""
        if not any(value is ops.SKIPPED or isinstance(value, ops.LabelSet) for value in self.values):
            return self.differs_from(read)
        return _combine(ops.REJECTS, self, read).is_true()

    def accepted(self, values: Sequence[Value]) -> Array:
        """For each row and each of these labels, whether it serves."""
        if any(isinstance(own, ops.LabelSet) for own in self.values):
            serves = np.array([[ops.keeps(own, value) for value in values] for own in self.values], dtype=bool)
        else:
            codes = ops.number_values([*self.values, *values])[0]
            serves = codes[: len(self.values), None] == codes[len(self.values) :]
            serves[[own is ops.SKIPPED for own in self.values]] = True
        return np.asarray(serves[self.codes])


def evaluate(exprs: Sequence[Expr], rows: Array) -> list[Column]:
    def on_leaf(expr: Expr) -> Column:
        codes, values = ops.number_values(expr.values)
        return Column(codes.take(np.zeros(len(rows), int) if expr.variable is None else rows[:, expr.variable]), values)

    if len(rows) > 4096 and len(rows) * sum(1 for _ in postorder(exprs)) > _ENTRIES_AT_ONCE:
        return list(map(stacked, *(evaluate(exprs, half) for half in np.array_split(rows, 2))))
    return interpret(exprs, on_leaf, lambda op, columns: reduce(lambda a, b: _combine(op, a, b), columns))


def on_own_states(expr: Expr, sizes: Sequence[int]) -> Column:
    """Its value on every state of the variables that it reads, the last changing fastest."""
    local = substitute([expr], {own: (place, range(sizes[own])) for place, own in enumerate(expr.variables)})
    return evaluate(local, all_states([sizes[own] for own in expr.variables]))[0]


def holds(condition: Expr, rows: Array) -> Array:
    return evaluate([condition], rows)[0].is_true()


def any_rejects(exprs: Sequence[Expr], rows: Array, others: Array) -> Array:
    """For each row, whether the row of `others` beside it changes one of these labels."""
    changed = np.zeros(len(rows), dtype=bool)
    for expr, (codes, values) in zip(exprs, evaluate(exprs, np.concatenate([rows, others])), strict=True):
        true, read = codes[: len(rows)], codes[len(rows) :]
        changed |= Column(true, values).rejects(Column(read, values)) if expr.range.sets else true != read
    return changed


def group_by(exprs: Sequence[Expr], rows: Array) -> Array:
    """A number for each row, which rows share where every expression agrees."""
    codes = [column.codes for column in evaluate(exprs, rows)]
    return group_rows(np.column_stack([np.zeros(len(rows), dtype=np.intp), *codes]))[1]


def _combine(op: Operator, left: Column, right: Column) -> Column:
    possible_pairs = len(left.values) * len(right.values)
    if possible_pairs <= _CACHED_PAIRS:
        table, values = ops.outcome_table(op, left.values, right.values)
        return Column(table.take(left.codes * len(right.values) + right.codes), values)
    pairs, position = renumber(left.codes * len(right.values) + right.codes, possible_pairs)
    codes, values = ops.outcomes(op, left.values, right.values, pairs)
    return Column(codes[position], values)


def stacked(top: Column, bottom: Column) -> Column:
    """The rows of one column, then those of the other."""
    codes, values = ops.number_values(top.values + bottom.values)
    return Column(codes[np.concatenate([top.codes, bottom.codes + len(top.values)])], values)

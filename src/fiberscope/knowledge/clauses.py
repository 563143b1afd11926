"""From conditions to clauses: each operator becomes a gate over one-hot values."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from fiberscope.clock import check_time
from fiberscope.errors import TooLarge
from fiberscope.knowledge import operators as ops
from fiberscope.knowledge.algebra import conjuncts, stage_comparisons
from fiberscope.knowledge.expression import Expr, interpret
from fiberscope.knowledge.operators import Operator, Value
from fiberscope.solvers.formula import ALWAYS, Formula

_MOST_PAIRS = 1_000_000


class _Signal(NamedTuple):
    """Exactly one of the literals is true, and tells which value an expression has."""

    values: tuple[Value, ...]
    literals: Sequence[int]

    def literal_of_truth(self) -> int:
        return self.literals[self.values.index(1)] if 1 in self.values else -ALWAYS


class Circuit:
    """The clauses that say a condition holds, made once and then copied onto any inputs."""

    def __init__(self, condition: Expr, sizes: Sequence[int]) -> None:
        self.variables = condition.variables
        self._formula = formula = Formula()
        self._inputs = {variable: formula.new_variables(sizes[variable]) for variable in self.variables}
        self._first_gate = formula.variables + 1
        self._pairs = 0
        required = conjuncts(stage_comparisons(condition, wider_than=0))
        clauses = [part.operands if part.op is ops.ANY else (part,) for part in required]
        parts = [part for clause in clauses for part in clause]
        signals = dict(zip(parts, interpret(parts, self._leaf, self._node), strict=True))
        for clause in clauses:
            formula.add([signals[part].literal_of_truth() for part in clause])

    def __len__(self) -> int:
        return len(self._formula.clauses)

    def copy_into(self, formula: Formula, inputs: Mapping[int, Sequence[int]]) -> None:
        """`inputs` holds, for each variable, a literal per value, of which exactly one is true."""
        check_time()
        renamed = [ALWAYS, *(literal for variable in self.variables for literal in inputs[variable])]
        renamed += formula.new_variables(self._formula.variables + 1 - self._first_gate)
        rename = [0, *renamed, *(-literal for literal in reversed(renamed))].__getitem__  # negative indices wrap
        formula.clauses += [list(map(rename, clause)) for clause in self._formula.clauses]

    def _leaf(self, expr: Expr) -> _Signal:
        if expr.variable is None:
            return _Signal(expr.values, [ALWAYS])
        literals = self._inputs[expr.variable]
        return self._gate(ops.OTHERWISE, _Signal(expr.values, literals), _Signal((ops.SKIPPED,), [ALWAYS]))

    def _node(self, op: Operator, operands: list[_Signal]) -> _Signal:
        if op not in (ops.ALL, ops.ANY):
            return reduce(lambda left, right: self._gate(op, left, right), operands)
        sign = 1 if op is ops.ANY else -1
        result = sign * self._formula.any_of([sign * operand.literal_of_truth() for operand in operands])
        return _Signal((0, 1), [-result, result])

    def _gate(self, op: Operator, left: _Signal, right: _Signal) -> _Signal:
        self._pairs += len(left.values) * len(right.values)
        if self._pairs > _MOST_PAIRS:
            raise TooLarge
        values, pattern = _gate_pattern(op, left.values, right.values)
        for this, other in ((left, right), (right, left)):
            if len(other.values) == 1 and len(values) == len(this.values):
                return _Signal(values, this.literals)  # only a renaming
        outputs = self._formula.one_of(len(values))
        add = self._formula.add
        for given, (usual, exceptions) in zip(left.literals, pattern, strict=True):
            add([-given, outputs[usual], *(right.literals[column] for column, _ in exceptions)])
            for column, outcome in exceptions:
                add([-given, -right.literals[column], outputs[outcome]])
        if len(right.values) == 1:
            for outcome, output in enumerate(outputs):
                add([-output, *(given for given, row in zip(left.literals, pattern, strict=True) if row[0] == outcome)])
        return _Signal(values, outputs)


@lru_cache(maxsize=256)
def _gate_pattern(
    op: Operator, lefts: tuple[Value, ...], rights: tuple[Value, ...]
) -> tuple[tuple[Value, ...], list[tuple[int, list[tuple[int, int]]]]]:
    """The outcomes and, for each left value, its commonest outcome and the (right value, outcome) exceptions."""
    table, values = ops.outcome_table(op, lefts, rights)
    pattern = []
    for row in table:
        usual = int(np.bincount(row).argmax())
        pattern.append((usual, [(column, outcome) for column, outcome in enumerate(row.tolist()) if outcome != usual]))
    return values, pattern

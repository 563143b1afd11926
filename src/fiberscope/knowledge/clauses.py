"""From conditions to clauses."""

from collections.abc import Mapping, Sequence

from fiberscope.clock import check_time
from fiberscope.knowledge import operators as ops
from fiberscope.knowledge.algebra import conjuncts, stage_comparisons
from fiberscope.knowledge.expression import Expr, interpret
from fiberscope.knowledge.gates import Gates
from fiberscope.solvers.formula import ALWAYS, Formula


class Circuit:
    """The clauses that say a condition holds, made once and then copied onto any inputs."""

    def __init__(self, condition: Expr, sizes: Sequence[int]) -> None:
        self.variables = condition.variables
        self._formula = formula = Formula()
        inputs = {variable: formula.new_variables(sizes[variable]) for variable in self.variables}
        self._first_gate = formula.variables + 1
        gates = Gates(formula, inputs)
        required = conjuncts(stage_comparisons(condition, wider_than=0))
        clauses = [part.operands if part.op is ops.ANY else (part,) for part in required]
        parts = [part for clause in clauses for part in clause]
        signals = dict(zip(parts, interpret(parts, gates.leaf, gates.node), strict=True))
        for clause in clauses:
            formula.add([gates.truth(signals[part]) for part in clause])

    def copy_into(self, formula: Formula, inputs: Mapping[int, Sequence[int]], unless: Sequence[int] = ()) -> None:
        """`inputs` has for each variable a literal per value, exactly one of them true, `unless` one of these is."""
        check_time()
        renamed = [ALWAYS, *(literal for variable in self.variables for literal in inputs[variable])]
        renamed += formula.new_variables(self._formula.variables + 1 - self._first_gate)
        rename = [0, *renamed, *(-literal for literal in reversed(renamed))].__getitem__  # negative indices wrap
        formula.clauses += [[*map(rename, clause), *unless] for clause in self._formula.clauses]

"""From conditions to clauses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fiberscope.logic.cnf.gates import Gates
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import conjuncts, stage_comparisons
from fiberscope.logic.expressions.expression import Expr, interpret
from fiberscope.logic.solvers.formula import ALWAYS, Formula
from fiberscope.util.clock import check_time


@dataclass(eq=False)
class _Port:
    """An input with the gates and clauses that concern it alone, such as its thresholds. Copies can share these."""

    literals: list[int]  # of its values, then of its gates
    gates: list[list[int]] = field(default_factory=list)  # the operands of each
    clauses: list[list[int]] = field(default_factory=list)

    def copy_into(self, formula: Formula, inputs: Sequence[int], unless: Sequence[int]) -> Sequence[int]:
        if not (self.gates or self.clauses):
            return inputs
        if (key := (self, *inputs, *unless)) not in formula.shared:
            renamed = dict(zip(self.literals, inputs, strict=False))

            def rename(literals: list[int]) -> list[int]:
                return [renamed[literal] if literal > 0 else -renamed[-literal] for literal in literals]

            for gate, operands in zip(self.literals[len(inputs) :], self.gates, strict=True):
                if (own := tuple(rename(operands))) not in formula.shared:
                    formula.shared[own] = [formula.any_of(own)]
                (renamed[gate],) = formula.shared[own]
            formula.clauses += [[*rename(clause), *unless] for clause in self.clauses]
            formula.shared[key] = list(renamed.values())
        return formula.shared[key]


class _Template(Formula):
    """Leaves the gates on a single input to that input's port."""

    def __init__(self) -> None:
        super().__init__()
        self.ports: dict[int, _Port] = {}  # by each of their literals

    def new_port(self, size: int) -> _Port:
        port = _Port(list(self.new_variables(size)))
        self.ports |= dict.fromkeys(port.literals, port)
        return port

    def port_of(self, literals: Sequence[int]) -> _Port | None:
        port = self.ports.get(abs(literals[0])) if literals else None
        return port if port and all(self.ports.get(abs(literal)) is port for literal in literals) else None

    def any_of(self, literals: Sequence[int]) -> int:
        literals = [literal for literal in literals if literal != -ALWAYS]
        if len(literals) <= 1 or (port := self.port_of(literals)) is None:
            return super().any_of(literals)
        (gate,) = self.new_variables(1)
        port.literals.append(gate)
        port.gates.append(literals)
        self.ports[gate] = port
        return gate


class Circuit:
    """The clauses that say a condition holds, made once and then copied onto any inputs."""

    def __init__(self, condition: Expr, sizes: Sequence[int]) -> None:
        self.variables = condition.variables
        template = _Template()
        self._ports = {variable: template.new_port(sizes[variable]) for variable in self.variables}
        gates = Gates(template, {variable: port.literals[:] for variable, port in self._ports.items()})
        required = conjuncts(stage_comparisons(condition, wider_than=0))
        clauses = [part.operands if part.op is ops.ANY else (part,) for part in required]
        parts = [part for clause in clauses for part in clause]
        signals = dict(zip(parts, interpret(parts, gates.leaf, gates.node), strict=True))
        for clause in clauses:
            template.add([gates.truth(signals[part]) for part in clause])

        inner = [gate for gate in range(ALWAYS + 1, template.variables + 1) if gate not in template.ports]
        order = [ALWAYS, *(literal for port in self._ports.values() for literal in port.literals), *inner]
        number = {sign * old: sign * new for new, old in enumerate(order, 1) for sign in (1, -1)}.__getitem__
        self._inner_gates, self._clauses = len(inner), []
        for literals in template.clauses:
            if port := template.port_of(literals):
                port.clauses.append(literals)
            else:
                self._clauses.append(list(map(number, literals)))

    def copy_into(self, formula: Formula, inputs: Mapping[int, Sequence[int]], unless: Sequence[int] = ()) -> None:
        """`inputs` has for each variable a literal per value, exactly one of them true, `unless` one of these is."""
        check_time()
        renamed = [ALWAYS]
        for variable, port in self._ports.items():
            renamed += port.copy_into(formula, inputs[variable], unless)
        renamed += formula.new_variables(self._inner_gates)
        rename = [0, *renamed, *(-literal for literal in reversed(renamed))].__getitem__  # negative indices wrap
        formula.clauses += [[*map(rename, clause), *unless] for clause in self._clauses]

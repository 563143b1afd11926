"""Unification and arithmetic on terms that hold unknowns. A proof collects the conditions under which it holds."""

import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

_LONGEST_TEXT = 20_000
_LARGEST = 10**100  # of the operands that are computed with at once

_EXACT = {"+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv, "mod": operator.mod}
_FUNCTIONS = {
    **{(sign, 2): f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "//")},
    **{(name, 2): f"{name}({{}}, {{}})" for name in ("min", "max")},
    ("mod", 2): "({} % {})",
    ("-", 1): "(-{})",
    ("abs", 1): "abs({})",
    ("float", 1): "{}",
}
TESTS = {
    "<": ("<", operator.lt),
    ">": (">", operator.gt),
    "=<": ("<=", operator.le),
    ">=": (">=", operator.ge),
    "=:=": ("==", operator.eq),
    "=\\=": ("!=", operator.ne),
}


class Unsupported(Exception):
    """The program needs ProbLog's own engine."""


@dataclass(frozen=True)
class Unknown:
    """A value that depends on the state. Its text names a variable by its number, between two null characters."""

    text: str
    is_float: bool = False  # ProbLog rounds it, so it may be an answer but is never tested
    values: tuple[Any, ...] = ()  # of a variable itself


class LogicVariable(NamedTuple):
    name: str
    use: int


class Proof(NamedTuple):
    """Terms are ints, unknowns, variables, and plain tuples of a functor and its arguments."""

    bindings: dict[Any, Any]
    conditions: tuple[str, ...]

    def resolve(self, term: Any) -> Any:
        while isinstance(term, LogicVariable | Unknown) and term in self.bindings:
            term = self.bindings[term]
        return term

    def assuming(self, *conditions: str) -> "Proof":
        return Proof(self.bindings, (*self.conditions, *conditions))

    def is_ground(self, term: Any) -> bool:
        term = self.resolve(term)
        return all(map(self.is_ground, term[1:])) if type(term) is tuple else not isinstance(term, LogicVariable)


def unify(left: Any, right: Any, proof: Proof) -> Proof | None:
    left, right = sorted(map(proof.resolve, (left, right)), key=_most_open_first)
    if isinstance(left, LogicVariable):
        return proof if left == right else Proof(proof.bindings | {left: right}, proof.conditions)
    if isinstance(left, Unknown):
        return _unify_unknown(left, right, proof)
    if isinstance(left, int) or isinstance(right, int) or left[0] != right[0] or len(left) != len(right):
        return proof if left == right else None
    after: Proof | None = proof
    for first, second in zip(left[1:], right[1:], strict=True):
        after = after and unify(first, second, after)
    return after


def _most_open_first(term: Any) -> tuple[bool, bool]:
    return type(term) is not LogicVariable, type(term) is not Unknown


def _unify_unknown(unknown: Unknown, other: Any, proof: Proof) -> Proof | None:
    if isinstance(other, Unknown):
        if _exact(unknown) == _exact(other):
            return proof
        return proof.assuming(f"{unknown.text} == {other.text}")
    is_possible = other in unknown.values if unknown.values else isinstance(other, int)
    if not is_possible:
        return None
    return Proof(proof.bindings | {_exact(unknown): other}, (*proof.conditions, f"{unknown.text} == {text_of(other)}"))


def evaluate(term: Any, proof: Proof) -> tuple[Any, Proof]:
    """A division by zero makes the proof fail."""
    term = proof.resolve(term)
    if isinstance(term, int) or (isinstance(term, Unknown) and all(isinstance(value, int) for value in term.values)):
        return term, proof
    if type(term) is not tuple or (term[0], len(term) - 1) not in _FUNCTIONS:
        raise Unsupported
    name, operands = term[0], []
    for part in term[1:]:
        operand, proof = evaluate(part, proof)
        operands.append(_exact(operand) if name in ("//", "mod") else operand)
    if name in ("/", "//", "mod") and (operands[1] == 0 or isinstance(operands[1], Unknown)):
        if operands[1] == 0:
            raise Unsupported
        proof = proof.assuming(f"{text_of(_exact(operands[1]))} != 0")
    return _applied(name, operands), proof


def _applied(name: str, operands: list[Any]) -> Any:
    """The number if it is known and small, and else the text of the expression."""
    if name in _EXACT and all(isinstance(operand, int) and abs(operand) < _LARGEST for operand in operands):
        return -operands[0] if len(operands) == 1 else _EXACT[name](*operands)
    if name == "+" and 0 in operands:
        return operands[1] if operands[0] == 0 else operands[0]
    if len(text := _FUNCTIONS[name, len(operands)].format(*map(text_of, operands))) > _LONGEST_TEXT:
        raise Unsupported
    return Unknown(text, name in ("/", "float") or any(getattr(part, "is_float", False) for part in operands))


def compare(sign: str, left: Any, right: Any, proof: Proof) -> Proof | None:
    left, proof = evaluate(left, proof)
    right, proof = evaluate(right, proof)
    written, holds = TESTS[sign]
    if isinstance(left, int) and isinstance(right, int):
        return proof if holds(left, right) else None
    return proof.assuming(f"{text_of(_exact(left))} {written} {text_of(_exact(right))}")


def _exact(term: Any) -> Any:
    if isinstance(term, Unknown) and term.is_float:
        raise Unsupported
    return term


def text_of(term: Any) -> str:
    if isinstance(term, Unknown | int):
        return term.text if isinstance(term, Unknown) else f"({term})"
    if type(term) is not tuple or len(term) > 1:
        raise Unsupported
    return repr(term[0])

"""Unfolds a query with the networks' outputs left as unknowns, so that arithmetic on them is never enumerated.

Grounding a sum of two four-digit numbers takes a hundred million proofs, and unfolding it takes one. This covers
plain clauses and arithmetic. On anything else it gives up, and ProbLog grounds the program.
"""

import ast
import operator
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from problog.logic import Clause, Constant, Not, Term, Var, unquote

from fiberscope.formats.programs.answers import label_of
from fiberscope.formats.programs.program import NETWORK, Program, Query
from fiberscope.formats.programs.readings import Readings, value_of

_MOST_STEPS, _MOST_PROOFS, _LONGEST_TEXT, _LARGEST = 20_000, 300, 20_000, 10**100

_EXACT = {"+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv, "mod": operator.mod}
_FUNCTIONS = {
    **{(sign, 2): f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "/", "//")},
    **{(name, 2): f"{name}({{}}, {{}})" for name in ("min", "max")},
    ("mod", 2): "({} % {})",
    ("-", 1): "(-{})",
    ("abs", 1): "abs({})",
    ("float", 1): "{}",
}
_TESTS = {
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
    """A value that depends on the state. Its text names a reading by its number, between two null characters."""

    text: str
    is_float: bool = False  # ProbLog rounds it, so it may be an answer but is never tested
    values: tuple[Any, ...] = ()  # of a reading itself


class Variable(NamedTuple):
    name: str
    use: int


class Proof(NamedTuple):
    """Terms are ints, unknowns, variables, and plain tuples of a functor and its arguments."""

    bindings: dict[Any, Any]
    conditions: tuple[str, ...]

    def resolve(self, term: Any) -> Any:
        while isinstance(term, Variable | Unknown) and term in self.bindings:
            term = self.bindings[term]
        return term

    def assuming(self, *conditions: str) -> "Proof":
        return Proof(self.bindings, (*self.conditions, *conditions))

    def is_ground(self, term: Any) -> bool:
        term = self.resolve(term)
        return all(map(self.is_ground, term[1:])) if type(term) is tuple else not isinstance(term, Variable)


def unfold(program: Program) -> dict[str, Any]:
    """The arguments of `Task`. Raises Unsupported."""
    unfolding = _Unfolding(program)
    cases = [unfolding.cases(query) for query in program.queries]
    declared, names = unfolding.readings.declare()

    def named(text: str) -> str:
        try:
            return ast.unparse(ast.parse(re.sub("\0(\\d+)\0", lambda found: names[int(found[1])], text), mode="eval"))
        except (SyntaxError, MemoryError):  # too many brackets
            raise Unsupported from None

    labels = {
        query.name: label_of(query, [(named(condition), named(answer)) for condition, answer in own], declared)
        for query, own in zip(program.queries, cases, strict=True)
    }
    return declared | {"labels": labels}


class _Unfolding:
    def __init__(self, program: Program) -> None:
        self._networks, self.readings = program.networks, Readings(program)
        self._uses, self._steps = count(), count()
        self._clauses = defaultdict(list)
        for clause in program.clauses:
            head, body = (clause.head, clause.body) if isinstance(clause, Clause) else (clause, Term("true"))
            self._clauses[unquote(str(head.functor)), head.arity].append((head, body))

    def cases(self, query: Query) -> list[tuple[str, str]]:
        goal, cases = self._copy(query.head, next(self._uses)), []
        for proof in self._prove(goal, Proof({}, ())):
            answers = ", ".join(_text(proof.resolve(part)) for part in goal[1:])
            cases.append((" and ".join(proof.conditions) or "True", answers if len(goal) == 2 else f"[{answers}]"))
            if len(cases) > _MOST_PROOFS:
                raise Unsupported
        return cases

    def _copy(self, term: Any, use: int) -> Any:
        if isinstance(term, Var):
            return Variable(term.name, next(self._uses) if term.name == "_" else use)
        if isinstance(term, Constant) and isinstance(term.value, int | float):
            if isinstance(value := value_of(term), str):  # infinity
                raise Unsupported
            return value if isinstance(term.value, int) else Unknown(f"({value})", is_float=True)
        functor = "\\+" if isinstance(term, Not) else unquote(str(term.functor))
        return (functor, *(self._copy(part, use) for part in term.args))

    def _prove(self, goal: Any, start: Proof) -> Iterator[Proof]:
        stack: list[tuple[tuple[Any, ...], Proof]] = [((goal,), start)]
        while stack:
            goals, proof = stack.pop()
            if not goals:
                yield proof
                continue
            ways = list(self._step(proof.resolve(goals[0]), proof))
            stack += [((*first, *goals[1:]), after) for first, after in reversed(ways) if after is not None]

    def _step(self, goal: Any, proof: Proof) -> Iterator[tuple[tuple[Any, ...], Proof | None]]:
        """Each way to go on: the goals that come first, and the proof so far, or None if it fails."""
        if type(goal) is not tuple or next(self._steps) > _MOST_STEPS:
            raise Unsupported
        if (goal[0], len(goal) - 1) in self._clauses:
            for head, body in self._clauses[goal[0], len(goal) - 1]:
                if next(self._steps) > _MOST_STEPS:
                    raise Unsupported
                if after := _unify(goal, self._copy(head, use := next(self._uses)), proof):
                    yield (self._copy(body, use),), after
        elif goal[0] in (",", ";") and len(goal) == 3:
            yield from [(goal[1:], proof)] if goal[0] == "," else [((part,), proof) for part in goal[1:]]
        else:
            yield (), self._built_in(goal, proof)

    def _built_in(self, goal: tuple[Any, ...], proof: Proof) -> Proof | None:
        match goal:
            case ("true",) | ("fail",) | ("false",):
                return proof if goal == ("true",) else None
            case ("=", left, right):
                return _unify(left, right, proof)
            case ("==" | "\\==", left, right) if proof.is_ground(goal):
                return self._built_in(("=" if goal[0] == "==" else "\\=", left, right), proof)
            case ("\\=", left, right):
                return self._built_in(("\\+", ("=", left, right)), proof)
            case ("\\+", inner):
                ways = [" and ".join(found.conditions) for found in self._prove(inner, Proof(proof.bindings, ()))]
                return proof.assuming(*(f"not ({way})" for way in dict.fromkeys(ways))) if all(ways) else None
            case ("var" | "nonvar", term):
                return proof if isinstance(proof.resolve(term), Variable) == (goal[0] == "var") else None
            case ("ground", term):
                return proof if proof.is_ground(term) else None
            case ("is", result, formula):
                value, proof = _evaluate(formula, proof)
                return _unify(result, value, proof)
            case (sign, left, right) if sign in _TESTS:
                left, proof = _evaluate(left, proof)
                right, proof = _evaluate(right, proof)
                if isinstance(left, int) and isinstance(right, int):
                    return proof if _TESTS[sign][1](left, right) else None
                return proof.assuming(f"{_text(_exact(left))} {_TESTS[sign][0]} {_text(_exact(right))}")
            case (name, (network,), inputs, output) if name == NETWORK:
                number = self.readings.number(network, _problog_term(inputs, proof))
                values = tuple(self._copy(value, 0) for value in self._networks[network].domain)
                if not all(isinstance(value, int) or (type(value) is tuple and len(value) == 1) for value in values):
                    raise Unsupported
                return _unify(output, Unknown(f"\0{number}\0", values=values), proof)
        raise Unsupported


def _unify(left: Any, right: Any, proof: Proof) -> Proof | None:
    left, right = sorted(
        map(proof.resolve, (left, right)), key=lambda t: (type(t) is not Variable, type(t) is not Unknown)
    )
    if isinstance(left, Variable):
        return proof if left == right else Proof(proof.bindings | {left: right}, proof.conditions)
    if isinstance(left, Unknown):
        if not isinstance(right, Unknown) and not (right in left.values if left.values else isinstance(right, int)):
            return None
        if _exact(left) == _exact(right):
            return proof
        known = {} if isinstance(right, Unknown) else {left: right}
        return Proof(proof.bindings | known, (*proof.conditions, f"{left.text} == {_text(right)}"))
    if isinstance(left, int) or isinstance(right, int) or left[0] != right[0] or len(left) != len(right):
        return proof if left == right else None
    after: Proof | None = proof
    for first, second in zip(left[1:], right[1:], strict=True):
        after = after and _unify(first, second, after)
    return after


def _evaluate(term: Any, proof: Proof) -> tuple[Any, Proof]:
    """A division by zero makes the proof fail."""
    term = proof.resolve(term)
    if isinstance(term, int) or (isinstance(term, Unknown) and all(isinstance(value, int) for value in term.values)):
        return term, proof
    if type(term) is not tuple or (term[0], len(term) - 1) not in _FUNCTIONS:
        raise Unsupported
    name, operands = term[0], []
    for part in term[1:]:
        operand, proof = _evaluate(part, proof)
        operands.append(_exact(operand) if name in ("//", "mod") else operand)
    if name in ("/", "//", "mod") and (operands[1] == 0 or isinstance(operands[1], Unknown)):
        if operands[1] == 0:
            raise Unsupported
        proof = proof.assuming(f"{_text(_exact(operands[1]))} != 0")
    if name in _EXACT and all(isinstance(operand, int) and abs(operand) < _LARGEST for operand in operands):
        return _EXACT[name](*[0, *operands][-2:]), proof
    if name == "+" and 0 in operands:
        return operands[operands[0] == 0], proof
    if len(text := _FUNCTIONS[name, len(operands)].format(*map(_text, operands))) > _LONGEST_TEXT:
        raise Unsupported
    return Unknown(text, name in ("/", "float") or any(getattr(part, "is_float", False) for part in operands)), proof


def _exact(term: Any) -> Any:
    if isinstance(term, Unknown) and term.is_float:
        raise Unsupported
    return term


def _text(term: Any) -> str:
    if isinstance(term, Unknown | int):
        return term.text if isinstance(term, Unknown) else f"({term})"
    if type(term) is not tuple or len(term) > 1:
        raise Unsupported
    return repr(term[0])


def _problog_term(term: Any, proof: Proof) -> Any:
    term = proof.resolve(term)
    if isinstance(term, Variable | Unknown):
        raise Unsupported
    return (
        Constant(term) if isinstance(term, int) else Term(term[0], *(_problog_term(part, proof) for part in term[1:]))
    )

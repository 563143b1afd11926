"""Unfolds a query with the networks' outputs left as unknowns, so that arithmetic on them is never enumerated.

Grounding a sum of two four-digit numbers takes a hundred million proofs, and unfolding it takes one. This covers
plain clauses and arithmetic. On anything else it gives up, and ProbLog grounds the program.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, count
from typing import Any

from problog.logic import Constant, Not, Term, Var, unquote

from fiberscope.formats.programs.cases import label_of_cases
from fiberscope.formats.programs.labels import LabelSource
from fiberscope.formats.programs.outcomes import unanswered
from fiberscope.formats.programs.prolog.program import KNOWN, NETWORK, Program, parts_of
from fiberscope.formats.programs.prolog.proofs import (
    TESTS,
    LogicVariable,
    Proof,
    Unknown,
    Unsupported,
    compare,
    evaluate,
    text_of,
    unify,
)
from fiberscope.formats.programs.prolog.queries import Query
from fiberscope.formats.programs.prolog.readings import ReadingNumbers
from fiberscope.formats.programs.prolog.terms import value_of
from fiberscope.formats.programs.variables import StateSpace
from fiberscope.task.rules import Rules

_MOST_STEPS = 20_000
_MOST_PROOFS = 300


def unfold(
    program: Program, queries: Sequence[Query], readings: ReadingNumbers
) -> tuple[StateSpace, dict[str, LabelSource]]:
    """The labels. Raises Unsupported."""
    unfolding = _Unfolding(program, queries, readings)
    found = [unfolding.proofs(query) for query in queries]
    space = readings.variables.declare()
    rules = Rules(space.concepts, {}, None, {})
    return space, {
        query.question.name: _label(query, own, rules, space) for query, own in zip(queries, found, strict=True)
    }


def _label(query: Query, proofs: Sequence[tuple[Proof, str]], rules: Rules, space: StateSpace) -> LabelSource:
    def named(text: str) -> str:
        with_names = re.sub("\0(\\d+)\0", lambda found: space.name_of(int(found[1])), text)
        try:
            return ast.unparse(ast.parse(with_names, mode="eval"))  # drops the needless brackets
        except (SyntaxError, MemoryError):  # too many brackets
            raise Unsupported from None

    cases = [(named(" and ".join(proof.conditions) or "True"), named(answer)) for proof, answer in proofs]
    if query.question.is_yes_or_no:
        return " or ".join(dict.fromkeys(f"({condition})" for condition, _ in cases)) or "False"
    if not cases:
        raise unanswered(query.question)
    label = label_of_cases(cases, rules, space, _are_exclusive([proof for proof, _ in proofs]))
    if label is None:  # several answers on one state
        raise Unsupported
    return label


def _are_exclusive(proofs: Sequence[Proof]) -> bool:
    """Whether every two of them give some unknown different values."""
    fixed = [{key: value for key, value in proof.bindings.items() if isinstance(key, Unknown)} for proof in proofs]
    return all(
        any(first[key] != second[key] for key in first.keys() & second.keys())
        for first, second in combinations(fixed, 2)
    )


class _Unfolding:
    def __init__(self, program: Program, queries: Sequence[Query], readings: ReadingNumbers) -> None:
        self._readings = readings
        self._uses, self._steps = count(), count()
        self._random = {_predicate(head) for clause in program.random_clauses for head in parts_of(clause)[0]}
        self._clauses = defaultdict(list)
        for head, body in (*program.clauses, *((query.head, query.body) for query in queries)):
            self._clauses[_predicate(head)].append((head, Term("true") if body is None else body))

    def proofs(self, query: Query) -> list[tuple[Proof, str]]:
        """Each with its answer."""
        goal, found = self._copy(query.head, next(self._uses)), []
        for proof in self._prove(goal, Proof({}, ())):
            parts = [proof.resolve(part) for part in goal[1:]]
            self._readings.check_answer(_problog_term(part, proof) for part in parts if type(part) is tuple)
            answers = ", ".join(map(text_of, parts))
            found.append((proof, answers if len(parts) == 1 else f"[{answers}]"))
            if len(found) > _MOST_PROOFS:
                raise Unsupported
        return found

    def _copy(self, term: Any, use: int) -> Any:
        if isinstance(term, Var):
            return LogicVariable(term.name, next(self._uses) if term.name == "_" else use)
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
        if type(goal) is not tuple or (goal[0], len(goal) - 1) in self._random or next(self._steps) > _MOST_STEPS:
            raise Unsupported
        if (goal[0], len(goal) - 1) in self._clauses:
            for head, body in self._clauses[goal[0], len(goal) - 1]:
                if next(self._steps) > _MOST_STEPS:
                    raise Unsupported
                if after := unify(goal, self._copy(head, use := next(self._uses)), proof):
                    yield (self._copy(body, use),), after
        elif goal[0] == "," and len(goal) == 3:
            yield goal[1:], proof
        elif goal[0] == ";" and len(goal) == 3:
            yield from (((part,), proof) for part in goal[1:])
        else:
            yield (), self._built_in(goal, proof)

    def _built_in(self, goal: tuple[Any, ...], proof: Proof) -> Proof | None:
        match goal:
            case ("true",) | ("fail",) | ("false",):
                return proof if goal == ("true",) else None
            case ("=", left, right):
                return unify(left, right, proof)
            case ("==" | "\\==", left, right) if proof.is_ground(goal):
                return self._built_in(("=" if goal[0] == "==" else "\\=", left, right), proof)
            case ("\\=", left, right):
                return self._built_in(("\\+", ("=", left, right)), proof)
            case ("\\+", inner):
                ways = [" and ".join(found.conditions) for found in self._prove(inner, Proof(proof.bindings, ()))]
                return proof.assuming(*(f"not ({way})" for way in dict.fromkeys(ways))) if all(ways) else None
            case ("var" | "nonvar", term):
                return proof if isinstance(proof.resolve(term), LogicVariable) == (goal[0] == "var") else None
            case ("ground", term):
                return proof if proof.is_ground(term) else None
            case ("is", result, formula):
                value, proof = evaluate(formula, proof)
                return unify(result, value, proof)
            case (sign, left, right) if sign in TESTS:
                return compare(sign, left, right, proof)
            case (name, (network,), inputs, output) if name == NETWORK:
                variable = self._readings.number(network, _problog_term(inputs, proof))
                return unify(output, self._unknown(variable, self._readings.networks[network].domain), proof)
            case (name, (given,), output) if name == KNOWN:
                variable, domain = self._readings.known[given], self._readings.known_terms[given]
                return unify(output, self._unknown(variable, domain), proof)
        raise Unsupported

    def _unknown(self, variable: int, domain: Sequence[Any]) -> Unknown:
        values = tuple(self._copy(value, 0) for value in domain)
        if not all(isinstance(value, int) or (type(value) is tuple and len(value) == 1) for value in values):
            raise Unsupported
        return Unknown(f"\0{variable}\0", values=values)


def _predicate(head: Any) -> tuple[str, int]:
    return unquote(str(head.functor)), head.arity


def _problog_term(term: Any, proof: Proof) -> Any:
    term = proof.resolve(term)
    if isinstance(term, LogicVariable | Unknown):
        raise Unsupported
    if isinstance(term, int):
        return Constant(term)
    return Term(term[0], *(_problog_term(part, proof) for part in term[1:]))

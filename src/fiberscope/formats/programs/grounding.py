"""Grounds the queries with ProbLog's engine, and turns the ground formula into labels."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cache, partial, reduce
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import problog
from problog import logic
from problog.clausedb import ClauseDB
from problog.engine import DefaultEngine
from problog.engine_stack import SimpleProbabilisticBuiltIn
from problog.engine_unify import UnifyError, unify_value
from problog.formula import LogicDAG, LogicFormula
from problog.logic import Clause, Term, unquote
from problog.program import SimpleProgram

from fiberscope.formats.programs.answers import label_of, refuse_ambiguous, refuse_unanswered
from fiberscope.formats.programs.program import LIBRARIES, NETWORK, REFUSE, Program, Query, problog_errors
from fiberscope.formats.programs.readings import Readings, value_of
from fiberscope.logic.expressions.operators import UNDEFINED, Value
from fiberscope.logic.expressions.ranges import MAX_BITS
from fiberscope.logic.expressions.tabulate import MAX_CALLS, diagram_over
from fiberscope.task.concepts import Concepts, declare_concepts
from fiberscope.task.tabulated import write_tabulated
from fiberscope.util.arrays import strides
from fiberscope.util.errors import TaskError, listing

_NOT_DETERMINISTIC = ("sample_uniform1", "subquery", "subquery_in_scope", "possible", "cmd_args")
_MOST_MASK_BITS = 8 * 10**9

Answers = list[tuple[Value, int]]  # each with its node: 0 is true, and a negative one is a negation


def ground(program: Program) -> dict[str, Any]:
    """The arguments of `Task`. It changes the problog package for good, so it is for a process of its own."""
    _confine_problog()
    readings = Readings(program)
    with problog_errors():
        formula = _formula(program, readings)
    declared, names = readings.declare()
    concepts = declare_concepts(declared["concepts"])
    positions = concepts.select(names)
    answers = [(query, _answers(query, formula)) for query in program.queries]
    states = math.prod(concepts.sizes)
    if states <= MAX_CALLS and states * len(formula) <= _MOST_MASK_BITS:
        masks = _masks(formula, concepts, positions)
        return declared | {"labels": {query.name: _tabulated(query, own, masks, concepts) for query, own in answers}}
    prefix = "_" * max(len(name) - len(name.lstrip("_")) for name in names) + "_node"

    def literal(node: int) -> str:
        return f"{prefix}{node}" if node > 0 else f"not {prefix}{-node}" if node else "True"

    declared["define"] = {}
    for key, node, kind in formula:
        if kind == "atom":
            concept = concepts[positions[node.identifier[0]]]
            rule = f"{concept.name} == {_literal(concept.values[node.identifier[1]])}"
        else:
            rule = (" and " if kind == "conj" else " or ").join(map(literal, node.children))
        declared["define"][literal(key)] = rule
    cases = [(query, [(literal(node), _literal(value)) for value, node in own]) for query, own in answers]
    return declared | {"labels": {query.name: label_of(query, own, declared) for query, own in cases}}


def _formula(program: Program, readings: Readings) -> Any:
    def network(name: Any, inputs: Any, output: Any, target: Any, **_: Any) -> list[tuple[Any, int]]:
        number, results = readings.number(unquote(str(name)), inputs), []
        for place, value in enumerate(program.networks[unquote(str(name))].domain):
            try:
                unify_value(output, value, {})
            except UnifyError:
                continue
            results.append(((name, inputs, value), target.add_atom((number, place), 0.5)))
        return results

    engine = DefaultEngine()
    engine.add_builtin(NETWORK, 3, SimpleProbabilisticBuiltIn(network))
    engine.add_builtin(REFUSE, 1, lambda number, **_: _refuse(program.refusals[int(number)]))
    for name, _, arity in (signature.rpartition("/") for signature in list(engine.get_builtins())):
        if name in _NOT_DETERMINISTIC:
            engine.add_builtin(name, arity, partial(_refuse, f"{name}/{arity} is not deterministic knowledge"))
    clauses = SimpleProgram()
    for clause in (*program.clauses, *(Clause(Term("_directive"), library) for library in program.libraries)):
        clauses.add_clause(clause)
    database, formula = engine.prepare(clauses), LogicFormula()
    for query in program.queries:
        engine.ground(database, query.head.with_args(*[None] * query.head.arity), formula, label="query")
    return LogicDAG.create_from(formula)


def _refuse(message: str, *_: Any, **__: Any) -> NoReturn:
    raise TaskError(message)


@cache
def _confine_problog() -> None:
    """Only ProbLog's own pure libraries load. Numbers stay within the limit, and a division by zero fails."""
    resolve, folder = ClauseDB.resolve_filename, Path(problog.library_paths[0]).resolve()

    def resolve_library(database: Any, name: Any) -> str:
        path = Path(resolve(database, name) or "").resolve()
        if path.parent != folder or path.stem not in LIBRARIES:
            raise TaskError(f"{name} is not loaded: a program may use only the libraries {listing(LIBRARIES)}")
        return str(path)

    def guarded(name: str, function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int) and name in ("*", "**", "^", "<<"):
            size = max(abs(left) - 1, 0).bit_length()
            if {"*": size + right.bit_length(), "<<": size + right}.get(name, size * right) > MAX_BITS:
                raise TaskError(f"a number here exceeds the limit of {MAX_BITS:,} bits")
        try:
            return function(left, right)
        except ZeroDivisionError:
            return None

    ClauseDB.resolve_filename = resolve_library
    for (name, arity), function in logic._arithmetic_functions.items():
        if arity == 2:
            logic._arithmetic_functions[name, arity] = partial(guarded, name, function)


def _answers(query: Query, formula: Any) -> Answers:
    found = [
        (term, node) for term, node in formula.queries() if term.functor == query.head.functor and node is not None
    ]
    if not all(logic.is_ground(*term.args) for term, _ in found):
        raise TaskError(f"the query {query.goal} leaves a variable without a value")
    values = [tuple(map(value_of, term.args)) for term, _ in found]
    return [(value[0] if len(value) == 1 else value, node) for value, (_, node) in zip(values, found, strict=True)]


def _literal(value: Value) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return f"({value})" if isinstance(value, Fraction) else repr(value)


def _masks(formula: Any, concepts: Concepts, positions: Sequence[int]) -> dict[int, int]:
    """For each node, a bit for every state on which it holds."""
    states, steps = math.prod(concepts.sizes), strides(concepts.sizes)
    masks = {0: (1 << states) - 1}
    for key, node, kind in formula:
        if kind == "atom":
            concept, value = positions[node.identifier[0]], node.identifier[1]
            holds = np.arange(states) // steps[concept] % concepts.sizes[concept] == value
            masks[key] = int.from_bytes(np.packbits(holds, bitorder="little").tobytes(), "little")
        else:
            masks[key] = reduce(
                operator.and_ if kind == "conj" else operator.or_, (_mask(masks, n) for n in node.children)
            )
    return masks


def _mask(masks: Mapping[int, int], node: int) -> int:
    return masks[node] if node >= 0 else masks[0] ^ masks[-node]


def _tabulated(query: Query, answers: Answers, masks: Mapping[int, int], concepts: Concepts) -> dict[str, Any]:
    states, is_test = masks[0].bit_length(), not query.head.args
    codes, code_of = np.zeros(states, dtype=np.intp), {0 if is_test else UNDEFINED: 0}
    for value, node in answers:
        code = code_of.setdefault(1 if is_test else value, len(code_of))
        packed = np.frombuffer(_mask(masks, node).to_bytes(states // 8 + 1, "little"), dtype=np.uint8)
        holds = np.flatnonzero(np.unpackbits(packed, bitorder="little"))
        if len(clashes := holds[(codes[holds] != 0) & (codes[holds] != code)]):
            refuse_ambiguous(query, concepts, list(map(int, np.unravel_index(clashes[0], concepts.sizes))))
        codes[holds] = code
    if not is_test and not codes.any():
        refuse_unanswered(query)
    return write_tabulated(diagram_over(concepts.leaves(), codes, list(code_of)), concepts)

"""Grounds the queries with ProbLog's engine, and turns the ground formula into a circuit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from problog.engine import UnknownClause
from problog.engine_stack import SimpleProbabilisticBuiltIn
from problog.engine_unify import UnifyError, unify_value
from problog.formula import LogicDAG, LogicFormula
from problog.logic import ArithmeticError as ProbLogArithmeticError
from problog.logic import Clause, Term, is_ground, unquote
from problog.program import SimpleProgram

from fiberscope.formats.programs.circuit import FALSE, TRUE, GroundCircuit
from fiberscope.formats.programs.labels import Answers, yes_or_no
from fiberscope.formats.programs.outcomes import Question
from fiberscope.formats.programs.prolog.choices import choice_of
from fiberscope.formats.programs.prolog.engine import BoundedEngine
from fiberscope.formats.programs.prolog.program import KNOWN, NETWORK, Program
from fiberscope.formats.programs.prolog.queries import Query
from fiberscope.formats.programs.prolog.readings import ReadingNumbers
from fiberscope.formats.programs.prolog.terms import (
    decimals_for,
    merged_floats,
    problog_errors,
    rounding_to,
    subterms,
    value_of,
)
from fiberscope.logic.expressions.operators import Value
from fiberscope.util.errors import TaskError

_UNDECIDED = 0.5  # any probability keeps ProbLog from taking an atom for true or false


class _Takes(NamedTuple):
    """Identifies an atom of ours in ProbLog's formula."""

    variable: int
    value: int


def ground(
    program: Program, queries: Sequence[Query], readings: ReadingNumbers
) -> tuple[GroundCircuit, dict[Question, Answers]]:
    clauses = [*program.clauses, *((query.head, query.body) for query in queries)]
    decimals = decimals_for([*(list(clause) for clause in clauses), *readings.known_terms.values()])
    with problog_errors(), rounding_to(decimals):
        try:
            formula = _formula(program, queries, readings)
        except ProbLogArithmeticError as error:
            raise _with_hint_on_known(error, queries) from None
        except UnknownClause as error:
            raise TaskError(
                f"{str(error).removesuffix('.')}. Define it, or load the library of ProbLog that has it. SWI-Prolog's "
                "own predicates and lambdas, which DeepProbLog's approximate engine can run, are not supported"
            ) from None
    circuit = GroundCircuit()
    literals = _literals(formula, circuit, readings)
    found = defaultdict(list)
    for term, node in formula.queries():
        if node is not None:
            found[term.functor].append((term.args, literals[node]))
    answers = {}
    for query in queries:
        own = found[query.head.functor]
        if query.question.is_yes_or_no:
            answers[query.question] = yes_or_no(own[0][1] if own else FALSE)
            continue
        if not all(is_ground(*terms) for terms, _ in own):
            raise TaskError(f"the query {query.question.text} leaves a variable without a value")
        readings.check_answer(term for terms, _ in own for term in terms)
        answers[query.question] = _answers(own, circuit, decimals)
    return circuit, answers


def _formula(program: Program, queries: Sequence[Query], readings: ReadingNumbers) -> Any:
    def network(name: Any, inputs: Any, output: Any, target: Any, **_: Any) -> list[tuple[Any, int]]:
        variable = readings.number(unquote(str(name)), inputs)
        domain = program.networks[unquote(str(name))].domain
        return [((name, inputs, value), atom) for value, atom in _atoms(variable, domain, output, target)]

    def known(name: Any, output: Any, target: Any, **_: Any) -> list[tuple[Any, int]]:
        variable, domain = readings.known[str(name)], readings.known_terms[str(name)]
        return [((name, value), atom) for value, atom in _atoms(variable, domain, output, target)]

    engine = BoundedEngine()
    engine.add_builtin(NETWORK, 3, SimpleProbabilisticBuiltIn(network))
    engine.add_builtin(KNOWN, 2, SimpleProbabilisticBuiltIn(known))
    clauses = SimpleProgram()
    for head, body in (*program.clauses, *((query.head, query.body) for query in queries)):
        clauses.add_clause(head if body is None else Clause(head, body))
    for statement in program.random_clauses:
        clauses.add_statement(statement)
    for library in program.libraries:
        clauses.add_clause(Clause(Term("_directive"), library))
    database, formula = engine.prepare(clauses), LogicFormula()
    for query in queries:
        engine.ground(database, query.head.with_args(*[None] * query.head.arity), formula, label="query")
    return LogicDAG.create_from(formula)


def _atoms(variable: int, domain: Sequence[Any], output: Any, formula: Any) -> list[tuple[Any, int]]:
    """Each value that unifies with `output`, with the atom that says that the variable takes it."""
    atoms = []
    for place, value in enumerate(domain):
        try:
            unify_value(output, value, {})
        except UnifyError:
            continue
        atoms.append((value, formula.add_atom(_Takes(variable, place), _UNDECIDED)))
    return atoms


def _with_hint_on_known(error: Exception, queries: Sequence[Query]) -> TaskError:
    message = str(error).removesuffix(".")
    for part in subterms([query.goal for query in queries]):
        if f"Unknown function '{part}'/0" in message:
            return TaskError(f"the program computes with the input {part}. Give its values, as in --known {part}=0..9")
    return TaskError(message)


def _literals(formula: Any, circuit: GroundCircuit, readings: ReadingNumbers) -> Mapping[int, int]:
    """The literal of the circuit for each of ProbLog's, in which 0 is true."""
    literals = {0: TRUE}
    disjunctions = defaultdict(list)
    for key, node, kind in formula:
        if kind == "atom" and isinstance(node.identifier, _Takes):
            literals[key] = circuit.takes(*node.identifier)
        elif kind == "atom" and not node.is_extra:
            disjunctions[key if node.group is None else node.group].append(key)
    for keys in disjunctions.values():
        variable = readings.variables.number(choice_of([formula.get_node(key) for key in keys]))
        literals |= {key: circuit.takes(variable, outcome) for outcome, key in enumerate(keys)}
    literals |= {-key: -literal for key, literal in literals.items() if key}
    for key, node, kind in formula:
        if kind != "atom":
            join = circuit.every if kind == "conj" else circuit.some
            literals[key] = join(literals[child] for child in node.children)
            literals[-key] = -literals[key]
    return literals


def _answers(found: Sequence[tuple[Sequence[Any], int]], circuit: GroundCircuit, decimals: int) -> Answers:
    floats = merged_floats((list(terms) for terms, _ in found), decimals)
    literals: dict[Value, list[int]] = defaultdict(list)
    for terms, literal in found:
        values = tuple(value_of(term, floats) for term in terms)
        literals[values[0] if len(values) == 1 else values].append(literal)
    return {answer: circuit.some(own) for answer, own in literals.items()}

"""Parses a program and its queries, refuses what is no plain rule, and binds the known inputs."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from clingo import Function, MessageCode
from clingo.ast import AST, ASTType, Sign, Transformer, Variable, parse_string

from fiberscope.formats.programs.asp.source import ProgramText
from fiberscope.formats.programs.outcomes import Question
from fiberscope.task.tables.spelling import identifier
from fiberscope.util.errors import TaskError

ANSWER, KNOWN = "_fiberscope_answer", "_fiberscope_known"

_REFUSED = {
    ASTType.Script: "the program has a script, which is never run. Write what it computes as facts",
    ASTType.Minimize: (
        "a weak constraint ranks the states against each other, so it gives no label to one state. "
        "Leave it out to audit the other rules"
    ),
    ASTType.Edge: "#edge is not supported",
    ASTType.TheoryDefinition: "#theory is not supported",
}
_IGNORED = (ASTType.ShowSignature, ASTType.ShowTerm, ASTType.ProjectAtom, ASTType.ProjectSignature, ASTType.Heuristic)

Logger = Callable[[MessageCode, str], None]


@contextmanager
def clingo_errors(source: ProgramText, on_undefined: Callable[[str], None] | None = None) -> Iterator[Logger]:
    """Gives a logger for clingo, whose exceptions say only that something failed."""
    errors = []

    def log(code: MessageCode, message: str) -> None:
        if code == MessageCode.RuntimeError:
            errors.append(message)
        elif code == MessageCode.AtomUndefined and on_undefined:
            on_undefined(message)

    try:
        yield log
    except RecursionError:
        raise
    except RuntimeError as error:
        message = source.with_places(errors[0] if errors else str(error))
        raise TaskError(message if errors else f"{source.path}: {message}") from None


def parse(source: ProgramText, text: str, first_line: int = 1) -> list[AST]:
    statements: list[AST] = []
    with clingo_errors(source) as logger:
        parse_string("\n" * (first_line - 1) + text, statements.append, logger=logger)
    return statements


def rules_of(source: ProgramText) -> list[AST]:
    rules = []
    for part in source.parts:
        for statement in parse(source, part.text, part.first_line):
            if statement.ast_type in _REFUSED:
                raise TaskError(f"{source.place(statement.location.begin.line)}: {_REFUSED[statement.ast_type]}")
            if statement.ast_type == ASTType.Program and statement.name != "base":
                raise TaskError(f"{source.place(statement.location.begin.line)}: NeurASP grounds only #program base")
            if statement.ast_type not in _IGNORED:
                rules.append(statement)
        if (offset := part.code.find("@")) >= 0:
            raise TaskError(f"{source.place_in(part, offset)}: @ calls a function of a script, which is never run")
    return rules


def query_rules(source: ProgramText, queries: Sequence[str]) -> tuple[list[Question], list[AST]]:
    """For each query, a rule that derives ANSWER(its number, the tuple of its variables)."""
    questions: list[Question] = []
    rules = parse(source, "")  # opens the base part of the program
    goals = [query.strip().removesuffix(".") for query in queries]
    predicates = [re.sub(r"\(.*", "", goal, flags=re.DOTALL) for goal in goals]
    for number, (goal, predicate) in enumerate(zip(goals, predicates, strict=True)):
        line = source.reserve(f"--query {goal!r}", goal)
        is_plain = goal.isascii() and not re.search(r"[\0@]|#include", goal)
        parsed = parse(source, f"{ANSWER}({number}, ()) :- {goal}.", line)[1:] if goal and is_plain else []
        if len(parsed) != 1:
            raise TaskError(f"{source.place(line)}: expected one atom, as in addition(i1, i2, Sum)")
        variables = _AnswerVariables()
        body = variables.visit_sequence(parsed[0].body)
        head = f"{ANSWER}({number}, ({''.join(f'{name},' for name in variables.names)}))."
        rules.append(parsed[0].update(head=parse(source, head, line)[1].head, body=body))
        name = identifier(predicate if predicates.count(predicate) == 1 else goal)
        if any(question.name == name for question in questions):
            name = f"{name}_{number}"
        questions.append(Question(name, goal, not variables.names))
    return questions, rules


def with_known_inputs(source: ProgramText, rules: Sequence[AST], known: Collection[str]) -> list[AST]:
    """A known input is a constant that stands for its value, or else a predicate that holds of its value."""
    rules = list(rules)
    for name in known:
        word, is_constant = re.compile(rf"\b{name}\b"), False
        given = parse(source, f'{name}(_Known_{name}) :- {KNOWN}("{name}", _Known_{name}).')
        for number, rule in enumerate(rules):
            if rule.ast_type == ASTType.Rule and word.search(str(rule)):
                binder = _Binder(name)
                if (bound := binder(rule)) != rule:
                    rules[number], is_constant = bound.update(body=[*bound.body, *given[1].body]), True
        if is_constant:
            continue
        if not any(re.search(rf"\b{name}\(", str(rule)) for rule in rules):
            raise TaskError(f"--known {name}: no constant and no predicate of the program or the query has this name")
        rules += given
    return rules


class _AnswerVariables(Transformer):
    """Collects the variables that a body gives values to, and names each `_` among them."""

    def __init__(self) -> None:
        self.names: dict[str, None] = {}

    def visit(self, ast: AST, *_: Any, **__: Any) -> AST:
        is_local = ast.ast_type in (ASTType.BodyAggregateElement, ASTType.ConditionalLiteral)
        if is_local or (ast.ast_type == ASTType.Literal and ast.sign != Sign.NoSign):
            return ast
        if ast.ast_type != ASTType.Variable:
            return super().visit(ast)
        name = f"_Blank{len(self.names)}" if ast.name == "_" else ast.name
        self.names[name] = None
        return ast.update(name=name)


class _Binder(Transformer):
    """Puts a variable in the place of a constant."""

    def __init__(self, name: str) -> None:
        self._constant, self._variable = Function(name), f"_Known_{name}"

    def visit(self, ast: AST, *_: Any, **__: Any) -> AST:
        if ast.ast_type == ASTType.SymbolicTerm and ast.symbol == self._constant:
            return Variable(ast.location, self._variable)
        return super().visit(ast)

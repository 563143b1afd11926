"""Rewrites a transitive rule into a linear one, which means the same and has a far smaller circuit.

`path(X,Z) :- path(X,Y), path(Y,Z).` makes `path` the closure of what its other rules derive. So those rules derive a
step instead, and a path is a step, or a path and then a step.
"""

import re
from collections.abc import Sequence

from clingo.ast import AST, ASTType

from fiberscope.formats.programs.asp.source import ProgramText
from fiberscope.formats.programs.asp.statements import parse

_VARIABLE = r"[A-Z]\w*"
_HEAD = rf"(?P<p>[a-z]\w*)\((?P<x>{_VARIABLE}),(?!(?P=x)\))(?P<z>{_VARIABLE})\) :- "
_MIDDLE = rf"(?!(?:(?P=x)|(?P=z))\b)(?P<y>{_VARIABLE})"
_TRANSITIVE = [
    re.compile(rf"{_HEAD}(?P=p)\((?P=x),{_MIDDLE}\); (?P=p)\((?P=y),(?P=z)\)\."),
    re.compile(rf"{_HEAD}(?P=p)\({_MIDDLE},(?P=z)\); (?P=p)\((?P=x),(?P=y)\)\."),
]
_SYMMETRIC = re.compile(rf"{_HEAD}(?P=p)\((?P=z),(?P=x)\)\.")


def with_linear_closures(source: ProgramText, rules: Sequence[AST]) -> list[AST]:
    rules = list(rules)
    for name in {name for rule in rules if (name := _transitive_predicate(rule))}:
        if any(atom.startswith(f"{name}(") for rule in source.random_rules for atom in rule.atoms):
            continue
        step = f"_fiberscope_step_{name}"
        rewritten = [_with_step(source, rule, name, step) for rule in rules if _transitive_predicate(rule) != name]
        if all(rule is not None for rule in rewritten):
            closure = parse(source, f"{name}(X,Y) :- {step}(X,Y). {name}(X,Z) :- {name}(X,Y), {step}(Y,Z).")
            rules = [*(rule for rule in rewritten if rule is not None), *closure]
    return rules


def _transitive_predicate(rule: AST) -> str | None:
    if rule.ast_type != ASTType.Rule or len(rule.body) != 2:
        return None
    return next((found["p"] for pattern in _TRANSITIVE if (found := pattern.fullmatch(str(rule)))), None)


def _with_step(source: ProgramText, rule: AST, name: str, step: str) -> AST | None:
    """None if the rule derives the predicate in some other way than by a plain head."""
    derived = rule.head if rule.ast_type == ASTType.Rule else rule
    if not re.search(rf"\b{name}\(", str(derived)):
        return rule
    if _SYMMETRIC.fullmatch(str(rule)):
        return parse(source, f"{step}(X,Y) :- {step}(Y,X).")[1]
    if derived.ast_type != ASTType.Literal or not str(derived).startswith(f"{name}("):
        return None
    atom = derived.atom
    if atom.ast_type != ASTType.SymbolicAtom or atom.symbol.ast_type != ASTType.Function:
        return None
    if len(atom.symbol.arguments) != 2:
        return rule
    return rule.update(head=derived.update(atom=atom.update(symbol=atom.symbol.update(name=step))))

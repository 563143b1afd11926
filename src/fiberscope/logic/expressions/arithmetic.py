"""Python's binary operators on the values and lists of an expression."""

import ast
from collections.abc import Sequence
from itertools import groupby

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply, every, minus
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.sequences import Items, Term, integer, number, refuse_length, refuse_terms, sequence
from fiberscope.util.errors import TaskError

_DIVISIONS = {ast.Div: ops.DIVIDE, ast.FloorDiv: ops.FLOOR_DIVIDE, ast.Mod: ops.MODULO}
_ON_INTEGERS = {ast.BitAnd: ops.BIT_AND, ast.BitOr: ops.BIT_OR, ast.BitXor: ops.BIT_XOR}
_ON_BOOLEANS = {ast.BitAnd: ops.ALL, ast.BitOr: ops.ANY, ast.BitXor: ops.sum_modulo(2)}
_ASSOCIATIVE = {ast.Add, ast.Mult, *_ON_INTEGERS}


def chain(result: Term, steps: Sequence[tuple[ast.operator, Term]]) -> Term:
    """`a + b - c ...` from the left. A run of one operator on numbers is built at once, not anew for each term."""
    for kind, grouped in groupby(steps, key=lambda step: ast.Add if isinstance(step[0], ast.Sub) else type(step[0])):
        run = list(grouped)
        if kind in _ASSOCIATIVE and all(map(_is_number, [result, *(term for _, term in run)])):
            terms = [minus(number(term)) if isinstance(op, ast.Sub) else term for op, term in run]
            result = _all_at_once(kind, [result, *terms])
        elif isinstance(result, Items) and all(isinstance(op, ast.Add) for op, _ in run):
            result = _joined([result, *(term for _, term in run)])
        else:
            for op, term in run:
                result = binary(op, result, term)
    return result


def _is_number(term: Term) -> bool:
    return isinstance(term, Expr) and not term.range.text


def _all_at_once(kind: type, terms: Sequence[Term]) -> Expr:
    operands = list(map(integer if kind in _ON_INTEGERS else number, terms))
    refuse_terms(operands)
    if kind in _ON_INTEGERS:
        return apply((_ON_BOOLEANS if all(part.range.boolean for part in operands) else _ON_INTEGERS)[kind], operands)
    return apply(ops.SUM if kind is ast.Add else ops.PRODUCT, operands)


def binary(op: ast.operator, left: Term, right: Term) -> Term:
    if isinstance(left, Items) or isinstance(right, Items):
        return _on_lists(op, left, right)
    kind = type(op)
    if kind is ast.Add and _is_text(left) and _is_text(right):
        return apply(ops.CONCATENATE, [left, right])
    if kind is ast.Sub:
        return _all_at_once(ast.Add, [left, minus(number(right))])
    if kind in _ASSOCIATIVE:
        return _all_at_once(kind, [left, right])
    if kind is ast.Pow:
        return apply(ops.POWER, [number(left), integer(right)])
    if kind in _DIVISIONS:
        return apply(_DIVISIONS[kind], [number(left), number(right)])
    raise TaskError("this operator is not supported; the operators are + - * / // % ** & | ^")


def fixed_integer(term: Term) -> int:
    expr = integer(term)
    if not expr.is_constant or expr.range.partial:
        raise TaskError("expected a fixed whole number, got a value that depends on a concept")
    return int(expr.values[0])


def _is_text(expr: Expr) -> bool:
    return expr.range.text and not expr.range.number


def _joined(terms: Sequence[Term]) -> Items:
    _refuse_sets(terms)
    *front, last = lists = list(map(sequence, terms))
    refuse_length(sum(part.size for part in lists))
    return Items(
        items=tuple(item for part in lists for item in part.items),
        guards=tuple(guard for part in lists for guard in part.guards),
        defined=every(part.defined for part in lists),
        is_packed=last.is_packed and all(part.is_fixed for part in front),
    )


def _refuse_sets(terms: Sequence[Term]) -> None:
    if any(isinstance(term, Items) and term.is_set for term in terms):
        raise TaskError("operators do not apply to sets; write a comprehension, as in {x for x in a if x in b}")


def _on_lists(op: ast.operator, left: Term, right: Term) -> Items:
    _refuse_sets([left, right])
    if isinstance(op, ast.Add):
        return _joined([left, right])
    if isinstance(op, ast.Mult):
        items, times = (left, right) if isinstance(left, Items) else (sequence(right), left)
        copies = max(fixed_integer(times), 0)
        refuse_length(max(items.size, 1) * copies)
        return Items(items.items * copies, items.guards * copies, items.defined)
    raise TaskError("expected one value, got a list")

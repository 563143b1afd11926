"""Python's binary operators on the values and lists of an expression."""

import ast

from fiberscope.errors import TaskError
from fiberscope.knowledge import operators as ops
from fiberscope.knowledge.algebra import apply, every, minus, total
from fiberscope.knowledge.expression import Expr
from fiberscope.knowledge.sequences import Items, Term, integer, number, refuse_length, sequence

_ON_NUMBERS = {ast.Mult: ops.PRODUCT, ast.Div: ops.DIVIDE, ast.FloorDiv: ops.FLOOR_DIVIDE, ast.Mod: ops.MODULO}
_ON_INTEGERS = {ast.BitAnd: ops.BIT_AND, ast.BitOr: ops.BIT_OR, ast.BitXor: ops.BIT_XOR}
_ON_BOOLEANS = {ast.BitAnd: ops.ALL, ast.BitOr: ops.ANY, ast.BitXor: ops.sum_modulo(2)}


def binary(op: ast.operator, left: Term, right: Term) -> Term:
    if isinstance(left, Items) or isinstance(right, Items):
        return _on_lists(op, left, right)
    kind = type(op)
    if kind is ast.Add and _is_text(left) and _is_text(right):
        return apply(ops.CONCATENATE, [left, right])
    if kind in (ast.Add, ast.Sub):
        return total([number(left), number(right) if kind is ast.Add else minus(number(right))])
    if kind is ast.Pow:
        return apply(ops.POWER, [number(left), integer(right)])
    if kind in _ON_NUMBERS:
        return apply(_ON_NUMBERS[kind], [number(left), number(right)])
    if kind in _ON_INTEGERS:
        table = _ON_BOOLEANS if left.range.boolean and right.range.boolean else _ON_INTEGERS
        return apply(table[kind], [integer(left), integer(right)])
    raise TaskError("this operator is not supported; the operators are + - * / // % ** & | ^")


def fixed_integer(term: Term) -> int:
    expr = integer(term)
    if not expr.is_constant or expr.range.partial:
        raise TaskError("expected a fixed whole number, got a value that depends on a concept")
    return int(expr.values[0])


def _is_text(expr: Expr) -> bool:
    return expr.range.text and not expr.range.number


def _on_lists(op: ast.operator, left: Term, right: Term) -> Items:
    if isinstance(op, ast.Add):
        first, second = sequence(left), sequence(right)
        refuse_length(len(first.items) + len(second.items))
        return Items(first.items + second.items, first.guards + second.guards, every([first.defined, second.defined]))
    if isinstance(op, ast.Mult):
        items, times = (left, right) if isinstance(left, Items) else (sequence(right), left)
        copies = max(fixed_integer(times), 0)
        refuse_length(max(len(items.items), 1) * copies)
        return Items(items.items * copies, items.guards * copies, items.defined)
    raise TaskError("expected one value, got a list")

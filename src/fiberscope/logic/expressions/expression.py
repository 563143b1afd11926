"""The expression graph. Equal expressions are one object, so `is` proves that two functions are equal."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NoReturn, TypeVar
from weakref import WeakValueDictionary

from fiberscope.logic.expressions.operators import Operator, Value, normal
from fiberscope.logic.expressions.ranges import Range, range_of_result, range_of_values
from fiberscope.util.arrays import bits_of
from fiberscope.util.clock import check_time

T = TypeVar("T")


class Expr:
    """An operator over operands, or a leaf.

    A leaf is any function of one variable, given by its `values` on that variable's 0, 1, 2...
    A constant is a leaf with one value and no variable. Make expressions with `knowledge.algebra`.
    """

    __slots__ = ("__weakref__", "depth", "op", "operands", "range", "scope", "serial", "values", "variable")

    op: Operator | None
    operands: tuple["Expr", ...]
    variable: int | None
    values: tuple[Value, ...]
    range: Range
    scope: int  # a bit for each variable that it reads
    depth: int
    serial: int

    @property
    def is_constant(self) -> bool:
        return self.scope == 0

    @property
    def variables(self) -> list[int]:
        return bits_of(self.scope)

    def __bool__(self) -> NoReturn:
        raise TypeError("an expression has no truth value")


_known: WeakValueDictionary[object, Expr] = WeakValueDictionary()
_serials = itertools.count()


def _intern(op: Operator | None, operands: tuple[Expr, ...], variable: int | None, values: tuple[Value, ...]) -> Expr:
    key = (op, operands, variable, values)
    expr = _known.get(key)
    if expr is None:
        expr = Expr()
        expr.op, expr.operands, expr.variable, expr.values = key
        expr.range = range_of_result(op, [part.range for part in operands]) if op else range_of_values(values)
        expr.scope = scope_of(operands) if variable is None else 1 << variable
        expr.depth = 1 + max((part.depth for part in operands), default=0)
        expr.serial = next(_serials)
        _known[key] = expr
    return expr


def constant(value: Value) -> Expr:
    return _intern(None, (), None, (normal(value),))


def leaf(variable: int | None, values: Iterable[Value]) -> Expr:
    values = tuple(values)
    if values.count(values[0]) == len(values):
        return constant(values[0])
    return _intern(None, (), variable, values)


def node(op: Operator, operands: Iterable[Expr]) -> Expr:
    return _intern(op, tuple(operands), None, ())


def scope_of(exprs: Iterable[Expr]) -> int:
    scope = 0
    for expr in exprs:
        scope |= expr.scope
    return scope


FALSE, TRUE = constant(0), constant(1)


def postorder(roots: Sequence[Expr]) -> Iterator[Expr]:
    """Each distinct expression under the roots, after its operands."""
    seen = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        expr, expanded = stack.pop()
        if expanded:
            yield expr
        elif expr not in seen:
            seen.add(expr)
            stack.append((expr, True))
            stack.extend((operand, False) for operand in reversed(expr.operands))


def interpret(
    roots: Sequence[Expr], on_leaf: Callable[[Expr], T], on_node: Callable[[Operator, list[T]], T]
) -> list[T]:
    """Compute a meaning for each root, bottom up."""
    meaning: dict[Expr, T] = {}
    for expr in postorder(roots):
        if expr.op is None:
            meaning[expr] = on_leaf(expr)
        else:
            check_time()
            meaning[expr] = on_node(expr.op, [meaning[operand] for operand in expr.operands])
    return [meaning[root] for root in roots]

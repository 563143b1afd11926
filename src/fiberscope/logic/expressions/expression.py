"""The expression graph. Equal expressions are one object, so `is` proves that two functions are equal."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn, TypeVar
from weakref import WeakValueDictionary

from fiberscope.logic.expressions.operators import Operator, Value, normal
from fiberscope.logic.expressions.ranges import Range, range_of_result, range_of_values
from fiberscope.util.arrays import bits_of
from fiberscope.util.clock import check_time

T = TypeVar("T")

_DEEPEST_PICKLED = 30  # pickle recurses, so deeper expressions go in as a list of steps


class Expr:
    """An operator over operands, or a leaf.

    A leaf is any function of one variable, given by its `values` on that variable's 0, 1, 2...
    A constant is a leaf with one value and no variable. Make expressions with `algebra`.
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

    def __deepcopy__(self, memo: object) -> "Expr":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process builds it anew, so that there too equal expressions are one object."""
        if self.op is None:
            return leaf, (self.variable, self.values)
        if self.depth <= _DEEPEST_PICKLED:
            return _rebuilt, ([(self.op, self.operands)],)
        deep = list(postorder([self], only=lambda expr: expr.depth > _DEEPEST_PICKLED))
        step_of: dict[Expr, Expr | int] = {expr: step for step, expr in enumerate(deep)}
        return _rebuilt, ([(expr.op, [step_of.get(part, part) for part in expr.operands]) for expr in deep],)


def _rebuilt(steps: Sequence[tuple[Operator, Sequence[Expr | int]]]) -> Expr:
    """An operand that is a number stands for the result of that earlier step."""
    from fiberscope.logic.expressions.algebra import apply

    made: list[Expr] = []
    for op, operands in steps:
        made.append(apply(op, [made[part] if isinstance(part, int) else part for part in operands]))
    return made[-1]


_known: WeakValueDictionary[object, Expr] = WeakValueDictionary()
_serials = itertools.count()
_adding = threading.Lock()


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
        with _adding:  # another thread may have made it meanwhile
            expr = _known.setdefault(key, expr)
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


def postorder(roots: Sequence[Expr], only: Callable[[Expr], bool] | None = None) -> Iterator[Expr]:
    """Each distinct expression under the roots, after its operands. The walk stops at any that fails `only`."""
    seen = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        expr, expanded = stack.pop()
        if expanded:
            yield expr
        elif expr not in seen and (only is None or only(expr)):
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

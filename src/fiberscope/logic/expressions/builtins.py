"""The functions and methods that expressions can call."""

import ast
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions import places
from fiberscope.logic.expressions import sequences as lists
from fiberscope.logic.expressions.algebra import apply, choice, every, is_defined, minus, total
from fiberscope.logic.expressions.arithmetic import binary, fixed_integer
from fiberscope.logic.expressions.expression import FALSE, TRUE, Expr, constant, leaf
from fiberscope.logic.expressions.operators import Value
from fiberscope.logic.expressions.sequences import Items, Term
from fiberscope.util.errors import TaskError

_LIST_MAKERS: dict[str, Callable[[Items], Items]] = {
    "enumerate": lambda items: places.enumerated(items, FALSE),
    "list": places.in_order,
    "reversed": places.reversed_items,
    "set": places.as_set,
    "sorted": places.sorted_items,
    "tuple": places.in_order,
}

FUNCTIONS = sorted([*lists.AGGREGATES, *_LIST_MAKERS, "abs", "implies", "int", "range", "zip"])
METHODS = ("count", "index")
_KEYWORDS = {"enumerate": "start", "sorted": "reverse", "sum": "start"}  # each is the second argument


def _by_position(name: str, arguments: list[Term], keywords: Mapping[str | None, Term]) -> list[Term]:
    for keyword, argument in keywords.items():
        if keyword is None or keyword != _KEYWORDS.get(name) or len(arguments) != 1:
            raise TaskError("keyword arguments are not supported, but for start in sum and enumerate, and reverse")
        arguments = [*arguments, argument]
    return arguments


def call(name: str, arguments: list[Term], keywords: Mapping[str | None, Term] | None = None) -> Term:
    arguments = _by_position(name, arguments, keywords or {})
    if name == "range" and (numbers := fixed_range(arguments)) is not None:
        return lists.list_of(map(constant, numbers))
    match name, arguments:
        case "abs", [value]:
            return apply(ops.DISTANCE, [lists.number(value), FALSE])
        case "int", [value]:
            return _truncated(lists.scalar(value))
        case "implies", [premise, conclusion]:
            return lists.implies(lists.condition(premise), lists.condition(conclusion))
        case "range", [stop]:
            return _range(FALSE, lists.integer(stop), 1)
        case "range", [start, stop, *step] if len(step) <= 1:
            return _range(lists.integer(start), lists.integer(stop), fixed_integer(step[0]) if step else 1)
        case "sum", [Items() as items, start]:
            return binary(ast.Add(), call(name, [items]), start)
        case "enumerate", [items, start]:
            return places.enumerated(_whole(items), lists.integer(start))
        case "sorted", [items, reverse] if keywords:
            ordered = places.sorted_items(_whole(items))
            return places.reversed_items(ordered) if fixed_integer(reverse) else ordered
        case "zip", [_, *_]:
            return places.zipped(list(map(_whole, arguments)))
        case _, [only] if name in _LIST_MAKERS:
            return _LIST_MAKERS[name](_whole(only))
        case _, [only] if name in lists.AGGREGATES:
            items = lists.sequence(only)
            return lists.only_if(items.defined, lists.AGGREGATES[name](items))
        case _, [_, _, *_] if name in lists.AGGREGATES and name != "len":
            return call(name, [lists.list_of(arguments)])
    raise TaskError(f"{name} does not take {len(arguments)} argument{'' if len(arguments) == 1 else 's'}")


def call_method(items: Items, name: str, arguments: list[Term]) -> Term:
    if len(arguments) != 1:
        raise TaskError(f"{name} takes one argument")
    if items.is_set:
        raise TaskError(f"a set has no method {name}")
    (wanted,) = arguments
    if name == "index":
        return places.place_of(items, wanted)
    matches = total(every([guard, lists.equal(item, wanted)]) for guard, item in items.guarded)
    return lists.only_if(every([items.defined, lists.list_of(arguments).defined]), matches)


def _whole(term: Term) -> Items:
    """A generator is run to its end, and so fails if any item does."""
    items = lists.sequence(term)
    return replace(items, defined=every([items.defined, lists.list_of(items.items, items.guards).defined]))


def _truncated(expr: Expr) -> Expr:
    if expr.op is None:
        return leaf(expr.variable, map(_as_int, expr.values))
    if lists.number(expr).range.integer:
        return expr
    floor, floor_of_minus = (apply(ops.FLOOR_DIVIDE, [part, TRUE]) for part in (expr, minus(expr)))
    return choice(apply(ops.LESS, [expr, FALSE]), minus(floor_of_minus), floor)


def _as_int(value: Value) -> Value:
    with suppress(ValueError, TypeError):
        return int(value) if isinstance(value, str) else math.trunc(value)
    return ops.UNDEFINED


def fixed_range(arguments: list[Term]) -> range | None:
    """The numbers of `range(*arguments)`, if it is valid and depends on no concept."""
    ends = [
        part.values[0] if isinstance(part, Expr) and part.is_constant and not part.op else None for part in arguments
    ]
    if not 1 <= len(ends) <= 3 or ends[2:] == [0] or not all(isinstance(end, int) for end in ends):
        return None
    numbers = range(*ends)  # type: ignore[arg-type]
    lists.refuse_length((numbers.stop - numbers.start) // numbers.step)
    return numbers


def _range(start: Expr, stop: Expr, step: int) -> Items:
    if step == 0 or not (start.range.bounded and stop.range.bounded):
        raise TaskError("a range needs bounded ends and a step other than 0")
    longest = (stop.range.high - start.range.low) if step > 0 else (start.range.high - stop.range.low)
    lists.refuse_length(longest // abs(step))
    offsets = range(0, int(longest), abs(step))
    items = [total([start, constant(offset if step > 0 else -offset)]) for offset in offsets]
    guards = [apply(ops.LESS, [item, stop] if step > 0 else [stop, item]) for item in items]
    return Items(tuple(items), tuple(guards), every([is_defined(start), is_defined(stop)]), is_packed=True)

"""The functions that expressions can call, and slices."""

import ast

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions import sequences as lists
from fiberscope.logic.expressions.algebra import apply, every, is_defined, negation
from fiberscope.logic.expressions.arithmetic import binary, fixed_integer
from fiberscope.logic.expressions.expression import FALSE, Expr, constant
from fiberscope.logic.expressions.sequences import Items, Term
from fiberscope.util.errors import TaskError

FUNCTIONS = sorted([*lists.AGGREGATES, "abs", "implies", "range"])


def call(name: str, arguments: list[Term]) -> Term:
    if name == "range" and (numbers := fixed_range(arguments)) is not None:
        return lists.list_of(map(constant, numbers))
    match name, arguments:
        case "abs", [value]:
            return apply(ops.DISTANCE, [lists.number(value), FALSE])
        case "implies", [premise, conclusion]:
            return lists.implies(lists.condition(premise), lists.condition(conclusion))
        case "range", [stop]:
            return _range(FALSE, lists.integer(stop), 1)
        case "range", [start, stop, *step] if len(step) <= 1:
            return _range(lists.integer(start), lists.integer(stop), fixed_integer(step[0]) if step else 1)
        case "sum", [Items() as items, start]:
            return binary(ast.Add(), call(name, [items]), start)
        case _, [only] if name in lists.AGGREGATES:
            items = lists.sequence(only)
            return lists.only_if(items.defined, lists.AGGREGATES[name](items))
        case _, [_, _, *_] if name in lists.AGGREGATES and name != "len":
            return call(name, [lists.list_of(arguments)])
    raise TaskError(f"{name} does not take {len(arguments)} argument{'' if len(arguments) == 1 else 's'}")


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
    items = [binary(ast.Add(), start, constant(offset if step > 0 else -offset)) for offset in offsets]
    guards = [lists.precedes(item, stop, False) if step > 0 else lists.precedes(stop, item, False) for item in items]
    return Items(tuple(items), tuple(guards), every([is_defined(start), is_defined(stop)]))


def sliced(items: Items, start: Expr | None, stop: Expr | None, step: Expr | None) -> Items:
    values = items.fixed()
    stride = 1 if step is None else fixed_integer(step)
    if stride == 0:
        raise TaskError("the step of a slice cannot be 0")
    if stride != 1 or all(end is None or (end.is_constant and not end.range.partial) for end in (start, stop)):
        first, last = (None if end is None else fixed_integer(end) for end in (start, stop))
        return Items(values[first:last:stride], items.guards[first:last:stride], items.defined)

    def is_before(place: int, end: Expr) -> Expr:
        from_back = apply(ops.LESS, [end, FALSE])
        return apply(
            ops.LESS, [lists.scalar(lists.select(from_back, constant(place - len(values)), constant(place))), end]
        )

    ends = [FALSE if start is None else start, constant(len(values)) if stop is None else stop]
    guards = (every([negation(is_before(place, ends[0])), is_before(place, ends[1])]) for place in range(len(values)))
    return Items(values, tuple(guards), every([items.defined, *map(is_defined, ends)]))

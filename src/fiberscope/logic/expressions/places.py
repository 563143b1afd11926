"""What needs to know which item of a list stands where: indexing, slices, comparisons of lists, `zip` and `sorted`.

A list whose length depends on the concepts is first packed, so that the items that are there come first.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply, choice, every, is_defined, negation, some, total
from fiberscope.logic.expressions.arithmetic import fixed_integer
from fiberscope.logic.expressions.expression import FALSE, TRUE, Expr, constant, postorder
from fiberscope.logic.expressions.sequences import (
    UNDEFINED,
    Items,
    Term,
    comparable,
    equal,
    flatten,
    implies,
    list_of,
    look_up,
    only_if,
    packed,
    refuse_length,
    scalar,
    select,
)
from fiberscope.util.errors import TaskError

NO_ITEM = ""  # in a label that is a list, the value of the places after its end


def item_at(items: Items, place: int) -> Term:
    if items.is_fixed:
        if not -len(items.items) <= place < len(items.items):
            raise TaskError(f"index {place} is outside this list of {len(items.items)} items")
        return items.fixed()[place]
    if items.is_set:
        raise TaskError("a set has no order; pass it to sorted first")
    items = packed(items)
    if not -len(items.items) <= place < len(items.items):
        return UNDEFINED
    if place >= 0:
        return only_if(every([items.defined, items.guards[place]]), items.items[place])
    result = items.items[0]
    for item, guard in zip(items.items[1:], items.guards[-place:], strict=False):
        result = item if guard is TRUE else select(guard, item, result)
    return only_if(every([items.defined, items.guards[-place - 1]]), result)


def index(items: Items, position: Expr) -> Term:
    if position.is_constant and not position.range.partial:
        return item_at(items, int(position.values[0]))
    if items.is_set:
        raise TaskError("a set has no order; pass it to sorted first")
    items, known = packed(items), position.range
    places = [
        p for p in range(-len(items.items), len(items.items)) if not known.bounded or known.low <= p <= known.high
    ]
    entries = [(constant(place), item_at(items, place)) for place in places]
    if entries and known.bounded and len(places) == known.span + 1 and not known.partial:
        # The index is always in range, so the last case needs no test and the result is not flagged as partial.
        result = entries.pop()[1]
        for key, item in reversed(entries):
            result = select(equal(position, key), item, result)
        return result
    return look_up(position, entries)


def sliced(items: Items, start: Expr | None, stop: Expr | None, step: Expr | None) -> Items:
    if items.is_set:
        raise TaskError("a set has no order; pass it to sorted first")
    stride = 1 if step is None else fixed_integer(step)
    if stride == 0:
        raise TaskError("the step of a slice cannot be 0")
    items = packed(items)
    if stride != 1 or all(end is None or (end.is_constant and not end.range.partial) for end in (start, stop)):
        first, last = (None if end is None else fixed_integer(end) for end in (start, stop))
        return _between_fixed_ends(items, slice(first, last, stride))
    length = total(items.guards)

    def is_before(place: int, end: Expr) -> Expr:
        from_back = total([constant(place), apply(ops.PRODUCT, [constant(-1), length])])
        return apply(ops.LESS, [choice(apply(ops.LESS, [end, FALSE]), from_back, constant(place)), end])

    ends = [FALSE if start is None else start, constant(len(items.items)) if stop is None else stop]
    guards = (
        every([guard, negation(is_before(place, ends[0])), is_before(place, ends[1])])
        for place, guard in enumerate(items.guards)
    )
    return Items(items.items, tuple(guards), every([items.defined, *map(is_defined, ends)]), is_packed=start is None)


def _between_fixed_ends(items: Items, cut: slice) -> Items:
    from_front = all(end is None or end >= 0 for end in (cut.start, cut.stop))
    if items.is_fixed or (cut.step > 0 and from_front):
        return replace(items, items=items.items[cut], guards=items.guards[cut])
    longest = len(items.items)
    refuse_length(longest**2)
    reaches = [TRUE, *items.guards, FALSE]  # for each length, the condition that the list has at least that
    guards = []
    for place in range(longest):
        spans = []
        for is_taken, run in groupby(range(longest + 1), lambda length: place in range(length)[cut]):  # noqa: B023
            lengths = list(run)
            if is_taken:
                spans.append(every([reaches[lengths[0]], negation(reaches[lengths[-1] + 1])]))
        guards.append(some(spans))
    kept = [place for place in range(longest) if guards[place] is not FALSE][:: 1 if cut.step > 0 else -1]
    is_packed = cut.step > 0 and (cut.start or 0) >= 0
    return Items(tuple(items.items[p] for p in kept), tuple(guards[p] for p in kept), items.defined, is_packed)


def precedes(left: Term, right: Term, or_equal: bool) -> Expr:
    if isinstance(left, Expr) or isinstance(right, Expr):
        return apply(ops.AT_MOST if or_equal else ops.LESS, comparable([left, right]))
    if left.is_set or right.is_set:
        raise TaskError("sets cannot be put in order; for a subset, write all(x in b for x in a)")
    left, right = packed(left), packed(right)
    common = min(len(left.items), len(right.items))
    has_left, has_right = ([*side.guards, FALSE] for side in (left, right))

    def by_length(place: int) -> Expr:
        """The outcome if one of them has ended here."""
        return negation(has_left[place]) if or_equal else has_right[place]

    result = by_length(common)
    for place in reversed(range(common)):
        first, second = left.items[place], right.items[place]
        result = choice(equal(first, second), result, precedes(first, second, or_equal=False))
        result = choice(every([has_left[place], has_right[place]]), result, by_length(place))
    return scalar(only_if(every([left.defined, right.defined]), result))


def zipped(lists: Sequence[Items]) -> Items:
    lists = [packed(in_order(items)) for items in lists]
    tuples = (list_of(row) for row in zip(*(items.items for items in lists), strict=False))
    guards = map(every, zip(*(items.guards for items in lists), strict=False))
    defined = every(items.defined for items in lists)
    return Items(tuple(tuples), tuple(guards), defined, is_packed=True)


def enumerated(items: Items, start: Expr) -> Items:
    items = in_order(items)
    pairs = (list_of([total([start, place]), item]) for place, item in zip(_places(items), items.items, strict=True))
    return replace(items, items=tuple(pairs), defined=every([items.defined, is_defined(start)]))


def place_of(items: Items, wanted: Term) -> Expr:
    """Python's `list.index`. It is undefined if the item is not there."""
    found: Expr = UNDEFINED
    for place, (guard, item) in reversed(list(zip(_places(items), items.guarded, strict=True))):
        found = choice(every([guard, equal(item, wanted)]), place, found)
    return scalar(only_if(items.defined, found))


def _places(items: Items) -> list[Expr]:
    if items.is_fixed or items.is_packed:
        return list(map(constant, range(len(items.items))))
    refuse_length(len(items.items) ** 2)
    return list(accumulate(items.guards, lambda before, guard: total([before, guard]), initial=FALSE))[:-1]


def sorted_items(items: Items) -> Items:
    """Insertion sort. Each intermediate value is an order statistic of a prefix, which keeps its diagram small."""
    items = packed(replace(items, is_set=False))
    refuse_length(10 * len(items.items) ** 2)
    ordered: list[Term] = []
    for guard, item in items.guarded:
        capped = [*(_extreme(ops.MIN, own, item) for own in ordered), item]
        longer = [capped[0], *(_extreme(ops.MAX, *pair) for pair in zip(ordered, capped[1:], strict=True))]
        if guard is not TRUE:
            longer[:-1] = [select(guard, new, old) for new, old in zip(longer, ordered, strict=False)]
        ordered = longer
    return replace(items, items=tuple(ordered))


def _extreme(op: ops.Operator, left: Term, right: Term) -> Term:
    if isinstance(left, Expr) and isinstance(right, Expr):
        return apply(op, comparable([left, right]))
    return select(precedes(left, right, or_equal=False), *((left, right) if op is ops.MIN else (right, left)))


def reversed_items(items: Items) -> Items:
    items = in_order(items)
    return Items(items.items[::-1], items.guards[::-1], items.defined)


def as_set(items: Items) -> Items:
    """Each item is kept where no earlier one equals it."""
    refuse_length(len(items.items) ** 2)
    pairs = list(items.guarded)
    guards = (
        every([guard, *(implies(earlier, negation(equal(other, item))) for earlier, other in pairs[:place])])
        for place, (guard, item) in enumerate(pairs)
    )
    return Items(items.items, tuple(guards), items.defined, is_set=True)


def in_order(items: Items) -> Items:
    """A set is gone through in rising order, so that the order in which it was built never shows."""
    return sorted_items(items) if items.is_set else items


def parts_of(term: Term) -> list[Expr]:
    """The values that make up a label."""
    if isinstance(term, Expr) or term.is_fixed:
        return flatten(term)
    items = packed(in_order(term))
    texts = [part for item in items.items for part in flatten(item) if part.range.text]
    if any(NO_ITEM in (expr.op.parameters if expr.op else expr.values) for expr in postorder(texts)):
        raise TaskError("a label that is a list of varying length cannot hold the empty text ''")
    return [
        scalar(only_if(items.defined, choice(guard, part, constant(NO_ITEM))))
        for guard, item in items.guarded
        for part in flatten(item)
    ]

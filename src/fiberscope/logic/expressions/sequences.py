"""Lists in expressions, unrolled when the expression is read, and the built-in functions over them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise, zip_longest
from typing import TypeAlias

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply, choice, every, is_defined, negation, some, total, truth
from fiberscope.logic.expressions.expression import FALSE, TRUE, Expr, constant
from fiberscope.util.errors import TaskError

MAX_ITEMS = 1_000_000
MAX_TERMS = 100_000
MAX_DEPTH = 100

Term: TypeAlias = "Expr | Items"

UNDEFINED = constant(ops.UNDEFINED)


@dataclass(frozen=True, eq=False)
class Items:
    """A list. An item is in it on the states where its guard holds, as after `for x in digit if x > 4`."""

    items: tuple[Term, ...]
    guards: tuple[Expr, ...]
    defined: Expr = TRUE  # building a list fails as a whole when one item does
    is_packed: bool = False  # an item is there only if all before it are
    is_set: bool = False  # no two items that are there are equal, and their order means nothing

    @cached_property
    def is_fixed(self) -> bool:
        """Whether it is a list of the same length on every state."""
        return not self.is_set and all(guard is TRUE for guard in self.guards)

    @property
    def guarded(self) -> Iterable[tuple[Expr, Term]]:
        return zip(self.guards, self.items, strict=True)

    @cached_property
    def size(self) -> int:
        """How many values it holds, counting those of the lists in it."""
        return sum(item.size or 1 if isinstance(item, Items) else 1 for item in self.items)

    @cached_property
    def depth(self) -> int:
        return 1 + max((item.depth for item in self.items if isinstance(item, Items)), default=0)

    def fixed(self) -> tuple[Term, ...]:
        """The items, for uses that need to know which one stands where."""
        return self._fixed

    @cached_property
    def _fixed(self) -> tuple[Term, ...]:
        if not self.is_fixed:
            raise TaskError("the length of this list depends on a concept, and here it must be fixed")
        return tuple(only_if(self.defined, item) for item in self.items)


def list_of(items: Iterable[Term], guards: Iterable[Expr] | None = None, lazy: bool = False) -> Items:
    items = tuple(items)
    guards = (TRUE,) * len(items) if guards is None else tuple(guards)
    unchecked = Items(items, guards)
    refuse_length(unchecked.size)
    if unchecked.depth > MAX_DEPTH:
        raise TaskError(f"lists are nested more deeply than the limit of {MAX_DEPTH}")
    if lazy:
        return unchecked
    checks = (choice(guard, _defined(item), TRUE) for guard, item in zip(guards, items, strict=True) if _risky(item))
    guards_defined = [is_defined(guard) for guard in guards if guard.range.partial]
    return Items(items, guards, every([*guards_defined, *checks]))


def _risky(term: Term) -> bool:
    return _defined(term) is not TRUE


def _defined(term: Term) -> Expr:
    return term.defined if isinstance(term, Items) else is_defined(term)


def only_if(defined: Expr, term: Term) -> Term:
    if defined is TRUE:
        return term
    if isinstance(term, Items):
        return replace(term, defined=every([defined, term.defined]))
    return choice(defined, term, UNDEFINED)


def refuse_length(length: int) -> None:
    if length > MAX_ITEMS:
        raise TaskError(f"this expands to more than the limit of {MAX_ITEMS:,} items")


def refuse_terms(operands: Sequence[Expr]) -> None:
    """A sum of sums is one long sum, so a few definitions that each double the last could fill the memory."""
    if sum(len(part.operands) for part in operands if part.op and part.op.associative) > MAX_TERMS:
        raise TaskError(f"this expands to more than the limit of {MAX_TERMS:,} terms")


def scalar(term: Term) -> Expr:
    if isinstance(term, Items):
        raise TaskError("expected one value, got a list")
    return term


def number(term: Term) -> Expr:
    expr = scalar(term)
    if expr.range.text:
        raise TaskError("expected a number, got text; compare the text first, as in (color == 'red')")
    return expr


def integer(term: Term) -> Expr:
    expr = number(term)
    if not expr.range.integer:
        raise TaskError("expected a whole number, got a value that can be a fraction")
    return expr


def sequence(term: Term) -> Items:
    if not isinstance(term, Items):
        raise TaskError("expected a list, got one value")
    return term


def condition(term: Term) -> Expr:
    return truth(scalar(only_if(term.defined, some(term.guards))) if isinstance(term, Items) else term)


def flatten(term: Term) -> list[Expr]:
    if isinstance(term, Items):
        return [part for item in term.fixed() for part in flatten(item)]
    return [term]


def select(test: Expr, then: Term, otherwise: Term) -> Term:
    """`then if test else otherwise`, on values or on lists."""
    if isinstance(then, Expr) and isinstance(otherwise, Expr):
        return choice(test, then, otherwise)
    if otherwise is UNDEFINED:
        return only_if(every([is_defined(test), test]), then)
    if then is UNDEFINED:
        return only_if(every([is_defined(test), negation(test)]), otherwise)
    if isinstance(then, Expr) or isinstance(otherwise, Expr) or then.is_set != otherwise.is_set:
        raise TaskError("one alternative is a list and the other is not")
    defined = every([is_defined(test), choice(test, then.defined, otherwise.defined)])
    if then.is_fixed and then.guards == otherwise.guards:
        items = (select(test, a, b) for a, b in zip(then.items, otherwise.items, strict=True))
        return Items(tuple(items), then.guards, defined)
    guards = [every([side, g]) for side, part in ((test, then), (negation(test), otherwise)) for g in part.guards]
    return Items(then.items + otherwise.items, tuple(guards), defined, is_set=then.is_set)


def look_up(key: Term, entries: Sequence[tuple[Term, Term]]) -> Term:
    """The value of the first entry with this key; undefined if there is none."""
    result: Term = UNDEFINED
    for candidate, value in reversed(entries):
        result = select(equal(key, candidate), value, result)
    return result


def packed(items: Items) -> Items:
    """The same list, with the items that are there before those that are not."""
    if items.is_fixed or items.is_packed:
        return items
    refuse_length(10 * len(items.items) ** 2)
    places: list[Term] = []
    filled: list[Expr] = []
    for guard, item in items.guarded:
        # The item goes to every place that is still empty, but fills only the first of them.
        places = [*(select(is_filled, own, item) for is_filled, own in zip(filled, places, strict=True)), item]
        before = [TRUE, *filled]
        filled = [some([own, every([last, guard])]) for own, last in zip([*filled, FALSE], before, strict=True)]
    return replace(items, items=tuple(places), guards=tuple(filled), is_packed=True)


def equal(left: Term, right: Term) -> Expr:
    if isinstance(left, Expr) and isinstance(right, Expr):
        return apply(ops.EQUAL, [left, right])
    if isinstance(left, Expr) or isinstance(right, Expr):
        raise TaskError("this compares a list with one value")
    if left.is_set != right.is_set:
        raise TaskError("this compares a set with a list, which are never equal; pass the set to sorted")
    if left.is_set:
        same = every([_within(left, right), _within(right, left)])
    elif left.is_fixed and right.is_fixed:
        same = every(map(equal, left.fixed(), right.fixed())) if len(left.items) == len(right.items) else FALSE
    else:
        first, second = packed(left), packed(right)
        lengths = (equal(*guards) for guards in zip_longest(first.guards, second.guards, fillvalue=FALSE))
        pairs = zip(first.guarded, second.items, strict=False)
        same = every([*lengths, *(implies(guard, equal(item, other)) for (guard, item), other in pairs)])
    return scalar(only_if(every([left.defined, right.defined]), same))


def _within(left: Items, right: Items) -> Expr:
    return every(implies(guard, contains(right, item)) for guard, item in left.guarded)


def contains(items: Items, item: Term) -> Expr:
    found = some(every([guard, equal(item, candidate)]) for guard, candidate in items.guarded)
    return scalar(only_if(every([items.defined, _defined(item)]), found))


def comparable(terms: Iterable[Term]) -> list[Expr]:
    exprs = [scalar(term) for term in terms]
    if any(expr.range.text for expr in exprs) and any(expr.range.number for expr in exprs):
        raise TaskError("text and numbers cannot be put in order")
    return exprs


def _sum(items: Items) -> Expr:
    terms = [number(item) if guard is TRUE else choice(guard, number(item), FALSE) for guard, item in items.guarded]
    refuse_terms(terms)
    return total(terms)


def _product(items: Items) -> Expr:
    terms = [number(item) if guard is TRUE else choice(guard, number(item), TRUE) for guard, item in items.guarded]
    refuse_terms(terms)
    return apply(ops.PRODUCT, terms)


def _xor(items: Items) -> Expr:
    terms = [every([guard, condition(item)]) for guard, item in items.guarded]
    refuse_terms(terms)
    return apply(ops.sum_modulo(2), terms)


def _extreme(op: ops.Operator, items: Items) -> Expr:
    values = comparable(items.items)
    refuse_terms(values)
    if not values:
        raise TaskError("an empty list has no smallest or largest item")
    if all(guard is TRUE for guard in items.guards):
        return apply(op, values)
    sure = (value for guard, value in zip(items.guards, values, strict=True) if guard is TRUE)
    present = next(sure, None)  # stands in for the absent items
    if present is None:
        present = scalar(look_up(TRUE, list(items.guarded)))
    return apply(op, [choice(guard, value, present) for guard, value in zip(items.guards, values, strict=True)])


def _all_pairs(items: Items, same: bool) -> Expr:
    items = list_of(items.items, items.guards)
    neighbours_suffice = same and len(items.items) > 8 and items.is_fixed
    refuse_length(0 if neighbours_suffice else len(items.items) ** 2 // 2)
    pairs = pairwise(items.guarded) if neighbours_suffice else combinations(items.guarded, 2)
    tests = []
    for (first_guard, first), (second_guard, second) in pairs:
        test = equal(first, second) if same else negation(equal(first, second))
        tests.append(test if first_guard is second_guard is TRUE else implies(every([first_guard, second_guard]), test))
    return scalar(only_if(items.defined, every(tests)))


def implies(premise: Expr, conclusion: Expr) -> Expr:
    return some([negation(premise), conclusion])


AGGREGATES: dict[str, Callable[[Items], Expr]] = {
    "all": lambda items: every(implies(guard, condition(item)) for guard, item in items.guarded),
    "all_different": lambda items: _all_pairs(items, same=False),
    "all_equal": lambda items: _all_pairs(items, same=True),
    "any": lambda items: some(every([guard, condition(item)]) for guard, item in items.guarded),
    "len": lambda items: total(items.guards),
    "max": lambda items: _extreme(ops.MAX, items),
    "min": lambda items: _extreme(ops.MIN, items),
    "prod": _product,
    "sum": _sum,
    "xor": _xor,
}

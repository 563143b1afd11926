"""Refuses a concept that has no false value, such as one over [-1, 1], where a truth value is wanted."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.operators import Value
from fiberscope.logic.expressions.sequences import Items, Term, condition, only_if
from fiberscope.util.errors import TaskError, listing

_AFFIRMATIVE = {"yes", "y", "true", "t", "on", "present", "positive", "1"}
_FUZZY_CONNECTIVES = (ops.MIN, ops.MAX, ops.PRODUCT)  # on 0 and 1, they are `and` and `or`


class Truths:
    """Reads terms as truth values. `concepts` gives the term of each concept or array, by name."""

    def __init__(self, concepts: Mapping[str, Term]) -> None:
        self._never_false = {
            member: name
            for name, member in _members(concepts)
            if member.variable is not None and all(value for value in member.values if value is not ops.UNDEFINED)
        }

    def condition(self, term: Term) -> Expr:
        self.check(term)
        return condition(term)

    def check(self, term: Term, two_valued_only: bool = False) -> None:
        """`two_valued_only` is for places where a value would make sense too, such as the end of `lit and digit`."""
        if not self._never_false or isinstance(term, Items):
            return
        for expr in _alternatives(term):
            if (
                expr.op in _FUZZY_CONNECTIVES
                and not two_valued_only
                and all(part in self._never_false for part in expr.operands)
            ):
                expr = expr.operands[0]
            if expr in self._never_false and not (two_valued_only and len(_distinct(expr.values)) > 2):
                refuse_as_truth(self._never_false[expr], expr.values)

    def check_bits(self, term: Term) -> None:
        """On -1 and 1, `&` is an or."""
        if isinstance(term, Expr) and term in self._never_false and set(_distinct(term.values)) == {-1, 1}:
            refuse_as_truth(self._never_false[term], term.values)


def _members(concepts: Mapping[str, Term]) -> Iterator[tuple[str, Expr]]:
    for name, term in concepts.items():
        if isinstance(term, Expr):
            yield name, term
        else:
            for place, (guard, item) in enumerate(term.guarded):  # as a loop gives it, and as an index does
                for member in (item, only_if(guard, item)):
                    yield from _members({f"{name}[{place}]": member})


def refuse_as_truth(name: str, values: tuple[Value, ...]) -> NoReturn:
    distinct = _distinct(values)
    meant = next((value for value in distinct if str(value).casefold() in _AFFIRMATIVE), distinct[-1])
    if set(distinct) == {1, 2}:
        meant = 2
    raise TaskError(
        f"{name} is used as a truth value, but none of its values ({listing(map(_written, distinct))}) is false. "
        f"Write a comparison, as in {name} == {_written(meant)}"
    )


def guarded_values(name: str, values: tuple[Value, ...]) -> tuple[Any, ...]:
    """The values to hand to a Python function. If all are true, they refuse to be tested.

    Three or more numbers are left alone: ordinary code tests them, as in `while n` or before a division.
    """
    are_words = all(isinstance(value, str) for value in values)
    if not all(values) or not (len(values) == 2 or (are_words and len(values) > 2)):
        return values

    def tested(_: object) -> bool:
        caller = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
        if caller not in sys.stdlib_module_names:  # those only look for empty text
            refuse_as_truth(name, values)
        return True

    methods: dict[str, Any] = {"__bool__": tested}
    if set(values) == {-1, 1}:
        methods |= dict.fromkeys(["__and__", "__or__"], lambda *_: refuse_as_truth(name, values))
    guarded = {kind: type(kind.__name__, (kind,), methods) for kind in set(map(type, values)) & {int, str}}
    return tuple(guarded[type(value)](value) if type(value) in guarded else value for value in values)


def _distinct(values: tuple[Value, ...]) -> list[Value]:
    return [value for value in dict.fromkeys(values) if value is not ops.UNDEFINED]


def _written(value: Value) -> str:
    return repr(value) if isinstance(value, str) else str(value)


def _alternatives(expr: Expr) -> Iterator[Expr]:
    """What a conditional, or an index that depends on a concept, chooses among."""
    pending, seen = [expr], set()
    while pending:
        expr = pending.pop()
        if expr in seen:
            continue
        seen.add(expr)
        if expr.op is ops.OTHERWISE:
            pending += expr.operands
        elif expr.op is ops.WHEN:
            pending.append(expr.operands[1])
        else:
            yield expr

"""ProbLog's terms, as values and as text."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

from problog.errors import ProbLogError
from problog.logic import Constant, Term, Var, make_safe, unquote

from fiberscope.logic.expressions.operators import Value, normal
from fiberscope.util.errors import TaskError

PROBLOG_DECIMALS = 15  # it rounds every float to so many places
_SMALLEST_SAFE_EXPONENT = 9  # a constant down to 1e-9 keeps enough digits under that rounding
_UNSURE_DECIMALS = 3  # the last places, in which rounding errors add up
_RELATIVE_ERROR = 1e-14
_SIMPLE_DENOMINATOR = 10**4


@contextmanager
def problog_errors() -> Iterator[None]:
    """ProbLog raises errors of many kinds on a faulty program, not only its own."""
    try:
        yield
    except (TaskError, MemoryError, RecursionError):
        raise
    except ProbLogError as error:
        raise TaskError(str(error).removesuffix(".")) from None
    except Exception as error:
        raise TaskError(f"ProbLog cannot run this: {type(error).__name__}: {error}") from None


@contextmanager
def rounding_to(decimals: int | None) -> Iterator[None]:
    """Sets how ProbLog rounds the floats that it reads or computes."""
    Constant.FLOAT_PRECISION = decimals
    try:
        yield
    finally:
        Constant.FLOAT_PRECISION = PROBLOG_DECIMALS


def decimals_for(terms: Iterable[Any]) -> int:
    """ProbLog's own rounding, or more places if it would lose a constant of these terms, or a quotient by one."""
    sizes = (
        abs(math.log10(abs(part.value))) for term in terms for part in subterms(term) if is_number(part) and part.value
    )
    return PROBLOG_DECIMALS + max(0, math.ceil(max(sizes, default=0)) - _SMALLEST_SAFE_EXPONENT)


def merged_floats(terms: Iterable[Any], decimals: int = PROBLOG_DECIMALS) -> dict[float, Value]:
    """The number that each computed float in these terms stands for. Floats that differ only by rounding are one."""

    def are_close(first: float, second: float | Fraction) -> bool:
        return math.isclose(first, second, rel_tol=_RELATIVE_ERROR, abs_tol=10.0 ** (_UNSURE_DECIMALS - decimals))

    def simplest(number: float) -> Fraction:
        near = Fraction(number).limit_denominator(_SIMPLE_DENOMINATOR)
        return near if are_close(number, near) else Fraction(repr(number))

    floats = {part.value for term in terms for part in subterms(term) if is_number(part) and part.is_float()}
    groups: list[list[float]] = []
    for number in sorted(floats):
        if not groups or not are_close(groups[-1][-1], number):
            groups.append([])
        groups[-1].append(number)
    merged: dict[float, Value] = {}
    for group in groups:
        merged |= dict.fromkeys(group, normal(min(map(simplest, group), key=lambda exact: exact.denominator)))
    return merged


def value_of(term: Any, floats: Mapping[float, Value] | None = None) -> Value:
    """A float is the decimal that it is written as, unless it is among the computed `floats`."""
    if is_number(term):
        if not term.is_float():
            return term.value
        return floats[term.value] if floats else normal(Fraction(repr(term.value)))
    if not term.args:
        return unquote(str(term))
    if term.signature == "-/1" and not isinstance(number := value_of(term.args[0], floats), str):
        return -number
    if (items := list_items(term)) is not None:
        return f"[{', '.join(str(value_of(item, floats)) for item in items)}]"
    return f"{unquote(term.functor)}({', '.join(str(value_of(part, floats)) for part in term.args)})"


def term_of(value: Value) -> Any:
    if isinstance(value, str):
        return Term(make_safe(value))
    return Constant(value if isinstance(value, int) else float(value))


def is_number(term: Any) -> bool:
    return isinstance(term, Constant) and isinstance(term.value, int | float) and abs(term.value) < math.inf


def list_items(term: Any) -> list[Any] | None:
    items = []
    while isinstance(term, Term) and term.signature == "./2":
        items.append(term.args[0])
        term = term.args[1]
    return items if isinstance(term, Term) and term.signature == "[]/0" else None


def subterms(term: Any) -> Iterator[Any]:
    """Of a term or a list of terms, from left to right."""
    stack = [term]
    while stack:
        part = stack.pop()
        if isinstance(part, list):
            stack += reversed(part)
        elif part is not None:
            yield part
            stack += reversed(getattr(part, "args", ()))


def variables_in(term: Any) -> list[Any]:
    return [part for part in dict.fromkeys(subterms(term)) if isinstance(part, Var) and part.name != "_"]


def replaced(term: Any, replacements: Mapping[Any, Any]) -> Any:
    if term in replacements:
        return replacements[term]
    return term.with_args(*(replaced(part, replacements) for part in term.args)) if term.args else term

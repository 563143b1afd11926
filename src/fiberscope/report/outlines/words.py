"""Counts, shares and sentences, as every report words them."""

from collections.abc import Iterable

from fiberscope.results.numbers import Count
from fiberscope.util.clock import Allowance
from fiberscope.util.errors import Stop

_LONGEST_EXPRESSION = 24


def amount(count: Count) -> str:
    """A count in full if it is short, else rounded, with its exact form where that fits."""
    if not count.exact or count.lower.is_short:
        return str(count)
    expression = count.lower.expression
    return f"{expression} (about {count})" if len(expression) <= _LONGEST_EXPRESSION else f"about {count}"


def brief(count: Count) -> str:
    """The upper bound is left out, since it is seldom close."""
    if count.exact:
        return str(count)
    return "undecided" if count.is_one is None else f"at least {count.lower}"


def fitting_text(tolerance: float) -> str:
    """What makes readings admissible."""
    return "stay within the tolerance" if tolerance else "get every training label right"


def heads_text(heads: object) -> str:
    return f"{heads} heads" if isinstance(heads, str) else "the listed heads"


def percent(share: float) -> str:
    """A tiny share does not round to nothing."""
    if 0 < share < 0.00001:
        return "under 0.001%"
    return f"{100 * share:.2g}%" if 0 < share < 0.001 else f"{share:.1%}"


def stop_text(stops: Iterable[Stop], part: Allowance) -> str:
    """Why this part of the work is incomplete, and what would help. Empty if it is complete."""
    return " ".join(str(stop) for stop in stops if stop.work == part.work)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]

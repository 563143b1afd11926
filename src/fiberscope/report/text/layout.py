"""Lines that fit a terminal, and numbers that fit a line."""

import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fiberscope.results.numbers import Count
from fiberscope.util.errors import printable

_WIDEST = 110
_LONGEST_EXPRESSION = 40

_fixed_width: ContextVar[int | None] = ContextVar("width", default=None)


@contextmanager
def unwrapped() -> Iterator[None]:
    """Each paragraph is one line, for a reader that wraps text itself."""
    token = _fixed_width.set(sys.maxsize)
    try:
        yield
    finally:
        _fixed_width.reset(token)


def wrapped(text: str, indent: str = "", hanging: str = "  ") -> list[str]:
    width = _fixed_width.get() or max(60, min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST))
    return textwrap.wrap(
        printable(text),
        width,
        initial_indent=indent,
        subsequent_indent=indent + hanging,
        break_long_words=False,
        break_on_hyphens=False,
    )


def amount(count: Count) -> str:
    """A count in full if it is short, else rounded, with its exact form where that fits."""
    if not count.exact or count.lower.is_short:
        return str(count)
    expression = count.lower.expression
    return f"{expression} (about {count})" if len(expression) <= _LONGEST_EXPRESSION else f"about {count}"


def brief(count: Count) -> str:
    """The upper bound is left out, since it is seldom close."""
    return str(count) if count.exact else "undecided" if count.is_one is None else f"at least {count.lower}"


def paragraphs(sections: list[list[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def heads_text(heads: object) -> str:
    return f"{heads} heads" if isinstance(heads, str) else "the listed heads"


def percent(share: float) -> str:
    """A tiny share does not round to nothing."""
    return f"{100 * share:.2g}%" if 0 < share < 0.001 else f"{share:.1%}"

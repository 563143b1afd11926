"""The errors that fiberscope raises, and the helpers that word them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class TaskError(ValueError):
    """Bad input. The message names the place and the cause."""


class WorkerError(RuntimeError):
    """A process that had a part of the work failed or was killed."""


class OutOfReach(Exception):
    """A computation was abandoned. Callers turn this into bounds or "undecided", never into an answer."""


class OutOfTime(OutOfReach):
    """The innermost time limit has passed."""


class TooLarge(OutOfReach):
    """A diagram or a formula would outgrow its size limit."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, if there is one, in front of any TaskError raised inside."""
    try:
        yield
    except TaskError as error:
        raise TaskError(f"{place}: {error}" if place else str(error)) from None


def suggestion(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists the first few."""
    from difflib import get_close_matches

    names = {option.casefold(): option for option in known}
    nearest = get_close_matches(str(name).casefold(), names, n=1)
    if nearest:
        return f"Did you mean {names[nearest[0]]!r}?"
    return f"Choose from: {listing(map(repr, names.values()), 12)}."


def listing(items: Iterable[str], most: int = 8) -> str:
    """Join items with commas, and say how many were left out."""
    items = list(items)
    if len(items) <= most:
        return ", ".join(items)
    return f"{', '.join(items[: most - 1])} and {len(items) - most + 1:,} more"


def printable(text: str) -> str:
    """Users' text cannot steer the terminal: control characters are shown as escapes."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)

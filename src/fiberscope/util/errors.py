"""The errors that fiberscope raises, and the helpers that word them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar, Literal, NamedTuple, TypeAlias

Cause: TypeAlias = Literal["time", "size", "method"]

# Reasons and remedies that several methods share.
UNLISTED = "the observed states are too many to list"
NO_DIAGRAM = "a rule has no decision diagram that fits"
MORE_TIME = "raise the time limit"
GIVE_ROWS = "give the observed states as rows of data"
SMALLER_RULES = "try the same rule with fewer concepts or values"


class TaskError(ValueError):
    """Bad input. The message names the place and the cause."""


class WorkerError(RuntimeError):
    """A process that had a part of the work failed or was killed."""


class OutOfReach(Exception):
    """A computation was abandoned. Callers turn this into bounds or "undecided", never into an answer.

    Both texts are for users. `reason` completes "it stopped because ...". `remedy` is an order without a full stop,
    such as "give the observed states as a table", and is empty if nothing is known to help.
    """

    cause: ClassVar[Cause] = "method"

    def __init__(self, reason: str, remedy: str = "") -> None:
        super().__init__(reason, remedy)
        self.reason, self.remedy = reason, remedy

    def __str__(self) -> str:
        return self.reason


class OutOfTime(OutOfReach):
    """The innermost time limit has passed."""

    cause = "time"

    def __init__(self, reason: str = "its share of the time limit ran out", remedy: str = MORE_TIME) -> None:
        super().__init__(reason, remedy)


class TooLarge(OutOfReach):
    """A diagram, a formula or a list would outgrow its size limit. More time does not help."""

    cause = "size"


def out_of_memory() -> TooLarge:
    return TooLarge("the memory ran out", "allow the process more memory")


class Stop(NamedTuple):
    """Why a piece of work was left unfinished. A plain value, which results may hold."""

    work: str  # such as "the count"
    cause: Cause
    reason: str
    remedy: str = ""

    @classmethod
    def of(cls, work: str, error: OutOfReach) -> "Stop":
        return cls(work, error.cause, error.reason, error.remedy)

    def as_error(self) -> OutOfReach:
        kind = {"time": OutOfTime, "size": TooLarge, "method": OutOfReach}[self.cause]
        return kind(self.reason, self.remedy)

    def __str__(self) -> str:
        text = f"{self.work[:1].upper()}{self.work[1:]} stopped because {self.reason}."
        return f"{text} To get further, {self.remedy}." if self.remedy else text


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

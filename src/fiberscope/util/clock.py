"""Cooperative time limits: long loops call `check_time`, and limits nest.

A verb opens `until(deadline(time_limit))`. Inside it, each piece of work runs under `best_effort` with its allowance
from `allowances.py`, and learns from the `Effort` whether it was stopped, and why.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import NamedTuple

from fiberscope.util import log
from fiberscope.util.errors import OutOfReach, OutOfTime, Stop, TaskError, out_of_memory

DEFAULT_TIME_LIMIT = 60.0
SHARE_FOR_PICTURES = 0.1  # of a command's time, if it draws any

_SHARE_BEFORE_WORDING = 0.97  # the rest is for putting the findings into words
_MOST_GROWTH = 1000.0  # so that an optional step ends even without a limit


class Allowance(NamedTuple):
    """How long one kind of work may take."""

    work: str  # as users read it, such as "the count"
    share: float = 1.0  # of the time that is left
    at_most: float = math.inf  # seconds under the default limit; under a longer one, more in proportion

    def seconds(self) -> float:
        """What it comes to here and now."""
        growth = min(max(time_limit() / DEFAULT_TIME_LIMIT, 1.0), _MOST_GROWTH)
        return min(self.share * time_left(), self.at_most * growth)

    def split(self, parts: float) -> "Allowance":
        """For the next of `parts` like pieces that are still to do."""
        return self._replace(share=self.share / parts)


class Deadline(float):
    """A moment on the monotonic clock, which remembers the time limit that it came from."""

    limit: float


class Effort:
    """How a block under `best_effort` ended. Read it after the block."""

    def __init__(self) -> None:
        self.stop: Stop | None = None  # None if the block ran to its end
        self.inner_stop: Stop | None = None  # of the last block inside it that was stopped

    @property
    def cause(self) -> Stop | None:
        """Why the block's findings are incomplete, for a caller who sees that they are."""
        return self.stop or self.inner_stop


_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
_limit: ContextVar[float] = ContextVar("limit", default=DEFAULT_TIME_LIMIT)
_effort: ContextVar[Effort | None] = ContextVar("effort", default=None)


def time_left() -> float:
    return _deadline.get() - time.monotonic()


def time_limit() -> float:
    """The limit of the whole verb."""
    return _limit.get()


def check_time() -> None:
    if time.monotonic() >= _deadline.get():
        raise OutOfTime


@contextmanager
def limited_to(seconds: float) -> Iterator[None]:
    """Let the block raise OutOfTime after `seconds`, or sooner if an outer limit ends first."""
    token = _deadline.set(min(_deadline.get(), time.monotonic() + seconds))
    try:
        yield
    finally:
        _deadline.reset(token)


@contextmanager
def best_effort(allowance: Allowance, seconds: float = math.inf) -> Iterator[Effort]:
    """Give the block its allowance, `seconds` at most, and carry on if it does not finish. The outcome is logged."""
    effort, outer, start = Effort(), _effort.get(), time.monotonic()
    token = _effort.set(effort)
    try:
        with limited_to(min(seconds, allowance.seconds())), log.nested():
            yield effort
    except OutOfReach as error:
        effort.stop = Stop.of(allowance.work, error)
    except MemoryError:
        effort.stop = Stop.of(allowance.work, out_of_memory())
    finally:
        _effort.reset(token)
    if outer and effort.cause:
        outer.inner_stop = effort.cause
    ending = f"stopped because {effort.stop.reason}" if effort.stop else "done"
    log.outcome(allowance.work, time.monotonic() - start, ending)


@contextmanager
def unhurried() -> Iterator[None]:
    """For a short step that must not be lost, even though time is up."""
    token = _deadline.set(math.inf)
    try:
        yield
    finally:
        _deadline.reset(token)


def deadline(time_limit: float) -> Deadline:
    if isinstance(time_limit, bool) or not isinstance(time_limit, Real) or not time_limit > 0:
        raise TaskError(f"the time limit must be a positive number of seconds, got {time_limit!r}")
    end = Deadline(time.monotonic() + time_limit)
    end.limit = float(time_limit)
    return end


@contextmanager
def part_of(limit: float) -> Iterator[None]:
    """The block belongs to a verb with this time limit, from which its allowances are worked out."""
    token = _limit.set(limit)
    try:
        yield
    finally:
        _limit.reset(token)


@contextmanager
def until(end: float, work: str = "the analysis") -> Iterator[Effort]:
    """The outermost block of a verb. It stops a little early, which leaves time to put the findings into words."""
    seconds = _SHARE_BEFORE_WORDING * (end - time.monotonic())
    with part_of(getattr(end, "limit", seconds)), best_effort(Allowance(work), seconds) as effort:
        yield effort

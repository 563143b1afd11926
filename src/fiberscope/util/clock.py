"""Cooperative time limits: long loops call `check_time`, and limits nest."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from numbers import Real

from fiberscope.util.errors import OutOfReach, OutOfTime, TaskError

DEFAULT_TIME_LIMIT = 60.0
SHARE_FOR_PICTURES = 0.1  # of a command's time, if it draws any

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


def time_left() -> float:
    return _deadline.get() - time.monotonic()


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
def best_effort(share: float = 1.0, seconds: float = math.inf) -> Iterator[None]:
    """Give the block a share of the time left, `seconds` at most, and carry on if it does not finish."""
    with suppress(OutOfReach), limited_to(min(seconds, share * time_left())):
        yield


@contextmanager
def unhurried() -> Iterator[None]:
    """For a short step that must not be lost, even though time is up."""
    token = _deadline.set(math.inf)
    try:
        yield
    finally:
        _deadline.reset(token)


def deadline(time_limit: float) -> float:
    if isinstance(time_limit, bool) or not isinstance(time_limit, Real) or not time_limit > 0:
        raise TaskError(f"the time limit must be a positive number of seconds, got {time_limit!r}")
    return time.monotonic() + time_limit


@contextmanager
def until(end: float) -> Iterator[None]:
    """Stops a little early, which leaves time to put the findings into words."""
    with best_effort(seconds=0.97 * (end - time.monotonic())):
        yield

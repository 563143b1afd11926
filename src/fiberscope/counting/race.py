"""Runs several ways of counting by turns. Each is exact, and which is fastest cannot be told in advance."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from typing import TypeAlias, TypeVar

from fiberscope.clock import check_time, limited_to
from fiberscope.errors import OutOfReach, OutOfTime

T = TypeVar("T")

# Works a little between yields, each a proven lower bound, or 0 to end its turn. Raises OutOfReach to withdraw.
Steps: TypeAlias = Generator[int, None, T]
Attempt: TypeAlias = Steps[int]

TURN = 0.02


def race(attempts: Sequence[tuple[float, Attempt]], on_lower_bound: Callable[[int], None]) -> int:
    """The count of the first attempt to finish. Each starts once the others have had its delay, in seconds."""
    spent = {attempt: delay for delay, attempt in attempts}
    best = 1
    with ExitStack() as cleanup:
        for attempt in spent:
            cleanup.enter_context(closing(attempt))
        try:
            while spent:
                attempt = min(spent, key=spent.__getitem__)
                start = time.monotonic()
                try:
                    while time.monotonic() < start + TURN and (bound := next(attempt)):
                        check_time()
                        best = max(best, bound)
                except StopIteration as finished:
                    return int(finished.value)
                except OutOfReach:
                    del spent[attempt]
                else:
                    spent[attempt] += max(TURN, time.monotonic() - start)
                check_time()
            raise OutOfReach
        finally:
            on_lower_bound(best)


def patiently(work: Callable[[], T]) -> Steps[T]:
    """Do work in turns that grow, so that it ends even if it must start afresh each time."""
    turn = 2 * TURN
    while True:
        try:
            with limited_to(turn):
                return work()
        except OutOfTime:
            check_time()
        turn *= 1.5
        yield 1


def finish(steps: Steps[T]) -> T:
    """Run alone, without taking turns."""
    try:
        while True:
            next(steps)
            check_time()
    except StopIteration as finished:
        result: T = finished.value
        return result

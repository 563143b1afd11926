"""Runs several ways of counting by turns. Each is exact, and which is fastest cannot be told in advance."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple, TypeAlias, TypeVar

from fiberscope.util.clock import check_time, limited_to
from fiberscope.util.errors import OutOfReach, OutOfTime

T = TypeVar("T")

# Works a little between yields, each a proven lower bound, or END_TURN. Raises OutOfReach to withdraw.
Steps: TypeAlias = Generator[int, None, T]
Attempt: TypeAlias = Steps[int]

TURN = 0.02
END_TURN = 0


class Entrant(NamedTuple):
    attempt: Attempt
    delay: float = 0.0  # the seconds after which it joins, unless all others have withdrawn
    share: float = 1.0  # of the time, relative to the others
    head_start: float = 0.0  # the seconds for which it then runs alone


def race(entrants: Sequence[Entrant], on_lower_bound: Callable[[int], None]) -> int:
    """The count of the first attempt to finish."""
    best = 1
    with closing(by_turns(entrants)) as steps:
        try:
            while True:
                best = max(best, next(steps))
                check_time()
        except StopIteration as finished:
            return int(finished.value)
        finally:
            on_lower_bound(best)


def by_turns(entrants: Sequence[Entrant]) -> Attempt:
    """Several attempts as one. Only the time spent inside it counts, so it can take turns itself."""
    waiting, elapsed = sorted(entrants, key=lambda entrant: -entrant.delay), 0.0
    spent: dict[Entrant, float] = {}
    with ExitStack() as cleanup:
        for entrant in entrants:
            cleanup.enter_context(closing(entrant.attempt))
        while spent or waiting:
            while waiting and (not spent or waiting[-1].delay <= elapsed):
                joining = waiting.pop()
                spent[joining] = min(spent.values(), default=0) - joining.head_start
            entrant, used, bound = min(spent, key=spent.__getitem__), 0.0, 1
            while bound and used < TURN and entrant in spent:
                start = time.monotonic()
                try:
                    bound = next(entrant.attempt)
                except StopIteration as finished:
                    return int(finished.value)
                except OutOfReach:
                    del spent[entrant]
                used += time.monotonic() - start
                yield bound or 1
            elapsed += used
            if entrant in spent:
                spent[entrant] += max(TURN, used) / entrant.share
        raise OutOfReach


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

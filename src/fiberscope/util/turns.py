"""The one way in which methods take turns. Each is exact, and which is fastest cannot be told in advance.

`take_turns` is for plain functions. `by_turns` and `race` are for generators, which resume where they paused.
"""

import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from fiberscope.util import log
from fiberscope.util.allowances import TURN
from fiberscope.util.clock import check_time, limited_to
from fiberscope.util.errors import OutOfReach, OutOfTime, TooLarge, out_of_memory

T = TypeVar("T")

# Works a little between yields, each a proven lower bound, or END_TURN. Raises OutOfReach to withdraw.
Steps: TypeAlias = Generator[int, None, T]
Attempt: TypeAlias = Steps[int]

END_TURN = 0
_GROWTH = 1.5  # of the turns of a method that starts afresh


@dataclass(eq=False)
class Entrant(Generic[T]):
    attempt: Steps[T]
    delay: float = 0.0  # the seconds after which it joins, unless all others have withdrawn
    share: float = 1.0  # of the time, relative to the others
    head_start: float = 0.0  # the seconds for which it then runs alone
    name: str = "a method"
    seconds: float = 0.0  # used so far
    has_won: bool = False


class Resumable(Generic[T]):
    """An attempt that outlasts those who drive it. Each takes it up where the last left off."""

    def __init__(self, attempt: Steps[T]) -> None:
        self._attempt = attempt
        self._refusal: OutOfReach | None = None
        self.results: list[T] = []  # the one, once it has finished

    def steps(self) -> Steps[T]:
        while not self.results:
            bound = self.advance()
            if not self.results:
                yield bound
        return self.results[0]

    def advance(self) -> int:
        if self._refusal:
            raise self._refusal
        try:
            return next(self._attempt)
        except StopIteration as finished:
            self.results.append(finished.value)
            return 1
        except OutOfReach as refusal:
            self._refusal = refusal
            raise
        except BaseException:  # a generator that has raised is spent, and would seem to have finished
            self._refusal = OutOfReach("it was interrupted")
            raise


def take_turns(methods: Mapping[str, Callable[[], T]], first_turn: float = 2 * TURN) -> T:
    """The result of the first method to finish. Each is called again and again, with a time limit that grows."""
    return finish(by_turns([Entrant(patiently(method, first_turn), name=name) for name, method in methods.items()]))


def winner(entrants: Sequence[Entrant[T]]) -> str:
    return next(entrant.name for entrant in entrants if entrant.has_won)


def race(entrants: Sequence[Entrant[int]], on_lower_bound: Callable[[int], None]) -> int:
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


def by_turns(entrants: Sequence[Entrant[T]]) -> Steps[T]:
    """Several attempts as one. Only the time spent inside it counts, so it can take turns itself."""
    waiting = sorted(entrants, key=lambda entrant: entrant.delay)
    charged: dict[Entrant[T], float] = {}  # the one that has been charged least goes next
    refusals: list[OutOfReach] = []
    with ExitStack() as cleanup:
        for entrant in entrants:
            cleanup.enter_context(closing(entrant.attempt))
        cleanup.callback(_log_unfinished, charged)
        while charged or waiting:
            elapsed = sum(entrant.seconds for entrant in entrants)
            while waiting and (not charged or waiting[0].delay <= elapsed):
                joining = waiting.pop(0)
                charged[joining] = min(charged.values(), default=0) - joining.head_start
            entrant = min(charged, key=charged.__getitem__)
            before = entrant.seconds
            try:
                results = yield from _one_turn(entrant)
            except OutOfReach as refusal:
                log.outcome(entrant.name, entrant.seconds, f"withdrew because {refusal}")
                refusals.append(refusal)
                del charged[entrant]
                yield 1
                continue
            if results:
                log.outcome(entrant.name, entrant.seconds, "won")
                entrant.has_won = True
                del charged[entrant]
                return results[0]
            charged[entrant] += max(TURN, entrant.seconds - before) / entrant.share
    raise _summary(refusals)


def _one_turn(entrant: Entrant[T]) -> Steps[list[T]]:
    """The entrant's result, if it finishes in this turn."""
    end, bound = entrant.seconds + TURN, 1
    while bound != END_TURN and entrant.seconds < end:
        start = time.monotonic()
        try:
            bound = next(entrant.attempt)
        except StopIteration as finished:
            return [finished.value]
        except MemoryError:
            raise out_of_memory() from None
        finally:
            entrant.seconds += time.monotonic() - start
        yield bound or 1
    return []


def _log_unfinished(running: Mapping[Entrant[T], float]) -> None:
    for entrant in running:
        if entrant.seconds:
            log.outcome(entrant.name, entrant.seconds, "had not finished")


def _summary(refusals: list[OutOfReach]) -> OutOfReach:
    """Why every method withdrew. One that only lacked time says most, and then one that says what would help."""
    if not refusals:
        return OutOfReach("no method applies")
    return max(refusals, key=lambda why: (isinstance(why, OutOfTime), bool(why.remedy), isinstance(why, TooLarge)))


def patiently(work: Callable[[], T], turn: float = 2 * TURN) -> Steps[T]:
    """Do work in turns that grow, so that it ends even if it must start afresh each time.

    It never raises OutOfTime, so it can be resumed under a later limit. Whoever drives it checks the time.
    """
    while True:
        try:
            with limited_to(turn):
                return work()
        except OutOfTime:
            turn *= _GROWTH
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

"""With several jobs, the methods of counting run side by side instead of by turns."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing

from fiberscope.results.numbers import Count, Product
from fiberscope.task.task import Task
from fiberscope.util import allowances
from fiberscope.util.errors import OutOfReach
from fiberscope.util.turns import END_TURN, Attempt, Entrant
from fiberscope.util.workers import as_finished, job_count

_KEPT_SHARE = 0.05  # of a method that a worker has too, in case the worker is slow to start
_HAS_OWN_PROCESS = "models"

CountWith = Callable[[Task, Sequence[str]], Count]


def with_workers(entrants: list[Entrant[int]], task: Task, count_with: CountWith) -> list[Entrant[int]]:
    """The same entrants, and one that deals some of them to workers if the count turns out to be long."""
    movable = sorted((entrant for entrant in entrants if entrant.name != _HAS_OWN_PROCESS), key=lambda e: -e.share)
    hands = [movable[job :: job_count()] for job in range(1, min(job_count(), len(movable)))]
    dealer = Entrant(_by_workers(hands, task, count_with), allowances.BEFORE_WORKERS, _KEPT_SHARE, name="the workers")
    return [*entrants, dealer]


def _by_workers(hands: list[list[Entrant[int]]], task: Task, count_with: CountWith) -> Attempt:
    pieces = [(task, [entrant.name for entrant in hand]) for hand in hands]
    for hand in hands:
        for entrant in hand:
            entrant.share *= _KEPT_SHARE
    with closing(as_finished(count_with, pieces)) as arriving:
        for results in arriving:
            for _, count in results:
                if count.exact:
                    return _as_number(count.lower)
                yield _as_number(count.lower)
            yield END_TURN
    raise OutOfReach("no worker finished")


def _as_number(product: Product) -> int:
    """However many digits it has."""
    assert not product.factorials, "a race gives plain numbers"
    return math.prod(base**exponent for base, exponent in product.powers)

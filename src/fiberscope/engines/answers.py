"""The forms in which engines answer questions beyond the count. None of them depends on the engine."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from fiberscope.logic.region import State
from fiberscope.task.relabeling import Relabeling, Values
from fiberscope.util import allowances
from fiberscope.util.arrays import Array
from fiberscope.util.clock import best_effort, check_time
from fiberscope.util.errors import OutOfTime

T = TypeVar("T")

MOST_READINGS = 1024
SAMPLES, _FEWEST_SAMPLES = 2000, 200


class Sampler(NamedTuple):
    draw: Callable[[Random], Relabeling]
    uniform: bool


def drawn_maps(sampler: Sampler, rng: Random, keep: Callable[[Relabeling], T]) -> list[T]:
    """What `keep` takes of each of SAMPLES maps, or of fewer if they come slowly."""
    kept: list[T] = []
    with best_effort(allowances.AMBIGUITY_DRAWS):
        enough = time.monotonic() + allowances.ENOUGH_DRAWS.seconds()
        while len(kept) < (SAMPLES if time.monotonic() < enough else _FEWEST_SAMPLES):
            check_time()
            kept.append(keep(sampler.draw(rng)))
    if len(kept) < _FEWEST_SAMPLES:
        raise OutOfTime(f"fewer than {_FEWEST_SAMPLES} maps were drawn in time")
    return kept


class Readings(NamedTuple):
    """How one observed state is read as a whole."""

    readings: Mapping[State, float] | None  # the chance of each; None if there are over MOST_READINGS
    independent: bool | None  # whether those chances are products over the concepts; None if unknown


class Ambiguity(ABC):
    """How observed states are read when every admissible map is equally likely."""

    method: Literal["exact", "sampled", "sampled_unevenly"] = "exact"
    samples: int | None = None

    @abstractmethod
    def marginals(self, states: Array) -> Iterator[tuple[Array, Array]]:
        """For each concept: distributions over its values, and which of them each state has."""

    @abstractmethod
    def whole(self, state: Array) -> Readings:
        """All concepts together."""


class Claim(NamedTuple):
    """Evidence that a head reads one of its cells as `image`."""

    cell: Values
    image: Values
    weight: float


# For a head and a place where it could be reported: the claims in that case, or None if it is not reported there.
Claims: TypeAlias = Callable[[int, int], Sequence[Claim] | None]


class Deduction(NamedTuple):
    """What is known of a model's map."""

    wiring: list[int] | None  # None if it is open, and then no cell is known
    images: list[dict[Values, Values]]  # for each head: the claims that stand, in their order, then the forced cells

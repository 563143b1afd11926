"""The forms in which engines answer questions beyond the count. None of them depends on the engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random
from typing import Literal, NamedTuple, TypeAlias

from fiberscope.logic.region import State
from fiberscope.task.relabeling import Relabeling, Values
from fiberscope.util.arrays import Array

MOST_READINGS = 1024


class Sampler(NamedTuple):
    draw: Callable[[Random], Relabeling]
    uniform: bool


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

"""What every architecture's engine offers. Each method may be cut short; what it has stored by then is proven."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from fiberscope.results.estimates import Estimate
from fiberscope.results.numbers import Count, Product
from fiberscope.task.heads import Architecture
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, positions_in
from fiberscope.util.errors import OutOfReach

if TYPE_CHECKING:
    from fiberscope.engines.answers import Ambiguity, Claims, Deduction, Sampler
    from fiberscope.engines.by_state import ByState
    from fiberscope.task.weighting import Weighting


@dataclass(frozen=True, eq=False)
class Witness:
    relabeling: Relabeling
    state: Array | None = None  # an observed state that it moves
    keeps_every_label: bool | None = None
    wrong_state: Array | None = None  # an unobserved state whose label it changes
    wrong_share: float = 0.0  # of the data, under a tolerance


@dataclass
class Confusion:
    """What admissible maps do to one concept, on the observed states."""

    readings: dict[int, int] = field(default_factory=dict)  # an observed value, and a bit for each value it can get
    places: set[int] = field(default_factory=set)  # other concepts in whose place it can be reported
    values_known: bool = False  # `readings` has every observed value
    complete: bool = False

    def add(self, value: int, bits: int) -> None:
        both = self.readings.get(value, 1 << value) | bits
        self.readings[value] = bits if both == bits else both  # values with equal readings share one number


class Engine(ABC):
    """The admissible maps of one task on one support. `choice.py` picks the engine, and no caller asks which it has.

    A new engine needs the four abstract methods. The others have defaults that are true of any architecture: they
    know nothing, or raise OutOfReach with a reason, which the verbs report.
    """

    method = "a closed form"  # what gave the count, for the log
    can_estimate = False  # whether `approximate` does anything

    def __init__(self, task: Task, support: Support) -> None:
        self.task, self.support = task, support
        self.on_support = Count(Product(), every_map(task.architecture))
        self.estimate: Estimate | None = None  # of `on_support`, if that is not exact
        self.confusions = [Confusion() for _ in task.concepts]

    @abstractmethod
    def shortcuts(self) -> Iterator[Witness]:
        """Some small shortcuts, the cheapest to find first. It ends without one only if there is none."""

    @abstractmethod
    def count(self) -> None:
        """Narrow `on_support`, to one number if time allows."""

    @abstractmethod
    def free_cells(self) -> Count:
        """The ways to fill the cells that no observed state touches."""

    @abstractmethod
    def find_confusions(self) -> None:
        """Fill `confusions`."""

    def bound(self) -> None:  # noqa: B027
        """Narrow `on_support` by whatever comes much sooner than the count."""

    def approximate(self) -> None:  # noqa: B027
        """Where `count` did not finish: narrow the bounds by cheaper means, and set `estimate`."""

    @property
    def exact(self) -> "Engine":
        """The engine for the same task without a tolerance."""
        return self

    # For listing, sampling and diagnosis

    def simplest(self) -> Iterator[Relabeling]:
        """Every shortcut on the observed states, those that change fewest cells first."""
        raise OutOfReach("no method lists the shortcuts of such a task")

    def sampler(self) -> "Sampler":
        """Random admissible maps on the observed states, the identity among them."""
        raise OutOfReach("no method draws the admissible maps of such a task")

    def ambiguity(self, seed: int) -> "Ambiguity":
        raise OutOfReach("no method finds how the admissible maps of such a task read a state")

    def deduce(self, claims: "Claims") -> "Deduction | None":
        """The cells on which all admissible maps agree that meet the claims. None if no wiring fits.

        Where claims conflict, the weightier stand.
        """
        raise OutOfReach("no method deduces the cells of such a task")

    # For the margin and for plans

    def slips(self, weighting: "Weighting") -> Iterator[Relabeling]:
        """Small changes to the identity, of rare states and cells first. They may or may not be admissible."""
        from fiberscope.engines.tolerance.slips import slips_of_states

        return slips_of_states(weighting) if self.task.architecture.is_joint else iter(())

    def varied_shortcuts(self, most: int) -> Iterator[Relabeling]:
        """Small shortcuts that differ in what they move, so that one fix removes few. About `most` of each kind."""
        return (witness.relabeling for witness in islice(self.shortcuts(), most))

    def symmetries(self) -> list[Relabeling]:
        """Generators, as far as they are known, of the symmetries that move something observed."""
        return []

    def known_symmetries(self) -> int:
        """The order of a group of maps that keep every label on every state."""
        return 1

    def lone_moves(self) -> Iterator[tuple[int, int, list[int]]]:
        """A head, an observed value of it that no rule tells from some others, and all the values it may be read as."""
        return iter(())

    def by_state(self) -> "ByState | None":
        """Closed forms for annotating, if each observed state needs annotations of its own."""
        return None

    def pinned_on(self, rows: Array) -> Array:
        """For each observed state, a mask of the concepts that are annotated or supervised."""
        cells = np.vstack([self.support.annotated_cells, np.zeros((1, rows.shape[1]), dtype=bool)])
        pinned = cells[positions_in(self.support.annotated_rows, rows)]
        pinned[:, list(self.task.supervised_concepts)] = True
        return np.asarray(pinned)

    # For engines to record what they have proven

    def at_least(self, bound: Product) -> None:
        if not self.on_support.exact and bound.log2 > self.on_support.lower_log2:
            self.on_support = Count(bound, self.on_support.upper)

    def at_most(self, bound: Product) -> None:
        if not self.on_support.exact and bound.log2 < self.on_support.upper_log2:
            self.on_support = Count(self.on_support.lower, bound)

    def narrow(self, bounds: Count) -> None:
        if bounds.exact:
            self.exactly(bounds.lower)
        self.at_least(bounds.lower)
        self.at_most(bounds.upper)

    def exactly(self, number: Product) -> None:
        known = self.on_support
        if not known.lower_log2 * (1 - 1e-9) <= number.log2 <= known.upper_log2 * (1 + 1e-9):
            raise AssertionError("a count contradicts the bounds that were proven before it")
        self.on_support = Count.exactly(number)


def wirings(architecture: Architecture) -> Product:
    seen: dict[int, int] = {}
    factors = []
    for head in architecture.heads if architecture.wired else ():
        if not head.known:
            seen[head.size] = seen.get(head.size, 0) + 1
            factors.append((seen[head.size], 1))
    return Product.of_powers(factors)


def every_map(architecture: Architecture) -> Product:
    tables = Product.of_powers(power for head in architecture.heads for power in head.choices())
    return tables * wirings(architecture)

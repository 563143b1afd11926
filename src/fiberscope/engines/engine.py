"""What every architecture's engine offers. Each method may be cut short; what it has stored by then is proven."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field

from fiberscope.results.estimates import Estimate
from fiberscope.results.numbers import Count, Product
from fiberscope.task.heads import Architecture
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array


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
        seen[head.size] = seen.get(head.size, 0) + 1
        factors.append((seen[head.size], 1))
    return Product.of_powers(factors)


def every_map(architecture: Architecture) -> Product:
    tables = Product.of_powers((size, head.size) for head in architecture.heads for size in head.shape)
    return tables * wirings(architecture)

"""What an engine knows of annotating, where each observed state needs annotations of its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple

from fiberscope.results.numbers import Count
from fiberscope.util.arrays import Array
from fiberscope.util.errors import OutOfReach


class CellChoice(NamedTuple):
    cells: Array  # for each state, a mask of the concepts to annotate
    is_cheapest: Array  # for each state, whether that is proven


class ByState(ABC):
    """With joint heads, a plan then needs no search. `rows` are all the observed states, unless a method says not."""

    chooses_cells: ClassVar[bool] = False  # whether `cheapest_cells` applies

    @abstractmethod
    def needing_annotation(self, rows: Array, prices: Array) -> Array:
        """A mask of the cheapest rows that leave no shortcut once they are annotated whole."""

    @abstractmethod
    def best_first(self, rows: Array, prices: Array) -> Iterator[tuple[int, Count]]:
        """The position of the row whose whole annotation removes most bits for its price, and the count after it.

        Then the next, for as long as one removes any. A row whose price is infinite is never chosen.
        """

    def cheapest_cells(self, rows: Array, prices: Sequence[int], proof_seconds: float) -> CellChoice:
        """For some observed states, concepts that settle each. `prices` has one for each concept."""
        raise OutOfReach("the states cannot be annotated in part independently of each other")

    def ambiguous_states(self) -> int | None:
        """How many states need an annotation, without listing them; None if that takes the list."""
        return None

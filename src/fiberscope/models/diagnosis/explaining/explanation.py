"""What the two kinds of explanation have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from fiberscope.models.diagnosis.explaining.by_concept import Behaviour
from fiberscope.models.diagnosis.explaining.misreadings import Misreadings
from fiberscope.models.diagnosis.sample import Sample
from fiberscope.results.diagnoses import CellEvidence
from fiberscope.task.heads import Architecture
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import Array

MOST_LISTED_VALUES = 50_000  # in the cells of one head


class Explanation(ABC):
    """A map that is fitted to a sample."""

    sample: Sample
    architecture: Architecture  # whose cells the evidence is about

    @property
    @abstractmethod
    def expected(self) -> Array:
        """What it gives on each row."""

    @property
    @abstractmethod
    def misreadings(self) -> Misreadings:
        """Where the model departs from it by more than noise."""

    @property
    @abstractmethod
    def relabeling(self) -> Relabeling | None:
        """The map as far as the rows settle it; None if they settle nothing."""

    @property
    @abstractmethod
    def cell_counts(self) -> tuple[int, int, int]:
        """Of the cells that training sees: those with enough rows, and the fewest and the most that there are."""

    @abstractmethod
    def covers(self, states: Array) -> Array:
        """Whether the rows settle how each state is read."""

    @abstractmethod
    def refutation(self) -> tuple[Array, Array] | None:
        """An observed state and its reading, if the rows prove that the map is not admissible."""

    @abstractmethod
    def admissible_map(self) -> Relabeling | None:
        """The map, if it reaches the observed states and is admissible on them."""

    @abstractmethod
    def cells(self) -> tuple[list[CellEvidence], int]:
        """The cells with a row and the needed ones without, and the number of those with a row that are left out."""

    def explains(self, behaviours: Sequence[Behaviour]) -> bool:
        """A fault may show only on rows that are annotated in part, or in a contest, so each is checked as well."""
        true, faults = self.sample.true, [k for k, behaviour in enumerate(behaviours) if behaviour.is_at_fault]
        return all((self.expected[:, k] != true[:, k]).any() for k in faults) and not self.misreadings

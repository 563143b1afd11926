"""What `group`, `shortcuts` and `twins` return."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Literal

from fiberscope.results.display import AS_DIGITS, NOT_IN_JSON, Displayed
from fiberscope.results.findings import Assumptions, DeclaredHeads, Example, Shortcut
from fiberscope.results.numbers import Count
from fiberscope.results.recorded_labels import LabelCheck
from fiberscope.task.maps.map import Map
from fiberscope.util.errors import Stop


@dataclass(frozen=True)
class Generator:
    name: str
    map: Map | None  # None for a cycle through a fiber that is too large to write out


@dataclass(frozen=True)
class Fiber:
    """The states that have one label. `states` is None if there are too many to list."""

    label: Mapping[str, Any]
    size: int = field(metadata=AS_DIGITS)
    states: tuple[tuple[Any, ...], ...] | None


@dataclass(frozen=True)
class Orbit:
    """What the symmetries exchange: states, (head, value) pairs, or concepts. `members` is None if too many."""

    of: Literal["states", "values", "concepts"]
    size: int = field(metadata=AS_DIGITS)
    members: tuple[Any, ...] | None


@dataclass(frozen=True)
class Causes:
    """On a partial support: the admissible maps, and those of them that would remain with every state observed."""

    admissible: Count
    with_all_data: Count
    data_adds_shortcuts: bool | None
    knowledge_example: Shortcut | None
    data_example: Shortcut | None


@dataclass(frozen=True, repr=False)
class GroupResult(Displayed):
    task: str
    heads: DeclaredHeads
    order: Count
    structure: str | None
    generators: tuple[Generator, ...]
    orbits: tuple[Orbit, ...]
    complete: bool  # the generators and the orbits are all there
    fibers: tuple[Fiber, ...]
    fiber_count: Count | None  # of which `fibers` lists the first
    causes: Causes | None
    stop: Stop | None  # why the order is only bounded

    def __repr__(self) -> str:
        return f"<Group of order {self.order}{f': {self.structure[:60]}' if self.structure else ''}>"


@dataclass(frozen=True, repr=False)
class ShortcutList(Displayed):
    """The simplest shortcuts on the observed states. `timed_out` says that more were asked for, and may exist."""

    task: str
    heads: DeclaredHeads
    admissible_on_support: Count
    shortcuts: tuple[Shortcut, ...]
    timed_out: bool
    _: KW_ONLY
    stop: Stop | None = None  # why the list ends early, or else why the count is only bounded
    assumptions: Assumptions | None = None
    label_check: LabelCheck | None = None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.shortcuts)} shortcuts{', timed out' * self.timed_out}>"


@dataclass(frozen=True, repr=False)
class ShortcutSample(ShortcutList):
    seed: int
    uniform: bool  # provably so


@dataclass(frozen=True, repr=False)
class MapCheck(Displayed):
    """A verdict of None was not reached, for the reason in `stop`."""

    json_properties: ClassVar[tuple[str, ...]] = ("is_symmetry",)

    task: str
    heads: DeclaredHeads
    map: Map
    admissible: bool | None
    refuted_by: Example | None  # an observed state whose label, or whose concept label, the map breaks
    keeps_every_label: bool | None
    wrong_label: Example | None  # any state whose label it changes
    merged_with: Example | None  # an observed state that is read like `refuted_by`, and must not be
    wrong_share: float | None  # of the data; it is worked out only under a tolerance
    _: KW_ONLY
    stop: Stop | None = None

    @property
    def is_symmetry(self) -> bool | None:
        return self.map.kind != "collapse" and self.keeps_every_label

    def __repr__(self) -> str:
        verdict = {True: "admissible", False: "not admissible", None: "undecided"}[self.admissible]
        return f"<MapCheck {verdict}: {self.map.name}>"


@dataclass(frozen=True)
class ModelScores:
    label_accuracy: float
    negative_log_likelihood: float  # the mean, in nats
    concept_accuracy: float
    induced_map: Map


@dataclass(frozen=True, repr=False, eq=False)
class Twins(Displayed):
    predictions: Any = field(metadata=NOT_IN_JSON)  # the twin's
    largest_difference: float  # in the probability of any label, on any example
    model: ModelScores
    twin: ModelScores

    def __repr__(self) -> str:
        accuracies = f"{self.model.concept_accuracy:.3f} and {self.twin.concept_accuracy:.3f}"
        return f"<Twins: label probabilities within {self.largest_difference:.1e}, concept accuracy {accuracies}>"

"""What `audit` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from fiberscope.results.display import Origin
from fiberscope.results.findings import CountResult, Example, Fix, Shortcut
from fiberscope.task.maps.map import Map, Shown


@dataclass(frozen=True)
class Conflict:
    """A state that the data records under several labels, the commonest first."""

    state: Mapping[str, Shown]
    labels: tuple[Mapping[str, Any], ...]
    times: tuple[int, ...]
    data_rows: tuple[tuple[int, ...], ...]  # the first few for each


@dataclass(frozen=True)
class BetterFit:
    """A relabeling after which the rules match more recorded labels than on the true concepts."""

    map: Map
    accuracy: float


@dataclass(frozen=True)
class Margin:
    """The inadmissible map that gets least of the data wrong. Without a `map`, none was found."""

    share: float | None
    lower_bound: float | None  # None if every map is admissible
    exact: bool
    wrong_rows: int | None
    rows: int
    map: Map | None
    example: Example | None


@dataclass(frozen=True)
class SeparatingSet:
    """Concepts that alone tell all the labels apart."""

    concepts: tuple[str, ...]
    lower_bound: int


@dataclass(frozen=True)
class Freedom:
    """What a learned label layer lets happen to a concept while all others are read correctly."""

    can_be_constant: tuple[str, ...]
    can_be_renamed: tuple[str, ...]  # with two values: negated
    can_be_swapped: tuple[tuple[str, ...], ...]  # any two within a group
    identical: tuple[tuple[str, ...], ...]  # on every observed state
    separating: SeparatingSet


@dataclass(frozen=True)
class LabelCheck:
    """The rules against the labels recorded in the data."""

    rows: int  # that record at least one label
    disagreeing_rows: int
    by_label: Mapping[str, int]
    first: str | None  # the first disagreement, in words
    states: int
    conflicting_states: int
    conflicts: tuple[Conflict, ...]  # those that cost most rows
    best_accuracy: float | None  # of any function of the concepts, on the rows that record every label
    better_columns: Mapping[str, str]  # for a label, the column of another that its rule fits far better
    reordering: BetterFit | None = None  # of columns or values
    preferred: BetterFit | None = None  # by a model with the task's heads
    preferred_is_best: bool = False  # no map of those heads fits better than it, or than the truth if there is none


@dataclass(frozen=True)
class ValueFinding:
    """What admissible maps can do to one value, on the observed states."""

    value: Shown
    status: Literal["guaranteed", "confusable", "unobserved", "undecided"]
    read_as: tuple[Shown, ...]  # the values that it can get, itself among them

    @property
    def confused_with(self) -> tuple[Shown, ...]:
        return tuple(other for other in self.read_as if other != self.value)


@dataclass(frozen=True, repr=False)
class ConceptFinding:
    name: str
    values: tuple[ValueFinding, ...]
    unused: bool  # no label depends on it
    reported_as: tuple[str, ...]  # the other concepts whose place it can take, with permuted heads
    complete: bool  # False if time ran out, so that more confusions may exist

    @property
    def guaranteed(self) -> bool:
        return all(value.status == "guaranteed" for value in self.values)

    def __repr__(self) -> str:
        return f"<ConceptFinding {self.name}: {', '.join(dict.fromkeys(value.status for value in self.values))}>"


@dataclass(frozen=True, repr=False)
class AuditResult(CountResult):
    label_check: LabelCheck | None
    concepts: Mapping[str, ConceptFinding]
    shortcuts: tuple[Shortcut, ...]
    other_architectures: Mapping[str, CountResult]
    fix: Fix | None  # the cheapest, with each action costing 1; None unless a shortcut was found
    fix_by_labels: Fix | None  # where annotating states costs more than that
    plan_command: str
    margin: Margin | None
    freedom: Freedom | None  # under a learned layer
    _origin: Origin = field(compare=False)

"""What `count` returns, and the parts that other results share."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Literal

from fiberscope.results.display import NOT_IN_JSON, Displayed
from fiberscope.results.numbers import Count
from fiberscope.results.recorded_labels import LabelCheck
from fiberscope.task.maps.map import Map, Shown
from fiberscope.util.errors import Stop

DeclaredHeads = str | list[list[list[str]]]

VERDICTS = {True: "identifiable", False: "not identifiable", None: "undecided"}

THIN_MARGIN = 0.01  # well-trained models get about this share of the labels wrong, so training overlooks less


@dataclass(frozen=True)
class Example:
    """A state and what a shortcut reads it as, each with its labels. A label of None is undefined."""

    state: Mapping[str, Shown]
    read_as: Mapping[str, Shown]
    labels: Mapping[str, Any]
    labels_read: Mapping[str, Any]
    data_row: int | None = None  # counted from 1
    has_data_file: bool = field(default=False, metadata=NOT_IN_JSON)  # and not just rows within the task

    @property
    def row_in_file(self) -> int | None:
        return self.data_row if self.has_data_file else None


@dataclass(frozen=True, repr=False)
class Shortcut:
    """An admissible map other than the identity."""

    map: Map
    example: Example | None  # None if every observed state is still read as itself
    keeps_every_label: bool | None = None  # on unobserved states too; None if not established
    wrong_label: Example | None = None  # an unobserved state that it gets wrong
    wrong_share: float = 0.0  # of the data, under a tolerance

    def __repr__(self) -> str:
        return f"<Shortcut {self.map.name}>"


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

    @property
    def is_thin(self) -> bool:
        return self.share is not None and self.share < THIN_MARGIN


@dataclass(frozen=True, repr=False)
class Assumptions:
    heads: DeclaredHeads
    support: Literal["full", "listed", "conditional"]
    states: Count  # all that there are
    observed_states: Count
    data_rows: int | None
    supervised_concepts: tuple[str, ...]
    annotated_states: int
    one_to_one: bool
    label_layer: str
    tolerance: float
    label_sets: Mapping[str, str]  # the labels that allow several values, and whether training sees some or all
    rows_left_out: int  # of the data, for a missing value or by a subsample
    constant_labels: Mapping[str, Any]  # those proven to have one value on every state
    unrecorded_labels: tuple[str, ...]  # those for which the data has rows, but no column to check them against
    is_fully_supervised: bool  # every concept is annotated on every example
    known_inputs: tuple[str, ...]
    lengths: Mapping[str, str]  # of each array whose length varies, as declared: `1..5`, or `1..` for any
    examples: Literal["all", "true", "unstated"]  # of a yes-or-no rule; the counts take `unstated` for all
    unlisted: str | None  # for a table of knowledge: what holds for the states without a row
    is_class_table: bool  # a table of knowledge in which no two states share a label
    closed: bool  # no state exists besides the observed ones
    notes: tuple[str, ...]  # on how the task was read
    doubts: tuple[str, ...]  # assumptions in reading it that nobody stated; no check passes with one

    @property
    def has_any_length(self) -> bool:
        """The numbers of states are then only of those that the count had to look at."""
        return any(declared.endswith("..") for declared in self.lengths.values())

    def verdict(self, has_no_shortcut: bool | None) -> bool | None:
        """A doubt leaves good news undecided. A shortcut of the task as it was read stands."""
        return None if has_no_shortcut and self.doubts else has_no_shortcut

    def __repr__(self) -> str:
        return f"<Assumptions {self.heads} heads, {self.support} support>"


@dataclass(frozen=True, repr=False)
class CountResult(Displayed):
    """Both counts include the identity. A verdict of None is undecided."""

    json_properties: ClassVar[tuple[str, ...]] = ("heads", "identifiable", "identifiable_on_support")

    task: str
    assumptions: Assumptions
    admissible: Count
    admissible_on_support: Count
    witness: Shortcut | None
    renamings: Count | None  # under a learned layer: those of `admissible_on_support` that only rename values
    _: KW_ONLY
    label_check: LabelCheck | None = None
    on_agreeing_rows: "CountResult | None" = None  # where some rows agree with the rules, and others do not
    on_true_examples: "CountResult | None" = None  # where nobody said that training sees false ones
    margin: Margin | None = None  # `count` gives only a thin one
    stops: tuple[Stop, ...] = ()  # why each incomplete part is so

    @property
    def heads(self) -> DeclaredHeads:
        return self.assumptions.heads

    @property
    def identifiable(self) -> bool | None:
        return self.assumptions.verdict(self.admissible.is_one)

    @property
    def identifiable_on_support(self) -> bool | None:
        return self.assumptions.verdict(self.admissible_on_support.is_one)

    def __bool__(self) -> bool:
        raise TypeError("a result has no truth value: test its `identifiable`, which is True, False or None")

    def __repr__(self) -> str:
        heads = self.heads if isinstance(self.heads, str) else "custom"
        counts = f"admissible {self.admissible}, on the support {self.admissible_on_support}"
        return f"<{type(self).__name__} {VERDICTS[self.identifiable]} with {heads} heads: {counts}>"

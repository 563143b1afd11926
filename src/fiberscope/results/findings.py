"""What `count` and `audit` return."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from fiberscope.maps.map import Map, Shown
from fiberscope.results.numbers import Count

DeclaredHeads = str | list[list[list[str]]]

VERDICTS = {True: "identifiable", False: "not identifiable", None: "undecided"}


@dataclass(frozen=True)
class Example:
    """A state and what a shortcut reads it as, each with its labels. A label of None is undefined."""

    state: Mapping[str, Shown]
    read_as: Mapping[str, Shown]
    labels: Mapping[str, Any]
    labels_read: Mapping[str, Any]
    data_row: int | None = None  # counted from 1


@dataclass(frozen=True, repr=False)
class Shortcut:
    """An admissible map other than the identity."""

    map: Map
    example: Example | None  # None if every observed state is still read as itself
    keeps_every_label: bool | None = None  # on unobserved states too; None if not established
    wrong_label: Example | None = None  # an unobserved state that it gets wrong

    def __repr__(self) -> str:
        return f"<Shortcut {self.map.name}>"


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
    rows_left_out: int  # of the data, for a missing value or by a subsample
    constant_labels: Mapping[str, Any]  # those proven to have one value on every state

    def __repr__(self) -> str:
        return f"<Assumptions {self.heads} heads, {self.support} support>"


@dataclass(frozen=True, repr=False)
class CountResult:
    """Both counts include the identity. A verdict of None is undecided."""

    task: str
    assumptions: Assumptions
    admissible: Count
    admissible_on_support: Count
    witness: Shortcut | None

    @property
    def heads(self) -> DeclaredHeads:
        return self.assumptions.heads

    @property
    def identifiable(self) -> bool | None:
        return self.admissible.is_one

    @property
    def identifiable_on_support(self) -> bool | None:
        return self.admissible_on_support.is_one

    def __bool__(self) -> bool:
        raise TypeError("a result has no truth value: test its `identifiable`, which is True, False or None")

    def __repr__(self) -> str:
        heads = self.heads if isinstance(self.heads, str) else "custom"
        counts = f"admissible {self.admissible}, on the support {self.admissible_on_support}"
        return f"<{type(self).__name__} {VERDICTS[self.identifiable]} with {heads} heads: {counts}>"


@dataclass(frozen=True)
class LabelCheck:
    """The rules against the labels recorded in the data."""

    rows: int  # that record at least one label
    disagreeing_rows: int
    by_label: Mapping[str, int]
    first: str | None  # the first disagreement, in words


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


@dataclass(frozen=True, slots=True)
class Action:
    lever: str
    price: float
    state: Mapping[str, Shown] | None  # to annotate or to collect
    data_row: int | None  # the cheapest row that has the state, counted from 1
    concept: str | None
    name: str | None  # of the task to add, or of the heads to use
    rule: str | None


@dataclass(frozen=True, repr=False)
class Fix:
    """Actions that leave no shortcut on the observed states. Without a `cost`, none were found."""

    actions: tuple[Action, ...]
    cost: float | None
    lower_bound: float | None  # on the cost of any fix; None if there is no fix
    optimal: bool  # proven
    possible: bool | None
    survivor: Shortcut | None  # a shortcut that the levers cannot remove
    concept_labels: int | None  # the values that have to be written down
    unlisted_actions: int  # their number, where they are too many and `actions` is empty
    summary: str

    def __repr__(self) -> str:
        if self.cost is None:
            return f"<{type(self).__name__} {'undecided' if self.possible is None else 'impossible'}>"
        return f"<{type(self).__name__} of cost {self.cost}{', optimal' * self.optimal}: {self.summary}>"


@dataclass(frozen=True, repr=False)
class AuditResult(CountResult):
    label_check: LabelCheck | None
    concepts: Mapping[str, ConceptFinding]
    shortcuts: tuple[Shortcut, ...]
    other_architectures: Mapping[str, CountResult]
    fix: Fix | None  # the cheapest, with each action costing 1; None unless a shortcut was found
    fix_by_labels: Fix | None  # where annotating states costs more than that
    plan_command: str

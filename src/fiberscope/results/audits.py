"""What `audit` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from fiberscope.results.display import Origin
from fiberscope.results.findings import CountResult, Shortcut
from fiberscope.results.fixes import Fix
from fiberscope.task.maps.map import Shown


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
    never_vary: tuple[str, ...]  # among the observed states
    needed: tuple[str, ...]  # two observed states with different labels differ in this concept alone
    separating: SeparatingSet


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
    complete: bool  # False if the search was stopped, so that more confusions may exist

    @property
    def guaranteed(self) -> bool:
        return all(value.status == "guaranteed" for value in self.values)

    def __repr__(self) -> str:
        return f"<ConceptFinding {self.name}: {', '.join(dict.fromkeys(value.status for value in self.values))}>"


@dataclass(frozen=True, repr=False)
class AuditResult(CountResult):
    concepts: Mapping[str, ConceptFinding]
    shortcuts: tuple[Shortcut, ...]
    other_architectures: Mapping[str, CountResult]
    fix: Fix | None  # the one that takes fewest annotations; None unless a shortcut was found
    fix_by_labels: Fix | None  # where annotating whole examples takes more than that
    plan_command: str
    freedom: Freedom | None  # under a learned layer
    _origin: Origin = field(compare=False)

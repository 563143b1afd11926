"""What `plan` returns, besides the fix that it shares with `audit`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from fiberscope.results.display import Displayed, Origin
from fiberscope.results.findings import Assumptions, DeclaredHeads, Shortcut
from fiberscope.results.fixes import Action, Fix, ValuesByConcept
from fiberscope.results.numbers import Count
from fiberscope.results.recorded_labels import LabelCheck
from fiberscope.util.errors import Stop


@dataclass(frozen=True)
class Step:
    """One action, or the annotations of one state, and the admissible maps on the observed states after it."""

    actions: tuple[Action, ...]
    remaining: Count
    bought_nothing: bool | None  # None if the counts are not exact


@dataclass(frozen=True)
class ArchitectureFinding:
    heads: str
    bet: str
    rules_out: str
    remaining: Count
    removes: tuple[Shortcut, ...]  # examples
    leaves: Shortcut | None
    premises: Mapping[str, bool | None] = field(default_factory=dict)  # as for a plan, if no shortcut remains

    @property
    def is_a_fix(self) -> bool:
        return bool(self.remaining.is_one) and all(self.premises.values())


@dataclass(frozen=True)
class Coverage:
    """For ordinary training: the plan shows each value at risk `times` times, where the data has it so often."""

    times: int
    at_risk: ValuesByConcept
    too_rare: ValuesByConcept


@dataclass(frozen=True, repr=False)
class PlanResult(Fix, Displayed):
    json_properties: ClassVar[tuple[str, ...]] = ("heads", "identifiable_on_support")

    task: str
    assumptions: Assumptions  # before the plan
    label_check: LabelCheck | None
    using: tuple[str, ...]
    before: Count
    witness: Shortcut | None  # before the plan
    remaining: Count
    premises: Mapping[str, bool | None]  # the verdict after the plan, on each further support that a gate tests
    unobserved_values: ValuesByConcept  # that no observed state has, even after the plan
    levers: Mapping[str, Fix]  # each alone, where several were allowed
    architectures: tuple[ArchitectureFinding, ...]
    coverage: Coverage | None
    budget: float | None
    steps: tuple[Step, ...] | None  # with a budget or an order
    timed_out: bool  # the steps stop early for that reason
    stops: tuple[Stop, ...]  # why counts are only bounded, or the steps stop early
    _origin: Origin = field(compare=False)

    @property
    def heads(self) -> DeclaredHeads:
        return self.assumptions.heads

    @property
    def identifiable_on_support(self) -> bool | None:
        """After the plan."""
        return self.assumptions.verdict(self.leaves_no_shortcut)

    @property
    def leaves_no_shortcut(self) -> bool | None:
        """In the task as it was read: on all the observed states, and on each support in `premises`."""
        verdicts = {self.remaining.is_one, *self.premises.values()}
        if False in verdicts:
            return False
        return None if None in verdicts else True

    def __bool__(self) -> bool:
        raise TypeError("a plan has no truth value: test its `identifiable_on_support`, which is True, False or None")

"""What `plan` returns, besides what it shares with `audit`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fiberscope.results.display import Displayed, Origin
from fiberscope.results.findings import Action, DeclaredHeads, Fix, Shortcut
from fiberscope.results.numbers import Count
from fiberscope.task.maps.map import Shown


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


@dataclass(frozen=True, repr=False)
class PlanResult(Fix, Displayed):
    task: str
    heads: DeclaredHeads
    using: tuple[str, ...]
    before: Count
    remaining: Count
    unobserved_values: Mapping[str, tuple[Shown, ...]]  # that no observed state has, even after the plan
    levers: Mapping[str, Fix]  # each alone, where several were allowed
    architectures: tuple[ArchitectureFinding, ...]
    budget: float | None
    steps: tuple[Step, ...] | None  # with a budget or an order
    timed_out: bool  # the steps stop early for that reason
    _origin: Origin = field(compare=False)

    @property
    def identifiable_on_support(self) -> bool | None:
        """After the plan."""
        return self.remaining.is_one

    def __bool__(self) -> bool:
        raise TypeError("a plan has no truth value: test its `identifiable_on_support`, which is True, False or None")

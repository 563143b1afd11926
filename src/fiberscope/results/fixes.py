"""A fix: the actions that leave a task without a shortcut, as `plan` and `audit` give them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from fiberscope.results.findings import Shortcut
from fiberscope.task.maps.map import Shown
from fiberscope.util.errors import Stop

Pricing: TypeAlias = Literal["annotations", "actions"]
ValuesByConcept: TypeAlias = Mapping[str, tuple[Shown, ...]]


@dataclass(frozen=True, slots=True)
class Action:
    lever: str
    price: float
    state: Mapping[str, Shown] | None  # to annotate or to collect
    data_row: int | None  # a row that has the state, counted from 1
    concept: str | None
    name: str | None  # of the task to add, or of the heads to use
    rule: str | None


@dataclass(frozen=True, repr=False)
class Fix:
    """Actions that leave no shortcut on the observed states. Without a `cost`, none were found."""

    actions: tuple[Action, ...]
    cost: float | None
    priced_by: Pricing  # the annotations that each action takes, or a price for each action
    lower_bound: float | None  # on the cost of any fix; None if there is no fix
    optimal: bool  # proven
    possible: bool | None
    survivor: Shortcut | None  # a shortcut that the levers cannot remove
    concept_labels: int | None  # the values that have to be written down
    unlisted_actions: int  # their number, where they are too many and `actions` is empty
    summary: str
    has_data_file: bool  # whose rows the actions name
    stop: Stop | None  # why it is neither proven cheapest nor proven impossible

    def __repr__(self) -> str:
        kind = type(self).__name__
        if self.cost is None:
            return f"<{kind} {'undecided' if self.possible is None else 'impossible'}>"
        proof = ", optimal" if self.optimal else ""
        return f"<{kind} of cost {self.cost}{proof}: {self.summary}>"

"""What a search has established so far."""

import math
from dataclasses import dataclass

from fiberscope.analysis.planning.actions import Act, total_price
from fiberscope.task.relabeling import Relabeling


@dataclass
class Outcome:
    """`acts` is a plan that leaves no shortcut, at the price `cost`. No plan costs less than `lower`."""

    acts: list[Act] | None = None
    cost: float = math.inf
    lower: float = 0
    survivor: Relabeling | None = None  # a shortcut that the levers cannot remove
    unlisted: int = 0  # the states to annotate, where they are too many to list

    @property
    def is_settled(self) -> bool:
        return self.lower >= self.cost

    def offer(self, acts: list[Act]) -> None:
        if (cost := total_price(acts)) < self.cost:
            self.acts, self.cost, self.unlisted = acts, cost, 0

    def at_least(self, bound: float) -> None:
        self.lower = min(max(self.lower, bound), self.cost)

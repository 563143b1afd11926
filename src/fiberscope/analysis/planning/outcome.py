"""What a search has established so far."""

import math
from dataclasses import dataclass

from fiberscope.analysis.planning.actions import Act, total_price
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.errors import Stop


@dataclass
class Outcome:
    """`acts` is a plan that leaves no shortcut, at the price `cost`. No plan costs less than `lower`.

    Without `acts`, `cost` is the price below which a plan was looked for.
    """

    acts: list[Act] | None = None
    cost: float = math.inf
    lower: float = 0
    survivor: Relabeling | None = None  # a shortcut that the levers cannot remove
    unlisted: int = 0  # the states to annotate, where they are too many to list
    stop: Stop | None = None  # why it is not settled

    @property
    def is_settled(self) -> bool:
        return self.lower >= self.cost

    def offer(self, acts: list[Act], unlisted: int = 0, price_each: int = 0) -> None:
        """Take this plan if it is the cheapest so far. It also annotates `unlisted` states, for `price_each`."""
        cost = total_price(acts) + unlisted * price_each
        if cost < self.cost:
            self.acts, self.cost, self.unlisted = acts, cost, unlisted

    def adopt(self, other: "Outcome") -> None:
        """Take the other's plan, if it has one that is cheaper."""
        if other.acts is not None and other.cost < self.cost:
            self.acts, self.cost, self.unlisted = other.acts, other.cost, other.unlisted

    def at_least(self, bound: float) -> None:
        self.lower = min(max(self.lower, bound), self.cost)

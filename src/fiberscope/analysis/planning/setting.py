"""A task as the planner sees it: what is on offer, at what price, and what survives a plan."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from fiberscope.analysis.planning.actions import Act, apply
from fiberscope.analysis.planning.candidates import proposals
from fiberscope.analysis.planning.points import Points
from fiberscope.analysis.planning.prices import UNAVAILABLE, Prices
from fiberscope.engines.analysis import Analysis
from fiberscope.task.rules import Label
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, as_rows, positions_in
from fiberscope.util.clock import best_effort
from fiberscope.util.errors import OutOfTime

_SECONDS_FOR_THE_FULL_SUPPORT = 0.5
MOST_LISTED = 4096  # a larger support that is not a list is searched symbolically
MOST_LISTED_FOR_JOINT_HEADS = 1 << 17


class Setting:
    """`base` has decided the task as it stands. Without `candidates`, simple tasks are proposed."""

    def __init__(self, base: Analysis, prices: Prices, candidates: Sequence[Label] | None) -> None:
        self.base, self.task, self.prices, self.candidates = base, base.task, prices, candidates
        self.known_shortcuts: dict[frozenset[tuple[int, int]], None] = {}  # which the levers share

    @cached_property
    def support(self) -> Support:
        if self.base.support is None:
            raise OutOfTime
        most = MOST_LISTED_FOR_JOINT_HEADS if self.task.architecture.is_joint else MOST_LISTED
        return self.base.support.as_list(max(most, len(self.prices.of_row)))

    @cached_property
    def points(self) -> Points:
        return Points(self.task.architecture)

    def after(self, acts: Collection[Act]) -> Analysis:
        """The task with the plan applied, decided: it has a witness, or no shortcut."""
        analysis = self.applied(acts)
        analysis.settle()
        return analysis

    def applied(self, acts: Collection[Act]) -> Analysis:
        if not acts:
            return self.base
        only_annotates = all(act.lever in ("labels", "cells") for act in acts)
        return Analysis(apply(self._easiest_form if only_annotates else self.task, acts))

    @cached_property
    def _easiest_form(self) -> Task:
        """Where the rows admit no more maps than the full support, that one is far easier to check."""
        maps = self.base.admissible
        if self.task.data and not self.task.architecture.is_joint and maps.exact and maps == self.base.on_support:
            full = Analysis(self.task.fully_observed(self.support.annotations))
            with best_effort(share=0.1, seconds=_SECONDS_FOR_THE_FULL_SUPPORT):
                full.decide()
                full.count()
            if full.on_support == maps == full.admissible:
                return full.task
        return self.task

    def changed(self, acts: Collection[Act]) -> "Setting":
        return Setting(self.after(acts), self.prices, self.candidates)

    def data_rows(self, states: Array | Sequence[Sequence[int]]) -> Array:
        """For each state, the position of the cheapest row of the data that has it, or -1."""
        if not self.task.data or not len(states):
            return np.full(len(states), -1)
        states = states if isinstance(states, np.ndarray) else as_rows(states, len(self.task.concepts))
        by_price = self.prices.of_row.argsort(kind="stable")
        return np.asarray(np.append(by_price, -1)[positions_in(self.task.data.rows[by_price], states)])

    def row_number(self, row: int) -> int | None:
        return self.task.data.number_of(row) if self.task.data and row >= 0 else None

    def row_factors(self, states: Array) -> Array:
        if (self.prices.of_row == 1).all():
            return np.ones(len(states))
        return np.asarray(np.append(self.prices.of_row, 1.0)[self.data_rows(states)])

    def cell_prices(self, row_factors: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return self.prices.of("cells", row_factors[:, None] * self.prices.of_concept)

    def everywhere(self, levers: Collection[str]) -> list[Act]:
        """The actions of these levers that bear on every observed state."""
        acts = []
        if "concepts" in levers:
            prices = self.prices.of("concepts", self.prices.of_concept).tolist()
            acts += [Act("concepts", price, concept=concept) for concept, price in enumerate(prices)]
        if "tasks" in levers:
            acts += map(self.adding, self._proposals if self.candidates is None else self.candidates)
        return [act for act in acts if act.price != UNAVAILABLE]

    def adding(self, label: Label) -> Act:
        """A proposed task is as dear as its dearest concept."""
        factor = self.prices.of_task.get(label.name)
        if factor is None:
            factor = self.prices.of_concept[label.parts[0].variables].max(initial=0)
        return Act("tasks", int(self.prices.of("tasks", factor)), label=label)

    def cheapest_action(self, levers: Collection[str]) -> float:
        """No action of these levers costs less."""
        prices = self.prices
        row, concept = prices.of_row.min(initial=np.inf), prices.of_concept.min()
        if not self.task.data or self.task.annotations or self.task.extra_states:
            row = min(row, 1.0)  # a state without a row of its own
        task = concept if self.candidates is None else min(prices.of_task.values(), default=np.inf)
        factors = {"labels": row, "cells": float(row) * float(concept), "concepts": concept, "tasks": task}
        least = (int(prices.of(lever, factors.get(lever, 1.0))) for lever in levers)
        return min((price for price in least if price != UNAVAILABLE), default=np.inf)

    @cached_property
    def _proposals(self) -> list[Label]:
        return proposals(self.task)

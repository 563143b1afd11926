"""A task as the planner sees it: what is on offer, at what price, and what survives a plan."""

import math
from collections.abc import Collection, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from fiberscope.analysis.planning.actions import ANNOTATING_LEVERS, Act, apply
from fiberscope.analysis.planning.candidates import proposals
from fiberscope.analysis.planning.prices import UNAVAILABLE, Prices, in_units
from fiberscope.engines.analysis import Analysis
from fiberscope.engines.engine import Engine
from fiberscope.logic.region import State
from fiberscope.task.rules import Label
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, as_rows, positions_in
from fiberscope.util.clock import best_effort

MOST_LISTED = 4096  # a larger support that is not a list is searched symbolically
MOST_LISTED_FOR_JOINT_HEADS = 1 << 17
NO_ROW = -1
_MOST_EXAMPLES = 10**9  # in a training set, however many states there are


class Setting:
    """`base` is the analysis of the task as it stands. Without `candidates`, simple tasks are proposed."""

    def __init__(self, base: Analysis, prices: Prices, candidates: Sequence[Label] | None = None) -> None:
        self.base, self.task = base, base.task
        self.prices, self.candidates = prices, candidates
        self.slack = 0.0  # a plan that is within this share of its lower bound is not improved on
        self.known_shortcuts: dict[frozenset[tuple[int, int]], None] = {}  # in order; the levers share them

    @property
    def engine(self) -> Engine:
        return self.base.require_engine()

    @cached_property
    def support(self) -> Support:
        most = MOST_LISTED_FOR_JOINT_HEADS if self.task.architecture.is_joint else MOST_LISTED
        support = self.base.support or self.engine.support
        return support.as_list(max(most, len(self.prices.of_row)))

    @property
    def examples(self) -> int:
        """In the training set. Without rows of data, each observed state stands for one."""
        if self.task.data:
            return len(self.task.data.rows)
        if self.task.concepts.has_any_length:
            return _MOST_EXAMPLES
        return min(self.base.observed[1], _MOST_EXAMPLES)

    @property
    def can_gain_by_collecting(self) -> bool:
        """There must be unobserved states, and heads that carry over what they learn from one state to another."""
        is_full = self.base.support is not None and self.base.support.is_full
        return not (is_full or self.task.closed or self.task.architecture.is_joint)

    def is_close_enough(self, lower: float, cost: float) -> bool:
        return lower >= cost or (self.slack > 0 and lower >= (1 - self.slack) * cost)

    def after(self, acts: Collection[Act]) -> Analysis:
        """The task with the plan applied, decided: it has a witness, or no shortcut."""
        analysis = self.applied(acts)
        analysis.settle()
        return analysis

    def applied(self, acts: Collection[Act]) -> Analysis:
        """The same, with nothing worked out yet."""
        if not acts:
            return self.base
        only_annotates = all(act.lever in ANNOTATING_LEVERS for act in acts)
        return Analysis(apply(self._easiest_form if only_annotates else self.task, acts))

    def for_task(self, analysis: Analysis) -> "Setting":
        """The same offers, for a variant of the task. It may have fewer rows, and some candidates as labels."""
        task, prices = analysis.task, self.prices
        if task.data and self.task.data and task.data is not self.task.data:
            numbers = np.arange(len(task.data.rows) + len(task.data.left_out))
            own_rows = np.delete(numbers, list(self.task.data.left_out))
            prices = copy(prices)
            prices.of_row = prices.of_row[~np.isin(own_rows, task.data.left_out)]
        if self.candidates is None:
            return Setting(analysis, prices)
        return Setting(analysis, prices, [label for label in self.candidates if label not in task.labels])

    def data_rows(self, states: Array | Sequence[State]) -> Array:
        """For each state, the position of the cheapest row of the data that has it, or NO_ROW."""
        if not self.task.data or not len(states):
            return np.full(len(states), NO_ROW)
        rows = states if isinstance(states, np.ndarray) else as_rows(states, len(self.task.concepts))
        by_price = self.prices.of_row.argsort(kind="stable")
        ranks = positions_in(self.task.data.rows[by_price], rows)
        return np.where(ranks < 0, NO_ROW, by_price[ranks])

    def row_factors(self, states: Array) -> Array:
        """For each state, the price of its cheapest row; 1 if it has none."""
        if (self.prices.of_row == 1).all():
            return np.ones(len(states))
        rows = self.data_rows(states)
        return np.where(rows == NO_ROW, 1.0, self.prices.of_row[rows])

    def state_prices(self, lever: str, states: Array) -> Array:
        """To annotate each whole, or to collect it."""
        if self.prices.pricing == "annotations":
            annotations = self.task.concepts.is_predicted(states).sum(axis=1)
            if lever == "data":
                annotations += len(self.task.labels)
            return in_units(np.maximum(annotations, 1.0))
        return self.prices.of(lever, np.ones(len(states)) if lever == "data" else self.row_factors(states))

    def cell_prices(self, row_factors: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return self.prices.of("cells", row_factors[:, None] * self.prices.of_concept)

    def everywhere(self, levers: Collection[str]) -> list[Act]:
        """The actions of these levers that bear on every observed state."""
        acts = []
        if "concepts" in levers:
            prices = self.prices.of("concepts", self.prices.of_concept).tolist()
            acts += [Act("concepts", prices[concept], concept=concept) for concept in self.task.concepts.predicted]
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
        prices, task = self.prices, self.task
        row = float(prices.of_row.min(initial=math.inf))
        if not task.data or task.annotations or task.extra_states:
            row = min(row, 1.0)  # a state without a row of its own
        concept = float(prices.of_concept.min())
        new_task = concept if self.candidates is None else min(prices.of_task.values(), default=math.inf)
        factors = {"labels": row, "cells": row * concept, "concepts": concept, "tasks": new_task}
        least = (int(prices.of(lever, factors.get(lever, 1.0))) for lever in levers)
        return min((price for price in least if price != UNAVAILABLE), default=math.inf)

    @cached_property
    def _easiest_form(self) -> Task:
        """Where the rows admit no more maps than the full support, that one is far easier to check."""
        maps = self.base.admissible
        if not self.task.data or self.task.closed or self.task.architecture.is_joint:
            return self.task
        if not maps.exact or maps != self.base.on_support:  # some cell is unobserved
            return self.task
        full = Analysis(self.task.fully_observed(self.support.annotations))
        with best_effort(allowances.FULL_SUPPORT):
            full.decide()
            full.count()
        return full.task if full.on_support == maps == full.admissible else self.task

    @cached_property
    def _proposals(self) -> list[Label]:
        return proposals(self.task)

"""Actions on listed states, which are tried against a shortcut all at once."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.prices import UNAVAILABLE
from fiberscope.analysis.planning.search.points import Points, Wire
from fiberscope.analysis.planning.setting import Setting
from fiberscope.logic.expressions.evaluate import any_rejects
from fiberscope.logic.expressions.expression import Expr
from fiberscope.util.arrays import Array, mask_of


class Block(ABC):
    """The actions of one lever on some states, numbered from 0."""

    def __init__(self, lever: str, rows: Array, prices: Array) -> None:
        self.lever, self.rows, self.prices = lever, rows, prices
        self.on_offer = mask_of(prices != UNAVAILABLE)

    @abstractmethod
    def act(self, item: int) -> Act: ...

    @abstractmethod
    def removers(self, wires: list[Wire], targets: Sequence[Expr]) -> int:
        """The actions on offer that remove this map. `targets` are what training would see of a collected state."""


def block_of(setting: Setting, points: Points, lever: str, rows: Array) -> Block:
    if lever == "cells":
        return _CellBlock(setting, points, rows)
    return _StateBlock(setting, points, lever, rows)


class _StateBlock(Block):
    """One action for each state: to annotate it whole, or to collect it."""

    def __init__(self, setting: Setting, points: Points, lever: str, rows: Array) -> None:
        super().__init__(lever, rows, setting.state_prices(lever, rows))
        self._points = points
        self._values = points.slot_values(rows)
        self._by_slot = list(np.ascontiguousarray(self._values.T, dtype=np.intp))

    def act(self, item: int) -> Act:
        return Act(self.lever, int(self.prices[item]), tuple(self.rows[item].tolist()))

    def removers(self, wires: list[Wire], targets: Sequence[Expr]) -> int:
        removes = np.zeros(len(self.rows), dtype=bool)
        for source, target, table in wires:
            removes |= table.take(self._by_slot[source]) != self._by_slot[target]
        if self.lever == "data" and removes.any():  # a collected state shows a misreading only if its label changes
            misread = self.rows[removes]
            images = self._points.image(wires, misread, self._values[removes])
            removes[removes] = any_rejects(targets, misread, images)
        return mask_of(removes) & self.on_offer


class _CellBlock(Block):
    """Actions that annotate one concept of a state, numbered concept by concept.

    Unless heads can trade places, states that agree on a slot are alike for its concepts, and only the cheapest of
    them is offered.
    """

    def __init__(self, setting: Setting, points: Points, rows: Array) -> None:
        self._points = points
        self._values = points.slot_values(rows)
        factors = setting.row_factors(rows)
        by_price = factors.argsort(kind="stable")
        self._rows_of = [by_price] * len(setting.task.concepts)
        if not points.architecture.wired:
            for slot, concepts in enumerate(points.slots):
                cheapest = by_price[np.unique(self._values[by_price, slot], return_index=True)[1]]
                for concept in concepts:
                    self._rows_of[concept] = cheapest
        self._starts: list[int] = np.cumsum([0, *map(len, self._rows_of)]).tolist()
        prices = setting.cell_prices(factors)
        offered = [prices[own_rows, concept] for concept, own_rows in enumerate(self._rows_of)]
        super().__init__("cells", rows, np.concatenate(offered))

    def act(self, item: int) -> Act:
        concept = bisect_right(self._starts, item) - 1
        row = self._rows_of[concept][item - self._starts[concept]]
        return Act("cells", int(self.prices[item]), tuple(self.rows[row].tolist()), concept)

    def removers(self, wires: list[Wire], targets: Sequence[Expr]) -> int:
        items = 0
        for wire in wires:
            for concept, read in self._points.readings(wire):
                rows = self._rows_of[concept]
                is_wrong = read[self._values[rows, wire.source]] != self.rows[rows, concept]
                items |= mask_of(is_wrong) << self._starts[concept]
        return items & self.on_offer

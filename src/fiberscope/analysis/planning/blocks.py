"""Actions on listed states, which are tried against a shortcut all at once."""

from collections.abc import Sequence

import numpy as np

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.points import Wire
from fiberscope.analysis.planning.prices import UNAVAILABLE
from fiberscope.analysis.planning.setting import Setting
from fiberscope.logic.expressions.evaluate import any_rejects
from fiberscope.logic.expressions.expression import Expr
from fiberscope.util.arrays import Array, mask_of


class Block:
    """The actions of one lever on some states. `is_sample` says that the lever has other states too."""

    def __init__(self, setting: Setting, lever: str, rows: Array, is_sample: bool) -> None:
        self.lever, self.rows, self.is_sample, self._points = lever, rows, is_sample, setting.points
        self.values = setting.points.slot_values(rows)
        self._columns = list(np.ascontiguousarray(self.values.T, dtype=np.intp))
        factors = np.ones(len(rows)) if lever == "data" else setting.row_factors(rows)
        self.prices: Array = self._price(setting, factors)
        self.on_offer = mask_of(self.prices != UNAVAILABLE)

    def act(self, item: int) -> Act:
        return Act(self.lever, int(self.prices[item]), tuple(self.rows[item].tolist()))

    def removers(self, wires: list[Wire], targets: Sequence[Expr]) -> int:
        """`targets` are what training would see of a collected state."""
        return self._removers(wires, targets) & self.on_offer

    def _price(self, setting: Setting, row_factors: Array) -> Array:
        return setting.prices.of(self.lever, row_factors)

    def _removers(self, wires: list[Wire], targets: Sequence[Expr]) -> int:
        moved = np.zeros(len(self.rows), dtype=bool)
        for source, target, table in wires:
            moved |= table.take(self._columns[source]) != self._columns[target]
        if self.lever == "data" and moved.any():
            rows = self.rows[moved]
            moved[moved] = any_rejects(targets, rows, self._points.image(wires, rows, self.values[moved]))
        return mask_of(moved)


class CellBlock(Block):
    """Unless heads can trade places, all annotations of one cell are alike, and only the cheapest is offered."""

    def act(self, item: int) -> Act:
        concept = int(np.searchsorted(self._starts, item, side="right")) - 1
        row = self._rows_of[concept][item - self._starts[concept]]
        return Act("cells", int(self.prices[item]), tuple(self.rows[row].tolist()), concept)

    def _price(self, setting: Setting, row_factors: Array) -> Array:
        by_price = row_factors.argsort(kind="stable")
        self._rows_of = [by_price] * len(setting.task.concepts)
        for slot, concepts in enumerate(() if self._points.architecture.wired else self._points.slots):
            cheapest = by_price[np.unique(self.values[by_price, slot], return_index=True)[1]]
            for concept in concepts:
                self._rows_of[concept] = cheapest
        self._starts: list[int] = np.cumsum([0, *map(len, self._rows_of)]).tolist()
        prices = setting.cell_prices(row_factors)
        return np.concatenate([prices[rows, concept] for concept, rows in enumerate(self._rows_of)])

    def _removers(self, wires: list[Wire], targets: Sequence[Expr]) -> int:
        items = 0
        for wire in wires:
            for concept, read, _ in self._points.readings(wire):
                rows = self._rows_of[concept]
                wrong = read[self.values[rows, wire.source]] != self.rows[rows, concept]
                items |= mask_of(wrong) << self._starts[concept]
        return items

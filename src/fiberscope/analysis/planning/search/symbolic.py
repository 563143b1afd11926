"""Asks a solver for states, among more than can be listed, that remove every known shortcut within a price.

The question has some blank states. Each has a variable for every slot, and one more for its use: nothing, or one of
the actions on a state. Actions that are on the menu already get a yes-or-no variable each.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from fiberscope.analysis.planning.prices import UNAVAILABLE
from fiberscope.analysis.planning.search.points import Points, Wire
from fiberscope.analysis.planning.setting import Setting
from fiberscope.logic.expressions import operators as ops
from fiberscope.logic.expressions.algebra import apply, every, negation, rejects, some, substitute, total
from fiberscope.logic.expressions.expression import Expr, constant, leaf
from fiberscope.logic.region import Region
from fiberscope.util.arrays import Array, bits_of
from fiberscope.util.errors import TooLarge

_MOST_TERMS = 20_000
_MOST_ITEMS = 500


class ShortcutToRemove(NamedTuple):
    wires: list[Wire]
    targets: list[Expr]  # what training would see of a collected state
    items: int  # the actions on the menu that remove it


class _Use(NamedTuple):
    lever: str
    price: int
    concept: int | None = None


class StateQuestion:
    def __init__(self, setting: Setting, points: Points, levers: Collection[str], below: float) -> None:
        self._setting, self._points, self._below = setting, points, below
        uses = [_Use(lever, int(setting.prices.of(lever))) for lever in sorted(levers) if lever != "cells"]
        if "cells" in levers:
            (prices,) = setting.cell_prices(np.ones(1)).tolist()
            uses += [_Use("cells", price, concept) for concept, price in enumerate(prices)]
        self._uses = [use for use in uses if use.price != UNAVAILABLE and use.price < below]
        self._sizes = [*points.value_counts, 1 + len(self._uses)]  # of one blank state's variables

    def answer(
        self, shortcuts: list[ShortcutToRemove], prices: Sequence[int], can_be_collected: Expr
    ) -> dict[str, Array] | None:
        """The states, by lever; None if there are none. `prices` are those of the actions on the menu."""
        blanks = self._most_states(len(shortcuts))
        items = sorted({item for entry in shortcuts for item in bits_of(entry.items) if prices[item] < self._below})
        if blanks * sum(len(entry.wires) for entry in shortcuts) > _MOST_TERMS or len(items) > _MOST_ITEMS:
            raise TooLarge("there are too many states to try every plan", "give the rows of your data with --data")

        one_state = [self._is_available(can_be_collected), self._price(), *map(self._removes, shortcuts)]
        required, costs, removals = [], [], []
        for number in range(blanks):
            is_available, price, *removes = substitute(one_state, self._variables_of(number))
            required.append(is_available)
            costs.append(price)
            removals.append(removes)
        variable_of = {item: blanks * len(self._sizes) + position for position, item in enumerate(items)}
        costs += [leaf(variable_of[item], [0, prices[item]]) for item in items]
        if self._below < math.inf:
            required.insert(0, apply(ops.LESS, [total(costs), constant(int(self._below))]))
        for number, entry in enumerate(shortcuts):
            by_menu = [leaf(variable_of[item], [0, 1]) for item in bits_of(entry.items) if item in variable_of]
            required.append(some([*by_menu, *(removes[number] for removes in removals)]))

        found = Region(every(required), self._sizes * blanks + [2] * len(items), entries=0).find()
        return None if found is None else self._states_in(found, blanks)

    def _most_states(self, shortcuts: int) -> int:
        """A plan needs no more than one for each shortcut, and can afford only so many."""
        if not self._uses:
            return 0
        cheapest = min(use.price for use in self._uses)
        if cheapest == 0 or self._below == math.inf:
            return shortcuts
        return min(shortcuts, int((self._below - 1) // cheapest))

    def _variables_of(self, blank: int) -> dict[int, tuple[int, range]]:
        first = blank * len(self._sizes)
        return {variable: (first + variable, range(size)) for variable, size in enumerate(self._sizes)}

    def _is_used_for(self, *levers: str, concept: int | None = None) -> Expr:
        fits = (use.lever in levers and concept in (None, use.concept) for use in self._uses)
        return leaf(len(self._points.slots), [0, *map(int, fits)])

    def _price(self) -> Expr:
        return leaf(len(self._points.slots), [0, *(use.price for use in self._uses)])

    def _is_available(self, can_be_collected: Expr) -> Expr:
        """Only an observed state can be annotated."""
        is_observed, has_label = self._points.over_slots([self._setting.support.condition, can_be_collected])
        annotates, collects = self._is_used_for("labels", "cells"), self._is_used_for("data")
        return every([some([negation(annotates), is_observed]), some([negation(collects), has_label])])

    def _removes(self, shortcut: ShortcutToRemove) -> Expr:
        levers, wires = {use.lever for use in self._uses}, shortcut.wires
        ways = [every([self._is_used_for("labels"), some(wire.moves() for wire in wires)])]
        if "cells" in levers:  # only where heads are wired, so each slot is one concept
            for wire in wires:
                (concept,) = self._points.slots[wire.target]
                ways.append(every([self._is_used_for("cells", concept=concept), wire.moves()]))
        if "data" in levers:
            true = self._points.over_slots(shortcut.targets)
            read = substitute(true, {wire.target: (wire.source, wire.table.tolist()) for wire in wires})
            ways.append(every([self._is_used_for("data"), some(map(rejects, true, read))]))
        return some(ways)

    def _states_in(self, solution: Sequence[int], blanks: int) -> dict[str, Array]:
        width, states = len(self._sizes), defaultdict(list)
        for blank in range(blanks):
            *values, use = solution[blank * width : (blank + 1) * width]
            if use:
                states[self._uses[use - 1].lever].append(self._points.state_of(values))
        return {lever: np.array(rows) for lever, rows in states.items()}

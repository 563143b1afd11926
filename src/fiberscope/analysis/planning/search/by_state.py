"""Annotating for joint heads, where each observed state needs a fix of its own and the engine has closed forms."""

import math
from collections.abc import Collection

import numpy as np

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.outcome import Outcome
from fiberscope.analysis.planning.prices import UNAVAILABLE, in_units
from fiberscope.analysis.planning.search.neighbours import changes_alone
from fiberscope.analysis.planning.setting import Setting
from fiberscope.engines.by_state import ByState
from fiberscope.util import allowances
from fiberscope.util.arrays import Array
from fiberscope.util.clock import best_effort
from fiberscope.util.errors import TooLarge

_FEW_STATES = 1000  # the general search can list so many


def plan_by_state(setting: Setting, levers: Collection[str], outcome: Outcome, proof_seconds: float) -> bool:
    """False if the general search has to do it, or to finish it."""
    closed_form = setting.engine.by_state()
    if closed_form is None or not set(levers) <= {"labels", "cells"}:
        return False
    if "cells" in levers and np.isinf(setting.prices.of_concept).any():
        return False
    if not setting.support.is_listed:
        return _count_only(setting, closed_form, levers, outcome)

    rows = setting.support.rows
    rows = rows[closed_form.needing_annotation(rows, _or_infinite(setting.state_prices("labels", rows)))]
    offers = _Offers(setting, levers, rows)
    if not offers.has_cells:
        if "cells" in levers or np.isinf(offers.whole).any():  # some rows are ruled out
            return False
        offers.propose(outcome, np.zeros(rows.shape, dtype=bool))
        outcome.at_least(_total(offers.whole))
        return True
    if closed_form.chooses_cells:
        outcome.at_least(_total(offers.cheapest_action))
        concept_prices = in_units(setting.prices.of_concept).tolist()
        cells, is_cheapest = closed_form.cheapest_cells(rows, concept_prices, proof_seconds)
        offers.propose(outcome, cells)
        outcome.at_least(_total(np.where(is_cheapest, offers.price_with(cells), offers.cheapest_action)))
        return True
    with best_effort(allowances.FORCED_CELLS):
        outcome.at_least(_total(offers.price_with(changes_alone(setting, rows))))
    can_be_misread = ~setting.engine.pinned_on(rows) & setting.task.concepts.is_predicted(rows)
    offers.propose(outcome, can_be_misread)
    return outcome.is_settled


class _Offers:
    """What it costs to annotate some states whole, or concept by concept."""

    def __init__(self, setting: Setting, levers: Collection[str], rows: Array) -> None:
        self._setting, self._rows = setting, rows
        self._state_prices = setting.state_prices("labels", rows)
        self._cell_prices = setting.cell_prices(setting.row_factors(rows))
        self.has_cells = "cells" in levers and bool((self._cell_prices != UNAVAILABLE).all())
        self.whole = _or_infinite(self._state_prices) if "labels" in levers else np.full(len(rows), math.inf)

    @property
    def cheapest_action(self) -> Array:
        return np.asarray(np.minimum(self.whole, self._cell_prices.min(axis=1)))

    def price_with(self, cells: Array) -> Array:
        """For each state, that of these cells or of the whole, whichever is less."""
        return np.asarray(np.minimum(self.whole, (self._cell_prices * cells).sum(axis=1)))

    def propose(self, outcome: Outcome, cells: Array) -> None:
        """The plan with these cells. A state is annotated whole if it has none, or if that costs no more."""
        is_whole = ~cells.any(axis=1) | (self.price_with(cells) >= self.whole)
        cells = cells & ~is_whole[:, None]
        if _total(self.whole[is_whole]) + _total(self._cell_prices[cells]) >= outcome.cost:
            return
        states = list(map(tuple, self._rows.tolist()))
        acts = [Act("labels", int(self._state_prices[row]), states[row]) for row in np.flatnonzero(is_whole).tolist()]
        for (row, concept), price in zip(np.argwhere(cells).tolist(), self._cell_prices[cells].tolist(), strict=True):
            acts.append(Act("cells", price, states[row], concept))
        if self._setting.after(acts).witness:
            raise AssertionError("a plan leaves a shortcut")
        outcome.offer(acts)


def _or_infinite(prices: Array) -> Array:
    return np.where(prices == UNAVAILABLE, math.inf, prices)


def _total(prices: Array) -> int:
    """In Python's integers, which neither round nor overflow."""
    return sum(map(int, prices.tolist()))


def _count_only(setting: Setting, closed_form: ByState, levers: Collection[str], outcome: Outcome) -> bool:
    """Every state with a second image needs an action, and they may be too many to list."""
    states = closed_form.ambiguous_states()
    cheapest = setting.cheapest_action(levers)
    if states is None or states <= _FEW_STATES or cheapest == math.inf:
        return False
    longest = np.zeros((1, len(setting.task.concepts)), dtype=np.int32)  # no example is dearer
    price = int(setting.state_prices("labels", longest)[0])
    if "labels" in levers and price != UNAVAILABLE:
        outcome.offer([], unlisted=states, price_each=price)
    outcome.at_least(states * int(cheapest))
    if not outcome.is_settled:
        raise TooLarge(
            f"{states:,} states need annotations of their own, which are too many to list",
            "give the rows of your data with --data",
        )
    return True

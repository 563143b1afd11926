"""Prices. An action costs its lever's price, times that of its concept, times that of its row."""

import math
import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from fiberscope.analysis.planning.actions import LEVERS
from fiberscope.task.data import DATA_ROW, Data, row_numbered
from fiberscope.task.tables.sources import as_table
from fiberscope.task.task import Task
from fiberscope.task.values import is_blank
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, located, suggestion

UNIT = 10**6  # prices are whole millionths, so that sums are exact
UNAVAILABLE = -1
_DEAREST = 10**9
_PRICE = "price"


def in_units(prices: Array | float) -> Array:
    prices = np.nan_to_num(prices, nan=math.inf, posinf=math.inf)  # nothing times infinity is still not on offer
    is_finite = np.isfinite(prices)
    if np.any(is_finite & (prices > _DEAREST)):
        raise TaskError(f"prices: an action would cost more than the limit of {_DEAREST:,}; write inf to rule it out")
    return np.where(is_finite, np.maximum(np.rint(prices * UNIT), prices > 0), UNAVAILABLE).astype(np.int64)


def as_number(units: float) -> int | float:
    return int(units) // UNIT if units % UNIT == 0 else units / UNIT


class Prices:
    def __init__(self, task: Task, named: Mapping[str, Any] | None, by_row: Any, candidates: Iterable[str]) -> None:
        self.of_lever = dict.fromkeys(LEVERS, 1.0)
        self.of_concept = np.ones(len(task.concepts))
        self.of_task = dict.fromkeys(candidates, 1.0)
        self.of_row = np.ones(len(task.data.rows) if task.data else 0)
        if not isinstance(named, Mapping | None):
            raise TaskError(f"prices: expected names with their prices, as in {{'labels': 5}}, got {named!r}")
        rows = {}
        # An array's price comes first, so that a member's own replaces it.
        for name, given in sorted((named or {}).items(), key=lambda entry: "[" in str(entry[0])):
            with located(f"the price of {name}"):
                kind, _, rest = str(name).rpartition(":")
                if kind == "row":
                    rows[rest] = given
                else:
                    self._set(task, kind, rest, _price(given))
        with located("row prices"):
            for source in (by_row, rows or None):
                if source is not None:
                    self._set_rows(source, task.data)

    def of(self, lever: str, factor: Array | float = 1.0) -> Array:
        with np.errstate(invalid="ignore"):
            return in_units(np.multiply(self.of_lever[lever], factor))

    def _set(self, task: Task, kind: str, name: str, price: float) -> None:
        concepts = [*task.concepts.names, *task.concepts.arrays]
        homes = {"lever": LEVERS, "concept": concepts, "task": list(self.of_task)}
        found = [home for home, names in homes.items() if name in names and kind in ("", home)]
        if not found:
            hint = suggestion(name, [*LEVERS, *self.of_task, *concepts])
            raise TaskError(f"no lever, concept or candidate task has this name, and a row is written row:17. {hint}")
        if len(found) > 1:
            raise TaskError(f"the name is ambiguous; write {' or '.join(f'{home}:{name}' for home in found)}")
        if found == ["concept"]:
            self.of_concept[list(task.concepts.select(name))] = price
        else:
            (self.of_lever if found == ["lever"] else self.of_task)[name] = price

    def _set_rows(self, source: Any, data: Data | None) -> None:
        length = len(self.of_row)
        if not length:
            raise TaskError("the task lists no rows of data")
        if isinstance(source, Mapping) and _PRICE not in source:
            source = {DATA_ROW: list(source), _PRICE: list(source.values())}
        has_header = isinstance(source, str | os.PathLike | Mapping) or hasattr(source, "columns")
        table = as_table(source if has_header else {_PRICE: source}, [_PRICE], [DATA_ROW])
        prices: list[float] = []

        def number_price(cell: Any) -> int:
            prices.append(1.0 if is_blank(cell) else _price(cell))
            return len(prices) - 1

        positions = table.decode(_PRICE, number_price)
        if DATA_ROW not in table.columns and table.length != length:
            raise TaskError(
                f"expected one for each of the {length:,} rows, or a {DATA_ROW} column; got {table.length:,}"
            )
        rows = (
            table.decode(DATA_ROW, lambda cell: row_numbered(cell, data)) if DATA_ROW in table.columns else slice(None)
        )
        self.of_row[rows] = np.array(prices)[positions]


def _price(given: Any) -> float:
    try:
        price = float(given) if isinstance(given, str | Real) and not isinstance(given, bool) else math.nan
    except (ValueError, OverflowError):
        price = math.nan
    if not price >= 0:
        raise TaskError(f"expected a number that is not negative, or inf to rule the action out; got {given!r}")
    return price

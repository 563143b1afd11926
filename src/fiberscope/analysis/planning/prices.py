"""Prices. An action costs its lever's price, times that of its concept, times that of its row.

Each of these is 1 unless the user gives it. Where the user names neither prices nor levers, a lever's price is the
number of annotations that one of its actions takes.
"""

import math
import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from fiberscope.analysis.planning.actions import LEVERS
from fiberscope.results.fixes import Pricing
from fiberscope.task.data import DATA_ROW, Data, row_numbered
from fiberscope.task.tables.sources import as_table
from fiberscope.task.tables.table import TableLike
from fiberscope.task.task import Task
from fiberscope.task.values import is_blank
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, located, suggestion

UNIT = 10**6  # prices are whole millionths, so that sums are exact
UNAVAILABLE = -1
_DEAREST = 10**9
_PRICE = "price"

NamedPrices: TypeAlias = Mapping[str, float | str]
RowPrices: TypeAlias = "TableLike | Mapping[int, float]"


def in_units(prices: Array | float) -> Array:
    """A price above nothing is at least one unit."""
    prices = np.nan_to_num(prices, nan=math.inf, posinf=math.inf)  # nothing times infinity is still not on offer
    is_finite = np.isfinite(prices)
    if np.any(is_finite & (prices > _DEAREST)):
        raise TaskError(f"prices: an action would cost more than the limit of {_DEAREST:,}; write inf to rule it out")
    units = np.maximum(np.rint(prices * UNIT), prices > 0)
    return np.where(is_finite, units, UNAVAILABLE).astype(np.int64)


def as_number(units: float) -> int | float:
    return int(units) // UNIT if units % UNIT == 0 else units / UNIT


class Prices:
    def __init__(
        self,
        task: Task,
        named: NamedPrices | None = None,
        by_row: "RowPrices | None" = None,
        candidates: Iterable[str] = (),
    ) -> None:
        self.pricing: Pricing = "actions"
        self.of_lever = dict.fromkeys(LEVERS, 1.0)
        self.of_concept = np.ones(len(task.concepts))
        self.of_task = dict.fromkeys(candidates, 1.0)
        self.of_row = np.ones(len(task.data.rows) if task.data else 0)
        self.named_levers: set[str] = set()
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
            if by_row is not None:
                self._set_rows(by_row, task.data)
            if rows:
                self._set_rows(rows, task.data)

    def set_to_annotations(self, task: Task, examples: int) -> None:
        """Price each lever by the values that someone has to write down, in a training set of so many examples."""
        everywhere = float(examples)
        concepts = task.concepts
        after_the_shortest = {
            member for lengths in concepts.lengths for array in lengths.members for member in array[lengths.shortest :]
        }
        state = max(1, len(set(concepts.predicted) - after_the_shortest))  # a longer example costs more
        self.pricing = "annotations"
        self.of_lever = {
            "labels": state,
            "cells": 1,
            "data": state + len(task.labels),  # to find such an example, all its concepts are checked
            "concepts": everywhere,
            "tasks": everywhere,
            "one_to_one": 0,
            "heads": 0,
        }

    def of(self, lever: str, factor: Array | float = 1.0) -> Array:
        """In units, or UNAVAILABLE."""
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
        elif found == ["task"]:
            self.of_task[name] = price
        else:
            self.of_lever[name] = price
            self.named_levers.add(name)

    def _set_rows(self, source: Any, data: Data | None) -> None:
        length = len(self.of_row)
        if not length:
            raise TaskError("the task lists no rows of data")
        if isinstance(source, Mapping) and _PRICE not in source:
            source = {DATA_ROW: list(source), _PRICE: list(source.values())}
        table = as_table(source if has_header(source) else {_PRICE: source}, [_PRICE], [DATA_ROW])
        distinct: list[float] = []

        def position_of(cell: Any) -> int:
            distinct.append(1.0 if is_blank(cell) else _price(cell))
            return len(distinct) - 1

        positions = table.decode(_PRICE, position_of)
        prices = np.array(distinct)[positions]
        if DATA_ROW in table.columns:
            self.of_row[table.decode(DATA_ROW, lambda cell: row_numbered(cell, data))] = prices
        elif table.length == length:
            self.of_row[:] = prices
        else:
            expected = f"one for each of the {length:,} rows, or a {DATA_ROW} column"
            raise TaskError(f"expected {expected}; got {table.length:,}")


def has_header(source: object) -> bool:
    """Whether it is a table with named columns, and not a bare list."""
    has_fields = getattr(getattr(source, "dtype", None), "names", None)
    return isinstance(source, str | os.PathLike | Mapping) or hasattr(source, "columns") or bool(has_fields)


def _price(given: Any) -> float:
    try:
        price = float(given) if isinstance(given, str | Real) and not isinstance(given, bool) else math.nan
    except (ValueError, OverflowError):
        price = math.nan
    if not price >= 0:
        raise TaskError(f"expected a number that is not negative, or inf to rule the action out; got {given!r}")
    return price

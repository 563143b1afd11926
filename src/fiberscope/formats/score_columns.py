"""Columns of scores in a table of knowledge, such as the percentage of a class's images that show an attribute.

Read as categories, each score would be a value of its own, and the task would be another one.
"""

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from fiberscope.task.tables.cells import Cells, Numbers
from fiberscope.task.tables.spelling import as_number, declaring_missing, is_blank, may_mark_missing, meaning
from fiberscope.task.tables.table import Table
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError

_CODE = re.compile(r"0\d+|\d+/\d+")  # such as 01 or 3/4, which no program writes for a score
_WIDEST_CODES = 20  # whole numbers up to 100, with gaps, that span this much look like percentages
_LARGEST_COUNT = 10  # whole numbers up to this may count legs or wheels, even among percentages


class ScoreColumns:
    """The columns of a table that hold numbers, apart from truth values and those with a value that `keep` lists."""

    def __init__(self, table: Table, titles: Sequence[str], keep: Sequence[Any]) -> None:
        self._table, self._keep = table, set(map(meaning, keep))
        self._scores: dict[str, Array] = {}
        self._stray: dict[str, int] = {}  # the first row with text, in a column that mostly has numbers
        for title in titles:
            cells = Cells.of(table.columns[title])
            if (read := _numbers(cells)) is not None and not self._has_kept_value(cells):
                self._scores[title], is_text = read
                if is_text.any():
                    self._stray[title] = int(is_text.argmax())

    def suspects(self) -> dict[str, str]:
        """The columns that look like scores, each with one of its cells."""
        found = {}
        for title, scores in self._scores.items():
            values = np.unique(scores[~np.isnan(scores)])
            span = values[-1] - values[0]
            are_percentages = values[0] >= 0 and values[-1] <= 100 and span >= _WIDEST_CODES and 2 < len(values) <= span
            telling = _are_fractions(scores)
            if telling.any() or (are_percentages and title not in self._stray) or self._has_percent_signs(title):
                row = int(telling.argmax() if telling.any() else np.nanargmax(scores))
                found[title] = str(self._table.columns[title][row]).strip()
        return found

    def at_threshold(self, threshold: float, truth_columns: Collection[str] | None) -> Table:
        """The table with truth values for scores. `truth_columns` are those that a task declares so, if one does."""
        if isinstance(threshold, bool) or not isinstance(threshold, Real) or not math.isfinite(threshold):
            raise TaskError(f"threshold: expected a number, got {threshold!r}")
        chosen = self._undeclared(threshold) if truth_columns is None else self._scores.keys() & truth_columns
        columns = {}
        for title in chosen:
            scores = self._scores[title]
            self._refuse_text(title)
            self._refuse_mark(title, scores)
            least = round(100 * threshold, 10) if threshold < 1 and self._has_percent_signs(title) else threshold
            columns[title] = Numbers(np.where(np.isnan(scores), np.nan, scores >= least).astype(np.float32))
        return replace(self._table, columns={**self._table.columns, **columns})

    def _undeclared(self, threshold: float) -> list[str]:
        """Beside columns with fractions, one of whole numbers may be a count."""
        fractional = {title: scores for title, scores in self._scores.items() if _are_fractions(scores).any()}
        are_shares = bool(fractional) and all(map(_lie_in_unit_range, fractional.values())) and threshold <= 1
        if are_shares:
            return list(fractional)
        for title, scores in self._scores.items() if fractional else ():
            highest = np.nanmax(scores)
            if title not in fractional and 0 < highest <= _LARGEST_COUNT and highest < threshold:
                self._refuse_count(title, int(highest))
        return list(self._scores)

    def _has_kept_value(self, cells: Cells) -> bool:
        kept = {value for value in self._keep if isinstance(value, str) or not may_mark_missing(value)}
        return bool(kept) and any(not is_blank(cell) and meaning(cell) in kept for cell in cells.spellings)

    def _refuse_text(self, title: str) -> None:
        if title in self._stray:
            cell = self._table.columns[title][self._stray[title]]
            raise TaskError(
                f"{self._table.place(self._stray[title])}, column {title}: {cell!r} is not a score. Correct it; or "
                f'pass --keep "{cell}" if these are categories, or {declaring_missing(cell)} if there is none'
            )

    def _refuse_count(self, title: str, highest: int) -> None:
        raise TaskError(
            f"{self._table.file or 'the table'}: the column {title} has only whole numbers up to {highest}, so it may "
            "hold scores that are all below the threshold, or categories. Leave it out with --ignore, or declare "
            '[concepts] in a task file: the threshold then applies to those that are "bool"'
        )

    def _refuse_mark(self, title: str, scores: Array) -> None:
        marks = scores < 0
        if marks.any() and (scores[marks] == -1).all() and -1 not in self._keep and not (scores <= 0).all():
            raise TaskError(
                f"{self._table.place(int(marks.argmax()))}, column {title}: -1 may be a score, or may mean that there "
                f'is none. Pass --keep "-1" for the first, or {declaring_missing(-1)} for the second'
            )

    def _has_percent_signs(self, title: str) -> bool:
        cells = Cells.of(self._table.columns[title])
        return not isinstance(cells, Numbers) and any(str(cell).rstrip().endswith("%") for cell in cells.spellings)


def _numbers(cells: Cells) -> tuple[Array, Array] | None:
    """The column as floats, and a mask of the rows with text. None if most have text, or the numbers are 0 and 1."""
    if isinstance(cells, Numbers):
        values = cells.array if cells.array.dtype.kind == "f" else cells.array.astype(float)
        return None if _are_truths(values) else (values, np.zeros(len(values), dtype=bool))
    read = list(map(_score, cells.spellings))
    values = np.array([math.nan if number is None else number for number in read])
    is_text = np.array([number is None for number in read])[cells.codes]
    if _are_truths(values) or any(isinstance(cell, str) and _CODE.fullmatch(cell.strip()) for cell in cells.spellings):
        return None
    return None if is_text.sum() >= (~np.isnan(values))[cells.codes].sum() else (values[cells.codes], is_text)


def _score(cell: Any) -> float | None:
    with suppress(TaskError):
        return as_number(cell.strip().removesuffix("%") if isinstance(cell, str) else cell)
    return None


def _are_truths(values: Array) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def _are_fractions(scores: Array) -> Array:
    return np.asarray(np.isfinite(scores) & (scores != np.rint(scores)))


def _lie_in_unit_range(scores: Array) -> bool:
    return bool(np.nanmin(scores) >= 0 and np.nanmax(scores) <= 1)

"""Checks the rules against the labels recorded in the data."""

from functools import cached_property
from typing import Any

import numpy as np

from fiberscope.logic.diagrams.compiler import compile_diagram
from fiberscope.logic.expressions.evaluate import Column, evaluate
from fiberscope.logic.expressions.operators import SKIPPED, LabelSet, Value, number_values
from fiberscope.logic.expressions.places import NO_ITEM
from fiberscope.results.recorded_labels import Conflict, LabelCheck
from fiberscope.task.data import Data
from fiberscope.task.rules import Label
from fiberscope.task.tables.spelling import declaring_missing, may_mark_missing
from fiberscope.task.tables.table import Table
from fiberscope.task.task import Task
from fiberscope.task.values import Spellings, is_blank, meaning, shown
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.clock import best_effort

_MOST_CONFLICTS = 20
_MOST_ROWS = 5
_FAR_BETTER = 2  # chance seldom halves the misses, so another column that does is probably the right one


class Recorded:
    """The data, reduced to its distinct rows of a state and recorded labels.

    `expected` has a column for each part of each label, in which an empty cell accepts anything. `weights` says how
    often each distinct row occurs, and is 0 if it records no label at all.
    """

    def __init__(self, task: Task, data: Data) -> None:
        self.task, self.data = task, data
        self.labels = recorded_labels(task)
        self._state_rows, state = group_rows(data.rows)
        self._ruled = dict(zip(task.label_parts, evaluate(task.label_parts, data.rows[self._state_rows]), strict=True))
        blank = Column(np.zeros(len(data.rows), dtype=np.intp), (SKIPPED,))
        columns = [
            self._column(label.name, label, part) if label in self.labels else blank
            for label in task.labels
            for part in range(len(label.parts))
        ]
        self.first, self.kind_of_row = group_rows(np.column_stack([state, *(column.codes for column in columns)]))
        self.states = data.rows[self.first]
        self.state = state[self.first]
        self.expected = [Column(column.codes[self.first], column.values) for column in columns]
        with_a_column = (own for own, column in zip(self.expected, columns, strict=True) if column is not blank)
        self._filled = np.array([_is_filled(column) for column in with_a_column])
        self.weights: Array = np.bincount(self.kind_of_row) * self._filled.any(axis=0)
        self.is_whole = self._filled.all(axis=0)

    @cached_property
    def disagrees(self) -> Array:
        """For each distinct row, whether the rules give its state another label than a recorded one."""
        return np.asarray(self._wrong_parts.any(axis=0))

    @cached_property
    def agreeing(self) -> Array:
        """For each row of the data, whether it bears out the rules."""
        return np.asarray(self._agrees[self.kind_of_row])

    @cached_property
    def _agrees(self) -> Array:
        """A row may lack labels that other rows give its state, unless a tolerance counts the rows that a map fails."""
        if self.task.tolerance:
            return np.asarray(self.is_whole & ~self.disagrees)
        is_right = self._filled & ~self.disagrees
        times_shown = np.array([np.bincount(self.state, part) for part in is_right])
        return np.asarray(is_right.any(axis=0) & times_shown[:, self.state].all(axis=0))

    @cached_property
    def unconfirmed_states(self) -> Array:
        """Those that no agreeing row shows."""
        is_confirmed = np.zeros(len(self._state_rows), dtype=bool)
        is_confirmed[self.state[self._agrees]] = True
        return np.asarray(self.data.rows[self._state_rows[~is_confirmed]])

    def accuracy(self, images: Array) -> float:
        """The share of the rows that keep their recorded labels, if each distinct row is read as its image."""
        ruled = evaluate(self.task.label_parts, images)
        wrong = np.any([column.rejects(read) for column, read in zip(self.expected, ruled, strict=True)], axis=0)
        return float(self.weights @ ~wrong / self.weights.sum())

    def check(self) -> LabelCheck:
        wrong = self._wrong_by_label()
        by_label = {label.name: int(self.weights @ mask) for label, mask in wrong.items()}
        # Any function of the concepts gives a state one label, at best its commonest.
        weights = self.weights * (self.is_whole & (not self.task.has_label_sets))
        commonest = np.zeros(len(self._state_rows), dtype=np.int64)
        np.maximum.at(commonest, self.state, weights)
        lost = np.bincount(self.state, weights) - commonest
        worst = (-lost).argsort(kind="stable")[:_MOST_CONFLICTS]
        disagreeing_rows = int(self.weights @ self.disagrees)
        has_rules = self.task.label_layer == "fixed" and self.task.unlisted is None
        return LabelCheck(
            rows=int(self.weights.sum()),
            disagreeing_rows=disagreeing_rows,
            agreeing_rows=int(self.agreeing.sum()),
            by_label=by_label,
            first=self._first_disagreement(wrong),
            states=len(self._state_rows),
            conflicting_states=int((lost > 0).sum()),
            conflicts=tuple(self._conflict(state) for state in worst if lost[state]),
            best_accuracy=float(commonest.sum() / weights.sum()) if weights.any() else None,
            better_columns=self._better_columns(by_label),
            is_undetermined=not has_rules and 0 < disagreeing_rows == int(lost.sum()),
        )

    @cached_property
    def _wrong_parts(self) -> Array:
        ruled = (self._ruled[part] for part in self.task.label_parts)
        by_row = (Column(column.codes[self.state], column.values) for column in ruled)
        return np.array([column.rejects(read) for column, read in zip(self.expected, by_row, strict=True)])

    def _column(self, title: str, label: Label, part: int) -> Column:
        return _read(self.data.recorded, title, label, part, self._ruled[label.parts[part]].values)

    def _wrong_by_label(self) -> dict[Label, Array]:
        labels = self.task.labels
        by_label = np.split(self._wrong_parts, np.cumsum([len(label.parts) for label in labels])[:-1])
        wrong = dict(zip(labels, by_label, strict=True))
        return {label: np.asarray(wrong[label].any(axis=0)) for label in self.labels}

    def _first_disagreement(self, wrong: dict[Label, Array]) -> str | None:
        if not self.disagrees.any():
            return None
        row, table = int(self.first[self.disagrees].min()), self.data.recorded
        label = next(label for label, mask in wrong.items() if mask[self.kind_of_row[row]])
        cell, ruled = table.columns[label.name][row], label.on(self.data.rows[row].tolist())
        text = f"{table.place(row)} records {label.name} = {cell}, but the rules give {ruled}"
        if isinstance(meaning(cell), str) and may_mark_missing(cell):
            return f"{text}. If that stands for no label, use {declaring_missing(cell)}"
        return text

    def _conflict(self, state: int) -> Conflict:
        kinds = np.flatnonzero((self.state == state) & self.is_whole)
        kinds = kinds[(-self.weights[kinds]).argsort(kind="stable")]
        columns = self.data.recorded.columns
        return Conflict(
            state=self.task.concepts.describe(self.states[kinds[0]].tolist()),
            labels=tuple(
                {name: shown(meaning(cells[self.first[k]])) for name, cells in columns.items()} for k in kinds
            ),
            times=tuple(self.weights[kinds].tolist()),
            data_rows=tuple(
                tuple(map(self.data.number_of, np.flatnonzero(self.kind_of_row == k)[:_MOST_ROWS].tolist()))
                for k in kinds
            ),
        )

    def _better_columns(self, by_label: dict[str, int]) -> dict[str, str]:
        """For a label, the column of another label that its rule fits far better."""
        plain = [label for label in self.labels if not label.is_list]
        if not 1 < len(plain) <= _MOST_CONFLICTS:
            return {}
        better = {}
        for label in (label for label in plain if by_label[label.name]):
            (ruled,) = evaluate(label.parts, self.data.rows)
            misses = {other.name: int(self._column(other.name, label, 0).rejects(ruled).sum()) for other in plain}
            best = min(misses, key=misses.__getitem__)
            is_far_better = _FAR_BETTER * misses[best] < by_label[label.name]
            if is_far_better and by_label[best] and not self.data.recorded.blanks(best).any():
                better[label.name] = best
        return better


def read_label(table: Table, title: str, label: Label, states: Array) -> list[Column]:
    """A column of a table as values of each part of a label. The states serve to learn how its values are spelt."""
    ruled = evaluate(label.parts, states)
    return [_read(table, title, label, part, column.values) for part, column in enumerate(ruled)]


def _read(table: Table, title: str, label: Label, part: int, values: tuple[Value, ...]) -> Column:
    """`values` are some of those that the rules give to this part of the label."""
    column = _spelt_like(table, title, label, part, values)
    strangers = set(column.values) - {*values, SKIPPED}
    has_text = any(isinstance(value, str) for value in (*strangers, *values))
    if strangers and len(label.parts) == 1 and (has_text or label.is_set):
        # A cell may spell, in its own way, a label that the rules give only to other states.
        with best_effort(allowances.LABEL_VALUES):
            return _spelt_like(table, title, label, part, compile_diagram(label.parts[0]).values)
    return column


def _spelt_like(table: Table, title: str, label: Label, part: int, values: tuple[Value, ...]) -> Column:
    """An empty cell becomes SKIPPED, which accepts any label."""
    if label.is_set:
        values = tuple({member for value in values if isinstance(value, LabelSet) for member in value.members})
    spellings, found = Spellings(values), list[Value]()

    def value_of(cell: Any) -> Value:
        if is_blank(cell):
            return SKIPPED
        if label.is_list:
            items = str(cell).strip(" []()").split(",")
            if label.is_ragged:
                items += [NO_ITEM] * (len(label.parts) - len(items))
            if len(items) != len(label.parts):
                return (str(cell),)  # which equals no label
            cell = items[part].strip(" '\"")
            if label.is_ragged and cell == NO_ITEM:
                return NO_ITEM
        position = spellings.position(cell)
        value = meaning(cell) if position is None else values[position]
        return LabelSet(frozenset([value]), "all") if label.is_set else value

    def code_of(cell: Any) -> int:
        found.append(value_of(cell))
        return len(found) - 1

    cells = table.decode(title, code_of)
    codes, distinct = number_values(found)
    return Column(codes[cells], distinct)


def _is_filled(column: Column) -> Array:
    return np.array([value is not SKIPPED for value in column.values])[column.codes]


def recorded_labels(task: Task) -> list[Label]:
    """Those for which the data has a column. An empty one counts: it says that no row has that label."""
    if task.data is None:
        return []
    return [label for label in task.labels if label.name in task.data.recorded.columns]


def read_recorded(task: Task) -> Recorded | None:
    return Recorded(task, task.data) if task.data and recorded_labels(task) else None


def check_labels(task: Task) -> LabelCheck | None:
    recorded = read_recorded(task)
    return recorded.check() if recorded else None

"""Checks the rules against the labels recorded in the data."""

from contextlib import suppress
from typing import Any

import numpy as np

from fiberscope.logic.diagrams.compiler import compile_diagram
from fiberscope.logic.expressions.evaluate import Column, evaluate
from fiberscope.logic.expressions.operators import SKIPPED, LabelSet, Value, number_values
from fiberscope.results.audits import Conflict, LabelCheck
from fiberscope.task.data import Data
from fiberscope.task.rules import Label
from fiberscope.task.task import Task
from fiberscope.task.values import Spellings, is_blank, meaning, shown
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.errors import TooLarge

_MOST_CONFLICTS = 20
_MOST_ROWS = 5


class Recorded:
    """The distinct rows of a state and its recorded labels. `expected` has a column for each part of each label."""

    def __init__(self, task: Task, data: Data) -> None:
        self.task, self.data = task, data
        self.labels = [label for label in task.labels if label.name in data.recorded.columns]
        blank = Column(np.zeros(len(data.rows), dtype=np.intp), (SKIPPED,))
        self._state_rows, state = group_rows(data.rows)
        columns = [
            self._read(label.name, label, part) if label in self.labels else blank
            for label in task.labels
            for part in range(len(label.parts))
        ]
        self.first, self.kind_of_row = group_rows(np.column_stack([state, *(column.codes for column in columns)]))
        self.states, self.state = data.rows[self.first], state[self.first]
        self.expected = [Column(column.codes[self.first], column.values) for column in columns]
        filled = np.array([np.array([v is not SKIPPED for v in c.values])[c.codes] for c in self.expected])
        self.weights: Array = np.bincount(self.kind_of_row) * filled.any(axis=0)
        self.is_whole = filled[[column is not blank for column in columns]].all(axis=0)

    def wrong_parts(self, images: Array) -> Array:
        """For each part and distinct row, whether the rules give its image another label than the recorded one."""
        ruled = evaluate(self.task.label_parts, images)
        return np.array([column.rejects(read) for column, read in zip(self.expected, ruled, strict=True)])

    def accuracy(self, images: Array) -> float:
        return float(self.weights @ ~self.wrong_parts(images).any(axis=0) / self.weights.sum())

    def check(self) -> LabelCheck:
        task, table = self.task, self.data.recorded
        by_part = np.split(self.wrong_parts(self.states), np.cumsum([len(label.parts) for label in task.labels])[:-1])
        wrong = {
            label: np.asarray(rows.any(axis=0))
            for label, rows in zip(task.labels, by_part, strict=True)
            if label in self.labels
        }
        disagrees, first = np.any(list(wrong.values()), axis=0), None
        if disagrees.any():
            row = int(self.first[disagrees].min())
            label = next(label for label in wrong if wrong[label][self.kind_of_row[row]])
            cell, ruled = table.columns[label.name][row], label.on(self.data.rows[row].tolist())
            first = f"{table.place(row)} records {label.name} = {cell}, but the rules give {ruled}"
        by_label = {label.name: int(self.weights @ mask) for label, mask in wrong.items()}
        weights = self.weights * (self.is_whole & (not task.has_label_sets))
        most = np.zeros(len(self._state_rows), dtype=np.int64)
        np.maximum.at(most, self.state, weights)
        lost = np.bincount(self.state, weights) - most
        return LabelCheck(
            rows=int(self.weights.sum()),
            disagreeing_rows=int(self.weights @ disagrees),
            by_label=by_label,
            first=first,
            states=len(self._state_rows),
            conflicting_states=int((lost > 0).sum()),
            conflicts=tuple(
                map(self._conflict, [s for s in (-lost).argsort(kind="stable")[:_MOST_CONFLICTS] if lost[s]])
            ),
            best_accuracy=float(most.sum() / weights.sum()) if weights.any() else None,
            better_columns=self._better_columns(by_label),
        )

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
        """For a label, the column of another label that its rule fits at least twice as well."""
        better, plain = {}, [label for label in self.labels if not label.is_list]
        for label in (label for label in plain if by_label[label.name] and len(plain) <= _MOST_CONFLICTS):
            (ruled,) = evaluate(label.parts, self.data.rows)
            misses = {other.name: int(self._read(other.name, label, 0).rejects(ruled).sum()) for other in plain}
            best = min(misses, key=misses.__getitem__)
            if 2 * misses[best] < by_label[label.name] and by_label[best] and not self.data.recorded.blanks(best).any():
                better[label.name] = best
        return better

    def _read(self, title: str, label: Label, part: int) -> Column:
        """A column of the data as values of one part of a label. An empty cell accepts any."""
        values = evaluate([label.parts[part]], self.data.rows[self._state_rows])[0].values
        with suppress(TooLarge):
            values = compile_diagram(label.parts[part]).values if len(label.parts) == 1 else values
        if label.is_set:
            values = tuple({member for value in values if value for member in value.members})
        spellings, found = Spellings(values), list[Value]()

        def code_of(cell: Any) -> int:
            items = str(cell).strip(" []()").split(",") if label.is_list else [cell]
            if is_blank(cell) or len(items) != len(label.parts):
                found.append(SKIPPED if is_blank(cell) else (str(cell),))
            else:
                item = items[part].strip(" '\"") if label.is_list else cell
                position = spellings.position(item)
                value = meaning(item) if position is None else values[position]
                found.append(LabelSet(frozenset([value]), "all") if label.is_set else value)
            return len(found) - 1

        cells = self.data.recorded.decode(title, code_of)
        codes, distinct = number_values(found)
        return Column(codes[cells], distinct)


def read_recorded(task: Task) -> Recorded | None:
    recorded = Recorded(task, task.data) if task.data and task.data.recorded.columns else None
    return recorded if recorded and recorded.weights.any() else None

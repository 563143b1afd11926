"""The label of each row: as recorded, as the rules give it to the true concepts, and as the model gives it."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from fiberscope.logic.expressions.evaluate import Column, evaluate, stacked
from fiberscope.logic.expressions.operators import SKIPPED, UNDEFINED, LabelSet, Value, number_values
from fiberscope.logic.expressions.places import NO_ITEM
from fiberscope.models.diagnosis.columns import group_states, winners
from fiberscope.models.diagnosis.reading.outputs import PREDICTED, LabelColumns, Outputs
from fiberscope.task.concepts import BLANK
from fiberscope.task.rules import Label
from fiberscope.task.task import Task
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError


class RowLabels:
    """Columns run through all the rows, and have SKIPPED where a label is not known."""

    def __init__(self, task: Task, outputs: Outputs) -> None:
        self._task, self._outputs = task, outputs
        self.ruled = {
            label.name: self._on_true_states(evaluate(label.parts, outputs.by_state.states)) for label in task.labels
        }
        self.true = {name: _filled(outputs.recorded.get(name), ruled) for name, ruled in self.ruled.items()}
        self.own = outputs.own_labels
        self.require_comparable(self.own)

    def _on_true_states(self, by_state: Sequence[Column]) -> list[Column]:
        outputs, columns = self._outputs, []
        for column in by_state:
            codes, values = number_values(
                [*(SKIPPED if value is UNDEFINED else value for value in column.values), SKIPPED]
            )
            by_row = np.full(len(outputs.true), codes[-1])
            by_row[outputs.whole_rows] = codes[column.codes][outputs.by_state.state_of]
            columns.append(Column(by_row, values))
        return columns

    def require_comparable(self, own: LabelColumns) -> None:
        """Numbers in place of names, or scores in place of labels, would count as wrong on every row."""
        for name, columns in own.items():
            for given, true in zip(columns, self.true[name], strict=True):
                found, wanted = _kinds_of_value(given), _kinds_of_value(true)
                are_scores = Fraction in found and Fraction not in wanted and len(given.values) > len(true.values)
                if wanted and found and (are_scores or (str in found) != (str in wanted)):
                    examples = [shown(next(iter(own.values()))) for own in (wanted, found)]
                    raise TaskError("{}{}: expected labels such as {!r}, got {!r}".format(PREDICTED, name, *examples))

    @cached_property
    def by_rule_first(self) -> dict[str, list[Column]]:
        """As `true`, but a recorded label counts only where the true concepts give none."""
        return {name: _filled(self.ruled[name], true) for name, true in self.true.items()}

    @cached_property
    def is_off_the_table(self) -> Array:
        """Rows with a recorded label and a whole true state to which the rules give none."""
        is_off = np.zeros(len(self._outputs.true), dtype=bool)
        is_off[self._outputs.whole_rows] = True
        return np.asarray(is_off & are_known(*self.true.values()) & ~are_known(*self.ruled.values()))

    @cached_property
    def _checked(self) -> LabelColumns:
        """The model's own labels, but for those that the knowledge leaves to chance."""
        return {
            name: own
            for name, own in self.own.items()
            if not any(isinstance(value, LabelSet) and value.chances for value in self.ruled[name][0].values)
        }

    @cached_property
    def is_checkable(self) -> Array:
        """Rows on which some label of the model's own can be checked."""
        is_checkable = np.zeros(len(self._outputs.true), dtype=bool)
        for name, columns in self._checked.items():
            is_checkable |= are_known(columns, self.true[name])
        return is_checkable

    @cached_property
    def own_is_wrong(self) -> Array:
        """Where the concepts do not determine the label, the one that they usually go with is excused."""
        is_wrong = np.zeros(len(self._outputs.true), dtype=bool)
        for name, own in self._checked.items():
            is_wrong |= ~are_right(self.true[name], own) & ~are_right(self.by_rule_first[name], own) & are_known(own)
        return is_wrong

    @property
    def kinds(self) -> Array:
        """A number for each row's whole label; BLANK where a part is not known."""
        return self._numbered[0]

    @property
    def training_kinds(self) -> Array:
        """The same numbers for the rows of the task's data."""
        return self._numbered[1]

    @cached_property
    def _numbered(self) -> tuple[Array, Array, int]:
        task, rows = self._task, len(self._outputs.true)
        columns = [column for parts in self.true.values() for column in parts]
        if task.data:
            columns = list(map(stacked, columns, evaluate(task.label_parts, task.data.rows)))
        codes = np.column_stack([column.codes for column in columns])
        first, kinds = group_states(codes, [len(column.values) for column in columns])
        kinds[~are_known(columns)] = BLANK
        return kinds[:rows], kinds[rows:], len(first)

    def usual_values(self, concept: int) -> Array:
        """For each kind of label, a concept's commonest value: in the task's data if that has the label, else here."""
        size, usual = self._outputs.real_sizes[concept], np.zeros(self._numbered[2], dtype=np.intp)
        sides = [(self.kinds, self._outputs.true)] if self._has_new_labels else []
        if self._task.data:
            sides.append((self.training_kinds, self._task.data.rows))
        for kinds, rows in sides:
            values = rows[:, concept]
            is_counted = (kinds != BLANK) & (values != BLANK) & (values < size)
            if is_counted.any():
                found, commonest, _ = winners(kinds[is_counted], values[is_counted], size, np.zeros_like(usual))
                usual[found] = commonest
        return usual

    @cached_property
    def _has_new_labels(self) -> bool:
        return not np.isin(self.kinds, np.append(self.training_kinds, BLANK)).all()


def are_known(*labels: Sequence[Column]) -> Array:
    """For each row, whether every part of every label is."""
    marks = [np.array([v is not SKIPPED for v in part.values])[part.codes] for parts in labels for part in parts]
    return np.asarray(np.logical_and.reduce(marks))


def are_right(true: Sequence[Column], given: Sequence[Column]) -> Array:
    """For each row, whether the given label serves. Any does where the true one is not known."""
    wrong = [wanted.rejects(read) for wanted, read in zip(true, given, strict=True)]
    return np.asarray(~np.logical_or.reduce(wrong))


def at_row(label: Label, columns: Sequence[Column], row: int) -> object:
    """As results show a label; None if it is not known."""
    values = [column.at(row) for column in columns]
    if any(value is SKIPPED or value is UNDEFINED for value in values):
        return None
    if not label.is_list:
        return shown(values[0])
    return tuple(shown(value) for value in values if not (label.is_ragged and value == NO_ITEM))


def _filled(first: Sequence[Column] | None, second: Sequence[Column]) -> list[Column]:
    if first is None:
        return list(second)
    columns = []
    for one, other in zip(first, second, strict=True):
        codes, values = number_values(one.values + other.values)
        columns.append(Column(codes[np.where(are_known([one]), one.codes, other.codes + len(one.values))], values))
    return columns


def _kinds_of_value(column: Column) -> dict[type, Value]:
    """An example of each of text, whole numbers and other numbers, as far as the rows have them."""
    values = (column.values[code] for code in np.unique(column.codes).tolist())
    members = (one for value in values for one in (value.members if isinstance(value, LabelSet) else [value]))
    return {type(value): value for value in members if isinstance(value, str | int | Fraction)}

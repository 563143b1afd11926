"""The labels of a batch, in any of the accepted shapes, and the values of the rules that each one stands for."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fiberscope.logic.expressions.operators import UNDEFINED, LabelSet, Value
from fiberscope.logic.expressions.places import NO_ITEM
from fiberscope.logic.expressions.rounding import Rounded
from fiberscope.models.likelihood.backends import backend_of, is_tensor
from fiberscope.task.rules import Label
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing

# What one example has for one part of its label: a value, a set of candidates, or None or NaN where it is missing.
Entry: TypeAlias = Any
Entries: TypeAlias = Sequence[Entry]
Labels: TypeAlias = ArrayLike | Sequence[object] | Mapping[str, ArrayLike | Sequence[object]]


class ImpossibleLabel(Exception):
    """The rules give no state the label of this example."""

    def __init__(self, example: int) -> None:
        self.example = example


def read_labels(labels: Any, declared: Sequence[Label], examples: int) -> list[Entries]:
    """The entries of each part of the label. A label that is a list has several parts."""
    names, parts = [label.name for label in declared], sum(len(label.parts) for label in declared)
    if hasattr(labels, "columns"):  # a data frame goes by name
        labels = dict(labels.items())
    if isinstance(labels, Mapping):
        if set(labels) != set(names):
            raise TaskError(f"labels: expected the keys {listing(names)}, got {listing(map(str, labels))}")
        columns = [column for own in declared for column in _columns(_padded(labels[own.name], own))]
    else:
        columns = _columns(_padded(labels, declared[0]) if len(declared) == 1 else labels) if examples else [[]] * parts
    if len(columns) != parts or any(len(column) != examples for column in columns):
        got = f"{len(columns)} for each of {listing(str(length) for length in set(map(len, columns)))}"
        is_transposed = len(columns) == examples and len(columns[0]) == parts
        advice = "; give a row for each example, or a dict by label name" if is_transposed else ""
        raise TaskError(f"labels: expected {parts} for each of {examples} examples, got {got}{advice}")
    return columns


def _padded(labels: Any, declared: Label) -> Any:
    """Lists of varying length, filled up as the rules fill them."""
    if not declared.is_ragged or not isinstance(rows := _as_lists(labels), list | tuple):
        return labels
    rows = map(_as_lists, rows)
    return [
        [*row, *[NO_ITEM] * (len(declared.parts) - len(row))] if isinstance(row, list | tuple) else row for row in rows
    ]


def _columns(labels: Any) -> list[Entries]:
    if isinstance(labels, list | tuple) and set(map(type, labels)) <= {int, str, bool}:  # the usual case, and quick
        return [labels]
    if isinstance(labels, list | tuple) and any(is_tensor(item) and item.ndim for item in labels):
        # PyTorch's `default_collate` turns a tuple for each example into a tensor for each part.
        return [column for part in labels for column in _columns(part)]
    rows = _as_lists(labels)
    if not isinstance(rows, list | tuple):
        raise TaskError(f"labels: expected one for each example, got {labels!r}")
    if rows is labels:
        rows = list(map(_as_lists, rows))
    width = next((len(row) for row in rows if isinstance(row, list | tuple)), None) if _may_hold_rows(labels) else None
    if width is None:
        return [rows]
    rows = [[None] * width if is_missing(row) else row for row in rows]
    if any(not isinstance(row, list | tuple) or len(row) != width for row in rows):
        raise TaskError("labels: the rows differ in length")
    return list(zip(*rows, strict=True))


def _may_hold_rows(labels: Any) -> bool:
    return getattr(labels, "ndim", 2) > 1 or labels.dtype == object


def _as_lists(labels: Any) -> Any:
    if not hasattr(labels, "tolist"):
        return labels
    if (exact := backend_of(labels).largest_exact_integer(labels)) and (abs(labels) > exact).any():
        raise TaskError(f"labels: {labels.dtype} rounds numbers above {exact:,}; give such labels as integers")
    return labels.tolist()


def is_missing(entry: Entry) -> bool:
    return entry is None or (isinstance(entry, float) and math.isnan(entry))


def is_set(entry: Entry) -> bool:
    return isinstance(entry, set | frozenset)


class LabelValues:
    """The values that one part of the label can take, and which of them an entry stands for."""

    def __init__(self, values: Sequence[Value]) -> None:
        self.values = values
        self.has_sets = any(isinstance(value, LabelSet) for value in values)
        plain = {member for value in values if value is not UNDEFINED for member in _members(value)}
        # An exact value comes last, and so wins.
        self._meant = {spell(value): value for spell in (_as_float, shown, lambda own: own) for value in plain}
        self._code_of = {value: code for code, value in enumerate(values)}

    def codes(self, entries: Entries) -> Array | None:
        """The position of each entry's value, if each stands for exactly one. This is the usual case, and quick."""
        try:
            return np.fromiter(map(self._code_by_spelling.__getitem__, entries), np.int64, len(entries))
        except (KeyError, TypeError):
            return None

    def weights(self, entries: Entries) -> Array:
        """For each entry and each value, the probability with which a state of that value would give the entry."""
        keys = [None if is_missing(entry) else self._candidates(entry) for entry in entries]
        rows = {key: self._weights(key) for key in set(keys)}
        return np.array([rows[key] for key in keys]).reshape(len(entries), len(self.values))

    def _candidates(self, entry: Entry) -> frozenset[Value]:
        return frozenset(map(self._meaning, entry if is_set(entry) else [entry]))

    def _weights(self, candidates: frozenset[Value] | None) -> Array:
        if candidates is None:
            return np.array([value is not UNDEFINED for value in self.values], dtype=float)
        if self.has_sets:
            return np.array([0 if own is UNDEFINED else _weight(own, candidates) for own in self.values], dtype=float)
        weights = np.zeros(len(self.values))
        weights[[self._code_of[value] for value in candidates if value is not UNDEFINED]] = 1
        return weights

    @cached_property
    def _code_by_spelling(self) -> dict[Entry, int]:
        return {} if self.has_sets else {spelt: self._code_of[value] for spelt, value in self._meant.items()}

    @cached_property
    def _rounded(self) -> Rounded:
        return Rounded(self._meant.values())

    def _meaning(self, entry: Entry) -> Value:
        if isinstance(entry, list | dict):
            return UNDEFINED
        if isinstance(entry, float) and entry not in self._meant:
            return self._rounded.find(entry)
        return self._meant.get(entry, UNDEFINED)


def _members(value: Value) -> frozenset[Value]:
    return value.members if isinstance(value, LabelSet) else frozenset([value])


def _weight(value: LabelSet, candidates: frozenset[Value]) -> float:
    if value.chances:
        return float(sum(chance for answer, chance in value.chances if answer in candidates))
    return candidates <= value.members if value.seen == "all" else not candidates.isdisjoint(value.members)


def _as_float(value: Value) -> Value:
    return value if isinstance(value, int | str) else float(value)

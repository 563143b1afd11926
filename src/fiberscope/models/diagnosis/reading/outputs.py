"""What a model gave on some rows, with what is known to be true there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from fiberscope.logic.expressions.evaluate import Column
from fiberscope.models.diagnosis.columns import cross_table, group_states, take_rows
from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.task.concepts import BLANK, Concepts
from fiberscope.util.arrays import Array

Holds: TypeAlias = Literal["values", "probabilities", "logits"]
LabelColumns: TypeAlias = Mapping[str, Sequence[Column]]  # by label, a column for each part; SKIPPED where empty

PREDICTED = "pred_"


class ByState(NamedTuple):
    first_rows: Array
    state_of: Array
    states: Array


@dataclass(frozen=True, eq=False)
class Outputs:
    concepts: Concepts
    predicted: Array  # the likeliest state of each row
    true: Array  # BLANK where not annotated
    scores: Predictions | None = None  # None for plain values
    recorded: LabelColumns = field(default_factory=dict)  # the true labels
    own_labels: LabelColumns = field(default_factory=dict)  # the model's
    name: str | None = None  # of the file

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.concepts.sizes

    @cached_property
    def real_sizes(self) -> list[int]:
        """Without the value that pads a sequence."""
        return [len(concept.real_values) for concept in self.concepts]

    @cached_property
    def real(self) -> tuple[Array, Array]:
        """The true and the predicted values, with BLANK after the end of a sequence."""
        if not self.concepts.lengths:
            return self.true, self.predicted
        true, predicted = (
            np.where(self.concepts.is_present(rows), rows, BLANK) for rows in (self.true, self.predicted)
        )
        return np.asfortranarray(true), np.asfortranarray(predicted)

    @cached_property
    def annotated_rows(self) -> Array:
        """Those that have the true value of something that the model predicts."""
        return np.flatnonzero(self.real[0][:, self.concepts.predicted].max(axis=1) != BLANK)

    @cached_property
    def whole_rows(self) -> Array:
        """Those that have every true value."""
        return np.flatnonzero(self.true.min(axis=1) != BLANK)

    @cached_property
    def annotated(self) -> tuple[Array, Array]:
        """The true and the predicted states of `whole_rows`."""
        if len(self.whole_rows) == len(self.true):
            return self.true, self.predicted
        return take_rows(self.true, self.whole_rows), take_rows(self.predicted, self.whole_rows)

    @cached_property
    def by_state(self) -> ByState:
        """`whole_rows`, grouped by their true state."""
        true, _ = self.annotated
        first_rows, state_of = group_states(true, self.sizes)
        return ByState(first_rows, state_of, take_rows(true, first_rows))

    @cached_property
    def confusions(self) -> list[Array]:
        """For each concept, the rows by true and predicted value."""
        columns = zip(self.real[0].T, self.real[1].T, self.real_sizes, strict=True)
        return [cross_table(true, size, predicted, size) for true, predicted, size in columns]

    @cached_property
    def wrong_values(self) -> tuple[int, int]:
        """Of the true values that the model predicts: how many it gets wrong, and how many there are."""
        tables = [self.confusions[concept] for concept in self.concepts.predicted]
        values = sum(int(counts.sum()) for counts in tables)
        return values - sum(int(counts.trace()) for counts in tables), values

    def marginal(self, concept: int, rows: Array) -> Array:
        """The probabilities of a concept's values. A plain value is certain."""
        if self.scores is not None:
            return self.scores.marginal(concept, rows)
        return np.asarray(np.arange(self.sizes[concept]) == self.predicted[rows, concept][:, None], dtype=np.float32)

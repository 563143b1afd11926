"""Reads what a model gave for its concepts, from a table, an archive or arrays."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, get_args

from fiberscope.models.diagnosis.columns import empty_rows
from fiberscope.models.diagnosis.reading.outputs import PREDICTED, Holds
from fiberscope.models.diagnosis.reading.score_columns import has_scores, score_titles, scores_in
from fiberscope.models.likelihood.backends import Outputs as Scores
from fiberscope.models.likelihood.completion import output_concepts, output_members, steps_for, steps_of
from fiberscope.models.likelihood.predictions import Predictions, Scale
from fiberscope.task.concepts import BLANK, Concepts
from fiberscope.task.tables.archives import is_archive, read_archive
from fiberscope.task.tables.lists import flattened
from fiberscope.task.tables.sources import as_table
from fiberscope.task.tables.table import Table, TableLike, TableSource
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing, located

PredictionSource: TypeAlias = "TableLike | Scores"

_SAY_WHAT_IT_HOLDS = "For probabilities or logits, say so with --holds (in Python, holds=)"


@dataclass(frozen=True, eq=False)
class Predicted:
    values: Array  # the likeliest of each concept; BLANK where the model gave nothing
    scores: Predictions | None = None  # for `output_concepts` with room for `steps`
    steps: int | None = None
    table: Table | None = None  # that held them, with any labels
    has_truth: bool = False  # its columns under the concepts' names are the true values
    entries: Mapping[str, Any] | None = None  # of the archive or the dict that held them
    name: str | None = None  # of the file


class Opened:
    """A source, with an archive opened. `data` is what holds the rows."""

    def __init__(self, source: Any, concepts: Concepts, key: str) -> None:
        """`key` is the entry that an archive or a dict may have them under."""
        self._source = source
        self.data = source.source if isinstance(source, TableSource) else source
        self.name = os.fspath(self.data) if isinstance(self.data, str | os.PathLike) else None
        self.archive = self.name if self.name and is_archive(self.name) else None
        if self.archive:
            self.data = read_archive(self.archive)
        self.entries = self.data if isinstance(self.data, Mapping) else None
        if self.entries is not None and key in self.entries and key not in concepts.names:
            self.data = self.entries[key]
        elif self.entries is not None and self.archive and len(self.entries) == 1:
            (only,) = self.entries  # some formats cannot hold an array without a name
            if str(only).removeprefix(PREDICTED) not in (*concepts.names, *concepts.arrays):
                self.data = self.entries[only]

    @property
    def described(self) -> Any:
        """The data, with what the user said about its source."""
        return replace(self._source, source=self.data) if isinstance(self._source, TableSource) else self.data


def read_predicted(
    concepts: Concepts, source: PredictionSource, holds: Holds, labels: Sequence[str], truth_is_apart: bool
) -> Predicted:
    """Where the truth comes apart, the columns of a file may go by the concepts' own names, as those of a frame may."""
    if holds not in get_args(Holds):
        raise TaskError(f"holds: expected one of {listing(get_args(Holds))}, got {holds!r}")
    opened = Opened(source, concepts, "predictions")
    # The labels of an archive may be scores, which no table holds.
    reader = _Reader(concepts, holds, labels if opened.entries is None else [])
    with located(opened.archive):
        if isinstance(opened.data, str | os.PathLike):
            found = reader.from_table(opened.described, PREDICTED, may_lack_prefix=truth_is_apart)
        elif _has_predicted_columns(opened.data, concepts, labels):
            found = reader.from_columns(opened)
        elif hasattr(opened.data, "columns"):
            found = reader.from_table(opened.described, "")
        else:
            found = reader.from_arrays(opened)
        if not len(found.values):
            raise TaskError(f"{(found.table and found.table.file) or 'predictions'}: there are no rows")
    return replace(found, entries=opened.entries, name=opened.name)


def _has_predicted_columns(source: Any, concepts: Concepts, labels: Sequence[str]) -> bool:
    first = source[0] if isinstance(source, list | tuple) and source else source
    titles = first if isinstance(first, Mapping) else getattr(getattr(first, "dtype", None), "names", None)
    for attribute in ("column_names", "columns", "_fields"):
        titles = getattr(first, attribute, None) if titles is None else titles
    others = {*concepts.names, *concepts.arrays, *(PREDICTED + name for name in labels)}
    return titles is not None and any(str(t).casefold().startswith(PREDICTED) for t in titles if t not in others)


class _Reader:
    def __init__(self, concepts: Concepts, holds: Holds, labels: Sequence[str]) -> None:
        self._concepts, self._holds, self._labels = concepts, holds, labels
        self._sequences = [name for lengths in concepts.lengths for name in lengths.arrays]

    def from_arrays(self, opened: Opened) -> Predicted:
        """Predictions alone."""
        concepts, data = self._concepts, opened.data
        if self._holds != "values":
            if isinstance(data, Mapping):
                data = {name: data[name] for name in data if name in (*concepts.names, *concepts.arrays)} or dict(data)
            return self._of_scores(data, self._holds)
        with located("predictions"):
            names = self._names_in_rows(data)
            table = as_table(
                opened.described, names, sequences=[own for own in self._sequences if f"{own}[0]" in names]
            )
            return replace(self._of_values(table, ""), table=table)

    def _names_in_rows(self, rows: Any) -> list[str]:
        """Rows of values may leave out the known inputs, unless their length varies: then nothing would show it."""
        concepts, shape = self._concepts, tuple(getattr(rows, "shape", ()))
        width = shape[1] if len(shape) > 1 else None
        if isinstance(rows, list | tuple) and rows and isinstance(rows[0], list | tuple):
            width = len(flattened(rows[0]))
        if concepts.known and (concepts.lengths or width == len(concepts)):
            return list(concepts.names)
        names = [concepts.names[member] for member in concepts.predicted]
        if (
            len(shape) > 1
            and shape[1:] not in ((len(names),), (len(names), 1))
            and not (self._sequences and len(shape) == 2)
        ):
            raise TaskError(f"expected values in the shape (examples, {len(names)}), got {shape}. {_SAY_WHAT_IT_HOLDS}")
        return names

    def from_columns(self, opened: Opened) -> Predicted:
        """An entry of a dict may hold the scores of a whole concept, or of a whole array."""
        concepts, data = self._concepts, opened.data
        if self._holds == "values" or not isinstance(data, Mapping) or any("=" in str(key) for key in data):
            return self.from_table(opened.described, PREDICTED)
        names = [name for name in (*concepts.arrays, *concepts.names) if PREDICTED + name in data]
        found = self._of_scores({name: data[PREDICTED + name] for name in names}, self._holds)
        table = as_table(opened.described, (), concepts.names, sequences=self._sequences)
        if table.columns and table.length != len(found.values):
            raise TaskError(f"there are {len(found.values):,} rows of predictions, but {table.length:,} of truth")
        return replace(found, table=table, has_truth=True)

    def from_table(self, source: Any, prefix: str, may_lack_prefix: bool = False) -> Predicted:
        concepts, others = self._concepts, [PREDICTED + name for name in self._labels]
        if prefix:
            others += [*concepts.names, *self._labels]
        sequences = [*self._sequences, *(prefix + name for name in self._sequences if prefix)]
        if self._holds == "values":
            titles, numbers = [prefix + concepts.names[member] for member in concepts.predicted], []
        else:
            titles = numbers = [t for member in concepts.predicted for t in score_titles(concepts[member], prefix)]
            sequences = self._sequences if prefix else []
        required = titles if self._holds == "values" and not may_lack_prefix else []
        table = as_table(source, required, [*titles, *others], numbers=numbers, sequences=sequences)
        if may_lack_prefix and not any(title in table.columns for title in titles):
            return self.from_table(source, "")
        found = (
            self._of_values(table, prefix) if self._holds == "values" else self._of_columns(table, prefix, self._holds)
        )
        return replace(found, table=table, has_truth=bool(prefix))

    def _of_values(self, table: Table, prefix: str) -> Predicted:
        concepts = self._concepts
        titled = [replace(concepts[member], name=prefix + concepts.names[member]) for member in concepts.predicted]
        if missing := [concept.name for concept in titled if concept.name not in table.columns]:
            with located(table.file):
                raise TaskError(f"missing column {listing(missing)}")
        values = self._blank_rows(table.length)
        try:
            for member, concept in zip(concepts.predicted, titled, strict=True):
                values[:, member] = Concepts((concept,), {}).encode(table, blanks=True)[:, 0]
        except TaskError as error:
            raise TaskError(f"{error}. {_SAY_WHAT_IT_HOLDS}") from None
        return Predicted(values)

    def _of_columns(self, table: Table, prefix: str, scale: Scale) -> Predicted:
        concepts = self._concepts
        steps = steps_for(concepts, sum(has_scores(table, concepts[member], prefix) for member in concepts.predicted))
        members = output_members(concepts, steps)
        columns, are_empty = zip(
            *(scores_in(table, concepts[member], prefix, scale) for member in members), strict=True
        )
        found = self._of_scores(list(columns), scale)
        for member, is_empty in zip(members, are_empty, strict=True):
            found.values[is_empty, member] = BLANK
        return found

    def _of_scores(self, given: Any, scale: Scale) -> Predicted:
        concepts = self._concepts
        steps = steps_of(concepts, given) if concepts.lengths else None
        scores = Predictions(given, output_concepts(concepts, steps), scale)
        values, members = self._blank_rows(len(scores)), output_members(concepts, steps)
        if scores.joint is not None:
            values[:, members] = scores.likeliest_states()
        else:
            for place, member in enumerate(members):
                values[:, member] = scores.likeliest(place)
        return Predicted(values, scores, steps)

    def _blank_rows(self, count: int) -> Array:
        rows = empty_rows(count, self._concepts.sizes)
        rows.fill(BLANK)
        return rows

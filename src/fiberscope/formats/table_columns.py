"""Splits the columns of a table into concepts, labels and the rest, where no task says which is which."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np

from fiberscope.formats.score_columns import ScoreColumns
from fiberscope.logic.expressions.operators import Value
from fiberscope.task.concepts import Concept, Concepts, declare_concepts
from fiberscope.task.data import Data, read_data
from fiberscope.task.inference import infer_concepts, infer_domain, infer_lengths
from fiberscope.task.rules import Label
from fiberscope.task.tables.sources import whole_table
from fiberscope.task.tables.spelling import header_key, is_blank, meaning
from fiberscope.task.tables.table import Cells, Table, TableSource, untitled
from fiberscope.task.tables.wanted import match_header
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing

_MOST_VALUES = 100
_FEWEST_ROWS_FOR_NAMES = 20


def as_names(names: str | Sequence[str] | None) -> list[str]:
    names = [names] if isinstance(names, str) else names or []
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise TaskError(f"expected the name of a column or a list of names, got {names!r}")
    return list(names)


class Columns:
    """`doubts` says why a column does not look like a concept, and `scores` has a cell of each that holds scores."""

    def __init__(
        self,
        table: Any,
        labels: Sequence[str],
        ignore: Sequence[str],
        keep: Sequence[Any],
        threshold: float | None = None,
        declared: Mapping[str, Any] | None = None,
        finds_sequences: bool = False,
    ) -> None:
        self.source = table if isinstance(table, TableSource) else TableSource(table)
        self.labels, self._keep, self._declared = labels, keep, declared
        self.table = whole_table(self.source, labels, ignore)
        self.name = self.table.file or "the table"
        if not self.table.length:
            raise TaskError(f"{self.name} has no rows")
        self._titles = [title for title in self.table.columns if title not in labels and not self._is_index(title)]
        numeric = ScoreColumns(self.table, self._titles, keep)
        if threshold is not None:
            self.table = numeric.at_threshold(threshold, self._declared_truths())
        self.scores = numeric.suspects() if threshold is None else {}
        self._lengths = infer_lengths(self.table, self._titles) if finds_sequences else {}
        self.doubts = {
            title: why
            for title in self._titles
            if (why := _why_no_concept(self.table, title, is_step=title in self._lengths))
        }
        self.doubts |= dict.fromkeys(self.scores, "holds scores")

    def read(self) -> tuple[Mapping[str, Any], Concepts, Data]:
        """The declarations, inferred unless they were given; the concepts; and the rows."""
        declared, table = self._declared, self.table
        if declared is None:
            titles = [title for title in self._titles if title not in self.doubts]
            if not titles:
                raise TaskError(f"{self.name}: none of its columns can be a concept; they are {listing(table.columns)}")
            declared, title_of = infer_concepts(table, titles, self._keep, self._lengths)
            self.source = replace(self.source, rename={**self.source.rename, **_renamed(title_of, table)})
            columns = {name: table.columns[title] for name, title in title_of.items()}
            self.table = replace(table, columns=columns | {name: table.columns[name] for name in self.labels})
        concepts = declare_concepts(declared)
        return declared, concepts, read_data(self.table, concepts, [Label(name, (), False, "") for name in self.labels])

    def label(self, name: str, data: Data) -> tuple[Array, tuple[Value, ...]]:
        values = infer_domain(data.recorded, [name], self._keep)
        return Concepts((Concept(name, values),), {}).encode(data.recorded)[:, 0], values

    def _is_index(self, title: str) -> bool:
        """Row names or row numbers, as R and pandas save them."""
        return title == untitled(0) and 2 * len(set(Cells.of(self.table.columns[title]).spellings)) > self.table.length

    def _declared_truths(self) -> list[str] | None:
        if self._declared is None:
            return None
        titles = list(self.table.columns)
        names = [concept.name for concept in declare_concepts(self._declared) if concept.values == (0, 1)]
        return [titles[position] for position in match_header(titles, [], names).values()]


def _why_no_concept(table: Table, title: str, is_step: bool) -> str:
    cells = Cells.of(table.columns[title])
    if len(cells.spellings) > 100 * _MOST_VALUES:
        return f"has more than {_MOST_VALUES} different values"
    if title.startswith("column ") and title in map(untitled, range(len(table.columns) + 1)):
        return "has no title"
    filled = [cell for cell in cells.spellings if not is_blank(cell)]
    if not is_step and len(filled) < len(cells.spellings) and 2 * table.blanks(title).sum() > table.length:
        return "is mostly empty"
    if not all(isinstance(cell, str | Number | np.bool_) for cell in filled):
        return "holds neither numbers nor text"
    values = set(map(meaning, filled))
    if len(values) == table.length >= _FEWEST_ROWS_FOR_NAMES:
        return "differs in every row"
    return f"has more than {_MOST_VALUES} different values" if len(values) > _MOST_VALUES else ""


def _renamed(title_of: dict[str, str], table: Table) -> dict[str, str]:
    """The titles that a concept's name would not find, or would find with another."""
    keys = list(map(header_key, table.columns))
    return {
        title: name
        for name, title in title_of.items()
        if name != title and (header_key(name) != header_key(title) or keys.count(header_key(title)) > 1)
    }

"""Knowledge as a table: a row of concept values, and its label."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fiberscope.logic.diagrams.diagram import Diagram, reduced
from fiberscope.logic.expressions.operators import UNDEFINED, Value, number_values
from fiberscope.task.concepts import Concept, Concepts, declare_concepts
from fiberscope.task.data import Data, read_data
from fiberscope.task.inference import infer_concepts, infer_domain
from fiberscope.task.rules import Label
from fiberscope.task.tables.sources import whole_table
from fiberscope.task.tables.spelling import header_key
from fiberscope.task.tables.table import Cells, Table, TableSource, untitled
from fiberscope.task.values import is_blank, meaning, shown
from fiberscope.util.arrays import Array, clashing_pairs, group_rows
from fiberscope.util.errors import TaskError, listing, suggestion

UNLISTED = ("unknown", "forbidden", "nearest")
_MOST_VALUES = 100
_FEWEST_ROWS_FOR_NAMES = 20
_MOST_TERMS = 100_000


def as_names(names: str | Sequence[str] | None) -> list[str]:
    names = [names] if isinstance(names, str) else names or []
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise TaskError(f"expected the name of a column or a list of names, got {names!r}")
    return list(names)


class Columns:
    """A table, split into concepts and labels. `doubts` says why a column does not look like a concept."""

    def __init__(self, table: Any, labels: Sequence[str], ignore: Sequence[str], keep: Sequence[Any]) -> None:
        self.source = table if isinstance(table, TableSource) else TableSource(table)
        self.labels, self._keep, self._whole = labels, keep, whole_table(self.source, [*labels, *ignore])
        self.name = self._whole.file or "the table"
        if not self._whole.length:
            raise TaskError(f"{self.name} has no rows")
        self._titles = [title for title in self._whole.columns if title not in (*labels, *ignore)]
        self.doubts = {title: why for title in self._titles if (why := _why_no_concept(self._whole, title))}

    def read(self, declared: Mapping[str, Any] | None = None) -> tuple[Mapping[str, Any], Concepts, Data]:
        """The declarations, inferred unless they are given; the concepts; and the rows."""
        table = self._whole
        if declared is None:
            titles = [title for title in self._titles if title not in self.doubts]
            if not titles:
                raise TaskError(f"{self.name}: none of its columns can be a concept; they are {listing(table.columns)}")
            declared, title_of = infer_concepts(table, titles, self._keep)
            self.source = replace(self.source, rename={**self.source.rename, **_renamed(title_of, table)})
            columns = {name: table.columns[title] for name, title in title_of.items()}
            table = replace(table, columns=columns | {name: table.columns[name] for name in self.labels})
        concepts = declare_concepts(declared)
        self.table = table
        return declared, concepts, read_data(table, concepts, [Label(name, (), False, "") for name in self.labels])

    def label(self, name: str, data: Data) -> tuple[Array, tuple[Value, ...]]:
        values = infer_domain(data.recorded, [name], self._keep)
        return Concepts((Concept(name, values),), {}).encode(data.recorded)[:, 0], values


def read_class_table(
    table: Any,
    label: str | Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    keep: Sequence[Any] | None = None,
    unlisted: str | None = None,
    concepts: Mapping[str, Any] | None = None,
    label_layer: str | None = None,
) -> dict[str, Any]:
    """The arguments of `Task`."""
    if not label:
        raise TaskError("a table needs --label, for the column of its labels; `fiberscope init` drafts a task for it")
    if unlisted not in (None, *UNLISTED):
        raise TaskError(f"unlisted: unknown choice {unlisted!r}. {suggestion(unlisted, UNLISTED)}")
    columns = Columns(table, as_names(label), as_names(ignore), keep or ())
    for title, why in columns.doubts.items() if concepts is None else ():
        raise TaskError(f"{columns.name}: the column {title} {why}. Leave it out with --ignore, or declare [concepts]")
    declarations, declared, data = columns.read(concepts)
    first = np.sort(group_rows(data.rows)[0])
    is_open = len(first) < math.prod(declared.sizes) and unlisted in (None, "unknown")
    if is_open and label_layer == "fixed":
        raise TaskError(f"{columns.name} lists only some states, so fixed rules need --unlisted forbidden or nearest")
    rules: dict[str, Any] = {}
    for name in columns.labels:
        codes, values = columns.label(name, data)
        for one, other in zip(*(rows[:1].tolist() for rows in clashing_pairs(data.rows, codes)), strict=True):
            places = (f"{data.recorded.place(row)} has {shown(values[codes[row]])}" for row in (one, other))
            raise TaskError(
                f"one state has two values of {name}: {', but '.join(places)}. A table of knowledge gives each state "
                "one label. To check rules against such rows, make them the [data] of a task file"
            )
        build = _nearest if unlisted == "nearest" and len(first) < math.prod(declared.sizes) else diagram_of_rows
        rules[name] = build(declared, data.rows[first], [values[code] for code in codes[first].tolist()])
    return {
        "concepts": declarations,
        "labels": rules,
        "data": replace(columns.table, origin=columns.source if columns.table.file else columns.table.origin),
        "label_layer": label_layer or ("learned" if is_open else "fixed"),
    }


def diagram_of_rows(concepts: Concepts, rows: Array, labels: Sequence[Value]) -> Diagram:
    """Other states than these distinct rows have no label."""
    nodes, width, layers = np.zeros(len(rows), dtype=np.intp), 1, []
    for column, size in zip(rows.T, concepts.sizes, strict=True):
        edges, nodes = np.unique(nodes * size + column, return_inverse=True)
        layers.append(np.full((width, size), len(edges)))
        layers[-1].flat[edges] = np.arange(len(edges))
        width = len(edges) + (len(edges) < width * size)
    ends = [*(labels[row] for row in nodes.argsort().tolist()), UNDEFINED][:width]
    return reduced(range(len(layers)), layers, *number_values(ends))


def _nearest(concepts: Concepts, rows: Array, labels: Sequence[Value]) -> str:
    """The label of the row that differs in fewest concepts; of several, the first."""
    if rows.size > _MOST_TERMS:
        raise TaskError(f"for the nearest row, a table may have at most {_MOST_TERMS:,} cells")

    def literal(value: Value) -> str:
        return repr(value) if isinstance(value, str) else f"({value})"

    tests = [[f"{concept.name} != {literal(value)}" for value in concept.values] for concept in concepts]
    distances = (
        f"sum([{', '.join(map(list.__getitem__, tests, row))}]) * {len(rows)} + {n}"
        for n, row in enumerate(rows.tolist())
    )
    return f"[{', '.join(map(literal, labels))}][min([{', '.join(distances)}]) % {len(rows)}]"


def _why_no_concept(table: Table, title: str) -> str:
    spellings = Cells.of(table.columns[title]).spellings
    if len(spellings) > 100 * _MOST_VALUES:
        return f"has more than {_MOST_VALUES} different values"
    values = {meaning(cell) for cell in spellings if not is_blank(cell)}
    if title in map(untitled, range(len(table.columns) + 1)):
        return "has no title"
    if 2 * table.blanks(title).sum() > table.length:
        return "is mostly empty"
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

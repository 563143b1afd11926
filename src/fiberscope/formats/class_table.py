"""Knowledge as a table: a row of concept values, and its label."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fiberscope.formats.table_columns import Columns, as_names
from fiberscope.logic.diagrams.diagram import Diagram, reduced
from fiberscope.logic.expressions.operators import UNDEFINED, Value, number_values
from fiberscope.task.concepts import Concepts
from fiberscope.task.tables.table import Mark, TableLike
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.errors import TaskError, listing, suggestion

UNLISTED = ("unknown", "forbidden", "nearest")
_MOST_NAMED = 8
_MOST_TERMS = 100_000


def read_class_table(
    table: TableLike,
    label: str | Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    keep: Sequence[Mark] | None = None,
    unlisted: str | None = None,
    threshold: float | None = None,
    concepts: Mapping[str, Any] | None = None,
    label_layer: str | None = None,
) -> dict[str, Any]:
    """The arguments of `Task`."""
    if not label:
        raise TaskError("a table needs --label, for the column of its labels; `fiberscope init` drafts a task for it")
    if unlisted not in (None, *UNLISTED):
        raise TaskError(f"unlisted: unknown choice {unlisted!r}. {suggestion(unlisted, UNLISTED)}")
    columns = Columns(table, as_names(label), as_names(ignore), keep or (), threshold, concepts)
    if concepts is None:
        _refuse_doubts(columns)
    declarations, declared, data = columns.read()
    first, state_of = _states_in_order(data.rows)
    has_gaps = len(first) < declared.state_count
    unlisted = (unlisted or "unknown") if has_gaps else None
    if unlisted == "unknown" and label_layer == "fixed":
        raise TaskError(f"{columns.name} lists only some states, so fixed rules need --unlisted forbidden or nearest")
    build = _nearest if unlisted == "nearest" else diagram_of_rows
    rules: dict[str, Any] = {}
    notes = [] if threshold is None else [f"A score in the table is read as true from {threshold:g} up."]
    for name in columns.labels:
        codes, values = columns.label(name, data)
        commonest = _commonest(state_of, codes)
        rules[name] = build(declared, data.rows[first], [values[code] for code in commonest.tolist()])
        if (commonest[state_of] != codes).any():
            notes.append(f"The concepts do not determine {name}, so each state is given its most frequent {name}.")
    # A saved task refers to the file only if that can be read as it is, without the threshold.
    origin = columns.source if columns.table.file and threshold is None else replace(columns.source, source=None)
    return {
        "concepts": declarations,
        "labels": rules,
        "data": replace(columns.table, origin=origin),
        "label_layer": label_layer or ("learned" if unlisted == "unknown" else "fixed"),
        "unlisted": unlisted,
        "notes": notes,
    }


def _refuse_doubts(columns: Columns) -> None:
    for title, cell in columns.scores.items():
        raise TaskError(
            f"{columns.name}: the column {title} seems to hold scores, such as {cell}. Pass --threshold X to read "
            f'them as true from X up, --keep "{cell}" if each number is a category, or --ignore to leave it out. '
            "In a task file or in Python, these are threshold, keep and ignore"
        )
    if columns.doubts:
        reasons = listing((f"{title} {why}" for title, why in columns.doubts.items()), _MOST_NAMED)
        options = " ".join(f'--ignore "{title}"' for title in list(columns.doubts)[:_MOST_NAMED])
        raise TaskError(
            f"{columns.name}: not every column looks like a concept: {reasons}. Leave them out with {options}, "
            "or declare [concepts] in a task file"
        )


def _states_in_order(rows: Array) -> tuple[Array, Array]:
    """The first row of each state, in the table's order, and the number of each row's state."""
    first, group = group_rows(rows)
    order = first.argsort()
    return first[order], order.argsort()[group]


def _commonest(state_of: Array, labels: Array) -> Array:
    """Each state's most frequent label.

    A tie goes to the label that is most frequent overall, and then to the first. So the order of the rows does not
    matter, and states whose labels are spread alike are never told apart.
    """
    totals = np.bincount(labels)
    pairs, times = np.unique(state_of * len(totals) + labels, return_counts=True)
    state, label = np.divmod(pairs, len(totals))
    ranked = np.lexsort((label, -totals[label], -times, state))
    return np.asarray(label[ranked][np.unique(state[ranked], return_index=True)[1]])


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

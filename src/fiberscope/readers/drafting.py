"""Drafts a task file from a table."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fiberscope.arrays import state_numbers
from fiberscope.errors import TaskError, listing, printable
from fiberscope.files import FilePath
from fiberscope.knowledge.diagram import Diagram
from fiberscope.knowledge.tabulate import diagram_over
from fiberscope.readers.task_writer import declarations, entries_text, table_entries
from fiberscope.tables.sources import whole_table
from fiberscope.tables.spelling import header_key
from fiberscope.tables.table import Cells, Table, TableSource, untitled
from fiberscope.task.concepts import Concept, Concepts, declare_concepts
from fiberscope.task.data import Data, read_data
from fiberscope.task.inference import infer_concepts, infer_domain
from fiberscope.task.rules import Label
from fiberscope.task.values import is_blank, meaning

_MOST_VALUES = 100
_FEWEST_ROWS_FOR_NAMES = 20


def draft(
    table: FilePath | TableSource,
    *,
    labels: Sequence[str] = (),
    ignore: Sequence[str] = (),
    keep: Sequence[Any] = (),
    folder: FilePath = ".",
) -> str:
    """The text of a task file, to be saved in `folder`, with a concept for each column of a table.

    Args:
        labels: the columns that hold labels. Their rules are left empty, unless the table has every state.
        ignore: the columns that are neither concepts nor labels.
        keep: cells such as `?` or `-1` that are values, not marks of a missing one.
    """
    source = table if isinstance(table, TableSource) else TableSource(table)
    if not isinstance(source.source, str | os.PathLike):
        raise TaskError("a draft refers to its table by path, so save the table first")
    labels, ignore = ([names] if isinstance(names, str) else names for names in (labels, ignore))
    whole = whole_table(source, [*labels, *ignore])
    if not whole.length:
        raise TaskError(f"{whole.file} has no rows")
    reasons = {title: _why_no_concept(whole, title) for title in whole.columns if title not in (*labels, *ignore)}
    if all(reasons.values()):
        raise TaskError(f"{whole.file}: none of its columns can be a concept; they are {listing(whole.columns)}")
    declared, title_of = infer_concepts(whole, [title for title, reason in reasons.items() if not reason], keep)
    concepts = declare_concepts(declared)
    columns = {name: whole.columns[title] for name, title in title_of.items()} | {n: whole.columns[n] for n in labels}
    data = read_data(replace(whole, columns=columns), concepts, [Label(name, (), False, "") for name in labels])
    source = replace(source, rename={**source.rename, **_renamed(title_of, whole)})
    rules = {name: _listed_rule(name, data, concepts, keep) or "" for name in labels} or {"y": ""}
    notes = [f"# Left out: {printable(title)}, which {reason}." for title, reason in reasons.items() if reason]
    return "\n".join(
        [
            entries_text({"name": Path(source.source).stem}),
            "\n[concepts]\n# The values that the table has. Add any others that the model can predict.",
            *([] if labels else ["# Delete the columns that hold labels, or draft again with --label COLUMN."]),
            *notes,
            entries_text(declarations(concepts)),
            "\n[labels]",
            *(
                ['# Write each empty rule as an expression over the concepts, such as "a and not b".']
                * ("" in rules.values())
            ),
            entries_text(rules, concepts),
            "\n[data]",
            entries_text(table_entries(source, Path(folder))),
            '\n[model]\nheads = "joint"  # assumes nothing; or factorized, shared, objects, permuted\n',
        ]
    )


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


def _listed_rule(name: str, data: Data, concepts: Concepts, keep: Sequence[Any]) -> Diagram | None:
    """The rule of a label, if the table gives every state exactly one."""
    states = math.prod(concepts.sizes)
    if states > len(data.rows) or data.recorded.blanks(name).any():
        return None
    values = infer_domain(data.recorded, [name], keep)
    recorded = Concepts((Concept(name, values),), {}).encode(data.recorded)[:, 0]
    numbers, codes = state_numbers(data.rows, concepts.sizes), np.full(states, -1)
    codes[numbers] = recorded
    if (codes < 0).any() or (codes[numbers] != recorded).any():
        return None
    return diagram_over(concepts.leaves(), codes, values)

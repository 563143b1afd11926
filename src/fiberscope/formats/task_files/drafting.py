"""Drafts a task file from a table."""

import os
from collections.abc import Sequence
from pathlib import Path

from fiberscope.formats.class_table import diagram_of_rows
from fiberscope.formats.table_columns import Columns, as_names
from fiberscope.formats.task_files.writer import declarations, entries_text, table_entries
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.task.concepts import Concept, Concepts
from fiberscope.task.data import Data
from fiberscope.task.tables.table import Mark, TableSource
from fiberscope.util.arrays import clashing_pairs, group_rows
from fiberscope.util.errors import TaskError, listing, printable
from fiberscope.util.files import FilePath

_ON_SEQUENCES = (
    '# Rows that end in empty cells are taken for shorter ones. If values are missing, draft with --missing "".'
)


def draft(
    table: FilePath | TableSource,
    *,
    labels: Sequence[str] = (),
    ignore: Sequence[str] = (),
    keep: Sequence[Mark] = (),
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
    columns = Columns(source, labels := as_names(labels), as_names(ignore), keep, finds_sequences=True)
    _, concepts, data = columns.read()
    rules = {name: _listed_rule(name, columns, data, concepts) or "" for name in labels} or {"y": ""}
    notes = [f"# Left out: {printable(title)}, which {reason}." for title, reason in columns.doubts.items()]
    return "\n".join(
        [
            entries_text({"name": Path(source.source).stem}),
            "\n[concepts]\n# The values that the table has. Add any others that the model can predict.",
            *([] if labels else ["# Delete the columns that hold labels, or draft again with --label COLUMN."]),
            *notes,
            *([_ON_SEQUENCES] if concepts.lengths else []),
            entries_text(declarations(concepts)),
            "\n[labels]",
            *(_advice(concepts) if "" in rules.values() else []),
            entries_text(rules, concepts),
            "\n[data]",
            entries_text(table_entries(columns.source, Path(folder))),
            '\n[model]\nheads = "joint"  # assumes nothing; or factorized, shared, objects, permuted\n',
        ]
    )


def _advice(concepts: Concepts) -> list[str]:
    """Comments on writing a rule, with an example that is right for these concepts."""
    always_there = [concept for concept in concepts if concept.real_values == concept.values] or [concepts[0]]
    example = " and ".join(map(_test, always_there[:2]))
    advice = [f"# Write each empty rule as an expression over the concepts, such as: {printable(example)}"]
    never_false = [concept for concept in concepts if all(concept.real_values)]
    if never_false:
        names = listing(dict.fromkeys(concept.name.partition("[")[0] for concept in never_false))
        advice.append(f"# No value of {names} is false, so write a comparison: {printable(_test(never_false[0]))}")
    return advice


def _test(concept: Concept) -> str:
    value = concept.real_values[-1]
    if concept.real_values == (0, 1):
        return concept.name
    return f"{concept.name} == {value!r}" if isinstance(value, str) else f"{concept.name} == {value}"


def _listed_rule(name: str, columns: Columns, data: Data, concepts: Concepts) -> Diagram | None:
    """The rule of a label, if the table gives every state exactly one."""
    first = group_rows(data.rows)[0]
    if len(first) < concepts.state_count or data.recorded.blanks(name).any():
        return None
    codes, values = columns.label(name, data)
    if len(clashing_pairs(data.rows, codes)[0]):
        return None
    return diagram_of_rows(concepts, data.rows[first], [values[code] for code in codes[first].tolist()])

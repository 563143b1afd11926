"""Writes a task as a task file. tomli-w spells keys and values; its layout, a number a line, is not used."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from operator import getitem
from pathlib import Path
from typing import Any

import tomli_w

from fiberscope.formats.task_files.reader import TABLE_OPTIONS
from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.operators import Value
from fiberscope.logic.expressions.rounding import exact_value, meant_value
from fiberscope.task.concepts import BLANK, Concepts
from fiberscope.task.data import Data
from fiberscope.task.rules import CONSTRAINTS_ALONE
from fiberscope.task.sequences.lengths import ABSENT
from fiberscope.task.sequences.temporal import TemporalRule
from fiberscope.task.tables.table import TableSource
from fiberscope.task.tabulated import write_tabulated
from fiberscope.task.task import Task
from fiberscope.task.values import is_blank, meaning
from fiberscope.util.errors import TaskError
from fiberscope.util.files import FilePath, write_file

_WIDTH = 120
_MOST_ROWS_AS_LISTS = 1000
_PLAIN = re.compile(r"[\w.+*/-]+")
_LITERAL = re.compile(r"[\n -&(-~]*")  # what TOML takes between single quotes, which it reads far faster


def save(task: Task, path: FilePath, *, overwrite: bool = False) -> None:
    """Write a task file that `load` reads back as the same task. A data file is referred to, not copied."""
    write_file(path, task_text(task, Path(path).parent), overwrite)


def task_text(task: Task, folder: Path) -> str:
    concepts = task.concepts
    observed = _data(task.data, concepts, folder) if task.data else {}
    if task.where is not None:
        observed["where"] = task.rules.where
    if task.examples != "all" and not task.data:
        observed["examples"] = task.examples
    observed |= {"closed": task.closed, "unlisted": task.unlisted}
    labels = {label.name: label.source for label in task.labels}
    observed["extra"] = [_row(concepts, state) for state in task.extra_states]
    # A row can leave cells empty only where it does not have to say which state it is.
    is_row = [len(entry.concepts) + entry.state.count(BLANK) == len(concepts) for entry in task.annotations]
    sections: dict[str, Mapping[str, Any]] = {
        "concepts": declarations(concepts),
        "define": task.rules.definitions,
        "labels": {} if task.rules.constraints and labels == CONSTRAINTS_ALONE else labels,
        "constraints": task.rules.constraints,
        "data": observed,
        "supervision": {
            "concepts": _names(concepts, task.annotated_concepts),
            **_rows(concepts, [entry.state for entry, row in zip(task.annotations, is_row, strict=True) if row]),
            "cells": [
                {"state": _row(concepts, entry.state), "concepts": _names(concepts, entry.concepts)}
                for entry, row in zip(task.annotations, is_row, strict=True)
                if not row
            ],
        },
        "model": {
            "heads": task.architecture.declaration(concepts),
            "one_to_one": task.one_to_one,
            "label_layer": task.label_layer != "fixed" and task.label_layer,
        },
    }
    opening = {"name": task.name, "notes": list(task.notes), "doubts": list(task.doubts)}
    blocks = [_entry(key, value) for key, value in opening.items() if value]
    for title, entries in sections.items():
        if lines := entries_text({key: value for key, value in entries.items() if value}, concepts):
            blocks.append(f"[{title}]\n{lines}")
    return "\n\n".join(blocks) + "\n"


def declarations(concepts: Concepts) -> dict[str, Any]:
    declared: dict[str, Any] = {}
    for name, entry in concepts.declarations().items():
        domain = _domain(entry["values"])
        declared[name] = entry | {"values": domain} if len(entry) > 1 else domain
    return declared


def _domain(values: tuple[Value, ...]) -> str | list[Value]:
    if values == (0, 1):
        return "bool"
    first = values[0]
    is_range = isinstance(first, int) and abs(first) < 10**17 and values == tuple(range(first, first + len(values)))
    return f"{first}..{values[-1]}" if is_range else list(values)


def entries_text(entries: Mapping[str, Any], concepts: Concepts | None = None) -> str:
    """Lines of TOML. The `concepts` are needed where an entry is a tabulated rule."""
    lines = []
    for key, value in entries.items():
        if concepts and isinstance(value, Diagram):
            lines += [f"{_key(key)}.{_entry(*part)}" for part in write_tabulated(value, concepts).items()]
        else:
            lines.append(_entry(key, value.source if isinstance(value, TemporalRule) else value))
    return "\n".join(lines)


def _data(data: Data, concepts: Concepts, folder: Path) -> dict[str, Any]:
    if data.recorded.origin and data.recorded.origin.source is not None:
        return table_entries(data.recorded.origin, folder)
    if not data.recorded.columns:
        return _rows(concepts, data.rows.tolist())
    rows = [_row(concepts, state) for state in data.rows.tolist()]
    recorded = [["" if is_blank(cell) else str(cell) for cell in cells] for cells in data.recorded.columns.values()]
    names = [*(concepts.declarations() if concepts.lengths else concepts.names), *data.recorded.columns]
    return {
        "rows": [dict(zip(names, [*row, *labels], strict=True)) for row, *labels in zip(rows, *recorded, strict=True)]
    }


def table_entries(table: TableSource, folder: Path) -> dict[str, Any]:
    """The keys that refer to a file of rows."""

    def written(key: str, given: Any) -> Any:
        if isinstance(given, str | os.PathLike) and key != "worksheet":
            with suppress(ValueError):  # on another drive
                return Path(os.path.relpath(Path(given).resolve(), folder.resolve())).as_posix()
            return Path(given).resolve().as_posix()
        return list(given) if isinstance(given, tuple) else given

    options = {key: written(key, option) for key in TABLE_OPTIONS if (option := getattr(table, key))}
    return {"file": written("file", table.source), **options}


def _rows(concepts: Concepts, states: Sequence[Sequence[int]]) -> dict[str, Any]:
    """Many rows go in as CSV, which is read back twenty times faster, if it spells every value plainly."""
    if concepts.lengths:
        return {"rows": [_row(concepts, state) for state in states]}
    cells = [[*map(str, concept.values), ""] for concept in concepts]  # BLANK is the last
    is_plain = all(len(set(map(meaning, own))) == len(own) and all(map(_PLAIN.fullmatch, own[:-1])) for own in cells)
    if len(states) <= _MOST_ROWS_AS_LISTS or not is_plain:
        return {"rows": [_row(concepts, state) for state in states]}
    lines = (",".join(map(getitem, cells, state)) for state in states)
    return {"csv": "\n".join([",".join(concepts.names), *lines, ""])}


def _row(concepts: Concepts, state: Sequence[int]) -> list[Value]:
    """Where lengths vary, each array is a list of its own."""
    cells = ["" if value == BLANK else concept.values[value] for concept, value in zip(concepts, state, strict=True)]
    if not concepts.lengths:
        return cells
    groups = {name: [cells[member] for member in concepts.select(name)] for name in concepts.declarations()}
    return [
        [cell for cell in group if cell is not ABSENT] if name in concepts.arrays else group[0]
        for name, group in groups.items()
    ]


def _names(concepts: Concepts, members: Sequence[int]) -> list[str]:
    """A sequence that is chosen whole goes by its own name, which holds however many places it gets."""
    whole = [
        name for name, array in concepts.arrays.items() if concepts.lengths_of(name) and set(array) <= set(members)
    ]
    names = (concepts.names[member] for member in members)
    return [*whole, *(name for name in names if name.partition("[")[0] not in whole)]


def _entry(key: str, value: Any) -> str:
    if isinstance(value, str) and "\n" in value:
        if _LITERAL.fullmatch(value):
            return f"{_key(key)} = '''\n{value}'''"
        return f'{_key(key)} = """\n' + "\n".join(_toml(part)[1:-1] for part in value.split("\n")) + '"""'
    line = f"{_key(key)} = {_toml(value)}"
    if len(line) <= _WIDTH or not isinstance(value, list) or not value:
        return line
    items = [f"{_toml(item)}," for item in value]
    step = 1 if isinstance(value[0], list | Mapping) else max(1, (_WIDTH - 4) // (1 + max(map(len, items))))
    lines = (f"    {' '.join(items[start : start + step])}" for start in range(0, len(items), step))
    return "\n".join([f"{_key(key)} = [", *lines, "]"])


def _key(key: str | int) -> str:
    return tomli_w.dumps({str(key): 0}).removesuffix(" = 0\n")


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_key(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, Fraction):
        if value not in (exact_value(float(value)), meant_value(float(value))):
            raise TaskError(f"the value {value} has no decimal form, so a task file cannot hold it")
        return repr(float(value))
    if isinstance(value, str) and len(value) > _WIDTH and "\n" not in value and _LITERAL.fullmatch(value):
        return f"'{value}'"
    return str(value) if type(value) is int else tomli_w.dumps({"": value}).partition(" = ")[2].removesuffix("\n")

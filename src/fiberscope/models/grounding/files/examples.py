"""Inputs and labels from a file of arrays, or from a table."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fiberscope.logic.diagrams.compiler import GENEROUS, compile_diagram
from fiberscope.logic.expressions.operators import LabelSet, Value
from fiberscope.models.grounding.files.images import names_images, read_images
from fiberscope.models.grounding.files.store import Store
from fiberscope.models.grounding.inputs import Inputs
from fiberscope.models.likelihood.completion import Context
from fiberscope.models.likelihood.given_labels import Labels
from fiberscope.task.rules import Label
from fiberscope.task.tables.archives import is_archive, read_archive
from fiberscope.task.tables.sources import whole_table
from fiberscope.task.tables.spelling import header_key, is_blank, meaning
from fiberscope.task.tables.table import Table, TableSource
from fiberscope.task.task import Task
from fiberscope.task.values import Spellings
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing, located, suggestion


class Examples(NamedTuple):
    inputs: Inputs
    labels: Labels
    context: Context
    paths: Mapping[str, Sequence[Any]]  # the columns by which an annotator finds the pictures


def read_examples(task: Task, source: str | TableSource, patterns: Sequence[str], store: Store) -> Examples:
    """`patterns` name the entries or the columns that hold the inputs."""
    path = Path(str(source.source) if isinstance(source, TableSource) else source)
    if is_archive(path):
        archive = read_archive(path)
        with located(path):
            return _from_archive(task, archive, patterns)
    return _from_table(task, whole_table(source), patterns, path.parent, store)


def _from_archive(task: Task, archive: Any, patterns: Sequence[str]) -> Examples:
    concepts, names = task.concepts, [label.name for label in task.labels]
    if not isinstance(archive, Mapping):
        raise TaskError("expected named arrays, such as `inputs` and `labels` in an .npz file")
    has = f"it has {listing(map(str, archive))}"
    by_concept = [name for name in archive if name in concepts.names or name in concepts.arrays]
    known = {name: archive[name] for name in by_concept if concepts[concepts.select(name)[0]].known}
    chosen = _matching(patterns or ["inputs"] * ("inputs" in archive), list(map(str, archive)))
    inputs: Inputs
    if chosen:
        inputs = archive[chosen[0]] if len(chosen) == 1 else _stacked([archive[name] for name in chosen])
    elif not (inputs := {name: archive[name] for name in by_concept if name not in known}):
        raise TaskError(f"expected an entry `inputs`, or one for each concept; {has}. Name yours with --input")
    labels = {name: archive[name] for name in names} if set(names) <= set(archive) else archive.get("labels")
    if labels is None:
        raise TaskError(f"expected an entry `labels`, or one for each of {listing(names)}; {has}")
    return Examples(inputs, labels, Context(known or None, archive.get("lengths") if concepts.lengths else None), {})


def _stacked(entries: Sequence[Array]) -> Array:
    if len(shapes := set(map(np.shape, entries))) > 1:
        raise TaskError(f"the entries of --input differ in shape: {listing(map(str, sorted(shapes)))}")
    return np.stack(entries, axis=1)


def _from_table(task: Task, table: Table, patterns: Sequence[str], folder: Path, store: Store) -> Examples:
    if not table.length:
        raise TaskError(f"{table.file} has no rows")
    titles = {header_key(title): title for title in table.columns}
    labels = {label.name: _label_cells(label, table, titles) for label in task.labels}
    names = [task.concepts.names[member] for member in task.concepts.known]
    known = {name: list(table.columns[titles[header_key(name)]]) for name in names if header_key(name) in titles}
    with located(table.file):
        chosen = _matching(patterns, list(table.columns))
    chosen = chosen or _in_order(task, [title for title, cells in table.columns.items() if names_images(cells)])
    if not chosen:
        raise TaskError(f"{table.file} has no column of picture files; name the columns of numbers with --input")
    blanks = np.column_stack([table.blanks(title) for title in chosen])
    is_pictures = names_images(table.columns[chosen[0]])
    lengths = (~blanks).sum(1) if task.concepts.lengths else None
    gaps = blanks if lengths is None else blanks & (np.arange(len(chosen)) < lengths[:, None])
    for row, column in np.argwhere(gaps)[:1].tolist():
        raise TaskError(f"{table.place(row)}, column {chosen[column]}: the cell is empty")
    context = Context(known or None, lengths)
    if is_pictures:
        paths = {title: table.columns[title] for title in chosen}
        return Examples(read_images(table, chosen, folder, store), labels, context, paths)
    numbers = np.column_stack([table.numbers(title) for title in chosen])
    numbers[blanks] = 0
    slots = sum(len(head.slots) for head in task.architecture.heads if not head.known)
    if lengths is None and len(chosen) % slots == 0 and len(chosen) != len(task.concepts.predicted):
        numbers = numbers.reshape(table.length, slots, -1)
    return Examples(numbers, labels, context, {})


def _matching(patterns: Sequence[str], titles: Sequence[str]) -> list[str]:
    found = []
    for pattern in patterns:
        own = [title for title in titles if header_key(title) == header_key(pattern) and "*" not in pattern]
        if not (own := own or [title for title in titles if fnmatchcase(title, pattern)]):
            raise TaskError(f"--input {pattern} names nothing in it. {suggestion(pattern, titles)}")
        found += own
    return list(dict.fromkeys(found))


def _in_order(task: Task, titles: list[str]) -> list[str]:
    """That of the concepts, if the columns are named after them, and else the table's."""
    place_of = {header_key(name): place for place, name in enumerate(task.concepts.names)}
    if all(header_key(title) in place_of for title in titles):
        return sorted(titles, key=lambda title: place_of[header_key(title)])
    return titles


def _label_cells(label: Label, table: Table, titles: Mapping[str, str]) -> list[Any]:
    """A label that is a list has a column for each part, or one of lists."""
    named = [part for part in label.parts if part.range.text or part.range.sets]
    found = {value for part in named for value in compile_diagram(part, GENEROUS).values}
    values = list({own for value in found for own in (value.members if isinstance(value, LabelSet) else [value])})
    entry = partial(_entry, values, Spellings(values))
    parts = [header_key(f"{label.name}[{place}]") for place in range(len(label.parts))]
    if label.is_list and all(part in titles for part in parts):
        return [entry(row) for row in zip(*(table.columns[titles[part]] for part in parts), strict=True)]
    if header_key(label.name) not in titles:
        hint = suggestion(label.name, table.columns)
        raise TaskError(f"{table.file} has no column for the label {label.name}. {hint}")
    return list(map(entry, table.columns[titles[header_key(label.name)]]))


def _entry(values: Sequence[Value], spellings: Spellings, cell: Any) -> Any:
    """What a cell stands for: one of these values, or else a number."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        with suppress(ValueError):
            cell = json.loads(cell)
    if isinstance(cell, list | tuple):
        return [_entry(values, spellings, own) for own in cell]
    if is_blank(cell):
        return None
    if (position := spellings.position(cell)) is not None:
        return values[position]
    found = meaning(cell) if isinstance(cell, str) else cell
    return float(found) if isinstance(found, Fraction) else found

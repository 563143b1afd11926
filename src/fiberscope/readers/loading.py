"""Finds a task by its path or its built-in name."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fiberscope.catalog import task_files
from fiberscope.errors import TaskError, suggestion
from fiberscope.files import FilePath
from fiberscope.readers.task_file import read_task_file
from fiberscope.tables.sources import described
from fiberscope.task.task import Heads, Task

TaskSource = Task | str | os.PathLike[str]


def load(
    source: FilePath,
    *,
    heads: Heads | None = None,
    data: Any = None,
    missing: Sequence[Any] | None = None,
    columns: Sequence[str] | FilePath | None = None,
    row_names: Sequence[str] | FilePath | None = None,
) -> Task:
    """Read a task file, or else the built-in task of that name. `heads` and `data` replace the file's own."""
    path = _find(source)
    arguments = {"name": path.stem, **read_task_file(path)}
    if heads is not None:
        arguments["heads"] = heads
    if data is not None:
        arguments |= {"data": data, "where": None, "extra_rows": None}
    if arguments.get("data") is not None:
        arguments["data"] = described(arguments["data"], missing=missing, columns=columns, row_names=row_names)
    elif columns is not None or row_names is not None:
        raise TaskError(f"{source}: --columns and --row-names describe the table of the data, and there is none")
    if arguments.get("annotated_rows") is not None:
        arguments["annotated_rows"] = described(arguments["annotated_rows"], missing=missing)
    return Task(**arguments, source=str(path))


def tasks() -> dict[str, Task]:
    """The built-in tasks, by name."""
    return {name: load(path) for name, path in task_files().items()}


def as_task(source: TaskSource, heads: Heads | None) -> Task:
    if isinstance(source, Task):
        return source if heads is None else source.with_heads(heads)
    return load(source, heads=heads)


def _find(source: FilePath) -> Path:
    if not os.path.isfile(source):
        built_in = task_files()
        name = str(source).casefold().replace("-", "_")
        if name in built_in:
            return built_in[name]
        if name.isidentifier():
            raise TaskError(f"{source}: no file or built-in task has this name. {suggestion(name, built_in)}")
    return Path(source)

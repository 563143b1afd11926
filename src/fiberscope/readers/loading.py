"""Finds a task by its path or its built-in name."""

import os
from pathlib import Path
from typing import Any

from fiberscope.catalog import task_files
from fiberscope.errors import TaskError, suggestion
from fiberscope.readers.task_file import read_task_file
from fiberscope.task.task import Heads, Task

TaskSource = Task | str | os.PathLike[str]


def load(source: str | os.PathLike[str], *, heads: Heads | None = None, data: Any = None) -> Task:
    """Read a task file, or else the built-in task of that name. `heads` and `data` replace the file's own."""
    path = Path(source)
    if not os.path.isfile(path):
        built_in = task_files()
        name = str(source).casefold().replace("-", "_")
        if name in built_in:
            path = built_in[name]
        elif name.isidentifier():
            raise TaskError(f"{source}: no file or built-in task has this name. {suggestion(name, built_in)}")
    return read_task_file(path, heads, data)


def tasks() -> dict[str, Task]:
    """The built-in tasks, by name."""
    return {name: read_task_file(path) for name, path in task_files().items()}


def as_task(source: TaskSource, heads: Heads | None) -> Task:
    if isinstance(source, Task):
        return source if heads is None else source.with_heads(heads)
    return load(source, heads=heads)

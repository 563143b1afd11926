"""Finds a task by its path or its built-in name, and hands the file to the reader of its format."""

import os
import re
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from fiberscope.formats.catalog import task_files
from fiberscope.task.tables.sources import described
from fiberscope.task.tables.text_files import MAX_TABLE_BYTES, opened
from fiberscope.task.task import Heads, Task
from fiberscope.util.errors import TaskError, located, suggestion
from fiberscope.util.files import FilePath

TaskSource = Task | str | os.PathLike[str]


class _Format(NamedTuple):
    suffixes: Sequence[str]
    reader: str  # imported only when a file needs it; it gives the arguments of Task
    options: Sequence[str] = ()


_FORMATS = {
    "toml": _Format([".toml"], "task_files.reader.read_task_file"),
    "dimacs": _Format([".cnf", ".dimacs"], "dimacs.reader.read_dimacs"),
    "rssgen": _Format([".yml", ".yaml"], "rsbench.generator_config.read_generator_config", ["properties"]),
    "deepproblog": _Format([".pl", ".problog"], "programs.deepproblog.read_deepproblog", ["query"]),
    "table": _Format(
        [".csv", ".tsv", ".data"], "class_table.read_class_table", ["label", "ignore", "keep", "unlisted"]
    ),
    "matrix": _Format([".npy", ".pt", ".pth"], "rsbench.matrix.read_matrix", ["sizes", "unlabelled"]),
}


def load(
    source: Any,
    *,
    heads: Heads | None = None,
    data: Any = None,
    missing: Sequence[Any] | None = None,
    columns: Sequence[str] | FilePath | None = None,
    row_names: Sequence[str] | FilePath | None = None,
    subsample: float | None = None,
    concept_sup: float = 0,
    data_seed: int = 1,
    format: str | None = None,
    query: str | Sequence[str] | None = None,
    properties: FilePath | None = None,
    sizes: Sequence[int] | None = None,
    unlabelled: str | None = None,
    label: str | Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    keep: Sequence[Any] | None = None,
    unlisted: str | None = None,
    supervise: str | Sequence[str] | None = None,
    label_layer: str | None = None,
    one_to_one: bool | None = None,
) -> Task:
    """Read a file, or else the built-in task of that name.

    Args:
        heads, data, label_layer, one_to_one: replace the file's own.
        supervise: concepts that are annotated on every observed state, besides the file's own; `all` for all.
        label, ignore, keep, unlisted: for a table of knowledge, which may also be a data frame: the columns of its
            labels, those to leave out, marks such as `?` that are values, and what holds for states without a row.
        missing, columns, row_names: describe the table of the data, as in `TableSource`.
        subsample: keep this share of the observed states, or above 1 this many, drawn with `data_seed`.
        concept_sup: likewise, annotate some of the states that are kept.
        format: `toml`, `dimacs`, `rssgen`, `deepproblog`, `matrix` or `table`, where the file's name does not tell.
        query: for a DeepProbLog program, the queries to use, such as `addition(a, b, Sum)`.
        properties: for a CLEVR config, the file that lists the values.
        sizes, unlabelled: for a matrix, the number of values of each concept, and as in `MatrixRule`.
    """
    is_file = isinstance(source, str | os.PathLike)
    path = _find(source) if is_file else Path("table")
    given = {"query": query, "properties": properties, "sizes": sizes, "unlabelled": unlabelled}
    given |= {"label": label, "ignore": ignore or None, "keep": keep or None, "unlisted": unlisted}
    options: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    is_table = not is_file or (label is not None and path.suffix.casefold() != ".toml")
    kind = format or ("matrix" if sizes is not None else "table" if is_table else _format_of(path))
    if kind not in _FORMATS:
        raise TaskError(f"unknown format {kind!r}. {suggestion(kind, _FORMATS)}")
    if unfit := [key for key in options if key not in _FORMATS[kind].options]:
        raise TaskError(f"{path}: --{unfit[0]} does not apply to a file in the format {kind}")
    if kind == "rssgen":
        options["has_support"] = data is not None or subsample is not None
    module, _, function = _FORMATS[kind].reader.rpartition(".")
    read = getattr(import_module(f"fiberscope.formats.{module}"), function)
    if kind == "table":
        table = described(path if is_file else source, missing=missing, columns=columns, row_names=row_names)
        arguments = {"name": path.stem, **read(table, **options, label_layer=label_layer)}
        missing = columns = row_names = None
    else:
        arguments = {"name": path.stem, **read(path, **options)}
    model = {"heads": heads, "label_layer": label_layer, "one_to_one": one_to_one}
    arguments |= {key: value for key, value in model.items() if value is not None}
    if data is not None:
        arguments |= {"data": data, "where": None, "extra_rows": None}
    if arguments.get("data") is not None:
        arguments["data"] = described(arguments["data"], missing=missing, columns=columns, row_names=row_names)
    elif columns is not None or row_names is not None:
        raise TaskError(f"{source}: --columns and --row-names describe the table of the data, and there is none")
    if arguments.get("annotated_rows") is not None:
        arguments["annotated_rows"] = described(arguments["annotated_rows"], missing=missing)
    task = Task(**arguments, source=str(path) if is_file else None)
    if supervise is not None:
        with located("--supervise"):
            names = [supervise] if isinstance(supervise, str) else list(supervise)
            is_all = names == ["all"] and "all" not in task.concepts.names
            chosen = task.concepts.select(task.concepts.names if is_all else names)
        task = task.replaced(supervised_concepts=tuple(sorted({*task.supervised_concepts, *chosen})))
    if subsample is None and concept_sup == 0:
        return task
    from fiberscope.task.subsample import subsampled

    with located(path):
        return subsampled(task, 1 if subsample is None else subsample, concept_sup, data_seed)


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


def _format_of(path: Path) -> str:
    """By the last suffix that tells, since Notepad saves `rules.cnf` as `rules.cnf.txt`."""
    for suffix in reversed(path.name.casefold().split(".")[1:]):
        for kind, known in _FORMATS.items():
            if f".{suffix}" in known.suffixes:
                return kind
    if os.path.isfile(path):  # a pipe can be read only once
        with opened(path, MAX_TABLE_BYTES) as stream:
            if re.search(r"(?im)^[ \t]*p[ \t]+cnf[ \t]+\d", stream.read(100_000)):
                return "dimacs"
    return "toml"

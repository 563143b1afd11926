"""Finds a task by its path or its built-in name, and hands the file to the reader of its format."""

import os
import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fiberscope.formats.catalog import task_files
from fiberscope.task.tables.file_kinds import TABLE_KINDS, other_format, suffixes
from fiberscope.task.tables.table import Mark, Recoding, Table, TableLike, as_annotations, described
from fiberscope.task.tables.text_files import MAX_TABLE_BYTES, opened
from fiberscope.task.task import Heads, Task
from fiberscope.util.errors import TaskError, located, suggestion
from fiberscope.util.files import FilePath

TaskSource = Task | str | os.PathLike[str]


class _Format(NamedTuple):
    suffixes: str
    reader: str  # imported only when a file needs it; it gives the arguments of Task
    options: Sequence[str] = ()


_FORMATS = {
    "toml": _Format("toml", "task_files.reader.read_task_file"),
    "dimacs": _Format("cnf dimacs wcnf qdimacs", "dimacs.reader.read_dimacs"),
    "rssgen": _Format("yml yaml", "rsbench.generator_config.read_generator_config", ["properties"]),
    "deepproblog": _Format("pl problog", "programs.deepproblog.read_deepproblog", ["query", "known"]),
    "neurasp": _Format("lp asp", "programs.neurasp.read_neurasp", ["query", "known"]),
    "matrix": _Format(TABLE_KINDS["archive"], "rsbench.matrix.read_matrix", ["sizes", "unlabelled"]),
    "table": _Format(
        " ".join(TABLE_KINDS.values()),
        "class_table.read_class_table",
        ["label", "ignore", "keep", "unlisted", "threshold"],
    ),
}
_READ = (
    "Tasks are read from task files (.toml), tables, DIMACS CNF, rsbench's configs and matrices, and programs of "
    "DeepProbLog (.pl) and NeurASP (.lp). Write other rules in a task file, or give them to `Task` as a Python function"
)


def load(
    source: TableLike,
    *,
    heads: Heads | None = None,
    data: TableLike | None = None,
    where: str | None = None,
    examples: Literal["all", "true"] | None = None,
    missing: Sequence[Mark] | None = None,
    recode: Recoding | None = None,
    columns: Sequence[str] | FilePath | None = None,
    row_names: Sequence[str] | FilePath | None = None,
    worksheet: str | None = None,
    subsample: float | None = None,
    concept_sup: float = 0,
    data_seed: int = 1,
    format: str | None = None,
    query: str | Sequence[str] | None = None,
    known: Mapping[str, str | Sequence[int | str]] | None = None,
    properties: FilePath | None = None,
    sizes: Sequence[int] | None = None,
    unlabelled: str | None = None,
    label: str | Sequence[str] | None = None,
    ignore: Sequence[str] | None = None,
    keep: Sequence[Mark] | None = None,
    unlisted: str | None = None,
    threshold: float | None = None,
    supervise: str | Sequence[str] | None = None,
    label_layer: str | None = None,
    one_to_one: bool | None = None,
) -> Task:
    """Read a file, or else the built-in task of that name.

    Args:
        heads, label_layer, one_to_one: replace the file's own.
        data, where: the observed rows, or the condition that observed states meet, instead of the file's [data].
        examples: for a yes-or-no rule without data, whether training sees `all` examples or only `true` ones.
        supervise: concepts that are annotated on every observed state, besides the file's own; `all` for all.
        label, ignore, keep, unlisted, threshold: for a table of knowledge, which may also be a data frame: the columns
            of its labels, those to leave out, marks such as `?` that are values, what holds for states without a row,
            and the score from which a cell is true.
        missing, recode, columns, row_names, worksheet: describe the table of the data, as in `TableSource`.
        subsample: keep this share of the observed states, or above 1 this many, drawn with `data_seed`.
        concept_sup: likewise, annotate some of the states that are kept.
        format: `toml`, `dimacs`, `rssgen`, `deepproblog`, `neurasp`, `matrix` or `table`, where the name does not tell.
        query, known: for a program, the queries to use, such as `addition(a, b, Sum)`, and the values of each input
            that is given with an example.
        properties: for a CLEVR config, the file that lists the values.
        sizes, unlabelled: for a matrix, the number of values of each concept, and as in `MatrixRule`.
    """
    if data is not None and where is not None:
        raise TaskError("--data and --where both say which states are observed; give one of them")
    path = _find(source) if isinstance(source, str | os.PathLike) else None
    options = _given(query=query, known=known, properties=properties, sizes=sizes, unlabelled=unlabelled)
    options |= _given(label=label, ignore=ignore or None, keep=keep or None, unlisted=unlisted, threshold=threshold)
    kind = _checked_format(path, format, options)
    cells = _given(missing=missing, recode=recode)
    titles = _given(columns=columns, row_names=row_names, worksheet=worksheet)
    is_support_stated = data is not None or where is not None or subsample is not None
    if kind == "table":
        arguments = _read(kind, described(path or source, **cells, **titles), **options, label_layer=label_layer)
        titles = {}
    elif kind == "rssgen":
        arguments = _read(kind, path, **options, has_support=is_support_stated)
    elif kind == "deepproblog" and _holds_queries(data):
        arguments, data = _read(kind, path, **options, **_given(examples=examples), data=data), None
    elif kind in ("deepproblog", "neurasp"):
        arguments = _read(kind, path, **options, **_given(examples=examples))
    else:
        arguments = _read(kind, path, **options)
    if data is not None or where is not None:
        arguments |= {"data": data, "where": where, "extra_rows": None, "examples": "all"}
    elif is_support_stated and arguments.get("examples") == "unstated":
        arguments["examples"] = "all"
    arguments |= _given(heads=heads, label_layer=label_layer, one_to_one=one_to_one, examples=examples)
    with located(path):
        _describe_tables(arguments, cells, titles)
    task = Task(**{"name": path.stem if path else "table", **arguments}, source=str(path) if path else None)
    task = task if supervise is None else _supervised(task, supervise)
    with located(path):
        return _sampled(task, subsample, concept_sup, data_seed)


def _sampled(task: Task, subsample: float | None, concept_sup: float, seed: int) -> Task:
    if subsample is None and concept_sup == 0:
        return task
    from fiberscope.task.subsample import subsampled

    return subsampled(task, 1 if subsample is None else subsample, concept_sup, seed)


def tasks() -> dict[str, Task]:
    """The built-in tasks, by name."""
    return {name: load(path) for name, path in task_files().items()}


def as_task(source: TaskSource, heads: Heads | None) -> Task:
    if isinstance(source, Task):
        return source if heads is None else source.with_heads(heads)
    return load(source, heads=heads)


def format_by_name(path: Path) -> str | None:
    """By the last suffix that tells, as in `rules.cnf.orig`."""
    told = (kind for suffix in suffixes(path) for kind, known in _FORMATS.items() if suffix in known.suffixes.split())
    return next(told, None)


def _given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _read(kind: str, source: Any, **options: Any) -> dict[str, Any]:
    module, _, function = _FORMATS[kind].reader.rpartition(".")
    return dict(getattr(import_module(f"fiberscope.formats.{module}"), function)(source, **options))


def _holds_queries(data: TableLike | None) -> bool:
    if not isinstance(data, str | os.PathLike):
        return False
    from fiberscope.formats.programs.query_files import holds_queries

    return holds_queries(Path(data))


def _describe_tables(arguments: dict[str, Any], cells: dict[str, Any], titles: dict[str, Any]) -> None:
    """Applies the options on `cells` to the data and the annotations, and those on `titles` to the data."""
    data = arguments.get("data")
    if data is None and titles:
        raise TaskError("--columns, --row-names and --worksheet describe the table of the data, and there is none")
    if data is not None and not isinstance(data, Table):  # a Table has been read with them
        arguments["data"] = described(data, **cells, **titles)
    if arguments.get("annotated_rows") is not None:
        arguments["annotated_rows"] = as_annotations(
            arguments["annotated_rows"], cells.get("missing"), cells.get("recode")
        )


def _supervised(task: Task, supervise: str | Sequence[str]) -> Task:
    names = [supervise] if isinstance(supervise, str) else list(supervise)
    is_all = names == ["all"] and "all" not in task.concepts.names
    with located("--supervise"):
        chosen = task.concepts.select(task.concepts.names if is_all else names)
    return task.replaced(supervised_concepts=tuple(sorted({*task.supervised_concepts, *chosen})))


def _find(source: FilePath) -> Path:
    if not os.path.isfile(source):
        built_in = task_files()
        name = str(source).casefold().replace("-", "_")
        if name in built_in:
            return built_in[name]
        if name.isidentifier():
            raise TaskError(f"{source}: no file or built-in task has this name. {suggestion(name, built_in)}")
    return Path(source)


def _checked_format(path: Path | None, stated: str | None, options: Mapping[str, Any]) -> str:
    if path is None and stated not in (None, "table"):
        raise TaskError(f"the format {stated} is read from a file; give its path")
    kind = stated or ("table" if path is None else _format_of(path, options))
    if kind not in _FORMATS:
        raise TaskError(f"unknown format {kind!r}. {suggestion(kind, _FORMATS)}")
    if unfit := [key for key in options if key not in _FORMATS[kind].options]:
        raise TaskError(f"{path or 'the table'}: --{unfit[0]} does not apply to a file in the format {kind}")
    return kind


def _format_of(path: Path, options: Mapping[str, Any]) -> str:
    kind = format_by_name(path)
    if "sizes" in options:
        return "matrix"
    if "label" in options and kind != "toml":
        return "table"
    if kind != "dimacs" and (words := other_format(path)):
        raise TaskError(f"cannot read {path}: it is {words}. {_READ}")
    if kind or not os.path.isfile(path):  # a pipe can be read only once
        return kind or "toml"
    with opened(path, MAX_TABLE_BYTES) as stream:
        start = stream.read(100_000)
    if re.search(r"(?im)^[ \t]*p[ \t]+w?cnf[ \t]+\d", start):
        return "dimacs"
    if not re.search(r"(?m)^\W*(concepts|table|labels|name)\b\W*[].=]", start):
        what = f"the format {path.suffix}" if suffixes(path) else "its format"
        raise TaskError(f"cannot read {path}: {what} is not known. If it is one of these, pass --format. {_READ}")
    return "toml"

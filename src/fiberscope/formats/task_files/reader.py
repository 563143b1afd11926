"""Reads a TOML task file."""

import io
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fiberscope.task.concepts import check_keys
from fiberscope.task.tables.table import described
from fiberscope.task.tables.text_files import read_text
from fiberscope.util.errors import TaskError, located

TABLE_OPTIONS = ["missing", "columns", "row_names", "rename", "recode", "worksheet"]

_TOP_LEVEL = [
    "name",
    "notes",
    "doubts",
    "concepts",
    "define",
    "labels",
    "constraints",
    "table",
    "data",
    "supervision",
    "model",
]
_SECTIONS = {
    "data": ["rows", "file", "where", "examples", "closed", "unlisted", "extra", "csv", *TABLE_OPTIONS],
    "supervision": ["concepts", "rows", "file", "cells", "csv", *TABLE_OPTIONS],
    "table": ["file", "csv", "label", "ignore", "keep", "unlisted", "threshold", *TABLE_OPTIONS],
    "model": ["heads", "one_to_one", "label_layer"],
}


def read_task_file(path: Path) -> dict[str, Any]:
    """The arguments of `Task`."""
    text = read_text(path)
    with located(path):
        try:
            document = tomllib.loads(text)
        except RecursionError:
            raise TaskError("its brackets are nested too deeply") from None
        except ValueError as error:
            raise TaskError(f"not valid TOML: {error}{_typing_hint(text)}") from None
        check_keys(document, _TOP_LEVEL)
        for section, keys in _SECTIONS.items():
            with located(f"[{section}]"):
                check_keys(document.setdefault(section, {}), keys)
        observed, supervision = document["data"], document["supervision"]
        extra, examples = observed.pop("extra", None), observed.pop("examples", "all")
        settings = {key: observed.pop(key) for key in ("closed", "unlisted") if key in observed}
        settings |= {key: document[key] for key in ("notes", "doubts") if key in document}
        if not isinstance(extra, list | None):
            raise TaskError(f"[data] extra: expected a list of rows, as in [[0, 1], [2, 3]], got {extra!r}")
        if len(given := [key for key in observed if key not in TABLE_OPTIONS]) > 1:
            raise TaskError(f"[data]: give one of rows, file and where, not {' and '.join(given)}")
        if len(given := [key for key in supervision if key in ("rows", "file", "csv")]) > 1:
            raise TaskError(f"[supervision]: give {' or '.join(given)}, not both; further states can go under cells")
        arguments = {
            "concepts": document.get("concepts", {}),
            "labels": document.get("labels", {}),
            "define": document.get("define"),
            "constraints": document.get("constraints"),
            "data": _table_of(observed, "data", path.parent),
            "where": observed.get("where"),
            "examples": "true" if examples is True else examples,
            "extra_rows": extra or None,
            "supervised_concepts": supervision.get("concepts", ()),
            "annotated_rows": _table_of(supervision, "supervision", path.parent),
            "annotated_cells": supervision.get("cells", ()),
            "name": document.get("name", path.stem),
            **settings,
            **document["model"],
        }
        return arguments | _from_table(document, arguments, path.parent) if document["table"] else arguments


def _from_table(document: Mapping[str, Any], arguments: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The table's rows are the data, unless [data] says otherwise."""
    from fiberscope.formats.class_table import read_class_table

    section = document["table"]
    if "label" not in section or not section.keys() & {"file", "csv"}:
        raise TaskError('[table]: it needs a file and a label, as in file = "classes.csv" and label = "class"')
    table, options = (
        _table_of(section, "table", folder),
        {key: section.get(key) for key in ("ignore", "keep", "unlisted", "threshold")},
    )
    with located("[table]"):
        read = read_class_table(
            table,
            section["label"],
            **options,
            concepts=document.get("concepts"),
            label_layer=arguments.get("label_layer"),
        )
        if not isinstance(arguments["labels"], Mapping) or read["labels"].keys() & arguments["labels"]:
            raise TaskError("a label of the table is under [labels] too")
    has_data = arguments["data"] is not None or arguments["where"] is not None
    return read | {
        "labels": read["labels"] | arguments["labels"],
        "notes": [*arguments.get("notes", ()), *read.get("notes", ())],
        "data": arguments["data"] if has_data else read["data"],
    }


def _typing_hint(text: str) -> str:
    if not set(text).isdisjoint("\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}"):
        return '. The file has curly quotation marks; TOML needs straight ones (")'
    if "\N{NO-BREAK SPACE}" in text:
        return ". The file has no-break spaces; TOML needs plain ones"
    return ". In a path, write / for \\" if "\\" in text else ""


def _table_of(section: Mapping[str, Any], title: str, folder: Path) -> Any:
    for key, kind, example in (
        ("file", str, "a path in quotes"),
        ("csv", str, "a table in quotes"),
        ("rows", list, "a list of rows, as in [[0, 1], [2, 3]]"),
    ):
        if key in section and not isinstance(section[key], kind):
            raise TaskError(f"[{title}] {key}: expected {example}, got {section[key]!r}")
    options = {key: section[key] for key in TABLE_OPTIONS if key in section}
    options |= {
        key: _path(folder, options[key]) for key in ("columns", "row_names") if isinstance(options.get(key), str)
    }
    table = io.StringIO(section["csv"]) if "csv" in section else section.get("rows")
    table = _path(folder, section["file"]) if "file" in section else table
    if table is None and options:
        raise TaskError(f"[{title}] {next(iter(options))}: it describes a table, but there is no file or rows")
    with located(f"[{title}]"):
        return described(table, **options)


def _path(folder: Path, written: str) -> Path:
    """A path that was written on Windows works elsewhere too."""
    return folder / written.replace("\\", "/")

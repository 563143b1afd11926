"""Reads a TOML task file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fiberscope.errors import TaskError, located
from fiberscope.tables.csv_file import read_text
from fiberscope.task.concepts import check_keys
from fiberscope.task.task import Heads, Task

_TOP_LEVEL = ["name", "concepts", "define", "labels", "data", "supervision", "model"]
_SECTIONS = {
    "data": ["rows", "file", "where", "extra"],
    "supervision": ["concepts", "rows", "file", "cells"],
    "model": ["heads", "one_to_one"],
}


def read_task_file(path: Path, heads: Heads | None = None, data: Any = None) -> Task:
    """`heads` and `data`, where given, replace what the file says."""
    text = read_text(path)
    with located(path):
        try:
            document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise TaskError(f"not valid TOML: {error}") from None
        check_keys(document, _TOP_LEVEL)
        for section, keys in _SECTIONS.items():
            with located(f"[{section}]"):
                check_keys(document.setdefault(section, {}), keys)
        observed, supervision = document["data"], document["supervision"]
        extra = observed.pop("extra", None)
        if not isinstance(extra, list | None):
            raise TaskError(f"[data] extra: expected a list of rows, as in [[0, 1], [2, 3]], got {extra!r}")
        if len(observed) > 1:
            raise TaskError(f"[data]: give one of rows, file and where, not {' and '.join(observed)}")
        if "rows" in supervision and "file" in supervision:
            raise TaskError("[supervision]: give rows or file, not both; further states can go under cells")
        rows = _rows_of(observed, "data", path) if data is None else data
        annotated_rows = _rows_of(supervision, "supervision", path)
    return Task(
        document.get("concepts", {}),
        document.get("labels", {}),
        define=document.get("define"),
        data=rows,
        where=observed.get("where") if data is None else None,
        extra_rows=(extra or None) if data is None else None,
        supervised_concepts=supervision.get("concepts", ()),
        annotated_rows=annotated_rows,
        annotated_cells=supervision.get("cells", ()),
        heads=document["model"].get("heads", "joint") if heads is None else heads,
        one_to_one=document["model"].get("one_to_one", False),
        name=document.get("name", path.stem),
        source=str(path),
    )


def _rows_of(section: Mapping[str, Any], title: str, task_file: Path) -> Any:
    if "file" in section:
        if not isinstance(section["file"], str):
            raise TaskError(f"[{title}] file: expected a path in quotes, got {section['file']!r}")
        return task_file.parent / section["file"]
    if not isinstance(section.get("rows", []), list):
        raise TaskError(f"[{title}] rows: expected a list of rows, as in [[0, 1], [2, 3]], got {section['rows']!r}")
    return section.get("rows")

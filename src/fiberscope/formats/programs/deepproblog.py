"""Reads a DeepProbLog program."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fiberscope.formats.programs.child import translate_in_child
from fiberscope.formats.programs.request import Request
from fiberscope.util.errors import TaskError
from fiberscope.util.extras import require
from fiberscope.util.files import FilePath

_OLDEST_PROBLOG = (2, 3)  # 2.2.10 grounds some contradictions wrongly


def read_deepproblog(
    path: Path,
    query: str | Sequence[str] = (),
    known: Mapping[str, Any] | None = None,
    data: FilePath | None = None,
    examples: str | None = None,
) -> dict[str, Any]:
    """The arguments of `Task`. `query` replaces the program's own queries, and `data` has one query a line."""
    require("problog", "a DeepProbLog program")
    installed = version("problog")
    if tuple(map(int, installed.split(".")[:2])) < _OLDEST_PROBLOG:
        raise TaskError(
            f"reading a DeepProbLog program needs ProbLog 2.3 or later, since {installed} grounds some programs "
            'wrongly: run pip install "problog>=2.3"'
        )
    return translate_in_child("prolog", Request.of(path, query, known, data, examples))

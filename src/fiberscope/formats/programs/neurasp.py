"""Reads a NeurASP program."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fiberscope.formats.programs.child import translate_in_child
from fiberscope.formats.programs.request import Request
from fiberscope.util.extras import require


def read_neurasp(
    path: Path, query: str | Sequence[str] = (), known: Mapping[str, Any] | None = None, examples: str | None = None
) -> dict[str, Any]:
    """The arguments of `Task`. Each `query` is an atom, or the body of a rule."""
    require("clingo", "a NeurASP program")
    return translate_in_child("asp", Request.of(path, query, known, examples=examples))

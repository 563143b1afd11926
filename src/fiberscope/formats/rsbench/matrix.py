"""Reads a matrix with a row for each state and a column for each label."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fiberscope.task.adapters.matrices import MatrixRule
from fiberscope.task.tables import layout
from fiberscope.task.tables.sources import whole_table
from fiberscope.task.tables.spelling import is_blank, meaning
from fiberscope.task.tables.table import TableSource
from fiberscope.task.tables.text_files import MAX_TABLE_BYTES, opened, reading
from fiberscope.util.errors import TaskError
from fiberscope.util.extras import require


def read_matrix(path: Path, sizes: Sequence[int] | None = None, unlabelled: str | None = None) -> dict[str, Any]:
    """The arguments of `Task`. `sizes` has the number of values of each concept."""
    if not isinstance(sizes, list | tuple) or not sizes or not all(type(size) is int and size > 0 for size in sizes):
        raise TaskError(f"{path}: a matrix does not say what its concepts are; pass their sizes, as in --sizes 10,10")
    concepts: dict[str, Any] = {f"c{place}": range(size) for place, size in enumerate(sizes)}
    if len(set(sizes)) == 1:
        concepts = {"c": {"values": range(sizes[0]), "count": len(sizes)}}
    matrix = _from_binary(path) if path.suffix.casefold() in (".npy", ".pt", ".pth") else _from_text(path)
    return {"concepts": concepts, "labels": {"y": MatrixRule(matrix, unlabelled=unlabelled)}}


def _from_binary(path: Path) -> Any:
    is_numpy = path.suffix.casefold() == ".npy"
    if not is_numpy:
        require("torch", f"{path}")
        import torch
    with reading(path, MAX_TABLE_BYTES), path.open("rb") as stream:
        try:
            matrix = np.load(stream, allow_pickle=False) if is_numpy else torch.load(stream, "cpu", weights_only=True)
        except Exception:  # both raise errors of many kinds on a damaged file
            matrix = None
    if not hasattr(matrix, "shape"):
        raise TaskError(
            f"{path} does not hold one plain {'array' if is_numpy else 'tensor'}, and nothing else is loaded"
        )
    return matrix


def _from_text(path: Path) -> Any:
    with opened(path, MAX_TABLE_BYTES) as stream:
        width = layout.width([line for _, line in zip(range(layout.LINES_SAMPLED), stream, strict=False)])
    table = whole_table(TableSource(path, columns=[f"number {place + 1}" for place in range(width)]))
    numbers: list[float] = []

    def code_of(cell: str) -> int:
        if is_blank(cell) or isinstance(number := meaning(cell), str) or abs(number) > 2**53:
            raise TaskError(f"expected a number, got {cell!r}; save the matrix without a header or an index")
        numbers.append(float(number))
        return len(numbers) - 1

    codes = np.column_stack([table.decode(name, code_of) for name in table.columns])
    return np.array(numbers)[codes]

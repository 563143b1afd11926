"""Reads a matrix with a row for each state and a column for each label."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fiberscope.task.adapters.matrices import MatrixRule
from fiberscope.task.tables import layout
from fiberscope.task.tables.archives import is_archive, read_archive
from fiberscope.task.tables.file_kinds import kind_of, other_format
from fiberscope.task.tables.sources import whole_table
from fiberscope.task.tables.spelling import is_blank, meaning
from fiberscope.task.tables.table import TableSource
from fiberscope.task.tables.text_files import MAX_TABLE_BYTES, opened
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError


def read_matrix(path: Path, sizes: Sequence[int] | None = None, unlabelled: str | None = None) -> dict[str, Any]:
    """The arguments of `Task`. `sizes` has the number of values of each concept."""
    if not isinstance(sizes, list | tuple) or not sizes or not all(type(size) is int and size > 0 for size in sizes):
        raise TaskError(f"{path}: a matrix does not say what its concepts are; pass their sizes, as in --sizes 10,10")
    concepts: dict[str, Any] = {f"c{place}": range(size) for place, size in enumerate(sizes)}
    if len(set(sizes)) == 1:
        concepts = {"c": {"values": range(sizes[0]), "count": len(sizes)}}
    matrix = _from_archive(path) if is_archive(path) else _from_text(path)
    arguments = {"concepts": concepts, "labels": {"y": MatrixRule(matrix, unlabelled=unlabelled)}}
    # One column of 0 and 1 is how a semantic loss lists the states that meet its constraint.
    is_constraint = matrix.size == len(matrix) and set(np.unique(matrix).tolist()) == {0, 1}
    return arguments | {"examples": "unstated"} if is_constraint else arguments


def _from_archive(path: Path) -> Array:
    matrix = read_archive(path)
    if isinstance(matrix, Mapping) and len(matrix) == 1:
        (matrix,) = matrix.values()
    if not isinstance(matrix, np.ndarray) or not matrix.ndim or matrix.dtype.names:
        raise TaskError(f"{path} does not hold one plain array or tensor")
    return matrix


def _from_text(path: Path) -> Array:
    if kind_of(path) not in (None, "text") or other_format(path):
        raise TaskError(f"{path}: a matrix is read from .npy, .npz, .pt, .safetensors or delimited text")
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
    return np.asarray(np.array(numbers)[codes])

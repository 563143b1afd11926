"""Knowledge as a matrix with a row for each state and a column for each label, as in rsbench's models."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fiberscope.logic.diagrams.diagram import Diagram
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.expressions.operators import UNDEFINED, Value
from fiberscope.logic.expressions.rounding import exact_value, without_rounding
from fiberscope.logic.expressions.tabulate import count_states, diagram_over
from fiberscope.task.adapters.symbols import Symbols
from fiberscope.task.tables.containers import as_numpy
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.errors import TaskError
from fiberscope.util.phrases import tuple_text


@dataclass(frozen=True, eq=False)
class MatrixRule:
    """A rule given by a matrix. Row k is the k-th state, in the order of `itertools.product`.

    The label of a state is the column in which its row has a 1; where rows have several, it is the whole row.
    A vector lists the labels themselves.

    Args:
        matrix: a NumPy array, a PyTorch tensor or a list of rows.
        over: the concepts that the rows range over; all of them by default.
        unlabelled: what a row without a 1 means: `"invalid"`, a state without a label, or `"label"`, a further label.
    """

    matrix: ArrayLike
    _: KW_ONLY
    over: Sequence[str] | None = None
    unlabelled: str | None = None

    def tabulate(self, symbols: Symbols) -> Diagram:
        if self.unlabelled not in (None, "invalid", "label"):
            raise TaskError(f"unlabelled: expected 'invalid' or 'label', got {self.unlabelled!r}")
        leaves, matrix = symbols.leaves(self.over), as_matrix(self.matrix)
        if len(matrix) != (states := count_states(leaves)):
            raise TaskError(f"the matrix has {len(matrix):,} rows, but its concepts have {states:,} states")
        if matrix.shape[1] == 1:
            distinct, codes = np.unique(matrix[:, 0], return_inverse=True)
            labels = without_rounding(distinct)
            if (scores := np.array([not isinstance(label, int) for label in labels])[codes]).any():
                raise TaskError(f"{_row(scores, leaves, matrix)}, but a single column must hold whole-number labels")
            return diagram_over(leaves, codes, labels)
        has_one, is_crisp = (matrix == 1).any(axis=1), ((matrix == 0) | (matrix == 1)).all(axis=1)
        if (soft := (has_one & ~is_crisp) | ((matrix < 0) | (matrix > 1)).any(axis=1)).any():
            raise TaskError(f"{_row(soft, leaves, matrix)}, which is not deterministic knowledge")
        if self.unlabelled is None and not has_one.all():
            raise TaskError(
                f"{_row(~has_one, leaves, matrix)}, with no 1. Pass --unlabelled invalid if such states have no label, "
                "or --unlabelled label if such a row is a label of its own (in Python, unlabelled=...)"
            )
        codes, rows = distinct_values(matrix)
        one_hot = all(row.count(1) <= 1 for row in rows)
        others = iter(range(matrix.shape[1], matrix.shape[1] + len(rows)))

        def label(row: tuple[Value, ...]) -> Value:
            if 1 not in row and self.unlabelled == "invalid":
                return UNDEFINED
            return row if not one_hot else row.index(1) if 1 in row else next(others)

        return diagram_over(leaves, codes, list(map(label, rows)))


def as_matrix(given: Any) -> Array:
    """Finite numbers in two dimensions."""
    try:
        matrix = np.asarray(as_numpy(given))
    except ValueError:
        raise TaskError("the rows of the matrix differ in length") from None
    if matrix.dtype.kind not in "biuf" or matrix.ndim not in (1, 2) or not matrix.size:
        raise TaskError(f"expected numbers with a row for each state, got {matrix.dtype} of shape {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise TaskError("some of the numbers are NaN or infinite")
    return matrix.reshape(len(matrix), -1)


def distinct_values(matrix: Array) -> tuple[Array, list[Value]]:
    """A code for each row, and the distinct rows: as tuples, or as plain values if there is one column."""
    crisp = ((matrix == 0) | (matrix == 1)).all()
    first, codes = group_rows(matrix.astype(np.uint8) if crisp else np.unique(matrix, return_inverse=True)[1])
    rows = [tuple(map(exact_value, row)) for row in matrix[first]]
    return codes, [row[0] for row in rows] if matrix.shape[1] == 1 else list(rows)


def state_named(number: int, leaves: Sequence[Expr]) -> str:
    positions = np.unravel_index(number, [len(part.values) for part in leaves])
    return tuple_text([part.values[position] for part, position in zip(leaves, positions, strict=True)])


def _row(faulty: Array, leaves: Sequence[Expr], matrix: Array) -> str:
    number = int(faulty.argmax())
    return f"the row of the state {state_named(number, leaves)} is {tuple_text([f'{x:g}' for x in matrix[number]])}"

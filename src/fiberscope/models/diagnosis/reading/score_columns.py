"""Probabilities and logits in the columns of a table."""

import numpy as np

from fiberscope.models.likelihood.predictions import Scale
from fiberscope.task.concepts import Concept
from fiberscope.task.tables.table import Table
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing, located

_ROUNDING = 0.05  # how far from 1 the printed probabilities of a table may sum


def score_titles(concept: Concept, prefix: str) -> list[str]:
    """The concept's own, then one for each value."""
    name = prefix + concept.name
    return [name, *(f"{name}={shown(value)}" for value in concept.real_values)]


def has_scores(table: Table, concept: Concept, prefix: str) -> bool:
    return any(title in table.columns for title in score_titles(concept, prefix))


def scores_in(table: Table, concept: Concept, prefix: str, scale: Scale) -> tuple[Array, Array]:
    """The scores, and the rows that have none, as the steps after the end of a sequence may.

    There is a column for each value. With two values, one for the second will do.
    """
    name, *titles = score_titles(concept, prefix)
    missing = [title for title in titles if title not in table.columns]
    if missing:
        titles = [title for title in (titles[-1], name) if title in table.columns and len(titles) == 2][:1]
    if not titles:
        with located(table.file):
            raise TaskError(f"missing column {listing(missing)}: {scale} need a column for each value")
    is_step = concept.values != concept.real_values
    empty = np.flatnonzero(np.isnan(table.numbers(titles[0]))) if is_step else np.empty(0, dtype=np.intp)
    columns = [_numbers(table, title, scale, empty, 1 / len(concept.real_values)) for title in titles]
    if missing:
        return columns[0], empty
    scores = np.column_stack(columns)
    if scale == "logits":
        return scores, empty
    totals = scores.sum(axis=1, keepdims=True)
    for row in np.flatnonzero(abs(totals - 1) > _ROUNDING)[:1].tolist():
        raise TaskError(f"{table.place(row)}: the probabilities of {name} sum to {totals[row, 0]:.6g}, not 1")
    return np.asarray(scores / totals), empty


def _numbers(table: Table, title: str, scale: Scale, empty: Array, filler: float) -> Array:
    values = table.numbers(title)
    if len(empty):
        values = values.copy()
        values[empty] = filler
    is_fine = values < np.inf if scale == "logits" else (values >= 0) & (values <= 1 + _ROUNDING)
    if not is_fine.all():
        row, what = int(is_fine.argmin()), "logit" if scale == "logits" else "probability"
        found = "an empty cell or NaN" if np.isnan(values[row]) else f"{values[row]:g}"
        raise TaskError(f"{table.place(row)}, column {title}: {found} is not a {what}")
    return values if scale == "logits" or values.max(initial=0) <= 1 else np.minimum(values, 1)

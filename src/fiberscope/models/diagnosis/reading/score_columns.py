"""Probabilities and logits in the columns of a table."""

import numpy as np

from fiberscope.models.likelihood.predictions import Scale
from fiberscope.task.concepts import Concept, Concepts
from fiberscope.task.tables.table import Table
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing, located

_ROUNDING = 0.05  # how far from 1 the printed probabilities of a table may sum


def score_titles(concepts: Concepts) -> list[str]:
    return [title for concept in concepts for title in (concept.name, *_by_value(concept))]


def scores_in(table: Table, concept: Concept, scale: Scale) -> Array:
    """One column for each value; with two values, one for the second will do."""
    titles = _by_value(concept)
    missing = [title for title in titles if title not in table.columns]
    if missing and len(titles) == 2:
        for title in (titles[1], concept.name):
            if title in table.columns:
                return _numbers(table, title, scale)
    if missing:
        with located(table.file):
            raise TaskError(f"missing column {listing(missing)}: {scale} need a column for each value")
    scores = np.column_stack([_numbers(table, title, scale) for title in titles])
    if scale == "logits":
        return scores
    totals = scores.sum(axis=1, keepdims=True)
    for row in np.flatnonzero(abs(totals - 1) > _ROUNDING)[:1].tolist():
        raise TaskError(f"{table.place(row)}: the probabilities of {concept.name} sum to {totals[row, 0]:.6g}, not 1")
    return np.asarray(scores / totals)


def _by_value(concept: Concept) -> list[str]:
    return [f"{concept.name}={shown(value)}" for value in concept.values]


def _numbers(table: Table, title: str, scale: Scale) -> Array:
    values = table.numbers(title)
    is_fine = values < np.inf if scale == "logits" else (values >= 0) & (values <= 1 + _ROUNDING)
    if not is_fine.all():
        row, what = int(is_fine.argmin()), "logit" if scale == "logits" else "probability"
        found = "an empty cell or NaN" if np.isnan(values[row]) else f"{values[row]:g}"
        raise TaskError(f"{table.place(row)}, column {title}: {found} is not a {what}")
    return values if scale == "logits" or values.max(initial=0) <= 1 else np.minimum(values, 1)

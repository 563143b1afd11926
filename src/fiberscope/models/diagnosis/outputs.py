"""A model's outputs and the true concepts, from a table, an archive or arrays."""

import math
import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from fiberscope.logic.expressions.evaluate import holds as holds_on
from fiberscope.models.likelihood.predictions import Predictions, Scale
from fiberscope.task.concepts import BLANK, Concepts
from fiberscope.task.tables.sources import as_table
from fiberscope.task.tables.table import Cells, Table, TableSource
from fiberscope.task.task import Task
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing, located

Holds: TypeAlias = Literal["values", "probabilities", "logits"]

PREDICTED = "pred_"

_PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".joblib")
_ROUNDING = 0.05  # how far from 1 the printed probabilities of a table may sum


@dataclass(frozen=True, eq=False)
class Outputs:
    predicted: Array  # the likeliest state of each row
    true: Array  # BLANK where not annotated
    scores: Predictions | None = None  # None for plain values
    table: Table | None = None  # with any recorded labels

    @cached_property
    def annotated(self) -> tuple[Array, Array]:
        """The true and the predicted states of the rows that have every true value."""
        whole = (self.true != BLANK).all(axis=1)
        return (self.true, self.predicted) if whole.all() else (self.true[whole], self.predicted[whole])

    def marginal(self, concept: int, size: int) -> Array:
        """The probabilities of a concept's values. A plain value is certain."""
        return (
            self.scores.marginal(concept) if self.scores else np.eye(size, dtype=np.float32)[self.predicted[:, concept]]
        )


def read_runs(task: Task, sources: Sequence[Any], states: Any, holds: Holds) -> list[Outputs]:
    """Several models' outputs on the same rows. A true value given with one of them holds for all."""
    runs: list[Outputs] = []
    for number, source in enumerate(sources, 1):
        with located(f"run {number}" * (len(sources) > 1)):
            run = read_outputs(task, source, states if number == 1 else None, holds)
            true = runs[-1].true if runs else run.true
            if len(run.true) != len(true):
                raise TaskError(f"it has {len(run.true):,} rows, but run 1 has {len(true):,}")
            for row in np.flatnonzero(((true != run.true) & (true != BLANK) & (run.true != BLANK)).any(axis=1))[:1]:
                raise TaskError(
                    f"row {row + 1} has other true values than in an earlier run; the rows must be the same"
                )
            runs.append(replace(run, true=np.maximum(true, run.true)))
    return [replace(run, true=runs[-1].true) for run in runs]


def read_outputs(task: Task, source: Any, states: Any, holds: Holds) -> Outputs:
    if holds not in get_args(Holds):
        raise TaskError(f"holds: expected one of {listing(get_args(Holds))}, got {holds!r}")
    if isinstance(source, str | os.PathLike) and Path(source).suffix.casefold() in (".npz", ".npy", *_PICKLES):
        with located(source):
            return read_outputs(task, _load(Path(source)), states, holds)
    if isinstance(source, Mapping) and "predictions" in source and "predictions" not in task.concepts.names:
        source, states = source["predictions"], source.get("states") if states is None else states
    if _is_table(source, task.concepts):
        outputs = _read_table(task, source, holds)
    else:
        outputs = _read_predictions(task.concepts, source, holds)
    rows = len(outputs.predicted)
    if not rows:
        raise TaskError(f"{(outputs.table and outputs.table.file) or 'predictions'}: there are no rows")
    table = outputs.table
    if states is not None:
        with located("states"):
            table = as_table(_by_column(states, task.concepts), task.concepts.names)
            outputs = replace(outputs, true=task.concepts.encode(table, blanks=True))
        if table.length != rows:
            raise TaskError(f"states: expected one for each of the {rows:,} rows of predictions, got {table.length:,}")
    if table and any(part.range.partial for part in task.label_parts):
        whole = np.flatnonzero((outputs.true != BLANK).all(axis=1))
        for row in whole[~holds_on(task.has_label, outputs.true[whole])][:1].tolist():
            raise TaskError(f"{table.place(row)}: this true state has no label, so it cannot be observed")
    return outputs


def _load(path: Path) -> Any:
    if path.suffix.casefold() in _PICKLES:
        raise TaskError("such files are pickles, which can run code; save the arrays with numpy.savez, or as CSV")
    try:
        with path.open("rb") as stream:
            loaded = np.load(stream, allow_pickle=False)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except OSError as error:
        raise TaskError(f"cannot read it: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise TaskError("it is damaged, or holds Python objects, which are never unpickled") from None


def _is_table(source: Any, concepts: Concepts) -> bool:
    """Whether it has `pred_` columns. Anything else holds predictions alone."""
    if isinstance(source, str | os.PathLike | TableSource):
        return True
    first = source[0] if isinstance(source, list | tuple) and source else source
    titles = getattr(first, "columns", first if isinstance(first, Mapping) else ())
    own = {*concepts.names, *concepts.arrays}
    return any(title not in own and str(title).casefold().startswith(PREDICTED) for title in titles)


def _read_predictions(concepts: Concepts, source: Any, holds: Holds) -> Outputs:
    scores = None
    if holds == "values":
        with located("predictions"):
            predicted = _values(concepts, as_table(_by_column(source, concepts), concepts.names))
    else:
        scores = Predictions(source.to_dict("series") if hasattr(source, "columns") else source, concepts, holds)
        predicted = scores.likeliest_states()
    return Outputs(predicted, np.broadcast_to(np.int32(BLANK), predicted.shape), scores)


def _read_table(task: Task, source: Any, holds: Holds) -> Outputs:
    concepts = task.concepts
    others = [*concepts.names, *(label.name for label in task.labels)]
    renamed = Concepts(tuple(replace(concept, name=PREDICTED + concept.name) for concept in concepts), {})
    keys = {name: PREDICTED + name for name in (*concepts.arrays, *concepts.names)}
    if holds == "values":
        table = as_table(_by_column(source, concepts), renamed.names, others)
        outputs = Outputs(_values(renamed, table), np.empty(0))
    elif isinstance(source, Mapping) and not any("=" in str(key) for key in source):
        outputs = _read_predictions(concepts, {name: source[k] for name, k in keys.items() if k in source}, holds)
        rest = {key: column for key, column in source.items() if key not in keys.values()}
        table = as_table(_by_column(rest, concepts), (), others)
        if table.columns and table.length != len(outputs.predicted):
            raise TaskError(f"there are {len(outputs.predicted):,} rows of predictions, but {table.length:,} of truth")
    else:
        titles = [[f"{concept.name}={shown(value)}" for value in concept.values] for concept in renamed]
        table = as_table(source, (), [*others, *renamed.names, *(title for own in titles for title in own)])
        columns = [_scores(table, name, own, holds) for name, own in zip(renamed.names, titles, strict=True)]
        outputs = _read_predictions(concepts, columns, holds)
    missing = [name for name in concepts.names if name not in table.columns]
    if not missing:
        return replace(outputs, true=concepts.encode(table, blanks=True), table=table)
    if len(missing) < len(concepts):
        with located(table.file):
            raise TaskError(f"missing column {listing(missing)}; give the true value of every concept, or of none")
    return replace(outputs, true=np.broadcast_to(np.int32(BLANK), outputs.predicted.shape), table=table)


def _by_column(source: Any, concepts: Concepts) -> Any:
    """Arrays as one column for each concept, which are read far faster than rows."""
    if isinstance(source, Mapping):
        columns: dict[Any, Any] = {}
        for title, column in source.items():
            if getattr(column, "ndim", 0) == 2 and str(title).removeprefix(PREDICTED) in concepts.arrays:
                columns |= {f"{title}[{place}]": column[:, place] for place in range(column.shape[1])}
            elif getattr(column, "ndim", 1):  # an archive may also hold a seed or a name
                columns[title] = column
        return columns
    if not hasattr(source, "shape") or hasattr(source, "columns") or len(source.shape) == 1 == len(concepts):
        return source
    if tuple(source.shape[1:]) != (len(concepts),):
        advice = "; for probabilities or logits, say so with --holds (in Python, holds=)" * (len(source.shape) > 1)
        raise TaskError(f"expected values in the shape (examples, {len(concepts)}), got {tuple(source.shape)}{advice}")
    return {name: source[:, place] for place, name in enumerate(concepts.names)}


def _values(concepts: Concepts, table: Table) -> Array:
    try:
        predicted = concepts.encode(table, blanks=True)
    except TaskError as error:
        raise TaskError(f"{error}. For probabilities or logits, say so with --holds (in Python, holds=)") from None
    if (predicted == BLANK).any():
        row, concept = np.argwhere(predicted == BLANK)[0].tolist()
        raise TaskError(f"{table.place(row)}, column {concepts.names[concept]}: the prediction is empty or NaN")
    return predicted


def _scores(table: Table, name: str, titles: list[str], scale: Scale) -> Array:
    """One column for each value; with two values, one for the second will do."""
    missing = [title for title in titles if title not in table.columns]
    if missing and len(titles) == 2 and (second := [t for t in (titles[1], name) if t in table.columns]):
        return _numbers(table, second[0], scale)
    if missing:
        with located(table.file):
            raise TaskError(f"missing column {listing(missing)}: {scale} need a column for each value")
    scores = np.column_stack([_numbers(table, title, scale) for title in titles])
    if scale == "logits":
        return scores
    totals = scores.sum(axis=1, keepdims=True)
    for row in np.flatnonzero(abs(totals - 1) > _ROUNDING)[:1].tolist():
        raise TaskError(f"{table.place(row)}: the probabilities of {name} sum to {totals[row, 0]:.6g}, not 1")
    return np.asarray(scores / totals)


def _numbers(table: Table, title: str, scale: Scale) -> Array:
    low, high, what = (-math.inf, 1e300, "logit") if scale == "logits" else (0, 1 + _ROUNDING, "probability")
    cells = Cells.of(table.columns[title])
    with suppress(TypeError, ValueError):  # the slower reading below names the place
        values = np.array(cells.spellings, dtype=float)
        if ((low <= values) & (values <= high)).all():
            return np.asarray(values.clip(low, high if scale == "logits" else 1)[cells.codes])

    def refuse(cell: Any) -> int:
        with suppress(TypeError, ValueError):
            if low <= float(cell) <= high:
                return 0
        raise TaskError(f"{cell!r} is not a {what}")

    table.decode(title, refuse)
    raise AssertionError("a column of numbers could not be read")

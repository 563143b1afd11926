"""Reads a model's predictions and the truth, from tables, archives or arrays."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, get_args

import numpy as np

from fiberscope.logic.expressions.evaluate import holds as holds_on
from fiberscope.models.diagnosis.columns import empty_rows
from fiberscope.models.diagnosis.reading.label_columns import label_table, read_labels
from fiberscope.models.diagnosis.reading.outputs import PREDICTED, Holds, Outputs
from fiberscope.models.diagnosis.reading.score_columns import score_titles, scores_in
from fiberscope.models.likelihood.backends import Outputs as Scores
from fiberscope.models.likelihood.predictions import Predictions
from fiberscope.task.concepts import BLANK, Concepts
from fiberscope.task.tables.archives import is_archive, read_archive
from fiberscope.task.tables.sources import as_table
from fiberscope.task.tables.table import Table, TableLike, TableSource
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing, located

PredictionSource: TypeAlias = "TableLike | Scores"

_SAY_WHAT_IT_HOLDS = "For probabilities or logits, say so with --holds (in Python, holds=)"


def read_runs(task: Task, sources: Sequence[PredictionSource], states: TableLike | None, holds: Holds) -> list[Outputs]:
    """Several models' outputs on the same rows. A true value given with one of them holds for all."""
    runs: list[Outputs] = []
    for number, source in enumerate(sources, 1):
        with located(f"run {number}" if len(sources) > 1 else None):
            run = read_outputs(task, source, states, holds)
            earlier = runs[-1] if runs else run
            if len(run.true) != len(earlier.true):
                raise TaskError(f"it has {len(run.true):,} rows, but run 1 has {len(earlier.true):,}")
            clashes = (earlier.true != run.true) & (earlier.true != BLANK) & (run.true != BLANK)
            if clashes.any():
                row = clashes.any(axis=1).argmax() + 1
                raise TaskError(f"row {row} has other true values than in an earlier run; the rows must be the same")
            runs.append(
                replace(run, true=np.maximum(earlier.true, run.true), recorded={**earlier.recorded, **run.recorded})
            )
    return [replace(run, true=runs[-1].true, recorded=runs[-1].recorded) for run in runs]


def read_outputs(
    task: Task, source: PredictionSource, states: TableLike | None, holds: Holds, labels: Any = None, own: Any = None
) -> Outputs:
    """`labels` and `own` are the true labels and the model's, where they come apart from the rest."""
    names = [label.name for label in task.labels if label.name not in task.concepts.names]
    outputs, table, archive = _read(task.concepts, source, holds, names, has_truth=states is not None)
    rows, tables = len(outputs.predicted), [table]
    if states is None and archive is not None and "states" not in task.concepts.names:
        states = archive.get("states")
    if states is not None:
        with located("states"):
            table, truth = _read_truth(task.concepts, states, names)
            outputs = replace(outputs, true=_encoded(task.concepts, table))
        _require_rows("states", table.length, rows)
        tables += [table, label_table(task, truth, "")]
    tables += [label_table(task, archive, prefix) for prefix in ("", PREDICTED)]
    for argument, prefix, given in (("labels", "", labels), ("own_labels", PREDICTED, own)):
        if given is not None:
            with located(argument):
                tables.append(label_table(task, given, prefix, is_argument=True))
    recorded, own_labels = {}, {}
    for found in tables:
        if found is not None and found.columns:
            _require_rows("labels", found.length, rows)
            recorded |= read_labels(task, found, "", holds, outputs.predicted)
            own_labels |= read_labels(task, found, PREDICTED, holds, outputs.predicted)
    outputs = replace(outputs, recorded=recorded, own_labels=own_labels)
    if table is not None:
        _refuse_unlabelled(task, outputs, table)
    return outputs


def read_predictions(concepts: Concepts, source: PredictionSource, holds: Holds) -> Outputs:
    """With any true concepts that come along, but without labels."""
    return _read(concepts, source, holds, [], has_truth=True)[0]


def _read(
    concepts: Concepts, source: Any, holds: Holds, labels: Sequence[str], has_truth: bool
) -> tuple[Outputs, Table | None, Mapping[str, Any] | None]:
    """Also the table that was read, and the entries of an archive or a dict, either of which may hold labels."""
    if holds not in get_args(Holds):
        raise TaskError(f"holds: expected one of {listing(get_args(Holds))}, got {holds!r}")
    path = source.source if isinstance(source, TableSource) else source
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    given = read_archive(name) if name and is_archive(name) else path
    entries = given if isinstance(given, Mapping) else None
    with located(name if given is not path else None):
        if entries is not None and "predictions" in entries and "predictions" not in concepts.names:
            given = entries["predictions"]
        elif given is not path:
            given = _only_entry(given, concepts)
        described = replace(source, source=given) if isinstance(source, TableSource) else given
        is_file = isinstance(given, str | os.PathLike)
        if hasattr(given, "columns") and not _has_predicted_columns(given, concepts, labels):
            outputs, table = _from_plain_columns(concepts, described, holds, labels)
        elif is_file or _has_predicted_columns(given, concepts, labels):
            # The labels of an archive may be scores, which no table holds.
            outputs, table = _from_table(concepts, described, holds, [] if entries else labels, has_truth and is_file)
        else:
            outputs, table = _from_arrays(concepts, given if holds != "values" else described, holds), None
        if not len(outputs.predicted):
            raise TaskError(f"{name if is_file else 'predictions'}: there are no rows")
    return replace(outputs, name=name), table, entries


def _only_entry(archive: Any, concepts: Concepts) -> Any:
    """Some formats cannot hold an array without a name."""
    if isinstance(archive, Mapping) and len(archive) == 1:
        (name,) = archive
        if str(name).removeprefix(PREDICTED) not in (*concepts.names, *concepts.arrays):
            return archive[name]
    return archive


def _has_predicted_columns(source: Any, concepts: Concepts, labels: Sequence[str]) -> bool:
    first = source[0] if isinstance(source, list | tuple) and source else source
    titles = first if isinstance(first, Mapping) else getattr(getattr(first, "dtype", None), "names", None)
    for attribute in ("column_names", "columns", "_fields"):
        titles = getattr(first, attribute, None) if titles is None else titles
    own = {*concepts.names, *concepts.arrays}
    keys = {str(title).casefold() for title in ([] if titles is None else titles) if title not in own}
    return any(key.startswith(PREDICTED) for key in keys - {f"{PREDICTED}{name}".casefold() for name in labels})


def _from_arrays(concepts: Concepts, source: Any, holds: Holds) -> Outputs:
    """Predictions alone."""
    if holds == "values":
        with located("predictions"):
            _check_shape(source, concepts)
            return _without_truth(concepts, _values(concepts, as_table(source, concepts.names)))
    if isinstance(source, Mapping):
        source = {name: source[name] for name in source if name in (*concepts.names, *concepts.arrays)} or dict(source)
    return _of_scores(concepts, Predictions(source, concepts, holds))


def _of_scores(concepts: Concepts, scores: Predictions) -> Outputs:
    predicted = empty_rows(len(scores), concepts.sizes)
    if scores.joint is not None:
        predicted[:] = scores.likeliest_states()
    else:
        for concept in range(len(concepts)):
            predicted[:, concept] = scores.likeliest(concept)[0]
    return replace(_without_truth(concepts, predicted), scores=scores)


def _without_truth(concepts: Concepts, predicted: Array) -> Outputs:
    return Outputs(concepts.sizes, predicted, np.broadcast_to(predicted.dtype.type(BLANK), predicted.shape))


def _from_table(
    concepts: Concepts, source: Any, holds: Holds, labels: Sequence[str], may_lack_prefix: bool
) -> tuple[Outputs, Table]:
    renamed = Concepts(tuple(replace(concept, name=PREDICTED + concept.name) for concept in concepts), {})
    label_titles = [*labels, *(PREDICTED + name for name in labels)]
    entries = source.source if isinstance(source, TableSource) else source
    if holds != "values" and isinstance(entries, Mapping) and not any("=" in str(key) for key in entries):
        names = [name for name in (*concepts.arrays, *concepts.names) if PREDICTED + name in entries]
        outputs = _of_scores(
            concepts, Predictions({name: entries[PREDICTED + name] for name in names}, concepts, holds)
        )
        table = as_table(source, (), [*concepts.names, *label_titles])
        if table.columns and table.length != len(outputs.predicted):
            raise TaskError(f"there are {len(outputs.predicted):,} rows of predictions, but {table.length:,} of truth")
        return _with_truth(concepts, outputs, table), table
    titles = list(renamed.names) if holds == "values" else score_titles(renamed)
    numbers = [] if holds == "values" else titles
    if holds == "values" and not may_lack_prefix:
        table = as_table(source, titles, [*concepts.names, *label_titles])
    else:
        table = as_table(source, (), [*titles, *concepts.names, *label_titles], numbers=numbers)
    if may_lack_prefix and not any(title in table.columns for title in titles):
        return _from_plain_columns(concepts, source, holds, labels)
    return _with_truth(concepts, _predictions_in(table, renamed, concepts, holds), table), table


def _from_plain_columns(concepts: Concepts, source: Any, holds: Holds, labels: Sequence[str]) -> tuple[Outputs, Table]:
    """Where the truth comes apart, the predictions may go under the concepts' own names."""
    own_labels = [PREDICTED + name for name in labels]
    if holds == "values":
        table = as_table(source, concepts.names, own_labels)
    else:
        table = as_table(source, (), [*score_titles(concepts), *own_labels], numbers=score_titles(concepts))
    return _predictions_in(table, concepts, concepts, holds), table


def _predictions_in(table: Table, titled: Concepts, concepts: Concepts, holds: Holds) -> Outputs:
    """`titled` are the concepts under the titles of their columns."""
    if holds != "values":
        return _of_scores(concepts, Predictions([scores_in(table, own, holds) for own in titled], concepts, holds))
    if missing := [title for title in titled.names if title not in table.columns]:
        with located(table.file):
            raise TaskError(f"missing column {listing(missing)}")
    return _without_truth(concepts, _values(titled, table))


def _with_truth(concepts: Concepts, outputs: Outputs, table: Table) -> Outputs:
    missing = [name for name in concepts.names if name not in table.columns]
    if 0 < len(missing) < len(concepts):
        with located(table.file):
            advice = "give a column for every concept, empty where it is not annotated, or for none"
            raise TaskError(f"missing column {listing(missing)}; {advice}")
    return outputs if missing else replace(outputs, true=_encoded(concepts, table))


def _read_truth(concepts: Concepts, source: Any, labels: Sequence[str]) -> tuple[Table, Mapping[str, Any] | None]:
    path = source.source if isinstance(source, TableSource) else source
    if not isinstance(path, str | os.PathLike) or not is_archive(os.fspath(path)):
        return as_table(source, concepts.names, labels), None
    archive = read_archive(path)
    entries = archive if isinstance(archive, Mapping) else None
    has_states = entries is not None and "states" in entries and "states" not in concepts.names
    given = archive["states"] if has_states else _only_entry(archive, concepts)
    with located(path):
        return as_table(replace(source, source=given) if source is not path else given, concepts.names), entries


def _require_rows(what: str, found: int, rows: int) -> None:
    if found != rows:
        raise TaskError(f"{what}: expected one for each of the {rows:,} rows of predictions, got {found:,}")


def _check_shape(source: Any, concepts: Concepts) -> None:
    shape = tuple(getattr(source, "shape", ()))
    if len(shape) > 1 and shape[1:] not in ((len(concepts),), (len(concepts), 1)):
        raise TaskError(f"expected values in the shape (examples, {len(concepts)}), got {shape}. {_SAY_WHAT_IT_HOLDS}")


def _encoded(concepts: Concepts, table: Table) -> Array:
    """Column by column, since a million rows would take too much memory in any wider type."""
    rows = empty_rows(table.length, concepts.sizes)
    for position, concept in enumerate(concepts):
        rows[:, position] = Concepts((concept,), {}).encode(table, blanks=True)[:, 0]
    return rows


def _values(concepts: Concepts, table: Table) -> Array:
    try:
        predicted = _encoded(concepts, table)
    except TaskError as error:
        raise TaskError(f"{error}. {_SAY_WHAT_IT_HOLDS}") from None
    if predicted.min(initial=0) == BLANK:
        row, concept = np.argwhere(predicted == BLANK)[0].tolist()
        raise TaskError(f"{table.place(row)}, column {concepts.names[concept]}: the prediction is empty or NaN")
    return predicted


def _refuse_unlabelled(task: Task, outputs: Outputs, table: Table) -> None:
    """An image's own attributes need be in no row of a class table, if the layer is learned or its class is given."""
    is_excused = task.label_layer == "learned" or bool(outputs.recorded and not task.rules.constraints)
    if any(part.range.partial for part in task.label_parts):
        first_rows, _, states = outputs.by_state
        refused = first_rows[~holds_on(task.allowed if is_excused else task.has_label, states)]
        if len(refused):
            place = table.place(int(outputs.whole_rows[refused.min()]))
            raise TaskError(f"{place}: this true state has no label, so it cannot be observed")

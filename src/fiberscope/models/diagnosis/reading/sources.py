"""Puts a model's predictions together with the true concepts and the labels, wherever each of them comes from."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fiberscope.logic.expressions.evaluate import Column
from fiberscope.logic.expressions.evaluate import holds as holds_on
from fiberscope.models.diagnosis.columns import empty_rows
from fiberscope.models.diagnosis.reading.label_columns import label_table, read_labels
from fiberscope.models.diagnosis.reading.outputs import PREDICTED, Holds, Outputs
from fiberscope.models.diagnosis.reading.predicted import Opened, Predicted, PredictionSource, read_predicted
from fiberscope.models.likelihood.completion import completed, needs_context
from fiberscope.task.concepts import BLANK, Concepts
from fiberscope.task.tables.table import Table, TableLike
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError, listing, located


def with_room_for(task: Task, *sources: "PredictionSource | None") -> Task:
    """A task with sequences of any length gets places for the longest example in these tables."""
    concepts, longest = task.concepts, 0
    if not concepts.has_any_length:
        return task
    arrays = [name for lengths in concepts.lengths for name in lengths.arrays]
    for source in (source for source in sources if source is not None):
        with suppress(TaskError):  # scores are no table, and any real fault is reported by the reading proper
            table = concepts.table(Opened(source, concepts, "states").described)
            longest = max(longest, *(len(table.members(name)) for name in arrays))
    return task.with_longest(longest)


def read_runs(
    task: Task, sources: Sequence[PredictionSource], states: "TableLike | None", holds: Holds
) -> list[Outputs]:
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
            true, recorded = np.maximum(earlier.true, run.true), {**earlier.recorded, **run.recorded}
            runs.append(replace(run, true=true, recorded=recorded))
    return [replace(run, true=runs[-1].true, recorded=runs[-1].recorded) for run in runs]


def read_outputs(
    task: Task,
    source: PredictionSource,
    states: "TableLike | None",
    holds: Holds,
    labels: "TableLike | None" = None,
    own_labels: "TableLike | None" = None,
) -> Outputs:
    concepts = task.concepts
    names = [label.name for label in task.labels if label.name not in concepts.names]
    given = read_predicted(concepts, source, holds, names, truth_is_apart=states is not None)
    table = given.table if given.has_truth else None
    tables = [given.table, *(label_table(task, given.entries, prefix) for prefix in ("", PREDICTED))]
    if states is None and given.entries is not None and "states" not in concepts.names:
        states = given.entries.get("states")
    if states is None:
        true = _true_values(concepts, table, len(given.values))
    else:
        opened = Opened(states, concepts, "states")
        with located("states"), located(opened.archive):
            table = concepts.table(
                opened.described, [*names, *(PREDICTED + name for name in names)] if opened.entries is None else []
            )
            true = _true_values(concepts, table, table.length)
        _require_rows("states", table.length, given)
        tables += [table, *(label_table(task, opened.entries, prefix) for prefix in ("", PREDICTED))]
    for argument, prefix, columns in (("labels", "", labels), ("own_labels", PREDICTED, own_labels)):
        if columns is not None:
            with located(argument):
                tables.append(label_table(task, columns, prefix, is_argument=True))
    outputs = _completed(concepts, given, true)
    recorded: dict[str, list[Column]] = {}
    own: dict[str, list[Column]] = {}
    for found in (found for found in tables if found is not None and found.columns):
        _require_rows("labels", found.length, given)
        recorded |= read_labels(task, found, "", holds, outputs.predicted)
        own |= read_labels(task, found, PREDICTED, holds, outputs.predicted)
    outputs = replace(outputs, recorded=recorded, own_labels=own)
    if table is not None:
        _refuse_unlabelled(task, outputs, table)
    return outputs


def _require_rows(what: str, found: int, given: Predicted) -> None:
    if found != len(given.values):
        raise TaskError(
            f"{what}: expected one for each of the {len(given.values):,} rows of predictions, got {found:,}"
        )


def _true_values(concepts: Concepts, table: Table | None, rows: int) -> Array:
    true = empty_rows(rows, concepts.sizes)
    if table is None or not any(name in table.columns for name in concepts.names):
        return np.broadcast_to(true.dtype.type(BLANK), true.shape)
    missing = [concepts.names[member] for member in concepts.predicted if concepts.names[member] not in table.columns]
    if 0 < len(missing) < len(concepts.predicted):
        with located(table.file):
            advice = "give a column for every concept, empty where it is not annotated, or for none"
            raise TaskError(f"missing column {listing(missing)}; {advice}")
    if concepts.lengths:
        true[:] = concepts.encode(table, blanks=True)
    else:  # column by column, since a million rows would take too much memory in any wider type
        for position, concept in enumerate(concepts):
            true[:, position] = Concepts((concept,), {}).encode(table, blanks=True)[:, 0]
    return true


def _completed(concepts: Concepts, given: Predicted, true: Array) -> Outputs:
    """A model is told its known inputs and where each sequence ends, so there its rows are the true ones.

    Predictions may be padded to one length with anything. Ragged ones must end where the examples do.
    """
    predicted, scores = given.values, given.scores
    if needs_context(concepts):
        fixed = np.where(concepts.is_predicted(true), BLANK, true)
        is_unannotated = (true == BLANK)[:, [members[0] for own in concepts.lengths for members in own.members]].all(
            axis=1
        )
        fixed[is_unannotated] = np.maximum(fixed, ends_of(concepts, predicted))[is_unannotated]
        is_given = predicted != BLANK
        for row, member in np.argwhere(is_given & ~concepts.is_present(fixed) & ~is_given.all(axis=0))[:1].tolist():
            raise TaskError(f"row {row + 1}: {concepts.names[member]} is predicted, but the example ends before it")
        for member in concepts.known:
            for row in np.flatnonzero(fixed[:, member] == BLANK)[:1].tolist():
                raise TaskError(f"row {row + 1}: the known input {concepts.names[member]} is not given")
        predicted = np.asfortranarray(np.where(fixed == BLANK, predicted, fixed))
    refuse_empty(concepts, given, predicted)
    if scores is not None and needs_context(concepts):
        scores = completed(scores, concepts, fixed, given.steps)
    return Outputs(concepts, predicted, true, scores, name=given.name)


def ends_of(concepts: Concepts, values: Array) -> Array:
    """The padding after the last predicted step of each sequence, and BLANK elsewhere."""
    ends = np.full_like(values, BLANK)
    for lengths in concepts.lengths:
        places = np.arange(lengths.longest)
        steps = np.max(
            [((values[:, members] != BLANK) * (places + 1)).max(axis=1) for members in lengths.members], axis=0
        )
        for members, absent in zip(lengths.members, lengths.absent, strict=True):
            ends[:, members] = np.where(places >= np.maximum(steps, lengths.shortest)[:, None], absent, BLANK)
    return ends


def refuse_empty(concepts: Concepts, given: Predicted, values: Array) -> None:
    if values.min() == BLANK:
        row, member = np.argwhere(values == BLANK)[0].tolist()
        place = given.table.place(row) if given.table else f"row {row + 1}"
        title = (PREDICTED if given.has_truth else "") + concepts.names[member]
        raise TaskError(f"{place}, column {title}: the prediction is empty or NaN")


def _refuse_unlabelled(task: Task, outputs: Outputs, table: Table) -> None:
    """An image's own attributes need be in no row of a class table, if the layer is learned or its class is given."""
    is_excused = task.label_layer == "learned" or bool(outputs.recorded and not task.rules.constraints)
    if any(part.range.partial for part in task.label_parts):
        first_rows, _, states = outputs.by_state
        refused = first_rows[~holds_on(task.allowed if is_excused else task.has_label, states)]
        if len(refused):
            place = table.place(int(outputs.whole_rows[refused.min()]))
            raise TaskError(f"{place}: this true state has no label, so it cannot be observed")

"""`realign`: identify a model's map from a few annotated rows, and undo it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fiberscope.engines.answers import Deduction
from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.models.diagnosis.chance import DEFAULT_NOISE
from fiberscope.models.diagnosis.explaining.verdict import Inquiry
from fiberscope.models.diagnosis.reading.labels import RowLabels
from fiberscope.models.diagnosis.reading.outputs import PREDICTED, Holds, Outputs
from fiberscope.models.diagnosis.reading.predicted import PredictionSource, read_predicted
from fiberscope.models.diagnosis.reading.sources import ends_of, read_outputs, refuse_empty, with_room_for
from fiberscope.models.diagnosis.realigning.by_cell import identified_by_cell
from fiberscope.models.diagnosis.realigning.by_concept import identified_by_concept
from fiberscope.models.diagnosis.realigning.identification import Identification
from fiberscope.models.diagnosis.sample import Sample, has_joint_heads
from fiberscope.models.likelihood.backends import Tensor
from fiberscope.models.likelihood.passing import passed_through
from fiberscope.results.diagnoses import Gain, RealignmentResult
from fiberscope.task.concepts import BLANK, Concepts
from fiberscope.task.maps.map import Map
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.support import observe
from fiberscope.task.tables.table import TableLike
from fiberscope.task.tables.writing import write_table
from fiberscope.task.task import Heads, Task
from fiberscope.task.values import shown
from fiberscope.util.arrays import INT64_SAFE, Array
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, deadline, until
from fiberscope.util.errors import TaskError, located
from fiberscope.util.files import FilePath

# With joint heads, a row is taken at its word about a whole state only where rows and states are both few.
_FEW_ROWS = 100
_FEW_STATES = 1024


@dataclass(frozen=True, repr=False, eq=False)
class Realignment(RealignmentResult):
    _true: Array  # of the rows that it was made from
    _predicted: Array
    _undo: Map  # a permutation that undoes all that can be

    def correct(self, predictions: PredictionSource, *, holds: Holds = "values", partial: bool = False) -> Tensor:
        """The model's outputs, corrected. Values come back as an array of rows, and scores in the shape given.

        Scores come back as a joint distribution only if the map changes one concept according to another. Without a
        `correction` this is an error; with `partial`, what can be is corrected.
        """
        self._require_correction(partial)
        concepts = self._undo.concepts
        given = read_predicted(concepts, predictions, holds, [], truth_is_apart=True)
        if given.scores is not None:
            return passed_through(given.scores, self._undo, given.steps)
        states = np.maximum(given.values, ends_of(concepts, given.values))
        states[:, concepts.known] = 0  # no head sees them, so any value will do
        refuse_empty(concepts, given, states)
        states = self._undo.relabeling.apply(states)
        return _values(concepts, states, _in_use(concepts, states))

    def save(self, path: FilePath, *, partial: bool = False, overwrite: bool = False) -> None:
        """Write the rows that it was made from as a table, with the predicted values corrected."""
        self._require_correction(partial)
        concepts = self._undo.concepts
        corrected = self._undo.relabeling.apply(self._predicted)
        read = _in_use(concepts, corrected)
        given = sorted([*read, *concepts.known])
        header = [*(concepts.names[m] for m in given), *(PREDICTED + concepts.names[m] for m in read)]
        rows = np.hstack([_values(concepts, self._true, given), _values(concepts, corrected, read)], dtype=object)
        write_table(path, header, rows.tolist(), overwrite)

    def _require_correction(self, partial: bool) -> None:
        if self.correction is not None or partial:
            return
        cause = "is not identified by the annotated rows"
        if self.lost:
            cause = "reads several values as one"
        elif self.beyond_repair:
            cause = f"has no steady reading of {self.beyond_repair[0]}"
        raise TaskError(f"the map {cause}; to correct what can be, pass --partial (in Python, partial=True)")


def realign(
    task: TaskSource,
    predictions: PredictionSource,
    states: "TableLike | None" = None,
    *,
    holds: Holds = "values",
    heads: Heads | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> Realignment:
    """Identify the simplest map that the rows with true concepts support. The arguments are those of `diagnose`.

    With few rows, where the model gets their labels right, the rules fill in cells that no row shows.
    """
    end, task = deadline(time_limit), as_task(task, heads)
    task = with_room_for(task, predictions, states)
    outputs = replace(read_outputs(task, predictions, states, holds), scores=None)
    if not len(outputs.annotated_rows):
        with located(outputs.name):
            raise TaskError("realignment needs at least one row with a true value")
    found = Identification(task.concepts, task.architecture, Deduction(None, [{} for _ in task.architecture.heads]))
    with until(end, "the realignment") as effort:
        found = _identify(task, outputs)
    return _result(task, outputs, replace(found, stop=effort.stop or found.stop))


def _identify(task: Task, outputs: Outputs) -> Identification:
    """Cell by cell, with the rules, where that is sound. Otherwise concept by concept, or whichever repairs more."""
    inquiry = Inquiry(Sample(task, observe(task), outputs), outputs, RowLabels(task, outputs), DEFAULT_NOISE)
    sample, by_cell = inquiry.sample, None
    # Among many concepts, a wrong value is noise unless the labels vouch for it.
    is_wide = math.prod(sample.sizes) > _FEW_STATES and (task.label_layer == "learned" or not sample.harmless.all())
    if len(sample.true) and not (has_joint_heads(task) and (is_wide or len(sample.true) > _FEW_ROWS)):
        by_cell = identified_by_cell(inquiry.pools)
        if not by_cell.undo.size and any(behaviour.finding == "weak" for behaviour in inquiry.behaviours):
            by_cell = replace(by_cell, is_one_map=False)  # the identity must not pass for all that the model does
        if by_cell.is_whole and len(sample.true) == len(outputs.annotated_rows):
            return by_cell
    by_concept, rest = identified_by_concept(inquiry, outputs), inquiry.by_state
    is_by_state = len(rest.exceptions) or (
        not is_wide and (rest.misreadings or rest.misreadings.doubtful_row is not None)
    )
    if by_cell is None and is_by_state:
        by_cell = identified_by_cell(inquiry.pools)
    if by_cell is None:
        return by_concept
    if not by_concept.undo.size:
        return by_cell
    return max(by_concept, by_cell, key=lambda own: int(_matches(outputs, own.undo.apply(outputs.predicted)).sum()))


def _result(task: Task, outputs: Outputs, found: Identification) -> Realignment:
    annotated, undo = _matches(outputs, outputs.true), found.undo
    before, after = _matches(outputs, outputs.predicted), _matches(outputs, undo.apply(outputs.predicted))
    # The rules may show a change that no annotated row has. Any other correction must earn its place.
    helps = after.sum() > before.sum() or after.sum() == annotated.sum() or not undo.size
    if not helps:
        undo, after = Relabeling.identity(found.architecture), before
    is_identified = found.is_whole and helps
    is_ready = is_identified or (found.by_concept and undo.size > 0 and not found.unread)
    # An output may be taken for a concept that is nearly equal to its own, and yet come out right.
    is_repaired = (after > before) & (after >= (1 - DEFAULT_NOISE) * annotated)
    repaired = {task.concepts.names[k] for k in np.flatnonzero(is_repaired).tolist()}
    true, predicted = outputs.annotated
    rejected = int((found.relabeling.apply(true) != predicted).any(axis=1).sum()) if found.known.wiring else 0
    return Realignment(
        task=task.name,
        heads=task.architecture.declaration(task.concepts),
        annotated_rows=len(true),
        rejected_rows=rejected,
        assumes_optimal=found.by_rules,
        is_one_map=found.is_one_map and helps,
        identified=is_identified,
        invertible=False if found.lost or found.unread else is_identified or None,
        map=Map.of(task.concepts, found.relabeling),
        correction=Map.of(task.concepts, undo) if is_ready and not found.lost else None,
        lost=found.lost,
        open_cells=found.open_cells or (),
        complete=found.stop is None,
        accuracy_before=float(before.sum() / annotated.sum()),
        accuracy_after=float(after.sum() / annotated.sum()),
        gains={
            task.concepts.names[k]: Gain(float(before[k] / annotated[k]), float(after[k] / annotated[k]))
            for k in np.flatnonzero(before != after).tolist()
        },
        beyond_repair=tuple(name for name in found.unread + found.weak if name not in repaired),
        stops=() if found.stop is None else (found.stop,),
        _true=outputs.true,
        _predicted=outputs.predicted,
        _undo=Map.of(task.concepts, undo),
    )


def _matches(outputs: Outputs, values: Array) -> Array:
    """For each concept that the model predicts, the rows on which these are the true values."""
    true = outputs.real[0]
    matches = ((values == true) & (true != BLANK)).sum(axis=0)
    matches[list(outputs.concepts.known)] = 0
    return np.asarray(matches)


def _in_use(concepts: Concepts, states: Array) -> list[int]:
    """The concepts that the model predicts in some row."""
    return list(np.flatnonzero(concepts.is_predicted(states).any(axis=0)).tolist())


def _values(concepts: Concepts, states: Array, members: list[int]) -> Array:
    """Whole numbers if all are. Padding and BLANK pick None, at the end of each list."""
    values = [[shown(value) for value in concepts[member].real_values] for member in members]
    are_numbers = all(isinstance(value, int) and abs(value) < INT64_SAFE for own in values for value in own)
    if are_numbers and states.min() != BLANK and concepts.is_present(states)[:, members].all():
        tables = [np.array(own, dtype=np.int64) for own in values]
    else:
        tables = [np.array([*own, None], dtype=object) for own in values]
    return np.column_stack([table[states[:, member]] for table, member in zip(tables, members, strict=True)])

"""`realign`: identify a model's map from a few annotated rows, and undo it."""

import os
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.models.diagnosis.admissible import engine_of
from fiberscope.models.diagnosis.chance import DEFAULT_NOISE
from fiberscope.models.diagnosis.evidence import head_names
from fiberscope.models.diagnosis.fit import Fit
from fiberscope.models.diagnosis.identifying import Known, deduced, voted
from fiberscope.models.diagnosis.misfit import misfit_rows
from fiberscope.models.diagnosis.outputs import PREDICTED, Holds, Outputs, read_outputs
from fiberscope.models.diagnosis.sample import Sample, observed_states
from fiberscope.models.likelihood.passing import passed_through
from fiberscope.models.likelihood.recovery import Recovery
from fiberscope.results.diagnoses import Cell, Merge, RealignmentResult
from fiberscope.task.heads import Architecture
from fiberscope.task.maps.map import MOST_TABULATED, Map
from fiberscope.task.relabeling import Relabeling, Values
from fiberscope.task.support import observe
from fiberscope.task.task import Heads, Task
from fiberscope.task.values import shown
from fiberscope.util.arrays import INT64_SAFE, Array
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, best_effort, deadline, until
from fiberscope.util.errors import TaskError, located
from fiberscope.util.files import FilePath, csv_text, write_file

MOST_OPEN_CELLS = 100


@dataclass(frozen=True, repr=False)
class Realignment(RealignmentResult):
    _task: Task
    _outputs: Outputs
    _undo: Map  # a permutation that undoes all that is known

    def correct(self, predictions: Any, *, holds: Holds = "values", partial: bool = False) -> Any:
        """The model's outputs, corrected. Values come back as an array of rows, and scores in the shape given.

        Scores come back as a joint distribution if the map mixes concepts. Unless the map is identified and
        invertible this is an error; with `partial`, what is known is corrected.
        """
        self._require_correction(partial)
        outputs = read_outputs(self._task, predictions, None, holds)
        if outputs.scores is not None:
            return passed_through(outputs.scores, self._undo)
        values = self._values(self._undo.relabeling.apply(outputs.predicted))
        are_numbers = all(
            isinstance(value, int) and abs(value) < INT64_SAFE
            for concept in self._task.concepts
            for value in concept.values
        )
        return values.astype(np.int64) if are_numbers else values

    def save(self, path: FilePath, *, partial: bool = False, overwrite: bool = False) -> None:
        """Write the rows that it was made from as CSV, with the predicted values corrected."""
        self._require_correction(partial)
        names, outputs = self._task.concepts.names, self._outputs
        rows = np.hstack([self._values(outputs.true), self._values(self._undo.relabeling.apply(outputs.predicted))])
        write_file(path, csv_text([[*names, *(PREDICTED + name for name in names)], *rows.tolist()]), overwrite)

    def _require_correction(self, partial: bool) -> None:
        if self.correction is None and not partial:
            cause = "reads several values as one" if self.lost else "is not identified by the annotated rows"
            raise TaskError(f"the map {cause}; to correct what can be, pass --partial (in Python, partial=True)")

    def _values(self, states: Array) -> Array:
        """BLANK picks the empty text at the end."""
        values = (np.array([*map(shown, concept.values), ""], dtype=object) for concept in self._task.concepts)
        return np.column_stack([own[column] for own, column in zip(values, states.T, strict=True)])


def realign(
    task: TaskSource,
    predictions: Any,
    states: Any = None,
    *,
    holds: Holds = "values",
    heads: Heads | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> Realignment:
    """Identify the map from the rows that have true concepts. The arguments are those of `diagnose`.

    Where the model gets their labels right, the rules fill in cells that no row shows.
    """
    end, task = deadline(time_limit), as_task(task, heads)
    outputs = replace(read_outputs(task, predictions, states, holds), scores=None, table=None)
    true, predicted = outputs.annotated
    if not len(true):
        with located(predictions if isinstance(predictions, str | os.PathLike) else None):
            raise TaskError("realignment needs at least one row with the true value of every concept")
    known, by_rules, complete = Known(None, [{} for _ in task.architecture.heads]), None, False
    open_cells: list[Cell] | None = None
    is_one_map = True
    with until(end):
        fit = Fit(Sample(task, observe(task), true, predicted), task.architecture, DEFAULT_NOISE)
        known = known if fit.wiring_is_in_doubt else voted(fit.recovery)
        is_one_map = fit.is_steady and not len(misfit_rows(fit))
        with best_effort(share=0.8):
            by_rules, complete = _with_the_rules(fit.sample), True
        known = by_rules or known
        open_cells = _open_cells(fit, known)
    relabeling = _relabeling(task.architecture, known.wiring, known.images)
    forward, lost = _one_to_one(task, known)
    undo, identified = Map.of(task.concepts, forward.inverse()), is_one_map and open_cells == []
    return Realignment(
        task=task.name,
        heads=task.architecture.declaration(task.concepts),
        annotated_rows=len(true),
        rejected_rows=int((relabeling.apply(true) != predicted).any(axis=1).sum()) if known.wiring else 0,
        assumes_optimal=by_rules is not None,
        is_one_map=is_one_map,
        identified=identified,
        invertible=False if lost else identified or None,
        map=Map.of(task.concepts, relabeling),
        correction=undo if identified and not lost else None,
        lost=tuple(lost),
        open_cells=tuple(open_cells or ()),
        complete=complete,
        _task=task,
        _outputs=outputs,
        _undo=undo,
    )


def _with_the_rules(sample: Sample) -> Known | None:
    """None if the rows say that the model's map is not admissible."""
    task, kept = sample.task, sample.harmless
    if 2 * kept.sum() <= len(kept):
        return None
    known = deduced(engine_of(task, sample.support), sample.true[kept], sample.predicted[kept])
    if known is None or known.wiring is None:
        return known
    # One row against the rules is noise. Two more for a reading than against it are not.
    everything = Recovery(task.architecture, sample.true, sample.predicted, known.wiring)
    for votes, images in zip(everything.votes, known.images, strict=True):
        firm = zip(votes.cells[votes.lead > 1].tolist(), votes.images[votes.lead > 1].tolist(), strict=True)
        if any(images.get(tuple(cell)) != tuple(image) for cell, image in firm):
            return None
    return known


def _open_cells(fit: Fit, known: Known) -> list[Cell] | None:
    """The first of them; None if the observed states are too many to look through."""
    concepts, heads, needed = fit.sample.task.concepts, fit.architecture.heads, fit.needed
    if needed is None:
        support = fit.sample.support
        states = observed_states(support, MOST_TABULATED)
        needed = [(support.examples if states is None else states)[:, heads[0].slots[0]]]
    found = [
        (head, cell)
        for head, cells, images in zip(heads, needed, known.images, strict=True)
        for cell in sorted(map(tuple, cells.tolist()))
        if cell not in images
    ]
    if not found and sum(map(len, needed)) < fit.needed_bounds[1]:
        return None
    return [Cell(head_names(h, concepts), concepts.values_of(cell, h.slots[0])) for h, cell in found[:MOST_OPEN_CELLS]]


def _relabeling(form: Architecture, wiring: list[int] | None, images: list[dict[Values, Values]]) -> Relabeling:
    moves = tuple({cell: image for cell, image in table.items() if cell != image} for table in images)
    return Relabeling(form, moves, tuple(wiring or range(len(moves))))


def _one_to_one(task: Task, known: Known) -> tuple[Relabeling, list[Merge]]:
    """A permutation that agrees with the known cells, but for all except one of those that are read alike."""
    concepts, heads = task.concepts, task.architecture.heads
    tables, lost = [], []
    for head, place, images in zip(heads, known.wiring or range(len(heads)), known.images, strict=True):
        sources: dict[Values, list[Values]] = defaultdict(list)
        for cell, image in images.items():
            sources[image].append(cell)
        table = {}
        for image, cells in sorted(sources.items()):
            table[kept := image if image in cells else cells[0]] = image
            if len(cells) > 1:
                *values, chosen = (concepts.values_of(cell, head.slots[0]) for cell in (*sorted(cells), kept))
                read_as = concepts.values_of(image, heads[place].slots[0])
                lost.append(Merge(head_names(head, concepts), tuple(values), read_as, chosen))
        tables.append(table | dict(zip(sorted(sources.keys() - table), sorted(table.keys() - sources), strict=True)))
    return _relabeling(task.architecture, known.wiring, tables), lost

"""`compare_runs`: what several models' predictions on the same rows show, with or without true concepts."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

import numpy as np

from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.logic.solvers.hitting import Core, cheapest_cover
from fiberscope.models.diagnosis.chance import DEFAULT_NOISE, RISK, binomial_tail, checked_noise, is_unlikely
from fiberscope.models.diagnosis.columns import group_states
from fiberscope.models.diagnosis.diagnose import diagnose_outputs
from fiberscope.models.diagnosis.reading.labels import are_right
from fiberscope.models.diagnosis.reading.outputs import Holds, Outputs
from fiberscope.models.diagnosis.reading.predicted import PredictionSource
from fiberscope.models.diagnosis.reading.sources import read_runs, with_room_for
from fiberscope.models.diagnosis.sample import same_labels
from fiberscope.results.diagnoses import Comparison, Diagnosis, RowToAnnotate, RunPair, Verdict
from fiberscope.task.tables.table import TableLike
from fiberscope.task.task import Heads, Task
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, bits_of, group_rows, mask_of, renumber
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, best_effort, check_time, deadline, until
from fiberscope.util.errors import TaskError

_LEAST_LABEL_AGREEMENT = 0.75  # below it, one of the two runs has not learned the task
_CANDIDATES_PER_PAIR = 64
_RAREST = 4  # a way of reading a row that is this many times rarer than the commonest may be noise


def compare_runs(
    task: TaskSource,
    *runs: PredictionSource,
    states: "TableLike | None" = None,
    holds: Holds = "values",
    heads: Heads | None = None,
    noise: float = DEFAULT_NOISE,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> Comparison:
    """Runs that agree on the labels and disagree on the concepts expose a shortcut. Agreement certifies nothing.

    Each run is as `diagnose` takes it, with the same rows in the same order.
    """
    end, task, noise = deadline(time_limit), as_task(task, heads), checked_noise(noise)
    if len(runs) < 2:
        raise TaskError(f"a comparison needs the predictions of at least two runs, one argument each; got {len(runs)}")
    task = with_room_for(task, *runs, states)
    outputs = read_runs(task, runs, states, holds)
    predicted = [run.predicted for run in outputs]
    pairs: list[RunPair] = []
    rows: list[int] = []
    with until(end), best_effort(allowances.DISPUTES) as effort:
        typical, sizes = _typical_rows(predicted)
        disputes = []
        for pair, disputed in _each_pair(task, outputs, noise):
            pairs.append(pair)
            if pair.disputed_rows:
                disputes.append(disputed[typical])
        if disputes:
            rows = sorted(typical[_rows_that_settle(disputes, sizes)].tolist())
    diagnoses = tuple(diagnose_outputs(task, run, noise, end) for run in outputs)
    names = _names([run.name for run in outputs])
    verdict, reason = _verdict(pairs, diagnoses, names)

    def mean(name: str) -> float | None:
        values = [getattr(diagnosis, name) for diagnosis in diagnoses]
        return None if None in values else fmean(values)

    return Comparison(
        task=task.name,
        heads=task.architecture.declaration(task.concepts),
        verdict=verdict,
        reason=reason,
        rows=len(predicted[0]),
        label_accuracy=mean("label_accuracy"),
        concept_accuracy=mean("concept_accuracy"),
        pairs=tuple(pairs),
        annotate=tuple(
            RowToAnnotate(row + 1, tuple(task.concepts.describe(run[row].tolist()) for run in predicted))
            for row in rows
        ),
        diagnoses=diagnoses,
        complete=effort.stop is None,
        names=names,
        stops=(effort.stop,) if effort.stop else (),
    )


def _names(files: Sequence[str | None]) -> tuple[str, ...]:
    """A run goes by its file, unless it has none or shares it."""
    return tuple(file if file and files.count(file) == 1 else f"run {number}" for number, file in enumerate(files, 1))


def _verdict(pairs: Sequence[RunPair], diagnoses: Sequence[Diagnosis], names: Sequence[str]) -> tuple[Verdict, str]:
    verdicts = {diagnosis.verdict for diagnosis in diagnoses}
    for verdict in ("shortcut", "outside_architecture", "not_optimal"):
        if verdict in verdicts:
            runs = sum(diagnosis.verdict == verdict for diagnosis in diagnoses)
            return verdict, f"this is the verdict on {runs} of the {len(diagnoses)} runs, by the true concepts"
    if pair := next((pair for pair in pairs if pair.disputed_rows), None):
        both = " and ".join(names[number - 1] for number in pair.runs)
        if pair.label_agreement is None:
            return "undetermined", f"{both} differ on the concepts; if both get the labels right, one has a shortcut"
        return "shortcut", f"{both} agree on the labels but not on the concepts, so at least one has a shortcut"
    if verdicts == {"intended"}:
        return "intended", "every run reads each concept as itself, up to noise"
    agreements = [pair.label_agreement for pair in pairs if pair.label_agreement is not None]
    if max(agreements, default=1) < _LEAST_LABEL_AGREEMENT:
        return "undetermined", "the runs disagree on too many labels for their concepts to be compared"
    return "undetermined", "no disagreement stands out from noise. That certifies nothing: runs can share a shortcut"


def _typical_rows(predicted: Sequence[Array]) -> tuple[Array, Array]:
    """One row for each way in which the runs read a row, commonest first, and how many rows each stands for."""
    first, pattern_of = group_rows(np.column_stack([group_rows(run)[1] for run in predicted]))
    sizes = np.bincount(pattern_of)
    order = np.lexsort((first, -sizes))
    return first[order], sizes[order]


def _each_pair(task: Task, runs: Sequence[Outputs], noise: float) -> Iterator[tuple[RunPair, Array]]:
    """Each pair of runs, and which rows it disputes."""
    tests = len(runs) * (len(runs) - 1) // 2 * (len(task.concepts) + 1)
    for (a, one), (b, other) in combinations(enumerate(runs, 1), 2):
        check_time()
        left, right = one.predicted, other.predicted
        agree, disputed = same_labels(task.fixed_labels, left, right), np.zeros(len(left), dtype=bool)
        both_give = one.own_labels.keys() & other.own_labels.keys() if task.label_layer == "learned" else set()
        for name in both_give:
            agree &= are_right(one.own_labels[name], other.own_labels[name])
        if agree.mean() >= _LEAST_LABEL_AGREEMENT:
            states = np.split(group_states(np.concatenate([left, right]), one.sizes)[1], 2)
            for columns in (states, *zip(left.T, right.T, strict=True)):
                disputed[_disputed_rows(columns[0], columns[1], agree, noise, tests)] = True
        on_labels = float(agree.mean()) if task.label_layer == "fixed" or both_give else None
        on_concepts = float((left == right)[task.concepts.is_predicted(left)].mean())
        yield RunPair((a, b), on_labels, on_concepts, int(disputed.sum())), disputed


def _disputed_rows(left: Array, right: Array, agree: Array, noise: float, tests: int) -> Array:
    """Where one run says u and the other v, more often than noise explains.

    By noise alone, that happens only where one run errs on a true v, or the other on a true u.
    """
    size = int(max(left.max(), right.max())) + 1
    rows = np.flatnonzero(agree & (left != right))
    pairs, pair_of = renumber(left[rows].astype(np.int64) * size + right[rows], size * size)
    chances = np.bincount(left, minlength=size)[pairs // size] + np.bincount(right, minlength=size)[pairs % size]
    is_real = is_unlikely(binomial_tail(np.bincount(pair_of), chances, noise), tests * len(pairs), RISK)
    return np.asarray(rows[is_real[pair_of]])


def _rows_that_settle(disputes: Sequence[Array], sizes: Array) -> list[int]:
    """The fewest typical rows that show each of the disputes. A rare way of reading a row may be noise."""
    options = [np.flatnonzero(dispute)[:_CANDIDATES_PER_PAIR] for dispute in disputes]
    rows = np.unique(np.concatenate(options))
    cores = [Core(mask_of(d[rows] & (_RAREST * sizes[rows] >= sizes[d.argmax()]))) for d in disputes]
    chosen = None
    with best_effort(allowances.ROWS_TO_ANNOTATE):
        chosen = cheapest_cover(cores, [1] * len(rows)).chosen
    return list({int(own[0]) for own in options}) if chosen is None else rows[bits_of(chosen)].tolist()

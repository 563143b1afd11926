"""`compare_runs`: what several models' predictions on the same rows show, with or without true concepts."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np

from fiberscope.arrays import Array, bits_of, group_rows, renumber
from fiberscope.clock import DEFAULT_TIME_LIMIT, best_effort, check_time, deadline, until
from fiberscope.diagnosing.chance import DEFAULT_NOISE, binomial_tail, checked_noise, is_unlikely
from fiberscope.diagnosing.outputs import Holds, read_runs
from fiberscope.diagnosing.sample import same_labels
from fiberscope.diagnosing.verb import diagnose_outputs
from fiberscope.errors import TaskError
from fiberscope.readers.loading import TaskSource, as_task
from fiberscope.results.diagnoses import Comparison, Diagnosis, RowToAnnotate, RunPair, Verdict
from fiberscope.solvers.hitting import Core, cheapest_cover
from fiberscope.task.task import Heads, Task

_LEAST_LABEL_AGREEMENT = 0.75
_CANDIDATES_PER_DISPUTE = 16
_SECONDS_FOR_THE_ROWS = 2.0


def compare_runs(
    task: TaskSource,
    *runs: Any,
    states: Any = None,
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
    outputs = read_runs(task, runs, states, holds)
    predicted = [run.predicted for run in outputs]
    pairs: list[RunPair] = []
    rows: list[int] = []
    complete = False
    with until(end), best_effort(share=0.5):
        pattern_of = _patterns(predicted)
        disputes = []
        for pair, its_disputes in _each_pair(task, predicted, noise, _commonest_first(pattern_of)):
            pairs.append(pair)
            disputes += its_disputes
        rows, complete = _rows_that_settle(disputes), True
    diagnoses = tuple(diagnose_outputs(task, run, noise, end) for run in outputs)
    verdict, reason = _verdict(pairs, diagnoses)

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
        complete=complete,
    )


def _verdict(pairs: Sequence[RunPair], diagnoses: Sequence[Diagnosis]) -> tuple[Verdict, str]:
    verdicts = {diagnosis.verdict for diagnosis in diagnoses}
    for verdict in ("shortcut", "outside_architecture", "not_optimal"):
        if verdict in verdicts:
            runs = sum(diagnosis.verdict == verdict for diagnosis in diagnoses)
            return verdict, f"the true concepts show this of {runs} of the {len(diagnoses)} runs"
    for pair in pairs:
        if pair.disputed_rows:
            runs_text = "runs {} and {}".format(*pair.runs)
            if pair.label_agreement is None:
                return (
                    "undetermined",
                    f"{runs_text} differ on the concepts; if both get the labels right, one has a shortcut",
                )
            return (
                "shortcut",
                f"{runs_text} agree on the labels but not on the concepts, so at least one has a shortcut",
            )
    if verdicts == {"intended"}:
        return "intended", "the true concepts show this of every run"
    if pairs and all(
        (1 if pair.label_agreement is None else pair.label_agreement) < _LEAST_LABEL_AGREEMENT for pair in pairs
    ):
        return "undetermined", "the runs disagree on too many labels for their concepts to be compared"
    return "undetermined", "no disagreement stands out from noise. That certifies nothing: runs can share a shortcut"


def _patterns(predicted: Sequence[Array]) -> Array:
    """Numbers the rows alike that every run reads alike."""
    return group_rows(np.column_stack([group_rows(run)[1] for run in predicted]))[1]


def _commonest_first(pattern_of: Array) -> Array:
    """One row for each pattern. A common pattern is the least likely to be noise."""
    return np.asarray(np.unique(pattern_of, return_index=True)[1][np.argsort(-np.bincount(pattern_of), kind="stable")])


def _each_pair(
    task: Task, predicted: Sequence[Array], noise: float, typical: Array
) -> Iterator[tuple[RunPair, list[Array]]]:
    """Each pair of runs, and for each of its disputes the most typical rows that show it."""
    tests = len(predicted) * (len(predicted) - 1) // 2 * (len(task.concepts) + 1)
    for (a, left), (b, right) in combinations(enumerate(predicted, 1), 2):
        check_time()
        agree = same_labels(task.fixed_labels, left, right)
        found: list[Array] = []
        if agree.mean() >= _LEAST_LABEL_AGREEMENT:
            numbers = group_rows(np.concatenate([left, right]))[1]
            by_state = [_disputes(numbers[: len(left)], numbers[len(left) :], agree, noise, tests)]
            by_concept = [
                _disputes(one, other, agree, noise, tests) for one, other in zip(left.T, right.T, strict=True)
            ]
            # With joint heads a row speaks only for its state; with others, for each of its values.
            options = (by_state, by_concept) if task.architecture.is_joint else (by_concept, by_state)
            found = next((option for option in options if any(own.max() >= 0 for own in option)), [])
        disputed = int(np.any([own >= 0 for own in found], axis=0).sum())
        candidates = [rows for own in found for rows in _first_of_each(own[typical], typical)]
        on_labels = float(agree.mean()) if task.fixed_labels else None
        yield RunPair((a, b), on_labels, float((left == right).mean()), disputed), candidates


def _disputes(left: Array, right: Array, agree: Array, noise: float, tests: int) -> Array:
    """For each row, the number of its dispute or -1: one run says u where the other says v, beyond what noise explains.

    By noise alone, that happens only where one run errs on a true v, or the other on a true u.
    """
    size = int(max(left.max(), right.max())) + 1
    rows = np.flatnonzero(agree & (left != right))
    pairs, pair_of = renumber(left[rows].astype(np.int64) * size + right[rows], size * size)
    chances = np.bincount(left, minlength=size)[pairs // size] + np.bincount(right, minlength=size)[pairs % size]
    is_real = is_unlikely(binomial_tail(np.bincount(pair_of), chances, noise), tests * len(pairs))
    numbers = np.full(len(left), -1, dtype=np.int32)
    numbers[rows] = np.where(is_real[pair_of], pair_of, -1)
    return numbers


def _first_of_each(numbers: Array, rows: Array) -> list[Array]:
    order = np.flatnonzero(numbers >= 0)
    order = order[numbers[order].argsort(kind="stable")]
    groups = np.split(rows[order], np.flatnonzero(np.diff(numbers[order], prepend=-1)))[1:]
    return [group[:_CANDIDATES_PER_DISPUTE] for group in groups]


def _rows_that_settle(disputes: Sequence[Array]) -> list[int]:
    """As few of these rows as show every dispute."""
    if not disputes:
        return []
    rows = list(dict.fromkeys(row for dispute in disputes for row in dispute.tolist()))
    item_of = {row: item for item, row in enumerate(rows)}
    cores = [Core(sum(1 << item_of[row] for row in dispute.tolist())) for dispute in disputes]
    chosen = None
    with best_effort(seconds=_SECONDS_FOR_THE_ROWS):
        chosen = cheapest_cover(cores, [1] * len(rows)).chosen
    return sorted(
        {int(dispute[0]) for dispute in disputes} if chosen is None else map(rows.__getitem__, bits_of(chosen))
    )

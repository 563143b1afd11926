"""`uncertainty`: the doubt that the labels leave, and a model's confidence against it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice

import numpy as np

from fiberscope.engines.answers import Ambiguity
from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.models.diagnosis.admissible import engine_of
from fiberscope.models.diagnosis.reading.outputs import Holds, Outputs
from fiberscope.models.diagnosis.reading.predicted import PredictionSource
from fiberscope.models.diagnosis.reading.sources import read_runs, with_room_for
from fiberscope.models.diagnosis.sample import Sample
from fiberscope.results.diagnoses import StateAmbiguity, Uncertainty, ValueConfidence
from fiberscope.task.concepts import BLANK
from fiberscope.task.support import observe
from fiberscope.task.tables.table import TableLike
from fiberscope.task.task import Heads, Task
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, check_time, deadline, until
from fiberscope.util.errors import TaskError

_ENTROPY_DIGITS = 6  # entropies that differ by rounding alone are a tie
_CERTAIN = 1 - 1e-9


def uncertainty(
    task: TaskSource,
    *runs: PredictionSource,
    states: "TableLike | None" = None,
    holds: Holds = "values",
    limit: int = 100,
    seed: int = 0,
    heads: Heads | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> Uncertainty:
    """How each of the first `limit` observed states is read, over all admissible maps.

    With the predictions of one model, or of each member of an ensemble, it compares their confidence with that.
    `runs`, `states` and `holds` are as for `diagnose`. `seed` matters only if the maps must be sampled.
    """
    end, task = deadline(time_limit), as_task(task, heads)
    for name, number in (("limit", limit), ("seed", seed)):
        if not isinstance(number, int) or not 0 <= number < 2**62:
            raise TaskError(f"{name}: expected a whole number of at least 0, got {number!r}")
    task = with_room_for(task, *runs, states)
    outputs = read_runs(task, runs, states, holds)
    if outputs and not len(outputs[0].whole_rows):
        raise TaskError("comparing confidence needs at least one row with the true value of every concept")
    result = Uncertainty(task.name, task.architecture.declaration(task.concepts), "out_of_reach", None, runs=len(runs))
    listed: list[StateAmbiguity] = []
    with until(end, "listing the readings") as effort:
        support = observe(task)
        engine = engine_of(task, support)
        ambiguity = engine.ambiguity(seed)
        if outputs:
            result = _compared(result, Sample(task, support, outputs[0]), outputs, ambiguity)
        is_rigid = engine.on_support.is_one
        result = replace(result, method=ambiguity.method, samples=ambiguity.samples, independent=is_rigid or None)
        result = replace(result, identifiable_on_support=is_rigid)
        for state in islice(map(np.array, support.states()), limit):
            check_time()
            listed.append(_describe(task, ambiguity, state))
        result = replace(result, all_states=len(listed) == support.size_bounds[1])
    answers = {entry.independent for entry in listed}
    if False in answers or (result.all_states and answers == {True}):
        result = replace(result, independent=False not in answers)
    return replace(result, states=tuple(listed), stops=(effort.stop,) if effort.stop else ())


def _describe(task: Task, ambiguity: Ambiguity, state: Array) -> StateAmbiguity:
    concepts, whole = task.concepts, ambiguity.whole(state)
    is_predicted = concepts.is_predicted(state)
    marginals = {
        concept.name: tuple((shown(v), p) for v, p in zip(concept.values, table[0].tolist(), strict=True) if p)
        for concept, (table, _), is_read in zip(concepts, ambiguity.marginals(state[None]), is_predicted, strict=True)
        if is_read
    }
    readings = None
    if whole.readings is not None:
        shares = sorted(whole.readings.items())
        readings = tuple((tuple(concepts.describe(image).values()), share) for image, share in shares)
    labels = {label.name: label.on(state.tolist()) for label in task.labels}
    return StateAmbiguity(concepts.describe(state.tolist()), marginals, readings, whole.independent, labels)


def _compared(result: Uncertainty, sample: Sample, runs: Sequence[Outputs], ambiguity: Ambiguity) -> Uncertainty:
    """A row is overconfident on a concept when it is nearer to certainty than to what the labels justify."""
    if not sample.is_observed.any():
        raise TaskError("no row has an observed state, and the labels say nothing about the others")
    concepts, observed = sample.task.concepts, sample.rows[sample.is_observed]
    state_of = (sample.state_is_observed.cumsum() - 1)[sample.state_of[sample.is_observed]]
    ideals = ambiguity.marginals(sample.states[sample.state_is_observed].astype(np.int32))
    values, entropies, are_ambiguous, overconfident = [], [], [], False
    is_flagged = np.zeros(len(runs[0].true), dtype=bool)
    for number, (concept, (ideal, which)) in enumerate(zip(concepts, ideals, strict=True)):
        check_time()
        is_present = runs[0].real[0][observed, number] != BLANK
        if concept.known or not is_present.any():
            continue
        rows, ideal_of = observed[is_present], which[state_of[is_present]]
        model = reduce(np.add, (run.marginal(number, rows) for run in runs)) / len(runs)
        justified, confidence = ideal.max(axis=1)[ideal_of], model.max(axis=1)
        are_ambiguous.append(justified < _CERTAIN)
        entropies.append(_entropy(model))
        flagged = are_ambiguous[-1] & (2 * confidence > 1 + justified)
        is_flagged[rows[flagged]] = True
        measures = (justified, confidence, _entropy(ideal)[ideal_of], entropies[-1])
        columns = (None, flagged, are_ambiguous[-1], *measures)
        totals = np.column_stack([np.bincount(runs[0].true[rows, number], column) for column in columns])
        for value, (size, too_sure, ambiguous, *sums) in zip(concept.values, totals.tolist(), strict=False):
            if size:
                means = (total / size for total in sums)
                values.append(ValueConfidence(concept.name, shown(value), int(size), int(too_sure), *means))
                overconfident |= 2 * too_sure > ambiguous
    return replace(
        result,
        rows=len(observed),
        overconfident=overconfident,
        overconfident_rows=int(is_flagged.sum()),
        entropy_auroc=_area_under_curve(np.concatenate(entropies), np.concatenate(are_ambiguous)),
        values=tuple(values),
    )


def _entropy(probabilities: Array) -> Array:
    return np.asarray(abs((probabilities * np.log2(np.where(probabilities > 0, probabilities, 1))).sum(axis=1)))


def _area_under_curve(scores: Array, is_positive: Array) -> float | None:
    scores = scores.round(_ENTROPY_DIGITS)
    positive, negative = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    if not len(positive) or not len(negative):
        return None
    below = negative.searchsorted(positive, "left") + negative.searchsorted(positive, "right")
    return float(below.mean() / 2 / len(negative))

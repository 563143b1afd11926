"""A judgement in the user's names: the findings, an example, and the unobserved states that will get a wrong label."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fiberscope.analysis.shortcuts.describing import example_of
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.models.diagnosis.chance import STEADY
from fiberscope.models.diagnosis.explaining.by_concept import Behaviour
from fiberscope.models.diagnosis.explaining.by_head import HeadFit
from fiberscope.models.diagnosis.explaining.explanation import Explanation
from fiberscope.models.diagnosis.explaining.verdict import Inquiry, Judgement
from fiberscope.models.diagnosis.reading.labels import RowLabels, at_row
from fiberscope.models.diagnosis.reading.outputs import Outputs
from fiberscope.models.diagnosis.sample import Sample, are_observed
from fiberscope.results.diagnoses import ConceptScores, MisreadStates, Pool, WrongLabels
from fiberscope.results.findings import Example
from fiberscope.task.concepts import BLANK
from fiberscope.task.heads import whole_states
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.task import Task
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, all_states, distinct_rows
from fiberscope.util.clock import best_effort

MOST_WRONG_LABELS = 100
MOST_MISREAD_STATES = 100

_MOST_TRIED_VALUES = 1 << 23


def with_findings(
    task: Task,
    scores: Mapping[str, ConceptScores],
    behaviours: Sequence[Behaviour],
    outputs: Outputs,
    labels: RowLabels,
) -> dict[str, ConceptScores]:
    found = {}
    for number, (concept, behaviour) in enumerate(zip(task.concepts, behaviours, strict=True)):
        if concept.name not in scores:
            continue
        values = tuple(task.concepts.values_of([value], [number])[0] for value in behaviour.values)
        found[concept.name] = replace(scores[concept.name], finding=behaviour.finding, affected_values=values)
        if behaviour.is_named_fault:
            expected, predicted = behaviour.on(outputs.real[0], labels.kinds), outputs.real[1][:, number]
            fit = float((predicted == expected)[(expected != BLANK) & (predicted != BLANK)].mean())
            follows = (
                None
                if behaviour.source is None or behaviour.source == number
                else task.concepts.names[behaviour.source]
            )
            reads = _reads(task, number, behaviour, outputs)
            found[concept.name] = replace(found[concept.name], follows=follows, reads=reads, explained=fit)
    return found


def _reads(task: Task, output: int, behaviour: Behaviour, outputs: Outputs) -> tuple[tuple[int | str, int | str], ...]:
    """The table of a named fault, on the values that it moves or that the rows have."""
    if behaviour.source is None:
        return ()
    is_moved = (behaviour.table != np.arange(len(behaviour.table))) & (behaviour.source == output)
    shown_values = np.flatnonzero(outputs.confusions[behaviour.source].any(axis=1) | is_moved).tolist()
    pairs = (
        task.concepts.values_of([value, behaviour.table[value]], [behaviour.source, output]) for value in shown_values
    )
    return tuple((true, read) for true, read in pairs)


def example(judgement: Judgement, outputs: Outputs, labels: RowLabels) -> Example | None:
    task = judgement.explanation.sample.task
    if judgement.reading is not None:
        return _example(task, *judgement.reading)
    if (row := judgement.row) is None or outputs.true[row].min() == BLANK:
        return None
    found = _example(task, outputs.true[row], outputs.predicted[row])
    true = {label.name: at_row(label, labels.true[label.name], row) for label in task.labels}
    own = {label.name: at_row(label, labels.own[label.name], row) for label in task.labels if label.name in labels.own}
    if own:
        return replace(found, labels=true, labels_read={**found.labels_read, **own})
    return replace(found, labels=true) if labels.is_off_the_table[row] else found


def _example(task: Task, state: Array, image: Array) -> Example:
    found = example_of(
        task, Relabeling.of_states(whole_states(task.concepts), [(state.tolist(), image.tolist())]), state
    )
    assert found is not None
    return found


def misread_states(inquiry: Inquiry, judgement: Judgement) -> tuple[MisreadStates, ...]:
    """The pools and the single states that are misread in a way that no output's finding accounts for."""
    sample, behaviours = inquiry.sample, inquiry.behaviours
    if judgement.verdict == "intended":
        return ()
    pools: dict[Pool, MisreadStates] = {}
    by_state: dict[int, list[int]] = {}
    for found in inquiry.plain.found:
        if found.concept is not None and behaviours[found.concept].is_named_fault:
            continue
        is_weak = found.concept is not None and behaviours[found.concept].is_at_fault
        if found.pool == "states" and found.concept is not None:
            states = np.unique(sample.state_of[found.rows])
            if is_weak:  # it errs on many states, and only those on which it nearly always does are news
                is_wrong = sample.predicted[:, found.concept] != sample.true[:, found.concept]
                states = states[np.bincount(sample.state_of, is_wrong)[states] > STEADY * sample.state_sizes[states]]
            for state in states.tolist():
                by_state.setdefault(state, []).append(found.concept)
        if found.pool == "states" or (is_weak and found.pool == "all"):
            continue
        names = () if found.concept is None else (sample.task.concepts.names[found.concept],)
        first = pools.setdefault(found.pool, MisreadStates(found.pool, None, None, (), found.wrong, found.out_of))
        pools[found.pool] = replace(first, concepts=tuple(dict.fromkeys(first.concepts + names)))
    worst = sorted(by_state, key=lambda state: (-len(by_state[state]), -sample.state_sizes[state]))
    return (*pools.values(), *(_misread_state(sample, state, by_state[state]) for state in worst[:MOST_MISREAD_STATES]))


def _misread_state(sample: Sample, state: int, members: list[int]) -> MisreadStates:
    task, values, rows = sample.task, sample.states[state].tolist(), np.flatnonzero(sample.state_of == state)
    wrong = (sample.predicted[rows][:, members] != sample.states[state, members]).any(axis=1)
    return MisreadStates(
        pool="states",
        state=task.concepts.describe(values),
        labels={label.name: label.on(values) for label in task.labels},
        concepts=tuple(task.concepts.names[member] for member in members),
        wrong=int(wrong.sum()),
        rows=len(rows),
    )


def wrong_labels(explanation: Explanation, relabeling: Relabeling) -> WrongLabels:
    """Only states whose cells are all known count: of the others the rows say nothing."""
    sample = explanation.sample
    task, support, sizes = sample.task, sample.support, sample.sizes
    if support.is_full or (task.data is None and task.where is None and not task.extra_states):
        return WrongLabels((), 0, 0)
    is_small = math.prod(sizes) * len(sizes) <= _MOST_TRIED_VALUES
    states = all_states(sizes) if is_small else sample.states[~sample.state_is_observed]
    is_exhaustive, is_all_known = True, False
    if isinstance(explanation, HeadFit):
        is_all_known = all(k.sum() == v.head.size for k, v in zip(explanation.known, explanation.votes, strict=True))
        if not is_small and relabeling.size:
            states, is_exhaustive = _with_suspects(explanation, relabeling, states)
    states = states[holds(task.has_label, states) & ~are_observed(support, states)]
    covered = states[explanation.covers(states)]
    wrong = covered[relabeling.changes_label(task.label_parts, covered)] if relabeling.size else covered[:0]
    examples = (example_of(task, relabeling, state) for state in wrong[:MOST_WRONG_LABELS])
    unknown = len(states) - len(covered) if is_small else None
    return WrongLabels(
        tuple(filter(None, examples)), len(wrong) if is_exhaustive else None, 0 if is_all_known else unknown
    )


def _with_suspects(fit: HeadFit, relabeling: Relabeling, states: Array) -> tuple[Array, bool]:
    """Adds states that may get a wrong label, and says whether it is proven that none does."""
    task, random = fit.sample.task, np.random.default_rng(0)
    drawn = np.empty(
        (10 * MOST_WRONG_LABELS * all(known.any() for known in fit.known), states.shape[1]), dtype=np.int32
    )
    for votes, known in zip(fit.votes, fit.known, strict=True):
        for slot in votes.head.slots:
            drawn[:, slot] = random.choice(votes.cells[known], len(drawn))
    states = np.concatenate([states, drawn])
    with best_effort(allowances.EVIDENCE):
        state = relabeling.find_changed_label(task.label_parts, task.has_label)
        return distinct_rows(states if state is None else np.concatenate([state[None], states])), state is None
    return distinct_rows(states), False

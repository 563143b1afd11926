"""A fit in the user's names: the evidence for each cell, and the unobserved states that will get a wrong label."""

import math

import numpy as np

from fiberscope.analysis.shortcuts.describing import example_of
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.models.diagnosis.fit import Fit
from fiberscope.models.diagnosis.sample import are_among, are_observed, observed_states
from fiberscope.models.diagnosis.verdict import Finding
from fiberscope.results.diagnoses import CellEvidence, CellStatus, WrongLabels
from fiberscope.results.findings import Example
from fiberscope.task.concepts import Concepts
from fiberscope.task.heads import Head
from fiberscope.task.maps.notation import slot_names
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import Array, all_states, distinct_rows
from fiberscope.util.clock import best_effort

MOST_LISTED_VALUES = 50_000  # in the cells of one head
MOST_WRONG_LABELS = 100

_MOST_TRIED_VALUES = 1 << 23


def head_names(head: Head, concepts: Concepts) -> tuple[str, ...]:
    return tuple(slot_names(head, concepts)[0])


def cell_evidence(fit: Fit) -> tuple[tuple[CellEvidence, ...], int]:
    """The cells with a vote and the needed ones without, and the number of those with a vote that are left out."""
    concepts, found, left_out = fit.sample.task.concepts, [], 0
    for number, votes in enumerate(fit.votes):
        names, slot, place = head_names(votes.head, concepts), votes.head.slots[0], votes.target.slots[0]
        most = MOST_LISTED_VALUES // len(slot)
        agreeing = np.bincount(votes.cell_of[~votes.deviates.any(axis=1)], minlength=len(votes.cells))
        cells = np.sort(np.lexsort((-votes.totals, ~(fit.moved[number] & fit.known[number])))[:most])
        left_out += len(votes.cells) - len(cells)
        for cell in cells.tolist():
            is_split = fit.split[number][cell]
            status: CellStatus = "split" if is_split else "settled" if fit.settled[number][cell] else "too_few_rows"
            found.append(
                CellEvidence(
                    concepts=names,
                    values=concepts.values_of(votes.cells[cell].tolist(), slot),
                    status=status,
                    observed=bool(fit.is_needed[number][cell]),
                    votes=int(votes.totals[cell]),
                    read_as=concepts.values_of(votes.images[cell].tolist(), place),
                    agreeing=int(agreeing[cell]),
                    also_read_as=concepts.values_of(votes.rivals[cell].tolist(), place) if is_split else None,
                )
            )
        if (needed := _needed(fit, number, most)) is not None:
            for values in needed[~are_among(needed, votes.cells)][:most].tolist():
                found.append(CellEvidence(names, concepts.values_of(values, slot), "no_rows", observed=True))
    return tuple(found), left_out


def _needed(fit: Fit, head: int, most: int) -> Array | None:
    if fit.needed is not None:
        return fit.needed[head]
    states = observed_states(fit.sample.support, most)
    return None if states is None else states[:, fit.architecture.heads[0].slots[0]]


def example(finding: Finding) -> Example | None:
    sample = finding.fit.sample
    if finding.row is None:
        return example_of(sample.task, finding.relabeling, finding.state)
    pair = sample.true[finding.row], sample.predicted[finding.row]
    joint = sample.task.with_heads("joint").architecture
    return example_of(sample.task, Relabeling.of_states(joint, [pair]), pair[0])


def wrong_labels(finding: Finding) -> WrongLabels:
    """Only states whose cells are all known count: of the others the rows say nothing."""
    fit, relabeling = finding.fit, finding.relabeling
    task, support, sizes = fit.sample.task, fit.sample.support, fit.sample.task.concepts.sizes
    if support.is_full:
        return WrongLabels((), 0, 0)
    is_small = math.prod(sizes) * len(sizes) <= _MOST_TRIED_VALUES
    states = all_states(sizes) if is_small else fit.sample.states[~fit.sample.state_is_observed]
    is_exhaustive = is_small or not relabeling.size or relabeling.architecture.is_joint
    if not is_exhaustive:
        states = distinct_rows(np.concatenate([states, _random_known_states(fit)]))
        with best_effort(share=0.5):
            state = relabeling.find_changed_label(task.label_parts, task.has_label)
            is_exhaustive = state is None
            states = states if state is None else distinct_rows(np.concatenate([state[None], states]))
    states = states[holds(task.has_label, states) & ~are_observed(support, states)]
    covered = states[fit.covers(states)]
    wrong = covered[relabeling.changes_label(task.label_parts, covered)]
    shown = (example_of(task, relabeling, state) for state in wrong[:MOST_WRONG_LABELS])
    is_all_known = all(known.sum() == votes.head.size for known, votes in zip(fit.known, fit.votes, strict=True))
    unknown = len(states) - len(covered) if is_small else 0 if is_all_known else None
    return WrongLabels(tuple(filter(None, shown)), len(wrong) if is_exhaustive else None, unknown)


def _random_known_states(fit: Fit) -> Array:
    random, count = np.random.default_rng(0), 10 * MOST_WRONG_LABELS * all(known.any() for known in fit.known)
    states = np.empty((count, fit.sample.true.shape[1]), dtype=np.int32)
    for votes, known in zip(fit.votes, fit.known, strict=True):
        for slot in votes.head.slots:
            states[:, slot] = random.choice(votes.cells[known], count)
    return states

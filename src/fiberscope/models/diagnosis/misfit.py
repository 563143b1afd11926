"""Finds errors that follow a pattern which the fitted heads cannot have."""

import numpy as np

from fiberscope.models.diagnosis.chance import binomial_tail, is_unlikely, uneven_tail
from fiberscope.models.diagnosis.fit import Fit
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time

_MOST_SHUFFLED = 100_000
_RISK_OF_DOUBT = 0.1


def misfit_rows(fit: Fit) -> Array:
    """Rows that show such a pattern; none if the errors could be noise within the heads."""
    if not fit.architecture.is_joint:
        for test in (_dependent, _coordinated):
            if len(rows := test(fit)):
                return rows
    return np.empty(0, dtype=np.intp)


def doubtful_rows(fit: Fit) -> Array:
    """Rows of states that are mostly misread on one concept, with the right label: too few to prove a pattern."""
    sample = fit.sample
    sizes, most = np.bincount(sample.state_of), np.zeros(len(sample.states), dtype=np.int64)
    errs = np.zeros(len(sample.true), dtype=bool)
    for deviates in fit.recovery.by_row([votes.deviates for votes in fit.votes]).T:
        errs |= (hidden := deviates & sample.harmless)
        np.maximum(most, np.bincount(sample.state_of[hidden], minlength=len(most)), out=most)
    states = np.flatnonzero((2 * most > sizes) & (most > 1))
    chance = uneven_tail(most[states], sizes[states], errs.sum(), np.array(len(errs)))
    doubtful = states[is_unlikely(chance, int((sizes > 1).sum()), _RISK_OF_DOUBT)]
    return np.flatnonzero(np.isin(sample.state_of, doubtful) & errs)


def labels_kept_against(fit: Fit, relabeling: Relabeling, among: Array | None = None) -> Array:
    """The rows whose label a map breaks, if the model mostly gets them right: then it is not the model's map.

    `among` are the rows that suggest the map. If it breaks the label of none, they are no evidence against the model.
    """
    sample = fit.sample
    if fit.architecture.is_joint or not relabeling.size:
        return np.empty(0, dtype=np.intp)
    broken = ~sample.is_harmless(relabeling.apply(sample.states), sample.first_rows) & fit.covers(sample.states)
    rows = np.flatnonzero(broken[sample.state_of])
    if among is not None:
        rows = rows[among[rows]] if among[rows].any() else np.flatnonzero(among)
    kept = rows[sample.harmless[rows]]
    return kept if 3 * len(kept) > 2 * len(rows) else kept[:0]


def _dependent(fit: Fit) -> Array:
    """A cell's errors gather in one slot or in one state, though its head sees neither."""
    sample, rows = fit.sample, len(fit.sample.true)
    sizes = np.bincount(sample.state_of)
    repeated = int((sizes > 1).sum())
    tests = (repeated + fit.tests) * sample.true.shape[1]
    found = np.zeros(rows, dtype=bool)
    for votes in fit.votes:
        for deviates in votes.deviates.T:
            in_cell = np.bincount(votes.cell_of[deviates], minlength=len(votes.cells))
            for cell_of, errs in zip(votes.cell_of.reshape(-1, rows), deviates.reshape(-1, rows), strict=True):
                check_time()
                groupings = [(sample.state_of, sizes, cell_of[sample.first_rows])] if repeated else []
                if len(votes.head.slots) > 1:
                    groupings.append((cell_of, np.bincount(cell_of), np.arange(len(votes.cells))))
                for group_of, size, cell in groupings:
                    hits = np.bincount(group_of[errs], minlength=len(size))
                    groups = np.flatnonzero((3 * hits >= size) & (hits > 1))
                    chance = uneven_tail(hits[groups], size[groups], in_cell[cell[groups]], votes.totals[cell[groups]])
                    if len(groups := groups[is_unlikely(chance, tests)]):
                        found |= errs & np.isin(group_of, groups)
    return np.flatnonzero(found)


def _coordinated(fit: Fit) -> Array:
    """Errors make up for each other: dealt out afresh within each cell, they break the labels that they kept."""
    sample, random = fit.sample, np.random.default_rng(0)
    rows = np.flatnonzero(sample.is_observed)
    rows = np.sort(random.choice(rows, min(len(rows), _MOST_SHUFFLED), replace=False))
    if not len(rows):
        return rows
    chosen, dealt = [], []
    for votes in fit.votes:
        own = (np.arange(len(votes.head.slots))[:, None] * len(sample.true) + rows).ravel()
        cells, order = votes.cell_of[own].astype(np.uint16), random.permutation(len(own))
        chosen.append(own)
        dealt.append(np.empty_like(own))
        dealt[-1][order[cells[order].argsort(kind="stable")]] = own[cells.argsort(kind="stable")]
    check_time()
    errs, errs_after, read_after = (
        fit.recovery.by_row([getattr(votes, name)[own] for votes, own in zip(fit.votes, picks, strict=True)])
        for name, picks in (("deviates", chosen), ("deviates", dealt), ("cast", dealt))
    )
    errs, errs_after = (np.asarray(marks.any(axis=1)) for marks in (errs, errs_after))
    kept, kept_after = sample.harmless[rows], sample.is_harmless(read_after, rows)
    harm = float((errs_after & ~kept_after).sum() / max(errs_after.sum(), 1))
    is_coordinated = is_unlikely(binomial_tail((errs & kept).sum(), errs.sum(), 1 - harm / 4), 1)
    for votes, own, other in zip(fit.votes, chosen, dealt, strict=True):
        before, after = (
            votes.most_in_cell(votes.deviates[picks] & np.tile(fine, len(votes.head.slots))[:, None], own)
            for picks, fine in ((own, kept), (other, kept_after))
        )
        totals = np.bincount(votes.cell_of[own], minlength=len(before))
        falls = is_unlikely(binomial_tail(before, before + after, 0.55), fit.tests)
        is_coordinated |= (fit.exceeds_noise(before, totals) & falls).any()
    return rows[errs & kept] if is_coordinated else rows[:0]

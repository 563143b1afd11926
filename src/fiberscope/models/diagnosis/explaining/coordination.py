"""Finds errors of separate heads that make up for each other, which heads that see only their own slot cannot do."""

import numpy as np

from fiberscope.models.diagnosis.chance import exceeds
from fiberscope.models.diagnosis.explaining.by_head import HeadFit
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time

_MOST_SHUFFLED_VALUES = 1_000_000
# Noise that spoils whole rows at once keeps more labels than the shuffle does, so only a wide gap counts:
_SHARE_OF_THE_HARM = 1 / 4  # the model's errors break at most this share of the labels that shuffled ones break
_EVEN_SPLIT = 0.55  # or one cell has clearly more than half of its harmless errors before the shuffle


def coordinated_rows(fit: HeadFit) -> Array:
    """Rows with such errors. Dealt out afresh within each cell, the errors break the labels that they kept."""
    sample, random = fit.sample, np.random.default_rng(0)
    rows = np.flatnonzero(sample.is_observed)
    if not sample.task.targets or not len(rows):
        return rows[:0]
    rows = np.sort(random.choice(rows, min(len(rows), _MOST_SHUFFLED_VALUES // len(sample.sizes)), replace=False))
    chosen, dealt = [], []
    for votes in fit.votes:
        own = (np.arange(len(votes.head.slots))[:, None] * len(sample.true) + rows).ravel()
        cells, order = votes.cell_of[own].astype(np.uint16), random.permutation(len(own))
        chosen.append(own)
        dealt.append(np.empty_like(own))
        dealt[-1][order[cells[order].argsort(kind="stable")]] = own[cells.argsort(kind="stable")]
    check_time()
    errs, errs_after = _errs(fit, chosen), _errs(fit, dealt)
    read_after = fit.recovery.by_row([votes.cast[picks] for votes, picks in zip(fit.votes, dealt, strict=True)])
    kept, kept_after = sample.is_harmless(sample.predicted[rows], rows), sample.is_harmless(read_after, rows)
    harm = float((errs_after & ~kept_after).sum() / max(errs_after.sum(), 1))
    is_coordinated = exceeds((errs & kept).sum(), errs.sum(), 1 - harm * _SHARE_OF_THE_HARM, 2)
    for votes, own, other in zip(fit.votes, chosen, dealt, strict=True):
        before = votes.most_in_cell(votes.deviates[own] & np.tile(kept, len(votes.head.slots))[:, None], own)
        after = votes.most_in_cell(votes.deviates[other] & np.tile(kept_after, len(votes.head.slots))[:, None], own)
        totals = np.bincount(votes.cell_of[own], minlength=len(before))
        falls = exceeds(before, before + after, _EVEN_SPLIT, 2 * fit.tests)
        is_coordinated |= (exceeds(before, totals, fit.noise, 2 * fit.tests) & falls).any()
    return np.asarray(rows[errs & kept] if is_coordinated else rows[:0])


def _errs(fit: HeadFit, picks: list[Array]) -> Array:
    """For each row, whether one of the votes picked for it goes against its cell's image."""
    by_row = fit.recovery.by_row([votes.deviates[own] for votes, own in zip(fit.votes, picks, strict=True)])
    return np.asarray(by_row.any(axis=1))

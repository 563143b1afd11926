"""From the fitted cells to one of the five verdicts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fiberscope.models.diagnosis.chance import lead_needed
from fiberscope.models.diagnosis.fit import Fit
from fiberscope.models.diagnosis.misfit import doubtful_rows, labels_kept_against, misfit_rows
from fiberscope.results.diagnoses import Verdict
from fiberscope.task.heads import Architecture, Head, declare_heads
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import Array
from fiberscope.util.clock import check_time
from fiberscope.util.phrases import plural

_ENOUGH_RIVALS = 64


@dataclass(frozen=True, eq=False)
class Finding:
    verdict: Verdict
    reason: str
    fit: Fit
    relabeling: Relabeling
    state: Array | None = None  # that shows it under the map
    row: int | None = None  # or a row that shows it


def judge(fit: Fit) -> Finding:
    """Where the declared heads do not explain the rows, richer ones may."""
    misfits = misfit_rows(fit)
    doubts = misfits if len(misfits) else labels_kept_against(fit, fit.relabeling)
    if len(doubts) >= lead_needed(fit.noise, fit.tests):
        misfits = doubts
    if fit.architecture.is_joint or (fit.is_steady and not len(misfits)):
        return _within_heads(fit, doubts)
    for architecture in _richer(fit):
        richer = Fit(fit.sample, architecture, fit.noise)
        if explains := richer.is_complete and richer.is_steady and not len(misfit_rows(richer)):
            break
    if not explains and not len(misfits):
        return _within_heads(fit, doubts)
    finding, harmless = _within_heads(richer, doubts[:0]), fit.sample.harmless
    if finding.verdict == "not_optimal":
        return finding
    wrong = misfits[~harmless[misfits]]
    if not explains and (2 * len(wrong) > len(misfits) or 3 * (~harmless).sum() > fit.sample.is_observed.sum()):
        row = int(wrong[0] if len(wrong) else harmless.argmin())
        return replace(finding, verdict="not_optimal", reason="its errors break labels", row=row)
    reason = "its errors are systematic and keep the labels, but the declared heads cannot express them"
    shown = int(misfits[harmless[misfits].argmax()]) if len(misfits) else None
    return replace(finding, verdict="outside_architecture", reason=reason, row=shown)


def _richer(fit: Fit) -> Iterator[Architecture]:
    """Architectures that can express more, the plainest first."""
    declared, concepts = fit.architecture, fit.sample.task.concepts
    apart = tuple(Head((slot,), head.shape) for head in declared.heads for slot in head.slots)
    is_by_concept = len(apart) == len(concepts)
    if len(apart) > len(declared.heads):
        yield declare_heads("factorized", concepts) if is_by_concept else Architecture("custom", apart)
    if is_by_concept and not declared.wired and (permuted := declare_heads("permuted", concepts)).wired:
        yield permuted
    yield declare_heads("joint", concepts)


def _within_heads(fit: Fit, doubts: Array) -> Finding:
    relabeling, wavers = fit.relabeling, False
    refuting = None if len(doubts) else fit.refutation(relabeling)
    if refuting is not None:
        merges = ", or reads two as one that it must keep apart" * bool(fit.sample.task.distinguished)
        reason = f"its map breaks a label or a concept label of an observed state{merges}"
        return Finding("not_optimal", reason, fit, relabeling, refuting)
    for number, (is_settled, head, cell) in enumerate(_split_cells(fit)):
        if len(doubts) or (wavers and (is_settled or number > _ENOUGH_RIVALS)):
            break
        check_time()
        rival = fit.with_rival(head, cell)
        if (refuting := fit.refutation(rival)) is None:
            wavers, relabeling = True, relabeling if relabeling.size else rival
        elif not is_settled:
            if len(doubts := labels_kept_against(fit, rival, fit.votes[head].dissenters(cell))):
                break
            reason = "it has no steady reading of some cell, and a frequent one breaks labels"
            return Finding("not_optimal", reason, fit, rival, refuting)
    moved = relabeling.moved_state(fit.sample.support) if relabeling.size else None
    moved = moved if moved is not None and fit.covers(moved[None])[0] else None
    if not fit.is_complete:
        if moved is not None and not len(doubts) and (guess := fit.admissible_guess()) and guess.size:
            reason = "its map keeps every observed label and is not the identity, though some cells had few rows"
            return Finding("shortcut", reason, fit, guess, moved)
        return Finding("undetermined", _what_is_missing(fit), fit, relabeling, moved)
    if not len(doubts) and not wavers:
        doubts = doubtful_rows(fit)
    if len(doubts):
        reason = "some states are misread more often than noise explains, in too few rows to tell how"
        return Finding("undetermined", reason, fit, relabeling, row=int(doubts[0]))
    if wavers:
        return Finding("shortcut", "it wavers between several admissible maps", fit, relabeling, moved)
    if relabeling.size:
        return Finding("shortcut", "its map keeps every observed label but is not the identity", fit, relabeling, moved)
    if any((moves & ~known).any() for moves, known in zip(fit.moved, fit.known, strict=True)):
        reason = "some unobserved cells seem to be misread, in too few rows to tell"
        return Finding("undetermined", reason, fit, relabeling)
    if fit.is_too_noisy:
        reason = "each cell is most often read as itself, but overall it errs more often than noise allows"
        return Finding("not_optimal", reason, fit, relabeling)
    return Finding("intended", "every cell that training sees is read as itself, up to noise", fit, relabeling)


def _split_cells(fit: Fit) -> list[tuple[bool, int, int]]:
    """Whether it is settled too, its head and its number; those that are not come first."""
    return sorted(
        (bool(fit.settled[head][cell]), head, cell)
        for head, split in enumerate(fit.split)
        for cell in np.flatnonzero(split).tolist()
    )


def _what_is_missing(fit: Fit) -> str:
    if fit.known_count == fit.needed_bounds[1]:
        return "the rows do not show which concept is reported in which place"
    reason = f"of the cells that training sees, only {plural(fit.known_count, 'cell')} had enough rows"
    if any(fit.relabeling.moves) and not fit.wiring_is_in_doubt:
        return f"{reason}. The model is not the intended one, but may be a shortcut or break labels"
    return reason

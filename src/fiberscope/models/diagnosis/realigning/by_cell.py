"""Identifies the tables of the declared heads. A few rows will do, since the rules fill in the other cells."""

import numpy as np

from fiberscope.engines.answers import Claim, Deduction
from fiberscope.models.diagnosis.admissible import engine_of
from fiberscope.models.diagnosis.chance import DEFAULT_NOISE
from fiberscope.models.diagnosis.explaining.by_head import HeadFit, head_names
from fiberscope.models.diagnosis.explaining.coordination import coordinated_rows
from fiberscope.models.diagnosis.explaining.misreadings import Pools
from fiberscope.models.diagnosis.explaining.recovery import Recovery, Votes
from fiberscope.models.diagnosis.realigning.identification import MOST_OPEN_CELLS, Identification
from fiberscope.models.diagnosis.sample import Sample, observed_states
from fiberscope.results.diagnoses import Cell
from fiberscope.task.maps.map import MOST_TABULATED
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort


def identified_by_cell(pools: Pools) -> Identification:
    sample, heads = pools.sample, pools.sample.task.architecture
    fit = HeadFit(pools, heads, DEFAULT_NOISE)
    is_one_map = fit.is_steady and (heads.is_joint or not (fit.misreadings.is_uneven or len(coordinated_rows(fit))))
    by_rules = None
    with best_effort(allowances.REALIGNING) as effort:
        by_rules = _with_the_rules(sample)
    known = by_rules or _by_vote(fit)
    open_cells = _open_cells(fit, known)
    return Identification(sample.task.concepts, heads, known, open_cells, is_one_map, bool(by_rules), stop=effort.stop)


def _by_vote(fit: HeadFit) -> Deduction:
    if fit.wiring_is_in_doubt:
        return Deduction(None, [{} for _ in fit.votes])
    return Deduction(
        fit.recovery.wiring, [{claim.cell: claim.image for claim in _claims(votes)} for votes in fit.votes]
    )


def _claims(votes: Votes) -> list[Claim]:
    """The cells that most of their votes agree on, those with most votes first."""
    order = np.argsort(-votes.totals, kind="stable")
    order = order[votes.lead[order] > 0]
    cells, images = (map(tuple, side[order].tolist()) for side in (votes.cells, votes.images))
    return list(map(Claim, cells, images, votes.lead[order].tolist()))


def _with_the_rules(sample: Sample) -> Deduction | None:
    """None if the rows say that the model's map is not admissible."""
    architecture, kept = sample.task.architecture, sample.harmless
    if 2 * kept.sum() <= len(kept):
        return None
    true, predicted = sample.true[kept], sample.predicted[kept]
    recovery = Recovery(architecture, true, predicted)
    scores, source_of = recovery.agreements, np.argsort(recovery.wiring)

    def claims(head: int, place: int) -> list[Claim] | None:
        if scores is not None and scores[head, place] < scores[source_of[place], place]:
            return None
        return _claims(Votes(architecture.heads[head], architecture.heads[place], true, predicted))

    known = engine_of(sample.task, sample.support).deduce(claims)
    if known is None or known.wiring is None:
        return known
    # One row against the rules is noise. Two more for a reading than against it are not.
    everything = Recovery(architecture, sample.true, sample.predicted, known.wiring)
    for votes, images in zip(everything.votes, known.images, strict=True):
        if any(claim.weight > 1 and images.get(claim.cell) != claim.image for claim in _claims(votes)):
            return None
    return known


def _open_cells(fit: HeadFit, known: Deduction) -> tuple[Cell, ...] | None:
    """The first of them; None if the observed states are too many to look through."""
    concepts, heads, support = fit.sample.task.concepts, fit.architecture.heads, fit.sample.support
    is_exhaustive = True
    if fit.architecture.is_joint:
        states = observed_states(support, MOST_TABULATED)
        is_exhaustive = states is not None
        needed = [(support.examples if states is None else states)[:, heads[0].slots[0]]]
    else:
        needed = fit.needed
    found = [
        Cell(head_names(head, concepts), concepts.values_of(cell, head.slots[0]))
        for head, cells, images in zip(heads, needed, known.images, strict=True)
        for cell in sorted(set(map(tuple, cells.tolist())) - images.keys())[:MOST_OPEN_CELLS]
    ]
    return tuple(found[:MOST_OPEN_CELLS]) if found or is_exhaustive else None

"""A model explained by the tables of heads that are not joint: each row votes for the images of its cells."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from fiberscope.models.diagnosis.chance import exceeds, is_settled, lead_needed, raises_doubt
from fiberscope.models.diagnosis.explaining.explanation import MOST_LISTED_VALUES, Explanation
from fiberscope.models.diagnosis.explaining.misreadings import Misreading, Misreadings, Pools
from fiberscope.models.diagnosis.explaining.recovery import Recovery, by_vote, numbered
from fiberscope.models.diagnosis.sample import are_read, needed_cells
from fiberscope.results.diagnoses import CellEvidence, CellStatus
from fiberscope.task.concepts import Concepts
from fiberscope.task.heads import Architecture, Head
from fiberscope.task.maps.notation import slot_names
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import Array, as_rows, positions_in


class HeadFit(Explanation):
    """A cell is settled when its image has a clear lead, and split when more votes go elsewhere than noise explains.

    It can be both. A cell that is either is known: more rows would not change what is said of it.
    """

    def __init__(self, pools: Pools, architecture: Architecture, noise: float, wiring: Sequence[int] = ()) -> None:
        self.sample, self.architecture, self.noise, self._pools = pools.sample, architecture, noise, pools
        self.recovery = Recovery(architecture, self.sample.true, self.sample.predicted, wiring)
        self.votes = self.recovery.votes
        self.tests = sum(votes.cells.size for votes in self.votes)
        self.settled, self.split, self.is_misread = [], [], []
        for votes in self.votes:
            is_misread = exceeds(votes.errors, votes.totals, noise, self.tests)
            has_a_lead = is_settled(votes.totals - votes.dissent, votes.totals, noise)
            # Any one of the cells could seem to move by chance, so a move needs the stronger proof.
            self.settled.append((has_a_lead & (is_misread | ~votes.moves)) | ~are_read(votes.head, votes.cells))
            self.split.append(exceeds(votes.dissent, votes.totals, noise, self.tests))
            self.is_misread.append(is_misread)
        self.known = [settled | split for settled, split in zip(self.settled, self.split, strict=True)]

    @cached_property
    def expected(self) -> Array:
        """By all the votes, however few: the heads are not to be rejected for want of rows."""
        return self.recovery.by_row([votes.images[votes.cell_of] for votes in self.votes])

    @cached_property
    def misreadings(self) -> Misreadings:
        return Misreadings(self._pools, self.expected, self.noise)

    @cached_property
    def relabeling(self) -> Relabeling | None:
        if self.wiring_is_in_doubt or not any(known.any() for known in self.known):
            return None
        return self.recovery.relabeling(self.known)

    def split_cells(self) -> list[Misreading]:
        return [
            Misreading.of("all", None, np.flatnonzero(votes.dissenters(cell)), votes.totals[cell])
            for votes, split in zip(self.votes, self.split, strict=True)
            for cell in np.flatnonzero(split).tolist()
        ]

    @cached_property
    def needed(self) -> list[Array]:
        """For each head, the cells that observed states touch."""
        return needed_cells(self.architecture, self.sample.support)

    @cached_property
    def is_needed(self) -> list[Array]:
        """For each head and cell with a vote."""
        return [positions_in(cells, votes.cells) >= 0 for votes, cells in zip(self.votes, self.needed, strict=True)]

    @cached_property
    def cell_counts(self) -> tuple[int, int, int]:
        known = sum(int((known & needed).sum()) for known, needed in zip(self.known, self.is_needed, strict=True))
        needed = sum(map(len, self.needed))
        return known, needed, needed

    @property
    def is_complete(self) -> bool:
        known, needed, _ = self.cell_counts
        return known == needed and not self.wiring_is_in_doubt

    @property
    def is_steady(self) -> bool:
        """Whether each known cell has one clear image."""
        return all(map(np.array_equal, self.known, self.settled))

    @property
    def has_doubtful_cell(self) -> bool:
        return any(raises_doubt(votes.errors, votes.totals, self.noise).any() for votes in self.votes)

    @cached_property
    def wiring_is_in_doubt(self) -> bool:
        """Whether another concept explains an output about as well on these rows, but not on the observed states."""
        scores, wiring = self.recovery.agreements, self.recovery.wiring
        if scores is None:
            return False
        own = scores[np.argsort(wiring), np.arange(len(wiring))]
        is_close = scores > own - lead_needed(self.noise)
        states = self.sample.support.examples
        on_support = Recovery(self.architecture, states, self.recovery.relabeling(self.known).apply(states)).agreements
        return bool((is_close & (on_support != len(states))).any())

    def covers(self, states: Array) -> Array:
        covered = np.ones(len(states), dtype=bool)
        for votes, known in zip(self.votes, self.known, strict=True):
            if known.sum() < votes.head.size and len(states):
                cells = by_vote(states, votes.head)
                first, cell_of = numbered(cells, votes.head.shape)
                is_known = positions_in(votes.cells[known], cells[first]) >= 0
                covered &= is_known[cell_of].reshape(-1, len(states)).all(axis=0)
        return covered

    def refutation(self) -> tuple[Array, Array] | None:
        """Only states whose cells are all known count."""
        sample, relabeling = self.sample, self.relabeling
        if relabeling is None:
            return None
        if self.is_complete:
            state = relabeling.find_refutation(sample.task, sample.support)[0]
        else:
            support, rows = sample.support, sample.support.examples
            if not support.is_listed:
                rows = np.concatenate([sample.states[sample.state_is_observed], rows])
            annotated = as_rows([entry.state for entry in support.annotations], rows.shape[1])
            kept = [entry for entry, is_in in zip(support.annotations, self.covers(annotated), strict=True) if is_in]
            state = relabeling.refuted_on(
                sample.task, replace(support, annotations=tuple(kept)), rows[self.covers(rows)]
            )
        return None if state is None else (state, relabeling.apply(state[None])[0])

    def admissible_map(self) -> Relabeling | None:
        """That of the known cells. If it is not admissible, rare cells are taken at their word."""
        if sum(int(needed.sum()) for needed in self.is_needed) < self.cell_counts[1] or self.wiring_is_in_doubt:
            return None
        for guess in (self.relabeling, self.recovery.relabeling()):
            if guess and guess.size and guess.find_refutation(self.sample.task, self.sample.support)[0] is None:
                return guess
        return None

    def cells(self) -> tuple[list[CellEvidence], int]:
        concepts, found, left_out = self.sample.task.concepts, [], 0
        for number, votes in enumerate(self.votes):
            names, slot = head_names(votes.head, concepts), votes.head.slots[0]
            most = MOST_LISTED_VALUES // len(slot)
            listed = np.sort(np.lexsort((-votes.totals, ~(votes.moves & self.known[number])))[:most])
            left_out += len(votes.cells) - len(listed)
            found += [
                self._cell(number, cell, names) for cell in listed[are_read(votes.head, votes.cells[listed])].tolist()
            ]
            needed = self.needed[number]
            for values in needed[positions_in(votes.cells, needed) < 0][:most].tolist():
                found.append(CellEvidence(names, concepts.values_of(values, slot), "no_rows", observed=True))
        return found, left_out

    def _cell(self, head: int, cell: int, names: tuple[str, ...]) -> CellEvidence:
        votes, values_of = self.votes[head], self.sample.task.concepts.values_of
        is_split, place = self.split[head][cell], votes.target.slots[0]
        return CellEvidence(
            concepts=names,
            values=values_of(votes.cells[cell].tolist(), votes.head.slots[0]),
            status=status_of(self.settled[head][cell], is_split),
            observed=bool(self.is_needed[head][cell]),
            votes=int(votes.totals[cell]),
            read_as=values_of(votes.images[cell].tolist(), place),
            agreeing=int(votes.agreeing[cell]),
            also_read_as=values_of(votes.rivals[cell].tolist(), place) if is_split else None,
        )


def status_of(is_settled: bool, is_split: bool) -> CellStatus:
    if is_split:
        return "split"
    return "settled" if is_settled else "too_few_rows"


def head_names(head: Head, concepts: Concepts) -> tuple[str, ...]:
    return tuple(slot_names(head, concepts)[0])

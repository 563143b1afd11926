"""One architecture fitted to the rows: which cells are known, and whether their map is admissible."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fiberscope.models.diagnosis.chance import binomial_tail, is_unlikely, lead_needed
from fiberscope.models.diagnosis.sample import Sample, are_among, are_observed, needed_cells
from fiberscope.models.likelihood.recovery import Recovery, by_vote, numbered
from fiberscope.task.heads import Architecture
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.support import Support
from fiberscope.util.arrays import Array, as_rows


class Fit:
    """A cell is settled when its image has a clear lead, and split when more votes go elsewhere than noise explains.

    It can be both. A cell that is either is known: more rows would not change what is said of it.
    """

    def __init__(self, sample: Sample, architecture: Architecture, noise: float) -> None:
        self.sample, self.architecture, self.noise = sample, architecture, noise
        self.recovery = recovery = Recovery(architecture, sample.true, sample.predicted)
        self.votes = recovery.votes
        self.tests = sum(votes.cells.size for votes in self.votes)
        self.moved = [(votes.cells != votes.images).any(axis=1) for votes in self.votes]
        self.settled, self.split = [], []
        for votes, moved in zip(self.votes, self.moved, strict=True):
            # Any one of the cells could seem to move by chance, but all that move would have to seem to stay.
            lead = np.where(moved, lead_needed(noise, self.tests), lead_needed(noise))
            self.settled.append((votes.lead >= lead) & (3 * votes.dissent < votes.totals))
            self.split.append(self.exceeds_noise(votes.dissent, votes.totals))
        self.known = [settled | split for settled, split in zip(self.settled, self.split, strict=True)]
        self.relabeling = recovery.relabeling(self.known)

    def exceeds_noise(self, marked: Array, totals: Array) -> Array:
        return is_unlikely(binomial_tail(marked, totals, self.noise), self.tests)

    @cached_property
    def needed(self) -> list[Array] | None:
        """For each head, the cells that observed states touch; None with joint heads, where they are the states."""
        return None if self.architecture.is_joint else needed_cells(self.architecture, self.sample.support)

    @cached_property
    def is_needed(self) -> list[Array]:
        """For each head and cell with a vote."""
        if self.needed is None:
            (votes,) = self.votes
            return [are_observed(self.sample.support, votes.cells[:, np.argsort(votes.head.slots[0])])]
        return [are_among(votes.cells, cells) for votes, cells in zip(self.votes, self.needed, strict=True)]

    @cached_property
    def needed_bounds(self) -> tuple[int, int]:
        if self.needed is None:
            return self.sample.support.size_bounds
        return sum(map(len, self.needed)), sum(map(len, self.needed))

    @cached_property
    def known_count(self) -> int:
        return sum(int((known & needed).sum()) for known, needed in zip(self.known, self.is_needed, strict=True))

    @property
    def is_steady(self) -> bool:
        """Whether each known cell has one clear image."""
        return all(map(np.array_equal, self.known, self.settled))

    @property
    def is_too_noisy(self) -> bool:
        wrong = sum(int(votes.deviates.sum()) for votes in self.votes)
        return bool(self.exceeds_noise(np.array(wrong), np.array(self.sample.true.size)))

    @property
    def is_complete(self) -> bool:
        return self.known_count == self.needed_bounds[1] and not self.wiring_is_in_doubt

    @cached_property
    def wiring_is_in_doubt(self) -> bool:
        """Whether another concept explains an output about as well on these rows, but not on the observed states."""
        scores, wiring = self.recovery.agreements, self.recovery.wiring
        if scores is None:
            return False
        own = scores[np.argsort(wiring), np.arange(len(wiring))]
        close = scores > own - lead_needed(self.noise)
        states = self.sample.support.examples
        on_support = Recovery(self.architecture, states, self.relabeling.apply(states)).agreements
        return bool((close & (on_support != len(states))).any())

    def covers(self, states: Array) -> Array:
        """Whether every cell of each state is known."""
        covered = np.ones(len(states), dtype=bool)
        for votes, known in zip(self.votes, self.known, strict=True):
            if known.sum() < votes.head.size and len(states):
                cells = by_vote(states, votes.head)
                first, cell_of = numbered(cells, votes.head.shape)
                covered &= are_among(cells[first], votes.cells[known])[cell_of].reshape(-1, len(states)).all(axis=0)
        return covered

    def admissible_guess(self) -> Relabeling | None:
        """The map of all the votes, however few, if every cell that training sees has one and it is admissible."""
        if sum(int(needed.sum()) for needed in self.is_needed) < self.needed_bounds[1] or self.wiring_is_in_doubt:
            return None
        guess = self.recovery.relabeling()
        return guess if guess.find_refutation(self.sample.task, self.sample.support)[0] is None else None

    def with_rival(self, head: int, cell: int) -> Relabeling:
        """The map with one cell sent to its second most common image."""
        votes, moves = self.votes[head], list(self.relabeling.moves)
        source, image = tuple(votes.cells[cell].tolist()), tuple(votes.rivals[cell].tolist())
        moves[head] = {a: b for a, b in {**moves[head], source: image}.items() if a != b}
        return replace(self.relabeling, moves=tuple(moves))

    def refutation(self, relabeling: Relabeling) -> Array | None:
        """An observed state with known cells on which a map is not admissible. If the fit is complete, any such."""
        task, support = self.sample.task, self.sample.support
        if self.is_complete:
            return relabeling.find_refutation(task, support)[0]
        return None if self.wiring_is_in_doubt else relabeling.refuted_on(task, *self._covered)

    @cached_property
    def _covered(self) -> tuple[Support, Array]:
        sample, support = self.sample, self.sample.support
        rows = support.examples
        if not support.is_listed:
            rows = np.concatenate([sample.states[sample.state_is_observed], rows])
        annotated = as_rows([entry.state for entry in support.annotations], rows.shape[1])
        kept = zip(support.annotations, self.covers(annotated), strict=True)
        return replace(support, annotations=tuple(entry for entry, is_in in kept if is_in)), rows[self.covers(rows)]

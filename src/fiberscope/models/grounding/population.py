"""The namings that are still in play, and the questions that would best tell them apart."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy.special import rel_entr

from fiberscope.models.grounding.namings import NamingTable
from fiberscope.models.grounding.settling import MATERIAL, label_fit
from fiberscope.util.arrays import Array, distinct_rows

# A naming's score is its fit to the labels, from 0 for chance to 1 for the best, plus the terms below. The fit alone
# would mislead: a naming that merges values which look alike hides its misreadings, and fits better than the truth.
_WORTH_OF_INFORMATION = 0.5  # for each nat
_WORTH_OF_FREQUENCIES = 0.5  # for each nat by which the values' shares depart from those given
_COST_OF_AN_ANSWER = 0.4  # that the naming contradicts
_SPREAD = 0.1  # of scores, over which a naming's weight falls by e
_LEAST_RANGE = 0.1  # of label accuracies, between chance and the best

_BAND = 0.15  # a rival's fit is at most this far below that of the chosen naming
_MOST_BROKEN = 0.6  # of the examples that a rival reads otherwise
_REFUTED_BY = 2  # answers; one may be wrong
_LARGE = 0.06  # a group with this share of the inputs is not left to one answer that nothing supports
_TIED = 0.15  # the share of a group's edges at which an answer for its neighbours nearly serves for it too
_SUPPORTED = 0.02  # the share of its edges at which that answer supports its own
_DOUBT_OF_OPEN = 0.3  # where the population agrees only because like inputs pull the same way
_WORTH_OF_A_REPEAT = 0.1  # of a second question about one value, when each has yet to be confirmed
_MOST_KEPT = 96


class Population:
    """Distinct namings, best first."""

    def __init__(self, table: NamingTable, namings: Array, votes: Array, frequencies: Sequence[Array | None]) -> None:
        self.table, self.votes = table, votes
        namings = distinct_rows(namings)
        accuracies, information = np.array([table.merits(naming) for naming in namings]).T
        chance = label_fit(table.sample, table.evidence, table.by_item(namings[accuracies.argmax()])).chance
        fits = 1 - (accuracies.max() - accuracies) / max(accuracies.max() - chance, _LEAST_RANGE)
        contradicted = votes.sum() - votes[np.arange(len(table)), namings].sum(1)
        merits = fits + _WORTH_OF_INFORMATION * information
        scores = merits - _COST_OF_AN_ANSWER * contradicted
        for output, given in enumerate(frequencies):
            if given is not None:
                scores -= _WORTH_OF_FREQUENCIES * np.array([self._departure(own, output, given) for own in namings])
        kept = np.argsort(-scores, kind="stable")[:_MOST_KEPT]
        if merits.argmax() not in kept:
            kept[-1] = merits.argmax()
        self.namings, self.accuracies = namings[kept], accuracies[kept]
        self._fits, self._merits, self._contradicted = fits[kept], merits[kept], contradicted[kept]
        weights = np.exp((scores[kept] - scores.max()) / _SPREAD)
        self._weights = weights / weights.sum()

    @property
    def best(self) -> Array:
        return np.asarray(self.namings[0])

    @property
    def most_telling(self) -> Array:
        """The naming that would be best without the answers."""
        return np.asarray(self.namings[self._merits.argmax()])

    @property
    def is_disputed(self) -> bool:
        return bool(self.rivals or self.unnamed.any())

    @property
    def agreement(self) -> Array:
        """For each entry, the weight of the namings in play that give it the best one's value."""
        weights = self._weights * np.isin(np.arange(len(self._weights)), [0, *self.rivals])
        by_labels = weights @ (self.namings == self.best) / weights.sum()
        return np.asarray(np.where(self.unnamed, self._weights @ (self.namings == self.best), by_labels))

    @cached_property
    def alternatives(self) -> Array:
        return self.table.alternatives(self.best)

    @cached_property
    def is_open(self) -> Array:
        """For each entry: do the labels leave it to the answers?"""
        return np.asarray(self.alternatives.sum(1) > 1)

    @cached_property
    def rivals(self) -> list[int]:
        """The namings that fit about as well, and differ where the labels seem to decide."""
        differences = (self.namings != self.best) * self.table.shares
        is_material = self._by_output(differences * ~self.is_open).max(1) > MATERIAL
        is_in_play = (self._fits >= self._fits[0] - _BAND) | (self._merits >= self._merits[0] - _BAND)
        is_in_play &= self._contradicted < self._contradicted[0] + _REFUTED_BY
        return [rival for rival in np.flatnonzero(is_material & is_in_play).tolist() if not self._only_breaks(rival)]

    def _only_breaks(self, rival: int) -> bool:
        """Whether most of the examples that it reads otherwise lose their label, however few they are."""
        touched = (self.namings[rival] != self.best)[self.table.entry_of].any(0).mean()
        return bool(self.accuracies[rival] < self.accuracies[0] * (1 - _MOST_BROKEN * touched))

    @cached_property
    def unnamed(self) -> Array:
        """For each entry: is it open, and in want of an answer? The smallest of each output can do without."""
        lead = 2 * self.votes[np.arange(len(self.table)), self.best] - self.votes.sum(1)
        shares = self.table.shares / self._output_shares[self.table.output_of]
        is_lone = (lead == 1) & (shares > _LARGE) & (self._support < _SUPPORTED)
        unnamed = self.is_open & ((lead < 1) | is_lone)
        for output in range(len(self._output_shares)):
            own = np.flatnonzero(unnamed & (self.table.output_of == output))
            own = own[shares[own].argsort()]
            unnamed[own[shares[own].cumsum() <= MATERIAL]] = False
        return np.asarray(unnamed)

    def worth_asking(self, trust: Array) -> Iterator[int]:
        """Entries, each the one whose answer would remove most of the doubt that those before it leave.

        Doubt is the Gini impurity of an entry over the population. `trust` is 0 for an entry that cannot be asked.
        """
        table, weights, trust = self.table, self._weights, trust.copy()
        if self.rivals:  # however unlikely, they must be refuted
            weights = weights + 0.1 * np.isin(np.arange(len(weights)), [0, *self.rivals]) / (len(self.rivals) + 1)
        removed, impurity = _impurity_removed(self.namings, weights / weights.sum(), int(table.sizes.max()))
        explained = np.maximum(removed / (impurity + 1e-9), np.minimum(table.ties.T / _TIED, 1) * self.is_open * 0.9)
        np.fill_diagonal(explained, 1)
        unsupported = self.unnamed * (1.1 - np.minimum(self._support / _TIED, 1))
        doubt = table.shares * (impurity + _DOUBT_OF_OPEN * unsupported)
        differs = (self.namings[self.rivals] != self.best).any(0) & ~self.is_open
        trust *= (self.unnamed | differs) / (1 + self.votes.sum(1))
        values = table.output_of * table.sizes.max() + self.best
        repeats = np.isin(values, values[self.votes.any(1)]) & ~self.is_open
        while trust.any():
            worth = explained @ doubt * trust * np.where(repeats, _WORTH_OF_A_REPEAT, 1)
            entry = int(np.where(trust > 0, worth, -1).argmax())
            yield entry
            repeats |= (values == values[entry]) & ~self.is_open
            trust[entry] = 0
            doubt = doubt * (1 - 0.9 * explained[entry])

    @cached_property
    def _support(self) -> Array:
        """The share of each entry's edges that go to other entries with its value and an answer to that effect."""
        is_borne_out = self.votes[np.arange(len(self.table)), self.best] > 0
        agrees = (self.best[:, None] == self.best) & is_borne_out & ~np.eye(len(self.table), dtype=bool)
        return np.asarray((self.table.ties * agrees).sum(1))

    @cached_property
    def _output_shares(self) -> Array:
        return np.bincount(self.table.output_of, self.table.shares)

    def _by_output(self, shares: Array) -> Array:
        return np.asarray(np.add.reduceat(shares, self.table.starts[:-1], axis=1) / self._output_shares)

    def _departure(self, naming: Array, output: int, given: Array) -> float:
        own = self.table.entries(output)
        shares = np.bincount(naming[own], self.table.shares[own], len(given)) / self._output_shares[output]
        return float(rel_entr(shares, given).sum())


def _impurity_removed(namings: Array, weights: Array, values: int) -> tuple[Array, Array]:
    """At [a, b], by how much knowing entry a lowers the impurity of entry b; and that impurity."""
    count, entries = namings.shape
    members = np.eye(values, dtype=np.float32)[namings]
    chances = np.tensordot(weights, members, 1)
    centred = ((members - chances) * np.sqrt(weights)[:, None, None]).astype(np.float32)
    covariances = (centred.reshape(count, -1).T @ centred.reshape(count, -1)).reshape(entries, values, entries, values)
    removed = np.einsum("avb,av->ab", np.square(covariances).sum(3), 1 / (chances + 1e-9))
    return removed, 1 - np.square(chances).sum(1)

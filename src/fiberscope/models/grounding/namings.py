"""The search for namings: a value for each group of like inputs, such that the labels come out right.

This is the table problem of the engines with noise in it, since no group is pure. So it is solved by a population of
Gibbs samplers, each of which grows a naming outward from the answers and then scans it. A table entry, one
output of one group, is called an entry here.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag
from scipy.special import xlogy

from fiberscope.models.grounding.groups import Groups
from fiberscope.models.grounding.sample import Sample
from fiberscope.models.likelihood.evidence import Evidence
from fiberscope.util.arrays import Array, group_rows
from fiberscope.util.clock import check_time

# What pulls an entry towards a value, in nats for each of its examples. The labels weigh most where they speak
# clearly, so that they can overrule a wrong answer; like inputs break the ties that are left.
_PULL_OF_ANSWER = 0.8
_PULL_OF_LIKE_INPUTS = 1.5
_MISREAD = 0.1  # the floor under the label's likelihood ratio, for the examples that have a stray input

_EXAMPLES_FOR_A_STEP = 40
_EXAMPLES_FOR_A_LAST_STEP = 256
_SOFTEST, _SHARPEST = 10, 100  # the range of the samplers' inverse temperatures
_SCANS = 2
_DISTRUST = 0.3  # the share of samplers that set one answer aside
_OPEN_WITHIN = 0.05  # nats for each example: the labels leave an entry open if another value fits as well as that


class NamingTable:
    """The entries, and the examples that bear on each. Namings are arrays of the shape (namings, entries)."""

    def __init__(self, sample: Sample, evidence: Evidence, groups: Sequence[Groups]) -> None:
        self.sample, self.groups, self.evidence = sample, groups, evidence
        outputs = sample.wiring.outputs
        counts = [len(groups[output.head].ties) for output in outputs]
        self.starts = np.cumsum([0, *counts])
        self.output_of = np.repeat(np.arange(len(outputs)), counts)
        self.sizes = np.repeat([output.size for output in outputs], counts)
        self.entry_of = np.array(  # (concepts, examples)
            [
                self.starts[output] + groups[outputs[output].head].group_of[items]
                for output, items in zip(sample.wiring.output_of, sample.items_of, strict=True)
            ]
        )
        present = np.flatnonzero(sample.is_present)
        self._uses = np.bincount(self.entry_of.ravel()[present])
        self._places = present[self.entry_of.ravel()[present].argsort(kind="stable")]
        self._merits: dict[bytes, tuple[float, float]] = {}
        self.shares = self._uses / self._uses.sum()
        self._edges = block_diag(*(groups[output.head].ties for output in outputs))
        self.ties = self._edges / self._edges.sum(1, keepdims=True)  # the share of a group's edges that go to another

    def __len__(self) -> int:
        return len(self.sizes)

    def entries(self, output: int) -> slice:
        return slice(self.starts[output], self.starts[output + 1])

    def by_entry(self, by_item: Sequence[Array]) -> Array:
        """Arrays of the shape (values, items) for each output, summed into one of the shape (entries, values)."""
        total = np.zeros((len(self), self.sizes.max()))
        for number, (head, size, _) in enumerate(self.sample.wiring.outputs):
            np.add.at(total[self.entries(number), :size], self.groups[head].group_of, by_item[number].T)
        return total

    def by_item(self, naming: Array) -> list[Array]:
        outputs = self.sample.wiring.outputs
        return [naming[self.entries(n)][self.groups[output.head].group_of] for n, output in enumerate(outputs)]

    def fits(self, naming: Array) -> Array:
        """For each example, how far the naming explains its label."""
        return self.evidence.fit(naming[self.entry_of].T, np.arange(len(self.sample)))

    def merits(self, naming: Array) -> tuple[float, float]:
        """Its label accuracy and its information, which no answer changes."""
        key = naming.tobytes()
        if key not in self._merits:
            self._merits[key] = float(self.fits(naming).mean()), self._information(naming)
        return self._merits[key]

    def _information(self, naming: Array) -> float:
        """What an input's value tells about its neighbour's, in nats. Merging values or splitting kin lowers it."""
        total = 0.0
        for groups, joins in zip(self.groups, self.joins(naming), strict=True):
            members = np.eye(joins.max() + 1)[joins]
            pairs = members.T @ groups.ties @ members / groups.ties.sum()
            total += xlogy(pairs, pairs).sum() - 2 * xlogy(pairs.sum(0), pairs.sum(0)).sum()
        return total

    def alternatives(self, naming: Array) -> Array:
        """For each entry and value: would the labels fit as well if that entry alone had that value?"""
        beliefs = [self._beliefs[size][:, naming[own]] for size, own in zip(self._sizes, self.entry_of, strict=True)]
        logs = [np.log(_MISREAD + own) for own in self.evidence.ratios(beliefs, np.arange(len(self.sample)))]
        totals = self.by_entry([self.sample.total(number, logs) for number in range(len(self.starts) - 1)])
        fits = totals / self._uses[:, None]
        return np.asarray((fits >= fits[np.arange(len(self)), naming, None] - _OPEN_WITHIN) & self._is_value)

    def search(self, votes: Array, count: int, rng: np.random.Generator) -> Array:
        """Namings that no change of one entry improves. `votes` counts the answers for each entry and value."""
        pulls = np.repeat(_PULL_OF_ANSWER * votes[None], count, axis=0)
        if len(answered := np.flatnonzero(votes.any(1))):
            distrusting = np.flatnonzero(rng.random(count) < _DISTRUST)
            pulls[distrusting, rng.choice(answered, len(distrusting))] = 0
        sharpness = _SOFTEST * (_SHARPEST / _SOFTEST) ** rng.random((count, 1))
        namings = self._grow(pulls, sharpness, rng)
        for scan in range(_SCANS):
            self._scan(namings, pulls, sharpness * 2**scan, _EXAMPLES_FOR_A_STEP, rng)
        return namings

    def joins(self, naming: Array) -> list[Array]:
        """For each head and group, a number that is equal for the groups that the naming reads alike."""
        outputs, found = self.sample.wiring.outputs, []
        for head in range(len(self.groups)):
            values = [naming[self.entries(number)] for number, output in enumerate(outputs) if output.head == head]
            found.append(group_rows(np.column_stack(values))[1])
        return found

    def search_joined(self, joins: Sequence[Array], votes: Array, count: int, rng: np.random.Generator) -> Array:
        """The same search, far easier with the groups that have equal numbers in `joins` taken as one."""
        outputs = self.sample.wiring.outputs
        merged = [groups.joined(own) for groups, own in zip(self.groups, joins, strict=True)]
        table = NamingTable(self.sample, self.evidence, merged)
        entry_there = np.concatenate([table.starts[n] + joins[output.head] for n, output in enumerate(outputs)])
        votes_there = np.zeros((len(table), votes.shape[1]))
        np.add.at(votes_there, entry_there, votes)
        return table.search(votes_there, count, rng)[:, entry_there]

    def polish(self, namings: Array, votes: Array, rng: np.random.Generator) -> Array:
        """A greedy scan that looks at many examples for each entry."""
        namings = namings.copy()
        pulls = np.broadcast_to(_PULL_OF_ANSWER * votes, (len(namings), *votes.shape))
        self._scan(namings, pulls, np.full((len(namings), 1), 1e4), _EXAMPLES_FOR_A_LAST_STEP, rng)
        return namings

    def _grow(self, pulls: Array, sharpness: Array, rng: np.random.Generator) -> Array:
        """Next comes the entry that shares most examples with those named, so each is named by its surroundings."""
        rows = np.arange(len(pulls))
        namings = np.tile(self.sizes, (len(pulls), 1))  # one past the last value: not named yet
        is_answered, near = pulls.any(2), np.zeros(namings.shape)
        for _ in range(len(self)):
            urge = near * rng.uniform(0.6, 1, near.shape) + 0.05 * rng.random(near.shape) + 100 * is_answered
            entries = np.where(namings == self.sizes, urge, -1).argmax(1)
            self._step(namings, entries, pulls[rows, entries], sharpness, _EXAMPLES_FOR_A_STEP, rng)
            near += self._links[entries]
        return namings

    def _scan(self, namings: Array, pulls: Array, sharpness: Array, examples: int, rng: np.random.Generator) -> None:
        for entry in rng.permutation(len(self)):
            self._step(namings, np.full(len(namings), entry), pulls[:, entry], sharpness, examples, rng)

    def _step(
        self, namings: Array, entries: Array, pulls: Array, sharpness: Array, each: int, rng: np.random.Generator
    ) -> None:
        """Draw anew one entry of each naming, from evenly spaced examples of that entry."""
        check_time()
        rows = np.arange(len(namings))
        namings[rows, entries] = self.sizes[entries]
        each = min(each, int(self._uses[entries].max()))
        spaced = (np.arange(each) + rng.random((len(namings), 1))) / each * self._uses[entries, None]
        places = self._places[self._first_places[entries, None] + spaced.astype(int)].ravel()
        concepts, examples = np.divmod(places, len(self.sample))
        states = namings.ravel()[self.entry_of[:, examples] + np.repeat(rows * len(self), each)]
        beliefs = [self._beliefs[size].take(own, axis=1) for size, own in zip(self._sizes, states, strict=True)]
        own_ratios = np.ones((pulls.shape[1], len(places)), dtype=np.float32)
        for concept, ratios in enumerate(self.evidence.ratios(beliefs, examples)):
            np.copyto(own_ratios[: len(ratios)], ratios, where=concepts == concept)
        fits = np.log(_MISREAD + own_ratios).reshape(-1, len(namings), each).mean(2).T
        width = pulls.shape[1] + 1
        kin = np.bincount((namings + width * rows[:, None]).ravel(), self._kinship[entries].ravel(), len(rows) * width)
        scores = fits + pulls + _PULL_OF_LIKE_INPUTS * kin.reshape(-1, width)[:, :-1]
        drawn = sharpness * scores + rng.gumbel(size=scores.shape)
        namings[rows, entries] = np.where(self._is_value[entries], drawn, -np.inf).argmax(1)

    @cached_property
    def _sizes(self) -> tuple[int, ...]:
        return self.sample.wiring.concepts.sizes

    @cached_property
    def _is_value(self) -> Array:
        return np.arange(self.sizes.max()) < self.sizes[:, None]

    @cached_property
    def _first_places(self) -> Array:
        return np.asarray(self._uses.cumsum() - self._uses)

    @cached_property
    def _beliefs(self) -> dict[int, Array]:
        """For each number of values, a column for each value and an even one for an entry that is not named."""
        return {size: np.hstack([np.eye(size), np.full((size, 1), 1 / size)], dtype="f4") for size in set(self._sizes)}

    @cached_property
    def _links(self) -> Array:
        """At [a, b], how often an example of entry b also has entry a."""
        members = np.zeros((len(self.sample), len(self)), dtype=np.float32)
        members[self._places % len(self.sample), self.entry_of.ravel()[self._places]] = 1
        return np.asarray(members.T @ members / self._uses / max(1, len(self.entry_of) - 1))

    @cached_property
    def _kinship(self) -> Array:
        """The ties between two groups beyond those of a random graph, as in modularity."""
        same_output = self.output_of[:, None] == self.output_of
        degrees = self._edges.sum(1) * same_output
        kinship = self.ties - degrees / degrees.sum(1, keepdims=True)
        np.fill_diagonal(kinship, 0)
        return np.asarray(kinship)

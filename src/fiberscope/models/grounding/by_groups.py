"""The learner for heads with few values: group the inputs, name the groups, and then correct single inputs."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
from sklearn.preprocessing import normalize

from fiberscope.models.grounding.borders import Borders
from fiberscope.models.grounding.contexts import purify
from fiberscope.models.grounding.groups import Groups, find_groups, nearest_neighbours, neighbour_graph
from fiberscope.models.grounding.inputs import Wiring
from fiberscope.models.grounding.namings import NamingTable
from fiberscope.models.grounding.population import Population
from fiberscope.models.grounding.readers import Basis, Beliefs, Ridge, refine, softmax
from fiberscope.models.grounding.sample import Answers, Place, Sample
from fiberscope.models.grounding.settling import Naming, Review, label_fit, likeliest
from fiberscope.models.likelihood.evidence import Evidence
from fiberscope.results.groundings import Obstacle
from fiberscope.util import log
from fiberscope.util.arrays import Array
from fiberscope.util.progress import announce

DIMENSIONS = 50

_GROUPS_FOR_A_VALUE = 2.5  # a value's inputs seldom form one group
_FEWEST_GROUPS = 12
_FEWEST_IN_A_GROUP = 10  # on average, after the groups have been split
_MOST_ENTRIES = 400
_MOST_CELLS = 64

# The first search, and the one that looks for rivals, have more samplers than that after a surprising answer.
_WIDE_SEARCH, _QUICK_SEARCH = 64, 24
_FEWEST_SAMPLERS = 12
_FULL_SEARCH_UP_TO = 20_000  # entries times edges of the diagrams; above that, fewer samplers run
_POLISHED = 4
_REGROUP_AFTER = 0.1  # a gain in label accuracy, which means that the groups were shaped by a poor naming

_PENALTY = 0.1
_SHARPNESS = 9.0  # of the reader: the logit that separates a clear score of 1 from one of 0
_ROUNDS = 8

_MISSES_BEFORE_SPLITTING = 3
_MOST_SPLITS = 2
_PATIENCE = 20  # answers, besides two for each entry
_MOST_POPULAR = 1.5  # how often an input is a neighbour, beside the average; more says nothing more
_MOST_TRIES = 4  # questions about one group


def group_counts(wiring: Wiring) -> list[int]:
    return [max(_FEWEST_GROUPS, math.ceil(_GROUPS_FOR_A_VALUE * head.size)) for head in wiring.architecture.heads]


def can_be_grouped(wiring: Wiring) -> bool:
    """Not joint heads either, where an answer about one concept would serve for one combination of the others only."""
    if wiring.architecture.is_joint and len(wiring.outputs) > 1:
        return False
    if any(head.size > _MOST_CELLS for head in wiring.architecture.heads):
        return False
    counts = group_counts(wiring)
    return sum(counts[output.head] for output in wiring.outputs) <= _MOST_ENTRIES


class ByGroups:
    def __init__(
        self,
        sample: Sample,
        evidence: Evidence,
        frequencies: Sequence[Array | None],
        seed: int,
        earlier: Mapping[str, Array] | None,
    ) -> None:
        self._sample, self._evidence, self._frequencies, self._seed = sample, evidence, frequencies, seed
        self._answers: Answers = {}
        self._rng = np.random.default_rng(seed)
        heads = range(len(sample.points))
        if earlier:
            self._neighbours = [earlier[f"neighbours_{head}"] for head in heads]
            groups = [Groups(*(earlier[f"{name}_{head}"] for name in Groups._fields)) for head in heads]
            self._answers = {(example, concept): value for example, concept, value in earlier["learnt"].tolist()}
            self._shaped_at, self._splits = float(earlier["shaped_at"]), int(earlier["splits"])
            self._table = NamingTable(sample, evidence, groups)
            self._keep(earlier["namings"])
        else:
            announce("finding like inputs")
            self._neighbours = list(map(nearest_neighbours, sample.points))
            self._shaped_at, self._splits = -1.0, 0
            self._group(self._from_company(), None)
            self._regroup()

    def as_arrays(self) -> dict[str, Array]:
        learnt = np.array([(*place, value) for place, value in self._answers.items()], dtype=int).reshape(-1, 3)
        arrays = {"namings": self._population.namings, "learnt": learnt}
        arrays |= {"shaped_at": np.array(self._shaped_at), "splits": np.array(self._splits)}
        for head, groups in enumerate(self._table.groups):
            arrays[f"neighbours_{head}"] = self._neighbours[head]
            arrays |= {f"{name}_{head}": array for name, array in groups._asdict().items()}
        return arrays

    def round_size(self) -> int:
        return 1 if self._population.is_disputed else 4 + len(self._answers) // 8

    def learn(self, answers: Answers) -> None:
        if answers == self._answers:
            return
        before, self._answers = self._population, dict(answers)
        self._rng = np.random.default_rng([self._seed, len(answers)])
        self._keep(before.namings)
        news = self._population.votes - before.votes
        if np.abs(news).sum() > news[np.arange(len(news)), before.best].sum():  # the best naming did not expect it
            self._search(_QUICK_SEARCH)
        if before.is_disputed and not self._population.is_disputed:
            self._search(_WIDE_SEARCH)
        if self._population.accuracies[0] > self._shaped_at + _REGROUP_AFTER:
            self._regroup()
        if self._needs_finer_groups():
            self._splits += 1
            self._regroup()

    def questions(self, most: int) -> list[Place]:
        places = list(map(self._typical, islice(self._population.worth_asking(self._trust()), most)))
        if len(places) == most:
            return places
        if "labels_do_not_fit" in self.review().obstacles:  # answers may lead the search to a naming that it missed
            unasked = np.flatnonzero(self._trust() * ~self._population.votes.any(1))
            more = list(map(self._typical, unasked[np.argsort(-self._table.shares[unasked])][:most]))
        else:
            more = self._borders.checks(np.random.default_rng([self._seed, len(self._answers)]))
        return list(dict.fromkeys(places + more))[:most]

    def asking_helps(self) -> bool:
        if len(self._answers) > 2 * len(self._table) + _PATIENCE:
            return False
        return self._population.is_disputed or self.review().obstacles[:1] != ["values_overlap"]

    def review(self) -> Review:
        return self._review

    @cached_property
    def _review(self) -> Review:
        announce("reading every input")
        sample, population, beliefs, borders = self._sample, self._population, self._beliefs, self._borders
        found: dict[Obstacle, object] = {
            "labels_do_not_fit": not label_fit(sample, self._evidence, likeliest(beliefs.readings)).is_clear,
            "values_overlap": borders.overlap,
            "rivals": population.rivals,
            "unnamed": population.unnamed.any(),
            "unconfirmed": any(borders.lacking),
        }
        ridges = [self._ridges[output.head] for output in sample.wiring.outputs]
        chosen, *rivals = (
            Naming(float(population.accuracies[number]), self._table.by_item(population.namings[number]))
            for number in (0, *population.rivals)
        )
        return Review(
            beliefs,
            borders.errors,
            self._table.by_item(population.agreement),
            [obstacle for obstacle, holds in found.items() if holds],
            chosen,
            rivals,
            self._bases,
            [_SHARPNESS * ridge.coefficients(own) for ridge, own in zip(ridges, beliefs.posteriors, strict=True)],
        )

    def _group(self, profiles: Sequence[Array | None], values: Sequence[Array] | None) -> None:
        """New groups, and a search on them that also starts from these values of the items."""
        announce("grouping like inputs")
        groups = []
        for neighbours, own, count in zip(self._neighbours, profiles, group_counts(self._sample.wiring), strict=True):
            groups.append(find_groups(neighbour_graph(neighbours, own), count << self._splits, self._rng))
        self._table = table = NamingTable(self._sample, self._evidence, groups)
        self._keep(table.by_entry(values).argmax(1)[None] if values else np.zeros((1, len(table)), dtype=int))
        self._search(_WIDE_SEARCH)

    def _from_company(self) -> Sequence[Array | None]:
        counts = group_counts(self._sample.wiring)
        first = [
            find_groups(neighbour_graph(own), count, self._rng)
            for own, count in zip(self._neighbours, counts, strict=True)
        ]
        members = purify(self._sample, self._evidence.kinds, [own.group_of for own in first], self._read)
        return [None for _ in first] if members is None else [normalize(np.sqrt(own.T)) for own in members]

    def _read(self, head: int, beliefs: Array) -> Array:
        return self._ridges[head].left_out(beliefs)

    def _regroup(self) -> None:
        """Cut the edges between inputs about which the labels say different things.

        What the labels say of an input is the same, up to names, under every naming that fits and merges no values.
        """
        beliefs, outputs = self._beliefs, self._sample.wiring.outputs
        said = [normalize(softmax(logs).T) for logs in beliefs.from_labels]
        profiles = [
            normalize(np.hstack([own for own, output in zip(said, outputs, strict=True) if output.head == head]))
            for head in range(len(self._neighbours))
        ]
        self._group(profiles, beliefs.posteriors)
        self._shaped_at = float(self._population.accuracies[0])

    def _needs_finer_groups(self) -> bool:
        """Every group has its answer, but the groups seem mixed in ways that the labels cannot repair."""
        if self._population.is_disputed or not self._population.is_open.any():
            return False
        pairs = zip(self._table.groups, self._sample.points, strict=True)
        has_room = all(len(items) >= 2 * _FEWEST_IN_A_GROUP * len(groups.ties) for groups, items in pairs)
        if not has_room or self._splits == _MOST_SPLITS or 2 * len(self._table) > _MOST_ENTRIES:
            return False
        is_mixed = self._borders.overlap or (self._borders.misses >= _MISSES_BEFORE_SPLITTING and not self._splits)
        return is_mixed and "labels_do_not_fit" not in self._review.obstacles

    def _search(self, samplers: int) -> None:
        announce("looking for namings that fit the labels")
        table, votes, rng = self._table, self._population.votes, self._rng
        affordable = samplers * _FULL_SEARCH_UP_TO // max(_FULL_SEARCH_UP_TO, len(table) * self._evidence.edges)
        samplers = max(affordable, _FEWEST_SAMPLERS)
        heads = self._sample.wiring.architecture.heads
        closest = [groups.closest_joins(head.size) for groups, head in zip(table.groups, heads, strict=True)]
        self._add(table.search(votes, samplers, rng), table.search_joined(closest, votes, samplers, rng))
        # If a naming tells the values apart but misnames them, the truth is one of its relabelings.
        self._add(table.search_joined(table.joins(self._population.most_telling), votes, samplers, rng))
        self._add(table.polish(self._population.namings[:_POLISHED], votes, rng))
        log.note(
            f"{len(table)} entries named; the best naming explains {self._population.accuracies[0]:.1%} of the labels"
        )

    def _add(self, *namings: Array) -> None:
        self._keep(np.concatenate([self._population.namings, *namings]))

    def _keep(self, namings: Array) -> None:
        votes = self._table.by_entry(self._sample.votes(self._answers))
        self._population = Population(self._table, namings, votes, self._frequencies)
        for outdated in ("_beliefs", "_borders", "_review"):
            vars(self).pop(outdated, None)

    @cached_property
    def _borders(self) -> Borders:
        return Borders(self._population, self._neighbours, self._beliefs, self._answers)

    @cached_property
    def _bases(self) -> list[Basis]:
        return [Basis.around(points, np.random.default_rng(self._seed)) for points in self._sample.points]

    @cached_property
    def _ridges(self) -> list[Ridge]:
        return [Ridge(basis(points), _PENALTY) for basis, points in zip(self._bases, self._sample.points, strict=True)]

    @cached_property
    def _beliefs(self) -> Beliefs:
        outputs = self._sample.wiring.outputs

        def read(posteriors: list[Array]) -> list[Array]:
            return [_SHARPNESS * self._read(o.head, own) for o, own in zip(outputs, posteriors, strict=True)]

        values = self._table.by_item(self._population.best)
        named = [np.eye(output.size, dtype=np.float32)[:, own] for output, own in zip(outputs, values, strict=True)]
        return refine(self._sample, self._evidence, read(named), self._sample.votes(self._answers), read, _ROUNDS)

    def _trust(self) -> Array:
        """How well an answer for each entry's typical input would speak for the whole entry."""
        table = self._table
        entries = [table.entry_of[concept, example] for example, concept in self._answers]
        tries = np.bincount(np.array(entries, dtype=int), minlength=len(table))
        members = np.concatenate([np.bincount(table.groups[o.head].group_of) for o in self._sample.wiring.outputs])
        return np.asarray((table.ties.diagonal() + 0.01) ** 2 * (tries < np.minimum(members, _MOST_TRIES)))

    def _typical(self, entry: int) -> Place:
        """An input near its group's centre whose labels fit. A stray can lie there too, but is nobody's neighbour."""
        sample, table, output = self._sample, self._table, self._table.output_of[entry]
        head, _, concepts = sample.wiring.outputs[output]
        groups = table.groups[head]
        is_member = groups.group_of == entry - table.starts[output]
        misfits = [1 - table.fits(self._population.best)[None]] * len(sample.wiring.concepts)
        oddness = groups.off_centre + sample.total(output, misfits)[0] / sample.uses[head]
        neighbours = self._neighbours[head]
        chosen_by = np.bincount(neighbours[is_member].ravel(), minlength=len(neighbours)) / neighbours.shape[1]
        oddness -= is_member[neighbours].mean(1) + np.minimum(chosen_by, _MOST_POPULAR)
        is_member[[sample.items_of[concept][example] for example, concept in self._answers if concept in concepts]] = 0
        return sample.place_of(output, int(np.where(is_member, oddness, np.inf).argmin()))

"""The engine for joint heads: each observed state chooses its image in its own fiber, freely."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain, islice

import numpy as np

from fiberscope.engines.answers import Ambiguity, Claims, Deduction, Sampler
from fiberscope.engines.by_state import ByState
from fiberscope.engines.engine import Engine, Witness
from fiberscope.engines.joint.fibers import Fibers, one_hot
from fiberscope.logic.diagrams import paths
from fiberscope.logic.expressions.algebra import accepts, every, has_values
from fiberscope.logic.expressions.evaluate import evaluate, holds
from fiberscope.logic.expressions.operators import SKIPPED
from fiberscope.logic.region import Region, State
from fiberscope.results.numbers import Count, Product
from fiberscope.task.maps.map import MOST_TABULATED
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.support import Support
from fiberscope.task.task import Task
from fiberscope.util.arrays import INT64_SAFE, Array, as_bits, as_rows, positions_in
from fiberscope.util.clock import check_time

_SHORTCUTS_PER_PART = 4
_HISTOGRAM_ENTRIES = 8_000_000


class WholeStateEngine(Engine):
    """What does not depend on how the fibers are found."""

    parts: list[Fibers] | None = None  # if diagrams hold them all

    @cached_property
    def _annotated(self) -> dict[tuple[int, ...], tuple[int, ...]]:
        return {entry.state: entry.concepts for entry in self.support.annotations}

    def simplest(self) -> Iterator[Relabeling]:
        from fiberscope.engines.joint.listing import simplest_by_state

        return simplest_by_state(self)

    def sampler(self) -> Sampler:
        from fiberscope.engines.joint.sampling import sampler_by_state

        return sampler_by_state(self)

    def ambiguity(self, seed: int) -> Ambiguity:
        from fiberscope.engines.joint.ambiguity import AmbiguityByState

        return AmbiguityByState(self)

    def deduce(self, claims: Claims) -> Deduction | None:
        """Beside the claims, the states that have no other image are known."""
        known = {claim.cell: claim.image for claim in claims(0, 0) or ()}
        support = self.support.as_list(MOST_TABULATED)
        if support.is_listed:
            is_alone = cache(lambda images: len(list(islice(images, 2))) == 1)
            cells = map(tuple, support.rows[:, self.task.architecture.heads[0].slots[0]].tolist())
            for cell, images in zip(cells, self.images(support.rows), strict=True):
                if is_alone(images):
                    known.setdefault(cell, cell)
        return Deduction([0], [known])

    def keeps_apart(self, moves: Mapping[State, State]) -> bool:
        """Whether these moves merge no states that the model must tell apart."""
        return True

    def _unannotated(self, rows: Array) -> Array:
        return rows[positions_in(self.support.annotated_rows, rows) < 0]

    def free_cells(self) -> Count:
        if self.support.lengths:
            return Count.exactly(Product.of_powers(self.support.free_states(self.task.architecture.heads[0])))
        sizes = self.task.concepts.sizes
        states = math.prod(sizes)
        upper, lower = (Product.of_powers((size, states - seen) for size in sizes) for seen in self.support.size_bounds)
        return Count(lower, upper)

    def images(self, rows: Array) -> Iterator[Region]:
        """For each observed state, the states that it may be read as."""
        return self._regions(rows, self._annotated)

    def image_counts(self, rows: Array) -> list[int]:
        size = cache(Region.size)
        return list(map(size, self.images(rows)))

    def fibers_of(self, rows: Array) -> Iterator[Region]:
        """The same, were the states not annotated."""
        return self._regions(rows, {})

    def _regions(self, rows: Array, annotated: Mapping[tuple[int, ...], tuple[int, ...]]) -> Iterator[Region]:
        targets, sizes = self.task.targets, self.task.concepts.sizes
        columns = evaluate(targets, rows)
        for number, state in enumerate(map(tuple, rows.tolist())):
            label = tuple(column.at(number) for column in columns)
            pins = tuple((concept, state[concept]) for concept in annotated.get(state, ()))
            if (label, pins) not in self._images:
                self._images[label, pins] = Region(
                    every([*map(accepts, label, targets), has_values(dict(pins), sizes)]), sizes
                )
            yield self._images[label, pins]

    @cached_property
    def _images(self) -> dict[object, Region]:
        return {}

    def _witness(self, state: Sequence[int], image: Sequence[int]) -> Witness:
        return Witness(Relabeling.of_states(self.task.architecture, [(state, image)]), np.array(state, dtype=np.int32))

    def _is_saturated(self, concept: int) -> bool:
        """Whether each observed value is known to be confusable with every other."""
        size = self.task.concepts.sizes[concept]
        return all(bits.bit_count() == size for bits in self.confusions[concept].readings.values())

    def _can_learn_no_more(self, concepts: Iterable[int]) -> bool:
        """Whether each of these is supervised, and so never confused, or is saturated."""
        return all(map(self._is_saturated, set(concepts).difference(self.task.supervised_concepts)))

    def _record_observed_values(self) -> None:
        for confusion, taken in zip(self.confusions, self.support.values_taken(), strict=True):
            for value in np.flatnonzero(taken).tolist():
                confusion.add(value, 0)
            confusion.values_known = True


class JointEngine(WholeStateEngine):
    method = "fibers"
    parts: list[Fibers]

    def __init__(self, task: Task, support: Support, parts: list[Fibers]) -> None:
        super().__init__(task, support)
        self.parts = parts
        self._plain_rows = self._unannotated(support.rows)
        self._annotated_inside = self.support.annotated_rows[holds(support.condition, self.support.annotated_rows)]

    def count(self) -> None:
        powers: list[tuple[int, int]] = []
        for part, states, sizes in zip(self.parts, self._unannotated_states, self._annotated_sizes, strict=True):
            powers += [(part.sizes[fiber], number) for fiber, number in states.items()]
            powers += Counter(sizes.tolist()).items()
        self.exactly(Product.of_powers(powers))

    def shortcuts(self) -> Iterator[Witness]:
        for part, states, sizes in zip(self.parts, self._unannotated_states, self._annotated_sizes, strict=True):
            roomy = np.array([size > 1 and states[fiber] > 0 for fiber, size in enumerate(part.sizes)])
            examples = self._unannotated(self.support.examples)
            examples = examples[roomy[part.of(examples)]]
            # Spread over the rows, since neighbours tend to be alike.
            spread = examples[:: max(1, len(examples) // _SHORTCUTS_PER_PART)].tolist()
            seeds = chain(spread, self._states_in(part, roomy), self.support.annotated_rows[sizes > 1].tolist())
            found = (self._move(part, state, turn) for turn, state in enumerate(seeds))
            yield from islice(found, min(_SHORTCUTS_PER_PART, max(len(spread), 1)))

    def find_confusions(self) -> None:
        self._record_observed_values()
        for number, part in enumerate(self.parts):
            fibers = [fiber for fiber, states in self._unannotated_states[number].items() if states]
            widest = max(part.diagram.size, part.observed.size, len(part.sizes), *self.task.concepts.sizes)
            at_once = max(1, _HISTOGRAM_ENTRIES // widest)
            # A spread of fibers first, so that a time-out has already seen most confusions.
            batches = -(-len(fibers) // at_once)
            for start in range(batches):
                self._confuse_within(number, fibers[start::batches])
                if self._can_learn_no_more(part.concepts):
                    break
            for (state, concepts), fiber in zip(
                self._annotated.items(), part.of(self.support.annotated_rows), strict=True
            ):
                pinned = part.pinned(state, concepts)
                if len(pinned) < len(part.concepts):
                    masks = paths.values_on_paths(part.diagram, np.arange(len(part.sizes)) == fiber, pinned)
                    for concept in set(part.concepts) - set(pinned):
                        mask = masks.get(concept, np.ones(self.task.concepts.sizes[concept]))
                        self.confusions[concept].add(state[concept], as_bits(np.flatnonzero(mask)))
            for concept in part.concepts:
                self.confusions[concept].complete = True

    def by_state(self) -> ByState:
        from fiberscope.engines.joint.annotating import IndependentStates

        return IndependentStates(self, self.parts)

    def varied_shortcuts(self, most: int) -> Iterator[Relabeling]:
        """For the states with most images, the nearest other one in each part."""
        rows = self.support.examples
        pinned = self.pinned_on(rows)
        sizes = (np.minimum(part.sizes_given(rows, pinned), INT64_SAFE) for part in self.parts)
        room = np.log2(np.array(list(sizes), dtype=float))
        widest = (-room.sum(axis=0)).argsort(kind="stable")[:most]
        for part, own in zip(self.parts, room, strict=True):
            chosen = widest[own[widest] > 0]
            images = part.nearest_others(rows[chosen], pinned[chosen])[0]
            for move in zip(rows[chosen].tolist(), images.tolist(), strict=True):
                yield Relabeling.of_states(self.task.architecture, [move])

    def image_counts(self, rows: Array) -> list[int]:
        pinned = self.pinned_on(rows)
        return list(map(math.prod, zip(*(part.sizes_given(rows, pinned).tolist() for part in self.parts), strict=True)))

    @cached_property
    def _annotated_sizes(self) -> list[Array]:
        """For each part, the images that each annotated state has left."""
        rows = self.support.annotated_rows
        pinned = self.pinned_on(rows)
        return [part.sizes_given(rows, pinned) for part in self.parts]

    @cached_property
    def _inside(self) -> list[dict[int, int]]:
        return [{} if self.support.is_listed else part.observed_sizes() for part in self.parts]

    @cached_property
    def _elsewhere(self) -> list[int]:
        """For each part, the assignments to all other concepts that meet the support's condition."""
        totals = [sum(sizes.values()) for sizes in self._inside]
        everything = math.prod(totals)
        return [total and everything // total for total in totals]

    @cached_property
    def _unannotated_states(self) -> list[Counter[int]]:
        """For each part and fiber, the observed states in it that have no annotation."""
        counts = []
        for part, inside, elsewhere in zip(self.parts, self._inside, self._elsewhere, strict=True):
            states = Counter({fiber: size * elsewhere for fiber, size in inside.items()})
            states.update(part.of(self._plain_rows).tolist())
            states.subtract(part.of(self._annotated_inside).tolist())
            counts.append(states)
        return counts

    def _states_in(self, part: Fibers, fibers: Array) -> Iterator[list[int]]:
        """Unannotated states that meet the support's condition and lie in one of these fibers."""
        if self.support.is_listed:
            return
        goals = np.array([fiber is not SKIPPED and fibers[fiber] for fiber in part.observed.values])
        sizes = self.task.concepts.sizes
        for path in paths.each_path(part.observed, goals):
            region = Region(every([self.support.condition, has_values(path, sizes)]), sizes)
            yield from (
                list(state) for state in islice(region, len(self._annotated) + 1) if state not in self._annotated
            )

    def _move(self, part: Fibers, state: Sequence[int], turn: int) -> Witness:
        """Read the state as a near one in its fiber. Each turn starts by changing another concept."""
        pinned, sizes = part.pinned(state, self._annotated.get(tuple(state), ())), self.task.concepts.sizes
        loose = [concept for concept in part.concepts if concept not in pinned and sizes[concept] > 1]
        fiber = int(part.of(as_rows([state], len(state)))[0])
        costs = {}
        for concept in part.diagram.variables:
            is_own = np.arange(sizes[concept]) == state[concept]
            costs[concept] = np.where(is_own, 0.0, np.inf if concept in pinned else 1.0)
        for concept in np.roll(loose, -turn).tolist():
            check_time()
            changes: dict[int, int] | None = {concept: (state[concept] + 1) % sizes[concept]}
            if concept in costs:
                must_change = np.where(costs[concept] == 0, np.inf, 1.0)
                changes = paths.nearest_path(part.diagram, fiber, costs | {concept: must_change})
            if changes:
                return self._witness(state, [changes.get(place, value) for place, value in enumerate(state)])
        raise AssertionError("a fiber with several states has no second state")

    def _confuse_within(self, number: int, fibers: list[int]) -> None:
        """A value is read as another when a fiber has an unannotated observed state with it, and a state with that."""
        part = self.parts[number]
        _, images = paths.histograms(part.diagram, one_hot(part.diagram.values, fibers))
        totals, by_value = paths.histograms(part.observed, one_hot(part.observed.values, fibers))
        column_of = np.full(len(part.sizes), len(fibers))
        column_of[fibers] = np.arange(len(fibers))
        tallies = [
            (rows, column_of[part.of(rows)], sign)
            for rows, sign in ((self._plain_rows, 1), (self._annotated_inside, -1))
        ]
        for concept in set(part.concepts) - set(part.supervised):
            check_time()
            size = self.task.concepts.sizes[concept]
            others = self._elsewhere[number] * part.ways_besides([*part.observed.variables, concept])
            observed = np.zeros((size, len(fibers) + 1))
            observed[:, :-1] = by_value.get(concept, totals) * min(others, paths.SATURATED)
            for rows, columns, sign in tallies:
                np.add.at(observed, (rows[:, concept], columns), sign)
            reached = images[concept] > 0 if concept in images else np.ones((size, len(fibers)), dtype=bool)
            for value, in_fiber in enumerate(observed[:, :-1] > 0):
                if in_fiber.any():
                    self.confusions[concept].add(value, as_bits(np.flatnonzero(reached[:, in_fiber].any(axis=1))))

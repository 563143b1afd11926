"""A model with joint heads, explained by what each output does, with exceptions for the states that prove to be one."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from fiberscope.logic.expressions.evaluate import group_by
from fiberscope.models.diagnosis.chance import STEADY, exceeds, is_settled
from fiberscope.models.diagnosis.columns import group_states, positions_among, take_rows
from fiberscope.models.diagnosis.explaining.by_concept import Behaviour
from fiberscope.models.diagnosis.explaining.by_head import status_of
from fiberscope.models.diagnosis.explaining.explanation import MOST_LISTED_VALUES, Explanation
from fiberscope.models.diagnosis.explaining.misreadings import Misreadings, Pools
from fiberscope.models.diagnosis.sample import has_joint_heads, observed_states, same_labels
from fiberscope.results.diagnoses import CellEvidence
from fiberscope.task.concepts import BLANK, Concepts
from fiberscope.task.heads import Architecture, declare_heads, whole_states
from fiberscope.task.maps.map import Map, Shown
from fiberscope.task.relabeling import Relabeling, Values
from fiberscope.task.values import shown
from fiberscope.util.arrays import Array, clashing_pairs
from fiberscope.util.errors import TaskError

# What holds on so many states without an exception is taken to hold on the others. A pattern that fails on a tenth
# of all states gets this far about once in 1,000 tries.
ENOUGH_STATES = 64
_MOST_TABULATED_VALUES = 1 << 21
_ROWS_FOR_A_RIVAL = 1000


class StateFit(Explanation):
    def __init__(self, pools: Pools, behaviours: Sequence[Behaviour], kinds: Array, plain: Misreadings, noise: float):
        """`kinds` numbers the label of each row of the sample, and `plain` tests the identity."""
        self.sample = sample = pools.sample
        self.architecture = whole_states(sample.task.concepts)
        self._noise, self._behaviours = noise, behaviours
        self._named = {k: behaviour for k, behaviour in enumerate(behaviours) if behaviour.is_named_fault}
        self._expected, self._misreadings = sample.true, plain
        if self._named:
            self._expected = self._by_concept(sample.true, kinds)
            self._misreadings = Misreadings(pools, self._expected, noise)
        self.exceptions = self._make_exceptions()
        if len(self.exceptions):
            self._misreadings = Misreadings(pools, self._expected, noise)
        self.images = take_rows(self._expected, sample.first_rows)
        self.is_settled = is_settled(sample.state_sizes - self._misreadings.dissent, sample.state_sizes, noise)
        self.is_known = self.is_settled | self._misreadings.is_misread

    def _by_concept(self, true: Array, kinds: Array) -> Array:
        images = true.copy(order="F")
        for concept, behaviour in self._named.items():
            values, padding = behaviour.on(true, kinds), len(self.sample.task.concepts[concept].real_values)
            images[:, concept] = np.where((values == BLANK) | (true[:, concept] == padding), true[:, concept], values)
        return images

    def _make_exceptions(self) -> Array:
        """A state that is misread beyond noise gets the values that are steady there."""
        sample, states = self.sample, np.flatnonzero(self._misreadings.is_misread)
        if not len(states):
            return states
        rows = np.flatnonzero(self._misreadings.is_misread[sample.state_of])
        place, readings = np.searchsorted(states, sample.state_of[rows]), sample.commonest_readings(states)
        is_exception, self._expected = np.zeros(len(states), dtype=bool), self._expected.copy(order="F")
        for concept, reading in enumerate(readings.T):
            expected, is_read_so = self._expected[:, concept], sample.predicted[:, concept][rows] == reading[place]
            is_changed = np.bincount(place, is_read_so) > STEADY * sample.state_sizes[states]
            is_changed &= reading != expected[sample.first_rows[states]]
            expected[rows] = np.where(is_changed[place], reading[place], expected[rows])
            is_exception |= is_changed
        return np.asarray(states[is_exception])

    @property
    def expected(self) -> Array:
        return self._expected

    @property
    def misreadings(self) -> Misreadings:
        return self._misreadings

    def explains(self, behaviours: Sequence[Behaviour]) -> bool:
        """Without exceptions, the named faults are the map, whichever rows showed them."""
        if len(self.exceptions):
            return super().explains(behaviours)
        return all(behaviour.finding != "weak" for behaviour in behaviours) and not self.misreadings

    @cached_property
    def by_concept(self) -> Relabeling | None:
        """The map with a table for each concept, unless it has exceptions, or reports some concept twice."""
        if len(self.exceptions):
            return None
        return _by_concept_map(self.sample.task.concepts, self._behaviours)

    @cached_property
    def _observed(self) -> tuple[Array, Array]:
        """The observed states, or examples if they are too many, and their images. The rows' states come first."""
        sample, listed = self.sample, self.sample.training.support
        others = listed.examples[positions_among(sample.states, listed.examples, sample.sizes) < 0]
        others, observed = others.astype(sample.states.dtype), np.flatnonzero(sample.state_is_observed)
        images = self._by_concept(others, np.full(len(others), BLANK))
        return np.concatenate([sample.states[observed], others]), np.concatenate([self.images[observed], images])

    @cached_property
    def relabeling(self) -> Relabeling | None:
        sample = self.sample
        if not self._named and not self.is_known.any():
            return None
        if self.by_concept is not None and self._named:
            with suppress(TaskError):  # in the form of the declared heads, if they have one
                return Map(sample.task, Map.of(sample.task.concepts, self.by_concept)).relabeling
            return self.by_concept
        if not self._named and not len(self.exceptions):
            return Relabeling.identity(self.architecture)
        unobserved = ~sample.state_is_observed
        states = np.concatenate([self._observed[0], sample.states[unobserved]])
        images = np.concatenate([self._observed[1], self.images[unobserved]])
        moved = np.flatnonzero((states != images).any(axis=1))[: _MOST_TABULATED_VALUES // len(sample.sizes)]
        return Relabeling.of_states(self.architecture, zip(states[moved].tolist(), images[moved].tolist(), strict=True))

    @property
    def cell_counts(self) -> tuple[int, int, int]:
        return int((self.is_known & self.sample.state_is_observed).sum()), *self.sample.support.size_bounds

    def covers(self, states: Array) -> Array:
        return positions_among(self.sample.states[self.is_known], states, self.sample.sizes) >= 0

    @property
    def _is_general(self) -> bool:
        """Whether the outputs may be taken to behave alike on the states that no row shows."""
        if len(self.exceptions):
            return False
        is_all_known = all(behaviour.finding != "unknown" for behaviour in self._behaviours)
        return len(self.sample.states) >= ENOUGH_STATES or (is_all_known and not has_joint_heads(self.sample.task))

    def _refuted(self, states: Array, images: Array) -> Array:
        """Which of these observed states are read against a label or a concept label, or as a state that differs."""
        task, support = self.sample.task, self.sample.support
        is_changed = states != images
        refuted = ~same_labels(task.targets, states, images)
        places = positions_among(support.annotated_rows, states, self.sample.sizes)
        refuted[places >= 0] |= (is_changed[places >= 0] & support.annotated_cells[places[places >= 0]]).any(axis=1)
        if task.distinguished and len(states):
            image_of = group_states(images, self.sample.sizes)[1]
            _, clashing = clashing_pairs(image_of[:, None], group_by(task.distinguished, states))
            refuted |= np.isin(image_of, image_of[clashing]) & is_changed.any(axis=1)
        return np.asarray(refuted)

    @cached_property
    def _refuted_anywhere(self) -> tuple[Array, Array] | None:
        """If the outputs behave alike on every observed state."""
        states, images = self._observed
        for place in np.flatnonzero(self._refuted(states, images))[:1].tolist():
            return states[place], images[place]
        if self.by_concept is not None and not self.sample.training.support.is_listed:
            state = self.by_concept.find_refutation(self.sample.task, self.sample.support)[0]
            return None if state is None else (state, self.by_concept.apply(state[None])[0])
        return None

    def refutation(self) -> tuple[Array, Array] | None:
        """With few states, the rows of the refuting states themselves must bear the map out."""
        sample = self.sample
        if self._refuted_anywhere is None or self._is_general:
            return self._refuted_anywhere
        observed = np.flatnonzero(sample.state_is_observed)
        suspects = observed[self._refuted(sample.states[observed], self.images[observed])]
        borne_out = observed[2 * self._misreadings.dissent[observed] < sample.state_sizes[observed]]
        refuting = borne_out[self._refuted(sample.states[borne_out], self.images[borne_out])]
        if exceeds(sample.state_sizes[refuting].sum(), sample.state_sizes[suspects].sum(), self._noise):
            state = refuting[sample.state_sizes[refuting].argmax()]
            return sample.states[state], self.images[state]
        return None

    def admissible_map(self) -> Relabeling | None:
        sample = self.sample
        is_checked = sample.training.support.is_listed or self.by_concept is not None
        unshown = 1 - int(sample.state_weights.sum()) / sample.training_size
        reaches = unshown < self._noise or (is_checked and not len(self.exceptions))
        return self.relabeling if reaches and self._refuted_anywhere is None else None

    def cells(self) -> tuple[list[CellEvidence], int]:
        sample, concepts = self.sample, self.sample.task.concepts
        most, sizes, misreadings = MOST_LISTED_VALUES // len(concepts), sample.state_sizes, self._misreadings
        is_notable = misreadings.is_misread | (self.is_known & (self.images != sample.states).any(axis=1))
        listed = np.sort(np.lexsort((-sizes, ~is_notable))[:most])
        readings, agreeing = self._readings(listed)
        spelt = [list(map(shown, concept.values)) for concept in concepts]

        def values_of(state: Array) -> tuple[Shown, ...]:
            return tuple(map(list.__getitem__, spelt, state.tolist()))

        found = [
            CellEvidence(
                concepts=concepts.names,
                values=values_of(sample.states[state]),
                status=status_of(self.is_settled[state], misreadings.is_misread[state]),
                observed=bool(sample.state_is_observed[state]),
                votes=int(sizes[state]),
                read_as=values_of(reading),
                agreeing=int(count),
                also_read_as=self._rival(state, reading) if misreadings.is_misread[state] else None,
            )
            for state, reading, count in zip(listed.tolist(), readings, agreeing, strict=True)
        ]
        if (needed := observed_states(sample.support, most)) is not None:
            for values in needed[positions_among(sample.states, needed, sample.sizes) < 0][:most]:
                found.append(CellEvidence(concepts.names, values_of(values), "no_rows", observed=True))
        return found, len(sample.states) - len(listed)

    def _readings(self, states: Array) -> tuple[Array, Array]:
        """How each state is read, by its own rows where they go against the map, and how many rows agree in full."""
        sample, readings = self.sample, self.images[states]
        agreeing = np.bincount(sample.state_of[~self._misreadings.is_wrong], minlength=len(sample.states))[states]
        against = np.flatnonzero(2 * self._misreadings.dissent[states] >= sample.state_sizes[states])
        if len(against):
            readings[against] = sample.commonest_readings(states[against])
            rows = np.flatnonzero(np.isin(sample.state_of, states[against]))
            place = np.searchsorted(states, sample.state_of[rows])
            is_read_so = (sample.predicted[rows] == readings[place]).all(axis=1)
            agreeing[against] = np.bincount(place[is_read_so], minlength=len(states))[against]
        return readings, agreeing

    def _rival(self, state: int, reading: Array) -> tuple[Shown, ...] | None:
        rows = self.sample.predicted[np.flatnonzero(self.sample.state_of == state)[:_ROWS_FOR_A_RIVAL]]
        rows = rows[(rows != reading).any(axis=1)]
        if not len(rows):
            return None
        first, group = group_states(rows, self.sample.sizes)
        return self.sample.task.concepts.values_of(rows[first[np.bincount(group).argmax()]].tolist())


def _by_concept_map(concepts: Concepts, behaviours: Sequence[Behaviour]) -> Relabeling | None:
    sources = [behaviour.source for behaviour in behaviours]
    if None in sources or len(set(sources)) < len(sources):
        return None
    places = [sources.index(concept) for concept in range(len(concepts))]
    if not all(can_trade_places(concepts, concept, place) for concept, place in enumerate(places)):
        return None
    architecture, members = one_head_each(concepts)
    moves: list[dict[Values, Values]] = []
    for member in members:
        table = behaviours[places[member]].table.tolist()
        moves.append({(value,): (image,) for value, image in enumerate(table) if value != image})
    return Relabeling(architecture, tuple(moves), tuple(members.index(places[member]) for member in members))


def can_trade_places(concepts: Concepts, one: int, other: int) -> bool:
    """Whether `one_head_each` can report one concept in the place of the other."""
    are_free = not (concepts.lengths or concepts[one].known or concepts[other].known)
    return one == other or (are_free and concepts.sizes[one] == concepts.sizes[other])


def one_head_each(concepts: Concepts) -> tuple[Architecture, list[int]]:
    """Heads that read one concept each and may trade places if the task allows that, and the concept of each."""
    architecture = declare_heads("factorized" if concepts.lengths else "permuted", concepts)
    return architecture, [head.slots[0][0] for head in architecture.heads]

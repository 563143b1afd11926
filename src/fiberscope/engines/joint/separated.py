"""Joint heads that must keep some observed states apart: the states of a fiber compete for its images."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import islice, pairwise
from typing import TYPE_CHECKING

import numpy as np

from fiberscope.engines.answers import Ambiguity, Claims, Deduction, Sampler
from fiberscope.engines.by_state import ByState
from fiberscope.engines.engine import Witness
from fiberscope.engines.joint.engine import WholeStateEngine
from fiberscope.engines.joint.fibers import Fibers, split_into_fibers
from fiberscope.engines.learned_layer.colourings import Kind, colourings, loose_bounds
from fiberscope.logic.expressions.algebra import every, has_values, negation, some
from fiberscope.logic.expressions.evaluate import evaluate, group_by, holds
from fiberscope.logic.region import Region, State
from fiberscope.results.numbers import Count, Product
from fiberscope.task.maps.map import MOST_TABULATED
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import Array, as_bits, as_rows, distinct_rows
from fiberscope.util.clock import check_time
from fiberscope.util.errors import GIVE_ROWS, TooLarge

if TYPE_CHECKING:
    from fiberscope.engines.per_head.engine import TableEngine

_MOST_SHORTCUTS = 4
_MOST_SEARCHED_STATES = 128
_MOST_SHAPES = 200_000


@dataclass
class _Fiber:
    """Its listed states, by kind: those without annotation, those that annotations hold in place, and the rest."""

    size: int
    inside: int  # the other observed states, which meet the support's condition
    loose: Counter[int] = field(default_factory=Counter)
    held: Counter[int] = field(default_factory=Counter)
    partial: Counter[int] = field(default_factory=Counter)


class SeparatedEngine(WholeStateEngine):
    """`plain` is the engine for the same task with no states kept apart."""

    method = "fibers that are shared out"

    def __init__(self, plain: WholeStateEngine) -> None:
        super().__init__(plain.task, plain.support)
        self._plain = plain
        self._kinds: dict[State, object] = {}

    def count(self) -> None:
        shapes = Counter(self._shapes)
        counts = []
        for fiber, inside in self._listed_fibers():
            check_time()
            shapes[fiber.size, inside] -= 1
            # An annotation in part leaves at least as many maps as a whole one, and no more than none.
            fewest = self._ways(fiber, fiber.loose, fiber.held + fiber.partial)
            most = self._ways(fiber, fiber.loose + fiber.partial, fiber.held) if fiber.partial else fewest
            counts.append((Count(fewest.lower, most.upper), 1))
        for (size, inside), times in (+shapes).items():
            check_time()
            counts.append((self._ways(_Fiber(size, inside), Counter(), Counter()), times))
        lower, upper = (Product.of_all((getattr(c, end), times) for c, times in counts) for end in ("lower", "upper"))
        self.narrow(Count(lower, upper))

    def shortcuts(self) -> Iterator[Witness]:
        near = [witness.relabeling.state_moves() for witness in self._plain.shortcuts()]
        seeds = [state for moves in near for state in moves]
        found = list(filter(self.keeps_apart, near)) or list(islice(self.moves_of(seeds), _MOST_SHORTCUTS))
        if seeds and not found:
            self.count()
        if seeds and not found and not self.on_support.is_one:
            found = list(islice(self.moves_of(self.support.states()), 1))
        for moves in found:
            yield Witness(Relabeling.of_states(self.task.architecture, moves.items()))

    def find_confusions(self) -> None:
        if not self._annotated:  # any two states of a fiber can then change places
            self.confusions[:] = self._plain.confusions
            self._plain.find_confusions()
            return
        self._record_observed_values()
        rows = self._unannotated(self.support.examples)
        groups: dict[tuple[Region, object], list[State]] = defaultdict(list)
        for state, images in zip(map(tuple, rows.tolist()), self.images(rows), strict=True):
            groups[images, None if self.task.one_to_one else self.kind_of(state)].append(state)
        sizes, pinned = self.task.concepts.sizes, self.support.annotated_rows
        for (images, kind), states in groups.items():
            if self._can_learn_no_more(range(len(sizes))):
                break
            inside = map(tuple, pinned[holds(images.condition, pinned)].tolist())
            taken = some(has_values(dict(enumerate(state)), sizes) for state in inside if self.kind_of(state) != kind)
            reached = Region(every([images.condition, negation(taken)]), sizes).values_taken()
            for confusion, values, mask in zip(self.confusions, zip(*states, strict=True), reached, strict=True):
                for value in set(values):
                    confusion.add(value, as_bits(np.flatnonzero(mask)))
        saw_all = self.support.is_listed and all(map(self.is_held, self._annotated))
        for concept, confusion in enumerate(self.confusions):
            confusion.complete = saw_all or concept in self.task.supervised_concepts or self._is_saturated(concept)

    def sampler(self) -> Sampler:
        from fiberscope.engines.joint.sampling import separating_sampler

        return separating_sampler(self)

    def ambiguity(self, seed: int) -> Ambiguity:
        from fiberscope.engines.joint.drawn_ambiguity import DrawnAmbiguity
        from fiberscope.engines.per_head.ambiguity import AmbiguityByTable

        if not self._annotated and not self.task.has_label_sets:
            # Permuting a fiber after an admissible map gives another, so each state is uniform over its fiber.
            return super().ambiguity(seed)
        if self.task.architecture.heads[0].size <= _MOST_SEARCHED_STATES:
            return AmbiguityByTable(self._as_table(), self.sampler, seed)
        sampler = self.sampler()
        return DrawnAmbiguity(self.task, self.support.as_list(MOST_TABULATED).rows, sampler, seed)

    def deduce(self, claims: Claims) -> Deduction | None:
        if self.task.architecture.heads[0].size <= _MOST_SEARCHED_STATES:
            return self._as_table().deduce(claims)  # images that are taken rule out others
        return super().deduce(claims)

    def by_state(self) -> ByState | None:
        from fiberscope.engines.joint.annotating import CompetingStates

        return CompetingStates(self, self._sizes_of) if all(map(self.is_held, self._annotated)) else None

    def varied_shortcuts(self, most: int) -> Iterator[Relabeling]:
        for moves in islice(self.moves_of(map(tuple, self.support.examples.tolist())), most):
            yield Relabeling.of_states(self.task.architecture, moves.items())

    def _as_table(self) -> "TableEngine":
        from fiberscope.engines.per_head.engine import TableEngine

        return TableEngine(self.task, self.support)

    def kind_of(self, state: State) -> object:
        """Observed states may share an image only if they are of one kind."""
        if self.task.one_to_one:
            return state
        if state not in self._kinds:
            columns = evaluate(self.task.distinguished, as_rows([state], len(state)))
            self._kinds[state] = tuple(column.at(0) for column in columns)
        return self._kinds[state]

    def keeps_apart(self, moves: Mapping[State, State]) -> bool:
        owners = {
            image: self.kind_of(image) for image in moves.values() if image not in moves and image in self.support
        }
        return all(owners.setdefault(image, self.kind_of(g)) == self.kind_of(g) for g, image in moves.items())

    def is_held(self, state: State) -> bool:
        return len({*self._annotated.get(state, ()), *self.task.supervised_concepts}) == len(state)

    def moves_of(self, states: Iterable[State]) -> Iterator[dict[State, State]]:
        """Following its images, any shortcut leads to a state that can move alone, or into a cycle."""
        wishes: dict[State, list[State]] = {}
        for state in states:
            if self.is_held(state):
                continue
            for image in next(self.images(as_rows([state], len(state)))):
                if image == state:
                    continue
                if self.keeps_apart({state: image}):
                    yield {state: image}
                    break
                if image not in self._annotated:
                    yield {state: image, image: state}
                    break
                if state in self._annotated:
                    wishes.setdefault(image, []).append(state)
        try:
            TopologicalSorter(wishes).prepare()
        except CycleError as error:
            yield dict(pairwise(error.args[1]))

    def _ways(self, fiber: _Fiber, loose: Counter[int], held: Counter[int]) -> Count:
        items, free = loose.total() + fiber.inside, fiber.size - held.total()
        if self.task.one_to_one:
            return Count.exactly(Product.of_choices([(free, items, 1)]))
        if fiber.inside:
            return loose_bounds(items, free, fiber.size)
        return colourings([Kind(loose[kind], held[kind]) for kind in loose | held], fiber.size)

    def _listed_fibers(self) -> Iterator[tuple[_Fiber, int]]:
        """The fibers of the listed and the annotated states, each with all its states that meet the condition."""
        rows = distinct_rows(np.concatenate([self.support.rows, self.support.annotated_rows]))
        numbers, kinds = group_by(self.task.targets, rows), group_by(self.task.distinguished, rows)
        first = rows[np.unique(numbers, return_index=True)[1]]
        insides = self._products(first, [part.observed_sizes() for part in self._whole_parts], self._whole_parts)
        fibers = list(map(_Fiber, self._sizes_of(first), insides))
        entries = zip(map(tuple, rows.tolist()), numbers.tolist(), kinds.tolist(), strict=True)
        for (state, number, kind), is_inside in zip(entries, holds(self.support.condition, rows).tolist(), strict=True):
            fiber = fibers[number]
            fiber.inside -= is_inside
            tally = (
                fiber.loose if state not in self._annotated else fiber.held if self.is_held(state) else fiber.partial
            )
            tally[kind] += 1
        return zip(fibers, insides, strict=True)

    def _sizes_of(self, rows: Array) -> list[int]:
        if (parts := self._plain.parts) is None:
            return [images.size() for images in self.fibers_of(rows)]
        return self._products(rows, [dict(enumerate(part.sizes)) for part in parts], parts)

    def _products(self, rows: Array, by_fiber: list[dict[int, int]], parts: list[Fibers]) -> list[int]:
        factors = [
            [sizes.get(f, 0) for f in part.of(rows).tolist()] for sizes, part in zip(by_fiber, parts, strict=True)
        ]
        return list(map(math.prod, zip(*factors, strict=True))) if parts else [0] * len(rows)

    @cached_property
    def _whole_parts(self) -> list[Fibers]:
        """With a number of its own for each fiber, whatever its supervised values. None are needed for a list."""
        if self.support.is_listed:
            return []
        return split_into_fibers(self.task.replaced(supervised_concepts=()), self.task.targets, self.support.condition)

    @cached_property
    def _shapes(self) -> Counter[tuple[int, int]]:
        """How many fibers have each size, and each number of states that meet the support's condition."""
        shapes = Counter({(1, 1): 1} if self._whole_parts else {})
        for part in self._whole_parts:
            own = Counter((part.sizes[fiber], inside) for fiber, inside in part.observed_sizes().items())
            if len(own) * len(shapes) > _MOST_SHAPES:
                raise TooLarge(f"the fibers have over {_MOST_SHAPES:,} different sizes", GIVE_ROWS)
            earlier, shapes = shapes, Counter()
            for (size, inside), times in earlier.items():
                for (own_size, own_inside), own_times in own.items():
                    shapes[size * own_size, inside * own_inside] += times * own_times
        return shapes

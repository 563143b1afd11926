"""The engine for every architecture with more than one slot."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING

from fiberscope.engines.answers import Ambiguity, Claims, Deduction, Sampler
from fiberscope.engines.engine import Witness, wirings
from fiberscope.engines.per_head.counting import methods
from fiberscope.engines.per_head.counting.orbits import identity_orbit_size
from fiberscope.engines.per_head.possible import Possibilities
from fiberscope.engines.per_head.search.cells import Solution
from fiberscope.engines.per_head.symmetry.group import Group
from fiberscope.engines.per_head.symmetry.stabiliser import Permutation
from fiberscope.engines.per_head.table_maps import (
    collapses,
    from_solution,
    from_symmetry,
    record_confusions,
    shrink,
)
from fiberscope.engines.per_head.tables import Tables
from fiberscope.results.numbers import Count, Product
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.support import observe
from fiberscope.task.task import Task
from fiberscope.task.weighting import Weighting
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort, check_time, limited_to
from fiberscope.util.errors import OutOfReach, TooLarge
from fiberscope.util.turns import Entrant, Steps, by_turns, finish, patiently, race, winner
from fiberscope.util.workers import job_count

if TYPE_CHECKING:
    from fiberscope.engines.learned_layer.merges import Merges
    from fiberscope.engines.per_head.propagation.search import Propagation

_SHORTCUTS_OF_A_KIND = 6
_FIRST_ROWS = 20  # about as many as the solver needs for anything


class TableEngine(Tables):
    method = "symmetries"
    can_estimate = True
    _has_raced = False
    _surprises: Sequence[tuple[int, Solution]] = ()  # shortcuts that no symmetry explains, met with the confusions

    def free_cells(self) -> Count:
        heads = self.task.architecture.heads
        if self.support.is_full:
            return Count.exactly(Product())
        choices = (
            head.choices(chain.from_iterable(cells)) for head, cells in zip(heads, self.cells.values, strict=True)
        )
        return Count.exactly(Product.of_powers(chain.from_iterable(choices)))

    def shortcuts(self) -> Iterator[Witness]:
        found = False
        merging = islice(self._merging_maps(), _SHORTCUTS_OF_A_KIND // 2)
        for relabeling in chain(islice(collapses(self.cells, self.weights), _SHORTCUTS_OF_A_KIND), merging):
            found = True
            yield Witness(relabeling)
        if not found and not self.task.architecture.wired and (led := self._lead(lambda own: own.find_shortcut())):
            if found := led.shortcut is not None:
                yield Witness(from_solution(led.shortcut, self.cells, self.weights))
            elif led.total is not None:
                return
        for relabeling in self._symmetric_maps():
            found = True
            yield Witness(relabeling)
        if not (self.maps_are_the_group and self.group.is_complete):
            yield from map(Witness, self._searched_maps(is_needed=not found))

    def count(self, only: Collection[str] | None = None) -> None:
        """With `only`, just those methods take part."""
        cells, has_raced, self._has_raced = self.cells, self._has_raced, True
        if self._merges:
            with suppress(TooLarge):
                self.bound()
                self.narrow(self._merges.count())
                self.method = "merges"
                return
        touched = ((h.size, sum(map(len, values))) for h, values in zip(cells.space.heads, cells.values, strict=True))
        self.at_most(Product.of_powers(touched) * wirings(self.task.architecture))
        self.at_least(self.own_weight)
        if not has_raced and only is None:
            self._let_specialists_lead()
            if self.on_support.exact:
                return
            self._lead(lambda own: own.count())
        if self.propagation and self.propagation.total is not None:
            self.exactly(Product.of(self.propagation.total))
        elif self.maps_are_the_group:
            self._count_symmetries()
        else:
            self._race(only)

    def bound(self) -> None:
        if self._merges:
            with suppress(TooLarge):
                self.narrow(self._merges.bounds())

    def _let_specialists_lead(self) -> None:
        if (self.has_whole_group and self.maps_are_the_group) or (self.propagation and self.propagation.total):
            return
        for name, (method, allowance) in methods.specialists(self).items():
            with best_effort(allowance):
                self.exactly(Product.of(finish(method.steps())))
                self.method = name

    def _count_symmetries(self) -> None:
        with best_effort(allowances.WHOLE_GROUP):
            self.group.complete()
        narrow = self.exactly if self.group.is_complete else self.at_least
        narrow(Product.of(self.group.known_order) * self.own_weight)

    def _race(self, only: Collection[str] | None) -> None:
        self.at_least(Product.of(identity_orbit_size(self.cells.identity.tolist(), self.group)) * self.own_weight)
        entrants = [entrant for entrant in methods.entrants(self) if only is None or entrant.name in only]
        if job_count() > 1:
            from fiberscope.engines.per_head.counting import side_by_side

            entrants = side_by_side.with_workers(entrants, self.task, _count_with)
        self.exactly(Product.of(race(entrants, lambda bound: self.at_least(Product.of(bound)))))
        self.method = winner(entrants)

    def find_confusions(self) -> None:
        own = [{point} for point in self.cells.identity.tolist()]
        is_rigid = self.on_support.exact and self.on_support.lower == self.own_weight
        record_confusions(self.confusions, self.cells, self.weights, own, len(own) * is_rigid)
        if is_rigid:
            return
        if self.propagation and (reached := self.propagation.reached):
            record_confusions(self.confusions, self.cells, self.weights, reached, len(reached))
            return
        possible = Possibilities(self.oracle, self.group)
        self._surprises = possible.surprises
        if self.maps_are_the_group and self.group.is_complete:
            possible.settled = len(own)  # the orbits of the whole group are the answer
        with best_effort(allowances.POSSIBLE_IMAGES):
            possible.complete()
        record_confusions(self.confusions, self.cells, self.weights, possible.points, possible.settled)

    def approximate(self) -> None:
        from fiberscope.engines.per_head.counting.approximate import approximate

        self.method = "bounds that meet"
        approximate(self)

    def simplest(self) -> Iterator[Relabeling]:
        from fiberscope.engines.per_head.listing import simplest_by_table

        return simplest_by_table(self)

    def sampler(self) -> Sampler:
        from fiberscope.engines.per_head.sampling import sampler_by_table

        return sampler_by_table(self)

    def ambiguity(self, seed: int) -> Ambiguity:
        from fiberscope.engines.joint.by_label import ByLabelEngine
        from fiberscope.engines.per_head.ambiguity import AmbiguityByTable

        task, architecture = self.task, self.task.architecture
        is_unbound = not (task.fixed_labels or self.support.annotations or architecture.has_limits)
        has_own_heads = len(self.space.slots) == len(architecture.heads)
        if is_unbound and has_own_heads and not (architecture.wired and task.supervised_concepts):
            # Renaming the values of one head after an admissible map gives another. So a state is read as any
            # that has its supervised values, with equal chance, just as under a joint head.
            return ByLabelEngine(task, self.support).ambiguity(seed)
        return AmbiguityByTable(self, self.sampler, seed)

    def deduce(self, claims: Claims) -> Deduction | None:
        from fiberscope.engines.per_head.deduction import deduce_by_table

        return deduce_by_table(self, claims)

    def slips(self, weighting: Weighting) -> Iterator[Relabeling]:
        from fiberscope.engines.tolerance.slips import slips_of_tables

        if self.task.architecture.is_joint:
            return super().slips(weighting)
        return slips_of_tables(self.cells, weighting)

    def varied_shortcuts(self, most: int) -> Iterator[Relabeling]:
        """Each leaves alone a variable that each earlier one moves."""
        identity = self.cells.identity
        held: list[tuple[int, int]] = []
        while len(held) < most and (solution := self.oracle.find_shortcut(held)) is not None:
            variable = int((solution != identity).argmax())
            yield from_solution(shrink(solution, variable, self.oracle), self.cells, self.weights)
            held.append((variable, int(identity[variable])))

    def symmetries(self) -> list[Relabeling]:
        return [from_symmetry(generator, self.space, self.weights) for generator in self._moving_generators(self.group)]

    def known_symmetries(self) -> int:
        return self.group.known_order

    def lone_moves(self) -> Iterator[tuple[int, int, list[int]]]:
        space = self.space
        for head, _, value in self.cells.each_value():
            check_time()
            if space.class_sizes[head][space.class_of[head][value]] > 1:
                yield head, value, self.weights.images(head, value, space.point_of(head, value))

    def _moving_generators(self, group: Group) -> list[Permutation]:
        own_points = set(self.cells.identity.tolist())
        return [generator for generator in group.generators if not own_points.isdisjoint(generator)]

    @cached_property
    def _merges(self) -> "Merges | None":
        if self.cells.can_collide and not self.task.one_to_one:
            from fiberscope.engines.learned_layer.merges import Merges

            with suppress(TooLarge):
                return Merges(self.task, self.support)
        return None

    def _merging_maps(self) -> Iterator[Relabeling]:
        """Under a learned layer: for some heads, a map that reads one value as another."""
        with suppress(TooLarge):
            yield from self._merges.shortcuts(self.space) if self._merges else ()

    def _symmetric_maps(self) -> Iterator[Relabeling]:
        """Those that exchange values first, then those that exchange heads."""
        moving = sorted(self._moving_generators(self.early_group) or self._moving_generators(self.group), key=len)
        of_values = [generator for generator in moving if min(generator) >= self.cells.heads]
        of_heads = [generator for generator in moving if min(generator) < self.cells.heads]
        for generator in of_values[:_SHORTCUTS_OF_A_KIND] + of_heads[: 4 * _SHORTCUTS_OF_A_KIND]:
            yield from_symmetry(generator, self.space, self.weights)

    def _searched_maps(self, is_needed: bool) -> Iterator[Relabeling]:
        """Those that were met along with the confusions, or else, if one is needed, any."""
        identity = self.cells.identity
        surprises = sorted(self._surprises, key=lambda entry: int((entry[1] != identity).sum()))
        if is_needed and not surprises and (solution := self._any_shortcut()) is not None:
            surprises = [(int((solution != identity).argmax()), solution)]
        for variable, solution in surprises[:_SHORTCUTS_OF_A_KIND]:
            is_small = (solution != identity).sum() == 1 or methods.propagation_leads(self)
            yield from_solution(
                solution if is_small else shrink(solution, variable, self.oracle), self.cells, self.weights
            )

    def _any_shortcut(self) -> Solution | None:
        """Before the race the searches get only a head start, since a sweep may decide sooner."""
        if self.propagation and (self.propagation.shortcut is not None or self.propagation.total is not None):
            return self.propagation.shortcut
        if methods.has_dear_clauses(self) and (solution := self._single_change) is not None:
            return solution
        searches = [Entrant(patiently(lambda: self.oracle.find_shortcut()), name="the solver")]
        if self.propagation:
            searches.append(Entrant(self.propagation.find_shortcut(), allowances.TURN, 2.0, name="propagation"))
        try:
            with limited_to(math.inf if self._has_raced else allowances.SEARCH_BEFORE_COUNT):
                solution = finish(by_turns(searches))
            self.method = winner(searches)
        except OutOfReach:
            if (solution := self._single_change) is None:
                raise
        return solution

    @cached_property
    def _single_change(self) -> Solution | None:
        from fiberscope.engines.per_head.probes import single_changes

        is_plain = self.cells.is_listed and self.space.labels and not self.cells.can_collide
        return next(single_changes(self.cells, self.weights), None) if is_plain else None

    def _lead(self, search: Callable[["Propagation"], Steps[object]]) -> "Propagation | None":
        """Where the other methods are dear to set up, propagation first has a try alone. Gives it, if it did."""
        if not (self.propagation and methods.propagation_leads(self)):
            return None
        seconds = math.inf
        if self.propagation.shortcut is not None:  # there may be many, and then symmetries and sweeps do better
            allowance = allowances.PROPAGATION_BESIDE_SHORTCUTS
        elif None in self.space.diagrams:
            allowance = allowances.PROPAGATION_FIRST
        else:
            allowance = allowances.PROPAGATION_BEFORE_CLAUSES
            seconds = max(methods.seconds_for_clauses(self, _FIRST_ROWS), allowances.LEAST_PROPAGATION_BEFORE_CLAUSES)
        with best_effort(allowance, seconds):
            finish(search(self.propagation))
            self.method = "propagation"
        return self.propagation


def _count_with(task: Task, only: Sequence[str]) -> Count:
    """A worker's part."""
    engine = TableEngine(task, observe(task))
    with best_effort(allowances.COUNT):
        engine.count(only)
    return engine.on_support

"""The engine for every architecture with more than one slot."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

import numpy as np

from fiberscope.engines.answers import Ambiguity, Claims, Deduction, Sampler
from fiberscope.engines.engine import Engine, Witness, wirings
from fiberscope.engines.learned_layer.merges import Merges
from fiberscope.engines.per_head.counting.cell_sweep import DemandCache, count_by_cells
from fiberscope.engines.per_head.counting.coset_sweep import count_by_cosets
from fiberscope.engines.per_head.counting.model_count import count_models
from fiberscope.engines.per_head.counting.orbits import count_by_orbits, identity_orbit_size
from fiberscope.engines.per_head.counting.side_by_side import with_workers
from fiberscope.engines.per_head.counting.table_sweep import count_by_tables
from fiberscope.engines.per_head.possible import Possibilities
from fiberscope.engines.per_head.probes import single_changes
from fiberscope.engines.per_head.search.cells import Cells, Solution, cells_of_classes, touched_cells
from fiberscope.engines.per_head.search.oracle import Oracle
from fiberscope.engines.per_head.search.problem import Problem
from fiberscope.engines.per_head.search.space import Space
from fiberscope.engines.per_head.search.spanning import spans_full_support
from fiberscope.engines.per_head.search.weights import Weights
from fiberscope.engines.per_head.symmetry.group import Group
from fiberscope.engines.per_head.symmetry.invariants import label_colours, refined
from fiberscope.engines.per_head.symmetry.stabiliser import Permutation
from fiberscope.engines.per_head.table_maps import (
    collapses,
    from_solution,
    from_symmetry,
    record_confusions,
    relabeling_of,
    shrink,
)
from fiberscope.results.numbers import Count, Product
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.support import observe
from fiberscope.task.task import Task
from fiberscope.task.weighting import Weighting
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort, check_time, limited_to
from fiberscope.util.errors import OutOfReach, TooLarge
from fiberscope.util.turns import Attempt, Entrant, patiently, race
from fiberscope.util.workers import job_count

_SHORTCUTS_OF_A_KIND = 6
_MERGES_TRIED = 200
_DENSE = 5  # rows for each cell
_SECONDS_PER_EDGE = 4e-6
_HEAD_START = 0.2


class TableEngine(Engine):
    can_estimate = True
    _has_raced = False
    _surprises: Sequence[tuple[int, Solution]] = ()  # shortcuts that no symmetry explains, met with the confusions

    def free_cells(self) -> Count:
        heads = self.task.architecture.heads
        if self.support.is_full:
            return Count.exactly(Product())
        touched = (sum(map(len, cells)) for cells in self.cells.values)
        return Count.exactly(Product.of_powers((h.size, h.size - n) for h, n in zip(heads, touched, strict=True)))

    def shortcuts(self) -> Iterator[Witness]:
        found = False
        for relabeling in islice(collapses(self.cells, self.weights), _SHORTCUTS_OF_A_KIND):
            found = True
            yield Witness(relabeling)
        for relabeling in islice(self._merging_maps(), _SHORTCUTS_OF_A_KIND // 2):
            found = True
            yield Witness(relabeling)
        moving = self._moving_generators()
        of_values = sorted((generator for generator in moving if min(generator) >= self.cells.heads), key=len)
        of_heads = sorted((generator for generator in moving if min(generator) < self.cells.heads), key=len)
        for generator in of_values[:_SHORTCUTS_OF_A_KIND] + of_heads[: 4 * _SHORTCUTS_OF_A_KIND]:
            found = True
            yield Witness(from_symmetry(generator, self.space, self.weights))
        if self.maps_are_the_group and self.group.is_complete:
            return
        surprises = sorted(self._surprises, key=lambda entry: int((entry[1] != self.cells.identity).sum()))
        if not found and not surprises and (solution := self._any_shortcut()) is not None:
            surprises = [(int((solution != self.cells.identity).argmax()), solution)]
        for variable, solution in surprises[:_SHORTCUTS_OF_A_KIND]:
            is_single = (solution != self.cells.identity).sum() == 1
            smaller = solution if is_single else shrink(solution, variable, self.oracle)
            yield Witness(from_solution(smaller, self.cells, self.weights))

    def count(self, methods: Collection[str] | None = None) -> None:
        """With `methods`, only those of `attempts` take part."""
        cells, self._has_raced = self.cells, True
        if self._merges:
            with suppress(TooLarge):
                self._merges.count(self.narrow)
                return
        touched = ((h.size, sum(map(len, values))) for h, values in zip(cells.space.heads, cells.values, strict=True))
        self.at_most(Product.of_powers(touched) * wirings(self.task.architecture))
        self.at_least(self._own_weight)
        if self.maps_are_the_group:
            with best_effort(allowances.WHOLE_GROUP):
                self.group.complete()
            narrow = self.exactly if self.group.is_complete else self.at_least
            narrow(Product.of(self.group.known_order) * self._own_weight)
            return
        self.at_least(Product.of(identity_orbit_size(cells.identity.tolist(), self.group)) * self._own_weight)
        entrants = [entrant for entrant in self.entrants() if methods is None or entrant.name in methods]
        if job_count() > 1:
            entrants = with_workers(entrants, self.task, _count_with)
        self.exactly(Product.of(race(entrants, lambda bound: self.at_least(Product.of(bound)))))

    def entrants(self) -> list[Entrant[int]]:
        """Most tasks are done before the later methods join. Many rows favour the solver, and few the sweeps."""
        cells = self.cells
        is_dense = cells.is_listed and len(cells.rows) > _DENSE * (len(cells.identity) - cells.heads)
        share = 0.2 if is_dense else 1.0
        # The model counter runs on another core once it has its clauses, so it waits about as long as those take.
        edges = sum(diagram.size for diagram in self.space.diagrams if diagram)
        encoding = _SECONDS_PER_EDGE * edges * len(cells.rows)
        schedule = {
            "orbits": (0.0, 1.0, 0.0),
            "cosets": (0.03, 2.0, 0.0),
            "tables": (0.03, share, 0.0),
            "verdict": (0.0, 0.5, 0.0),
            "cells": (0.03, share if self.problem.is_wired else 1 + share, 0.0),
            "models": (0.1 + encoding, 1.0, min(2 * encoding + 0.05, 1.0)),
        }
        return [Entrant(attempt, *schedule[name], name=name) for name, attempt in self.attempts().items()]

    def find_confusions(self) -> None:
        own = [{point} for point in self.cells.identity.tolist()]
        is_rigid = self.on_support.exact and self.on_support.lower == self._own_weight
        record_confusions(self.confusions, self.cells, self.weights, own, len(own) * is_rigid)
        if is_rigid:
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

        approximate(self)

    def simplest(self) -> Iterator[Relabeling]:
        from fiberscope.engines.per_head.listing import simplest_by_table

        return simplest_by_table(self)

    def sampler(self) -> Sampler:
        from fiberscope.engines.per_head.sampling import sampler_by_table

        return sampler_by_table(self)

    def ambiguity(self, seed: int) -> Ambiguity:
        from fiberscope.engines.per_head.ambiguity import AmbiguityByTable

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
        return [from_symmetry(generator, self.space, self.weights) for generator in self._moving_generators()]

    def known_symmetries(self) -> int:
        return self.group.known_order

    def lone_moves(self) -> Iterator[tuple[int, int, list[int]]]:
        space = self.space
        for head, _, value in self.cells.each_value():
            check_time()
            if space.class_sizes[head][space.class_of[head][value]] > 1:
                yield head, value, self.weights.images(head, value, space.point_of(head, value))

    def _moving_generators(self) -> list[Permutation]:
        own_points = set(self.cells.identity.tolist())
        return [generator for generator in self.group.generators if not own_points.isdisjoint(generator)]

    def attempts(self) -> dict[str, Attempt]:
        """The ways of counting that apply. Each is exact alone."""
        problem, oracle = self.problem, self.oracle
        attempts = {
            "orbits": count_by_orbits(oracle, self.group),
            "cells": count_by_cells(oracle, self.group, self.demands),
        }
        if self.on_support.is_one is None:
            attempts["verdict"] = self._decide()
        if self.cells.are_classes:
            attempts["cosets"] = count_by_cosets(problem, self.kept_colours)
        if self.cells.is_listed:
            attempts["tables"] = count_by_tables(problem)
            attempts["models"] = count_models(problem)
        return attempts

    @cached_property
    def _merges(self) -> Merges | None:
        with suppress(TooLarge):
            return Merges(self.task, self.support) if self.cells.can_collide and not self.task.one_to_one else None
        return None

    def _merging_maps(self) -> Iterator[Relabeling]:
        """Under a learned layer: for some heads, a map that reads one value as another."""
        heads = set()
        with suppress(TooLarge):
            for head, value, image in islice(self._merges.single_merges(), _MERGES_TRIED) if self._merges else ():
                relabeling = relabeling_of(self.space, range(self.cells.heads), {head: {value: image}})
                if (
                    head not in heads
                    and relabeling.refuted_on(self.task, self.support, self.support.examples) is None
                    and relabeling.find_changed_label(self.task.targets, self.support.condition) is None
                ):
                    heads.add(head)
                    yield relabeling

    def _any_shortcut(self) -> Solution | None:
        """Before the race the solver gets only a head start, since a sweep may decide sooner."""
        try:
            with limited_to(math.inf if self._has_raced else _HEAD_START):
                return self._first_shortcut
        except OutOfReach:
            is_plain = self.cells.is_listed and self.space.labels and not self.cells.can_collide
            if not is_plain or (solution := next(single_changes(self.cells, self.weights), None)) is None:
                raise
            return solution

    @cached_property
    def _first_shortcut(self) -> Solution | None:
        return self.oracle.find_shortcut()

    def _decide(self) -> Attempt:
        if (yield from patiently(lambda: self._first_shortcut)) is None:
            return 1
        yield 2
        raise OutOfReach("it found a shortcut, and does not count them")

    @cached_property
    def space(self) -> Space:
        return Space(self.task.targets, self.task.architecture, distinguished=self.task.distinguished)

    @cached_property
    def cells(self) -> Cells:
        if self.support.is_listed and spans_full_support(self.space, self.space.slot_values(self.support.rows)):
            return cells_of_classes(self.space)
        return touched_cells(self.space, self.support, self.task.one_to_one)

    @cached_property
    def demands(self) -> DemandCache:
        return {}

    @cached_property
    def weights(self) -> Weights:
        return Weights(self.space, self.support.annotations)

    @cached_property
    def _own_weight(self) -> Product:
        """The maps that keep every cell within its class."""
        ways = (
            self.weights.of_cells(head, values, head)[self.space.class_of[head][values[0]]]
            for head, cells in enumerate(self.cells.values)
            for values in cells
        )
        return Product.of_powers((way, 1) for way in ways)

    @cached_property
    def label_colours(self) -> list[int]:
        return label_colours(self.space)

    @cached_property
    def _colours(self) -> list[int]:
        return refined(self.space, self.label_colours, self.weights.colours())

    @cached_property
    def kept_colours(self) -> list[int]:
        """On the full support every admissible map keeps these, as it leaves each wholly annotated state in place."""
        states = self.support.annotated_rows[self.support.annotated_cells.all(axis=1)]
        if not len(states):
            return self.label_colours
        space = self.space
        shown = np.zeros(
            (len(space.head_of_point), len(states), max(len(head.slots) for head in space.heads)), dtype=bool
        )
        places = (place for head in space.heads for place in range(len(head.slots)))
        for values, head, place in zip(space.slot_values(states).T, space.head_of_slot, places, strict=True):
            shown[space.first_point[head] + space.class_of[head][values], np.arange(len(states)), place] = True
        return refined(space, self.label_colours, [pattern.tobytes() for pattern in shown])

    @property
    def maps_are_the_group(self) -> bool:
        """Whether every admissible map is a symmetry that keeps the weights, times a choice within classes."""
        return self.cells.are_classes and self._colours == self.kept_colours

    @cached_property
    def group(self) -> Group:
        group = Group(self.space, self._colours, first=self.cells.identity.tolist())
        is_needed = self.cells.are_classes  # elsewhere the group only speeds up the search, so a subgroup will do
        with best_effort(allowances.GROUP_OF_ALL_STATES if is_needed else allowances.BLOCKS_OF_SUBGROUP):
            group.find_blocks()
            group.guess_common_exchanges()
        with best_effort(allowances.GROUP_OF_ALL_STATES if is_needed else allowances.SUBGROUP):
            group.complete()
        return group

    @cached_property
    def problem(self) -> Problem:
        colours = self.kept_colours if self.cells.are_classes else None
        return Problem(self.cells, self.weights, colours, self.group.blocks)

    def every_map(self) -> Problem:
        """The engine's own problem leaves out maps that differ only by an exchange of heads."""
        return Problem(self.cells, self.weights, self.kept_colours if self.cells.are_classes else None, blocks=[])

    @cached_property
    def oracle(self) -> Oracle:
        return Oracle(self.problem)


def _count_with(task: Task, methods: Sequence[str]) -> Count:
    """A worker's part."""
    engine = TableEngine(task, observe(task))
    with best_effort(allowances.COUNT):
        engine.count(methods)
    return engine.on_support

"""The menu for heads with several slots, where a shortcut bears on many states at once.

The actions that bear on every state are numbered first, and then come blocks of actions on states. A lever with more
states than can be listed is *sampled*: it gets further blocks as the search finds states that it needs.
"""

from bisect import bisect_right
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.search.blocks import Block, block_of
from fiberscope.analysis.planning.search.bounds import cheapest_concepts, fewest_states
from fiberscope.analysis.planning.search.climbing import tailored_states
from fiberscope.analysis.planning.search.everywhere import NewTargets
from fiberscope.analysis.planning.search.harvest import harvest
from fiberscope.analysis.planning.search.menu import Menu
from fiberscope.analysis.planning.search.points import Points, Sparse, Wire, is_permutation
from fiberscope.analysis.planning.search.symbolic import ShortcutToRemove, StateQuestion
from fiberscope.analysis.planning.setting import MOST_LISTED, Setting
from fiberscope.engines.analysis import Analysis
from fiberscope.logic.expressions.algebra import every, is_defined
from fiberscope.logic.expressions.evaluate import holds
from fiberscope.logic.expressions.expression import Expr
from fiberscope.logic.region import Region
from fiberscope.logic.solvers.hitting import Core
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import Array, bits_of, distinct_rows, positions_in
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TooLarge

_MOST_NEW_STATES = 20_000
_SAMPLED = 256
_MOST_CELLS = 200_000
_ONLY_A_SAMPLE = "there are too many states to try them all"


class _Shortcut(NamedTuple):
    moved: Sparse
    wires: list[Wire]
    targets: list[Expr]  # of the task under the plan that it survived
    survived: int
    may_collide: bool  # it merges values, so a new state or label could remove it in ways that are not followed


class TableMenu(Menu):
    def __init__(self, setting: Setting, levers: Collection[str]) -> None:
        super().__init__(setting, levers)
        self._support = setting.support
        self._points = Points(self.task.architecture)
        self._keeps_states_apart = bool(self.task.distinguished)
        self._collects = "data" in levers and setting.can_gain_by_collecting
        self._shortcuts: list[_Shortcut] = []  # one for each core
        self._seen: set[object] = set()
        self._blocks: list[Block] = []
        self._starts: list[int] = []  # the number of each block's first action
        self._sampled: set[str] = set()
        self._from_samples = 0  # the actions that merely stand for others like them
        self._offer_first_states()

    @property
    def is_exhaustive(self) -> bool:
        return not self._sampled

    def act(self, item: int) -> Act:
        if item < len(self.everywhere):
            return self.everywhere[item]
        block = bisect_right(self._starts, item) - 1
        return self._blocks[block].act(item - self._starts[block])

    def shortcut(self, core: int) -> Relabeling:
        return self._points.relabeling(self._shortcuts[core].moved)

    def removers(self, shortcut: Relabeling) -> int:
        return self._removers(self._described(self._points.sparse(shortcut), self.task.targets, 0))

    def learn(self, analysis: Analysis, chosen: int) -> None:
        collected = {item: self.act(item) for item in bits_of(chosen) if self.act(item).lever == "data"}
        targets = analysis.task.targets
        for moved in self._survivors(analysis, chosen):
            check_time()
            shortcut, key = self._described(moved, targets, chosen), frozenset(moved.items())
            when = 0
            if any(wire.source != wire.target for wire in shortcut.wires) or not self._touched.isdisjoint(moved):
                self.setting.known_shortcuts[key] = None
            elif not (when := self._exposing(collected, moved)):
                continue  # it moves nothing that is observed
            if (key, chosen) not in self._seen:
                self._seen.add((key, chosen))
                self.cores.append(Core(self._removers(shortcut), when))
                self._shortcuts.append(shortcut)
        if not self._support.is_listed and (annotating := sorted(self._sampled - {"data"})):
            rows = tailored_states(self._points, self._support, [shortcut.wires for shortcut in self._shortcuts])
            for lever in annotating:
                self._offer(lever, rows)

    def can_remove(self, core: int) -> bool:
        shortcut = self.shortcut(core)
        for lever in sorted(self._sampled):
            if lever == "data":
                state = shortcut.find_changed_label(self._shortcuts[core].targets, self._can_be_collected)
            else:
                state = shortcut.moved_state(self._support)
            if state is not None:
                self._offer(lever, state[None])
                return True
        return False

    def lower_bound(self) -> float:
        levers = list(self.levers)
        if levers == ["cells"] and not self.is_exhaustive:
            return cheapest_concepts(self.setting, self._points, [shortcut.wires for shortcut in self._shortcuts])
        if levers == ["labels"] and (not self.is_exhaustive or len(self.prices) > MOST_LISTED):
            fewest = fewest_states(self.setting, self._points, [shortcut.moved for shortcut in self._shortcuts])
            return fewest * self.setting.cheapest_action(levers)
        return 0

    def widen(self, below: float) -> bool:
        has_unlisted_cells = self._support.is_listed and "cells" in self._sampled
        if has_unlisted_cells or any(shortcut.may_collide for shortcut in self._shortcuts):
            raise TooLarge(_ONLY_A_SAMPLE)
        to_remove = [
            ShortcutToRemove(shortcut.wires, shortcut.targets, core.items & ~self._from_samples)
            for shortcut, core in zip(self._shortcuts, self.cores, strict=True)
            if not core.when
        ]
        question = StateQuestion(self.setting, self._points, self._sampled, below)
        found = question.answer(to_remove, self.prices, self._can_be_collected)
        if found is None:
            return False
        are_new = [self._offer(lever, rows) for lever, rows in found.items()]
        if not any(are_new):
            raise TooLarge(_ONLY_A_SAMPLE)
        return True

    def _survivors(self, analysis: Analysis, chosen: int) -> list[Sparse]:
        """At the start, what was found for other levers serves this one too."""
        assert analysis.engine
        assert analysis.witness
        known = self.setting.known_shortcuts
        found: list[Sparse] = [self._points.sparse(analysis.witness.relabeling)]
        if chosen:
            return found + harvest(analysis.engine, self._points, with_relatives=False)
        if not known:
            found += harvest(analysis.engine, self._points, with_relatives=True)
        return [*map(dict, known), *self._agreeing_with_annotations(found)]

    def _exposing(self, collected: dict[int, Act], moved: Sparse) -> int:
        """The bit of a collected state that the map moves, since only that makes it a shortcut; or 0."""
        for item, act in collected.items():
            if not self._points.shown_by(np.array([act.state])).isdisjoint(moved):
                return 1 << item
        return 0

    def _offer_first_states(self) -> None:
        support = self._support
        if "labels" in self.levers:
            self._offer("labels", support.rows, is_sample=False)
            if not support.is_listed:
                self._sampled.add("labels")
        if "cells" in self.levers and not self.task.architecture.wired:
            self._offer("cells", self._rows, is_sample=False)
        elif "cells" in self.levers:
            most = max(1, _MOST_CELLS // len(self.task.concepts))
            self._offer("cells", support.rows[:most], is_sample=False)
            if not support.is_listed or len(support.rows) > most:
                self._sampled.add("cells")
        if self._collects:
            region = Region(self._can_be_collected, self.task.concepts.sizes)
            if (states := region.listed(_MOST_NEW_STATES)) is not None:
                self._offer("data", states, is_sample=False)
            else:
                self._offer("data", region.sample(_SAMPLED))
                self._sampled.add("data")

    def _offer(self, lever: str, rows: Array, is_sample: bool = True) -> bool:
        """Put actions on these states on the menu, and in the cores. Returns whether any is new."""
        rows = self._new_among(lever, rows)
        if not len(rows):
            return False
        block, start = block_of(self.setting, self._points, lever, rows), len(self.prices)
        widened = []
        for shortcut, core in zip(self._shortcuts, self.cores, strict=True):
            check_time()
            widened.append(Core(core.items | self._removers_in(block, shortcut) << start, core.when))
        self.cores[:] = widened
        self._blocks.append(block)
        self._starts.append(start)
        self.prices += np.maximum(block.prices, 0).tolist()
        if is_sample:
            self._from_samples |= block.on_offer << start
        return True

    def _new_among(self, lever: str, rows: Array) -> Array:
        had = [rows[:0], *(block.rows for block in self._blocks if block.lever == lever)]
        if lever == "data":
            had.append(self._support.rows)
            rows = rows[~holds(self._support.condition, rows)]
        return np.asarray(rows[positions_in(np.concatenate(had), rows) < 0])

    def _described(self, moved: Sparse, targets: list[Expr], survived: int) -> _Shortcut:
        may_collide = self._keeps_states_apart and not is_permutation(moved)
        return _Shortcut(moved, self._points.wires(moved), targets, survived, may_collide)

    def _removers(self, shortcut: _Shortcut) -> int:
        items = self._new_targets.removers(shortcut.moved, shortcut.wires) if self.everywhere else 0
        if shortcut.may_collide:
            items |= self.learned_tasks
        for start, block in zip(self._starts, self._blocks, strict=True):
            items |= self._removers_in(block, shortcut) << start
        return items & ~shortcut.survived

    def _removers_in(self, block: Block, shortcut: _Shortcut) -> int:
        if block.lever == "data" and shortcut.may_collide:
            return block.on_offer
        return block.removers(shortcut.wires, shortcut.targets)

    def _agreeing_with_annotations(self, maps: list[Sparse]) -> list[Sparse]:
        rows, annotated = self._support.annotated_rows, self._support.annotated_cells
        if not len(rows):
            return maps
        values = self._points.slot_values(rows)

        def agrees(moved: Sparse) -> bool:
            images = self._points.image(self._points.wires(moved), rows, values)
            return bool((images == rows)[annotated].all())

        return list(filter(agrees, maps))

    @cached_property
    def _can_be_collected(self) -> Expr:
        """A new state needs a label under the rules, and under any task that may be added."""
        new_parts = (part for act in self.everywhere for part in act.targets(self.task))
        return every([self.task.has_label, *map(is_defined, new_parts)])

    @cached_property
    def _new_targets(self) -> NewTargets:
        elsewhere = None
        if self._collects:
            elsewhere = self._can_be_collected
        elif not self._support.is_listed:
            elsewhere = self._support.condition
        return NewTargets(self._points, self.fixed_targets, self._rows, elsewhere)

    @cached_property
    def _touched(self) -> set[int]:
        return self._points.shown_by(self._rows)

    @cached_property
    def _rows(self) -> Array:
        """Observed states: all that are listed, and enough others to show every value that a slot takes."""
        points, rows = self._points, self._support.examples
        if self._support.is_listed:
            return rows
        region = Region(points.over_slots([self._support.condition])[0], points.value_counts)
        values, more = points.slot_values(rows), []
        for slot, taken in enumerate(region.values_taken()):
            for value in np.setdiff1d(np.flatnonzero(taken), values[:, slot]).tolist():
                check_time()
                more.append(points.state_of(region.find({slot: value}) or ()))
        return distinct_rows(np.vstack([rows, *more]))

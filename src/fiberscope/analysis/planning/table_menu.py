"""The menu for heads with several slots, where a shortcut bears on many states at once."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.blocks import Block, CellBlock
from fiberscope.analysis.planning.harvest import harvest
from fiberscope.analysis.planning.menu import Menu
from fiberscope.analysis.planning.points import Sparse, Wire
from fiberscope.analysis.planning.setting import MOST_LISTED, Setting
from fiberscope.analysis.planning.unlisted import (
    Known,
    cheapest_concepts,
    fewest_states,
    states_that_remove,
    tailored_states,
)
from fiberscope.engines.analysis import Analysis
from fiberscope.engines.per_head.engine import TableEngine
from fiberscope.logic.expressions.algebra import every, is_defined
from fiberscope.logic.expressions.evaluate import any_rejects, holds
from fiberscope.logic.expressions.expression import Expr, scope_of
from fiberscope.logic.region import Region
from fiberscope.logic.solvers.hitting import Core
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import Array, bits_of, distinct_rows, positions_in
from fiberscope.util.clock import check_time

_MOST_NEW_STATES = 20_000
_SAMPLED = 256
_MOST_CELLS = 200_000


class _Entry(NamedTuple):
    moved: Sparse
    wires: list[Wire]
    targets: list[Expr]  # of the task under the plan that it survived
    survived: int
    may_collide: bool  # it merges values, so a new state or label could remove it in ways that are not followed


class TableMenu(Menu):
    def __init__(self, setting: Setting, levers: Collection[str]) -> None:
        super().__init__(setting, levers)
        self._support, self._points = setting.support, setting.points
        self._entries: list[_Entry] = []
        self._seen: set[object] = set()
        self._blocks: list[Block] = []
        self._starts: list[int] = []
        self._breaks: dict[object, bool] = {}
        self._targets = self.task.targets
        self._parts = [act.targets(self.task) for act in self.everywhere]
        self._readers: dict[int, list[int]] = defaultdict(list)
        self._scopes = [bits_of(scope_of(parts)) for parts in self._parts]
        for item, scope in enumerate(self._scopes):
            for concept in scope:
                self._readers[concept].append(item)
        defined = (is_defined(part) for parts in self._parts for part in parts)
        self._labelled = every([self.task.has_label, *defined])
        self._collects = "data" in levers and not (setting.base.support and setting.base.support.is_full)
        self._offer_first_states()

    @property
    def is_exhaustive(self) -> bool:
        return not self._sampled

    def act(self, item: int) -> Act:
        block = bisect_right(self._starts, item) - 1
        return self.everywhere[item] if block < 0 else self._blocks[block].act(item - self._starts[block])

    def shortcut(self, core: int) -> Relabeling:
        return self._points.relabeling(self._entries[core].moved)

    def removers(self, shortcut: Relabeling) -> int:
        return self._core(self._entry(self._points.sparse(shortcut), self._targets, 0))

    def learn(self, analysis: Analysis, chosen: int) -> None:
        assert isinstance(analysis.engine, TableEngine)
        assert analysis.witness
        known = self.setting.known_shortcuts
        found: list[Sparse] = [self._points.sparse(analysis.witness.relabeling)]
        if chosen or not known:
            found += harvest(analysis.engine, self._points, with_relatives=not chosen)
        if not chosen:
            found = [*map(dict, known), *self._agreeing(found)]
        collected = [item for item in bits_of(chosen) if self.act(item).lever == "data"]
        targets = analysis.task.targets
        for moved in found:
            check_time()
            key, entry = frozenset(moved.items()), self._entry(moved, targets, chosen)
            if any(source != target for source, target, _ in entry.wires) or not self._touched.isdisjoint(moved):
                known[key], when = None, 0
            elif not (when := next((1 << item for item in collected if self._touches(item, moved)), 0)):
                continue
            if (key, chosen) not in self._seen:
                self._seen.add((key, chosen))
                self.cores.append(Core(self._core(entry), when))
                self._entries.append(entry)
        if (annotating := sorted(self._sampled - {"data"})) and not self._support.is_listed:
            rows = tailored_states(self._points, self._support, [entry.wires for entry in self._entries])
            for lever in annotating:
                self._offer(lever, rows)

    def can_remove(self, core: int) -> bool:
        shortcut, targets = self.shortcut(core), self._entries[core].targets
        for lever in sorted(self._sampled):
            is_new = lever == "data"
            state = (
                shortcut.find_changed_label(targets, self._labelled) if is_new else shortcut.moved_state(self._support)
            )
            if state is not None:
                self._offer(lever, state[None])
                return True
        return False

    def lower_bound(self) -> float:
        if list(self.levers) == ["cells"] and not self.is_exhaustive:
            return cheapest_concepts(self.setting, [entry.wires for entry in self._entries])
        if list(self.levers) != ["labels"] or (self.is_exhaustive and len(self.prices) <= MOST_LISTED):
            return 0
        fewest = fewest_states(self.setting, [entry.moved for entry in self._entries])
        return fewest * self.setting.cheapest_action(["labels"])

    def search_unnumbered(self, below: float) -> bool | None:
        if any(entry.may_collide for entry in self._entries) or (self._support.is_listed and "cells" in self._sampled):
            return None
        exact = (1 << len(self.everywhere)) - 1
        for start, block in zip(self._starts, self._blocks, strict=True):
            exact |= ((1 << len(block.prices)) - 1) * (not block.is_sample) << start
        known = [
            Known(entry.wires, entry.targets, core.items & exact)
            for entry, core in zip(self._entries, self.cores, strict=True)
            if not core.when
        ]
        found = states_that_remove(self.setting, known, self._sampled, self.prices, self._labelled, below)
        if found is None:
            return False
        new = [self._offer(lever, rows) for lever, rows in found.items()]
        return any(new) or None

    def _offer_first_states(self) -> None:
        support, is_wired = self._support, self.task.architecture.wired
        self._sampled: set[str] = set()
        if "labels" in self.levers:
            self._offer("labels", support.rows, is_sample=False)
            self._sampled |= set() if support.is_listed else {"labels"}
        if "cells" in self.levers:
            most = max(1, _MOST_CELLS // len(self.task.concepts)) if is_wired else len(self._rows)
            self._offer("cells", support.rows[:most] if is_wired else self._rows, is_sample=False)
            self._sampled |= {"cells"} if is_wired and (not support.is_listed or len(support.rows) > most) else set()
        if self._collects:
            region = Region(self._labelled, self.task.concepts.sizes)
            states = region.listed(_MOST_NEW_STATES)
            self._sampled |= {"data"} if states is None else set()
            self._offer("data", region.sample(_SAMPLED) if states is None else states, is_sample=states is None)

    def _offer(self, lever: str, rows: Array, is_sample: bool = True) -> bool:
        """Whether any of the states is new to this lever."""
        had = [block.rows for block in self._blocks if block.lever == lever]
        rows = rows[positions_in(np.concatenate([self._support.rows if lever == "data" else rows[:0], *had]), rows) < 0]
        if lever == "data" and not self._support.is_listed:
            rows = rows[~holds(self._support.condition, rows)]
        if not len(rows):
            return False
        block, start = (
            (CellBlock if lever == "cells" else Block)(self.setting, lever, rows, is_sample),
            len(self.prices),
        )
        widened = []
        for entry, core in zip(self._entries, self.cores, strict=True):
            check_time()
            widened.append(Core(core.items | self._removers_in(block, entry) << start, core.when))
        self.cores[:] = widened
        self._blocks.append(block)
        self._starts.append(start)
        self.prices += np.maximum(block.prices, 0).tolist()
        return True

    def _entry(self, moved: Sparse, targets: list[Expr], survived: int) -> _Entry:
        may_collide = self._separates and moved.keys() != set(moved.values())
        return _Entry(moved, self._points.wires(moved), targets, survived, may_collide)

    def _core(self, entry: _Entry) -> int:
        items = sum(
            self._removers_in(block, entry) << start for start, block in zip(self._starts, self._blocks, strict=True)
        )
        reports = {concept: wire for wire in entry.wires for concept in self._points.slots[wire.target]}
        for item in {item for concept in reports for item in self._readers[concept]}:
            if self.task.label_layer == "learned" and self.everywhere[item].lever == "tasks":
                continue
            items |= self._is_broken(item, entry, reports) << item
        if entry.may_collide and self.task.label_layer == "learned":
            items |= sum(1 << item for item, act in enumerate(self.everywhere) if act.lever == "tasks")
        return items & ~entry.survived

    def _removers_in(self, block: Block, entry: _Entry) -> int:
        if block.lever == "data" and entry.may_collide:
            return block.on_offer
        return block.removers(entry.wires, entry.targets)

    def _is_broken(self, item: int, entry: _Entry, reports: dict[int, Wire]) -> bool:
        """Whether the map changes what this action would show, on a state that is or could come to be observed."""
        wires = [reports[concept] for concept in self._scopes[item] if concept in reports]
        key = (item, *((source, target, table.tobytes()) for source, target, table in wires))
        if key not in self._breaks:
            parts, support = self._parts[item], self._support
            broken = any(
                self._is_broken_on(parts, wires, rows)
                for rows in [slice(2 * _SAMPLED), slice(None)][: 1 + (len(self._rows) > 2 * _SAMPLED)]
            )
            if not broken and (self._collects or not support.is_listed):
                scope = self._labelled if self._collects else support.condition
                broken = self._points.relabeling(entry.moved).find_changed_label(parts, scope) is not None
            self._breaks[key] = broken
        return self._breaks[key]

    def _is_broken_on(self, parts: list[Expr], wires: list[Wire], chosen: slice) -> bool:
        rows = self._rows[chosen]
        return bool(any_rejects(parts, rows, self._points.image(wires, rows, self._values[chosen])).any())

    def _agreeing(self, maps: Iterable[Sparse]) -> Iterable[Sparse]:
        """Those that agree with the annotations that the task has."""
        rows = self._support.annotated_rows
        if not len(rows):
            return maps
        values, pinned = self._points.slot_values(rows), self._support.annotated_cells
        return (m for m in maps if (self._points.image(self._points.wires(m), rows, values) == rows)[pinned].all())

    def _touches(self, item: int, moved: Sparse) -> bool:
        return not self._points_of(np.array([self.act(item).state])).isdisjoint(moved)

    def _points_of(self, rows: Array) -> set[int]:
        first = np.array(self._points.first)[self._points.head_of_slot]
        return set(np.unique(self._points.slot_values(rows) + first).tolist())

    @cached_property
    def _separates(self) -> bool:
        return bool(self.task.distinguished)

    @cached_property
    def _touched(self) -> set[int]:
        return self._points_of(self._rows)

    @cached_property
    def _values(self) -> Array:
        return self._points.slot_values(self._rows)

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

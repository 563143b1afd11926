"""The menu for joint heads, where a shortcut moves one state or a few. Actions are numbered as they come up."""

from collections.abc import Collection
from itertools import islice

import numpy as np

from fiberscope.analysis.planning.actions import ANNOTATING_LEVERS, Act
from fiberscope.analysis.planning.prices import UNAVAILABLE
from fiberscope.analysis.planning.search.menu import Menu
from fiberscope.analysis.planning.search.neighbours import near_misreadings
from fiberscope.analysis.planning.setting import Setting
from fiberscope.engines.analysis import Analysis
from fiberscope.logic.expressions.evaluate import any_rejects
from fiberscope.logic.region import State
from fiberscope.logic.solvers.hitting import Core
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import Array, as_rows, mask_of
from fiberscope.util.clock import check_time

_STATES_PER_ROUND = 256

Moves = dict[State, State]


class JointMenu(Menu):
    """Collecting a state never helps: a joint model reads it without regard to the others."""

    def __init__(self, setting: Setting, levers: Collection[str]) -> None:
        super().__init__(setting, levers)
        self._annotates = any(lever in ANNOTATING_LEVERS for lever in levers)
        self._acts = list(self.everywhere)
        self._numbers: dict[Act, int] = {}
        self._shortcuts: list[Moves] = []  # one for each core
        self._seen: set[int] = set()

    def act(self, item: int) -> Act:
        return self._acts[item]

    def shortcut(self, core: int) -> Relabeling:
        return Relabeling.of_states(self.task.architecture, self._shortcuts[core].items())

    def removers(self, shortcut: Relabeling) -> int:
        return self._removers([shortcut.state_moves()])[0]

    def learn(self, analysis: Analysis, chosen: int) -> None:
        assert analysis.engine
        assert analysis.witness
        found = [analysis.witness.relabeling.state_moves()]
        if self.everywhere or self._annotates:  # with nothing on offer, one shortcut says it all
            found += (shortcut.state_moves() for shortcut in analysis.engine.varied_shortcuts(_STATES_PER_ROUND))
        if self.everywhere and not chosen:
            found += ({state: image} for state, image in near_misreadings(self.setting))
        for moves, removers in zip(found, self._removers(found), strict=True):
            if (items := removers & ~chosen) not in self._seen:
                self._seen.add(items)
                self.cores.append(Core(items))
                self._shortcuts.append(moves)

    def _removers(self, shortcuts: list[Moves]) -> list[int]:
        """A shortcut is removed by whatever shows up any one of its moves."""
        width = len(self.task.concepts)
        rows = as_rows([state for moves in shortcuts for state in moves], width)
        images = as_rows([image for moves in shortcuts for image in moves.values()], width)
        by_move = zip(self._annotations_against(rows, images), self._targets_against(rows, images), strict=True)
        found = []
        for moves in shortcuts:
            items = self.learned_tasks if self.learned_tasks and self._merges_states(moves) else 0
            for annotations, targets in islice(by_move, len(moves)):
                items |= annotations | targets
            found.append(items)
        return found

    def _annotations_against(self, rows: Array, images: Array) -> list[int]:
        if not self._annotates:
            return [0] * len(rows)
        state_prices = self.setting.state_prices("labels", rows).tolist()
        cell_prices = self.setting.cell_prices(self.setting.row_factors(rows))
        found = []
        for row, state in enumerate(map(tuple, rows.tolist())):
            check_time()
            acts = []
            if "labels" in self.levers:
                acts.append(Act("labels", state_prices[row], state))
            if "cells" in self.levers:
                changed = np.flatnonzero(rows[row] != images[row]).tolist()
                acts += [Act("cells", int(cell_prices[row, concept]), state, concept) for concept in changed]
            found.append(sum(1 << self._number(act) for act in acts if act.price != UNAVAILABLE))
        return found

    def _targets_against(self, rows: Array, images: Array) -> list[int]:
        changes = np.zeros((len(rows), len(self.everywhere)), dtype=bool)
        for item, targets in enumerate(self.fixed_targets):
            changes[:, item] = any_rejects(targets, rows, images)
        return list(map(mask_of, changes))

    def _merges_states(self, moves: Moves) -> bool:
        unshared = {image for image in moves.values() if image in moves or image not in self.setting.support}
        return len(unshared) < len(moves)

    def _number(self, act: Act) -> int:
        if act not in self._numbers:
            self._numbers[act] = len(self._acts)
            self._acts.append(act)
            self.prices.append(act.price)
        return self._numbers[act]

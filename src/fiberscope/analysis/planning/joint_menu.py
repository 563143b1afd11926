"""The menu for joint heads, where a shortcut moves one state or a few. Actions are numbered as they come up."""

from collections.abc import Collection, Iterator
from itertools import combinations, islice

import numpy as np

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.menu import Menu
from fiberscope.analysis.planning.prices import UNAVAILABLE
from fiberscope.analysis.planning.setting import Setting
from fiberscope.engines.analysis import Analysis
from fiberscope.engines.joint.engine import JointEngine
from fiberscope.engines.joint.separated import SeparatedEngine
from fiberscope.logic.expressions.evaluate import any_rejects, group_by
from fiberscope.logic.region import State
from fiberscope.logic.solvers.hitting import Core
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import Array, as_rows, group_rows, mask_of
from fiberscope.util.clock import check_time

_STATES_PER_ROUND = 256
_MOST_NEIGHBOURS = 20_000

Moves = dict[State, State]


class JointMenu(Menu):
    """Collecting a state never helps: a joint model reads it without regard to the others."""

    def __init__(self, setting: Setting, levers: Collection[str]) -> None:
        super().__init__(setting, levers)
        self._acts = list(self.everywhere)
        self._numbers: dict[Act, int] = {}
        self._shortcuts: list[Moves] = []
        self._seen: set[int] = set()

    def act(self, item: int) -> Act:
        return self._acts[item]

    def shortcut(self, core: int) -> Relabeling:
        return Relabeling.of_states(self.task.architecture, self._shortcuts[core].items())

    def removers(self, shortcut: Relabeling) -> int:
        return self._cores([shortcut.state_moves()], 0)[0]

    def learn(self, analysis: Analysis, chosen: int) -> None:
        assert analysis.witness
        engine, found = analysis.engine, [analysis.witness.relabeling.state_moves()]
        if isinstance(engine, JointEngine):
            found += self._nearest(engine)
        elif isinstance(engine, SeparatedEngine):
            found += islice(engine.moves_of(map(tuple, engine.support.examples.tolist())), _STATES_PER_ROUND)
        elif engine:
            found += (witness.relabeling.state_moves() for witness in engine.shortcuts())
        if not chosen and self.everywhere and not self.task.distinguished:
            found += self._neighbours()
        for moves, items in zip(found, self._cores(found, chosen), strict=True):
            if items not in self._seen:
                self._seen.add(items)
                self.cores.append(Core(items))
                self._shortcuts.append(moves)

    def _nearest(self, engine: JointEngine) -> Iterator[Moves]:
        """For the states with most images, the nearest other one in each part."""
        rows = engine.support.examples
        pinned = engine.pinned_on(rows)
        room = np.array(
            [np.log2(np.minimum(part.sizes_given(rows, pinned), 2**62).astype(float)) for part in engine.parts]
        )
        widest = (-room.sum(axis=0)).argsort(kind="stable")[:_STATES_PER_ROUND]
        for part, own in zip(engine.parts, room, strict=True):
            chosen = widest[own[widest] > 0]
            images = part.nearest_others(rows[chosen], pinned[chosen])[0]
            yield from (
                {tuple(g): tuple(image)} for g, image in zip(rows[chosen].tolist(), images.tolist(), strict=True)
            )

    def _neighbours(self) -> Iterator[Moves]:
        """The shortcuts that change one or two concepts of a few states: every pair that has to be told apart."""
        sizes, support = self.task.concepts.sizes, self.setting.support
        changes = [(concept, step) for concept, size in enumerate(sizes) for step in range(1, size)]
        pairs = ((a, b) for a, b in combinations(changes, 2) if a[0] != b[0])
        steps = np.array([*zip(changes, changes, strict=True), *islice(pairs, _MOST_NEIGHBOURS)])
        annotated = {entry.state for entry in support.annotations}
        plain = (state for state in map(tuple, support.examples.tolist()) if state not in annotated)
        for state in islice(plain, min(8, 1 + _MOST_NEIGHBOURS // len(steps))):
            images = np.tile(np.array(state, dtype=np.int32), (len(steps) + 1, 1))
            for concepts, step in steps.transpose(1, 2, 0):
                images[np.arange(1, len(images)), concepts] = (np.array(state)[concepts] + step) % np.array(sizes)[
                    concepts
                ]
            fibers = group_by(self.task.targets, images)
            images = images[1:][fibers[1:] == fibers[0]]
            yield from ({state: tuple(image)} for image in images[group_rows(images != state)[0]].tolist())

    def _cores(self, shortcuts: list[Moves], survived: int) -> list[int]:
        width, prices, support = len(self.task.concepts), self.setting.prices, self.setting.support
        states = [state for moves in shortcuts for state in moves]
        rows, images = (
            as_rows(states, width),
            as_rows([image for moves in shortcuts for image in moves.values()], width),
        )
        factors = self.setting.row_factors(rows)
        whole, by_cell, changed = (
            prices.of("labels", factors).tolist(),
            self.setting.cell_prices(factors),
            rows != images,
        )
        masks = iter(map(mask_of, self._broken(rows, images)))
        learned_tasks = sum(
            1 << n for n, act in enumerate(self.everywhere) if act.label and self.task.label_layer == "learned"
        )
        cores, row = [], 0
        for moves in shortcuts:
            check_time()
            items = 0
            for state in moves:
                acts = [Act("labels", whole[row], state)] if "labels" in self.levers else []
                for concept in np.flatnonzero(changed[row]).tolist() if "cells" in self.levers else ():
                    acts.append(Act("cells", int(by_cell[row, concept]), state, concept))
                items |= next(masks) & ~learned_tasks | sum(
                    1 << self._number(a) for a in acts if a.price != UNAVAILABLE
                )
                row += 1
            # A learned task can remove only a map that merges observed states.
            kept = [image for image in moves.values() if learned_tasks and (image in moves or image not in support)]
            merges = len(set(kept)) < len(moves)
            cores.append((items | learned_tasks * merges) & ~survived)
        return cores

    def _broken(self, rows: Array, images: Array) -> Array:
        broken = np.zeros((len(rows), len(self.everywhere)), dtype=bool)
        for item, act in enumerate(self.everywhere):
            broken[:, item] = any_rejects(act.targets(self.task), rows, images)
        return broken

    def _number(self, act: Act) -> int:
        if act not in self._numbers:
            self._numbers[act] = len(self._acts)
            self._acts.append(act)
            self.prices.append(act.price)
        return self._numbers[act]

"""Moves a plan's single annotations into few examples, so that annotators open fewer of them."""

import numpy as np

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.setting import Setting
from fiberscope.util.arrays import as_rows
from fiberscope.util.clock import check_time

_MOST_PAIRS = 1 << 22  # of an annotation and a state


def packed(setting: Setting, acts: list[Act]) -> list[Act]:
    """A head reads a concept alike in all states that agree on its slot, so any of them serves, if it is no dearer."""
    architecture = setting.task.architecture
    cells = [act for act in acts if act.lever == "cells"]
    if len(cells) < 2 or architecture.is_joint or architecture.wired:
        return acts
    own_states = as_rows([act.state for act in cells if act.state], len(setting.task.concepts))
    states = np.concatenate([own_states, setting.support.examples[: _MOST_PAIRS // len(cells)]])
    prices = setting.cell_prices(setting.row_factors(states))
    slot_of = {concept: slot for head in architecture.heads for slot in head.slots for concept in slot}
    serves = np.zeros((len(cells), len(states)), dtype=bool)
    for number, act in enumerate(cells):
        assert act.concept is not None
        slot = slot_of[act.concept]
        is_alike = (states[:, slot] == own_states[number, slot]).all(axis=1)
        serves[number] = is_alike & (prices[:, act.concept] == act.price)

    moved = [act for act in acts if act.lever != "cells"]
    while serves.any():  # a greedy set cover
        check_time()
        best = int(serves.sum(axis=0).argmax())
        served = np.flatnonzero(serves[:, best])
        moved += [cells[number]._replace(state=tuple(states[best].tolist())) for number in served.tolist()]
        serves[served] = False
    return moved

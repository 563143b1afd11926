"""Picks a few small, different shortcuts, and puts a shortcut into the user's names."""

from dataclasses import replace

import numpy as np

from fiberscope.engines.analysis import Analysis
from fiberscope.engines.engine import Engine, Witness
from fiberscope.results.findings import Example, Shortcut
from fiberscope.task.maps.map import Map
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.task import Task
from fiberscope.util import allowances
from fiberscope.util.arrays import Array
from fiberscope.util.clock import best_effort

_SHOWN = 3


def choose_shortcuts(analysis: Analysis) -> list[Witness]:
    """Those that give wrong labels matter most; after that, prefer new kinds, then new concepts, then small ones."""
    engine = analysis.engine
    if engine is None or analysis.on_support.is_one:
        return []
    candidates = [analysis.witness] if analysis.witness else []
    with best_effort(allowances.EXAMPLES):
        for witness in engine.shortcuts():
            if not any(witness.relabeling == known.relabeling for known in candidates):
                candidates.append(witness)
    for position in reversed(range(len(candidates))):
        with best_effort(allowances.EXAMPLE_BEYOND_THE_DATA.split(position + 1)):
            candidates[position] = look_beyond_the_data(engine, candidates[position])
    chosen: list[Witness] = []

    def novelty(witness: Witness) -> tuple[bool, bool, bool, int]:
        kind_is_known = any(_kind(witness) == _kind(other) for other in chosen)
        overlaps = any(_concepts(witness.relabeling) & _concepts(other.relabeling) for other in chosen)
        return kind_is_known, witness.wrong_state is None, overlaps, witness.relabeling.size

    with best_effort(allowances.CHOOSING_EXAMPLES):
        while candidates and len(chosen) < _SHOWN:
            best = min(candidates, key=novelty)
            candidates.remove(best)
            chosen.append(analysis.confirm(best))
    return chosen


def look_beyond_the_data(engine: Engine, witness: Witness) -> Witness:
    """Find out, if that is quick, whether a shortcut gives a wrong label to an unobserved state."""
    task, is_full = engine.task, engine.support.is_full
    if witness.keeps_every_label is not None or task.closed:
        return witness
    if task.tolerance:  # the state with a wrong label could be an observed one
        return witness
    if task.label_layer == "learned":  # a learned layer has no label of its own for an unobserved state
        return witness
    with best_effort(allowances.CHANGED_LABEL):
        wrong = None if is_full else witness.relabeling.find_wrong_label(task)
        return replace(witness, keeps_every_label=wrong is None, wrong_state=wrong)
    return witness


def describe(task: Task, witness: Witness) -> Shortcut:
    example, wrong = (example_of(task, witness.relabeling, state) for state in (witness.state, witness.wrong_state))
    return Shortcut(
        Map.of(task.concepts, witness.relabeling), example, witness.keeps_every_label, wrong, witness.wrong_share
    )


def _kind(witness: Witness) -> tuple[bool, bool, bool]:
    relabeling = witness.relabeling
    return witness.wrong_state is None, relabeling.is_permutation, relabeling.is_rewired


def _concepts(relabeling: Relabeling) -> set[int]:
    changed = {source for source, target in enumerate(relabeling.wiring) if source != target}
    for head, moves in zip(relabeling.architecture.heads, relabeling.moves, strict=True):
        changed |= head.changed_by(moves)
    return changed


def example_of(task: Task, relabeling: Relabeling, state: Array | None) -> Example | None:
    if state is None:
        return None
    true, image = state.tolist(), relabeling.apply(state[None])[0].tolist()
    rows: list[int] = np.flatnonzero((task.data.rows == state).all(axis=1)).tolist() if task.data else []
    return Example(
        state=task.concepts.describe(true),
        read_as=task.concepts.describe(image),
        labels={label.name: label.on(true) for label in task.labels},
        labels_read={label.name: label.on(image) for label in task.labels},
        data_row=task.data.number_of(rows[0]) if task.data and rows else None,
        has_data_file=has_data_file(task),
    )


def has_data_file(task: Task) -> bool:
    """Whether the user has a table in which to look a row up, and not just rows within a task file."""
    return bool(task.data and task.data.recorded.origin and task.data.recorded.origin.source)

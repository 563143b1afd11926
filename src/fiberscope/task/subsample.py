"""A seeded sample of a task's states, drawn as rsbench's counter draws it, so that a seed means the same states."""

import math
from dataclasses import replace
from numbers import Real

import numpy as np

from fiberscope.task.data import Annotation, Data
from fiberscope.task.support import observe
from fiberscope.task.tables.table import Table
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, distinct_rows, numbered_states, positions_in
from fiberscope.util.errors import TaskError

MAX_SAMPLED = 1 << 20

_MOST_SHUFFLED = 1 << 24


def subsampled(task: Task, observed: float, supervised: float, seed: int) -> Task:
    """Keep some of the observed states, and annotate some of those. Up to 1 is a share, and above 1 a number."""
    for option, amount in (("--subsample", observed), ("--concept-sup", supervised)):
        if isinstance(amount, bool) or not isinstance(amount, Real) or not 0 <= amount < math.inf:
            raise TaskError(f"{option}: expected a share up to 1 or a number of states, got {amount!r}")
    if not isinstance(seed, int) or not 0 <= seed < 2**32:
        raise TaskError(f"--data-seed: expected a whole number from 0 to {2**32 - 1}, got {seed!r}")
    if task.concepts.has_any_length and not task.data:
        raise TaskError("a sample cannot be drawn from examples of any length; give a longest length")
    everything = tuple(range(len(task.concepts)))
    if observed != 1:
        if not len(rows := _draw(task, observed, seed)):
            raise TaskError(f"--subsample {observed:g} keeps no state, so the support is empty")
        data = Data(rows, Table({}, len(rows)))
        if task.data and not task.extra_states:  # the user's rows keep their numbers, but are no longer the file
            data = task.data.only(positions_in(rows, task.data.rows) >= 0)
            data = replace(data, recorded=replace(data.recorded, origin=None))
        task = task.replaced(data=data, where=None, examples="all", extra_states=())
    if supervised == 1:
        return task.replaced(supervised_concepts=everything)
    states = _draw(task, supervised, seed).tolist() if supervised else []
    annotations = (Annotation(tuple(state), everything, "--concept-sup") for state in states)
    return task.replaced(annotations=(*task.annotations, *annotations))


def _draw(task: Task, amount: float, seed: int) -> Array:
    sizes, listed = task.concepts.sizes, _listed(task)
    total = math.prod(sizes) if listed is None else len(listed)
    # A share of 2^1000 states overflows a float, and is far past the limit anyway.
    kept = min(int(amount if amount > 1 else min(total, 2**1000) * amount), total)
    if kept > MAX_SAMPLED:
        raise TaskError(f"a sample may have at most {MAX_SAMPLED:,} states; give a smaller share, or a number")
    random = np.random.RandomState(seed)
    if listed is not None or total <= _MOST_SHUFFLED:
        chosen = random.permutation(total)[:kept]
        return numbered_states(chosen, sizes) if listed is None else listed[chosen]
    rows = np.zeros((0, len(sizes)), dtype=np.int32)
    while len(rows) < kept:
        more = random.randint(sizes, size=(kept - len(rows), len(sizes)), dtype=np.int32)
        rows = distinct_rows(np.concatenate([rows, more]))
    return rows


def _listed(task: Task) -> Array | None:
    """The observed states in order, or None if every state is observed."""
    if task.data and not task.extra_states:
        return distinct_rows(task.data.rows)
    support = observe(task.replaced(annotations=()))
    if support.is_full:
        return None
    if (rows := support.region.listed(MAX_SAMPLED)) is None:
        raise TaskError(f"a sample is drawn from all states, or from at most {MAX_SAMPLED:,} that meet a condition")
    return np.concatenate([rows, support.rows])

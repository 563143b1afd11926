"""Finds labels that are the same on every state. They teach nothing, which usually means a slip in the rule."""

from dataclasses import replace
from random import Random

import numpy as np

from fiberscope.logic.expressions.algebra import negation, some, takes
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.expressions.expression import constant
from fiberscope.logic.region import Region
from fiberscope.task.task import Task
from fiberscope.util import allowances
from fiberscope.util.arrays import random_states
from fiberscope.util.clock import best_effort, until

_TRIED = 64  # states; a label that varies on them needs no proof


def with_constant_labels(task: Task, end: float) -> Task:
    """The same task, in which each label that is proven constant, such as an unsatisfiable formula, is a constant."""
    sizes, labels = task.concepts.sizes, list(task.labels)
    rows = random_states(sizes, _TRIED, Random(0))
    if task.data:
        rows = np.concatenate([task.data.rows[:_TRIED], rows])
    with until(end, "preparing the task"), best_effort(allowances.CONSTANT_LABELS):
        columns = iter(evaluate(task.label_parts, rows))
        for position, label in enumerate(task.labels):
            own = [next(columns) for _ in label.parts]
            if any(column.at(0) is None or (column.codes != column.codes[0]).any() for column in own):
                continue
            differs = some(negation(takes(part, column.at(0))) for part, column in zip(label.parts, own, strict=True))
            if Region(differs, sizes, entries=0).find() is None:
                labels[position] = replace(label, parts=tuple(constant(column.at(0)) for column in own))
    return task.replaced(labels=tuple(labels))

"""Inputs for grounding: a cloud of points for each value, and someone who knows the truth."""

from typing import NamedTuple

import numpy as np

import fiberscope as fs

DIMENSIONS = 12


class Scene(NamedTuple):
    task: fs.Task
    inputs: np.ndarray
    labels: list
    states: np.ndarray

    def ask(self, example, concept):
        return self.task.concepts.describe(self.states[example])[concept]

    def ground(self, **options):
        return fs.ground(self.task, self.inputs, self.labels, **{"ask": self.ask, **options})

    def accuracy(self, grounding):
        return (grounding.indices == self.states).mean()


def clouds(values, rng, noise=0.1):
    """The centre of a value's cloud is the same in every call."""
    centres = np.random.default_rng(0).normal(size=(64, DIMENSIONS)) / 2
    return centres[values] + noise * rng.normal(size=(*np.shape(values), DIMENSIONS))


def labels_of(task, states):
    rows = [[label.on(state) for label in task.labels] for state in states.tolist()]
    return [row[0] for row in rows] if len(task.labels) == 1 else rows


def scene(task, examples=400, seed=0, noise=0.1):
    """Of the task's observed states, with an input for each concept."""
    rng, sizes = np.random.default_rng(seed), task.concepts.sizes
    states = rng.choice(task.data.rows, examples) if task.data else rng.integers(sizes, size=(examples, len(sizes)))
    return Scene(task, clouds(states, rng, noise), labels_of(task, states), states)


def digits(rule, values=4, count=2):
    return fs.Task({"d": {"values": range(values), "count": count}}, rule, heads="shared")

"""The data of the experiment on grounding: digits, drawn scenes, and real concept tables with made-up features."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import Examples, digit_pairs

import fiberscope

SIDE = 14
COLOURS = np.array([[0.9, 0.15, 0.15], [0.9, 0.8, 0.15], [0.15, 0.25, 0.9]])
FEATURES, NOISE = 64, 0.3
MOST_ROWS = 4000


class Setting(NamedTuple):
    task: fiberscope.Task
    training: Examples
    test: Examples
    budgets: list[int]  # of concept values, or with joint heads of whole examples
    seeds: int = 1

    @property
    def labels(self) -> list[list[object]]:
        return [[label.on(state) for label in self.task.labels] for state in self.training.states.tolist()]

    @property
    def is_joint(self) -> bool:
        return self.task.architecture.is_joint


def digits(name: str) -> Setting:
    return Setting(fiberscope.load(name, heads="shared"), *digit_pairs(name), [2, 5, 10, 20, 50, 100, 250], seeds=3)


def scenes() -> Setting:
    """Nine objects, each cut out of its scene, of a random size, place and shade."""
    random = np.random.default_rng(0)
    parts = []
    for count in (1000, 300):
        states = random.integers(3, size=(count, 18))
        parts.append(Examples(drawn(states[:, :9], states[:, 9:], random), states))
    return Setting(fiberscope.load("kand_logic", heads="objects"), *parts, [2, 5, 10, 20, 50, 100, 250])


def drawn(shapes: np.ndarray, colours: np.ndarray, random: np.random.Generator) -> np.ndarray:
    def each(low: float, high: float) -> np.ndarray:
        return random.uniform(low, high, (*shapes.shape, 1, 1))

    rows, columns = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2
    down, across, radius = rows - each(-1, 1), columns - each(-1, 1), each(3.5, 5.5)
    circle, square = np.hypot(down, across), np.maximum(abs(down), abs(across)) * 1.1
    triangle = np.maximum(down * 1.2, 1.9 * abs(across) - down * 1.1)
    inside = np.clip(radius - np.choose(shapes[..., None, None], [circle, square, triangle]) + 0.5, 0, 1)
    pictures = inside[..., None] * (COLOURS[colours] + random.normal(0, 0.07, (*shapes.shape, 3)))[:, :, None, None]
    return (pictures + random.normal(0, 0.05, pictures.shape)).astype(np.float32)


def concept_table(name: str, path: Path) -> Setting:
    """The concepts are the table's. The features are MADE UP: a random direction for each value, and noise."""
    task, random = fiberscope.load(name, heads="joint"), np.random.default_rng(1)
    states = random.permutation(task.concepts.encode_rows(path))[:MOST_ROWS].astype(np.int64)
    inputs = random.normal(0, NOISE, (len(states), FEATURES))
    for column, size in zip(states.T, task.concepts.sizes, strict=True):
        inputs += random.normal(0, FEATURES**-0.5, (size, FEATURES))[column]
    cut = 3 * len(states) // 4
    parts = (Examples(inputs[part].astype(np.float32), states[part]) for part in (slice(cut), slice(cut, None)))
    return Setting(task, *parts, [8, 16, 32, 64, 128, 256, 512])

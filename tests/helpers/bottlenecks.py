"""Made-up class tables, and the outputs of models on them."""

from functools import cache

import numpy as np

import fiberscope

NAMES = [f"a{number}" for number in range(30)]
CLASSES = [f"kind {number}" for number in range(40)]


@cache
def class_table():
    """Forty classes. a1 differs from a0 in two of them, a2 is the opposite of a3, and one class alone has a4."""
    rng = np.random.default_rng(0)
    matrix = (rng.random((len(CLASSES), len(NAMES))) < rng.uniform(0.15, 0.5, len(NAMES))).astype(int)
    matrix[:, 0] = np.arange(40) % 2
    matrix[:, 1] = matrix[:, 0] ^ (np.arange(40) < 2)
    matrix[:, 2], matrix[:, 4] = 1 - matrix[:, 3], np.arange(40) == 7
    return fiberscope.load({**dict(zip(NAMES, matrix.T, strict=True)), "kind": CLASSES}, label="kind"), matrix


def rows_of(per_class):
    """The task, and the class and the true attributes of each row."""
    (task, matrix), kinds = class_table(), np.repeat(np.arange(len(CLASSES)), per_class)
    return task, kinds, matrix[kinds]


def noisy(bits, share, seed=0):
    return bits ^ (np.random.default_rng(seed).random(bits.shape) < share)


def faults(result):
    return {name: (own.finding, own.follows) for name, own in result.concepts.items() if own.is_at_fault}


def words(result):
    return " ".join(str(result).split())

"""The best one-to-one assignment."""

import numpy as np

from fiberscope.util.arrays import Array


def best_assignment(scores: Array) -> Array:
    """For a square matrix: a different column for each row, with the largest total."""
    import lap

    _, columns, _ = lap.lapjv(scores.max() - scores.astype(float))
    return np.asarray(columns, dtype=np.intp)

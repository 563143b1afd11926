"""The best one-to-one assignment, by shortest augmenting paths."""

import numpy as np

from fiberscope.util.arrays import Array


def best_assignment(scores: Array) -> Array:
    """For a square matrix: a different column for each row, with the largest total."""
    size = len(scores)
    costs = np.pad(-scores.astype(float), ((0, 0), (0, 1)))  # the last column is where each new row starts
    owner, row_price, column_price = np.full(size + 1, -1), np.zeros(size), np.zeros(size + 1)
    for row in range(size):
        owner[size], column = row, size
        distance, before, reached = np.full(size + 1, np.inf), np.zeros(size + 1, int), np.zeros(size + 1, bool)
        while owner[column] >= 0:
            reached[column] = True
            step = costs[owner[column]] - row_price[owner[column]] - column_price
            nearer = ~reached & (step < distance)
            distance[nearer], before[nearer] = step[nearer], column
            column = int(np.where(reached, np.inf, distance).argmin())
            slack = distance[column]
            row_price[owner[reached]] += slack
            column_price[reached] -= slack
            distance[~reached] -= slack
        while column != size:
            owner[column], column = owner[before[column]], before[column]
    return owner[:size].argsort()

"""How an observed state is read where the states compete for images, from random admissible maps."""

from collections import Counter
from collections.abc import Iterator
from random import Random

import numpy as np

from fiberscope.engines.answers import MOST_READINGS, Ambiguity, Readings, Sampler, drawn_maps
from fiberscope.task.task import Task
from fiberscope.util.arrays import Array, group_rows, positions_in


class DrawnAmbiguity(Ambiguity):
    """It holds the images of the observed states alone, so the number of all states does not matter."""

    def __init__(self, task: Task, observed: Array, sampler: Sampler, seed: int) -> None:
        self._sizes, self._observed = task.concepts.sizes, observed
        compact = np.min_scalar_type(max(self._sizes))
        self._images = np.array(drawn_maps(sampler, Random(seed), lambda drawn: drawn.apply(observed).astype(compact)))
        self.method, self.samples = "sampled" if sampler.uniform else "sampled_unevenly", len(self._images)

    def marginals(self, states: Array) -> Iterator[tuple[Array, Array]]:
        first, which = group_rows(states)
        images = self._images[:, positions_in(self._observed, states[first])]
        for concept, size in enumerate(self._sizes):
            cells = images[:, :, concept] + size * np.arange(len(first))
            yield np.bincount(cells.ravel(), minlength=size * len(first)).reshape(-1, size) / len(images), which

    def whole(self, state: Array) -> Readings:
        images = self._images[:, positions_in(self._observed, state[None])[0]]
        times = Counter(map(tuple, images.tolist()))
        # Where most draws differ, they show nothing of the chances.
        if len(times) > min(MOST_READINGS, len(images) // 2):
            return Readings(None, None)
        return Readings({image: count / len(images) for image, count in times.items()}, None)

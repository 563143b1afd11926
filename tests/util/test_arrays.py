"""Shared array routines, against plain Python."""

import numpy as np
import pytest

from fiberscope.util.arrays import connected_components


@pytest.mark.parametrize("seed", range(40))
def test_connected_components(seed):
    random = np.random.default_rng(seed)
    links = random.integers(30, size=(seed, 2))
    parts = [{item} for item in range(30)]
    for one, other in links.tolist():
        joined = parts[one] | parts[other]
        for item in joined:
            parts[item] = joined
    assert connected_components(30, *links.T).tolist() == list(map(min, parts))

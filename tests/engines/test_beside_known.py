"""Joint heads beside known inputs, against the definition."""

import math
import random

import pytest
from helpers.random_tasks import seeds
from helpers.sequences import Examples

import fiberscope
from fiberscope.engines.joint.beside_known import BesideKnownEngine
from fiberscope.task.support import observe


@pytest.mark.parametrize("seed", seeds(24))
def test_each_cell_chooses_alone(seed):
    rng = random.Random(seed)
    concepts = {"k": {"values": [0, 1, 2], "known": True}, "s": {"values": [0, 1, 2], "count": rng.choice([3, "1..3"])}}
    arguments = {
        "concepts": concepts,
        "labels": {"y": rng.choice(["k in s", "s[k] > 0", "sum(s) > k"])},
        "heads": "joint",
    }
    labelled = Examples(**arguments).labelled
    arguments |= [{}, {"data": rng.sample(labelled, 30)}, {"where": "k != s[0]"}][seed % 3]
    arguments |= {"annotated_rows": rng.sample(labelled, 2)} if seed % 4 == 0 else {}
    examples, task = Examples(**arguments), fiberscope.Task(**arguments)
    images = {
        cell: [
            image
            for image in examples.images(cell)
            if all(examples.accepts(g, (g[0], image)) for g in examples.support if examples.cells(g) == [cell])
        ]
        for cell in examples.touched()
    }
    engine = BesideKnownEngine.of(task, observe(task))
    engine.count()
    engine.find_confusions()
    assert engine.on_support.value == math.prod(map(len, images.values()))
    assert engine.free_cells().value == examples.free_factor()
    readings = {(cell[1][0][1], image[0]) for cell, options in images.items() for image in options}
    assert readings == {(a, b) for a, bits in engine.confusions[1].readings.items() for b in range(3) if bits >> b & 1}
    for witness in engine.shortcuts():
        assert witness.relabeling.size
        assert witness.relabeling.find_refutation(task, engine.support) == (None, None)

"""What serves large counts, against brute force: spanning rows, and relaxed and thinned sweeps."""

import itertools
import math
import pickle
import random

import numpy as np
import pytest
from helpers.definition import Definition
from helpers.random_tasks import ARCHITECTURES, random_sum, random_task, seeds, with_label_sets

import fiberscope
from fiberscope.engines.per_head.counting import approximate, thinned
from fiberscope.engines.per_head.counting.cell_sweep import gather_demands
from fiberscope.engines.per_head.engine import TableEngine
from fiberscope.engines.per_head.probes import single_changes
from fiberscope.task.support import observe
from fiberscope.util.turns import finish


def listed(seed, **kind):
    arguments = random_task(seed, ARCHITECTURES[1 + seed % 5], "listed", **kind)
    task = fiberscope.Task(**arguments)
    return Definition(**arguments), TableEngine(task, observe(task))


def test_rows_that_span_the_full_support():
    spanning = 0
    for seed in seeds(400):
        definition, engine = listed(seed, rule=random_sum)
        if engine.support.is_listed and engine.cells.are_classes:
            spanning += 1
            assert fiberscope.count(engine.task).admissible.value == definition.solve()[0]
    assert spanning >= len(seeds(20))


@pytest.mark.parametrize("seed", seeds(30))
def test_a_pickled_task_is_the_same_task(seed):
    arguments = random_task(seed)
    task = fiberscope.Task(**with_label_sets(arguments, seed) if seed % 2 else arguments)
    before, after = (fiberscope.count(one) for one in (task, pickle.loads(pickle.dumps(task))))
    assert before.admissible == after.admissible


@pytest.mark.parametrize("seed", seeds(100))
def test_bounds_and_single_changes(seed, monkeypatch):
    monkeypatch.setattr(approximate, "_FIRST_WIDTH", 2)
    monkeypatch.setattr(approximate, "_BYTES_PER_FRONTIER", 3000)
    definition, engine = listed(seed + 200)
    truth = definition.solve()[0]
    approximate.approximate(engine)
    assert engine.on_support.lower.value <= truth <= engine.on_support.upper.value
    for solution in (
        single_changes(engine.cells, engine.weights) if engine.cells.is_listed and engine.space.labels else ()
    ):
        assert engine.oracle.find(enumerate(solution.tolist())) is not None or engine.problem.blocks


def sparse_task(rng):
    rule = rng.choice(["x[0] < x[1]", "sum(x) >= 7", "(x[0] + 2 * x[1] + x[2]) % 3", "max(x) == x[0]"])
    rows = rng.sample(list(itertools.product(range(5), repeat=3)), rng.randint(8, 16))
    return fiberscope.Task({"x": {"values": "0..4", "count": 3}}, rule, data=rows, heads="factorized")


def test_the_interval_holds_the_count_as_often_as_it_claims():
    held = []
    for seed in seeds(24):
        task = sparse_task(random.Random(seed))
        engine, truth = TableEngine(task, observe(task)), fiberscope.count(task).admissible_on_support.log2
        plan, draws = (
            finish(finish(gather_demands(engine, [0, 1, 2])).greedily()).plan(),
            np.random.default_rng(seed),
        )
        for width in (4, 8, 16, 32):
            runs = [thinned.thinned_sweep(plan.steps, plan.start, width, draws) for _ in range(thinned.RUNS)]
            shift = math.log2(plan.factor)
            assert max(run.lower for run in runs) + shift <= truth
            estimate = thinned.pooled([run.estimate + shift for run in runs], seed, width)
            if estimate and estimate.upper_log2 - estimate.lower_log2 > 1e-3:
                held.append(estimate.lower_log2 <= truth <= estimate.upper_log2)
    assert len(held) >= len(seeds(40))
    assert sum(held) >= thinned.CONFIDENCE * len(held)

"""The sizes of all fibers at once, against brute force."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest
from helpers.definition import Definition
from helpers.random_tasks import random_task, seeds, with_label_sets

import fiberscope
from fiberscope.engines.joint.by_label import ByLabelEngine
from fiberscope.logic import network
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.task.support import observe
from fiberscope.util.errors import TooLarge


def summed_out(task):
    engine = ByLabelEngine(task, observe(task).as_list(10_000 * task.has_label_sets))
    engine.count()
    assert engine.method == "summing out"
    return engine.on_support.value


@pytest.mark.parametrize("seed", seeds(120))
def test_any_small_task(seed, monkeypatch):
    monkeypatch.setattr(network, "_SMALL_TERM", 256 * (seed % 2))
    arguments = random_task(seed, "joint", ["full", "listed", "listed"][seed % 3])
    arguments = with_label_sets(arguments, seed) if seed % 3 == 2 else arguments
    assert summed_out(fiberscope.Task(**arguments)) == Definition(**arguments).solve()[0]


@pytest.mark.parametrize("seed", seeds(60))
def test_long_conjunctions_and_disjunctions(seed, monkeypatch):
    monkeypatch.setattr(network, "_SMALL_TERM", 8)
    monkeypatch.setattr(network, "_ENTRIES_AT_ONCE", 2000)
    rng = random.Random(seed)
    sizes = [rng.choice([2, 2, 3]) for _ in range(6)]

    def term():
        a, b, c = rng.sample(range(6), 3)
        return rng.choice([f"(x{a} == 0 or x{b} == 1)", f"(x{a} + x{b} > x{c})", f"(x{a} != x{b})", f"(x{a} == 1)"])

    rules = [rng.choice([" and ", " or ", " + "]).join(term() for _ in range(rng.randint(1, 4))) for _ in range(4)]
    task = fiberscope.Task(
        {f"x{i}": list(range(size)) for i, size in enumerate(sizes)}, {f"y{i}": rule for i, rule in enumerate(rules)}
    )
    states = list(itertools.product(*map(range, sizes)))
    code = compile(f"({', '.join(rules)})", "rules", "eval")
    labels = [eval(code, {f"x{i}": value for i, value in enumerate(state)}) for state in states]
    fibers = Counter(labels)
    found = network.Network(task.targets, sizes).sizes_of(evaluate(task.targets, np.array(states)))
    assert found == [fibers[label] for label in labels]
    assert summed_out(task) == math.prod(size**size for size in fibers.values())


def test_sizes_beyond_a_machine_word():
    """The words of 150 bits with no two ones in a row are a Fibonacci number."""
    rule = "all(not (x[i] and x[i + 1]) for i in range(149))"
    task = fiberscope.Task({"x": {"values": "bool", "count": 150}}, rule, data=[[0] * 150, [1] * 150])
    words, longer = 1, 2
    for _ in range(150):
        words, longer = longer, words + longer
    assert summed_out(task) == words * (2**150 - words)


def test_entangled_labels_are_refused():
    labels = {f"y{a}_{b}": f"x[{a}] < x[{b}]" for a, b in itertools.combinations(range(9), 2)}
    task = fiberscope.Task({"x": {"values": "0..9", "count": 9}}, labels)
    with pytest.raises(TooLarge, match="too entangled"):
        network.Network(task.targets, task.concepts.sizes)

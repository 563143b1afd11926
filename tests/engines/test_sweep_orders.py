"""The sweep over cells on comparisons and on sums with a product, and long conjunctions, against brute force."""

import itertools
import random

import numpy as np
import pytest
from helpers import time_policy
from helpers.counts import count_with
from helpers.random_tasks import seeds

import fiberscope
from fiberscope.logic.diagrams.compiler import compile_diagram

RULES = [
    "x[0] < x[1]",
    "max(x[:2]) > x[2]",
    "min(x)",
    "(x[0] * x[1] + x[2] + 2 * x[3]) % 3",
    "x[0] * x[0] * x[1] - x[2] + x[3]",
]


@pytest.mark.parametrize("seed", seeds(40))
def test_one_head(seed, monkeypatch):
    if seed % 2:
        time_policy.skip(monkeypatch, "IMAGES_AFTER_PROPAGATION")
        monkeypatch.setattr("fiberscope.util.allowances.BEFORE_BETTER_ORDER", -1)
    rng, rule = random.Random(seed), RULES[seed % len(RULES)]
    rows = [[rng.randrange(5) for _ in range(4)] for _ in range(rng.randint(3, 60))]
    label, values = eval(f"lambda x: {rule}"), sorted({value for row in rows for value in row})
    tables = (dict(zip(values, images, strict=True)) for images in itertools.product(range(5), repeat=len(values)))
    expected = sum(all(label([table[value] for value in row]) == label(row) for row in rows) for table in tables)
    arguments = {"concepts": {"x": {"values": "0..4", "count": 4}}, "labels": rule, "data": rows, "heads": "shared"}
    assert count_with("cells", arguments) == expected


@pytest.mark.parametrize("seed", seeds(20))
def test_a_head_for_each_term(seed):
    rng, rule = random.Random(seed), RULES[3 + seed % 2]
    rows = np.array(
        [[rng.randrange(3) for _ in range(4)] for _ in range(rng.randint(8, 40))] + [[v] * 4 for v in range(3)]
    )
    tables = np.array(list(itertools.product(range(3), repeat=3)), dtype=np.int8)
    read = [tables[:, rows[:, k]].reshape(*(27 if axis == k else 1 for axis in range(4)), -1) for k in range(4)]
    expected = (eval(rule, {"x": read}) == eval(rule, {"x": rows.T})).all(axis=-1).sum()
    arguments = {"concepts": {"x": {"values": "0..2", "count": 4}}, "labels": rule, "data": rows, "heads": "factorized"}
    assert count_with("cells", arguments) == expected


@pytest.mark.parametrize("word", ["and", "or"])
def test_a_long_chain_of_tests(word):
    rule = f" {word} ".join(f"x[{i}] {['==', '!=', '<'][i % 3]} {1 + i % 2}" for i in range(9))
    (label,) = fiberscope.Task({"x": {"values": "0..2", "count": 9}}, rule).label_parts
    states, plain = np.array(list(itertools.product(range(3), repeat=9))), eval(f"lambda x: {rule}")
    assert compile_diagram(label).evaluate(states).is_true().tolist() == list(map(plain, states.tolist()))

"""Models that must keep observed states apart: `one_to_one`, and learned label layers."""

import math
from collections import Counter

import pytest
from helpers import time_policy
from helpers.counts import check_audit, count_with, needs_counter
from helpers.definition import Definition
from helpers.random_tasks import random_separating_task, seeds

import fiberscope
from fiberscope.results.numbers import Product


@pytest.fixture(autouse=True)
def _only_the_declared_architecture(monkeypatch):
    monkeypatch.setattr("fiberscope.task.task.NAMED", ())
    time_policy.skip(monkeypatch, "AUDIT_FIX")


def bits(count, **model):
    return fiberscope.Task({"x": {"values": "bool", "count": count}}, "xor(x)", **model)


def digits(rule, **model):
    return fiberscope.Task({"digit": {"values": "0..9", "count": 2}}, rule, heads="shared", **model)


def test_known_counts_with_reconstruction():
    assert fiberscope.count(bits(2, one_to_one=True)).admissible.value == 4
    assert fiberscope.count(bits(3, one_to_one=True)).admissible.value == 576
    assert fiberscope.count(bits(20, one_to_one=True)).admissible.expression == "524288!^2"
    assert fiberscope.count(digits("sum(digit) % 2", one_to_one=True)).admissible.value == 28_800


@pytest.mark.parametrize("seed", seeds(140))
def test_audit(seed):
    arguments = random_separating_task(seed)
    check_audit(arguments, semantic=not Definition(**arguments).is_joint())


@pytest.mark.parametrize("seed", seeds(70))
def test_large_supports_and_large_joint_heads(seed, unlisted, monkeypatch):
    monkeypatch.setattr("fiberscope.engines.choice._MOST_STATES_AS_A_TABLE", 0)
    monkeypatch.setattr("fiberscope.engines.choice.MOST_ITEMS", 0)
    arguments = random_separating_task(seed + 500)
    definition = Definition(**arguments)
    count, readings, _ = definition.solve()
    result = fiberscope.audit(fiberscope.Task(**arguments))
    found = result.admissible_on_support
    assert found.lower.value <= count <= found.upper.value
    assert found.exact or definition.is_joint()
    assert result.identifiable_on_support is (count == 1)
    for i, finding in enumerate(result.concepts.values()):
        given = {(i, value.value, read) for value in finding.values for read in value.read_as}
        expected = {reading for reading in readings if reading[0] == i}
        assert given == expected if finding.complete else given <= expected


@needs_counter
@pytest.mark.parametrize("seed", seeds(14))
def test_the_model_counter(seed):
    arguments = random_separating_task(seed, "listed")
    assert count_with("models", arguments) in (None, Definition(**arguments).solve()[0])


@pytest.mark.parametrize("seed", seeds(70))
def test_listing_sampling_and_testing(seed):
    arguments = random_separating_task(seed + 200)
    definition, task = Definition(**arguments), fiberscope.Task(**arguments)

    def on_support(found):
        wiring, table = definition.tables_of(found)
        return wiring, tuple(table[cell] for cell in definition.touched())

    maps = {(wiring, tuple(table.values())) for wiring, table in definition.maps()}
    listed = [on_support(shortcut.map) for shortcut in fiberscope.list_shortcuts(task, 12).shortcuts]
    assert len(set(listed)) == len(listed) == min(len(maps) - 1, 12)
    assert {*listed, *(on_support(s.map) for s in fiberscope.sample_shortcuts(task, 3).shortcuts)} <= maps
    free = fiberscope.Task(arguments["concepts"], "0", heads=arguments["heads"], data=definition.support)
    for shortcut in fiberscope.sample_shortcuts(free, 4, seed=seed).shortcuts:
        assert fiberscope.check_map(task, shortcut.map).admissible is (on_support(shortcut.map) in maps)


@pytest.mark.parametrize("model", [{"one_to_one": True}, {"label_layer": "learned"}])
def test_joint_samples_are_uniform(model):
    task = bits(2, data=[[0, 0], [1, 1], [0, 1]], **model)
    shortcuts = fiberscope.count(task).admissible_on_support.value - 1
    sample = fiberscope.sample_shortcuts(task, 40 * shortcuts)
    times = Counter(shortcut.map for shortcut in sample.shortcuts)
    assert sample.uniform
    assert len(times) == shortcuts
    assert 18 < min(times.values()) <= max(times.values()) < 65


@pytest.mark.parametrize(("n", "m"), [(601, 601), (900, 700), (5000, 601), (2**85, 1000), (10**400, 700)])
def test_the_logarithm_of_many_choices(n, m):
    assert Product.of_choices([(n, m, 1)]).log2 == pytest.approx(math.log2(math.perm(n, m)), rel=1e-12)

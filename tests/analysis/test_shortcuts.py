"""Listing and sampling, against the full enumeration."""

import itertools
import json
import math
from collections import Counter

import pytest
from helpers import time_policy
from helpers.definition import Definition
from helpers.random_tasks import random_task, seeds

import fiberscope
from fiberscope import Task
from fiberscope.cli.main import main
from fiberscope.engines.per_head import sampling

DRAWS_EACH = 100


def key(definition, wiring, table):
    return tuple(wiring), tuple(table[cell] for cell in definition.touched())


def keys(definition, shortcuts):
    return [key(definition, *definition.tables_of(shortcut.map)) for shortcut in shortcuts]


def small_task(seed, most):
    """A task with some shortcuts, but few enough to list, and all of them."""
    for attempt in itertools.count(seed, 18 * 1000):
        arguments = random_task(attempt)
        definition = Definition(**arguments)
        if 1 < definition.solve()[0] <= most:
            identity = key(definition, range(len(definition.heads)), {cell: cell[1] for cell in definition.touched()})
            return arguments, definition, {key(definition, *found) for found in definition.maps()} - {identity}
    raise AssertionError


@pytest.mark.parametrize("seed", seeds(108))
def test_listing(seed, monkeypatch, request):
    arguments, definition, expected = small_task(seed, 100)
    if seed // 18 % 2:
        time_policy.skip(monkeypatch, "COUNT_BEFORE_LISTING")
        request.getfixturevalue("unlisted")
    found = list(fiberscope.shortcuts(Task(**arguments)))
    assert sorted(keys(definition, found)) == sorted(expected), arguments
    sizes = [shortcut.map.size for shortcut in found]
    assert sizes == sorted(sizes)


@pytest.mark.parametrize("seed", seeds(36))
@pytest.mark.parametrize("sweep", [False, True])
def test_samples_are_uniform(seed, sweep, monkeypatch):
    arguments, definition, expected = small_task(seed + 36 * sweep, 16)
    if sweep:  # skip the first way of sampling
        collect = sampling._collect
        calls = itertools.count()
        monkeypatch.setattr(sampling, "_collect", lambda *given: collect(*given[:-1], given[-1] if next(calls) else 0))
    monkeypatch.setattr("fiberscope.analysis.shortcuts.shortcuts.look_beyond_the_data", lambda _, witness: witness)
    sample = fiberscope.sample_shortcuts(Task(**arguments), DRAWS_EACH * len(expected), seed=seed)
    drawn = Counter(keys(definition, sample.shortcuts))
    assert sample.uniform
    assert set(drawn) == expected, arguments
    # The Laurent-Massart bound: a uniform sampler passes with probability above 1 - exp(-12).
    freedom = len(expected) - 1
    assert (
        sum((times - DRAWS_EACH) ** 2 / DRAWS_EACH for times in drawn.values())
        <= freedom + 2 * math.sqrt(12 * freedom) + 24
    )


def test_the_seed_fixes_the_sample():
    def draw(seed):
        return [found.map for found in fiberscope.sample_shortcuts("bdd_oia", 3, seed=seed, heads="permuted").shortcuts]

    assert draw(1) == draw(1) != draw(2)


def test_a_sample_that_may_not_be_uniform_says_so(monkeypatch):
    monkeypatch.setattr(sampling, "_FEW_BRANCHES", 0)
    monkeypatch.setattr(sampling, "_MANY_BRANCHES", 5)
    sample = fiberscope.sample_shortcuts("addition_even_odd", 2)
    assert (len(sample.shortcuts), sample.uniform) == (2, False)
    assert "NOT PROVABLY UNIFORM" in fiberscope.to_text(sample)


def test_listing_is_lazy():
    bits = Task({"x": {"values": "bool", "count": 60}}, "xor(x)")
    assert [next(fiberscope.shortcuts(bits, heads=heads)).map.size for heads in ("joint", "factorized")] == [1, 4]


def test_running_out_of_time_is_not_the_end_of_the_list():
    with pytest.raises(fiberscope.OutOfReach):
        next(fiberscope.shortcuts("xor", time_limit=1e-9))
    assert fiberscope.list_shortcuts("xor", time_limit=1e-9).timed_out


def test_command_line(capsys):
    def run(*arguments):
        assert main(["shortcuts", *arguments]) == 0
        return capsys.readouterr().out

    listed = json.loads(run("addition_half", "--json"))["shortcuts"]
    assert [found["map"]["kind"] for found in listed] == ["collapse", "collapse"]
    assert "ADMISSIBLE: it keeps" in run("addition_half", "--test", listed[0]["map"]["notation"])
    assert "NOT ADMISSIBLE, so training rules it out: digit = (2, 4) gets sum = 7, not 6" in run(
        "addition_half", "--test", "digit: 2<->3"
    )
    assert "Negate x[0] and x[1]" in run("xor", "--heads", "factorized", "--sample", "1")
    assert "NO SHORTCUT" in run("addition", "--sample", "3")
    for bad in (["kand_logic", "--heads", "joint", "--sample", "1"], ["xor", "--limit", "-1"], ["xor", "--test", "?"]):
        assert main(["shortcuts", *bad]) == 2

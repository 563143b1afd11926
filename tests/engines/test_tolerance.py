"""Near-shortcuts and the margin, against trying every map."""

import itertools
import math
import random
from collections import Counter
from fractions import Fraction

import pytest
from helpers import time_policy
from helpers.definition import Definition
from helpers.random_tasks import ARCHITECTURES, random_task, seeds, with_label_sets

import fiberscope
from fiberscope.cli.main import main


@pytest.fixture(autouse=True)
def _only_what_is_checked(monkeypatch):
    monkeypatch.setattr("fiberscope.task.task.NAMED", ())
    time_policy.skip(monkeypatch, "AUDIT_FIX")
    time_policy.lift_ceiling(monkeypatch, "MARGIN", "MARGIN_BESIDE_SHORTCUTS")


def tiny_task(seed):
    for attempt in itertools.count():
        arguments = random_task(
            1000 * attempt + seed, ["joint", *ARCHITECTURES][seed % 7], ["listed", "full"][seed % 3 // 2]
        )
        arguments = with_label_sets(arguments, seed) if seed % 8 == 5 else arguments
        arguments |= {6: {"one_to_one": True}, 7: {"label_layer": "learned"}}.get(seed % 8, {})
        if 4 <= Definition(**arguments).candidates() <= 1500:
            return arguments
    raise AssertionError


def on_support(definition, found):
    wiring, table = definition.tables_of(found)
    return wiring, tuple(table[cell] for cell in definition.touched())


@pytest.mark.parametrize("seed", seeds(168))
def test_counts_confusions_margin_and_lists(seed):
    arguments = tiny_task(seed)
    definition, task = Definition(**arguments), fiberscope.Task(**arguments)
    tolerance, total = random.Random(seed).choice([0.1, 0.25, 0.34, 0.5, 1]), sum(definition.weight.values())
    wrong = {(wiring, tuple(table.values())): weight for wiring, table, weight in definition.every_map()}
    admitted = {key for key, weight in wrong.items() if weight <= Fraction(str(tolerance)) * total}
    result = fiberscope.audit(task, tolerance=tolerance)
    assert result.admissible_on_support.value == len(admitted), arguments
    assert result.admissible.value == len(admitted) * definition.free_factor()
    assert fiberscope.to_text(result)
    assert fiberscope.to_json(result)

    margin = result.margin
    assert margin.exact, arguments
    assert margin.wrong_rows == min(filter(None, wrong.values()), default=None), arguments
    assert margin.map is None or wrong[on_support(definition, margin.map)] == margin.wrong_rows

    for i, finding in enumerate(result.concepts.values()):
        expected = {
            (true, read)
            for wiring, images in admitted
            for (head, values), image in zip(definition.touched(), images, strict=True)
            for slot in definition.heads[head]
            for place, true, read in zip(slot, values, image, strict=True)
            if place == i and wiring[head] == head
        }
        given = {(value.value, read) for value in finding.values for read in value.read_as}
        assert given == expected if finding.complete else given <= expected, arguments

    listed = fiberscope.list_shortcuts(task, 15, tolerance=tolerance).shortcuts
    keys = [on_support(definition, shortcut.map) for shortcut in listed]
    assert len(set(keys)) == len(keys) == min(len(admitted) - 1, 15)
    assert [shortcut.map.size for shortcut in listed] == sorted(shortcut.map.size for shortcut in listed)
    assert [shortcut.wrong_share for shortcut in listed] == [wrong[key] / total for key in keys]
    drawn = fiberscope.sample_shortcuts(task, 3, tolerance=tolerance).shortcuts
    assert {*keys, *(on_support(definition, shortcut.map) for shortcut in (*drawn, *result.shortcuts))} <= admitted
    free = fiberscope.Task(arguments["concepts"], "0", heads=arguments["heads"], data=definition.support)
    for shortcut in fiberscope.sample_shortcuts(free, 3, seed=seed).shortcuts:
        check = fiberscope.check_map(task, shortcut.map, tolerance=tolerance)
        assert check.admissible is (on_support(definition, shortcut.map) in admitted)


@pytest.mark.parametrize("seed", seeds(42))
def test_supports_too_large_to_list_get_true_bounds(seed, unlisted, monkeypatch):
    monkeypatch.setattr("fiberscope.task.weighting.MOST_LISTED", 0)
    arguments = tiny_task(3 * seed + 2)
    wrong = [weight for *_, weight in Definition(**arguments).every_map()]
    total = len(Definition(**arguments).support)
    result = fiberscope.audit(fiberscope.Task(**arguments), tolerance=0.5)
    count = result.admissible_on_support
    assert count.lower.value <= sum(weight <= total / 2 for weight in wrong) <= count.upper.value
    if result.margin and result.margin.map:
        assert result.margin.lower_bound <= min(filter(None, wrong)) / total <= result.margin.share


def test_known_figures():
    assert fiberscope.count("xor", tolerance=0.25).admissible.value == 80
    assert fiberscope.count("addition", tolerance=0.18).identifiable is True
    assert fiberscope.count("addition", tolerance=0.19).admissible.value == 91
    margin = fiberscope.audit("addition").margin
    assert (margin.share, margin.exact) == (0.19, True)


def test_a_verdict_that_rests_on_a_few_rows():
    rows = [[0, 0]] * 4000 + [[0, 1]] * 3997 + [[1, 1]] * 3
    result = fiberscope.audit(fiberscope.Task({"a": bool, "b": bool}, "2 * a + b", data=rows, heads="factorized"))
    assert (result.identifiable, result.margin.wrong_rows, result.margin.rows) == (True, 3, 8000)
    assert "THIN MARGIN" in fiberscope.to_text(result)


def test_joint_samples_are_uniform():
    times = Counter(shortcut.map for shortcut in fiberscope.sample_shortcuts("xor", 79 * 30, tolerance=0.25).shortcuts)
    assert len(times) == 79
    assert 12 < min(times.values()) <= max(times.values()) < 52


@pytest.mark.parametrize("tolerance", [-0.1, 5, math.nan])
def test_a_tolerance_outside_the_range(tolerance, capsys):
    assert main(["count", "xor", f"--tolerance={tolerance}"]) == 2
    assert "from 0 to 1" in capsys.readouterr().err


def test_no_tolerance_lets_a_map_change_a_length():
    task = fiberscope.Task({"s": {"values": "0..1", "count": "1..2"}}, "sum(s) % 2", heads="shared")
    assert fiberscope.count(task, tolerance=1).admissible_on_support.value == 4
    assert fiberscope.audit(task).margin.wrong_rows == 2  # reading 0 as 1 and 1 as 0 keeps the even lengths


def test_a_label_of_one_concept_bars_no_wiring_that_is_nearly_right():
    """The concepts differ on one row of 41, so the heads can change places at the cost of that row."""
    rows = [[0, 0], [1, 1]] * 20 + [[0, 1]]
    task = fiberscope.Task({"a": "bool", "b": "bool"}, {"p": "a", "q": "b"}, data=rows, heads="permuted")
    assert fiberscope.count(task).admissible.value == 1
    assert fiberscope.count(task, tolerance=0.03).admissible.value == 2
    assert fiberscope.audit(task).margin.wrong_rows == 1

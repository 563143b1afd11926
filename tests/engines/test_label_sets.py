"""Knowledge that allows several labels for a state, or forbids some states."""

import itertools
import random

import pytest
from helpers import time_policy
from helpers.counts import check_audit, count_with
from helpers.definition import Definition
from helpers.plans import check_plan, small_task
from helpers.random_tasks import random_rule, random_separating_task, random_task, seeds, with_label_sets

import fiberscope


@pytest.fixture(autouse=True)
def _only_what_is_checked(monkeypatch):
    monkeypatch.setattr("fiberscope.task.task.NAMED", ())
    time_policy.skip(monkeypatch, "AUDIT_FIX")


def constrained(make, seed):
    for attempt in itertools.count():
        arguments = make(1000 * attempt + seed)
        plain = Definition(**arguments)
        arguments["constraints"] = {"valid": random_rule(random.Random(attempt), plain.names)}
        allowed = Definition(**arguments)
        small = allowed.is_joint() or allowed.candidates() < 20_000
        if allowed.support and set(allowed.support) <= set(allowed.labelled) != set(plain.labelled) and small:
            return arguments
    raise AssertionError


@pytest.mark.parametrize("seed", seeds(108))
def test_sets_of_labels(seed):
    arguments = with_label_sets(random_task(seed + 100), seed)
    if not Definition(**arguments).is_joint() and Definition(**arguments).candidates() > 60_000:
        arguments["heads"] = "joint"
    check_audit(arguments)
    for method in ("cells", "tables") if not Definition(**arguments).is_joint() else ():
        assert count_with(method, arguments) in (None, Definition(**arguments).solve()[0])


@pytest.mark.parametrize("seed", seeds(36))
def test_sets_of_labels_on_supports_too_large_to_list(seed, unlisted, monkeypatch):
    monkeypatch.setattr("fiberscope.engines.choice.MOST_LISTED", 0)
    check_audit(with_label_sets(small_task(seed + 200), seed), semantic=False)


@pytest.mark.parametrize("seed", seeds(72))
def test_constraints(seed):
    arguments = constrained(random_separating_task if seed % 3 == 0 else random_task, seed)
    check_audit(arguments, semantic=False)


@pytest.mark.parametrize("seed", seeds(44))
def test_plans(seed, monkeypatch):
    monkeypatch.undo()
    arguments = with_label_sets(small_task(seed + 700), seed) if seed % 11 != 9 else constrained(small_task, seed)
    check_plan(arguments, seed)


DRIVING = """
[concepts]
red = "bool"
green = "bool"
[constraints]
one_light = "not (red and green)"
[labels]
action.allows = { stop = "True", go = "not red", wait = "not red and not green" }
[data]
rows = [{ red = 0, green = 1, action = "go" }, { red = 1, green = 0, action = "go" }]
"""


def test_a_task_file(write, tmp_path):
    path = write("task.toml", DRIVING)
    result = fiberscope.audit(path)
    assert result.admissible_on_support.value == 9
    assert result.label_check.disagreeing_rows == 1
    assert "one of the values that action can take" in " ".join(fiberscope.to_text(result).split())
    fiberscope.save(
        fiberscope.load(write("all.toml", DRIVING.replace("[data]", 'action.seen = "all"\n[data]'))),
        tmp_path / "saved.toml",
    )
    assert fiberscope.count(tmp_path / "saved.toml").admissible_on_support.value == 6
    assert fiberscope.group(path).order.value == 1


def test_refusals(write):
    with pytest.raises(fiberscope.TaskError, match="row 1: this state breaks the constraint one_light"):
        fiberscope.load(write("task.toml", DRIVING), data=[[1, 1]])
    with pytest.raises(fiberscope.TaskError, match="needs fixed rules"):
        fiberscope.load(write("task.toml", DRIVING), label_layer="learned")
    with pytest.raises(fiberscope.TaskError, match="form no distribution"):
        _ = fiberscope.Likelihood(write("task.toml", DRIVING)).labels


def test_a_diagnosis_accepts_a_state_that_allows_the_label():
    task = fiberscope.Task({"a": "0..2"}, {"y": {"allows": "[a, a + 1]"}})
    true = [[0], [1], [2]] * 50
    for image, verdict in (([0, 1, 2], "intended"), ([1, 1, 2], "shortcut"), ([2, 1, 2], "not_optimal")):
        diagnosis = fiberscope.diagnose(task, {"a": [g for (g,) in true], "pred_a": [image[g] for (g,) in true]})
        assert diagnosis.verdict == verdict
        assert (diagnosis.label_accuracy == 1) == (verdict != "not_optimal")

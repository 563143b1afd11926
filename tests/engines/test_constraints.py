"""Constraints taken apart from the labels, and rows that stand for a condition, against brute force."""

import random

import pytest
from helpers import time_policy
from helpers.counts import check_audit
from helpers.definition import Definition
from helpers.random_tasks import ARCHITECTURES, random_task, seeds

import fiberscope
from fiberscope.engines.per_head.engine import TableEngine
from fiberscope.task.support import observe


@pytest.mark.parametrize("seed", seeds(80))
def test_audit_under_constraints(seed, unlisted, monkeypatch):
    monkeypatch.setattr("fiberscope.engines.per_head.search.constraints._LARGE_GUARD", 0)
    monkeypatch.setattr("fiberscope.engines.per_head.search.constraints._SAMPLED", 1)
    monkeypatch.setattr("fiberscope.task.task.NAMED", ())
    time_policy.skip(monkeypatch, "AUDIT_FIX")
    rng, drawn = random.Random(seed), random_task(seed, ARCHITECTURES[1 + seed % 5], "full")
    arguments = {key: drawn[key] for key in ("concepts", "labels", "heads")}
    names = Definition(**arguments).names
    rules = [f"{rng.choice(names)} <= {rng.choice(names)} + {rng.randrange(2)}" for _ in range(2)]
    arguments["constraints"] = {f"rule{number}": rule for number, rule in enumerate(rules)}
    if Definition(**arguments).support:
        check_audit(arguments, semantic=False)


def test_a_hierarchy_is_counted_on_a_few_rows():
    """Each root is a label, and each class has three leaves."""
    tree = "all(implies(c[i], c[(i - 12) // 3]) for i in range(12, 48))"
    concepts = {"c": {"values": "bool", "count": 48}}
    task = fiberscope.Task(concepts, "c[:12]", constraints={"tree": tree}, heads="factorized")
    assert TableEngine(task, observe(task)).cells.is_listed
    assert fiberscope.count(task).admissible.value == 2**36  # a leaf is read as it is, or as always false

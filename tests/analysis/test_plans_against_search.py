"""Plans on random small tasks, against trying every set of actions."""

import math
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers.definition import Definition
from helpers.plans import Search, as_tuple, check_fix, check_plan, small_task
from helpers.random_tasks import random_separating_task, seeds

import fiberscope
from fiberscope.logic.solvers import hitting
from fiberscope.logic.solvers.hitting import Core, cheapest_cover
from fiberscope.logic.solvers.integer_program import Covering, solve_covering


@pytest.mark.parametrize("start", seeds(12))
def test_costs_equal_an_exhaustive_search(start):
    exhausted = [check_plan(small_task(seed), seed) for seed in range(25 * start, 25 * start + 25)]
    assert sum(exhausted) >= 15


@pytest.mark.parametrize("seed", seeds(110))
def test_states_too_many_to_list(seed, unlisted, monkeypatch):
    monkeypatch.setattr("fiberscope.analysis.planning.setting.MOST_LISTED", 0)
    monkeypatch.setattr("fiberscope.analysis.planning.setting.MOST_LISTED_FOR_JOINT_HEADS", 0)
    monkeypatch.setattr("fiberscope.analysis.planning.search.table_menu._MOST_NEW_STATES", 0)
    monkeypatch.setattr("fiberscope.analysis.planning.search.table_menu._SAMPLED", 1)
    check_plan(small_task(seed + 400), seed, must_be_settled=False)


@pytest.mark.parametrize("seed", seeds(66))
def test_models_that_keep_states_apart(seed):
    arguments = random_separating_task(seed + 900)
    if len(Definition(**arguments).states) > 16:
        arguments = small_task(seed, heads="shared") | {"one_to_one": True}
    check_plan(arguments, seed)


@pytest.mark.parametrize("seed", seeds(60))
def test_the_fewest_annotations(seed):
    arguments = small_task(seed + 1400, most_states=9, heads=None if seed % 2 else "joint")
    if seed % 4 == 0:
        arguments |= {"one_to_one": True}
    task, definition = fiberscope.Task(**arguments), Definition(**arguments)
    width, examples = len(definition.names), len(arguments.get("data", definition.support))
    prices = {"labels": width, "cells": 1, "data": width + len(task.labels), "concepts": examples, "tasks": examples}
    search = Search(arguments, list(prices), prices, [], {})
    plan, in_the_audit = fiberscope.plan(task, candidates={}), fiberscope.audit(task).fix
    assert plan.optimal, arguments
    check_fix(plan, search, random.Random(seed), arguments)
    if plan.cost:
        assert (in_the_audit.cost, in_the_audit.optimal) == (plan.cost, True), arguments
        assert search.works(list(map(as_tuple, in_the_audit.actions))), arguments


@pytest.mark.parametrize("seed", seeds(45))
def test_a_budget_for_joint_heads_takes_the_best_state_and_counts_exactly(seed):
    rng = random.Random(seed)
    states = [(a, b) for a in range(2) for b in range(3)]
    rows = rng.sample(states, rng.randint(3, 5))
    arguments = {
        "concepts": {"a": [0, 1], "b": [0, 1, 2]},
        "labels": {"y": rng.choice(["a", "b % 2", "a + b", "(a + b) % 2", "b > 5"])},
        "data": rows,
        "heads": "joint",
        "annotated_rows": rows[: seed % 2],
        **[{}, {"one_to_one": True}, {"label_layer": "learned"}][seed % 3],
    }

    def left(annotated):
        return Definition(**arguments | {"annotated_rows": [*arguments["annotated_rows"], *annotated]}).solve()[0]

    taken = []
    for step in fiberscope.plan(fiberscope.Task(**arguments), budget=2).steps:
        best = min(left([*taken, row]) for row in rows)
        taken.append(tuple(step.actions[0].state.values()))
        assert step.remaining.value == left(taken) == best, arguments
    assert len(taken) == 2 or left(taken) == 1


def test_integer_programs_in_several_threads_at_once():
    def least_vertex_cover_of_a_ring(length):
        cores = [Core(1 << item | 1 << (item + 1) % length) for item in range(length)]
        return solve_covering(cores, [1] * length, math.inf, math.inf).lower

    lengths = range(101, 141)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(least_vertex_cover_of_a_ring, lengths)) == [math.ceil(length / 2) for length in lengths]


@pytest.mark.parametrize("method", ["bits", "program"])
@pytest.mark.parametrize("seed", seeds(40))
def test_each_method_for_hitting_sets(seed, method, monkeypatch):
    if method == "bits":
        monkeypatch.setattr(hitting, "solve_covering", lambda *_: Covering(None, 0))
    else:
        monkeypatch.setattr(hitting, "_DEEPEST", 0)
    monkeypatch.setattr(hitting, "_FEW_ITEMS", seed % 2 * 64)
    rng, items = random.Random(seed), 10

    def some(count):
        return sum(1 << item for item in rng.sample(range(items), count))

    prices = [rng.choice([1] if seed % 3 else [0, 2, 3, 7]) for _ in range(items)]
    cores = [Core(some(rng.randint(2, 4))) for _ in range(rng.randint(1, 25))]
    cores += [Core(some(rng.randint(0, 2)), some(1)) for _ in range(seed % 4)]
    valid = [s for s in range(1 << items) if all(s & core.items or core.when & ~s for core in cores)]
    least = min((sum(price for item, price in enumerate(prices) if s >> item & 1) for s in valid), default=math.inf)
    cover = cheapest_cover(cores, prices)
    assert cover.cost == cover.lower == least
    assert cover.chosen in (valid or [None])

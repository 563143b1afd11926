"""Plans on random small tasks, against trying every set of actions."""

import math
import random

import pytest
from helpers.definition import Definition
from helpers.plans import check_plan, small_task
from helpers.random_tasks import random_separating_task, seeds

from fiberscope.logic.solvers import hitting
from fiberscope.logic.solvers.hitting import Core, cheapest_cover


@pytest.mark.parametrize("start", seeds(12))
def test_costs_equal_an_exhaustive_search(start):
    exhausted = [check_plan(small_task(seed), seed) for seed in range(25 * start, 25 * start + 25)]
    assert sum(exhausted) >= 15


@pytest.mark.parametrize("seed", seeds(110))
def test_states_too_many_to_list(seed, unlisted, monkeypatch):
    monkeypatch.setattr("fiberscope.analysis.planning.setting.MOST_LISTED", 0)
    monkeypatch.setattr("fiberscope.analysis.planning.setting.MOST_LISTED_FOR_JOINT_HEADS", 0)
    monkeypatch.setattr("fiberscope.analysis.planning.table_menu._MOST_NEW_STATES", 0)
    monkeypatch.setattr("fiberscope.analysis.planning.table_menu._SAMPLED", 1)
    check_plan(small_task(seed + 400), seed, must_be_settled=False)


@pytest.mark.parametrize("seed", seeds(66))
def test_models_that_keep_states_apart(seed):
    arguments = random_separating_task(seed + 900)
    if len(Definition(**arguments).states) > 16:
        arguments = small_task(seed, heads="shared") | {"one_to_one": True}
    check_plan(arguments, seed)


@pytest.mark.parametrize("method", ["bits", "program"])
@pytest.mark.parametrize("seed", seeds(40))
def test_each_method_for_hitting_sets(seed, method, monkeypatch):
    if method == "bits":
        monkeypatch.setattr(hitting, "solve_covering", lambda *_: (None, 0))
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

"""The methods for one form of rule, each alone, against brute force."""

import itertools
import random

import numpy as np
import pytest
from helpers.counts import check_audit, count_with
from helpers.definition import Definition
from helpers.random_tasks import ARCHITECTURES, random_task, seeds

import fiberscope
from fiberscope.engines.per_head.engine import TableEngine
from fiberscope.engines.per_head.propagation import joining, shared_terms, tree
from fiberscope.engines.per_head.propagation.setting import Settings
from fiberscope.logic.solvers.congruences import solve
from fiberscope.task.support import observe
from fiberscope.util.turns import finish

PER_HEAD = ARCHITECTURES[1:]


def engine_of(arguments):
    task = fiberscope.Task(**arguments)
    return TableEngine(task, observe(task))


def agrees_where_it_applies(method, tasks):
    counted = 0
    for arguments in tasks:
        count = count_with(method, arguments)
        assert count in (None, Definition(**arguments).solve()[0]), arguments
        counted += count is not None
    return counted


def array_task(rng, rule, values, count, heads, rows):
    states = list(itertools.product(range(values), repeat=count))
    arguments = {"concepts": {"x": {"values": list(range(values)), "count": count}}, "heads": heads}
    arguments["labels"] = {f"y{number}": own for number, own in enumerate(rule)}
    return arguments | ({"data": [list(rng.choice(states)) for _ in range(rows)]} if rows else {})


@pytest.mark.parametrize("seed", seeds(150))
def test_congruences(seed):
    rng = random.Random(seed)
    modulus, unknowns = rng.choice([2, 3, 4, 6, 8, 9, 10, 12]), rng.randint(1, 4)
    points = np.array(list(itertools.product(range(modulus), repeat=unknowns)))
    coset, hidden = None, rng.choice(points)
    for _ in range(3):
        lines = [
            [rng.choice([0, 2, 3, rng.randint(-20, 20)]) for _ in range(unknowns)] for _ in range(rng.randint(0, 2))
        ]
        matrix = np.array(lines, dtype=int).reshape(-1, unknowns)
        right = matrix @ hidden + (rng.random() < 0.15)
        points = points[((points @ matrix.T - right) % modulus == 0).all(axis=1)]
        coset = finish(coset.where(matrix, right) if coset else solve(matrix, right, modulus))
        if coset is None:
            assert not len(points)
            return
        multiples = np.array(list(itertools.product(range(modulus), repeat=len(coset.directions))))
        reached = ((coset.point + multiples @ coset.directions) % modulus).astype(int)
        assert set(map(tuple, reached.tolist())) == set(map(tuple, points.tolist()))
        assert coset.size == len(points)
        assert coset.is_fixed.tolist() == (points == points[0]).all(axis=0).tolist()


def modular_sum(modulus):
    def rule(rng, names):
        terms = [f"{rng.choice([1, 1, 1, 2, 3, -1])} * {name}" for name in names if rng.random() < 0.9]
        for _ in range(rng.choice([0, 1, 1, 2])):
            terms.append(
                f"{rng.choice([1, 1, 2])} * ({rng.choice(names)} + {rng.choice([0, 1])}) * {rng.choice(names)}"
            )
        return f"({' + '.join(terms)} + 1) % {modulus}" if terms else names[0]

    return rule


@pytest.mark.parametrize("heads", PER_HEAD)
@pytest.mark.parametrize("support", ["full", "listed"])
def test_residues(heads, support):
    tasks = (random_task(seed, heads, support, modular_sum([2, 3, 4, 6, 5][seed % 5])) for seed in seeds(40))
    assert agrees_where_it_applies("residues", tasks) >= len(seeds(5))


@pytest.mark.parametrize("seed", seeds(24))
def test_residues_with_unlike_slots_that_change_places(seed):
    rng = random.Random(seed)
    terms = [f"{rng.choice([1, 2, 3])} * x[{i}]" for i in range(3)] + ["x[0] * x[1]"] * (seed % 2)
    rule = f"({' + '.join(terms)}) % {rng.choice([2, 4, 5])}"
    arguments = array_task(rng, [rule], 3, 3, "permuted", rng.choice([0, 4, 7, 12]))
    check_audit(arguments)
    assert count_with("residues", arguments) in (None, Definition(**arguments).solve()[0])


def test_a_product_under_a_modulus_merges_values_without_a_diagram():
    arguments = {"concepts": {"x": {"values": "0..2999", "count": 2}}, "labels": "x[0] * x[1] % 3"}
    engine = engine_of(arguments | {"heads": "factorized"})
    assert engine.space.slot_sizes == [3, 3]
    # Every value keeps its remainder, or every value has it negated.
    assert fiberscope.count(engine.task).admissible.log2 == pytest.approx(1 + 6000 * np.log2(1000))


def comparison(rng, names):
    extreme = "max" if len(names) % 2 else "min"
    sides = (f"{extreme}([{', '.join(rng.sample(names, rng.randint(1, min(3, len(names)))))}])" for _ in range(2))
    return f" {rng.choice(['<', '<=', '>', '>='])} ".join(sides)


@pytest.mark.parametrize("heads", PER_HEAD)
def test_ranking(heads):
    tasks = (random_task(seed, heads, "listed", comparison) for seed in seeds(70))
    assert agrees_where_it_applies("ranking", tasks) >= len(seeds(5))


@pytest.mark.parametrize("seed", seeds(30))
def test_ranking_the_values_of_one_head(seed):
    rng = random.Random(seed)
    rules = [
        ["x[0] < x[1]", "x[1] <= x[2]"],
        ["max(x[:2]) > max(x[2:])"],
        ["min(x[:3]) <= x[3]"],
        ["x[0] // 2 < x[1] // 2"],
    ]
    arguments = array_task(rng, rules[seed % 4], 5, 4, "shared", rng.randint(2, 25))
    assert count_with("ranking", arguments) == Definition(**arguments).solve()[0]


def formula(rng, bits):
    def clause():
        return " or ".join(
            f"{rng.choice(['', 'not '])}x[{i}]" for i in rng.sample(range(bits), rng.choice([1, 2, 2, 3]))
        )

    return rng.choice(["{}", "not ({})"]).format(" and ".join(f"({clause()})" for _ in range(rng.randint(1, 3))))


def test_rows_that_teach_a_formula():
    taught = 0
    for seed in seeds(150):
        rng = random.Random(seed)
        arguments = array_task(
            rng, [formula(rng, 4) for _ in range(1 + seed % 2)], 2, 4, "permuted", rng.randint(8, 30)
        )
        engine = engine_of(arguments)
        if engine.support.is_listed and engine.cells.are_classes:
            taught += 1
            everywhere = {name: value for name, value in arguments.items() if name != "data"}
            count = fiberscope.count(engine.task).admissible.value
            assert count == Definition(**arguments).solve()[0] == Definition(**everywhere).solve()[0], arguments
    assert taught >= len(seeds(20))


@pytest.mark.parametrize("seed", seeds(30))
def test_terms_that_rows_share(seed, monkeypatch):
    monkeypatch.setattr(shared_terms, "_FEWEST_ROWS", 1)
    rng = random.Random(seed)
    heads, values, count = [("shared", 4, 4), ("factorized", 3, 3), ("permuted", 3, 3)][seed % 3]
    rules = ["x[0] * x[1] > x[2]", "(x[0] - x[1]) ** 2 + x[2] < 3", "x[0] * x[1] <= x[1] * x[-1] + x[2]"]
    arguments = array_task(rng, [rng.choice(rules)], values, count, heads, rng.randint(5, 20))
    if heads == "permuted":
        arguments["annotated_cells"] = [{"state": arguments["data"][0], "concepts": ["x[2]"]}]
    engine = engine_of(arguments)
    setting = Settings(engine.cells, engine.weights).under(list(range(engine.cells.heads)))
    assert len(setting.weights) > len(engine.cells.identity) - engine.cells.heads
    assert count_with("propagation", arguments) == count_with("cells", arguments) == Definition(**arguments).solve()[0]


@pytest.mark.parametrize("most_maps", [10, 60_000])
def test_joining_where_intervals_say_nothing(most_maps, monkeypatch):
    has_finished = []

    def recorded(*arguments):
        maps = yield from joining.join(*arguments)
        has_finished.append(maps is not None)
        return maps

    monkeypatch.setattr(tree, "join", recorded)
    monkeypatch.setattr(joining, "_MOST_MAPS", most_maps)
    rules = ["(x[0] + 1) / (x[1] + 1) - x[2]", "(x[0] + 1) / (x[2] + 1) if x[1] == 1 else x[0] * x[1] - x[2]"]
    for seed in seeds(12):
        rng = random.Random(seed)
        monkeypatch.setattr(joining, "_FEWEST_TRIALS", [0, 2000][seed % 2])
        heads, values = [("shared", 5), ("factorized", 3), ("permuted", 3)][seed % 3]
        arguments = array_task(rng, [rng.choice(rules)], values, 3, heads, rng.randint(3, 9))
        assert count_with("propagation", arguments) == Definition(**arguments).solve()[0]
        check_audit(arguments)
    assert (most_maps > 10) in has_finished

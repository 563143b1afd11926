"""Backtracking with propagation, and each of its means of narrowing, against brute force."""

import itertools
import random
from fractions import Fraction

import numpy as np
import pytest
from helpers import time_policy
from helpers.counts import check_audit, count_with
from helpers.definition import Definition
from helpers.random_tasks import ARCHITECTURES, random_task, seeds

import fiberscope
from fiberscope.engines.per_head import forms, tables
from fiberscope.engines.per_head.counting import methods
from fiberscope.engines.per_head.propagation import relaxation, tree
from fiberscope.logic.intervals import Bounds, Intervals
from fiberscope.logic.solvers.elimination import PRIME, Echelon


@pytest.fixture(autouse=True)
def _on_every_rule(monkeypatch):
    monkeypatch.setattr(forms, "are_arithmetic", lambda labels: True)
    monkeypatch.setattr("fiberscope.task.task.NAMED", ())
    time_policy.skip(monkeypatch, "AUDIT_FIX")


def arithmetic(rng, names):
    def term():
        a, b, c = (rng.choice(names) for _ in range(3))
        forms = [a, a, a, f"{a} * {b}", f"({a} - 1) * ({b} - 2) * {c}", f"max({a}, {b})", f"({a} < {b})", f"{a} ** 2"]
        return f"{rng.choice([1, 1, 1, 2, -1, -3, 0.5, 10**7])} * {rng.choice(forms)}"

    def total():
        return " + ".join(
            [*(f"{rng.choice([1, 1, 2])} * {name}" for name in names), *(term() for _ in range(rng.randrange(2)))]
        )

    def test():
        return f"{total()} {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {rng.choice([rng.randint(1, 5), term()])}"

    forms = [
        total(),
        total(),
        test(),
        test(),
        f"{test()} or {test()}",
        f"({test()}) + ({test()})",
        f"min({total()}, 3)",
    ]
    plain = " + ".join(names)
    forms += [
        f"({plain}) // 2",
        f"({plain}) / 4 > 0.5",
        f"0 if {plain} < 2 else 5 if {plain} < 4 else 0",
        f"abs({plain} - 3)",
    ]
    return rng.choice(forms)


@pytest.mark.parametrize("support", ["listed", "conditional"])
@pytest.mark.parametrize("rule", [{"rule": arithmetic}, {}], ids=["arithmetic", "any"])
def test_the_count_alone(support, rule, unlisted, monkeypatch):
    monkeypatch.setattr(tables, "with_covering_rows", lambda cells: cells)
    counted = 0
    for seed in seeds(100):
        arguments = random_task(seed, ARCHITECTURES[1 + seed % 5], support, **rule)
        count = count_with("propagation", arguments)
        assert count in (None, Definition(**arguments).solve()[0]), arguments
        counted += count is not None
    assert counted > len(seeds(100)) / 2, "the method withdrew too often to be tested"


@pytest.mark.parametrize("seed", seeds(60))
def test_its_shortcuts_and_confusions(seed, monkeypatch):
    monkeypatch.setattr(methods, "_LARGE_DIAGRAMS", -1)
    time_policy.lift_ceiling(monkeypatch, "PROPAGATION_BEFORE_CLAUSES")
    check_audit(random_task(seed + 400, ARCHITECTURES[1 + seed % 5], "listed", rule=arithmetic))


def threshold_task(seed):
    """Enough rows for the relaxation to say something, and few enough maps to try them all."""
    rng = random.Random(seed)
    values, count = rng.choice([(2, 7), (3, 3)])
    weights = [rng.choice([1, 1, 2, 3, -1]) for _ in range(count)]
    rows = np.array([[rng.randrange(values) for _ in weights] for _ in range(rng.randint(8, 60))])
    bound = int(np.median(rows @ weights))
    sums = np.zeros((1, len(rows)), dtype=int)
    for weight, column in zip(weights, rows.T, strict=True):
        images = np.array(list(itertools.product(range(values), repeat=values)))
        touched = np.unique(images[:, np.unique(column)], axis=0, return_index=True)[1]
        sums = (sums[:, None] + weight * images[touched][:, column]).reshape(-1, len(rows))
    rule = " + ".join(f"{weight} * x[{i}]" for i, weight in enumerate(weights)) + f" > {bound}"
    concepts = {"x": {"values": f"0..{values - 1}", "count": count}}
    arguments = {"concepts": concepts, "labels": rule, "data": rows.tolist(), "heads": "factorized"}
    return arguments, int(((sums > bound) == (rows @ weights > bound)).all(axis=1).sum())


@pytest.mark.parametrize("lies", [False, True], ids=["honest", "lying"])
def test_the_count_does_not_depend_on_the_linear_solver(lies, monkeypatch):
    apply, noise, narrowed = relaxation.Relaxation._apply, np.random.default_rng(0), []

    def spy(self, multipliers, domains):
        before = domains.sum()
        try:
            apply(self, multipliers + lies * noise.normal(size=len(multipliers)), domains)
        except tree.Conflict:
            narrowed.append(True)
            raise
        narrowed.append(domains.sum() < before)

    monkeypatch.setattr(relaxation.Relaxation, "_apply", spy)
    for seed in seeds(20):
        arguments, expected = threshold_task(seed)
        assert count_with("propagation", arguments) in (expected, None), arguments
    assert any(narrowed) or lies


@pytest.mark.parametrize("seed", seeds(40))
def test_sums_with_fewer_rows_than_cells(seed):
    rng, is_shared = random.Random(seed), seed % 2
    values = 6 if is_shared else 3
    rows = np.array([[rng.randrange(values) for _ in range(4)] for _ in range(rng.randint(2, 4 if is_shared else 8))])
    cells = np.unique(rows if is_shared else rows + values * np.arange(4), return_inverse=True)[1].reshape(rows.shape)
    maps = np.indices((values,) * (cells.max() + 1), dtype=np.int8).reshape(cells.max() + 1, -1)
    weights = np.array([1, 1, -1, 2], dtype=np.int8)
    expected = (np.einsum("rtm,t->mr", maps[cells], weights) == rows @ weights).all(axis=1).sum()
    arguments = {"concepts": {"x": {"values": f"0..{values - 1}", "count": 4}}, "data": rows.tolist()}
    arguments |= {"labels": "x[0] + x[1] - x[2] + 2 * x[3]", "heads": "shared" if is_shared else "factorized"}
    assert count_with("propagation", arguments) == expected


def test_few_rows_can_pin_a_sum():
    """CP-SAT also finds no other map."""
    rng = random.Random(0)
    rows = [[rng.randrange(9) for _ in range(6)] for _ in range(45)]
    task = fiberscope.Task({"x": {"values": "0..8", "count": 6}}, "sum(x)", data=rows, heads="factorized")
    assert fiberscope.count(task).admissible_on_support.value == 1


@pytest.mark.parametrize("seed", seeds(60))
def test_products_under_the_relaxation(seed):
    """Every table of every head is tried, with values of both signs."""
    rng, values = random.Random(seed), np.array([-1, 0, 2]) + seed % 2
    first, second = (f"{rng.choice([1, -1, 2, -3])} * x[{k}] * (x[{k + 1}] + {rng.randrange(2)})" for k in (0, 2))
    rule = rng.choice([f"{first} + x[2] - x[3]", f"{first} + {second}"]) + rng.choice(["", " > 0", " <= 1"])
    rows = np.array(
        [[rng.randrange(3) for _ in range(4)] for _ in range(rng.randint(3, 25))] + [[v] * 4 for v in range(3)]
    )
    tables = np.array(list(itertools.product(values, repeat=3)), dtype=np.int8)
    read = [tables[:, rows[:, k]].reshape(*(27 if axis == k else 1 for axis in range(4)), -1) for k in range(4)]
    expected = (eval(rule, {"x": read}) == eval(rule, {"x": values[rows].T})).all(axis=-1).sum()
    concepts = {"x": {"values": values.tolist(), "count": 4}}
    arguments = {"concepts": concepts, "labels": rule, "data": values[rows].tolist(), "heads": "factorized"}
    assert count_with("propagation", arguments) == expected or expected == 27**4  # a constant needs no search


@pytest.mark.parametrize("seed", seeds(150))
def test_intervals_lose_no_state(seed):
    rng, names, values = random.Random(seed), ["a", "b", "c"], range(-2, 3)
    rule = arithmetic(rng, names)
    (label,) = fiberscope.Task(dict.fromkeys(names, "-2..2"), rule).label_parts
    intervals = Intervals(label)
    boxes = [sorted(rng.sample(range(5), rng.randint(1, 5))) for _ in names]
    for state in itertools.product(*boxes) if intervals.applies else ():
        wanted = Fraction(eval(rule, {name: values[code] for name, code in zip(names, state, strict=True)}))
        options = [[leaf.values[code] for code in boxes[leaf.variable]] for leaf in intervals.leaves]
        leaves = Bounds(*(np.array([[end(own)] for own in options]).reshape(-1, 1) for end in (min, max)))
        must = intervals.backward(intervals.forward(leaves), *np.full((2, 1), int(wanted * intervals.scale)))
        assert must is not None, rule
        for line, leaf in enumerate(intervals.leaves):
            assert must.low[line, 0] <= leaf.values[state[leaf.variable]] <= must.high[line, 0], rule


@pytest.mark.parametrize("seed", seeds(10))
def test_elimination_keeps_the_solution_and_finds_the_rank(seed):
    random = np.random.default_rng(seed)
    rank, width = random.integers(1, 70), 90
    matrix = random.integers(-9, 10, (150, rank)) @ random.integers(-999, 1000, (rank, width))
    solution, echelon = random.integers(-(10**6), 10**6, width), Echelon(width)
    equations = np.column_stack([matrix, matrix @ solution])
    assert sum(echelon.add(block) for block in np.array_split(equations, 4)) == rank
    assert not (echelon.matrix().astype(np.int64) @ np.append(solution, -1) % PRIME).any()
    assert echelon.is_consistent
    echelon.add(equations[:1] + (np.arange(width + 1) == width))
    assert not echelon.is_consistent


@pytest.mark.parametrize(
    ("values", "count", "rule", "rows", "heads", "expected"),
    [
        (2, 20, "sum(x[:10]) > sum(x[10:])", 1000, "factorized", 1),
        (5, 8, "0.5 * sum(x) + 1.5 * x[0] >= 11.25", 1500, "factorized", 1),
        (10, 6, "sum(x) // 7", 1500, "factorized", 1),
        (60, 5, "x[0] * x[1] + sum(x[2:])", 2000, "factorized", 1),
        (20, 5, "x[0] * x[1] + sum(x[2:])", 1500, "permuted", 2 * 6),
        (1200, 2, "(x[0] + 1) * (x[1] + 1)", 0, "shared", 1),
    ],
)
def test_rules_whose_clauses_blow_up(values, count, rule, rows, heads, expected):
    data = np.random.default_rng(1).integers(values, size=(rows, count)).tolist() or None
    task = fiberscope.Task({"x": {"values": f"0..{values - 1}", "count": count}}, rule, data=data, heads=heads)
    assert fiberscope.count(task).admissible_on_support.value == expected

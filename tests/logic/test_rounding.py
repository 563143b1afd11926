"""Floats that differ only by rounding are one label, and no others are."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
import sympy

import fiberscope
from fiberscope.logic.expressions.rounding import Rounded, without_rounding


def partition(values):
    first = {}
    return [first.setdefault(value, place) for place, value in enumerate(values)]


def formulas(number):
    for a, b, c in itertools.product(map(number, range(1, 10)), repeat=3):
        for code in CODE:
            yield code(a, b, c)


CODE = [eval(f"lambda a, b, c: a {first} b {second} c") for first in "+-*/" for second in "+-*/"]


@pytest.mark.parametrize("number", [int, float, np.float32])
def test_formulas_of_five_symbols(number):
    results = list(formulas(number))
    distinct = list(dict.fromkeys(results))
    merged = dict(zip(distinct, without_rounding(distinct), strict=True))
    assert len(set(merged.values())) == 897
    assert partition(map(merged.get, results)) == partition(formulas(Fraction))


@pytest.mark.parametrize("number", [float, np.float32])
@pytest.mark.parametrize(
    "weights", [["0.1", "0.2", "-0.3", "0.7"], ["19.99", "0.01", "-20", "5.1"], ["1e-20", "2e-20", "-3e-20", "7e-20"]]
)
def test_weighted_sums(number, weights):
    states = list(itertools.product(range(4), repeat=4))
    rounded, exact = (
        [sum(kind(w) * x for w, x in zip(weights, s, strict=True)) for s in states] for kind in (number, Fraction)
    )
    assert partition(without_rounding(rounded)) == partition(exact)
    assert partition(without_rounding(map(float, rounded))) == partition(exact)


@pytest.mark.parametrize(
    "values",
    [
        [10.0**-k for k in range(40)] + [0.0],
        [2.0**-k for k in range(80)],
        [math.exp(-100 - k) for k in range(5)],
        [math.exp(-9 * k) for k in range(19)],
        [a + 2.0**-30 * b for a in range(5) for b in range(5)],
        [a / 7 + 1e-8 * b for a in range(8) for b in range(a + 1)],
        [np.float32(a + 1e-4 * b) for a in range(5) for b in range(a + 1)],
        [1 / (1 + math.exp(-5 * k)) for k in range(-4, 6)],
        list(np.random.default_rng(0).random(20_000)),
        [a + 1e-12 * b for a in range(3) for b in range(3)],
        [1e15 + k for k in range(5)],
        [0.0, 1 / 7, 2 / 7, 1e15],
        [np.float32(16_000_000 + k) for k in range(5)],
        [10**20, 10**20 + 1, 0.5, "text", None],
    ],
)
def test_distinct_values_stay_distinct(values):
    assert len(set(without_rounding(values))) == len(values)


SINGLE = np.float32([0.1, 0.2, -0.3])


@pytest.mark.parametrize(
    "rule",
    [
        lambda a, b, c: SINGLE @ np.array([a, b, c]),
        lambda a, b, c: 100 * (SINGLE @ np.float32([a, b, c])).item() / 3,
        lambda a, b, c: (2020 + a / 12) + b / 6 - (2020 + c / 4),
        lambda a, b, c: (np.float32(273) + SINGLE[0] * a) + SINGLE[1] * b + SINGLE[2] * c - np.float32(273),
    ],
)
def test_rounding_that_the_type_of_the_results_hides(rule):
    states = list(itertools.product(range(6), repeat=3))
    merged = without_rounding(rule(*state) for state in states)
    assert partition(merged) == partition(a + 2 * b - 3 * c for a, b, c in states)


def test_labels_that_such_a_function_recorded_agree_with_it():
    def score(x):
        return SINGLE @ np.array(x)

    rows = [{"x": x, "y": score(x)} for x in itertools.product(range(6), repeat=3)]
    task = fiberscope.Task({"x": {"values": "0..5", "count": 3}}, score, data=rows)
    assert task.labels[0].on([1, 1, 0]) == "0.3"
    assert fiberscope.count(task).label_check.disagreeing_rows == 0


def test_members_of_a_set_that_differ_by_rounding_are_one():
    task = fiberscope.Task({"a": "0..3", "b": "0..3"}, lambda a, b: {0.1 * a + 0.1 * b, (a + b) / 10})
    assert task.labels[0].on([1, 2]) == task.labels[0].on([0, 3]) == ("0.3",)


@pytest.mark.parametrize("values", [np.arange(4) * 0.1, np.linspace(0, 1, 4), np.linspace(0, 1, 4, dtype=np.float32)])
@pytest.mark.parametrize("rule", ["a + b", lambda a, b: a + b])
def test_computed_values_of_a_concept_add_up(values, rule, tmp_path):
    task = fiberscope.Task({"a": values, "b": values}, rule, data=[[values[1], values[2]]])
    fiberscope.save(task, tmp_path / "saved.toml")
    for same in (task, fiberscope.load(tmp_path / "saved.toml")):
        assert fiberscope.count(same).admissible_on_support.value == 4  # the ways to make 3


def test_a_computed_constant_is_the_simple_fraction():
    a, b = sympy.symbols("a b")
    for rule in (a / 3.0 + b, f"{1 / 3} * a + b"):
        label = fiberscope.Task({"a": "0..3", "b": "0..3"}, rule).labels[0]
        assert label.on([3, 0]) == label.on([0, 1]) == 1


def test_a_function_and_an_expression_agree_on_a_third():
    task = fiberscope.Task({"a": "0..3"}, "share == 1 / 3", define={"share": lambda a: a / 3})
    assert [task.labels[0].on([a]) for a in range(4)] == [0, 1, 0, 0]


def test_a_quotient_is_the_fraction():
    pairs = list(itertools.product(range(-40, 41), [*range(1, 30), 997, 7919]))
    assert without_rounding(a / b for a, b in pairs) == [Fraction(a, b) for a, b in pairs]


def test_the_label_is_the_plain_decimal():
    assert without_rounding([0.1 + 0.2, 0.1 + 0.2 - 0.3, 0, 1.0]) == [Fraction(3, 10), 0, 0, 1]


def test_a_function_counts_like_its_exact_expression():
    bits = dict.fromkeys("abc", bool)
    task = fiberscope.Task(bits, lambda a, b, c: [0.1 * a + 0.2 * b + 0.3 * c, 1])
    assert fiberscope.count(task).admissible.value == 4


def test_floats_in_data_find_their_value():
    rounded = Rounded([0, Fraction(3, 10), Fraction(1, 3), 2])
    found = [rounded.find(number) for number in (0.1 + 0.2, 1 / 3, float(np.float32(0.3)), 5e-17 / 3, 0.3001, 0.33)]
    assert found == [Fraction(3, 10), Fraction(1, 3), Fraction(3, 10), 0, None, None]
    assert fiberscope.Task({"a": [0.1, 0.3]}, "a", data=[[0.1 + 0.2]]).data.rows.tolist() == [[1]]

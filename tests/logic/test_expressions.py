"""Expressions mean what Python means, in each of their three forms."""

import itertools
import random

import numpy as np
import pytest
from helpers.definition import python_rule
from helpers.random_tasks import seeds

from fiberscope import Task, TaskError
from fiberscope.logic.diagrams.compiler import compile_diagram
from fiberscope.logic.expressions.algebra import takes
from fiberscope.logic.expressions.evaluate import evaluate
from fiberscope.logic.region import Region

CONCEPTS = {"a": [-2, 0, 1, 3], "b": [0, 1], "x": {"values": [0, 1, 2], "count": 3}, "color": ["red", "", "blue"]}
DOMAINS = [CONCEPTS["a"], CONCEPTS["b"], *[CONCEPTS["x"]["values"]] * 3, CONCEPTS["color"]]
SIZES = [len(domain) for domain in DOMAINS]
ROWS = np.array(list(itertools.product(*map(range, SIZES))))
NAMES = [{"a": a, "b": b, "x": x, "color": color} for a, b, *x, color in itertools.product(*DOMAINS)]

WRITTEN = [
    "a / x[0] + 1 / 3",
    "b and a / b",
    "a or x[1] or 7",
    "color or 'none'",
    "not color",
    "color + 's' == 'reds'",
    "color < 'c'",
    "max(color, 'green')",
    "-2 < a <= x[0] != x[1]",
    "a in x and x[2] not in {0, b}",
    "x[a]",
    "x[-b] * x[x[0]]",
    "[[1, 2], [3, 4]][b][x[0]]",
    "{'red': 1, 'blue': a}[color]",
    "a ** x[0] + 2 ** a + x[1] ** -1",
    "(a & 3 | x[0]) ^ x[1]",
    "x[::-1] == x",
    "x[:2] < x[1:]",
    "sum(x[:a]) + 10 * len(x[a : x[0]])",
    "sum(range(x[0], a + 2))",
    "sum(i for i in range(a, -x[1], -2))",
    "sum(p * q for p, q in [(a, b), x[:2]])",
    "sum(x[i] == x[j] for i in range(3) for j in range(i))",
    "len([v for v in x if v > b])",
    "max(v for v in x if v > b)",
    "all(i == 2 or x[i] <= x[i + 1] for i in range(3))",
    "any(v == 0 or 4 // v == 2 for v in x)",
    "any([b == 0, a / x[0] > 1])",
    "any(1 / v > 0 for v in x)",
    "len([1 / a, 2])",
    "sum(x if b else [a])",
    "sum([a] * 2 + x, 5)",
    "all_equal([x[:2], x[1:]])",
    "all_different(v for v in x if v)",
    "implies(b, a) + xor(a, b, color)",
    "abs(a - x[0]) % (x[1] - 1)",
    "(a + x[0] + 5) % 3 + (x[1] + x[2]) % -2",
    "10000 * a + 3000 * x[0] - x[1] == 3000 * x[2] + b",
    "10000 * a + x[0] / 2 < 7000 * x[2]",
]


def random_number(rng, depth):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(["a", "b", "x[0]", "x[1]", "x[2]", "0", "1", "2", "-3", "5000", "(color == 'red')"])
    p, q, r = (random_number(rng, depth - 1) for _ in range(3))
    operator = rng.choice(["+", "+", "-", "*", "/", "//", "%", "and", "or", "==", "!=", "<", "<=", ">", ">="])
    aggregate = rng.choice(["sum", "any", "all", "min", "max", "xor", "all_equal", "all_different"])
    return rng.choice(
        [
            *[f"({p} {operator} {q})"] * 6,
            f"({p} if {q} else {r})",
            f"(not {p})",
            f"abs(-{p})",
            f"({p} < {q} <= {r})",
            f"({p} in [{q}, {r}])",
            f"{aggregate}([{p}, {q}, {r}])",
            f"{aggregate}(v + {p} for v in x if v != x[0] + {q})",
            f"[{p}, {q}, {r}][x[1]]",
        ]
    )


def check(source, request):
    (expr,) = Task(CONCEPTS, source).label_parts
    expected = list(map(python_rule(source), NAMES))
    for column in (evaluate([expr], ROWS)[0], compile_diagram(expr).evaluate(ROWS)):
        assert [column.values[code] for code in column.codes] == expected, source
    request.getfixturevalue("no_diagrams")
    rng = random.Random(source)
    for row in rng.sample(range(len(ROWS)), 3):
        region = Region(takes(expr, expected[row]), SIZES)
        for other in [row, *rng.sample(range(len(ROWS)), 25)]:
            found = region.find(dict(enumerate(ROWS[other].tolist())))
            assert (found is not None) == (expected[other] == expected[row]), source


@pytest.mark.parametrize("source", WRITTEN)
def test_written_expression(source, request):
    check(source, request)


@pytest.mark.parametrize("seed", seeds(200))
def test_random_expression(seed, request):
    check(random_number(random.Random(seed), 3), request)


def test_decimals_are_exact():
    task = Task({"a": "0..3"}, "a * 0.1 == 0.3")
    assert [task.labels[0].on([value]) for value in range(4)] == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a + colour", "column 5, at 'colour': no concept or definition is named 'colour'. Did you mean 'color'"),
        ("color == 'bleu'", "'bleu' is not a value of color. Did you mean 'blue'"),
        ("x[0] in ('1', 2)", "take no quotes"),
        ("a +", "cannot read 'a \\+'"),
        ("", "empty"),
        ("x[3]", "index 3 is outside this list of 3 items"),
        ("color + 1", "expected a number, got text"),
        ("color < 1", "cannot be put in order"),
        ("x + 1", "expected a list"),
        ("x == 1", "compares a list with one value"),
        ("a ** 0.5", "whole number"),
        ("a << 1", "operator is not supported"),
        ("~b", "write 'not'"),
        ("sorted(x)", "'sorted' is not supported"),
        ("abs(a, b)", "does not take 2 arguments"),
        ("max(x, default=0)", "keyword arguments"),
        ("(lambda: 1)()", "not supported"),
        ("a.real", "not supported"),
        ("__import__('os').system('true')", "not supported"),
        ("[v for v in x if v][0]", "length of this list depends on a concept"),
        ("10 ** 10 ** 10", "limit"),
        ("sum(i for i in range(10 ** 9))", "limit"),
        ("(" * 5000 + "a" + ")" * 5000, "too many nested"),
    ],
    ids=lambda text: text[:30],
)
def test_refused_expression(source, message):
    with pytest.raises(TaskError, match=rf"\[labels\] y: .*{message}"):
        Task(CONCEPTS, source)

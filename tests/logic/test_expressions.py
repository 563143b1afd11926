"""Expressions mean what Python means, in each of their three forms."""

import itertools
import random

import numpy as np
import pytest
from helpers.definition import python_rule
from helpers.random_tasks import seeds

from fiberscope import Task, TaskError
from fiberscope.logic.diagrams.compiler import compile_diagram
from fiberscope.logic.expressions.algebra import is_defined, takes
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
    "sorted(x + [a])[1]",
    "sorted(zip(x, [b, a, 1]), reverse=True)[0][1]",
    "sorted([color, 'green'])[0]",
    "sum(i * v for i, v in enumerate(x, start=b))",
    "int(a / 2) + int(color == 'red') + int((a + x[0]) / -2)",
    "int(['7', 'x'][b])",
    "prod(v + a for v in x if v)",
    "x.count(a) + 10 * x.index(b)",
    "set(x) == {a, b} or len({v % 2 for v in x})",
    "[v for v in x if v][-1]",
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


def random_list(rng, depth):
    """Its length may depend on the concepts."""
    if depth == 0:
        return rng.choice(["x", "[a, b]", "[v for v in x if v != b]", "x[:a]", "list(range(x[0]))"])
    p, q = (random_list(rng, rng.randrange(depth)) for _ in range(2))
    start, stop = (rng.choice(["", "", "0", "1", "2", "-1", "-2"]) for _ in range(2))
    return rng.choice(
        [
            *[f"{p}[{start}:{stop}:{rng.choice(['', '', 2, -1, -2])}]"] * 3,
            f"{p}[x[1] - 1:{stop}]",
            f"({p} + {q})",
            f"sorted({p}, reverse={rng.random() < 0.5})",
            f"sorted(set({p}))",
            f"list(reversed({p}))",
            f"[v - w for v, w in zip({p}, {q})]",
            f"[i * v for i, v in enumerate({p})]",
            f"[v for v in {p} if v in {q}]",
            f"({p} if b else {q})",
        ]
    )


@pytest.mark.parametrize("seed", seeds(120))
def test_random_lists(seed):
    rng = random.Random(seed)
    p, q = random_list(rng, 2), random_list(rng, 1)
    uses = [p, f"{p} == {q}", f"{p} < {q}", f"{p} >= {q}", f"{p}[-1]", f"{p}[x[2] - 1]", f"{p}.index(b)", f"set({p})"]
    source = uses[seed % len(uses)]
    try:
        (label,) = Task(CONCEPTS, source).labels
    except TaskError as error:
        assert "outside this list" in str(error)  # noqa: PT017
        assert set(map(python_rule(source), NAMES)) == {None}
        return
    columns = [[column.values[code] for code in column.codes] for column in evaluate(label.parts, ROWS)]
    for row, expected in enumerate(map(python_rule(source), NAMES)):
        found = [column[row] for column in columns if column[row] != ""]
        expected = sorted(expected) if isinstance(expected, set) else expected
        assert (None if None in found else found if label.is_list else found[0]) == expected, source


def check(source, request):
    (expr,) = Task(CONCEPTS, source).label_parts
    expected = list(map(python_rule(source), NAMES))
    for column in (evaluate([expr], ROWS)[0], compile_diagram(expr).evaluate(ROWS)):
        assert [column.values[code] for code in column.codes] == expected, source
    assert evaluate([is_defined(expr)], ROWS)[0].is_true().tolist() == [value is not None for value in expected]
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
        ("round(a)", "'round' is not supported"),
        ("abs(a, b)", "does not take 2 arguments"),
        ("max(x, default=0)", "keyword arguments"),
        ("(lambda: 1)()", "not supported"),
        ("a.real", "not supported"),
        ("__import__('os').system('true')", "not supported"),
        ("set(x)[0]", "a set has no order"),
        ("set(x) == x", "compares a set with a list"),
        ("set(x) | {a}", "do not apply to sets"),
        ("sorted(x, key=abs)", "no concept or definition is named"),
        ("x.pop()", "not supported"),
        ("10 ** 10 ** 10", "limit"),
        ("sum(i for i in range(10 ** 9))", "limit"),
        ("(" * 5000 + "a" + ")" * 5000, "too many nested"),
    ],
    ids=lambda text: text[:30],
)
def test_refused_expression(source, message):
    with pytest.raises(TaskError, match=rf"\[labels\] y: .*{message}"):
        Task(CONCEPTS, source)

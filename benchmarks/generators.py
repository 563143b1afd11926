"""Seeded tasks, so that each run can use some that nobody tuned to. A seed fixes a task for good."""

import math
from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

import fiberscope

HEADS = ["joint", "factorized", "shared", "objects", "permuted"]
SUPPORTS = ["full", "dense", "sparse"]
MOST_ROWS = 3000


class Knowledge(NamedTuple):
    concepts: dict[str, Any]
    labels: dict[str, str]


def _spread(rng: Random, low: float, high: float) -> int:
    """Every order of magnitude is as likely, and small sizes likelier still, since peers can finish those."""
    return round(low * (high / low) ** rng.random() ** 1.6)


def _array(count: int, values: int, *rules: str) -> Knowledge:
    labels = {f"y{number}": rule for number, rule in enumerate(rules)}
    return Knowledge({"x": {"values": f"0..{values - 1}", "count": count}}, labels)


def parity(rng: Random) -> Knowledge:
    count = _spread(rng, 4, 200)
    subsets = [range(count), *(rng.sample(range(count), count // 2) for _ in range(rng.choice([0, 0, 1, 2])))]
    return _array(count, 2, *(f"xor([{', '.join(f'x[{i}]' for i in subset)}])" for subset in subsets))


def threshold(rng: Random) -> Knowledge:
    values = rng.choice([2, 2, 2, 3, 5, 10])
    count = _spread(rng, 4, 200 if values == 2 else 12)
    weights = [rng.randint(1, rng.choice([1, 5])) for _ in range(count)] if rng.random() < 0.5 else [1] * count
    terms = " + ".join(f"{weight} * x[{i}]" for i, weight in enumerate(weights))
    return _array(count, values, f"{terms} >= {round(sum(weights) * (values - 1) * rng.uniform(0.35, 0.65))}")


def arithmetic(rng: Random) -> Knowledge:
    count, values = _spread(rng, 4, 16), _spread(rng, 3, 100)
    half = count // 2
    rules = ["sum(x)", f"sum(x[:{half}]) - sum(x[{half}:])", "x[0] * x[1] + sum(x[2:])"]
    rules += [f"sum(x[i] * {values} ** (i % {half}) for i in range({count}))"] * (values <= 10)
    return _array(count, values, rng.choice(rules))


def modular(rng: Random) -> Knowledge:
    count, values = _spread(rng, 4, 30), _spread(rng, 3, 100)
    modulus = rng.choice([2, 3, 5, 7, 10, values])
    terms = " + ".join(f"{rng.choice([1, 1, 1, 2, 3])} * x[{i}]" for i in range(count))
    return _array(count, values, f"({terms}{rng.choice(['', '', ' + x[0] * x[1]'])}) % {modulus}")


def comparison(rng: Random) -> Knowledge:
    count, values = _spread(rng, 4, 12), _spread(rng, 3, 100)
    half = count // 2
    rules = [
        [f"x[{i}] < x[{i + 1}]" for i in range(0, count - 1, 2)],
        [f"x[{i}] <= x[{i + 1}]" for i in range(count - 1)],
        ["max(x)"],
        [f"max(x[:{half}]) > max(x[{half}:])"],
        [f"x[:{half}] < x[{half} : {2 * half}]"],
    ]
    return _array(count, values, *rng.choice(rules))


def cnf(rng: Random) -> Knowledge:
    count = _spread(rng, 6, 100)

    def clause() -> str:
        return " or ".join(f"{rng.choice(['', 'not '])}x[{i}]" for i in rng.sample(range(count), 3))

    formulas = (" and ".join(f"({clause()})" for _ in range(rng.randint(3, 9))) for _ in range(1 + count // 12))
    return _array(count, 2, *formulas)


def tree(rng: Random) -> Knowledge:
    count, values = _spread(rng, 4, 60), rng.choice([2, 2, 3, 4, 10])

    def grow(depth: int) -> str:
        if not depth:
            return str(rng.randrange(3))
        test = f"x[{rng.randrange(count)}] {rng.choice(['<=', '=='])} {rng.randrange(values - 1)}"
        return f"({grow(depth - 1)} if {test} else {grow(depth - 1)})"

    return _array(count, values, grow(rng.randint(3, 6)))


def scene(rng: Random) -> Knowledge:
    objects, shapes, colors = _spread(rng, 2, 9), rng.randint(2, 4), rng.randint(2, 8)
    concepts = {"shape": {"values": f"0..{shapes - 1}", "count": objects}}
    concepts["color"] = {"values": f"0..{colors - 1}", "count": objects}
    questions = [
        f"any(shape[i] == 0 and color[i] == 1 for i in range({objects}))",
        f"sum(shape[i] == 1 or color[i] == 0 for i in range({objects}))",
        "shape[0] == shape[1] and color[0] != color[1]",
        "all_equal(shape) or all_different(color)",
        "sum(s == 0 for s in shape) > sum(c == 1 for c in color)",
    ]
    return Knowledge(concepts, {f"y{n}": rule for n, rule in enumerate(rng.sample(questions, rng.randint(1, 3)))})


FAMILIES: list[Callable[[Random], Knowledge]] = [parity, threshold, arithmetic, modular, comparison, cnf, tree, scene]


def generate(seed: int) -> fiberscope.Task:
    """Any 120 seeds in a row give each family with each architecture and each kind of support."""
    rng = Random(seed)
    family, heads, support = FAMILIES[seed % 8], HEADS[seed % 5], SUPPORTS[seed % 3]
    concepts, labels = family(rng)
    sizes = fiberscope.Task(concepts, "0").concepts.sizes
    # Dense rows show each value of each concept many times, and sparse ones a few times.
    per_cell = {"full": 0, "dense": rng.uniform(10, 40), "sparse": rng.uniform(0.7, 3)}[support]
    count = min(math.ceil(per_cell * sum(sizes)), MOST_ROWS, 3 * math.prod(sizes))
    rows = [[rng.randrange(size) for size in sizes] for _ in range(count)]
    shape = f"{len(sizes)} x {max(sizes)}, {f'{len(rows)} rows' if rows else 'full'}"
    return fiberscope.Task(concepts, labels, data=rows or None, heads=heads, name=f"{family.__name__} {shape} #{seed}")

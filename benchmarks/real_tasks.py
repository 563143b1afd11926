"""Tasks of the kinds that the field trains on. The rules are the usual ones, and the rows are drawn from a seed."""

from collections.abc import Callable, Iterator
from itertools import product
from random import Random

from fiberscope import Task, load


def formula(rng: Random, symbols: int, rows: int) -> Task:
    """Hand-written formulas: the digits, then + - * / as 10 to 13, all read by one head."""
    define, total, term = {}, "0", "s[0]"
    for i in range(1, symbols, 2):
        op, right = f"s[{i}]", f"s[{i + 1}]"
        define[f"total{i}"] = f"{total} + {term} if {op} < 12 else {total}"
        factor = f"{term} * {right} if {op} == 12 else {term} / {right}"
        define[f"term{i}"] = f"{right} if {op} == 10 else -{right} if {op} == 11 else {factor}"
        total, term = f"total{i}", f"term{i}"
    data = [[rng.randint(10, 13) if i % 2 else rng.randint(1, 9) for i in range(symbols)] for _ in range(rows)]
    return Task(
        {"s": {"values": "0..13", "count": symbols}},
        f"{total} + {term}",
        define=define,
        constraints={"well_formed": "all(x < 10 for x in s[0::2]) and all(x >= 10 for x in s[1::2])"},
        data=data or None,
        heads="shared",
        name=f"formula of {symbols} symbols, {rows or 'all'} rows",
    )


def addition(rng: Random, digits: int, rows: int, heads: str) -> Task:
    rule = f"sum(d[i] * 10 ** (i % {digits}) for i in range({2 * digits}))"
    data = [[rng.randrange(10) for _ in range(2 * digits)] for _ in range(rows)]
    name = f"sum of two {digits}-digit numbers, {rows} rows"
    return Task({"d": {"values": "0..9", "count": 2 * digits}}, rule, data=data, heads=heads, name=name)


def sudoku(rng: Random, box: int, rows: int, heads: str) -> Task:
    """Half of the boards are valid, and the others have one wrong cell."""
    side = box * box
    lines = [[r * side + c for c in range(side)] for r in range(side)]
    corners = (r * side + c for r, c in product(range(0, side, box), repeat=2))
    units = [*lines, *zip(*lines, strict=True)]
    units += [[corner + r * side + c for r, c in product(range(box), repeat=2)] for corner in corners]
    rule = " and ".join(f"all_different([{', '.join(f'cell[{i}]' for i in unit)}])" for unit in units)

    def shuffled_lines() -> list[int]:
        return [band * box + line for band in rng.sample(range(box), box) for line in rng.sample(range(box), box)]

    def board() -> list[int]:
        names, across, down = rng.sample(range(side), side), shuffled_lines(), shuffled_lines()
        cells = [names[(r % box * box + r // box + c) % side] for r in across for c in down]
        if rng.random() < 0.5:
            cells[rng.randrange(len(cells))] = rng.randrange(side)
        return cells

    concepts = {"cell": {"values": f"0..{side - 1}", "count": side * side}}
    return Task(
        concepts, rule, data=[board() for _ in range(rows)], heads=heads, name=f"Sudoku {side}x{side}, {rows} rows"
    )


def grid(rng: Random, side: int, rows: int, heads: str) -> Task:
    """Whether open squares lead from one corner to the other, by steps down and to the right."""
    define = {}
    for r, c in product(range(side), repeat=2):
        before = [f"at_{r - 1}_{c}"] * (r > 0) + [f"at_{r}_{c - 1}"] * (c > 0)
        define[f"at_{r}_{c}"] = f"open[{r * side + c}] and ({' or '.join(before) or 1})"
    data = [[int(rng.random() < 0.75) for _ in range(side * side)] for _ in range(rows)]
    concepts, name = {"open": {"values": "bool", "count": side * side}}, f"grid {side}x{side}, {rows} rows"
    return Task(concepts, f"at_{side - 1}_{side - 1}", define=define, data=data, heads=heads, name=name)


def hierarchy(rng: Random, classes: int, roots: int) -> Task:
    """A class implies its parent, and only the roots are labelled."""
    tree = " and ".join(f"implies(c[{i}], c[{rng.randrange(i // 4, i // 2 + 1)}])" for i in range(roots, classes))
    concepts, name = {"c": {"values": "bool", "count": classes}}, f"hierarchy of {classes} classes"
    return Task(concepts, f"c[:{roots}]", constraints={"tree": tree}, heads="factorized", name=name)


def requirements(rng: Random, rows: int) -> Task:
    """Like ROAD-R: 10 agents, 19 actions and 12 places, and about 240 requirements. Only the agent is labelled."""
    agents, actions, places = range(10), range(10, 29), range(29, 41)
    excluded = {(a, b) for a, b in product(agents, agents) if a < b}
    while len(excluded) < 235:
        excluded.add(tuple(sorted(rng.sample(range(41), 2))))

    def scene() -> list[int]:
        while True:
            chosen = [rng.choice(agents), *rng.sample(actions, rng.randint(1, 3)), rng.choice(places)]
            if excluded.isdisjoint(product(chosen, chosen)):
                return [int(concept in chosen) for concept in range(41)]

    clauses = [f"not (c[{a}] and c[{b}])" for a, b in sorted(excluded)] + [
        "any(c[:10])",
        "any(c[10:29])",
        "any(c[29:])",
    ]
    return Task(
        {"c": {"values": "bool", "count": 41}},
        "c[:10]",
        constraints={"requirements": " and ".join(clauses)},
        data=[scene() for _ in range(rows)],
        heads="factorized",
        name=f"road requirements, {rows} rows",
    )


def attributes(rng: Random, classes: int, count: int, heads: str) -> Task:
    """Like CUB: a table in which each class is one pattern of attributes, and the label layer is learned."""
    table = {f"a{number}": [int(rng.random() < 0.2) for _ in range(classes)] for number in range(count)}
    table["class"] = list(range(classes))
    return load(table, label="class", heads=heads).replaced(name=f"{classes} classes of {count} attributes")


_SUITE: list[tuple[Callable[..., Task], tuple]] = [
    *((formula, own) for own in [(3, 0), (5, 0), (7, 0), (5, 200), (7, 2000)]),
    *((addition, own) for own in [(2, 300, "factorized"), (4, 1000, "shared"), (15, 2000, "shared")]),
    *((sudoku, own) for own in [(2, 200, "factorized"), (3, 100, "shared")]),
    *((grid, own) for own in [(4, 500, "factorized"), (6, 3000, "factorized"), (8, 300, "shared")]),
    *((hierarchy, own) for own in [(20, 3), (500, 12)]),
    (requirements, (2000,)),
    *((attributes, own) for own in [(10, 12, "factorized"), (50, 85, "factorized"), (200, 112, "joint")]),
]


def real_tasks(seed: int) -> Iterator[Task]:
    for make, arguments in _SUITE:
        yield make(Random(seed), *arguments)
    for name in ("bdd_oia", "kand_logic", "mnmath"):
        yield load(name, heads="factorized").replaced(name=name)

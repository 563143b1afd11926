"""Seeded small tasks, as keyword arguments that both `Task` and `Definition` take."""

import itertools
import math
import os
import random

from helpers.definition import Definition

ARCHITECTURES = ["joint", "factorized", "shared", "objects", "permuted", "custom"]
SUPPORTS = ["full", "listed", "conditional"]

_MOST_CANDIDATES = 60_000


def seeds(count):
    """FIBERSCOPE_TEST_SCALE=20 runs twenty times as many cases."""
    return range(count * int(os.environ.get("FIBERSCOPE_TEST_SCALE", "1")))


def random_sum(rng, names):
    terms = (f"{rng.choice([1, 1, 2, 3, -1, 2**29])} * {name} ** {rng.choice([1, 1, 2])}" for name in names)
    return f"({' + '.join(terms)}){rng.choice(['', '', ' % 2', ' % 3', ' % 4', ' % 6', ' % 8'])}"


def random_rule(rng, names):
    def some():
        return rng.sample(names, rng.randint(1, len(names)))

    def test():
        a, b = rng.choice(names), rng.choice(names)
        return rng.choice([f"{a} == {rng.randint(0, 2)}", f"{a} > 0", f"not {a} != 0", f"{a} == {b}", f"{a} < {b}"])

    def clause():
        return "(" + " or ".join(test() for _ in range(rng.randint(1, 3))) + ")"

    def truths(members):
        return f"[v != 0 for v in [{members}]]"  # a concept need not have the value 0

    listed, everything = ", ".join(some()), ", ".join(names)
    position = " + ".join(f"{4**i} * {name}" for i, name in enumerate(names))
    a, b, c = (rng.choice(names) for _ in range(3))
    return rng.choice(
        [
            f"sum([{everything}])",
            f"sum([{everything}]) % {rng.randint(2, 3)}",
            f"sum([{listed}]) >= {rng.randint(1, 3)}",
            f"xor({truths(everything)})",
            f"xor({truths(listed)}) and {test()}",
            f"all_equal([{listed}])",
            f"all_different([{everything}])",
            f"max([{listed}]) - min([{everything}])",
            f"any({truths(listed)}) and not all({truths(', '.join(some()))})",
            " + ".join(f"{rng.choice([1, 2, -1, 3000])} * {name}" for name in some())
            + rng.choice(["", " == 2", " < 2"]),
            " and ".join(clause() for _ in range(rng.randint(1, 3))),
            f"{a} if {test()} else {b} * {c}",
            f"({a} + {c}) // {b}",
            f"[{a} % 2, {test()}]",
            f"{a} * {b} == {c}",
            f"{[rng.randrange(3) for _ in range(31)]}[({position}) % 31]",
            random_sum(rng, names),
        ]
    )


def _concepts(rng, heads):
    concepts, length = {}, rng.randint(1, 3)
    for name in "abcd"[: rng.randint(1, 4)]:
        values = rng.sample(range(4), rng.choice([1, 2, 2, 2, 2, 3, 3, 4])) if rng.random() < 0.3 else None
        values = values or list(range(rng.choice([2, 2, 2, 3, 3, 4])))
        count = length if heads == "objects" else rng.randint(2, 4)
        concepts[name] = {"values": values, "count": count} if rng.random() < 0.6 else values
    return concepts


def _custom_heads(rng, names, domains):
    members = rng.sample(range(len(names)), len(names))
    heads = []
    while members:
        slot = [members.pop() for _ in range(min(len(members), rng.randint(1, 2)))]
        alike = [head for head in heads if [domains[i] for i in head[0]] == [domains[i] for i in slot]]
        if alike and rng.random() < 0.7:
            rng.choice(alike).append(slot)
        else:
            heads.append([slot])
    return [[[names[i] for i in slot] for slot in head] for head in heads]


def _attempt(rng, heads, support, rule):
    concepts = _concepts(rng, heads)
    sizes = [(len(c["values"]), c["count"]) if isinstance(c, dict) else (len(c), 1) for c in concepts.values()]
    if not 2 <= math.prod(size**count for size, count in sizes) <= 100 or sum(count for _, count in sizes) > 6:
        return None
    plain = Definition(concepts, {})
    names = plain.names
    task = {
        "concepts": concepts,
        "labels": {f"y{i}": rule(rng, names) for i in range(rng.choice([1, 1, 1, 2, 3]))},
    }
    labelled = Definition(**task).labelled
    if not labelled:
        return None
    task["heads"] = _custom_heads(rng, names, plain.domains) if heads == "custom" else heads
    if support == "listed":
        task["data"] = [list(rng.choice(labelled)) for _ in range(rng.choice([1, 2, 3, 5, 8, 20, 70]))]
    if support == "conditional":
        task["where"] = rng.choice([f"{rng.choice(names)} >= 1", f"not 2 * ({random_rule(rng, names)})"])
        if not Definition(**task).support:
            return None
    if rng.random() < 0.15:
        task["supervised_concepts"] = rng.sample(names, rng.randint(1, min(2, len(names))))
    if rng.random() < 0.25:
        task["annotated_rows"] = [list(rng.choice(labelled)) for _ in range(rng.choice([1, 1, 2, 6]))]
    if rng.random() < 0.25:
        task["annotated_cells"] = [
            {"state": list(rng.choice(labelled)), "concepts": rng.sample(names, rng.randint(1, min(2, len(names))))}
            for _ in range(rng.randint(1, 3))
        ]
    definition = Definition(**task)
    return task if definition.is_joint() or definition.candidates() <= _MOST_CANDIDATES else None


def random_task(seed, heads=None, support=None, rule=random_rule):
    """Consecutive seeds go through every architecture and kind of support."""
    rng = random.Random(f"{seed} {heads} {support}")
    heads = heads or ARCHITECTURES[seed % len(ARCHITECTURES)]
    support = support or SUPPORTS[seed // len(ARCHITECTURES) % len(SUPPORTS)]
    while (task := _attempt(rng, heads, support, rule)) is None:
        pass
    return task


def random_separating_task(seed, support=None):
    """A task whose model must keep states apart, small enough to list its maps."""
    model = [{"one_to_one": True}, {"label_layer": "learned"}, {"one_to_one": True, "label_layer": "learned"}]
    for attempt in itertools.count():
        heads = ["joint", *ARCHITECTURES][seed % 7]
        task = random_task(1000 * attempt + seed, heads, support or SUPPORTS[seed % 3]) | model[seed % 5 % 3]
        definition = Definition(**task)
        options = (sum(definition.accepts(g, image) for image in definition.states) for g in definition.support)
        if (math.prod(options) if definition.is_joint() else definition.candidates()) <= 5000:
            return task
    raise AssertionError


def with_label_sets(arguments, seed):
    """The same task, but for a first label that allows several values."""
    rng, names = random.Random(seed), Definition(**arguments).names
    a, b, c = (rng.choice(names) for _ in range(3))
    allows = rng.choice([f"[{a}, {b}]", f"[{a} + {b}, {c} % 2]", f"[v for v in range(4) if v >= {a} or v == {b}]"])
    return arguments | {"labels": arguments["labels"] | {"y0": {"allows": allows, "seen": rng.choice(["some", "all"])}}}

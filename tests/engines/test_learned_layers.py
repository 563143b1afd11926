"""Learned label layers, and knowledge given as a table."""

import itertools
import json
import random

import numpy as np
import pytest
from helpers import time_policy
from helpers.definition import Definition
from helpers.random_tasks import random_separating_task, seeds

import fiberscope
from fiberscope.cli.main import main
from fiberscope.engines.learned_layer.merges import Merges
from fiberscope.task.support import observe
from fiberscope.util.errors import TooLarge


@pytest.fixture(autouse=True)
def _only_what_is_checked(monkeypatch):
    monkeypatch.setattr("fiberscope.task.task.NAMED", ())
    time_policy.skip(monkeypatch, "AUDIT_FIX")


def learned_task(seed, support=None):
    return random_separating_task(seed + 300, support) | {"label_layer": "learned", "one_to_one": False}


def test_known_counts():
    addition, parity = (
        fiberscope.count(fiberscope.load(name, label_layer="learned")) for name in ("addition", "sum_parity")
    )
    assert addition.admissible.value == addition.renamings.value == parity.renamings.value == 3_628_800
    assert parity.admissible.value == 833_763_690
    assert parity.assumptions.label_layer == "learned"


def small_learned_task(seed):
    tasks = (learned_task(seed + 35 * attempt) for attempt in itertools.count())
    return next(arguments for arguments in tasks if Definition(**arguments).candidates() <= 5000)


@pytest.mark.parametrize("seed", seeds(105))
def test_renamings_and_what_each_concept_can_do(seed):
    arguments = small_learned_task(seed)
    definition, task = Definition(**arguments), fiberscope.Task(**arguments)
    names, result = definition.names, fiberscope.audit(task)

    def is_renaming(table):
        pairs = {
            (h, k, a, b) for (h, cell), image in table.items() for k, (a, b) in enumerate(zip(cell, image, strict=True))
        }
        return len(pairs) == len({pair[:3] for pair in pairs}) == len({(h, k, b) for h, k, _, b in pairs})

    assert result.renamings.value == sum(is_renaming(table) for _, table in definition.maps()), arguments

    def works(change):
        read = {g: tuple(change(g, i) for i in range(len(g))) for g in definition.support}
        return all(map(definition.agrees, read, read.values())) and definition.keeps_apart(read), any(
            g != read[g] for g in read
        )

    for group in (group for head in definition.heads for group in zip(*head, strict=True)):
        values = definition.domains[group[0]]
        tables = [dict(zip(values, images, strict=True)) for images in itertools.product(values, repeat=len(values))]
        tried = [
            (len(set(t.values())), *works(lambda g, i, t=t, group=group: t[g[i]] if i in group else g[i]))
            for t in tables
        ]
        assert (names[group[0]] in result.freedom.can_be_constant) == any(ok for size, ok, _ in tried if size == 1)
        assert (names[group[0]] in result.freedom.can_be_renamed) == ((len(values), True, True) in tried)

    def separates(chosen):
        return definition.keeps_apart({g: tuple(g[i] for i in chosen) for g in definition.support})

    least = min(
        size for size in range(len(names) + 1) if any(map(separates, itertools.combinations(range(len(names)), size)))
    )
    found = result.freedom.separating
    assert separates(list(map(names.index, found.concepts)))
    assert len(found.concepts) == found.lower_bound == least
    for a, b in (pair for group in result.freedom.can_be_swapped for pair in itertools.combinations(group, 2)):
        assert fiberscope.check_map(task, f"{a}<->{b}").admissible


def test_the_sum_over_partitions_and_its_bounds():
    counted = 0
    for seed in seeds(120):
        arguments = learned_task(seed, "listed" if seed % 4 else "full")
        definition, task = Definition(**arguments), fiberscope.Task(**arguments)
        if definition.candidates() <= 5000:
            try:
                merges = Merges(task, observe(task))
                bounds, count = merges.bounds(), merges.count()
            except TooLarge:
                continue
            counted += 1
            assert bounds.lower.value <= count.value == definition.solve()[0] <= bounds.upper.value, arguments
    assert counted > len(seeds(120)) / 3


ANIMALS = "class,big,water,swims,size\nfrog,0,1,1,s\nwhale,1,1,1,l\ncat,0,0,0,s\nhorse,1,0,0,m\n"


def test_a_table_with_some_states(write, capsys):
    path = write("animals.csv", ANIMALS)
    assert main(["audit", path, "--label", "class", "--heads", "factorized", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["assumptions"]["label_layer"] == "learned"
    assert result["freedom"]["identical"] == [["water", "swims"]]
    assert len(result["freedom"]["separating"]["concepts"]) == 2
    assert main(["count", path, "--label", "class", "--supervise", "all", "--heads", "factorized", "--check"]) == 0


@pytest.mark.parametrize("seed", seeds(30))
@pytest.mark.parametrize("unlisted", ["forbidden", "nearest", "unknown"])
def test_tables_against_their_meaning(seed, unlisted, write, tmp_path):
    rng, states = random.Random(seed), list(itertools.product(range(2), range(3), range(2)))
    label = {g: rng.choice("pqr") for g in rng.sample(states, rng.choice([1, 3, 5, 12]))}
    write("table.csv", "a,b,c,y\n" + "".join(f"{a},{b},{c},{y}\n" for (a, b, c), y in label.items()))
    text = '[concepts]\na = "bool"\nb = "0..2"\nc = "bool"\n'
    text += f'[table]\nfile = "table.csv"\nlabel = "y"\nunlisted = "{unlisted}"\n'
    nearest = {g: label[min(label, key=lambda row: np.not_equal(row, g).sum())] for g in states}
    rule = f"{nearest if unlisted == 'nearest' else label}[(a, b, c)]"
    layer = "learned" if unlisted == "unknown" and len(label) < 12 else "fixed"
    concepts = {"a": [0, 1], "b": [0, 1, 2], "c": [0, 1]}
    expected = Definition(concepts, {"y": rule}, data=list(label), heads="factorized", label_layer=layer).solve()[0]
    task = fiberscope.load(write("task.toml", text), heads="factorized")
    fiberscope.save(task, tmp_path / "saved.toml")
    assert [fiberscope.count(t).admissible_on_support.value for t in (task, tmp_path / "saved.toml")] == [expected] * 2


def test_a_table_in_memory():
    task = fiberscope.load({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}, label="y")
    assert (task.label_layer, fiberscope.count(task).admissible.value) == ("fixed", 16)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (ANIMALS, [], "--label"),
        (ANIMALS, ["--label", "kind"], "missing column kind"),
        (ANIMALS, ["--label", "class", "--label-layer", "fixed"], "--unlisted forbidden or nearest"),
        (ANIMALS, ["--label", "class", "--supervise", "wter"], "Did you mean 'water'"),
        (
            "id,a,y\n" + "".join(f"{n},{n % 2},{n % 3}\n" for n in range(30)),
            ["--label", "y"],
            "id differs in every row",
        ),
    ],
)
def test_bad_tables(text, options, message, write, capsys):
    assert main(["count", write("table.csv", text), *options]) == 2
    assert message in capsys.readouterr().err

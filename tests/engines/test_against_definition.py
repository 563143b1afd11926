"""Counts, confusions and shortcuts on random small tasks, against brute force."""

import random

import pytest
from helpers import time_policy
from helpers.counts import check_audit, count_with, needs_counter
from helpers.definition import Definition
from helpers.random_tasks import ARCHITECTURES, random_sum, random_task, seeds

import fiberscope
from fiberscope.engines.per_head.counting import sweep
from fiberscope.engines.per_head.search import cells
from fiberscope.engines.per_head.search.space import Space


@pytest.fixture(autouse=True)
def _only_the_declared_architecture(monkeypatch):
    monkeypatch.setattr("fiberscope.task.task.NAMED", ())
    time_policy.skip(monkeypatch, "AUDIT_FIX")


@pytest.mark.parametrize("seed", seeds(360))
def test_audit(seed):
    check_audit(random_task(seed))


@pytest.mark.parametrize("seed", seeds(72))
def test_the_verdict_alone(seed):
    arguments = random_task(seed + 3000)
    definition, result = Definition(**arguments), fiberscope.count(fiberscope.Task(**arguments), verdict_only=True)
    count, bounds = definition.solve()[0], result.admissible_on_support
    assert result.identifiable_on_support is (count == 1)
    assert bounds.lower.value <= count <= bounds.upper.value
    assert [stop.reason for stop in result.stops] == ["only the verdict was asked for"] * (not result.admissible.exact)
    assert (result.witness is None) == (count == 1)


@pytest.mark.parametrize("seed", seeds(120))
def test_audit_of_a_support_too_large_to_list(seed, unlisted):
    check_audit(random_task(seed, support="conditional"))


@needs_counter
@pytest.mark.parametrize("seed", seeds(54))
def test_audit_without_diagrams(seed, no_diagrams, monkeypatch):
    time_policy.skip(monkeypatch, "ALL_FIBERS_AT_ONCE")
    check_audit(random_task(seed + 9000), semantic=False)


@pytest.mark.parametrize("seed", seeds(60))
def test_audit_when_samples_miss_and_no_clauses_fit(seed, monkeypatch):
    monkeypatch.setattr(cells, "_RANDOM_ROWS", 1)
    monkeypatch.setattr(cells, "_ROWS_PER_LABEL", 1)
    monkeypatch.setattr(Space, "circuit", lambda *_, exactly: None)
    check_audit(random_task(seed + 5000))


@pytest.mark.parametrize("seed", seeds(180))
def test_equations_of_sums(seed, monkeypatch):
    monkeypatch.setattr("fiberscope.engines.per_head.search.oracle._ROUNDS_BEFORE_EQUATIONS", 0)
    arguments = random_task(seed, ARCHITECTURES[1 + seed % 5], rule=random_sum)
    check_audit(arguments)
    assert count_with("cells", arguments) in (None, Definition(**arguments).solve()[0])


@pytest.mark.parametrize("seed", seeds(100))
@pytest.mark.parametrize("many_slots", [0, 100], ids=["solver", "refinement"])
def test_each_search_for_symmetries(seed, many_slots, monkeypatch):
    monkeypatch.setattr("fiberscope.engines.per_head.symmetry.group._MANY_SLOTS", many_slots)
    monkeypatch.setattr("fiberscope.util.allowances.TURN_OF_SYMMETRY_SEARCH", 60)
    monkeypatch.setattr("fiberscope.engines.per_head.symmetry.group.Group._adopt", lambda *_: False)
    check_audit(random_task(seed, ARCHITECTURES[1 + seed % 5], "full"))


@pytest.mark.parametrize(
    ("method", "support", "architectures", "cases"),
    [
        ("orbits", None, ARCHITECTURES[1:], 150),
        ("cosets", "full", ARCHITECTURES[1:], 150),
        ("cells", "listed", ARCHITECTURES[1:], 150),
        ("tables", "listed", ["factorized", "permuted", "permuted"], 150),
        pytest.param("models", "listed", ARCHITECTURES[1:], 40, marks=needs_counter),
    ],
)
@pytest.mark.parametrize("tiny_frontiers", [False, True])
def test_each_method_alone(method, support, architectures, cases, tiny_frontiers, monkeypatch):
    if tiny_frontiers:
        monkeypatch.setattr(sweep, "_BYTES_PER_PIECE", 1)
        monkeypatch.setattr("fiberscope.util.allowances.BEFORE_BETTER_ORDER", -1)
        monkeypatch.setattr(sweep, "_BYTES_PER_FRONTIER", 100)
    counted = 0
    for seed in seeds(cases // 2):
        arguments = random_task(2 * seed + tiny_frontiers, architectures[seed % len(architectures)], support)
        count = count_with(method, arguments)
        assert count in (None, Definition(**arguments).solve()[0]), arguments
        counted += count is not None
    assert counted > len(seeds(cases // 2)) / 2, "the method withdrew too often to be tested"


@pytest.mark.parametrize("seed", seeds(90))
def test_renaming_and_reordering_change_no_count(seed):
    arguments, rng = random_task(seed + 7000), random.Random(seed)
    names = Definition(**arguments).names
    new_name = {name: f"renamed_{name}" for name in arguments["concepts"]}
    concepts, define = {}, {}
    for name in rng.sample(list(new_name), len(new_name)):
        declared = arguments["concepts"][name]
        values = declared["values"] if isinstance(declared, dict) else declared
        words = [f"v{value}" for value in random.Random(str(values)).sample(values, len(values))]
        meaning = str({f"v{value}": value for value in values})
        if isinstance(declared, dict):
            concepts[new_name[name]] = {"values": words, "count": declared["count"]}
            define[name] = f"[{meaning}[word] for word in {new_name[name]}]"
        else:
            concepts[new_name[name]] = words
            define[name] = f"{meaning}[{new_name[name]}]"

    def renamed(item):
        return f"renamed_{item}" if isinstance(item, str) else [renamed(part) for part in item]

    def row(state):
        return {renamed(name): f"v{value}" for name, value in zip(names, state, strict=True)}

    order = [f"{n}[{i}]" if isinstance(c, dict) else n for n, c in concepts.items() for i in range(members(c))]
    other = fiberscope.Task(
        concepts,
        arguments["labels"],
        define=define,
        data=[row(state) for state in arguments["data"]] if "data" in arguments else None,
        where=arguments.get("where"),
        supervised_concepts=renamed(arguments.get("supervised_concepts", [])),
        annotated_rows=[row(state) for state in arguments.get("annotated_rows", [])],
        annotated_cells=[
            {"state": [row(entry["state"])[name] for name in order], "concepts": renamed(entry["concepts"])}
            for entry in arguments.get("annotated_cells", [])
        ],
        heads=arguments["heads"] if isinstance(arguments["heads"], str) else renamed(arguments["heads"]),
    )
    before, after = fiberscope.count(fiberscope.Task(**arguments)), fiberscope.count(other)
    assert before.admissible.exact
    assert before.admissible.value == after.admissible.value
    assert before.admissible_on_support.value == after.admissible_on_support.value


def members(declared):
    return declared["count"] if isinstance(declared, dict) else 1

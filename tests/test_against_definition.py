"""Counts, confusions and shortcuts on random small tasks, against brute force."""

import random
from importlib.util import find_spec

import pytest
from definition import Definition
from random_tasks import ARCHITECTURES, random_sum, random_task, seeds

import fiberscope
from fiberscope.counting import sweep
from fiberscope.counting.race import Entrant, race
from fiberscope.counting.tables import TableEngine
from fiberscope.errors import OutOfReach
from fiberscope.search import cells
from fiberscope.search.space import Space
from fiberscope.task.support import observe

needs_counter = pytest.mark.skipif(find_spec("pyganak") is None, reason="pyganak has no wheel for this platform")


def check_shortcut(definition, shortcut):
    wiring, table = definition.tables_of(shortcut.map)
    read = {state: definition.read(state, wiring, table) for state in definition.states}
    assert all(definition.accepts(state, read[state]) for state in definition.support)
    assert definition.keeps_apart({state: read[state] for state in definition.support})
    assert shortcut.map.wiring or any(table[cell] != cell[1] for cell in definition.touched())
    if shortcut.example:
        state = tuple(shortcut.example.state.values())
        assert state in definition.support
        assert state != read[state] == tuple(shortcut.example.read_as.values())
    else:
        assert all(read[state] == state for state in definition.support)
    if definition.learned:
        assert shortcut.keeps_every_label is shortcut.wrong_label is None
        return
    wrong = [state for state in definition.labelled if not definition.keeps_label(state, read[state])]
    assert shortcut.keeps_every_label == (not wrong)
    assert tuple(shortcut.wrong_label.state.values()) in wrong if wrong else shortcut.wrong_label is None


def check_audit(arguments, semantic=True):
    definition = Definition(**arguments)
    count, readings, places = definition.solve()
    result = fiberscope.audit(fiberscope.Task(**arguments))
    assert result.admissible_on_support.value == count, arguments
    assert result.admissible.value == count * definition.free_factor(), arguments
    assert result.identifiable_on_support is (count == 1)
    assert result.identifiable is (count * definition.free_factor() == 1)
    assert bool(result.shortcuts) == (count > 1)
    for shortcut in result.shortcuts:
        check_shortcut(definition, shortcut)
    for i, finding in enumerate(result.concepts.values()):
        assert {(i, definition.names.index(name)) for name in finding.reported_as} == {p for p in places if p[0] == i}
        for value in finding.values:
            expected = {reading for concept, true, reading in readings if (concept, true) == (i, value.value)}
            assert set(value.read_as) == expected or (not finding.complete and set(value.read_as) < expected), arguments
            if finding.complete:
                ambiguous = len(expected) > 1 or finding.reported_as
                assert value.status == ("unobserved" if not expected else "confusable" if ambiguous else "guaranteed")
        label = definition.label
        used = any(label[g] != label[(*g[:i], other, *g[i + 1 :])] for g in label for other in definition.domains[i])
        assert finding.unused != used or (
            not finding.unused and (not semantic or len(definition.labelled) < len(label))
        )
        assert finding.complete or not semantic
    assert fiberscope.to_text(result)
    assert fiberscope.to_json(result)


@pytest.fixture(autouse=True)
def _only_the_declared_architecture(monkeypatch):
    monkeypatch.setattr("fiberscope.task.task.NAMED", ())
    monkeypatch.setattr("fiberscope.auditing.verbs._SECONDS_FOR_THE_FIX", 0)


@pytest.mark.parametrize("seed", seeds(360))
def test_audit(seed):
    check_audit(random_task(seed))


@pytest.mark.parametrize("seed", seeds(120))
def test_audit_of_a_support_too_large_to_list(seed, unlisted):
    check_audit(random_task(seed, support="conditional"))


@needs_counter
@pytest.mark.parametrize("seed", seeds(54))
def test_audit_without_diagrams(seed, no_diagrams):
    check_audit(random_task(seed + 9000), semantic=False)


@pytest.mark.parametrize("seed", seeds(60))
def test_audit_when_samples_miss_and_no_clauses_fit(seed, monkeypatch):
    monkeypatch.setattr(cells, "_RANDOM_ROWS", 1)
    monkeypatch.setattr(cells, "_ROWS_PER_LABEL", 1)
    monkeypatch.setattr(Space, "circuit", lambda *_, exactly: None)
    check_audit(random_task(seed + 5000))


@pytest.mark.parametrize("seed", seeds(180))
def test_equations_of_sums(seed, monkeypatch):
    monkeypatch.setattr("fiberscope.search.oracle._ROUNDS_BEFORE_EQUATIONS", 0)
    arguments = random_task(seed, ARCHITECTURES[1 + seed % 5], rule=random_sum)
    check_audit(arguments)
    assert count_with("cells", arguments) in (None, Definition(**arguments).solve()[0])


@pytest.mark.parametrize("seed", seeds(100))
@pytest.mark.parametrize("many_slots", [0, 100], ids=["solver", "refinement"])
def test_each_search_for_symmetries(seed, many_slots, monkeypatch):
    monkeypatch.setattr("fiberscope.symmetry.group._MANY_SLOTS", many_slots)
    monkeypatch.setattr("fiberscope.symmetry.group._FIRST_TURN", 60)
    monkeypatch.setattr("fiberscope.symmetry.group.Group._adopt", lambda *_: False)
    check_audit(random_task(seed, ARCHITECTURES[1 + seed % 5], "full"))


def count_with(method, arguments):
    task = fiberscope.Task(**arguments)
    attempt = TableEngine(task, observe(task)).attempts().get(method)
    bounds = []
    try:
        count = race([Entrant(attempt)], bounds.append) if attempt else None
    except OutOfReach:
        return None
    assert count is None or bounds[0] <= count
    return count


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
        monkeypatch.setattr("fiberscope.counting.cell_sweep._SEARCH_DELAY", -1)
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

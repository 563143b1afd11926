"""Groups on random small tasks, against brute force and sympy."""

import itertools
import json
import math
import random
import re

import pytest
from helpers.definition import Definition
from helpers.random_tasks import random_task, seeds
from sympy.combinatorics import Permutation, PermutationGroup

import fiberscope
from fiberscope import Map, Task, TaskError
from fiberscope.cli.main import main


def action(definition, described):
    wiring, table = definition.tables_of(described)
    return tuple(definition.read(state, wiring, table) for state in definition.states)


def symmetries(definition):
    """Every (wiring, table) of permutations that keeps all labels."""
    labels = [definition.whole_label(state) for state in definition.states]
    heads = range(len(definition.heads))
    for wiring in definition.wirings():
        for orders in itertools.product(*(itertools.permutations(definition.images(wiring[h])) for h in heads)):
            table = {(h, a): b for h in heads for a, b in zip(definition.images(h), orders[h], strict=True)}
            images = (definition.read(state, wiring, table) for state in definition.states)
            if all(definition.whole_label(image) == label for image, label in zip(images, labels, strict=True)):
                yield wiring, table


def as_permutation(definition, described):
    """On the heads and their cells, where the action is faithful."""
    wiring, table = definition.tables_of(described)
    points = [*range(len(wiring)), *table]
    return Permutation([*wiring, *(points.index((wiring[h], image)) for (h, _), image in table.items())])


def order_of(structure):
    text = re.sub(r"S(\d+)", lambda match: str(math.factorial(int(match[1]))), structure.replace("trivial", "1"))
    return eval(re.sub(" [x:.] ", "*", text.replace("Z", "").replace("^", "**")))


def check_group(arguments):
    definition, task = Definition(**arguments), Task(**arguments)
    group = fiberscope.group(task.fully_observed())
    fibers = {}
    for state in definition.states:
        fibers.setdefault(definition.whole_label(state), set()).add(state)
    assert sorted(sorted(fiber.states) for fiber in group.fibers) == sorted(map(sorted, fibers.values()))
    assert group.complete
    assert group.structure is None or order_of(group.structure) == group.order.value, (arguments, group.structure)
    candidates = len(definition.wirings()) * math.prod(
        math.factorial(len(definition.images(h))) for h in range(len(definition.heads))
    )
    if definition.is_joint():
        assert group.order.value == math.prod(math.factorial(len(fiber)) for fiber in fibers.values())
    elif candidates <= 5000:
        assert group.order.value == sum(1 for _ in symmetries(definition)), arguments
    for generator in group.generators:
        assert generator.map in group
        images = action(definition, generator.map)
        assert sorted(images) == sorted(definition.states)
        assert list(map(definition.whole_label, images)) == list(map(definition.whole_label, definition.states))
    if len(definition.touched()) <= 24 or not definition.is_joint():
        generated = PermutationGroup(
            [as_permutation(definition, m) for m in (Map(task), *(g.map for g in group.generators))]
        )
        assert generated.order() == group.order.value, arguments
        orbits = [orbit for orbit in generated.orbits() if definition.wired or min(orbit) >= len(definition.heads)]
        assert sorted(o.size for o in group.orbits if o.size > 1) == sorted(len(o) for o in orbits if len(o) > 1)
        if group.structure and "S" not in group.structure and not set(":.") & set(group.structure):
            assert generated.is_abelian
    assert fiberscope.to_text(group)


@pytest.mark.parametrize("seed", seeds(150))
def test_group(seed):
    check_group(random_task(seed, support="full"))


@pytest.mark.parametrize("seed", seeds(40))
def test_group_without_diagrams(seed, request):
    arguments = random_task(seed + 500, ["factorized", "shared", "permuted", "objects"][seed % 4], "full")
    expected = fiberscope.group(Task(**arguments)).order
    request.getfixturevalue("no_diagrams")
    order = fiberscope.group(Task(**arguments)).order
    assert order == expected or (Definition(**arguments).is_joint() and not order.exact)


def random_map(definition, rng, bijective):
    wiring = rng.choice(definition.wirings())
    table = {}
    for h, target in enumerate(wiring):
        cells, images = definition.images(h), definition.images(target)
        images = rng.sample(images, len(images)) if rng.random() < 0.5 else list(images)
        if not bijective:
            images[rng.randrange(len(images))] = rng.choice(images)
        table |= {(h, cell): image for cell, image in zip(cells, images, strict=True)}
    return {state: definition.read(state, wiring, table) for state in definition.states}


@pytest.mark.parametrize("seed", seeds(120))
def test_maps(seed, request):
    if seed % 2:
        request.getfixturevalue("unlisted")
    arguments, rng = random_task(seed // 2 + 900), random.Random(seed)
    definition, task = Definition(**arguments), Task(**arguments)
    group = fiberscope.group(task.fully_observed())
    first, second = random_map(definition, rng, True), random_map(definition, rng, rng.random() < 0.5)
    a, b = Map(task, first), Map(task, second.get)
    for state in definition.states:
        assert (a(state), (b * a)(state), a.inverse()(first[state])) == (first[state], second[first[state]], state)
    for given, images in ((a, first), (b, second)):
        assert Map(task, given.notation) == given
        assert (given.kind == "collapse") == (len(set(images.values())) < len(images))
        keeps = all(definition.whole_label(images[state]) == definition.whole_label(state) for state in images)
        assert (given in group) == (keeps and given.kind != "collapse")
        check = fiberscope.check_map(task, given)
        refuting = [state for state in definition.support if not definition.accepts(state, images[state])]
        assert check.admissible == (not refuting)
        assert tuple(check.refuted_by.state.values()) in refuting if refuting else check.refuted_by is None
        assert check.is_symmetry == (given in group)
        assert fiberscope.to_text(check)


@pytest.mark.parametrize("seed", seeds(60))
def test_causes(seed):
    arguments = random_task(seed + 1300, support="listed")
    causes = fiberscope.group(Task(**arguments)).causes
    observed, everything = Definition(**arguments), Definition(**arguments | {"data": None})
    if causes is None:
        assert len(observed.support) == len(observed.states)
    elif everything.is_joint() or everything.candidates() < 60_000:
        counts = [definition.solve()[0] * definition.free_factor() for definition in (observed, everything)]
        assert [causes.admissible.value, causes.with_all_data.value] == counts
        assert causes.data_adds_shortcuts == (counts[0] > counts[1])


DIGITS = {"digit": {"values": "0..9", "count": 2}}


@pytest.mark.parametrize(
    ("task", "heads", "structure", "generator"),
    [
        ("xor", None, "Z2 x Z2", "swap x[0] and x[1]"),
        ("xor", "factorized", "Z2", "negate x[0] and x[1]"),
        ("bdd_oia", "permuted", "S6 x S3^5", "swap car and pedestrian"),
        ("kand_logic", None, "S3 x S3", "in every color, swap red and yellow"),
        ("sum_parity", None, "(S5 x S5) : Z2", "in every digit, cycle 0, 2, 4, 6, 8"),
        (Task(DIGITS, "sum(digit) % 10"), "shared", "Z2", "add 5 to every digit (mod 10)"),
        (Task({"x": {"values": "bool", "count": 100}}, "xor(x)"), "permuted", "Z2^99 . S100", "swap x[0] and x[1]"),
        (
            Task({"x": {"values": "bool", "count": 20}}, "xor(x)"),
            None,
            "S524288 x S524288",
            "cycle through the 524,288 states with y = 0",
        ),
    ],
)
def test_names(task, heads, structure, generator):
    group = fiberscope.group(task, heads=heads)
    assert group.structure == structure
    assert generator in [found.name for found in group.generators]


def test_a_large_group_is_exact_and_never_listed():
    group = fiberscope.group(Task({"x": {"values": "bool", "count": 20}}, "xor(x)"))
    assert group.order.expression == "524288!^2"
    assert group.order.log2 == pytest.approx(2 * sum(map(math.log2, range(1, 2**19 + 1))))
    assert "x[3]<->x[7]; x[0]: 0<->1; x[1]: 0<->1" in group
    assert "x[0]: 0<->1" not in group
    with pytest.raises(TaskError, match="too large to list"):
        group.elements()


def test_shared_symmetries_on_the_command_line(write, capsys):
    concepts = '[concepts]\ndigit = { values = "0..9", count = 2 }\n[model]\nheads = "shared"\n'
    small = write("small.toml", concepts + '[labels]\nodd = "digit[0] < 4"')
    assert main(["group", "sum_parity", small, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["order"]["value"] == str(2 * (2 * 6) ** 2)
    assert main(["group", "sum_parity", "xor"]) == 2
    assert "must have the same concepts" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("source", "heads", "message"),
    [
        ("digit[0]: 2<->3", "shared", "shared heads cannot express this map"),
        ("digit[0]<->digit[1]", "factorized", "factorized heads cannot express this map"),
        ({(2, 3): (3, 2)}, "permuted", "permuted heads cannot express this map"),
        ("digit: 2->10", "shared", "'10' is not a value of digit"),
        ("digits: 2->3", "shared", "Did you mean 'digit'"),
        ("digit: 2->3, 2->4", "shared", "two images"),
        ("digit[0]->digit[1]", "permuted", "fill each place"),
        ("digit[0] -> ", "shared", "expected moves"),
        ("digit: 2 3", "shared", "expected moves"),
        ("(1, 2, 3)->(1, 2, 3)", "joint", "expected 2 values"),
        (lambda state: (state[0] + 1, 0), "joint", "10 is not a value"),
        (7, "joint", "expected a map"),
    ],
)
def test_bad_map(source, heads, message):
    with pytest.raises(TaskError, match=message):
        Map(Task(DIGITS, "sum(digit)", heads=heads), source)


def test_awkward_values_survive_the_notation():
    task = Task({"a": ["x; y", 'say "hi"', "a->b", "dark blue", -1], "b": "bool"}, "b", heads="factorized")
    cycle = Map(task, lambda state: (task.concepts[0].values[task.concepts[0].values.index(state[0]) - 1], state[1]))
    assert Map(task, cycle.notation) == cycle
    assert cycle(("x; y", 0)) == (-1, 0)
    with pytest.raises(TaskError, match="no inverse"):
        Map(task, "a: dark blue->-1").inverse()

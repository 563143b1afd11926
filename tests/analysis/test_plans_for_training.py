"""Plans that cover each value at risk, and plans that must hold on all that the gate tests."""

import csv
import random
from collections import Counter

import pytest
from helpers.definition import Definition
from helpers.plans import small_task, words
from helpers.random_tasks import seeds

import fiberscope
from fiberscope.analysis.background import background_of
from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.steps import Progress
from fiberscope.cli.main import main
from fiberscope.results.instructions import grouped
from fiberscope.results.numbers import Count, Product
from fiberscope.testing import assert_identifiable

DIGITS = {"digit": {"values": "0..4", "count": 2}}
HALF = [(0, 0), (0, 1), (1, 0), (2, 3), (3, 2), (2, 4), (4, 2)]


def values_shown(plan):
    return Counter(value for action in plan.actions for value in action.state.values())


def test_a_cover_shows_each_value_at_risk_so_many_times():
    plan = fiberscope.plan("addition_even_odd", cover=3)
    assert min(values_shown(plan)[digit] for digit in range(10)) == 3
    assert 15 <= plan.cost <= 18
    assert (plan.lower_bound, plan.optimal, plan.identifiable_on_support) == (2, False, True)
    assert fiberscope.count(plan.repaired).identifiable


def test_values_that_the_labels_pin_down_are_left_out():
    plan = fiberscope.plan("addition_half", cover=4)
    assert plan.coverage.at_risk == {"digit[0]": (2, 3, 4), "digit[1]": (2, 3, 4)}
    assert values_shown(plan) == {2: 8, 3: 4, 4: 4}
    assert not fiberscope.plan("addition", cover=4).actions


def test_a_cover_of_a_file_uses_each_row_once_and_names_what_is_too_rare(write, tmp_path):
    rows = [(0, 0), (0, 1), (2, 4), *[(2, 3)] * 5]
    data = write(
        "train.csv", "image,digit[0],digit[1]\n" + "".join(f"{n}.png,{a},{b}\n" for n, (a, b) in enumerate(rows))
    )
    sheet = tmp_path / "sheet.csv"
    arguments = ["--data", data, "--cover", "3", "--price", "row:4=inf", "--sheet", str(sheet)]
    assert main(["plan", "addition_half", *arguments]) == 0
    assert [line["image"] for line in csv.DictReader(sheet.read_text().splitlines())] == [
        f"{n}.png" for n in (2, 4, 5, 6)
    ]
    plan = fiberscope.plan(fiberscope.load("addition_half", data=data), cover=3)
    assert plan.coverage.too_rare == {"digit[0]": (4,), "digit[1]": (4,)}
    assert "less often: digit[0, 1] = 4" in words(plan).replace("0..1", "0, 1")


def test_one_annotated_example_does_not_take_a_value_off_the_cover():
    task = fiberscope.Task(DIGITS, "sum(digit)", data=HALF, heads="shared", annotated_rows=[(2, 3)])
    assert fiberscope.count(task).identifiable
    shown = values_shown(fiberscope.plan(task, cover=3))
    assert (shown[3], shown[4]) == (2, 3)


@pytest.mark.parametrize("seed", seeds(30))
def test_a_cover_against_the_definition(seed):
    arguments = small_task(seed + 2100, heads="factorized")
    arguments = {key: value for key, value in arguments.items() if not key.startswith("annotated")}
    plan = fiberscope.plan(fiberscope.Task(**arguments), cover=2)
    states = [tuple(action.state.values()) for action in plan.actions]
    assert Definition(**arguments | {"annotated_rows": states}).solve()[0] == 1
    for name, finding in fiberscope.audit(fiberscope.Task(**arguments)).concepts.items():
        at_risk = [value.value for value in finding.values if value.status == "confusable"]
        assert list(plan.coverage.at_risk.get(name, ())) == at_risk
        assert all(sum(action.state[name] == value for action in plan.actions) >= 2 for value in at_risk)


def with_a_slip():
    """The last row is mistyped. Taken as it stands, it would link the two parts of the data."""
    rows = [{"digit[0]": a, "digit[1]": b, "y": a + b} for a, b in HALF] + [{"digit[0]": 1, "digit[1]": 3, "y": 1}]
    return fiberscope.Task(DIGITS, "sum(digit)", data=rows, heads="shared")


@pytest.mark.parametrize("using", [None, "labels", "cells", "data", "concepts", "tasks"])
def test_a_plan_does_not_rest_on_a_row_that_belies_the_rules(using):
    plan = fiberscope.plan(with_a_slip(), using)
    assert plan.before.is_one
    assert (plan.cost, plan.premises) == (1, {"agreeing_rows": True})
    assert_identifiable(plan.repaired, max_disagreement=0.2)
    assert words(plan).startswith("THE RULES DISAGREE")
    assert "NOTHING TO DO" not in words(plan)


def test_steps_that_do_not_satisfy_the_gate_do_not_claim_to():
    idle = fiberscope.plan(with_a_slip(), budget=0)
    assert (idle.remaining.is_one, idle.identifiable_on_support, idle.optimal) == (True, False, False)
    assert "SHORTCUTS REMAIN" in words(idle)
    assert fiberscope.plan(with_a_slip(), budget=5).identifiable_on_support


@pytest.mark.parametrize("using", [None, "labels", "cells", "concepts"])
@pytest.mark.parametrize("seed", seeds(8))
def test_a_plan_does_not_assume_false_examples(seed, using):
    rng = random.Random(seed)
    clauses = (" or ".join(f"x[{n}] == {rng.randrange(2)}" for n in rng.sample(range(4), 2)) for _ in range(2))
    rule = " and ".join(f"({clause})" for clause in clauses)
    heads = ["factorized", "joint"][seed % 2]
    task = fiberscope.Task({"x": {"values": "bool", "count": 4}}, rule, examples="unstated", heads=heads)
    plan = fiberscope.plan(task, using)
    assert plan.premises == {"true_examples": True}
    assert_identifiable(plan.repaired, on_support=True)


def test_no_upper_bound_is_above_the_count_before_it():
    progress, loose = Progress(Count.exactly(Product.of(100))), Count(Product.of(2), Product.of(10**9))
    progress.add([Act("labels", 1, (0,))], loose)
    assert progress.remaining == Count(Product.of(2), Product.of(100))
    progress.add([Act("data", 1, (1,))], loose)  # a new state can touch new cells
    assert progress.remaining == loose


PARITY = {"automaton": {"start": 0, "accept": [0], "next": [[1, 0, 0], [0, 1, 1]]}, "over": "step"}
GIVEN_IN_PART = {
    "a known input": lambda heads: fiberscope.Task(
        {"x": {"values": "0..2", "count": 2}, "asked": {"values": "0..1", "known": True}}, "x[asked] > 0", heads=heads
    ),
    "a sequence": lambda heads: fiberscope.Task(
        {"step": {"values": ["key", "door", "lava"], "count": "1..3"}}, {"even": PARITY}, heads=heads
    ),
    "rows of a sequence": lambda heads: fiberscope.Task(
        {"step": {"values": "0..3", "count": "1..3"}}, "sum(step)", data=[[0], [1, 2], [2, 1, 0], [3, 0]], heads=heads
    ),
}


@pytest.mark.parametrize("heads", ["joint", "factorized", "shared"])
@pytest.mark.parametrize("kind", GIVEN_IN_PART)
def test_nobody_is_asked_for_a_known_input_or_a_step_after_the_end(kind, heads):
    task = GIVEN_IN_PART[kind](heads)
    default = fiberscope.plan(task)
    for plan in (default, fiberscope.plan(task, "labels"), fiberscope.plan(task, cover=2)):
        asked = [name for action in plan.actions for name in action.state if action.concept in (None, name)]
        assert all(action.concept in (None, *action.state) and action.concept != "asked" for action in plan.actions)
        assert plan.concept_labels == sum(name != "asked" for name in asked) > 0
        assert fiberscope.count(plan.repaired).identifiable_on_support
        assert "None" not in words(plan)
    assert default.optimal
    assert default.levers["labels"].cost == default.levers["labels"].concept_labels >= default.cost


def test_sequences_of_any_length():
    task = fiberscope.Task({"step": {"values": ["key", "door", "lava"], "count": "1.."}}, {"y": PARITY}, heads="shared")
    plan = fiberscope.plan(task)
    assert (plan.cost, plan.optimal) == (2, True)
    assert plan.levers["concepts"].cost >= 10**9  # there is no end to the sequences
    assert sorted(action.state[action.concept] for action in plan.levers["cells"].actions) == ["door", "lava"]
    assert max(background_of(plan, 60).counts_by_annotations) == len(grouped(plan.actions))
    apart = fiberscope.plan(task, "tasks", candidates={"safe": {"ltlf": "G !lava", "over": "step"}})
    assert fiberscope.count(apart.repaired).identifiable


@pytest.mark.parametrize("verb", [fiberscope.plan, fiberscope.audit])
@pytest.mark.parametrize(("examples", "is_offered"), [("all", True), ("unstated", False)])
def test_no_architecture_is_offered_that_needs_unstated_false_examples(verb, examples, is_offered):
    task = fiberscope.Task({"x": {"values": "bool", "count": 2}}, "x[0] <= x[1]", examples=examples)
    assert ("heads leave no shortcut" in words(verb(task))) == is_offered

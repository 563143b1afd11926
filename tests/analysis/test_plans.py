"""Plans as users ask for them."""

import copy
import csv
import json
import math
import pickle
import re

import pytest
from helpers.definition import Definition
from helpers.plans import words
from helpers.random_tasks import random_task, seeds

import fiberscope
from fiberscope.analysis.background import background_of
from fiberscope.cli.main import main
from fiberscope.engines.analysis import Analysis
from fiberscope.util.clock import time_left

DIGITS = """
[concepts]
digit = { values = "0..5", count = 2 }
[labels]
odd = "sum(digit) % 2"
[data]
file = "train.csv"
[model]
heads = "shared"
"""
ROWS = [(0, 1), (2, 1), (0, 1), (2, 3), (4, 4), (3, 0), (1, 4)]


@pytest.fixture
def digits(write):
    write("train.csv", "image,digit[0],digit[1]\n" + "".join(f"{n}.png,{a},{b}\n" for n, (a, b) in enumerate(ROWS)))
    return write("task.toml", DIGITS)


def bits(count, heads):
    return fiberscope.Task({"x": {"values": "bool", "count": count}}, "xor(x)", heads=heads)


@pytest.mark.parametrize(
    ("task", "lever", "cost"),
    [
        ("addition_even_odd", "labels", 2),
        ("addition_even_odd", "data", 1),
        ("sum_parity", "labels", 5),
        ("derm7pt", "concepts", 6),
        ("kand_logic", "labels", 1),
        (bits(6, "permuted"), "labels", 4),
        (bits(30, "factorized"), "cells", 29),
        (bits(30, "joint"), "concepts", 29),
        (bits(30, "joint"), "labels", 2**30),
    ],
)
def test_known_minima(task, lever, cost):
    plan = fiberscope.plan(task, lever)
    assert (plan.cost, plan.optimal, plan.remaining.value) == (cost, True, 1)
    assert len(plan.actions) + plan.unlisted_actions == cost


def test_a_lever_that_cannot_do_it_shows_a_survivor():
    plan = fiberscope.plan("sum_parity", "data")
    assert (plan.possible, plan.cost, plan.optimal, plan.identifiable_on_support) == (False, None, False, False)
    assert fiberscope.check_map("sum_parity", plan.survivor.map).admissible
    assert "NO PLAN" in fiberscope.to_text(plan)
    with pytest.raises(fiberscope.TaskError, match="no plan"):
        _ = plan.repaired


def test_by_default_levers_cost_the_annotations_that_they_take():
    plan = fiberscope.plan("addition_even_odd")
    assert {lever: fix.cost for lever, fix in plan.levers.items()} == {
        "labels": 4, "cells": 2, "data": 3, "concepts": 16, "tasks": 16, "one_to_one": None, "heads": None,
    }  # fmt: skip
    assert (plan.priced_by, plan.cost, plan.concept_labels, plan.optimal) == ("annotations", 2, 2, True)


def test_with_levers_or_prices_each_action_costs_one():
    named = fiberscope.plan("addition_even_odd", ["labels", "data", "concepts"])
    assert (named.priced_by, named.cost, [action.lever for action in named.actions]) == ("actions", 1, ["data"])
    dear = fiberscope.plan("addition_even_odd", prices={"data": 9, "concepts": 9, "tasks": math.inf, "cells": 0.25})
    assert (dear.cost, dear.optimal, {action.lever for action in dear.actions}) == (0.5, True, {"cells"})
    assert dear.levers["labels"].cost == 2


def test_another_architecture_is_an_alternative_and_never_the_default_fix():
    for result in (fiberscope.plan("addition", heads="joint"), fiberscope.audit("addition", heads="joint")):
        fix = getattr(result, "fix", result)
        assert (fix.cost, {action.lever for action in fix.actions}) == (98, {"cells"})
        assert "factorized heads leave no shortcut, but only if each head really sees" in words(result)
    assert fiberscope.plan("addition", heads="joint", prices={"labels": 2}).actions[0].lever == "concepts"
    assert fiberscope.plan("addition", heads="joint", prices={"heads": 0.5}).actions[0].lever == "heads"


def test_a_concept_on_every_row_costs_every_row():
    rows = [(a, b) for a in range(2) for b in range(2)] * 50
    fix = fiberscope.audit(fiberscope.Task({"a": "bool", "b": "bool"}, "a ^ b", data=rows)).fix
    assert (fix.cost, fix.concept_labels, fix.optimal) == (4, 4, True)


def test_advice_names_its_examples(digits):
    plan = fiberscope.plan("sum_parity")
    states = [str(tuple(action.state.values())) for action in plan.levers["labels"].actions]
    assert plan.levers["labels"].summary == f"annotate 5 examples, with digit = {', '.join(states)}"
    for without_a_file in (fiberscope.plan("addition_half"), fiberscope.audit("addition_half")):
        assert "data row" not in words(without_a_file)
        assert "in an example with digit = (2, " in words(without_a_file)
    assert "1. Annotate data row 1, digit = (0, 1)." in words(fiberscope.plan(digits, "labels"))


def test_the_minimum_is_a_floor_and_leads_on():
    for result in (fiberscope.plan("addition_even_odd"), fiberscope.audit("addition_even_odd")):
        assert "a floor, for an ideal learner" in words(result)
        assert "fiberscope ground" in words(result)


@pytest.mark.parametrize("lever", ["labels", "cells", "data", "concepts"])
def test_the_chart_has_the_steps_that_are_listed(lever):
    plan = fiberscope.plan("addition_even_odd" if lever == "data" else "derm7pt", lever)
    counts = background_of(plan, 60).counts_by_annotations
    listed = re.findall(r"^  (\d+)\. ", fiberscope.to_text(plan), re.MULTILINE)
    assert max(counts) == len(listed) == int(listed[-1])
    assert [counts[done].is_one for done in sorted(counts)] == [False] * (len(counts) - 1) + [True]


def test_proposed_tasks_ask_as_little_as_they_can():
    plan = fiberscope.plan("addition_half", "tasks")
    assert ">=" in plan.actions[0].rule
    assert "must be known and right" in words(plan)
    assert fiberscope.count(plan.repaired).identifiable


def test_heads_state_their_bets():
    plan = fiberscope.plan("addition", "heads", heads="joint")
    left = {finding.heads: finding.remaining.value for finding in plan.architectures}
    assert left == {"permuted": 2, "factorized": 1, "shared": 1}
    assert all(finding.removes for finding in plan.architectures)
    assert [action.name for action in plan.actions] == ["factorized"]
    assert "really sees only its own concept" in words(plan)


@pytest.mark.parametrize("seed", seeds(36))
def test_the_first_step_of_a_budget_removes_most(seed):
    arguments = random_task(seed + 300, support="listed")
    arguments["data"] = arguments["data"][:8]
    definition = Definition(**arguments)
    if not definition.is_joint() and definition.candidates() > 5000:
        arguments["heads"] = "joint"

    def left(states):
        return Definition(**arguments | {"annotated_rows": [*arguments.get("annotated_rows", []), *states]}).solve()[0]

    plan = fiberscope.plan(fiberscope.Task(**arguments), budget=1)
    assert plan.remaining.value == min(left([state]) for state in definition.support)
    plan = fiberscope.plan(fiberscope.Task(**arguments), budget=3)
    states = [tuple(step.actions[0].state.values()) for step in plan.steps]
    assert [step.remaining.value for step in plan.steps] == [left(states[: n + 1]) for n in range(len(states))]
    assert plan.cost <= 3


def test_a_budget_that_is_enough_follows_the_minimum():
    plan = fiberscope.plan("sum_parity", budget=20)
    assert (plan.cost, plan.optimal, plan.remaining.value) == (5, True, 1)


def test_an_order_with_labels_that_buy_nothing(digits, write):
    order = [(0, 0)] * 3 + [(0, 1)] * 3 + [(1, 0), (1, 1), (1, 1)]
    plan = fiberscope.plan("xor", order=order)
    assert [step.remaining.value for step in plan.steps] == [8, 8, 8, 4, 4, 4, 2, 1, 1]
    assert [n for n, step in enumerate(plan.steps) if step.bought_nothing] == [1, 2, 4, 5, 8]
    assert (plan.cost, plan.optimal, plan.lower_bound) == (9, False, 4)
    by_file = fiberscope.plan(digits, order=write("order.csv", "data_row\n1\n3\n4\n"))
    assert by_file.steps == fiberscope.plan(digits, order=[1, 3, 4]).steps
    assert [step.bought_nothing for step in by_file.steps] == [False, True, False]


@pytest.mark.parametrize("lever", ["labels", "cells"])
@pytest.mark.parametrize("heads", ["shared", "joint"])
def test_a_filled_sheet_makes_the_task_identifiable(digits, tmp_path, write, lever, heads):
    sheet = tmp_path / "sheet.csv"
    assert main(["plan", digits, "--heads", heads, "--using", lever, "--sheet", str(sheet)]) == 0
    given_back = write("back.toml", DIGITS + '[supervision]\nfile = "sheet.csv"\n')
    assert fiberscope.count(given_back, heads=heads).identifiable_on_support is False
    lines = list(csv.DictReader(sheet.read_text().splitlines()))
    for line in lines:
        for name, value in zip(["digit[0]", "digit[1]"], ROWS[int(line["data_row"]) - 1], strict=True):
            line[name] = value if line["fill_in"] == "all" or name in line["fill_in"] else ""
    with sheet.open("w", newline="") as file:
        csv.writer(file).writerows([lines[0], *(line.values() for line in lines)])
    assert fiberscope.count(given_back, heads=heads).identifiable_on_support is True


def test_a_second_sheet_keeps_the_first(digits, tmp_path, write):
    write("first.csv", "data_row,digit[0],digit[1]\n4,2,\n,5,5\n")
    task = write("next.toml", DIGITS + '[supervision]\nfile = "first.csv"\n')
    fiberscope.plan(task, "labels").write_sheet(tmp_path / "first.csv", overwrite=True)
    assert [entry.state for entry in fiberscope.load(task).annotations] == [(2, 3), (5, 5)]


@pytest.mark.parametrize("lever", ["labels", "cells", "data", "concepts", "tasks"])
def test_the_repaired_task_file(lever, tmp_path, capsys):
    path = str(tmp_path / "repaired.toml")
    command = ["plan", "addition_even_odd", "--using", lever, "--write-task", path, "--json"]
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out)["remaining"]["value"] == "1"
    assert fiberscope.count(path).identifiable
    assert main(command) == 2
    assert "--force" in capsys.readouterr().err
    assert main([*command, "--force"]) == 0


def test_row_prices_and_unobserved_values(digits, write):
    plan = fiberscope.plan(digits, "labels", row_prices=write("prices.csv", "data_row;price\n1;inf\n7;50\n"))
    assert (plan.cost, [action.data_row for action in plan.actions]) == (3, [3, 4, 5])
    assert plan.unobserved_values == {"digit[0]": (5,), "digit[1]": (5,)}


def test_an_audit_gives_the_fix_and_the_command_for_the_details(capsys):
    assert main(["audit", "addition_even_odd", "--heads", "shared"]) == 0
    text = capsys.readouterr().out
    assert "The cheapest fix takes 2 annotations (proven minimal)" in text
    assert "With whole examples instead: annotate 2 examples, with digit = (" in text
    assert "  fiberscope plan addition_even_odd --heads shared\n" in text


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda plan: pickle.loads(pickle.dumps(plan))])
@pytest.mark.parametrize("lever", ["cells", "tasks"])
def test_a_copy_still_applies_and_writes_its_sheet(digits, tmp_path, duplicate, lever):
    plan = fiberscope.plan(digits, lever)
    twin = duplicate(plan)
    assert twin == plan
    assert (fiberscope.to_json(twin), fiberscope.to_text(twin)) == (fiberscope.to_json(plan), fiberscope.to_text(plan))
    assert fiberscope.count(twin.repaired).identifiable_on_support
    plan.write_sheet(tmp_path / "one.csv")
    twin.write_sheet(tmp_path / "other.csv")
    assert (tmp_path / "other.csv").read_text() == (tmp_path / "one.csv").read_text()
    assert (tmp_path / "other.csv").read_text().startswith("data_row,image,fill_in")


def test_a_sheet_has_the_format_that_its_name_says(digits, tmp_path, capsys):
    openpyxl = pytest.importorskip("openpyxl")
    sheet = tmp_path / "sheet.xlsx"
    assert main(["plan", digits, "--using", "labels", "--sheet", str(sheet)]) == 0
    book = openpyxl.load_workbook(sheet)
    for line in book.active.iter_rows(min_row=2):
        line[-2].value, line[-1].value = ROWS[line[0].value - 1]
    book.save(sheet)
    assert main(["count", digits, "--annotations", str(sheet), "--check", "--on-support"]) == 0
    assert main(["plan", digits, "--sheet", str(tmp_path / "sheet.ods")]) == 2
    assert "cannot write a table as .ods" in capsys.readouterr().err


def test_counts_get_more_time_under_a_longer_limit(monkeypatch):
    given, count = [], Analysis.count
    monkeypatch.setattr(Analysis, "count", lambda analysis: (given.append(time_left()), count(analysis)))
    fiberscope.plan("sum_parity", budget=2, time_limit=6000)
    assert min(given) > 20


def test_running_out_of_time_proves_nothing():
    plan = fiberscope.plan("kand_logic", "labels", heads="permuted", time_limit=1e-6)
    assert (plan.cost, plan.optimal, plan.possible, plan.identifiable_on_support) == (None, False, None, None)
    assert "UNDECIDED" in fiberscope.to_text(plan)
    assert plan.stop.cause == "time"


def test_a_size_limit_is_not_blamed_on_the_time():
    plan = fiberscope.plan(bits(30, "joint"), "cells")
    assert (plan.possible, plan.lower_bound, plan.stop.cause) == (None, 2**30, "size")
    assert "too many to list" in words(plan)
    assert "time limit" not in words(plan)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--using", "lables"], "Did you mean 'labels'"),
        (["--price", "labels=-1"], "the price of labels: expected a number that is not negative"),
        (["--price", "labels=nan"], "not negative"),
        (["--price", "labels"], "NAME=PRICE"),
        (["--price", "digits=2"], "Did you mean 'digit'"),
        (["--price", "row:99=2"], "lists 7 rows"),
        (["--candidate", "big = digit[0] >"], "the candidate big: cannot read"),
        (["--candidate", "1 / digit[0]"], "undefined on the observed state"),
        (["--candidate", "sum = digit[0]"], "has this name"),
        (["--candidate", "digit[0]", "--using", "labels"], "lever tasks"),
        (["--budget", "-1"], "budget"),
        (["--cover", "0"], "whole number of times"),
        (["--cover", "2", "--using", "data"], "only lever is labels"),
        (["--sheet", "no/such/folder.csv"], "cannot write"),
    ],
)
def test_bad_input(options, message, capsys):
    assert main(["plan", "addition_half", *options]) == 2
    assert message in capsys.readouterr().err

"""The reports of count, audit, group and shortcuts: their order, their words, and the causes that they give."""

import copy
import json
import pickle
import re

import pytest

import fiberscope
from fiberscope.util.errors import TooLarge


def flat(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("verb", [fiberscope.count, fiberscope.audit, fiberscope.list_shortcuts, fiberscope.group])
def test_a_report_answers_in_order_and_in_plain_words(verb):
    text = str(verb("sum_parity"))
    places = [text.index(f"\n{title}\n") for title in ("Example", "What to do next", "What this assumes")]
    assert places == sorted(places)
    assert not re.search(r"(?i)admissible|\bcells?\b|\bsupport\b|\bstates?\b|\bmaps?\b", text)


def test_an_audit_leads_to_ground():
    assert "fiberscope ground" in flat(fiberscope.audit("addition_half"))


def test_a_pass_gives_its_conditions_beside_it():
    verdict = " ".join(str(fiberscope.count("addition")).split("\n\n")[1].split())
    assert "only if each head really sees only its own concept" in verdict
    assert "training sees every combination" in verdict


@pytest.mark.parametrize("verb", [fiberscope.count, fiberscope.audit, fiberscope.group])
def test_time_is_blamed_when_it_ran_out(verb):
    text = flat(verb("addition", time_limit=1e-9))
    assert "UNDECIDED" in text
    assert "raise the time limit" in text


@pytest.mark.parametrize("verb", [fiberscope.count, fiberscope.audit])
def test_time_is_not_blamed_for_a_size(verb, monkeypatch):
    def refuse(_):
        raise TooLarge("the table would not fit", "use fewer values")

    monkeypatch.setattr("fiberscope.engines.joint.engine.JointEngine.count", refuse)
    result = verb("xor")
    assert "The count stopped because the table would not fit. To get further, use fewer values." in flat(result)
    assert "time limit" not in flat(result)
    assert json.loads(fiberscope.to_json(result))["stops"][0]["cause"] == "size"


def two_tasks():
    bits = {"a": bool, "b": bool, "c": bool}
    first = fiberscope.Task(bits, "both", define={"both": "a and b"}, heads="permuted")
    second = fiberscope.Task(bits, "both", define={"both": "a + b + c"}, heads="permuted")
    return first, second


def mislabelled():
    rows = [{"a": 0, "b": 1, "y": 1}, {"a": 1, "b": 1, "y": 0}, {"a": 0, "b": 0, "y": 0}]
    return fiberscope.Task({"a": bool, "b": bool}, "a + b", data=rows)


@pytest.mark.parametrize(
    "make",
    [
        lambda: fiberscope.count(mislabelled()),
        lambda: fiberscope.audit(mislabelled()),
        lambda: fiberscope.audit(fiberscope.load("xor", label_layer="learned")),
        lambda: fiberscope.group(*two_tasks()),
        lambda: fiberscope.list_shortcuts("addition_half"),
        lambda: fiberscope.check_map("addition_half", "digit: 2<->3"),
    ],
)
def test_a_copy_says_the_same(make):
    result = make()
    for duplicate in (copy.deepcopy(result), pickle.loads(pickle.dumps(result))):
        assert (str(duplicate), fiberscope.to_json(duplicate)) == (str(result), fiberscope.to_json(result))


def test_a_copy_of_a_group_of_two_tasks_keeps_the_rules_of_both():
    first, second = two_tasks()
    group = pickle.loads(pickle.dumps(fiberscope.group(first) & fiberscope.group(second)))
    assert "a<->b" in group
    assert "c: 0<->1" not in group
    assert set(group.elements()) == {fiberscope.Map(first), fiberscope.Map(first, "a<->b")}

import json

import pytest

from fiberscope.cli.main import main


@pytest.fixture
def run(capsys):
    def run_command(*arguments):
        status = main(arguments)
        return status, capsys.readouterr().out

    return run_command


def test_json_contract(run):
    status, out = run("count", "xor", "--json")
    answer = json.loads(out)
    sixteen = {"exact": True, "value": "16", "log2": 4.0, "lower_log2": 4.0, "upper_log2": 4.0, "expression": "2^4"}
    assert status == 0
    assert (answer["schema"], answer["heads"]) == (1, "joint")
    assert answer["admissible"] == answer["admissible_on_support"] == sixteen
    assert answer["identifiable"] is answer["identifiable_on_support"] is False


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["addition"], 0),
        (["addition", "--heads", "joint"], 1),
        (["addition", "--time-limit", "1e-9"], 3),
        (["additon"], 2),
        (["addition", "--time-limit", "0"], 2),
    ],
)
@pytest.mark.parametrize("verb", ["count", "audit"])
def test_check(verb, arguments, status, run):
    assert run(verb, *arguments, "--check")[0] == status


def test_an_internal_error_has_a_status_of_its_own(run, monkeypatch):
    monkeypatch.setattr("fiberscope.engines.joint.engine.JointEngine.count", lambda self: 1 / 0)
    assert run("count", "xor", "--check") == (70, "")


def test_a_false_witness_is_never_shown(run, monkeypatch):
    monkeypatch.setattr("fiberscope.engines.per_head.search.checker.Checker.broken", lambda *_, **__: [])
    assert run("count", "addition_half") == (70, "")


def test_data_replaces_the_support_and_disagreements_lead(run, write):
    rows = write("rows.csv", "digit[0],digit[1],sum\n0,0,0\n0,1,1\n1,1,3\n")
    text = run("audit", "addition", "--data", rows)[1]
    assert text.split("\n\n")[1].startswith("THE RULES DISAGREE with the recorded labels on 1 of 3 rows")
    assert "NOT IDENTIFIABLE beyond the data" in text
    assert "digit[0..1]: always read correctly: 0, 1; never seen in training: 2..9" in text


def test_the_text_of_an_audit(run):
    text = run("audit", "addition_half")[1]
    assert "3, the intended one and 2 shortcuts." in text
    assert "digit = (2, 3) is read as digit = (3, 2)" in text
    assert "Outside the training data it gives wrong labels" in text
    assert "no label uses it" in run("audit", "cle4evr")[1]
    assert (
        "follow_traffic, road_clear, green_light: can trade places" in run("audit", "bdd_oia", "--heads", "permuted")[1]
    )


def test_text_cannot_steer_the_terminal(run, write):
    task = 'name = "a\\u001b[2Jb"\n[concepts]\nc = ["\\u001b]0;x\\u0007", "y"]\n[labels]\n"\\u001b" = "0"'
    text = run("audit", write("task.toml", task))[1]
    assert text.startswith("a\\x1b[2Jb")
    assert text.replace("\n", "").isprintable()


def test_a_built_in_task_is_an_ordinary_file(run, write):
    names = [line.split()[0] for line in run("tasks")[1].splitlines()]
    assert names == list(json.loads(run("tasks", "--json")[1])["tasks"])
    assert "addition_half" in names
    copy = write("copy.toml", run("tasks", "addition_half")[1])
    assert run("count", copy) == run("count", "addition_half")

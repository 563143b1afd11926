"""`compare_runs`, on planted maps."""

import json
import random

import numpy as np
import pytest
from helpers.definition import Definition
from helpers.planted import predictions, random_tables
from helpers.random_tasks import random_task, seeds

import fiberscope
from fiberscope import Task, TaskError, compare_runs
from fiberscope.cli.main import main

XOR = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (30, 1))


@pytest.mark.parametrize("seed", seeds(72))
def test_runs_that_differ_are_exposed_and_the_rows_tell_them_apart(seed):
    arguments, rng = random_task(seed), random.Random(seed)
    definition = Definition(**arguments)
    maps = [random_tables(definition, rng, admissible=True) for _ in range(3)]
    maps = maps[:1] * 3 if seed % 4 == 0 else maps
    runs = [predictions(definition, read, 60, 0.01, f"{seed} {number}") for number, read in enumerate(maps)]
    result = compare_runs(Task(**arguments), *(predicted for _, predicted in runs))
    annotated = [runs[0][0][entry.row - 1] for entry in result.annotate]
    assert result.verdict == ("undetermined" if maps[0] == maps[1] == maps[2] else "shortcut")
    for pair in result.pairs:
        one, other = (maps[number - 1] for number in pair.runs)
        assert bool(pair.disputed_rows) == (one != other) == any(one[state] != other[state] for state in annotated)


def test_the_rows_are_as_few_as_can_be():
    true = np.repeat(np.arange(4), [40, 30, 20, 20])[:, None]
    runs = [np.array(table)[true] for table in ([0, 1, 2, 3], [1, 1, 2, 0], [0, 0, 2, 1])]
    result = compare_runs(Task({"a": "0..3"}, "0"), *runs)
    assert [entry.row for entry in result.annotate] == [91]  # the commoner states would take two
    assert [(pair.label_agreement, pair.disputed_rows) for pair in result.pairs] == [(1, 60), (1, 50), (1, 90)]


def test_agreement_and_chance_show_nothing():
    assert "certifies nothing" in compare_runs("xor", 1 - XOR, 1 - XOR).reason
    result = compare_runs("xor", *np.random.default_rng(0).integers(2, size=(2, 4000, 2)))
    assert (result.verdict, result.annotate) == ("undetermined", ())
    assert compare_runs("xor", 1 - XOR, 1 - XOR, states=XOR).verdict == "shortcut"
    assert compare_runs("xor", XOR, XOR, states=XOR).verdict == "intended"


def test_runs_must_have_the_same_rows():
    with pytest.raises(TaskError, match="run 2: it has 4 rows, but run 1 has 120"):
        compare_runs("xor", XOR, XOR[:4])
    with pytest.raises(TaskError, match="run 2: row 1 has other true values"):
        compare_runs("xor", {"x": XOR, "pred_x": XOR}, {"x": 1 - XOR, "pred_x": XOR})
    with pytest.raises(TaskError, match="at least two runs"):
        compare_runs("xor", [XOR, XOR])


def test_the_command_compares_several_files(tmp_path, capsys):
    paths = [str(tmp_path / f"{name}.npz") for name in "ab"]
    np.savez(paths[0], predictions=XOR)
    np.savez(paths[1], pred_x=XOR[:, ::-1])
    assert main(["diagnose", "xor", *paths, "--json", "--check"]) == 1
    answer = json.loads(capsys.readouterr().out)
    assert (answer["verdict"], answer["concept_accuracy"]) == ("shortcut", None)
    assert [entry["row"] for entry in answer["annotate"]] == [2]
    assert answer["names"] == paths
    text = " ".join(fiberscope.to_text(compare_runs("xor", *paths)).split())
    assert f"Row 2 is read as x = (0, 1) by {paths[0]}; as x = (1, 0) by {paths[1]}." in text


def test_a_learned_layer_needs_the_runs_own_labels():
    task, labels = Task({"x": {"values": "bool", "count": 2}}, "xor(x)", label_layer="learned"), XOR.sum(axis=1) % 2
    assert compare_runs(task, XOR, 1 - XOR).verdict == "undetermined"
    result = compare_runs(task, {"pred_x": XOR, "pred_y": labels}, {"pred_x": 1 - XOR, "pred_y": labels})
    assert (result.verdict, result.pairs[0].label_agreement) == ("shortcut", 1)

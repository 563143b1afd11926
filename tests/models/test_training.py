"""The PyTorch extra: the loss against the plain sum, the networks against their architecture, and real training."""

import json
import math
import multiprocessing
import random
import runpy
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers.definition import Definition
from helpers.plain_likelihood import joint_of, plain_sum, setting
from helpers.planted import is_expressible
from helpers.random_tasks import random_task, seeds

import fiberscope
from fiberscope import Task, TaskError
from fiberscope.training import LabelLoss, default_network, sweep

STATES = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (30, 1))
POINTS = (2 * STATES - 1) * np.random.default_rng(0).uniform(0.5, 2, STATES.shape)


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.mark.parametrize("seed", seeds(30))
def test_the_loss_with_partial_concept_labels(seed):
    (task, definition, columns, states, labels), rng = setting(seed, scale=2), random.Random(seed)
    known = [
        [d.index(v) if rng.random() < 0.5 else -1 for d, v in zip(definition.domains, s, strict=True)] for s in states
    ]
    joint = joint_of(definition, columns)
    extra = [
        sum(math.log(columns[c][row, v].item()) for c, v in enumerate(own) if v >= 0) for row, own in enumerate(known)
    ]
    expected = -plain_sum(definition, joint, labels) - 0.5 * torch.tensor(extra, dtype=torch.float64)
    for given in (columns, joint):
        logits = [column.log() + 3 for column in given] if given is columns else given.log() - 2
        for holds, outputs in (("probabilities", given), ("logits", logits)):
            loss = LabelLoss(task, holds=holds, concept_weight=0.5, reduction="none")
            torch.testing.assert_close(loss(outputs, labels, known), expected)
    torch.testing.assert_close(LabelLoss(task)(joint.log(), labels), -plain_sum(definition, joint, labels).mean())


def logits_by_state(definition, task, seed):
    inputs = torch.nn.functional.one_hot(torch.tensor(definition.states), 4).float()
    torch.manual_seed(seed)
    outputs = default_network(task, inputs.shape[1:])(inputs)
    assert [output.shape[1] for output in outputs] == list(map(len, definition.domains))
    logits = [[tuple(np.round(row, 4)) for row in output.tolist()] for output in outputs]
    return dict(zip(definition.states, zip(*logits, strict=True), strict=True))


@pytest.mark.parametrize("seed", seeds(36))
def test_default_networks_have_the_declared_architecture(seed):
    arguments = random_task(seed, support="full")
    definition = Definition(**arguments)
    assert is_expressible(definition, logits_by_state(definition, Task(**arguments), seed))


def test_default_networks_are_no_narrower_than_declared():
    arguments = {"concepts": {name: {"values": [0, 1], "count": 2} for name in "ab"}, "labels": {"y": "0"}}
    for narrow, wide in [*pairwise(["shared", "factorized", "permuted", "joint"]), ("shared", "objects")]:
        definition, task = Definition(**arguments, heads=narrow), Task(**arguments, heads=wide)
        assert not all(is_expressible(definition, logits_by_state(definition, task, seed)) for seed in range(3))
    per_object = default_network(Task(**arguments), (2, 5, 5), heads="objects")
    assert len(per_object(torch.zeros(3, 2, 5, 5))) == 4


def test_training_finds_shortcuts_and_concept_labels_remove_them(capsys):
    result = sweep("xor", POINTS, STATES, seeds=4, steps=100)
    assert result.outcomes["shortcut"] + result.outcomes["intended"] == 4 > result.outcomes["intended"]
    assert all(fiberscope.check_map("xor", run.diagnosis.map).admissible for run in result.runs)
    assert capsys.readouterr().err == ""  # progress is for a terminal
    assert json.loads(fiberscope.to_json(result))["outcomes"] == result.outcomes
    options = {"seeds": 2, "steps": 150, "progress": False}
    assert sweep("xor", POINTS, STATES, annotated=np.arange(120) < 12, **options).outcomes["intended"] == 2
    supervised = Task({"a": bool, "b": bool}, "a != b", annotated_rows=[[0, 1]], heads="factorized")
    assert sweep(supervised, POINTS, STATES, **options).outcomes["intended"] == 2


def test_executors_give_the_same_runs():
    options = {"seeds": [5, 2], "steps": 5, "heads": "permuted", "progress": False}
    expected = sweep("xor", POINTS, STATES, **options)
    for executor in (ThreadPoolExecutor(2), ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))):
        with executor:
            result = sweep("xor", POINTS, STATES, executor=executor, **options)
        assert [run.seed for run in result.runs] == [5, 2]
        assert [run.loss for run in result.runs] == pytest.approx([run.loss for run in expected.runs])


def test_runs_that_do_not_converge_are_reported_as_such():
    def diverging():
        model = torch.nn.Linear(2, 4)
        torch.nn.init.constant_(model.weight, math.nan)
        return model

    seen = []
    for factory in (lambda: torch.nn.Linear(2, 2), diverging):
        result = sweep("xor", abs(POINTS), STATES, factory=factory, seeds=1, steps=20, progress=seen.append)
        assert result.outcomes["not_converged"] == 1
        assert "NOT CONVERGED" in fiberscope.to_text(result)
    assert [run.diagnosis is None for run in seen] == [False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": POINTS[:5]}, "one for each of the 120 states"),
        ({"inputs": POINTS * math.nan}, "NaN"),
        ({"inputs": POINTS.astype(str)}, "tensor of numbers"),
        ({"inputs": np.ones((120, 3)), "heads": "shared"}, "an entry for each of the 2 concepts"),
        ({"annotated": [1, 2]}, "annotated: expected True or False"),
        ({"seeds": [1, 1]}, "different whole numbers"),
        ({"factory": lambda: None}, "factory"),
        ({"loss": 3}, "loss: expected a function"),
        ({"inputs": {"x": POINTS}}, "give a factory"),
        ({"factory": lambda: torch.nn.Linear(2, 3)}, r"shape \(64, 3\)"),
    ],
)
def test_bad_sweeps(options, message):
    with pytest.raises(TaskError, match=message):
        sweep("xor", **{"inputs": POINTS, "states": STATES, **options})


def test_bad_concept_labels():
    for concepts, message in (([[0, 2]], r"x\[1\]: the class index must be below 2"), ([[0.0, 1.0]], "class indices")):
        with pytest.raises(TaskError, match=message):
            LabelLoss("xor")(torch.zeros(1, 2), [0], concepts)


def test_without_torch_the_error_names_the_install_command():
    code = "import sys; sys.modules['torch'] = None; import fiberscope.training"
    assert (
        'pip install ".[torch]"' in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


@pytest.mark.parametrize("name", ["xor", "digits", "uncertainty"])
def test_the_experiments_run(name, tmp_path, monkeypatch, capsys):
    folder = Path(__file__).parents[2] / "experiments"
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "argv", [name, "--seeds", "1", "--steps", "2", "--plots", str(tmp_path)])
    runpy.run_path(str(folder / f"{name}.py"), run_name="__main__")
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert capsys.readouterr().out.count("\n|") > 3

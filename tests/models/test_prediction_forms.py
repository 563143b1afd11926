"""The forms in which predictions and the truth arrive, and tasks with known inputs or sequences."""

import json

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import torch
from helpers.bottlenecks import faults, words
from torch_concepts import Annotations
from torch_concepts.tensor import AnnotatedTensor

import fiberscope
from fiberscope import Task, TaskError, diagnose, realign
from fiberscope.cli.main import main

MIXED = Task({"a": bool, "b": "0..2", "c": bool}, {"y": "a + b + c"}, label_layer="learned")
TRUE = np.tile(list(np.ndindex(2, 3, 2)), (10, 1))
A, B, C = 2 - 4.0 * TRUE[:, :1], 4 * np.eye(3)[TRUE[:, 1]], 4.0 * TRUE[:, 2:] - 2  # a is negated


@pytest.mark.parametrize(
    "logits",
    [
        np.hstack([A, B, C]),
        torch.tensor(np.hstack([A, B, C]), requires_grad=True),
        np.hstack([-A / 2, A / 2, B, -C / 2, C / 2]),
        [A, B, C[:, 0]],
        {"c": torch.tensor(C), "a": torch.tensor(A), "b": torch.tensor(B)},
    ],
)
def test_logits_side_by_side_and_in_columns(logits):
    assert faults(diagnose(MIXED, logits, TRUE, holds="logits")) == {"a": ("relabelled", None)}
    corrected = realign(MIXED, logits, TRUE, holds="logits").correct(logits, holds="logits")
    assert diagnose(MIXED, corrected, TRUE, holds="logits").verdict == "intended"
    assert type(corrected) is type(logits)
    assert getattr(corrected, "shape", None) == getattr(logits, "shape", None)


def test_the_annotated_tensor_of_pyc_is_read_by_name():
    names = Annotations(labels=["c", "y", "a", "b"], cardinalities=[1, 2, 1, 3])
    logits = AnnotatedTensor(torch.tensor(np.hstack([C, A, A, A, B]), requires_grad=True), names)
    for given in (logits, logits[["a", "b", "c"]]):
        assert faults(diagnose(MIXED, given, TRUE, holds="logits")) == {"a": ("relabelled", None)}


def test_every_file_gives_one_diagnosis(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fiberscope.save(MIXED, "task.toml")
    logits, labels = np.hstack([A, B, C]).astype(np.float32), TRUE.sum(axis=1)
    own = np.eye(5, dtype=np.float32)[labels]
    truth = pd.DataFrame(TRUE, columns=["a", "b", "c"]).assign(y=labels, pred_y=labels)
    truth[["c", "pred_y", "y", "b", "a"]].to_csv("truth.csv", index=False)
    scores = pd.DataFrame(logits, columns=["a", "b=0", "b=1", "b=2", "c"])
    scores.to_csv("plain.csv", index=False)
    truth.join(scores.add_prefix("pred_")).to_parquet("both.parquet")
    torch.save(torch.tensor(logits), "logits.pt")
    torch.save(
        {"predictions": torch.tensor(logits), "states": torch.tensor(TRUE), "pred_y": torch.tensor(own)}, "all.pt"
    )
    safetensors.numpy.save_file({"logits": logits}, "logits.safetensors")
    np.savez("truth.npz", states=TRUE, pred_y=own, seed=3)
    np.savez(
        "named.npz", pred_a=A, pred_b=B, pred_c=C, pred_y=labels[:, None], a=TRUE[:, :1], b=TRUE[:, 1], c=TRUE[:, 2]
    )
    answers = []
    for files in (
        ["both.parquet"],
        ["all.pt"],
        ["named.npz"],
        ["plain.csv", "--true", "truth.csv"],
        ["logits.pt", "--true", "truth.csv"],
        ["logits.safetensors", "--true", "truth.npz"],
    ):
        assert main(["diagnose", "task.toml", *files, "--holds", "logits", "--json"]) == 0
        answer = json.loads(capsys.readouterr().out)
        assert (answer["file"], answer["verdict"], answer["label_accuracy"]) == (files[0], "shortcut", 1)
        answers.append([answer[key] for key in ("map", "cells", "macro_f1", "labels", "output_matrix")])
    assert all(answer == answers[0] for answer in answers)


def test_a_yes_or_no_label_as_one_score():
    true = np.tile(list(np.ndindex(2, 2)), (10, 1))
    columns = {"x": true, "pred_x": 4.0 * true - 2, "pred_parity": 3.0 * (true[:, 0] ^ true[:, 1]) - 1.5}
    assert diagnose("xor", columns, holds="logits").label_accuracy == 1


@pytest.mark.parametrize("heads", ["joint", "shared", "factorized", "permuted"])
def test_a_known_input_is_not_predicted(heads):
    concepts = {"asked": {"values": "0..2", "known": True}, "d": {"values": "0..2", "count": 2}}
    task, true = Task(concepts, "(sum(d) + asked) % 2", heads=heads), np.tile(list(np.ndindex(3, 3, 3)), (8, 1))
    assert diagnose(task, true[:, 1:], true).verdict == diagnose(task, true, true).verdict == "intended"
    read = 2 - true[:, 1:]
    for outputs, holds in ((read, "values"), (3 * np.eye(3)[read], "logits")):
        result = diagnose(task, outputs, true, holds=holds)
        assert (result.verdict, list(result.concepts), result.label_accuracy) == ("shortcut", ["d[0]", "d[1]"], 1)
        assert result.concept_accuracy == pytest.approx(1 / 3)
        assert "each of d[0..1] swaps 0 and 2" in words(result)
    assert np.array_equal(realign(task, read, true).correct(read), true[:, 1:])
    assert diagnose(task, np.minimum(true[:, 1:], 1), true).verdict == "not_optimal"
    with pytest.raises(TaskError, match="known input asked is not given"):
        diagnose(task, read)


@pytest.mark.parametrize(
    ("count", "heads"), [("1..3", "shared"), ("1..3", "joint"), ("1..3", "factorized"), ("1..", "shared")]
)
def test_padding_is_not_scored(count, heads):
    odd = {"automaton": {"start": 0, "accept": [1], "next": [[0, 1, 0], [1, 0, 1]]}, "over": "step"}
    task = Task({"step": {"values": "0..2", "count": count}}, {"odd": odd}, heads=heads)
    true = [list(trace) for length in (1, 2, 3) for trace in np.ndindex(*[3] * length)] * 8
    read = [[2 - value for value in trace] for trace in true]
    padded = 3 * np.eye(3)[[trace + [1] * (3 - len(trace)) for trace in read]]
    assert diagnose(task, true, true).verdict == "intended"
    for outputs, holds in ((read, "values"), (padded, "logits")):
        result = diagnose(task, outputs, true, holds=holds)
        assert (result.verdict, result.label_accuracy, result.concept_accuracy) == ("shortcut", 1, pytest.approx(1 / 3))
        assert [(own.rows, own.values) for own in result.concepts.values()] == [(n, (0, 1, 2)) for n in (312, 288, 216)]
        assert "None" not in fiberscope.to_text(result)
    fix = realign(task, read, true)
    assert fix.correct([[0], [2, 1]]).tolist() == [[2, None], [0, 1]]
    assert diagnose(task, fix.correct(padded, holds="logits"), true, holds="logits").verdict == "intended"
    assert fiberscope.compare_runs(task, read, true).verdict == "shortcut"
    assert fiberscope.uncertainty(task, read, states=true, limit=3).overconfident
    with pytest.raises(TaskError, match=r"row 1, column step\[1\]: the prediction is empty"):
        diagnose(task, [[0]], [[0, 1]])


def test_examples_longer_than_any_that_the_audit_needs():
    task = Task(
        {"step": {"values": ["key", "door"], "count": "1.."}}, {"y": {"ltlf": "F key", "over": "step"}}, heads="shared"
    )
    true = np.random.default_rng(0).choice(["key", "door"], size=(20, 40)).tolist()
    result = diagnose(task, true, true)
    assert (result.verdict, len(result.concepts)) == ("intended", 40)

"""Leakage, the matrix of outputs by concepts, and interventions."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers.bottlenecks import CLASSES, NAMES, class_table, noisy, rows_of, words
from helpers.random_tasks import seeds
from sklearn.metrics import mutual_info_score

import fiberscope
from fiberscope import Task, TaskError, diagnose


def scored(values, doubt):
    return np.where(values == 1, 0.97 - doubt, 0.03 + doubt)


@pytest.mark.parametrize("seed", seeds(6))
def test_honest_scores_do_not_leak(seed):
    task, _, true = rows_of([3, 10, 100][seed % 3])
    rng = np.random.default_rng(seed)
    logits = 4 * true - 2 + rng.normal(size=true.shape) * rng.uniform(0.3, 2, true.shape[1])
    leakage = diagnose(task, logits, true, holds="logits").leakage
    assert (leakage.found, leakage.pairs) == (False, ())
    assert diagnose(task, true, true).leakage.found is None


def test_scores_that_carry_the_class():
    task, kinds, true = rows_of(100)
    doubt = 0.4 * np.random.default_rng(0).random(true.shape)
    doubt[:, 0] = 0.1 * (kinds // 10)
    scores = scored(true, doubt)
    result = diagnose(task, scores, true, holds="probabilities")
    assert (result.verdict, result.leakage.leaking) == ("intended", ("a0",))
    excess = mutual_info_score(scores[:, 0].astype(str), kinds) - mutual_info_score(true[:, 0], kinds)
    assert result.leakage.by_concept["a0"] == pytest.approx(excess / np.log(40), abs=0.02)
    assert "LEAKAGE: the scores of a0" in words(result)
    assert "Trust the concepts" not in words(result)


def test_scores_that_carry_another_concept():
    rng = np.random.default_rng(0)
    true = rng.integers(2, size=(3000, 3))
    doubt = 0.1 * rng.random(true.shape) + 0.3 * np.outer(true[:, 1], [1, 0, 0])
    task = Task({"a": bool, "b": bool, "c": bool}, "c")
    leakage = diagnose(task, scored(true, doubt), true, holds="probabilities").leakage
    assert (leakage.found, [(pair.output, pair.concept) for pair in leakage.pairs]) == (False, [("a", "b")])
    assert leakage.between_concepts == pytest.approx(1 / 6, abs=0.03)


def test_a_runner_up_that_carries_the_label():
    rng = np.random.default_rng(0)
    true = rng.integers(4, size=(2000, 2))
    logits = 5 * np.eye(4)[true]
    logits[np.arange(2000), 0, (true[:, 0] + 1 + true[:, 1] % 2) % 4] = 2  # the confidence is the same on every row
    assert diagnose(Task({"a": "0..3", "b": "0..3"}, "b % 2"), logits, true, holds="logits").leakage.leaking == ("a",)


def test_the_output_matrix_agrees_with_scikit_learn():
    task, _, true = rows_of(10)
    read = noisy(np.roll(true, 1, axis=1), 0.05)
    result = diagnose(task, read, true)
    for output, concept in [(1, 0), (0, 1), (5, 4), (9, 20)]:
        share = mutual_info_score(read[:, output], true[:, concept]) / mutual_info_score(*[true[:, concept]] * 2)
        assert result.output_matrix.shares[output][concept] == pytest.approx(share, abs=1e-3)
    assert result.output_matrix.concepts == tuple(NAMES)
    assert ">a4<" in fiberscope.plots(result)["outputs by concepts"].svg.replace("<title>a4</title>", "")


def nearest_class(probabilities):
    distances = abs(np.asarray(probabilities)[:, None] - class_table()[1]).sum(axis=2)
    return np.array(CLASSES)[distances.argmin(axis=1)]


def test_interventions_on_an_honest_layer():
    task, kinds, true = rows_of(10)
    read = noisy(true, 0.3)
    right = (nearest_class(read) == np.array(CLASSES)[kinds]).mean()
    for outputs, holds, layer in [
        (read, "values", nearest_class),
        (0.1 + 0.8 * read, "probabilities", lambda p: nearest_class(p > 0.5)),
        (torch.tensor(4.0 * read - 2), "logits", lambda logits: nearest_class(logits.sigmoid().round())),
    ]:
        result = diagnose(task, outputs, true, holds=holds, predictor=layer)
        curve = [step.label_accuracy for step in result.interventions]
        assert result.label_accuracy == curve[0] == pytest.approx(right)
        assert curve[0] < curve[5] < curve[-1] == 1
        assert [step.corrected for step in result.interventions] == list(range(0, 31, 3))


def test_interventions_expose_a_layer_that_reads_the_leak():
    true = np.tile(list(np.ndindex(2, 2)), (50, 1))
    scores = scored(true, 0.3 * (true[:, :1] ^ true[:, 1:]))
    result = diagnose("xor", scores, true, holds="probabilities", predictor=lambda p: abs(p - 0.5).min(axis=1) < 0.3)
    assert (result.interventions[0].label_accuracy, result.interventions[-1].label_accuracy) == (1, 0.5)
    assert "CORRECTIONS HURT" in words(result)


def test_a_module_that_gives_scores():
    layer = torch.nn.Linear(2, 3)
    layer.weight.data, layer.bias.data = torch.tensor([[0.0, 0], [2, 2], [4, 4]]), torch.tensor([0.0, -1, -4])
    true = np.tile(list(np.ndindex(2, 2)), (20, 1))
    task = Task({"a": bool, "b": bool}, "a + b + 1", label_layer="learned")
    result = diagnose(task, true * [0.0, 1.0], true, holds="probabilities", predictor=layer)
    assert (result.interventions[0].label_accuracy, result.interventions[-1].label_accuracy) == (0.5, 1)
    with pytest.raises(TaskError, match="predictor: expected a label for each of 80 rows, got 1"):
        diagnose(task, true, true, predictor=lambda _: [1])
    with pytest.raises(TaskError, match="order of its 40 scores is not known"):
        diagnose(class_table()[0], class_table()[1], class_table()[1], predictor=lambda _: np.eye(40))


def test_the_experiment_runs(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["bottlenecks.py", "--seeds", "1", "--steps", "2"])
    runpy.run_path(str(Path(__file__).parents[2] / "experiments" / "bottlenecks.py"), run_name="__main__")
    assert capsys.readouterr().out.count("| PyC | ") == 3


def test_one_row_for_each_class_shows_nothing_about_leakage():
    task, _, true = rows_of(1)
    assert diagnose(task, scored(true, 0.1), true, holds="probabilities").leakage.found is None

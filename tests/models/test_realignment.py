"""`realign` and `uncertainty`, against the list of every admissible map."""

import itertools
import json
import math
import random
from collections import Counter

import numpy as np
import pytest
import torch
from helpers.definition import Definition
from helpers.random_tasks import random_separating_task, random_task, seeds
from sklearn.metrics import roc_auc_score

import fiberscope
from fiberscope import Task, TaskError, realign, uncertainty
from fiberscope.cli.main import main

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
HALF = np.array([[0, 0], [0, 1], [1, 0], [2, 3], [3, 2], [2, 4], [4, 2]])


def small_task(seed):
    """A task and all its maps, as (wiring, table)."""
    for attempt in itertools.count(seed, 7 * 18 * 100):
        arguments = random_task(attempt) if seed % 7 else random_separating_task(attempt // 7)
        definition = Definition(**arguments)
        if len(maps := list(itertools.islice(definition.maps(), 301))) <= 300:
            return Task(**arguments), definition, maps
    raise AssertionError


@pytest.mark.parametrize("seed", seeds(150))
def test_realignment_says_what_the_consistent_maps_share(seed):
    (task, definition, maps), rng = small_task(seed), random.Random(seed)
    wiring, table = rng.choice(maps)
    read = {state: definition.read(state, wiring, table) for state in definition.support}
    shown = rng.sample(definition.support, rng.choice([1, min(2, len(read)), len(read)]))
    result = realign(task, [read[state] for state in shown], shown)
    consistent = [one for one in maps if all(definition.read(state, *one) == read[state] for state in shown)]
    assert result.identified == (len(consistent) == 1)
    assert (result.rejected_rows, result.assumes_optimal) == (0, True)
    if all(other == wiring for other, _ in consistent):
        open_cells = {cell for cell in table if any(other[cell] != table[cell] for _, other in consistent)}
        assert sorted(cell.values for cell in result.open_cells) == sorted(values for _, values in open_cells)
    if result.identified:
        merged = Counter((head, image) for (head, _), image in table.items())
        assert sorted(len(merge.values) for merge in result.lost) == sorted(n for n in merged.values() if n > 1)
        assert result.invertible == (not result.lost)
        assert {state: result.map(state) for state in read} == read
    if result.invertible:
        assert list(map(tuple, result.correct(list(read.values())).tolist())) == list(read)
    assert fiberscope.to_text(result).count("NOT IDENTIFIED") == (not result.identified)


def test_scores_are_corrected_in_the_shape_given():
    result = realign("xor", [[1, 0]], [[0, 1]], heads="factorized")
    assert result.correction.name == "negate x[0] and x[1]"
    logits = torch.tensor([[3.0, -1.0]])
    torch.testing.assert_close(result.correct(logits, holds="logits"), -logits)
    np.testing.assert_allclose(result.correct({"x": [[0.9, 0.3]]}, holds="probabilities")["x"], [[0.1, 0.7]])
    mixing = realign(Task({"a": bool, "b": bool}, "a"), XOR[[0, 1, 3, 2]], XOR)
    np.testing.assert_allclose(mixing.correct(np.array([[1.0, 0.75]]), holds="probabilities"), [[0, 0, 0.75, 0.25]])


def test_merged_values_are_lost():
    merge = np.array([0, 1, 3, 2, 3])
    result = realign("addition_half", [[3, 3]], [[2, 4]])
    assert (result.identified, result.invertible, result.correction) == (True, False, None)
    assert [(lost.values, lost.read_as) for lost in result.lost] == [(((2,), (4,)), (3,))]
    with pytest.raises(TaskError, match="reads several values as one"):
        result.correct(merge[HALF])
    assert result.correct(merge[HALF], partial=True).tolist() == np.where(HALF == 4, 2, HALF).tolist()


def test_a_noisy_row_is_rejected_but_a_steady_fault_is_corrected():
    true = np.array([[2, 3], [3, 2], [2, 4], [0, 1]])
    noisy = realign("addition_half", [[4, 1], [1, 4], [4, 2], [2, 1]], true)
    assert (noisy.identified, noisy.rejected_rows, noisy.map((4, 0))) == (True, 1, (2, 0))
    digits = np.random.default_rng(0).integers(10, size=(60, 2))
    swapped = np.array([0, 1, 2, 8, 4, 5, 6, 7, 3, 9])[digits]
    result = realign("addition", swapped, digits, heads="shared")
    assert not result.assumes_optimal
    assert np.array_equal(result.correct(swapped), digits)


def test_a_model_outside_its_heads_is_not_identified():
    true = np.tile(list(np.ndindex(10, 10)), (10, 1))
    predicted = np.where((true == [2, 3]).all(axis=1, keepdims=True), [3, 2], true)
    result = realign("addition", predicted, true, heads="shared")
    assert (result.is_one_map, result.identified, result.correction) == (False, False, None)


def test_realign_writes_corrected_values(write, tmp_path, capsys):
    task = write("task.toml", '[concepts]\nsign = ["=a", "b"]\n[labels]\ny = "0"\n')
    run, fixed = write("run.csv", "sign,pred_sign\n=a,b\nb,=a\n,b\n"), tmp_path / "fixed.csv"
    assert main(["realign", task, run, "-o", str(fixed), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["correction"]["kind"] == "permutation"
    assert fixed.read_text() == "sign,pred_sign\n =a, =a\nb,b\n, =a\n"
    assert fiberscope.diagnose(task, fixed).concept_accuracy == 1
    assert main(["realign", task, run, "-o", str(fixed)]) == 2
    assert main(["realign", task, write("few.csv", "sign,pred_sign\n=a,b\n"), "-o", str(fixed), "--force"]) == 2
    assert main(["realign", task, write("none.csv", "pred_sign\nb\n")]) == 2
    assert "not identified" in capsys.readouterr().err


def readings_of(definition, maps, state):
    counts = Counter(definition.read(state, *one) for one in maps)
    marginals = [Counter() for _ in state]
    for image, count in counts.items():
        for marginal, value in zip(marginals, image, strict=True):
            marginal[value] += count / len(maps)
    return {image: count / len(maps) for image, count in counts.items()}, marginals


@pytest.mark.parametrize("seed", seeds(126))
def test_the_distribution_over_admissible_maps(seed, monkeypatch):
    task, definition, maps = small_task(seed)
    if seed % 5 == 0:
        monkeypatch.setattr("fiberscope.engines.per_head.ambiguity._MOST_FAMILIES", 0)
        monkeypatch.setattr("fiberscope.engines.answers.SAMPLES", 400)
    result = uncertainty(task, limit=12)
    tolerance = 1e-9 if result.method == "exact" else 0.12
    assert result.method == "exact" or seed % 5 == 0
    assert (len(result.states), result.all_states) == (min(12, len(definition.support)), len(definition.support) <= 12)
    for entry in result.states:
        whole, marginals = readings_of(definition, maps, tuple(entry.state.values()))
        for got, expected in zip([entry.readings, *entry.marginals.values()], [whole, *marginals], strict=True):
            assert dict.fromkeys(expected, 0) | dict(got) == pytest.approx(dict(expected), abs=tolerance)
        is_product = all(math.isclose(p, math.prod(map(Counter.get, marginals, image))) for image, p in whole.items())
        assert entry.independent == is_product or (entry.independent is None and result.method != "exact")


def test_xor_cannot_be_expressed_by_independent_outputs():
    assert uncertainty("xor").independent is False
    assert uncertainty(Task({"a": bool, "b": bool}, "a")).independent is True
    assert uncertainty("addition", heads="shared", limit=1).independent is True
    assert uncertainty(Task({"x": {"values": "bool", "count": 80}}, "xor(x)"), limit=1).independent is False
    out_of_time = uncertainty("sum_parity", time_limit=1e-9)
    assert (out_of_time.method, out_of_time.independent) == ("out_of_reach", None)


def test_one_model_is_overconfident_and_an_ensemble_of_all_maps_is_not():
    tables = np.array([[0, 1, 2, 3, 4], [0, 1, 3, 2, 3], [0, 1, 4, 1, 2]])
    one = uncertainty("addition_half", tables[0][HALF], states=HALF)
    assert (one.overconfident, one.overconfident_rows, one.entropy_auroc) == (True, 4, 0.5)
    together = uncertainty("addition_half", *tables[:, HALF], states=HALF)
    assert (together.overconfident, together.overconfident_rows, together.entropy_auroc) == (False, 0, 1)
    for value in together.values:
        assert (
            value.entropy == pytest.approx(value.justified_entropy) == pytest.approx(math.log2(3) * (value.value > 1))
        )
    assert "OVERCONFIDENT" in fiberscope.to_text(one)
    assert "OVERCONFIDENT" not in fiberscope.to_text(together)


def test_entropy_auroc_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    true = np.concatenate([np.tile(HALF, (20, 1)), [[4, 4]]])
    chances = rng.dirichlet(np.ones(5), size=true.shape)
    result = uncertainty("addition_half", chances, states=true, holds="probabilities")
    entropy = -(chances * np.log2(chances)).sum(2)
    assert (result.rows, result.entropy_auroc) == (
        140,
        pytest.approx(roc_auc_score(true[:-1].ravel() > 1, entropy[:-1].ravel())),
    )
    with pytest.raises(TaskError, match="true value"):
        uncertainty("addition_half", true)

"""`intended` never stands above rows that say otherwise, even where they are too few to prove a fault."""

import numpy as np
import pytest
from helpers.bottlenecks import CLASSES, noisy, rows_of, words

import fiberscope
from fiberscope import Task, diagnose, realign

PAIRS = np.array(list(np.ndindex(10, 10)))


def misread(true, value, as_value, one_in):
    read = true.copy()
    read.flat[np.flatnonzero(true == value)[::one_in]] = as_value
    return read


def even_odd_pairs():
    seen = np.array(fiberscope.load("addition_even_odd").data.rows)
    return seen, np.array([state for state in PAIRS if not (seen == state).all(axis=1).any()])


@pytest.mark.parametrize(
    ("one_in", "verdict", "finding"), [(7, "undetermined", "unknown"), (17, "intended", "intended")]
)
def test_one_value_against_noise_in_few_rows(one_in, verdict, finding):
    true = np.tile(PAIRS, (5, 1))
    result = diagnose("addition", misread(true, 7, 1, one_in), true)
    assert (result.verdict, result.concepts["digit[0]"].finding) == (verdict, finding)
    assert ("more errors than noise allows" in result.reason) == (verdict == "undetermined")


def test_an_accuracy_below_what_noise_allows():
    read = PAIRS.copy()
    places = np.random.default_rng(0).choice(200, 23, replace=False)
    read.flat[places] = (read.flat[places] + 3) % 10
    result = diagnose("addition", read, PAIRS)
    assert (result.verdict, result.concept_accuracy) == ("undetermined", pytest.approx(0.885))


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_few_unseen_states_that_are_all_misread(count):
    seen, unseen = even_odd_pairs()
    true = np.concatenate([np.tile(seen, (200, 1)), unseen[::20][:count]])
    read = np.concatenate([true[:-count], (true[-count:] + 3) % 10])
    result = diagnose("addition_even_odd", read, true)
    assert result.verdict == "undetermined"
    assert result.example_row > len(true) - count


def test_one_class_that_is_blurred_on_all_its_concepts():
    task, kinds, true = rows_of(8)
    read = np.where(kinds[:, None] == 3, noisy(true, 0.25), noisy(true, 0.01))
    result = diagnose(task, read, true)
    assert (result.verdict, kinds[result.example_row - 1]) == ("undetermined", 3)


def test_errors_on_unseen_states_do_not_excuse_those_that_break_training():
    true = np.tile(PAIRS, (40, 1))
    assert diagnose("addition_even_odd", misread(true, 4, 6, 3), true).verdict == "not_optimal"


def test_unshown_states_count_whatever_the_heads():
    ascending = PAIRS[PAIRS[:, 0] < PAIRS[:, 1]]
    result = diagnose("addition", ascending, ascending)
    assert (result.verdict, result.unshown_share) == ("undetermined", 0.55)


def test_unshown_states_must_be_less_than_noise():
    task, kinds, true = rows_of(10)
    assert diagnose(task, true[kinds < 37], true[kinds < 37]).verdict == "intended"
    assert diagnose(task, true[kinds < 36], true[kinds < 36]).verdict == "undetermined"


def test_a_sample_stands_in_only_for_states_that_cannot_be_shown():
    concepts, true = {"x": {"values": "bool", "count": 40}}, np.random.default_rng(0).integers(2, size=(400, 40))
    result = diagnose(Task(concepts, "xor(x)", heads="factorized"), true, true)
    assert result.verdict == "intended"
    assert "fair sample" in words(result)
    listed = Task(concepts, "xor(x)", heads="factorized", data=true)
    assert diagnose(listed, true[:200], true[:200]).verdict == "undetermined"


@pytest.mark.parametrize(("one_in", "verdict"), [(2, "not_optimal"), (6, "undetermined"), (50, "intended")])
def test_labels_speak_for_rows_without_true_concepts(one_in, verdict):
    true = np.tile(PAIRS, (10, 1))
    read = true.copy()
    read[500::one_in, 0] = (read[500::one_in, 0] + 1) % 10
    states = true[:500].tolist() + [[None, None]] * 500
    assert diagnose("addition", read, states, labels=true.sum(axis=1)).verdict == verdict


def test_a_recorded_label_is_one_of_several_that_the_rules_allow():
    task = Task({"a": "0..2"}, {"y": {"allows": "[a, a + 1]"}})
    true = np.tile([0, 1, 2], 100)[:, None]
    states = true[:60].tolist() + [[None]] * 240
    assert diagnose(task, true, states, labels=true[:, 0] + np.arange(300) % 2).verdict == "intended"


def test_a_rare_class_that_the_model_never_names():
    task, kinds, true = rows_of(30)
    result = diagnose(task, true, true, own_labels=np.array(CLASSES)[np.maximum(kinds, 1)])
    assert (result.verdict, result.label_accuracy, result.example_row) == ("not_optimal", 0.975, 1)


def test_realign_does_not_pass_a_weak_output():
    true = np.tile(PAIRS, (20, 1))
    result = realign("addition", misread(true, 4, 9, 4), true)
    assert (result.identified, result.correction) == (False, None)
    assert "needs no correction" not in words(result)


def test_realign_names_its_premise_and_its_few_rows_beside_the_verdict():
    assert "holds only if the model gets training right" in words(realign("addition", [[1, 2]], [[1, 2]]))
    assert "on others it may not help" in words(realign("addition", [[5, 6]], [[1, 2]]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_logits_leak_where_their_probabilities_round_to_one(dtype):
    task, kinds, true = rows_of(20)
    rng = np.random.default_rng(0)
    for sizes, leaks in ((rng.random((40, 30))[kinds], True), (rng.random(true.shape), False)):
        logits = ((2 * true - 1) * (40 + 10 * sizes)).astype(dtype)
        assert diagnose(task, logits, true, holds="logits").leakage.found is leaks


def test_equal_entropies_are_a_tie():
    true = np.array(fiberscope.load("addition_half").data.rows)
    assert (
        fiberscope.uncertainty("addition_half", 9 * np.eye(5)[true], states=true, holds="logits").entropy_auroc == 0.5
    )

"""`diagnose` and `realign` concept by concept, on models with one backbone and a learned label layer."""

import copy
import json
import math
import pickle

import numpy as np
import pytest
from helpers.bottlenecks import CLASSES, NAMES, faults, noisy, rows_of, words
from helpers.random_tasks import seeds

import fiberscope
from fiberscope import Task, TaskError, diagnose, realign
from fiberscope.models.diagnosis.chance import binomial_tail, uneven_tail


@pytest.mark.parametrize(("trials", "rate"), [(1, 0.1), (7, 0.1), (40, 0.3), (300, 0.02)])
def test_the_tails_bound_the_exact_ones_closely(trials, rate):
    terms = [math.comb(trials, k) * rate**k * (1 - rate) ** (trials - k) for k in range(trials + 1)]
    for hits in range(min(trials, 60) + 1):
        exact, bound = sum(terms[hits:]), math.exp(binomial_tail(hits, trials, rate))
        assert 0.998 * exact <= bound <= (1.5 * exact if exact < 0.01 else 1)
    for hits in range(1, min(trials, 20) + 1):
        ways = sum(math.comb(20, k) * math.comb(980, trials - k) for k in range(hits, min(trials, 20) + 1))
        assert math.exp(uneven_tail(hits, trials, 20, 1000)) >= 0.995 * ways / math.comb(1000, trials)


@pytest.mark.parametrize("seed", seeds(12))
def test_noise_is_never_a_fault(seed):
    task, _, true = rows_of([5, 12, 60][seed % 3])
    share = [0.02, 0.05, 0.08, 0.1][seed % 4]
    result = diagnose(task, noisy(true, share, seed), true)
    assert not faults(result)
    assert result.verdict == "intended" or (result.verdict == "undetermined" and share > 0.02)


PLANTED = {
    "negated": ({9: lambda t: 1 - t[:, 9]}, {"a9": ("relabelled", None)}, "a9 is negated"),
    "negated beside its opposite": ({2: lambda t: 1 - t[:, 2]}, {"a2": ("relabelled", None)}, "a2 is negated"),
    "dead": ({4: lambda t: 0}, {"a4": ("constant", None)}, "a4 never fires"),
    "stuck": ({9: lambda t: 1}, {"a9": ("constant", None)}, "a9 always fires"),
    "copied": ({8: lambda t: 1 - t[:, 9]}, {"a8": ("other_concept", "a9")}, "a8 follows the opposite of a9"),
    "weak": (
        {9: lambda t: t[:, 9] & noisy(t[:, 9], 0.4, 5)},
        {"a9": ("weak", None)},
        "a9 is unreliable: it reads 1 as 0",
    ),
    "swapped with a near twin": (
        {0: lambda t: t[:, 1], 1: lambda t: t[:, 0]},
        {"a0": ("other_concept", "a1"), "a1": ("other_concept", "a0")},
        "a0 follows a1",
    ),
    "cycled": (
        {4: lambda t: t[:, 5], 5: lambda t: t[:, 6], 6: lambda t: t[:, 4]},
        {"a4": ("other_concept", "a5"), "a5": ("other_concept", "a6"), "a6": ("other_concept", "a4")},
        "a6 follows a4",
    ),
}


def planted(name, per_class=30):
    task, _, true = rows_of(per_class)
    read = true.copy()
    for concept, output in PLANTED[name][0].items():
        read[:, concept] = output(true)
    return task, noisy(read, 0.04), true


@pytest.mark.parametrize("heads", ["joint", "factorized", "permuted"])
@pytest.mark.parametrize("name", PLANTED)
def test_a_fault_is_named(name, heads):
    result = diagnose(*planted(name), heads=heads)
    assert faults(result) == PLANTED[name][1]
    assert result.verdict not in ("intended", "undetermined")
    assert PLANTED[name][2] in words(result)
    assert "Its true label is kind = kind" in words(result)
    assert json.loads(fiberscope.to_json(result))["concepts"]["a20"]["finding"] == "intended"


def test_the_verdict_of_a_named_fault():
    task, predicted, true = planted("cycled")
    assert diagnose(task, predicted, true).verdict == "shortcut"
    assert diagnose(task, predicted, true, heads="factorized").verdict == "outside_architecture"
    supervised = task.replaced(supervised_concepts=(5,))
    assert diagnose(supervised, predicted, true).verdict == "not_optimal"
    pair = Task({"a": bool, "b": bool}, "2 * a + b", label_layer="learned")
    both = np.tile(list(np.ndindex(2, 2)), (20, 1))
    assert diagnose(pair, both & [1, 0], both).verdict == "not_optimal"  # two classes then look alike


def test_correlation_is_no_swap():
    task, _, true = rows_of(200)
    read = noisy(true, 0.02)
    read[:, 0] = noisy(true[:, 0], 0.3, 1)
    assert faults(diagnose(task, read, true)) == {"a0": ("weak", None)}


def test_values_that_are_merged_or_exchanged():
    rng = np.random.default_rng(0)
    task = Task({"hue": ["red", "green", "blue", "grey"], "size": "0..2", "x": bool}, "x", label_layer="learned")
    true = rng.integers([4, 3, 2], size=(600, 3))
    read = np.column_stack([np.array([0, 1, 2, 2])[true[:, 0]], np.array([1, 0, 2])[true[:, 1]], true[:, 2]])
    named = [[[task.concepts[0].values[hue], *rest] for hue, *rest in side.tolist()] for side in (read, true)]
    result = diagnose(task, *named)
    assert faults(result) == {"hue": ("relabelled", None), "size": ("relabelled", None)}
    assert "hue reads grey as blue" in words(result)
    assert "size swaps 0 and 1" in words(result)


def test_one_class_that_is_misread_is_named():
    task, kinds, true = rows_of(30)
    read = true.copy()
    read[kinds == 11, 0] ^= 1
    result = diagnose(task, noisy(read, 0.03), true)
    assert (result.verdict, faults(result)) == ("shortcut", {})
    assert "kind = kind 11 is misread on a0" in words(result)
    task, kinds, true = rows_of(5)
    as_another = np.where((kinds == 11)[:, None], true[0], true)
    assert diagnose(task, noisy(as_another, 0.08), true).verdict != "intended"


def long_tail():
    """Ten common states, and 200 that occur once."""
    rng = np.random.default_rng(0)
    states = rng.integers(2, size=(210, 24))
    true = np.concatenate([np.repeat(states[:10], 500, axis=0), states[10:]])
    return Task({"x": {"values": "bool", "count": 24}}, "sum(x) % 3", data=true, label_layer="learned"), true


def test_rare_states_are_judged_together():
    task, true = long_tail()
    assert diagnose(task, noisy(true, 0.03), true).verdict == "intended"
    one_concept, any_concept = true.copy(), true.copy()
    one_concept[5000:, 3] ^= 1
    any_concept[np.arange(5000, 5200), np.arange(200) % 24] ^= 1
    for read in (one_concept, any_concept):
        result = diagnose(task, read, true)
        assert (result.verdict, faults(result)) == ("not_optimal", {})
        assert "Rare combinations are misread" in words(result)


def test_states_that_no_row_shows_must_be_a_small_part_of_training():
    task, true = long_tail()
    most = diagnose(task, true[:5000], true[:5000])
    assert (most.verdict, most.unshown_share) == ("intended", pytest.approx(200 / 5200))
    assert diagnose(task, true[500:], true[500:]).verdict == "intended"
    assert diagnose(task, true[1000:], true[1000:]).verdict == "undetermined"
    diagonal = np.tile(np.arange(10), (2, 40)).T
    assert diagnose("addition", diagonal, diagonal).verdict == "undetermined"


def test_a_rare_value_counts_if_the_rows_are_all_that_training_has():
    true = np.repeat([[0, 0], [0, 1], [1, 0]], [50, 50, 3], axis=0)
    task = Task({"a": bool, "b": bool}, "a or b", data=true)
    assert diagnose(task, true, true).verdict == "intended"
    short = diagnose(task, true[:-1], true[:-1])
    assert (short.verdict, short.concepts["a"].finding, short.concepts["a"].affected_values) == (
        "undetermined",
        "unknown",
        (1,),
    )


def test_no_verdict_contradicts_the_scores():
    rng, true = np.random.default_rng(0), np.tile(list(np.ndindex(10, 10)), (10, 1))
    often = np.where((true == 7) & (rng.random(true.shape) < 0.3), 1, true)
    assert diagnose("addition", often, true).verdict == "not_optimal"
    whole = [[0, 0], [0, 1], [1, 0], [2, 3], [3, 2], [2, 4], [4, 2]] * 6
    partly = diagnose("addition_half", whole + [[0, 1]] * 500, whole + [[None, 3]] * 500)
    assert (partly.verdict, partly.concepts["digit[1]"].finding) == ("not_optimal", "relabelled")
    only_in_part = diagnose("xor", [[1, 0], [0, 0]] * 50, [[0, None], [1, None]] * 50)
    assert only_in_part.concepts["x[0]"].finding == "relabelled"
    assert only_in_part.verdict != "intended"
    seen = np.array(fiberscope.load("addition_even_odd").data.rows)
    unseen = np.array([state for state in np.ndindex(10, 10) if not (seen == state).all(axis=1).any()])
    true = np.concatenate([np.tile(seen, (300, 1)), unseen])
    read = np.concatenate([true[: -len(unseen)], rng.integers(10, size=unseen.shape)])
    assert diagnose("addition_even_odd", read, true).verdict == "outside_architecture"
    assert diagnose("addition_even_odd", read, true, heads="joint").verdict == "shortcut"


def test_a_weakness_that_shows_only_in_all_the_slots_of_a_head():
    rng = np.random.default_rng(0)
    task, true = Task({"d": {"values": "0..3", "count": 40}}, "sum(d)", heads="shared"), rng.integers(4, size=(160, 40))
    result = diagnose(task, np.where((true == 1) & (rng.random(true.shape) < 0.17), 2, true), true)
    assert result.verdict == "not_optimal"
    assert set(faults(result).values()) == {("weak", None)}


def test_truth_for_each_image_beside_a_class_table():
    task, kinds, usual = rows_of(30)
    true, classes = noisy(usual, 0.15), np.array(CLASSES)[kinds]
    assert diagnose(task, noisy(true, 0.02, 1), true, labels=classes).verdict == "intended"
    result = diagnose(task, np.where(np.arange(30) == 9, usual, true), true, labels=classes)
    assert faults(result) == {"a9": ("follows_label", None)}
    assert result.verdict not in ("intended", "undetermined")


def test_the_models_own_labels():
    task, kinds, true = rows_of(10)
    classes = np.array(CLASSES)[kinds]
    assert diagnose(task, true, true).label_accuracy is None
    good, bad = (diagnose(task, true, true, own_labels=np.roll(classes, shift)) for shift in (0, 5))
    assert (good.verdict, good.label_accuracy, good.label_source) == ("intended", 1, "model")
    assert (bad.verdict, bad.label_accuracy) == ("not_optimal", 0.5)
    assert "That gives kind = kind 39, where the truth is kind = kind 0" in words(bad)
    with pytest.raises(TaskError, match="expected labels such as 'kind"):
        diagnose(task, true, true, own_labels=kinds)


@pytest.mark.parametrize("per_class", [1, 30])
@pytest.mark.parametrize("name", ["negated", "cycled"])
def test_realign_undoes_the_simplest_map(name, per_class):
    task, predicted, true = planted(name, per_class)
    fix = realign(task, predicted, true)
    assert fix.accuracy_after >= fix.accuracy_before == pytest.approx((predicted == true).mean())
    if per_class > 1 or name == "negated":
        assert set(fix.gains) == set(PLANTED[name][1])
        _, fresh, truth = planted(name, 50)
        corrected = fix.correct(fresh)
        assert (corrected == truth).mean(axis=0).min() > 0.94
        assert np.allclose(fix.correct(0.1 + 0.8 * fresh, holds="probabilities"), 0.1 + 0.8 * corrected)
        assert np.allclose(fix.correct(6.0 * fresh - 3, holds="logits"), 6.0 * corrected - 3, atol=1e-5)


@pytest.mark.parametrize("name", ["dead", "copied", "weak"])
def test_realign_claims_nothing_that_does_not_help(name):
    task, predicted, true = planted(name)
    fix = realign(task, predicted, true)
    assert (fix.correction, fix.gains, fix.accuracy_after) == (None, {}, fix.accuracy_before)
    assert "No correction raises it" in words(fix)
    assert np.array_equal(fix.correct(predicted, partial=True), predicted)
    with pytest.raises(TaskError, match="--partial"):
        fix.correct(predicted)


def test_realign_undoes_a_shuffle_with_two_equal_concepts():
    true = rows_of(30)[2][:, [0, 5, 6, 7, 7]]
    task = Task({"x": {"values": "bool", "count": 5}}, "sum(x)", data=true, label_layer="learned")
    read = true[:, [3, 4, 0, 1, 2]]
    assert np.array_equal(realign(task, read, true).correct(read), true)


def test_realign_repairs_what_it_can_beside_a_weak_output():
    task, predicted, true = planted("cycled")
    predicted[:, 20] = noisy(true[:, 20], 0.3, 3)
    fix = realign(task, predicted, true)
    assert (fix.identified, fix.beyond_repair, set(fix.gains)) == (False, ("a20",), {"a4", "a5", "a6"})
    assert (fix.correct(predicted) == true).mean() == pytest.approx(fix.accuracy_after)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda result: pickle.loads(pickle.dumps(result))])
def test_results_are_plain_values(duplicate):
    task, predicted, true = planted("cycled", 10)
    fix = realign(task, predicted, true)
    results = [fix, diagnose(task, predicted, true), fiberscope.compare_runs(task, predicted, true)]
    for result in [*results, fiberscope.uncertainty("xor")]:
        assert (fiberscope.to_json(duplicate(result)), str(duplicate(result))) == (
            fiberscope.to_json(result),
            str(result),
        )
    assert np.array_equal(duplicate(fix).correct(predicted), fix.correct(predicted))
    assert b"engines" not in pickle.dumps(fix)


def test_uncertainty_under_a_learned_layer():
    task, _, _ = rows_of(1)
    free = fiberscope.uncertainty(task, limit=1)
    assert (free.method, free.states[0].marginals[NAMES[0]]) == ("exact", ((0, 0.5), (1, 0.5)))
    assert "kind = kind 0 may be read with a0 as 0 (50%), 1 (50%);" in words(free)
    assert "NO DOUBT:" in words(fiberscope.uncertainty(task.replaced(supervised_concepts=tuple(range(30)))))

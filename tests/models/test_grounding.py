"""`ground` finds the concepts with few annotations, and says "settled" only where it has."""

import copy
import json
import pickle

import numpy as np
import pytest
from helpers.blobs import Scene, clouds, digits, labels_of, scene
from scipy.stats import binom
from sklearn.datasets import load_digits

import fiberscope as fs
from fiberscope.models.grounding import by_groups, sample, study
from fiberscope.models.grounding.edges import picture_shape

PARITY = digits("(d[0] + d[1]) % 2")


@pytest.fixture(scope="module")
def even_odd():
    return scene(fs.load("addition_even_odd"), 800)


@pytest.fixture(scope="module")
def half():
    return scene(fs.load("addition_half"))


@pytest.fixture(scope="module")
def settled(half):
    return half.ground()


@pytest.fixture(scope="module")
def joint():
    task = fs.Task({"a": {"values": "bool", "count": 7}}, {"left": "any(a[:4])", "right": "sum(a[4:])"})
    rng = np.random.default_rng(0)
    states = (rng.random((600, 7)) < 0.3).astype(int)
    inputs = states @ rng.normal(size=(7, 20)) + 0.3 * rng.normal(size=(600, 20))
    return Scene(task, inputs, labels_of(task, states), states)


def test_two_answers_choose_among_36_readings_of_real_digits():
    task, data, rng = fs.load("addition_even_odd"), load_digits(), np.random.default_rng(0)
    states = rng.choice(task.data.rows, 1500)
    chosen = [[rng.choice(np.flatnonzero(data.target[:1300] == digit)) for digit in state] for state in states]
    result = Scene(task, data.images[chosen], states.sum(1), states).ground(budget=2)
    assert (result.answers, result.settled) == (2, False)
    unseen = np.arange(1300, 1796).reshape(-1, 2)
    assert (result.predict(data.images[unseen]) == data.target[unseen]).mean() > 0.95


@pytest.mark.parametrize(
    "task",
    [
        PARITY,
        digits("sum(d) % 4", count=3),
        digits("d[0] % 2", count=1),
        digits("xor(d)", values=2, count=4),
        digits("100 * d[0] + 10 * d[1] + d[2] + 100 * d[3] + 10 * d[4] + d[5]", count=6),
        digits({"more": "d[0] > d[1]", "same": "d[0] == d[1]"}),
        fs.Task({"n": "0..2", "hue": ["red", "green"]}, "n + (hue == 'red')", heads="factorized"),
        fs.Task({"a": "0..2", "b": "0..2", "c": "bool"}, "(a + b + c) % 3", heads=[[["a"], ["b"]], [["c"]]]),
    ],
    ids=lambda task: " ".join(str(label.source) for label in task.labels)[:24],
)
def test_it_settles_on_the_truth(task):
    own = scene(task)
    result = own.ground()
    assert result.settled
    assert not result.questions
    assert own.accuracy(result) == 1
    assert result.answers <= 25
    assert result.concepts[7].tolist() == list(task.concepts.values_of(own.states[7]))


def test_objects_have_one_input_for_several_concepts():
    concepts = {"shape": {"values": "0..1", "count": 2}, "hue": {"values": ["red", "blue"], "count": 2}}
    own = scene(fs.Task(concepts, "shape[0] == shape[1] or hue[0] == hue[1]", heads="objects"))
    inputs = clouds(2 * own.states[:, :2] + own.states[:, 2:], np.random.default_rng(0))
    for given in (inputs, {"shape": inputs}):
        result = own._replace(inputs=given).ground()
        assert result.settled
        assert own.accuracy(result) == 1


def test_known_inputs_and_sequences():
    concepts = {"k": {"values": "0..1", "known": True}, "s": {"values": "0..2", "count": "1..4"}}
    task, rng = fs.Task(concepts, "(k + sum(s)) % 3", heads="shared"), np.random.default_rng(0)
    known, lengths, steps = rng.integers(2, size=400), rng.integers(1, 4, size=400), rng.integers(3, size=(400, 3))
    is_present = np.arange(3) < lengths[:, None]
    inputs, labels = clouds(steps, rng) * is_present[..., None], (known + (steps * is_present).sum(1)) % 3

    def ask(example, concept):
        assert is_present[example, int(concept[2])]
        return steps[example, int(concept[2])]

    result = fs.ground(task, inputs, labels, ask, known=known, lengths=lengths, spot_check=20)
    assert (result.settled, result.names) == (True, ("s[0]", "s[1]", "s[2]"))
    assert (
        result.concepts.tolist()
        == result.predict(inputs, lengths).tolist()
        == np.where(is_present, steps, None).tolist()
    )


def test_columns_in_different_units_count_alike():
    own = scene(digits("d[0] + d[1]"))
    rng = np.random.default_rng(0)
    inputs = np.stack([own.states + 0.05 * rng.normal(size=(400, 2)), 1e5 * rng.random((400, 2))], axis=2)
    assert own.accuracy(own._replace(inputs=inputs).ground(budget=4)) == 1


def test_pictures_are_told_from_tables():
    images = load_digits().images
    shuffled = np.random.default_rng(0).permutation(images.reshape(-1, 64), axis=1)
    for pictures in (images, images.reshape(-1, 64), np.stack([images] * 3, 1), np.stack([images] * 3, 3)):
        assert picture_shape(pictures, leading_colour=True).height == 8
    assert picture_shape(shuffled, leading_colour=True) is None


def test_without_answers_it_shows_the_rival_namings(half):
    result = half.ground(ask=None)
    assert not result.settled
    assert "rivals" in result.obstacles
    assert {(change.value, change.becomes) for change in result.rivals[0].changes} in (
        {(2, 3), (3, 2), (4, 3)},
        {(2, 4), (3, 1), (4, 2)},
    )
    assert half.ask(*result.questions[0]) in (2, 3, 4)  # the labels settle 0 and 1
    assert result.confidence[half.states < 2].mean() > 0.95 > result.confidence[half.states >= 2].mean()


def test_frequencies_guide_the_guess_but_settle_nothing():
    task, rng = digits("d[0] != d[1]", values=2), np.random.default_rng(0)
    states = (rng.random((400, 2)) < 0.2).astype(int)
    own = Scene(task, clouds(states, rng), labels_of(task, states), states)
    for shares, accuracy in (([8, 2], 1), ({0: 0.2, 1: 0.8}, 0)):
        result = own.ground(ask=None, frequencies={"d": shares})
        assert (own.accuracy(result), result.settled) == (accuracy, False)


@pytest.mark.parametrize("task", [PARITY, fs.load("addition_half")], ids=["parity", "half"])
@pytest.mark.parametrize("fault", ["noise", "shuffled labels"])
def test_it_never_settles_on_nonsense(task, fault):
    own, rng = scene(task), np.random.default_rng(5)
    if fault == "noise":
        result = own._replace(inputs=rng.normal(size=own.inputs.shape)).ground()
    else:
        result = own._replace(labels=rng.permutation(own.labels)).ground()
    assert "labels_do_not_fit" in result.obstacles
    assert not result.asking_helps
    assert np.median(result.confidence) < 0.7


@pytest.mark.parametrize("seed", range(3))
def test_it_notices_two_values_that_look_the_same(seed):
    own = scene(PARITY, seed=seed)
    looks = clouds(np.where(own.states == 3, 1, own.states), np.random.default_rng(seed))
    result = own._replace(inputs=looks).ground(seed=seed)
    assert result.label_accuracy == 1
    assert not result.settled


@pytest.mark.parametrize("wrong", [0, 1, 4])
@pytest.mark.parametrize("name", ["even_odd", "parity"])
def test_it_survives_a_wrong_answer(even_odd, name, wrong):
    own, asked = even_odd if name == "even_odd" else scene(PARITY), []

    def ask(example, concept):
        asked.append((example, concept))
        return (own.ask(example, concept) + 2 * (len(asked) == wrong + 1)) % own.task.concepts.sizes[0]

    result = own.ground(ask=ask)
    assert result.settled
    assert own.accuracy(result) > 0.995
    assert [(answer.example, answer.concept) for answer in result.doubted] == [asked[wrong]]
    assert (result.annotated >= 0).sum() == len(asked) - 1
    assert "DOUBTED" in fs.to_html(result)


def test_it_survives_wrong_and_missing_labels(even_odd):
    labels = [None if n % 5 == 0 else 9 if n % 20 == 1 else label for n, label in enumerate(even_odd.labels)]
    result = even_odd._replace(labels=labels).ground()
    assert result.settled
    assert even_odd.accuracy(result) > 0.99


def test_cannot_tell(half):
    asked = []

    def ask(example, concept):
        asked.append((example, concept))
        return half.ask(example, concept) if len(asked) % 2 == 0 else None

    result = half.ground(ask=ask)
    assert (result.settled, half.accuracy(result)) == (True, 1)
    assert len(set(asked)) == len(asked) == result.answers
    assert result.annotations[asked[0]] is None
    never = half.ground(ask=lambda *_: None)
    assert not never.settled
    assert never.answers < 60


@pytest.mark.parametrize("budget", [0, 1, 3])
def test_the_budget_counts_calls(half, budget):
    earlier = {(0, "digit[0]"): half.ask(0, "digit[0]")}
    assert half.ground(budget=budget, annotations=earlier).answers == budget + 1


def test_the_same_seed_gives_the_same_questions(half, settled):
    assert list(half.ground().annotations) == list(settled.annotations)
    assert list(half.ground(seed=1).annotations) != list(settled.annotations)


def test_later_rounds_do_not_repeat_the_first_rounds_work(even_odd, monkeypatch):
    result = even_odd.ground(ask=None, batch=4)
    monkeypatch.delattr(study, "draw_sample")
    monkeypatch.delattr(by_groups, "nearest_neighbours")
    for _ in range(6):
        answers = {question: even_odd.ask(*question) for question in result.questions}
        assert len(answers) <= 4
        result = even_odd.ground(ask=None, annotations=answers, earlier=result, batch=4)
    assert (result.settled, even_odd.accuracy(result)) == (True, 1)


def test_earlier_work_is_not_used_for_other_data(half, settled):
    with pytest.raises(fs.TaskError, match="other inputs"):
        half._replace(inputs=half.inputs[::-1]).ground(earlier=settled)
    assert not half._replace(labels=half.labels[::-1]).ground(ask=None, earlier=settled).settled


def test_annotations_as_a_table(half):
    table = np.full_like(half.states, -1)
    table[:12] = half.states[:12]
    columns = {"data_row": np.arange(1, 13), "Digit 0": table[:12, 0], "digit_1": table[:12, 1]}
    for given in (table, np.where(table < 0, np.nan, table), columns):
        result = half.ground(ask=None, annotations=given)
        assert (result.annotated == table).all()
        assert half.accuracy(result) == 1


def test_examples_beyond_the_sample_are_read_too(half, monkeypatch):
    monkeypatch.setattr(sample, "_MOST_EXAMPLES", 150)
    result = half.ground()
    assert len(result._work["examples"]) == 150
    assert (result.settled, half.accuracy(result)) == (True, 1)
    last = {(example, "digit[0]"): half.ask(example, "digit[0]") for example in range(390, 400)}
    assert half.ground(ask=None, annotations=last, earlier=result).settled


def test_the_spot_check_gives_the_binomial_bound(half, settled):
    result = half.ground(spot_check=40)
    assert (result.settled, result.spot_check.right) == (True, 40)
    assert result.spot_check.lower_bound == pytest.approx(0.05 ** (1 / 40))
    waiting = half.ground(ask=None, earlier=settled, spot_check=40)
    assert waiting.spot_check.lower_bound is None
    answers = {question: (half.ask(*question) + (n < 12)) % 5 for n, question in enumerate(waiting.questions)}
    failed = half.ground(ask=None, earlier=waiting, annotations=answers, spot_check=40)
    assert failed.obstacles == ("spot_check",)
    assert binom.sf(failed.spot_check.right - 1, 40, failed.spot_check.lower_bound) == pytest.approx(0.05)
    with pytest.raises(fs.TaskError, match="does not fit in the budget"):
        half.ground(spot_check=40, budget=10)


def test_joint_heads_ask_about_whole_examples_in_rounds(joint):
    result = joint.ground(ask=None, batch=5)
    for _ in range(4):
        assert (len({example for example, _ in result.questions}), len(result.questions)) == (5, 35)
        answers = {question: joint.ask(*question) for question in result.questions}
        result = joint.ground(ask=None, annotations=answers, earlier=result, batch=5)
    assert (result.method, result.settled) == ("committee", False)
    assert (result.predict(joint.inputs) == joint.states).mean() > 0.99


def test_joint_heads_settle_only_on_what_the_features_show(joint):
    result = joint.ground()
    assert (result.settled, joint.accuracy(result)) == (True, 1)
    scores = joint.states[:, 1:] + 0.1 * np.random.default_rng(0).normal(size=(600, 6))  # none for the first concept
    assert not joint._replace(inputs=scores).ground(budget=700).settled


def test_no_answer_is_lost_when_asking_fails(half):
    answers = iter([2, 3, "seven"])
    with pytest.raises(fs.TaskError, match=r"ask: example \d+ .* 'seven' is not a value of digit") as caught:
        half.ground(ask=lambda *_: next(answers))
    assert list(caught.value.annotations.values()) == [2, 3]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inputs": np.zeros((400, 3, 12))}, r"an entry for each of the 2 concepts, but its shape is \(3, 12\)"),
        ({"inputs": np.where(np.arange(800).reshape(400, 2) == 15, np.nan, 0)}, "example 7 .* NaN"),
        ({"inputs": [[1, 2], [3]]}, "one shape for every example"),
        ({"inputs": np.zeros((0, 2))}, "a row for each example"),
        ({"inputs": {"digit[0]": np.zeros((400, 3))}}, r"no entry for digit\[1\]"),
        ({"inputs": {"digit[0]": np.zeros((400, 3)), "digit[1]": np.zeros((400, 4))}}, "share a head"),
        ({"labels": [0] * 399}, "for each of 400 examples"),
        ({"labels": [0] * 399 + [9]}, "example 399 .* no state the label 9"),
        ({"annotations": {(400, "digit[0]"): 1}}, "no example 400"),
        ({"annotations": {(1, "digit"): 1}}, "is an array"),
        ({"annotations": {(1, "digit[0]"): 5}}, "5 is not a value"),
        ({"annotations": np.zeros((3, 2))}, "3 rows for 400 examples"),
        ({"frequencies": {"digit": [1, 2]}}, "each of its 5 values"),
        ({"budget": -1}, "budget: expected a whole number"),
        ({"ask": 3}, "ask: expected a function"),
        ({"lengths": [2] * 400}, "do not apply"),
    ],
)
def test_bad_input(half, change, message):
    with pytest.raises(fs.TaskError, match=message):
        fs.ground(half.task, **{"inputs": half.inputs, "labels": half.labels, **change})


@pytest.mark.parametrize("heads", ["shared", "joint"])
@pytest.mark.parametrize("examples", [1, 3, 40])
@pytest.mark.parametrize("spread", [0, 1])
def test_few_or_constant_inputs_are_not_settled_by_guessing(heads, examples, spread):
    own = scene(digits("d[0] + d[1]", values=9).with_heads(heads), examples)
    result = own._replace(inputs=spread * own.inputs).ground(budget=1)
    assert not result.settled
    assert np.isfinite(result.confidence).all()


def test_copies_and_reports(half, settled):
    for other in (pickle.loads(pickle.dumps(settled)), copy.deepcopy(settled)):
        assert (other.predict(half.inputs) == half.states).all()
        assert str(other) == str(settled)
    assert "SETTLED: with" in str(settled)
    keys = json.loads(fs.to_json(settled))
    assert (keys["settled"], keys["heads"], keys["examples"]) == (True, "shared", 400)
    with pytest.raises(fs.TaskError, match=r"had the shape \(12,\)"):
        settled.predict(half.inputs[..., :5])

"""`diagnose`: planted maps against the definition, metrics against scikit-learn, and what it reads."""

import json
import random
import subprocess
import sys
import tracemalloc
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from helpers.definition import Definition
from helpers.planted import plant, predictions, random_tables, verdict_of
from helpers.random_tasks import random_separating_task, random_task, seeds
from sklearn import metrics
from sklearn.calibration import calibration_curve

import fiberscope
from fiberscope import Task, TaskError, diagnose
from fiberscope.cli.main import main
from fiberscope.models.likelihood.assignment import best_assignment

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def some_task(seed):
    arguments = random_task(seed) if seed % 7 else random_separating_task(seed // 7)
    return Task(**arguments), Definition(**arguments)


@pytest.mark.parametrize("seed", seeds(250))
def test_planted_map_with_enough_rows(seed):
    task, definition = some_task(seed)
    read = plant(definition, seed)
    true, predicted = predictions(definition, read, 40, [0.05, 0.05, 0.02, 0][seed // 18 % 4], seed)
    result = diagnose(task, predicted, true)
    assert result.verdict == json.loads(fiberscope.to_json(result))["verdict"] == verdict_of(definition, read)
    assert {state: result.map(state) for state in read} == read
    assert result.verdict.replace("_", " ").upper() in fiberscope.to_text(result)


@pytest.mark.parametrize("seed", seeds(150))
def test_a_planted_shortcut_is_never_intended_however_few_the_rows(seed):
    (task, definition), rng = some_task(seed), random.Random(seed)
    read = random_tables(definition, rng, admissible=True)
    true, predicted = predictions(definition, read, rng.choice([1, 2, 4, 8]), 0.05, seed)
    rows = rng.sample(range(len(true)), rng.randint(1, len(true)))
    result = diagnose(task, [predicted[row] for row in rows], [true[row] for row in rows])
    assert result.verdict in ("undetermined", verdict_of(definition, read))


@pytest.mark.parametrize("seed", seeds(60))
def test_wrong_labels_on_unobserved_states(seed):
    arguments = random_task(seed, support="listed")
    definition = Definition(**arguments)
    read = random_tables(definition, random.Random(seed), admissible=True)
    result = diagnose(Task(**arguments), list(read.values()) * 10, list(read) * 10)
    unobserved = [state for state in definition.labelled if state not in read]
    known = [state for state in unobserved if set(definition.cells(state)) <= set(definition.touched())]
    wiring, table = definition.tables_of(result.map)
    wrong = {s for s in known if definition.label[definition.read(s, wiring, table)] != definition.label[s]}
    assert {tuple(example.state.values()) for example in result.wrong_labels.examples} == wrong
    assert (result.wrong_labels.count, result.wrong_labels.unknown_states) == (len(wrong), len(unobserved) - len(known))


def test_wrong_labels_among_too_many_states_to_list():
    task = Task({"d": {"values": "0..9", "count": 12}}, "sum(d)", data=[[1, 2] * 6], heads="shared")
    wrong = diagnose(task, [[2, 1] * 6] * 5, [[1, 2] * 6] * 5).wrong_labels
    assert (wrong.count, wrong.unknown_states) == (None, None)
    assert wrong.examples
    assert all(
        set(example.state.values()) <= {1, 2} and example.labels != example.labels_read for example in wrong.examples
    )


def test_evidence_for_each_cell():
    true = [[0, 0]] * 30 + [[0, 1]] * 40 + [[1, 0]] * 2
    predicted = [[1, 1]] * 29 + [[0, 0]] + [[0, 1], [1, 0]] * 20 + [[1, 0]] * 2
    result = diagnose("xor", predicted, true)
    assert (result.verdict, result.cells_known, result.cells_needed.value) == ("undetermined", 2, 4)
    assert "not the intended one" in result.reason
    moved, split, rare, unseen = result.cells
    assert (moved.status, moved.read_as, moved.agreeing, moved.votes) == ("settled", (1, 1), 29, 30)
    assert (split.status, {split.read_as, split.also_read_as}) == ("split", {(0, 1), (1, 0)})
    assert (rare.status, unseen.status, unseen.values) == ("too_few_rows", "no_rows", (1, 1))


def test_rare_cells_can_confirm_a_shortcut_but_never_the_intended_map():
    true = np.repeat(XOR, [20, 20, 1, 1], axis=0)
    assert diagnose("xor", true, true).verdict == "undetermined"
    assert diagnose("xor", 1 - true, true).verdict == "shortcut"
    assert diagnose("xor", [*(1 - true[:-1]), [0, 1]], true).verdict == "shortcut"  # one row is noise


def test_rows_beyond_the_support():
    true = np.tile(list(np.ndindex(5, 5)), (10, 1))
    result = diagnose("addition_half", np.array([0, 1, 3, 2, 3])[true], true)
    assert (result.verdict, result.wrong_labels.count) == ("shortcut", round(25 * (1 - result.label_accuracy)))
    wrong_elsewhere = np.where((true == [4, 4]).all(axis=1, keepdims=True), 0, true)
    result = diagnose("addition_half", wrong_elsewhere, true, heads="joint")
    assert (result.verdict, result.wrong_labels.examples[0].labels_read) == ("shortcut", {"sum": 0})
    assert diagnose("addition_half", [[4, 4]] * 9, [[4, 4]] * 9).verdict == "undetermined"


def test_models_that_are_no_single_map():
    rng = np.random.default_rng(0)
    true = np.tile(XOR, (500, 1))
    sometimes_negated = true ^ (rng.random((len(true), 1)) < 0.25)
    assert diagnose("xor", sometimes_negated, true).verdict == "shortcut"
    assert diagnose("xor", sometimes_negated, true, heads="factorized").verdict == "outside_architecture"
    for heads in ("joint", "factorized", "shared", "permuted"):
        assert diagnose("xor", rng.integers(2, size=true.shape), true, heads=heads).verdict == "not_optimal"
    digits = rng.integers(10, size=(3000, 2))
    slips = (digits == 4) & (rng.random(digits.shape) < 0.2)
    assert diagnose("addition", np.where(slips, 9, digits), digits, heads="shared").verdict == "not_optimal"
    sloppy = np.where(rng.random(digits.shape) < 0.25, rng.integers(10, size=digits.shape), digits)
    assert diagnose("addition", sloppy, digits, heads="shared").verdict == "not_optimal"
    assert diagnose("sum_parity", np.where(slips, 6, digits), digits).verdict == "shortcut"
    assert diagnose("sum_parity", np.where(slips, 6, digits), digits, noise=0.25).verdict == "intended"


def test_tasks_whose_states_never_repeat():
    rng = np.random.default_rng(0)
    task = Task({"x": {"values": "bool", "count": 40}}, "xor(x)", heads="factorized")
    true = rng.integers(2, size=(4000, 40))
    noise, pair = rng.random(true.shape) < 0.05, np.arange(40) < 2
    assert diagnose(task, true ^ noise, true).verdict == "intended"
    assert diagnose(task, true ^ noise, true, heads="joint").verdict == "undetermined"
    assert diagnose(task, true ^ pair ^ noise, true).map.name == "negate x[0] and x[1]"
    for heads, predicted, found in (("shared", true ^ pair, "factorized"), ("factorized", true[:, ::-1], "permuted")):
        result = diagnose(task, predicted ^ noise, true, heads=heads)
        assert (result.verdict, result.map_heads) == ("outside_architecture", found)
    rarely = true ^ (pair & true[:, 5:10].all(axis=1, keepdims=True))
    assert diagnose(task, rarely, true).verdict == "outside_architecture"


def test_concepts_that_the_rows_do_not_tell_apart_leave_the_wiring_open():
    alike = np.tile([[0, 0], [1, 1]], (50, 1))
    assert diagnose("xor", alike, alike, heads="permuted").verdict == "undetermined"
    assert diagnose("xor", 1 - alike, alike, heads="permuted").map is None


def test_running_out_of_time_is_undetermined():
    true = np.tile(XOR, (20, 1))
    result = diagnose("xor", true, true, heads="shared", time_limit=1e-9)
    assert (result.verdict, result.complete, result.concept_accuracy) == ("undetermined", False, 1)


@pytest.mark.parametrize("seed", seeds(20))
def test_best_assignment(seed):
    scores = np.random.default_rng(seed).integers(4, size=(5, 5))
    found = best_assignment(scores)
    assert sorted(found) == list(range(5))
    assert scores[range(5), found].sum() == max(scores[range(5), order].sum() for order in permutations(range(5)))


@pytest.mark.parametrize("seed", seeds(10))
def test_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    true = rng.integers(1 + seed % 10, size=(300, 2))
    logits = 3 * rng.normal(size=(300, 2, 10)) + 4 * np.eye(10)[true] - 20 * (np.arange(10) > 6)
    result, predicted = diagnose("addition", logits, true, holds="logits"), logits.argmax(2)
    cases = [(result.concepts[f"digit[{k}]"], true[:, k], predicted[:, k]) for k in range(2)]
    for scores, actual, claimed in [*cases, (result.labels["sum"], true.sum(1), predicted.sum(1))]:
        assert scores.accuracy == pytest.approx(metrics.accuracy_score(actual, claimed))
        assert scores.macro_f1 == pytest.approx(metrics.f1_score(actual, claimed, average="macro"))
        assert np.array_equal(scores.confusion, metrics.confusion_matrix(actual, claimed, labels=scores.values))
        assert scores.collapse == pytest.approx(1 - len(set(claimed)) / len({*actual, *claimed}))
    for k, (scores, actual, claimed) in enumerate(cases):
        confidence = np.exp(logits[:, k]).max(1) / np.exp(logits[:, k]).sum(1)
        accuracy, mean = calibration_curve(actual == claimed, confidence, n_bins=15)
        sizes = np.histogram(confidence, 15, (0, 1))[0]
        assert scores.calibration_error == pytest.approx(np.average(abs(accuracy - mean), weights=sizes[sizes > 0]))
    assert result.label_accuracy == result.labels["sum"].accuracy
    assert result.concept_accuracy == pytest.approx((true == predicted).mean())


def test_memory_grows_no_faster_than_the_rows():
    def peak(rows):
        true = np.random.default_rng(0).integers(2, size=(rows, 21))
        tracemalloc.start()
        diagnose("bdd_oia", true, true, heads="permuted")
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(2000) * 8 > peak(16_000) / 1.25


MIXED = '[concepts]\nlight = ["red", "amber", "=go"]\nx = { values = "bool", count = 2 }\n[labels]\ny = "xor(x)"\n'


def test_every_form_gives_the_same_diagnosis(write, tmp_path):
    task, rng = fiberscope.load(write("task.toml", MIXED), heads="shared"), np.random.default_rng(0)
    lights, bits, names = rng.integers(3, size=200), rng.integers(2, size=(200, 2)), np.array(["red", "amber", "=go"])
    logits = {"light": 4 * np.eye(3)[(lights + 1) % 3] + rng.random((200, 3)), "x": 2.0 - 4 * bits}
    chances = {"light": np.exp(logits["light"]), "x": 1 / (1 + np.exp(-logits["x"]))}
    chances["light"] /= chances["light"].sum(1, keepdims=True)
    truth = {"light": names[lights], "x": bits}
    states = pd.DataFrame({"light": truth["light"], "x[0]": bits[:, 0], "x[1]": bits[:, 1]})
    expected = diagnose(task, logits, states, holds="logits")
    assert (expected.verdict, expected.map) == (
        "shortcut",
        fiberscope.Map(task, 'light: red->amber, amber->"=go", "=go"->red; x: 0<->1'),
    )
    for holds, given in (
        ("logits", logits),
        ("probabilities", chances),
        ("values", {"light": names[(lights + 1) % 3], "x": 1 - bits}),
    ):
        archive = truth | {f"pred_{name}": values for name, values in given.items()}
        np.savez(tmp_path / "run.npz", **archive, seed=3)
        columns = {f"pred_x[{k}]": given["x"][:, k] for k in range(2)}
        columns |= (
            {"pred_light": given["light"]}
            if holds == "values"
            else dict(zip(np.char.add("pred_light=", names), given["light"].T, strict=True))
        )
        table = states.assign(**columns)
        table.to_csv(tmp_path / "run.csv", index=False, float_format="%.3f")
        for arguments in ([given, truth], [archive], [table], [tmp_path / "run.npz"], [tmp_path / "run.csv"]):
            result = diagnose(task, *arguments, holds=holds)
            assert (result.map, result.macro_f1, result.cells) == (expected.map, expected.macro_f1, expected.cells)
            assert result.calibration_error == (
                None if holds == "values" else pytest.approx(expected.calibration_error, abs=1e-3)
            )


def test_joint_probabilities_and_rows_without_true_concepts():
    true = np.tile(XOR, (10, 1))
    result = diagnose("xor", np.tile(0.05 + 0.8 * np.eye(4)[::-1], (10, 1)), true, holds="probabilities")
    assert (result.map.name, result.calibration_error) == ("negate x[0] and x[1]", pytest.approx(0.9))
    partly = diagnose("xor", true, np.where(np.arange(40)[:, None] < 20, true, [np.nan, 1]))
    assert (partly.verdict, partly.annotated_rows, partly.concepts["x[1]"].accuracy) == ("undetermined", 20, 0.75)
    blind = diagnose("xor", {"pred_x": true, "parity": np.zeros(40, int)})
    assert (blind.verdict, blind.label_accuracy, blind.concept_accuracy) == ("undetermined", 0.5, None)


HEADER = "x[0],x[1],pred_x[0],pred_x[1]\n"


@pytest.mark.parametrize(
    ("source", "states", "holds", "message"),
    [
        (XOR, XOR[:3], "values", "one for each of the 4 rows of predictions, got 3"),
        ({"x": XOR, "pred_x": XOR[:3]}, None, "values", "differ in length"),
        ({"x": XOR, "pred_x": XOR[:3] / 2}, None, "probabilities", "3 rows of predictions, but 4"),
        (XOR * np.nan, XOR, "values", r"row 1, column x\[0\]: the prediction is empty or NaN"),
        (XOR * np.nan, XOR, "logits", r"example 0 .*x\[0\]: the numbers include NaN"),
        (XOR * 0.9, XOR, "values", "0.9 is not a value.*--holds"),
        (np.ones((4, 2, 2)) / 2, XOR, "values", r"shape \(examples, 2\), got \(4, 2, 2\).*--holds"),
        (XOR * 3.0, XOR, "probabilities", "negative number"),
        (XOR.astype(str), XOR, "logits", "real numbers"),
        (XOR, XOR + 1, "values", r"states: row 3, column x\[0\]: 2 is not a value"),
        (XOR, XOR, "scores", "holds: expected one of"),
        (XOR[:0], XOR[:0], "values", "no rows"),
        (HEADER + "0,0,0,0\n0,1,7,1\n", None, "values", r"line 3, column pred_x\[0\]: '7' is not a value"),
        (HEADER + "0,0,0.5,nan\n", None, "probabilities", r"line 2, column pred_x\[1\]: .*NaN is not a probability"),
        ("x[0],x[1],pred_x[0]\n0,0,0\n", None, "values", r"missing column pred_x\[1\]"),
        ("x[0],x[1],pred_x[0]\n0,0,0\n", None, "logits", r"missing column pred_x\[1\]=0"),
        ("x[0],pred_x[0],pred_x[1]\n0,0,0\n", None, "values", r"missing column x\[1\]"),
        ("pred_x[0]=0,pred_x[0]=1,pred_x[1]\n0.5,0.9,0\n", None, "probabilities", "line 2.* sum to 1.4"),
    ],
)
def test_bad_predictions(source, states, holds, message, write):
    with pytest.raises(TaskError, match=message):
        diagnose("xor", write("run.csv", source) if isinstance(source, str) else source, states, holds=holds)


def test_a_table_with_a_mark_for_missing_values(write):
    result = diagnose("xor", fiberscope.TableSource(write("run.csv", HEADER + "0,1,0,1\n?,?,1,1\n"), missing=["?"]))
    assert (result.rows, result.annotated_rows) == (2, 1)


def test_a_true_state_needs_a_label():
    with pytest.raises(TaskError, match="row 2: this true state has no label"):
        diagnose(Task({"a": "0..2", "b": "0..2"}, "a // b"), [[1, 1], [1, 1]], [[1, 1], [1, 0]])


@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
def test_nothing_is_unpickled(tmp_path, write):
    np.savez(tmp_path / "objects.npz", predictions=np.array([{}, {}]))
    for path in (tmp_path / "objects.npz", write("model.pt", b"\x80\x04"), write("cut.npz", b"PK\x03\x04")):
        with pytest.raises(TaskError, match="pickle"):
            diagnose("xor", path)


def test_the_command_line(write, capsys):
    def run(predicted, times):
        rows = "".join(f"{a},{b},{c},{d}\n" for a, b, c, d in np.hstack([XOR, predicted]))
        return write("run.csv", HEADER + rows * times)

    for predicted, times, status in ((XOR, 9, 0), (XOR[::-1], 9, 1), (XOR, 1, 3)):
        assert main(["diagnose", "xor", run(predicted, times), "--check", "--json"]) == status
        assert json.loads(capsys.readouterr().out)["label_accuracy"] == 1
    assert main(["diagnose", "xor", run(XOR, 1), "--noise", "0.5"]) == 2
    code = "import sys, fiberscope.cli.main as cli; cli.main(sys.argv[1:]); sys.exit('torch' in sys.modules)"
    ended = subprocess.run([sys.executable, "-c", code, "diagnose", "xor", run(XOR[::-1], 9)], capture_output=True)
    assert (ended.returncode, b"Negate x[0] and x[1]" in ended.stdout) == (0, True)

"""`--check` and `assert_identifiable`."""

import random
from contextlib import nullcontext
from dataclasses import replace

import pytest
from helpers.definition import Definition
from helpers.random_tasks import seeds
from helpers.time_policy import lift_ceiling

import fiberscope
from fiberscope import Count, Task, TaskError, assert_identifiable
from fiberscope.cli.main import main
from fiberscope.results.gate import Gate
from fiberscope.results.numbers import Product

TASK = '[concepts]\nd = { values = "0..2", count = 2 }\n[labels]\ny = "%s"\n[data]\nfile = "rows.csv"\n'
ROWS = "d[0],d[1]\n0,0\n0,1\n1,2\n"


@pytest.mark.parametrize(
    ("rule", "rows", "passes"),
    [("sum(d)", ROWS, True), ("sum(d) % 2", ROWS, False), ("sum(d)", ROWS.replace("0,1\n", ""), False)],
)
def test_a_change_to_the_rules_or_the_data_fails_the_build(rule, rows, passes, write, capsys):
    write("rows.csv", rows)
    task = write("task.toml", TASK % rule + '[model]\nheads = "shared"')
    assert main(["count", task, "--check"]) == (not passes)
    assert capsys.readouterr().err.startswith("Check passed" if passes else "Check failed")
    if passes:
        assert assert_identifiable(task).identifiable is True
    else:
        with pytest.raises(AssertionError, match=r"(?s)Check failed.*NOT IDENTIFIABLE.*Example"):
            assert_identifiable(task)


def test_undecided_is_no_pass():
    with pytest.raises(AssertionError, match="undecided, which is no pass"):
        assert_identifiable("addition", time_limit=1e-9)


def test_the_observed_states_alone(write):
    rows = write("rows.csv", "digit[0],digit[1]\n0,0\n0,1\n")
    assert main(["count", "addition", "--data", rows, "--check"]) == 1
    assert main(["count", "addition", "--data", rows, "--check", "--on-support"]) == 0
    assert assert_identifiable(fiberscope.load("addition", data=rows), on_support=True).identifiable is False


@pytest.mark.parametrize(
    ("lower", "upper", "passes"),
    [
        (3, 3, True),
        (4, 4, False),
        (1, 3, True),
        (3, 4, None),
        (4, 9, False),
        (1, 2**4000, None),
        (2**4000, 2**4000, False),
    ],
    ids=lambda value: str(value)[:5],
)
def test_two_shortcuts_are_allowed_only_when_that_is_proven(lower, upper, passes):
    result = replace(fiberscope.count("xor"), admissible=Count(Product.of(lower), Product.of(upper)))
    assert Gate(max_shortcuts=2).passes(result) is passes


def test_bad_gates():
    assert main(["count", "xor", "--max-shortcuts", "15"]) == 2
    assert main(["count", "xor", "--check", "--max-shortcuts", "-1"]) == 2
    with pytest.raises(TaskError, match="whole number"):
        assert_identifiable("xor", max_shortcuts=True)


@pytest.mark.parametrize("share", [-0.1, 5, True, "0.1", float("nan")])
def test_a_disagreement_that_is_no_share(share):
    with pytest.raises(TaskError, match="share of the rows"):
        assert_identifiable("xor", max_disagreement=share)


HALF = [(0, 0, 0), (0, 1, 1), (2, 3, 5), (2, 4, 6)]
SUMS = [(a, b, a + b) for a in range(5) for b in range(5)]


@pytest.fixture
def check(write, capsys):
    """The status of both verbs and of the assertion, which must agree, with the report and the check's sentence."""

    def run(rows, allowed=0, header="digit[0],digit[1],sum"):
        path = write("rows.csv", "\n".join([header, *(",".join(map(str, row)) for row in rows)]))
        options = ["addition_half", "--data", path, "--check", "--max-disagreement", str(allowed)]
        status = main(["audit", *options])
        capsys.readouterr()
        assert main(["count", *options]) == status
        with pytest.raises(AssertionError, match="Check failed") if status else nullcontext():
            assert_identifiable(fiberscope.load("addition_half", data=path), max_disagreement=allowed)
        return status, *(" ".join(text.split()) for text in capsys.readouterr())

    return run


def test_labels_that_contradict_the_rules(check):
    status, report, outcome = check([(a, b, total % 2) for a, b, total in SUMS])
    assert status == 1
    assert "contradict the rules on 22 of 25 rows" in outcome
    assert report.index("THE RULES DISAGREE") < report.index("IDENTIFIABLE")


@pytest.mark.parametrize(("allowed", "status"), [(0, 1), (0.009, 1), (0.01, 0), (1, 0)])
def test_a_slip_passes_only_if_it_is_allowed_for(allowed, status, check):
    assert check([*(SUMS * 4)[1:], (1, 2, 5)], allowed)[0] == status


@pytest.mark.parametrize("label", [5, ""], ids=["mistyped", "missing"])
def test_a_row_without_its_right_label_proves_nothing(label, check):
    assert check(HALF * 50 + [(1, 2, 3)], 0.05)[0] == 0
    status, report, outcome = check(HALF * 50 + [(1, 2, label)], 0.05)
    assert status == 1
    assert "with only the 200 rows" in outcome
    assert "NOT IDENTIFIABLE on the 200 rows" in report
    assert "digit = (2, 3) is read as" in report


def test_no_row_agrees(check):
    status, _, outcome = check([(a, b, 99) for a, b, _ in SUMS], 1)
    assert (status, outcome) == (1, "Check failed: no row records all its labels as the rules give them.")


def test_a_pass_says_that_no_label_was_checked(check):
    status, report, outcome = check(SUMS, header="digit[0],digit[1],total")
    assert status == 0
    assert "no label column for sum" in report
    assert "no label column for sum" in outcome


@pytest.mark.parametrize("title", ["Sum", " SUM "])
def test_a_label_column_in_another_case_is_checked(title, check):
    assert check([(a, b, total % 2) for a, b, total in SUMS], header=f"digit[0],digit[1],{title}")[0] == 1


def test_an_empty_label_column_is_no_pass(check):
    status, report, _ = check([(a, b, "") for a, b, _ in SUMS], 1)
    assert status == 1
    assert report.index("LABELS ARE MISSING") < report.index("IDENTIFIABLE")


def test_a_mark_for_no_label_gets_its_option(check):
    assert '--missing "NA"' in check([*SUMS, (1, 2, "NA")])[1]


def two_labels(rows):
    data = [dict(zip("abyz", row, strict=True)) for row in rows]
    return Task({"a": bool, "b": bool}, {"y": "a", "z": "b"}, data=data, heads="factorized")


BITS = [(0, 0), (0, 1), (1, 0), (1, 1)]
ONLY_Y, ONLY_Z = [(a, b, a, None) for a, b in BITS], [(a, b, None, b) for a, b in BITS]


def test_rows_may_give_a_state_its_labels_between_them():
    assert assert_identifiable(two_labels(ONLY_Y + ONLY_Z)).label_check.agreeing_rows == 8


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (ONLY_Y, {}),
        ([ONLY_Y[0], ONLY_Z[3]], {}),
        (ONLY_Y + [(a, b, 1 - a, b) for a, b in BITS], {"max_disagreement": 1}),
        (ONLY_Y * 10 + ONLY_Z, {"tolerance": 0.1}),  # misreading b costs 2 of the 44 rows, and not 22
    ],
    ids=["never labelled", "on other states", "on wrong rows", "on few rows"],
)
def test_a_label_that_training_hardly_sees_is_no_pass(rows, options):
    with pytest.raises(AssertionError, match="Check failed"):
        assert_identifiable(two_labels(rows), **options)


def test_a_pass_on_the_observed_states_names_those_that_it_leaves_out():
    rows = [dict(zip(["d[0]", "d[1]", "y"], row, strict=True)) for row in [(0, 0, 0), (0, 1, 1), (2, 2, None)]]
    result = fiberscope.count(Task({"d": {"values": "0..2", "count": 2}}, "sum(d)", data=rows, heads="shared"))
    assert (
        Gate(on_support=True).outcome(result).endswith("leaves out 1 state whose recorded labels are wrong or missing.")
    )


def test_count_warns_of_one_row_in_thousands(check, monkeypatch):
    lift_ceiling(monkeypatch, "THIN_MARGIN_WITH_REPEATS")
    status, report, _ = check(HALF * 1000 + [(1, 2, 3)])
    assert status == 0
    assert "THIN MARGIN" in report
    assert "only 1 of 4,001 rows" in report
    assert "THIN MARGIN" not in check(SUMS * 100)[1]


def test_an_annotation_does_not_bring_a_wrong_label_back():
    """Knowing that the first digit of (1, 2) is 1 says nothing of the second, unless their sum is right."""
    rows = [dict(zip(["d[0]", "d[1]", "y"], row, strict=True)) for row in [*HALF, (1, 2, 5)]]
    cells = [{"state": [1, 2], "concepts": ["d[0]"]}]
    digits = {"d": {"values": "0..4", "count": 2}}
    result = fiberscope.count(Task(digits, "sum(d)", data=rows, annotated_cells=cells, heads="shared"))
    assert (result.admissible.value, result.on_agreeing_rows.admissible.value) == (1, 3)


def implication(**options):
    return Task({"a": bool, "b": bool}, "implies(a, b)", heads="factorized", **options)


def test_false_examples_count_only_if_they_are_stated():
    assert assert_identifiable(implication(examples="all")).on_true_examples is None
    result = fiberscope.count(implication(examples="unstated"))
    assert (result.admissible.value, result.on_true_examples.admissible.value) == (1, 8)
    assert Gate().passes(result) is False
    assert "--examples all" in Gate().outcome(result)
    assert Gate(max_shortcuts=7).passes(result) is True
    report = str(result)
    assert report.startswith("NOT IDENTIFIABLE if training sees only true examples")
    assert "\nIDENTIFIABLE if it sees false ones too" in report


def test_unstated_examples_pass_where_both_verdicts_do():
    both = Task({"a": bool, "b": bool}, "a and b", examples="unstated", heads="factorized")
    assert assert_identifiable(both, on_support=True).on_true_examples.identifiable is False
    with pytest.raises(AssertionError, match="only true examples"):
        assert_identifiable(both)


def test_a_rule_that_is_never_true_has_no_second_verdict():
    assert fiberscope.count(Task({"a": bool}, "a and not a", examples="unstated")).on_true_examples is None


def test_a_second_count_that_did_not_finish_is_no_pass(monkeypatch):
    monkeypatch.setattr("fiberscope.analysis.auditing.premises.Premises.recount", lambda _: None)
    assert Gate().passes(fiberscope.count(implication(examples="unstated"))) is None


def test_a_doubt_is_no_pass():
    result = fiberscope.count(implication(doubts=["A learned chance was taken as fixed."]))
    assert (result.admissible.value, result.identifiable, Gate().passes(result)) == (1, None, None)
    assert "NOT STATED: A learned chance was taken as fixed." in str(result)


@pytest.mark.parametrize("verb", [fiberscope.count, fiberscope.audit, fiberscope.plan, fiberscope.list_shortcuts])
def test_a_doubt_leaves_good_news_undecided(verb):
    result = verb(Task({"a": bool}, "a", doubts=["It was guessed."]))
    assert str(result).startswith("UNDECIDED: no wrong reading fits the task as it was read")
    assert getattr(result, "identifiable_on_support", None) is None
    assert "time limit" not in str(result)


def test_a_doubt_does_not_excuse_a_shortcut():
    assert fiberscope.count(Task({"a": bool, "b": bool}, "a", doubts=["It was guessed."])).identifiable is False


@pytest.mark.parametrize("seed", seeds(40))
def test_the_agreeing_rows_against_the_definition(seed):
    rng, heads = random.Random(seed), ["joint", "factorized", "shared", "permuted"][seed % 4]
    concepts, rules = {"d": {"values": [0, 1, 2], "count": 2}}, {"y": rng.choice(["d[0] + d[1]", "d[0] * d[1] - d[0]"])}
    label = Definition(concepts, rules).label
    states = rng.choices(list(label), k=rng.randint(3, 12))
    cells = [label[states[0]][0], None, *(rng.choice([label[state][0]] * 4 + [7, None]) for state in states[2:])]
    data = [{"d[0]": a, "d[1]": b, "y": cell} for (a, b), cell in zip(states, cells, strict=True)]
    agreeing = [state for state, cell in zip(states, cells, strict=True) if (cell,) == label[state]]
    result = fiberscope.count(Task(concepts, rules, data=data, heads=heads))
    definition = Definition(concepts, rules, data=agreeing, heads=heads)
    on_support = definition.solve()[0]
    assert result.label_check.agreeing_rows == len(agreeing)
    recount = result.on_agreeing_rows
    assert recount.admissible_on_support.value == on_support
    assert recount.admissible.value == on_support * definition.free_factor()


def test_other_heads_are_not_called_safe_on_unstated_examples():
    result = fiberscope.audit(implication(examples="unstated"), heads="joint")
    assert result.other_architectures["factorized"].on_true_examples.admissible.value == 8
    assert "1, but 8 on true examples alone" in str(result)


def test_an_audit_offers_a_fix_for_the_second_verdict():
    result = fiberscope.audit(implication(examples="unstated"))
    assert (result.identifiable, result.fix.possible) == (True, True)
    assert "The cheapest fix" in str(result)

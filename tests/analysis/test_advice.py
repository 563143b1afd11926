"""Reports advise only what fits the task, and name what a promise rests on."""

import pytest

import fiberscope as fs

DIGITS = {"d": {"values": "0..4", "count": 2}}
HALF = [(0, 0), (0, 1), (2, 3), (2, 4)]
ANIMALS = "kind,fur,wings,fins\ncat,1,0,0\nbat,1,1,0\ncod,0,0,1\n"


def text_of(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("verb", [fs.audit, fs.plan])
def test_a_class_table_is_its_own_annotation(verb, write):
    task = fs.load(write("animals.csv", ANIMALS), label="kind")
    text = text_of(verb(task))
    assert "--supervise all" in text
    assert "fiberscope ground" not in text
    assert fs.count(fs.load(write("animals.csv", ANIMALS), label="kind", supervise="all")).identifiable_on_support


def test_a_label_with_two_rows_does_not_give_its_concepts(write):
    result = fs.audit(fs.load(write("animals.csv", ANIMALS + "cat,0,0,0\n"), label="kind"))
    assert not result.assumptions.is_class_table
    assert "--supervise all" not in text_of(result)


@pytest.mark.parametrize("verb", [fs.count, fs.audit, fs.plan, lambda task: fs.compare(task, "joint", on_support=True)])
def test_good_news_names_the_forbidden_combinations(verb, write):
    text = text_of(verb(fs.load(write("animals.csv", ANIMALS), label="kind", unlisted="forbidden")))
    assert "--unlisted forbidden" in text.partition("What this assumes")[0]
    assert "collect" not in text


@pytest.mark.parametrize("closed", [False, True])
def test_a_closed_task_has_nothing_outside_its_data(closed):
    text = text_of(fs.audit(fs.Task(DIGITS, "sum(d)", data=HALF, closed=closed, heads="shared")))
    assert ("Outside the training data" in text) is not closed


def test_a_pass_says_that_it_rests_on_a_closed_task():
    result = fs.assert_identifiable(fs.Task(DIGITS, "sum(d)", data=HALF[:2], closed=True, heads="shared"))
    assert "closed = true" in text_of(result)


def test_a_plan_under_wrong_labels_says_that_it_takes_the_rules_as_right():
    rows = [{"d[0]": a, "d[1]": b, "y": (a + b) % 2} for a in range(5) for b in range(5)]
    text = text_of(fs.plan(fs.Task(DIGITS, "sum(d)", data=rows, heads="shared")))
    assert text.index("NOTHING TO DO") < text.index("takes the rules as right") < text.index("What to do next")


def test_what_is_always_read_correctly_carries_the_doubt():
    rows = [{"d[0]": a, "d[1]": b, "y": a + b} for a, b in HALF] + [{"d[0]": 1, "d[1]": 2, "y": None}]
    text = text_of(fs.audit(fs.Task(DIGITS, "sum(d)", data=rows, heads="shared")))
    assert text.index("more may be at risk") < text.index("always read correctly")


def test_many_whole_rows_are_one_instruction(write):
    rows = write("rows.csv", "k\n" + "\n".join(map(str, range(40))))
    plan = fs.plan(fs.Task({"k": "0..39"}, "k % 2", data=rows), "labels")
    assert "Annotate all concepts in 40 data rows: 1..40." in text_of(plan)


@pytest.mark.parametrize(
    ("tasks", "options", "headline"),
    [
        (["addition"], {}, "NO SHORTCUT in 1 case."),
        (["addition", "xor"], {}, "SHORTCUTS in 1 of 2 cases."),
        (["addition"], {"time_limit": 1e-9}, "SHORTCUTS ARE NOT RULED OUT in 1 of 1 case."),
    ],
)
def test_the_headline_of_a_comparison(tasks, options, headline):
    assert text_of(fs.compare(tasks, "shared", **options)).startswith(headline)

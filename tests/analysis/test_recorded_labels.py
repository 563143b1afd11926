"""Rules that are partly wrong, against trying every map."""

import itertools
import random
from collections import Counter

import pytest
from helpers.definition import Definition
from helpers.random_tasks import random_task, seeds
from helpers.time_policy import lift_ceiling, skip

import fiberscope


@pytest.fixture(autouse=True)
def _only_what_is_checked(monkeypatch):
    monkeypatch.setattr("fiberscope.task.task.NAMED", ())
    skip(monkeypatch, "AUDIT_FIX")
    lift_ceiling(monkeypatch, "BEST_FIT")


@pytest.mark.parametrize("seed", seeds(90))
def test_conflicts_and_the_best_fit(seed):
    tasks = (
        random_task(1000 * attempt + seed, ["joint", "factorized", "shared", "objects", "permuted"][seed % 5], "listed")
        for attempt in itertools.count()
    )
    arguments = next(
        a
        for a in tasks
        if len(a["data"]) > 2
        and Definition(**a).candidates() <= 1500
        and "[" not in "".join(r[0] for r in a["labels"].values())
    )
    definition, rng = Definition(**arguments), random.Random(seed)
    rows = [
        (g, definition.label[rng.choice(definition.labelled) if rng.random() < 0.5 else g])
        for g in map(tuple, arguments["data"])
    ]
    titles = [*definition.names, *arguments["labels"]]
    data = [dict(zip(titles, (*g, *map(int, label)), strict=True)) for g, label in rows]
    result = fiberscope.audit(fiberscope.Task(**arguments | {"data": data}))
    check, by_state = result.label_check, {g: Counter(label for h, label in rows if h == g) for g, _ in rows}

    def fit(wiring, table):
        return sum(definition.label[definition.read(g, wiring, table)] == label for g, label in rows) / len(rows)

    truth = sum(definition.label[g] == label for g, label in rows)
    assert (check.rows, check.disagreeing_rows, check.states) == (len(rows), len(rows) - truth, len(by_state))
    assert check.conflicting_states == len(check.conflicts) == sum(len(labels) > 1 for labels in by_state.values())
    assert check.best_accuracy == sum(max(labels.values()) for labels in by_state.values()) / len(rows)
    assert fiberscope.to_text(result)
    if check.disagreeing_rows:
        best = max(fit(wiring, table) for wiring, table, _ in definition.every_map())
        assert check.preferred_is_best
        assert (check.preferred.accuracy if check.preferred else truth / len(rows)) == best, arguments
        assert not check.preferred or fit(*definition.tables_of(check.preferred.map)) == best > truth / len(rows)


def audit_with_columns(order, labels=("y", "z")):
    rng, rules = random.Random(0), {"y": "a and not b or c and d and not e", "z": "b + 2 * c - e"}
    concepts = {name: [0, 1] for name in "abcde"}
    definition = Definition(concepts, rules)
    states = rng.choices(definition.states, k=300)
    data = [dict(zip([*order, *labels], (*g, *map(int, definition.label[g])), strict=True)) for g in states]
    return fiberscope.audit(fiberscope.Task(concepts, rules, data=data, heads="factorized"))


@pytest.mark.parametrize(("order", "name"), [("adcbe", "swap b and d"), ("bcdea", "cycle")])
def test_swapped_and_shifted_columns(order, name):
    result = audit_with_columns(order)
    assert result.label_check.reordering.accuracy == 1
    assert name in result.label_check.reordering.map.name
    assert "CHECK THE COLUMNS" in fiberscope.to_text(result)


def test_swapped_label_columns():
    assert audit_with_columns("abcde", ("z", "y")).label_check.better_columns == {"y": "z", "z": "y"}
    assert audit_with_columns("abcde").label_check.reordering is None

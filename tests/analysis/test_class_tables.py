"""What the audit of a table of concepts and labels finds, and how it leads."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers.random_tasks import seeds
from helpers.time_policy import lift_ceiling

import fiberscope
from fiberscope.analysis.auditing import separating
from fiberscope.results.gate import Gate

ANIMALS = pd.DataFrame(
    [
        ("cat", 1, 0, 0, 1, 0),
        ("seal", 1, 1, 1, 1, 0),
        ("trout", 0, 1, 1, 1, 0),
        ("crow", 0, 0, 0, 1, 1),
    ],
    columns=["kind", "fur", "water", "swims", "eyes", "wings"],
)


def flat(result):
    return " ".join(str(result).split())


def test_what_can_be_acted_on_comes_before_the_count():
    result = fiberscope.audit(fiberscope.load(ANIMALS, label="kind"))
    assert (result.freedom.never_vary, result.freedom.needed) == (("eyes",), ("fur",))
    text = flat(result)
    order = [
        "NOT IDENTIFIABLE",
        "can tell them apart: water, swims.",
        "cannot learn them: eyes.",
        "any one of them could be dropped: water, swims, eyes, wings.",
        "2 of the 5 concepts tell all labels apart (no fewer can)",
        "allow on this data: 100.0%",
        "What to do next",
        "Can be constant, one at a time, provided that all the others are read correctly",
        str(result.admissible_on_support),
    ]
    places = list(map(text.index, order))
    assert places == sorted(places)


def test_with_every_concept_supervised_the_headline_is_about_the_observed_states():
    result = fiberscope.audit(fiberscope.load(ANIMALS, label="kind", supervise="all"))
    assert "IDENTIFIABLE on the observed states" in flat(result)
    assert "NOT IDENTIFIABLE" not in flat(result)
    assert (Gate().passes(result), Gate(on_support=True).passes(result)) == (False, True)
    assert "--on-support" in Gate().outcome(result)


def test_labels_that_the_concepts_do_not_determine():
    rows = pd.concat([ANIMALS, ANIMALS, ANIMALS.iloc[[1, 1]].assign(kind=["otter", "seal"])])
    result = fiberscope.audit(fiberscope.load(rows, label="kind", supervise="all"))
    assert result.label_check.best_accuracy == 0.9
    assert result.freedom.identical == (("water", "swims"),)
    assert "THE CONCEPTS DO NOT DETERMINE THE LABELS" in flat(result)
    assert "more than 90.0% of the rows" in flat(result)
    assert Gate(on_support=True).passes(result) is False
    assert Gate(on_support=True, max_disagreement=0.1).passes(result) is True


def test_a_pass_names_what_was_forbidden():
    result = fiberscope.count(fiberscope.load(ANIMALS, label="kind", unlisted="forbidden", heads="factorized"))
    assert result.identifiable_on_support
    assert "--unlisted forbidden" in flat(result).split("What to do next")[0]


def random_table(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(2, 4))
    rows = np.unique(rng.random((rng.integers(2, 30), 9)) ** rng.integers(1, 4) * size // 1, axis=0).astype(int)
    labels = np.unique(rng.integers(0, rng.integers(1, 40), len(rows)), return_inverse=True)[1]
    return fiberscope.Task({"x": {"values": range(size), "count": 9}}, "0"), rows, labels


def separates(chosen, rows, labels):
    seen = {}
    return all(
        seen.setdefault(tuple(row[list(chosen)]), label) == label for row, label in zip(rows, labels, strict=True)
    )


@pytest.mark.parametrize("seed", seeds(40))
@pytest.mark.parametrize("is_exact", [True, False])
def test_the_separating_set_against_trying_every_set(seed, is_exact, monkeypatch):
    monkeypatch.setattr(separating, "_PAIRS_PER_ROUND", 5 if seed % 2 else 1000)
    monkeypatch.setattr(separating, "_WIDEST_GAP_SEARCHED", 9 if is_exact else 0)
    lift_ceiling(monkeypatch, "FREE_SET")
    task, rows, labels = random_table(seed)
    every_set = (chosen for size in range(10) for chosen in itertools.combinations(range(9), size))
    fewest = next(len(chosen) for chosen in every_set if separates(chosen, rows, labels))
    found = separating.separating_set(task, rows, labels)
    assert separates([task.concepts.names.index(name) for name in found.concepts], rows, labels)
    assert found.lower_bound <= fewest <= len(found.concepts)
    assert not is_exact or found.lower_bound == len(found.concepts)


def test_the_bound_counts_pairs_that_need_concepts_of_their_own(monkeypatch):
    """Each of 12 pairs of classes differs in two concepts alone, so 12 are needed, where 5 have enough values."""
    monkeypatch.setattr(separating, "_WIDEST_GAP_SEARCHED", 0)
    own = np.repeat(np.eye(12, dtype=int), 2, axis=1)
    rows = np.concatenate([own, np.zeros((1, 24), dtype=int)])
    task = fiberscope.Task({"x": {"values": "bool", "count": 24}}, "0")
    found = separating.separating_set(task, rows, np.arange(13))
    assert (len(found.concepts), found.lower_bound) == (12, 12)

"""Every result of the verbs that need only a task says the same after pickle and deepcopy."""

import copy
import pickle
import random

import pytest
from helpers.random_tasks import seeds

import fiberscope as fs
from fiberscope.results.gate import Gate

HEADS = ["joint", "factorized", "shared", "permuted"]
VERBS = {
    "count": fs.count,
    "audit": fs.audit,
    "group": fs.group,
    "list_shortcuts": fs.list_shortcuts,
    "sample_shortcuts": lambda task: fs.sample_shortcuts(task, 2),
    "check_map": lambda task: fs.check_map(task, lambda d: {"d": d}),
    "plan": fs.plan,
    "budget": lambda task: fs.plan(task, budget=2),
    "cover": lambda task: fs.plan(task, cover=2),
    "compare": lambda task: fs.compare(task, ["joint", "shared"]),
}


def random_task(seed):
    """Its rule is a function that cannot be pickled, and some of its rows are mislabelled or unlabelled."""
    rng = random.Random(seed)
    modulus = rng.choice([2, 3, 5])
    states = [(rng.randrange(3), rng.randrange(3)) for _ in range(8)]
    rows = [{"d[0]": a, "d[1]": b, "y": rng.choice([(a + b) % modulus] * 6 + [0, None])} for a, b in states]
    return fs.Task(
        {"d": {"values": "0..2", "count": 2}},
        lambda d: sum(d) % modulus,
        data=rows,
        heads=HEADS[seed % len(HEADS)],
        label_layer=rng.choice(["fixed", "fixed", "learned"]),
    )


def answers(result):
    found = [fs.to_json(result), str(result), repr(result)]
    if isinstance(result, fs.CountResult):
        found.append(Gate(max_disagreement=1).outcome(result))
        found.append(result.witness and result.witness.map.notation)
    if isinstance(result, fs.Plan) and result.cost is not None:
        found.append(fs.to_json(fs.count(result.repaired)))
    if isinstance(result, fs.CountTable):
        found += [result.to_csv(), result.to_latex()]
    return found


@pytest.mark.parametrize("seed", seeds(4))
@pytest.mark.parametrize("verb", VERBS)
def test_a_copy_gives_the_same_answers(verb, seed):
    result = VERBS[verb](random_task(seed))
    expected = answers(result)
    for twin in copy.deepcopy(result), pickle.loads(pickle.dumps(result)):
        assert answers(twin) == expected
        assert "<html" in fs.to_html(twin)

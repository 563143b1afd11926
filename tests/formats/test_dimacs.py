"""DIMACS in and out, and seeded samples of the states, against the definition."""

import itertools
import json
import math
import random

import numpy as np
import pytest
from helpers.definition import Definition
from helpers.random_tasks import random_separating_task, random_task, seeds
from helpers.sequences import Examples, random_sequence_task
from pysat.card import CardEnc, EncType
from pysat.solvers import Minisat22

import fiberscope
from fiberscope import Task, TaskError
from fiberscope.cli.main import main


def random_formula(rng):
    variables = rng.randint(1, 4)
    literals = [sign * variable for variable in range(1, variables + 1) for sign in (1, -1)]
    return variables, [rng.choices(literals, k=rng.randint(1, 3)) for _ in range(rng.randint(0, 4))]


def written_somehow(variables, clauses, rng):
    gaps = [" ", "  ", "\t", "\n", "\n\n", "\nc 1 2 0\n", " c note 3 0\n", "\n  comment\n"]
    header = rng.choice(["p cnf {} {}", " p  cnf\t{}  {} ", "P CNF {} {}"]).format(variables, len(clauses))
    body = "".join(f"{literal}{rng.choice(gaps)}" for clause in clauses for literal in [*clause, 0])
    trailer = rng.choice(["", "\n%\n0\n\n"])
    text = rng.choice(["", "\ufeff"]) + rng.choice(["", "c p cnf 9 9\nc\n"]) + f"{header}\n{body}{trailer}"
    return text.replace("\n", rng.choice(["\n", "\r\n"]))


def definition_of(variables, clauses, **more):
    rule = f"all(any(x[abs(k) - 1] == (k > 0) for k in clause) for clause in {clauses})"
    return Definition({"x": {"values": [0, 1], "count": variables}}, {"y": rule}, heads="permuted", **more)


@pytest.mark.parametrize("seed", seeds(25))
def test_a_formula_written_in_any_way(seed, write):
    rng = random.Random(seed)
    variables, clauses = random_formula(rng)
    task = fiberscope.load(write(rng.choice(["f.cnf", "F.CNF.txt", "f"]), written_somehow(variables, clauses, rng)))
    definition = definition_of(variables, clauses)
    assert [(task.labels[0].on(state),) for state in definition.states] == list(definition.label.values())
    result = fiberscope.count(task, heads="permuted")
    assert result.admissible.value == definition.solve()[0]
    assert bool(result.assumptions.constant_labels) == (len(set(definition.label.values())) == 1)


@pytest.mark.parametrize("seed", seeds(20))
def test_a_sample_with_concept_labels(seed, write):
    rng = random.Random(seed)
    variables, clauses = random_formula(rng)
    share, supervised = rng.choice([1, 0.5, 0.9, 2, 100]), rng.choice([0, 0.5, 1, 2])
    states = list(itertools.product([0, 1], repeat=variables))

    def drawn(rows, amount):
        kept = np.random.RandomState(seed).permutation(len(rows))[: int(amount if amount > 1 else amount * len(rows))]
        return rows if amount == 1 else [rows[number] for number in kept]

    rows = drawn(states, share)
    definition = definition_of(variables, clauses, data=rows, annotated_rows=drawn(rows, supervised))
    path = write("f.cnf", written_somehow(variables, clauses, rng))
    task = fiberscope.load(path, heads="permuted", subsample=share, concept_sup=supervised, data_seed=seed)
    assert fiberscope.count(task).admissible.value == definition.solve()[0] * definition.free_factor()


def projected(shown, variables, clauses, kind="ind"):
    lines = [f"c {kind} {' '.join(map(str, shown[start::2]))} 0" for start in (0, 1)]
    header = f"p cnf {variables} {len(clauses)}"
    return "\n".join([header, lines[0], header, *(" ".join(map(str, [*c, 0])) for c in clauses), lines[1], ""])


@pytest.mark.parametrize("seed", seeds(150))
def test_a_projection_asks_whether_the_other_variables_can_be_set(seed, write):
    rng = random.Random(seed)
    variables = rng.randint(2, 8)
    literals = [sign * variable for variable in range(1, variables + 1) for sign in (1, -1)]
    clauses = [rng.choices(literals, k=rng.choice([1, 2, 3, 3, 3, 3, 4])) for _ in range(rng.randint(0, 3 * variables))]
    for _ in range(rng.randint(0, 2)):
        output, first, second = rng.sample(literals, 3)
        clauses += [[-output, first], [-output, second], [output, -first, -second]]
    shown = rng.sample(range(1, variables + 1), rng.randint(1, min(variables, 4)))
    task = fiberscope.load(write("f.cnf", projected(shown, variables, clauses, rng.choice(["ind", "p show"]))))
    solutions = {
        tuple(state[variable - 1] for variable in sorted(shown))
        for state in itertools.product([0, 1], repeat=variables)
        if all(any(state[abs(k) - 1] == (k > 0) for k in clause) for clause in clauses)
    }
    for state in itertools.product([0, 1], repeat=len(shown)):
        assert task.labels[0].on(state) == (state in solutions)


@pytest.mark.parametrize("encoding", ["seqcounter", "sortnetwrk", "cardnetwrk", "totalizer"])
def test_an_encoding_with_too_many_states_to_list(encoding, write):
    rng, inputs = random.Random(0), list(range(1, 41))
    formula = CardEnc.atmost(inputs, 5, encoding=getattr(EncType, encoding))
    task = fiberscope.load(write("f.cnf", projected(inputs, formula.nv, formula.clauses)))
    for ones in range(3, 9):
        assert task.labels[0].on(rng.sample([1] * ones + [0] * (40 - ones), 40)) == (ones <= 5)


def test_a_chain_of_gates_keeps_its_size(write):
    """The parity of 60 bits, which has 2^59 clauses without its helpers."""
    clauses, last = [], 1
    for bit in range(2, 61):
        new = 59 + bit
        clauses += [[-new, last, bit], [-new, -last, -bit], [new, -last, bit], [new, last, -bit]]
        last = new
    task = fiberscope.load(write("f.cnf", projected(range(1, 61), last, [*clauses, [last]])), examples="all")
    assert fiberscope.count(task, heads="factorized").admissible.value == 2**59


def test_a_projection_that_cannot_be_worked_out_is_refused(write, monkeypatch):
    monkeypatch.setattr("fiberscope.logic.cnf.projection._MOST_ROUNDS", 2)
    rng = random.Random(0)
    clauses = [[v * rng.choice([1, -1]) for v in rng.sample(range(1, 31), 3)] for _ in range(90)]
    with pytest.raises(TaskError, match="leave too many cases; list more variables"):
        fiberscope.load(write("f.cnf", projected(range(1, 9), 30, clauses)))


def test_the_last_zero_may_be_left_out(write):
    with_zero, without = (fiberscope.load(write("f.cnf", f"p cnf 2 2\n1 0\n-1 2{end}\n")) for end in (" 0", ""))
    assert with_zero.label_parts == without.label_parts


def test_a_sample_of_too_many_states_to_list(write):
    path = write("f.cnf", "p cnf 100 1\n1 0\n")
    rows = fiberscope.load(path, subsample=500).data.rows
    assert len(set(map(tuple, rows.tolist()))) == 500
    assert (rows == fiberscope.load(path, subsample=500).data.rows).all()
    with pytest.raises(TaskError, match="at most 1,048,576 states"):
        fiberscope.load(path, subsample=0.5)


def test_a_sample_keeps_to_the_observed_states(write):
    path = write("t.toml", '[concepts]\na = "0..9"\nb = "0..9"\n[labels]\ny = "a / b"\n[data]\nwhere = "a > 6"')
    rows = fiberscope.load(path, subsample=0.5).data.rows.tolist()
    assert len(rows) == 13
    assert all(a > 6 and b for a, b in rows)


def test_an_unsatisfiable_formula_is_reported_as_a_constant_label(write, capsys):
    rng = random.Random(0)
    clauses = [[v * rng.choice([1, -1]) for v in rng.sample(range(1, 41), 3)] for _ in range(300)]
    path = write("f.cnf", written_somehow(40, clauses, rng))
    assert main(["count", path, "--heads", "permuted", "--json"]) == main(["count", path]) == 0
    as_json, as_text = capsys.readouterr().out.split("\n", 1)
    assert json.loads(as_json)["admissible"]["value"] == str(math.factorial(40) * 4**40)
    assert "CONSTANT LABEL: y is 0 whatever the concepts are" in as_text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p cnf 2 2\n1 2 0\n", "line 1: the header declares 2 clauses, but 1 clause ending in 0 follow"),
        ("c\np cnf 2 1\n1 0 2 0\n", "line 2: the header declares 1 clause, but 2 clauses"),
        ("p cnf 2 1\n1 0 2", "the header declares 1 clause"),
        ("p cnf 2 1\n1 2", "the last clause does not end in 0"),
        ("p cnf 2 1\n1 -3 0\n", "line 2: variable 3 is used, but the header declares only 2"),
        ("1 2 0\n", "line 1: expected a header"),
        ("p wcnf 2 1\n5 1 0\n", "line 1: this is weighted MaxSAT"),
        ("c nothing\n", "there is no header"),
        ("p cnf 2 1\nx1 2 0\n", "line 2: this is an XOR clause"),
        ("p cnf 2 1\n1 two 0\n", "line 2: expected whole numbers with spaces between them, got 'two'"),
        ("p cnf 2 1\nw 1 0.3\n1 2 0\n", "line 2: this line gives a literal a weight"),
        ("p cnf 2 1\nc p weight 1 0 0\n1 2 0\n", "line 2: this line gives a literal the weight 0"),
        ("c new style\nh 1 2 0\n3 -1 0\n", "line 2: this is weighted MaxSAT"),
        ("p cnf 2 1\ne 1 0\n1 2 0\n", "line 2: this is a quantifier of QDIMACS"),
        ("p cnf 2 1\nc ind 1 3 0\n1 2 0\n", "line 2: the projection has variable 3"),
        ("p cnf 2 1\nc ind 1 -2 0\n1 2 0\n", "line 2: a projection lists variables"),
        ("p cnf 2 1\nc ind 0\n1 2 0\n", "the projection lists 0 variables"),
        ("p cnf 2 1\nc ind 1 0\nc p show 2 0\n1 2 0\n", "list different variables"),
        ("p cnf 2 1\n1 0\np cnf 3 1\n", "line 3: this is a second header, and it differs"),
        ("p cnf 2 1\n1 0\n%\n2 0\n", "line 4: '2 0' comes after the %"),
        ("p cnf 99999999999 1\n1 0\n", "the limits are 1 and 5,000"),
    ],
)
def test_a_faulty_file(text, message, write):
    with pytest.raises(TaskError, match=rf"f\.cnf: .*{message}"):
        fiberscope.load(write("f.cnf", text))


def count_models(text):
    """All models, and their distinct projections."""
    lines = [line.split() for line in text.splitlines()]
    clauses = [list(map(int, line[:-1])) for line in lines if line[0] not in "pc"]
    shown = {int(word) for line in lines if line[:3] == ["c", "p", "show"] for word in line[3:-1]}
    assert sum(line[:2] == ["c", "ind"] or line[:3] == ["c", "p", "show"] for line in lines) == 1  # or Ganak refuses it
    variables = int(lines[0][2])
    assert lines[0] == ["p", "cnf", str(variables), str(len(clauses))]
    assert all(len(set(map(abs, clause))) == len(clause) for clause in clauses)
    with Minisat22(bootstrap_with=[*clauses, [variables + 1]]) as solver:
        models = list(solver.enum_models())
    return len(models), len({tuple(literal for literal in model if abs(literal) in shown) for model in models})


@pytest.mark.parametrize("make", [random_task, random_separating_task])
@pytest.mark.parametrize("seed", seeds(21))
def test_an_export_has_one_model_for_each_map(make, seed):
    for attempt in itertools.count():
        definition = Definition(**(task := make(seed + 420 * attempt)))
        if len(definition.support) <= 16 and (expected := definition.solve()[0]) <= 300:
            break
    assert count_models(fiberscope.to_dimacs(Task(**task), on_support=True)) == (expected, expected)
    if (expected := expected * definition.free_factor()) <= 300:
        assert count_models(fiberscope.to_dimacs(Task(**task))) == (expected, expected)


@pytest.mark.parametrize("seed", seeds(20))
def test_an_export_with_sequences_and_known_inputs(seed):
    for attempt in itertools.count():
        examples = Examples(**(task := random_sequence_task(seed + 420 * attempt)))
        if len(examples.support) <= 40 and (expected := len(list(examples.maps()))) * examples.free_factor() <= 1000:
            break
    assert count_models(fiberscope.to_dimacs(Task(**task), on_support=True)) == (expected, expected)
    assert count_models(fiberscope.to_dimacs(Task(**task))) == (expected * examples.free_factor(),) * 2


def test_a_known_input_is_not_wired_to_another_concept():
    task = Task({"a": bool, "b": bool, "asked": {"values": bool, "known": True}}, "a ^ b ^ asked", heads="permuted")
    assert count_models(fiberscope.to_dimacs(task)) == (4, 4)


def test_export_on_the_command_line(tmp_path, write, capsys):
    target = str(tmp_path / "count.cnf")
    assert main(["export", write("and.cnf", "p cnf 3 3\n1 0 2 0 3 0"), "--heads", "permuted", "-o", target]) == 0
    assert count_models((tmp_path / "count.cnf").read_text()) == (6, 6)
    assert main(["export", "xor", "-o", target]) == main(["export", "kand_logic", "--on-support"]) == 2
    exists, too_large = capsys.readouterr().err.splitlines()
    assert "exists" in exists
    assert "more than the limit of 100,000 states" in too_large


def test_an_export_of_any_length_that_is_too_large_asks_for_a_longest_length(monkeypatch):
    monkeypatch.setattr("fiberscope.formats.dimacs.writer.MAX_CLAUSES", 100)
    task = Task({"s": {"values": list("abc"), "count": "1.."}}, {"y": {"ltlf": "F a & F b"}}, heads="shared")
    with pytest.raises(TaskError, match="clauses; give each sequence a longest length"):
        fiberscope.to_dimacs(task)

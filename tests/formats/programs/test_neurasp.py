"""NeurASP programs, against clingo's stable models on each state and against the rules that they express."""

import itertools
import random
from collections import Counter
from fractions import Fraction

import clingo
import numpy as np
import pytest
from helpers.labelling import check_labels
from helpers.random_tasks import seeds
from helpers.sample_programs import WEATHER, chances_of, read_program

import fiberscope
from fiberscope import TaskError
from fiberscope.cli.main import main
from fiberscope.formats.programs import labels
from fiberscope.formats.programs.asp import grounding, models
from fiberscope.logic.expressions.evaluate import evaluate

PAIR = "pic(p). pic(q).\nnn(val(1, X), [0, 1, 2]) :- pic(X).\n"
SUM = PAIR + "total(S) :- val(0, p, A), val(0, q, B), S = A + B.\n"
STRATIFIED = [
    "r(X) :- val(0, i, X).",
    "r(X) :- s(X), not val(2, i, X).",
    "r(Y) :- r(X), e(X, Y).",
    "r(X) :- r(Y), r(Z), X = (Y + Z) \\ 3, val(1, i, Y).",
    "r(2) :- 2 { r(0); r(1); val(1, i, 2) }.",
    "s(X) :- r(X), val(1, i, X).",
    "s(X) :- val(1, i, X), val(2, i, Y), X < Y.",
    "e(X, Y) :- val(1, i, X), val(2, i, Y).",
    "e(X, Y) :- e(Y, X).",
    "e(X, Z) :- e(X, Y), e(Y, Z).",
    "e(X, Z) :- e(Y, Z), e(X, Y).",
    "e(0, 1) :- r(2).",
    "e(X, 2) :- val(0, i, X).",
    "out(X) :- r(X), not s(X).",
    "out(N) :- N = #count { X : r(X) }.",
    "out(N) :- N = #sum { X, I : val(I, i, X); -2 : s(1) }.",
    "out(M) :- M = #max { X : e(X, _); 0 }.",
    "out(all) :- r(X) : s(X).",
    "out(loop) :- e(X, X).",
    ":- r(0), r(1), not s(2).",
    "-s(1) :- val(0, i, 2).",
]
UNSTRATIFIED = [
    "{ s(0); s(2) } 1.",
    "s(1); r(1) :- val(0, i, 1).",
    "s(X) :- val(2, i, X), not r(X).",
    "s(0) :- not s(0), r(2).",
]


def by_clingo(rules, state):
    """The share of the stable models in which each answer holds."""
    control = clingo.Control(["0", "--warn=none"])
    control.add(rules + "".join(f"val({place}, i, {value})." for place, value in enumerate(state)) + "#show out/1.")
    control.ground([("base", [])])
    with control.solve(yield_=True) as handle:
        found = [[str(atom.arguments[0]) for atom in model.symbols(shown=True)] for model in handle]
    return {answer: Fraction(times, len(found)) for answer, times in Counter(itertools.chain(*found)).items()}


@pytest.mark.parametrize("seed", seeds(40))
def test_random_programs(seed, write, monkeypatch):
    rng = random.Random(seed)
    chosen = rng.sample(STRATIFIED, rng.randint(5, 12)) + rng.sample(UNSTRATIFIED, rng.choice([0, 0, 0, 1, 2]))
    rules = "\n".join([*chosen, "out(none) :- val(0, i, 0), val(1, i, 0), val(2, i, 0).\n"])
    expected = {state: by_clingo(rules, state) for state in itertools.product(range(3), repeat=3)}
    path = write("p.lp", "nn(val(3, i), [0, 1, 2]).\n" + rules)
    if not any(expected.values()):
        with pytest.raises(TaskError, match=r"no answer on any state|no stable model"):
            read_program(path, "out(X)")
        return
    for most_states in (labels.MAX_CALLS, 0):
        monkeypatch.setattr(labels, "MAX_CALLS", most_states)
        found = chances_of(read_program(path, "out(X)"))
        assert {state: {str(answer): p for answer, p in own.items()} for state, own in found.items()} == expected


def test_one_network_on_two_inputs_is_a_shared_head(write, tmp_path):
    task = fiberscope.load(write("p.lp", "\ufeff" + SUM.replace("\n", "\r\n")), query="total(_)")
    check_labels(task, lambda a, b: a + b, tmp_path)
    assert (task.architecture.name, task.concepts.names) == ("shared", ("val[0]", "val[1]"))
    assert "val[1] is val(0,q,_)" in task.notes[0]


def test_the_outputs_on_one_input_are_read_together(write):
    task = read_program(write("p.lp", "nn(bit(2, (i2; i10)), [no, yes]). any :- bit(_, _, yes)."), "any")
    assert task.concepts.names == ("bit_i2_0", "bit_i2_1", "bit_i10_0", "bit_i10_1")
    assert [head.slots for head in task.architecture.heads] == [((0, 1), (2, 3))]
    assert task.examples_unstated


@pytest.mark.parametrize(
    "reaching",
    [
        "at(0). at(Y) :- at(X), link(X, Y). linked :- at(15).",
        "path(X, Y) :- link(X, Y). path(X, Z) :- path(X, Y), path(Y, Z). linked :- path(0, 15).",
    ],
)
def test_reachability_on_a_grid_is_not_listed(reaching, write):
    edges = [(node, node + 1) for node in range(16) if node % 4 < 3] + [(node, node + 4) for node in range(12)]
    program = "".join(f"ends({number}, {a}, {b}). " for number, (a, b) in enumerate(edges))
    program += "nn(on(24, g), [off, on]). link(X, Y) :- ends(E, X, Y), on(E, g, on). link(X, Y) :- link(Y, X). "
    task = read_program(write("p.lp", program + reaching), "linked")
    assert isinstance(task.labels[0].source, str)

    def is_linked(row):
        reached = {0}
        for _ in range(16):
            reached |= {node for edge in itertools.compress(edges, row) if reached & set(edge) for node in edge}
        return int(15 in reached)

    rows = np.random.default_rng(0).integers(2, size=(300, 24))
    (column,) = evaluate(task.label_parts, rows)
    assert [column.at(row) for row in range(len(rows))] == list(map(is_linked, rows))


@pytest.mark.parametrize(
    ("rules", "query"),
    [
        ("has(D, yes) :- val(0, _, D). has(D, no) :- D = 0..2, not has(D, yes).", "has(asked, Y)"),
        ("has(yes) :- val(0, _, asked). has(no) :- not has(yes).", "has(Y)"),
        ("has(yes) :- val(0, _, D), asked(D). has(no) :- not has(yes).", "has(Y)"),
    ],
)
def test_a_known_input_is_a_constant_or_a_predicate(rules, query, write, tmp_path):
    task = read_program(write("p.lp", PAIR + rules), query, known={"asked": "0..2"})
    check_labels(task, lambda a, b, asked: "yes" if asked in (a, b) else "no", tmp_path)
    assert not task.doubts


def test_probabilistic_rules(write):
    task = read_program(write("p.lp", WEATHER), "wet(N)")
    found = chances_of(task)
    assert found["grey", "clear"] == {1: Fraction(3, 4), "none": Fraction(1, 4)}
    assert found[3, 3] == {}
    assert "also learns the probability of gust" in task.doubts[0]


def test_constraints_alone(write):
    task = read_program(write("p.lp", PAIR + ":- val(0, p, X), val(0, q, X)."))
    assert fiberscope.count(task).admissible_on_support.value == 6


def test_a_predicate_that_nothing_derives_withholds_a_pass(write):
    program = SUM + ":- banned(X), val(0, p, X).\n"
    assert "No rule derives banned(X)" in read_program(write("p.lp", program), "total(S)").doubts[0]
    assert not read_program(write("p.lp", program + "#defined banned/1."), "total(S)").doubts


def test_included_files_keep_their_places(write):
    write("net.lp", PAIR + '#include "p.lp".')
    path = write("p.lp", '#include "net.lp".\n% #include "absent.lp". [é]\nfirst(X) :- val(0, p, X).')
    assert len(read_program(path, "first(X)").concepts) == 2
    write("net.lp", PAIR + "\nloose(X) :- not pic(X).")
    with pytest.raises(TaskError, match=r"net\.lp, line 4, column 1: unsafe variables"):
        read_program(path, "first(X)")


def test_a_script_is_never_run(write, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("other.lp", "#script (python)\nopen('ran', 'w')\n#end.\n")
    assert main(["count", write("p.lp", SUM + '#include "other.lp".'), "--query", "total(S)"]) == 2
    assert "other.lp, line 1: the program has a script" in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "query", "message"),
    [
        ("a :- b c.", "total(S)", r"p\.lp, line 4, column 8: syntax error"),
        ("a :- b", "total(S)", r"p\.lp, line \d, column \d: syntax error"),
        ("a(é).", "total(S)", "line 4: the character 'é'"),
        ("a(@f(1)).", "total(S)", "line 4: @ calls a function of a script"),
        (":~ total(S). [S@1]", "total(S)", "line 4: a weak constraint"),
        ("val(0, p, 1) :- val(0, q, 1).", "total(S)", r"a rule derives val\(0,p,1\)"),
        ("nn(next(1, V), [a, b]) :- val(0, p, V).", "total(S)", "depends on another network"),
        ("nn(lone(1, p), [a]).", "total(S)", "at least two different values"),
        ("nn(wide(1000000, p), [a, b]).", "total(S)", "at most 5,000 concepts"),
        ("#program later. a.", "total(S)", "line 4: NeurASP grounds only #program base"),
        ("0.5 e(1, 2); 0.5 e(2, 3).\ne(3, 1). e(X, Z) :- e(X, Y), e(Y, Z).", "total(S)", "a rule derives e"),
        ("0.7 a; 0.7 b.", "total(S)", "line 4: the probabilities must add up"),
        ("n(0). n(X + 1) :- n(X).", "total(S)", "more than the limit of 2,000 rules"),
        ("{ free(1..20) }.", "total(S)", "stable models must be listed, and there are more than the limit"),
        ("nn(bit(20, p), [a, b]). { free }.", "total(S)", "more than the limit of 100,000 states"),
        ("", "totl(S)", "has no answer on any state"),
        ("", "total(S", r"--query 'total\(S': syntax error"),
        ("", "total(S). a", "expected one atom"),
        ("", (), "the program has no query"),
    ],
    ids=lambda value: "",
)
def test_a_refused_program(text, query, message, write, monkeypatch):
    monkeypatch.setattr(grounding, "MAX_RULES", 2000)
    monkeypatch.setattr(models, "MAX_MODELS", 100)
    with pytest.raises(TaskError, match=message):
        read_program(write("p.lp", SUM + text), query)

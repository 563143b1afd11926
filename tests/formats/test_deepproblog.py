"""DeepProbLog programs, against the rules that they were written to express."""

import random
from fractions import Fraction

import pytest
from helpers.labelling import check_labels, labels_of
from helpers.random_tasks import seeds
from helpers.sample_programs import GAME

import fiberscope
from fiberscope import Task, TaskError
from fiberscope.cli.main import main
from fiberscope.formats.programs import deepproblog, grounding
from fiberscope.formats.programs.program import Program
from fiberscope.formats.programs.symbolic import unfold
from fiberscope.formats.programs.worker import translate
from fiberscope.task.values import shown

DIGITS = "nn(reader, [Image], Value, [0, 1, 2, 3]) :: digit(Image, Value).\n"
SUMS = f"""{DIGITS}
add(Left, Right, Sum) :- digit(Right, B), digit(Left, A), Sum is A + B.
numeral([], 0).
numeral([Last | Rest], N) :- digit(Last, D), numeral(Rest, Higher), N is 4 * Higher + D.
long_add(Left, Right, Sum) :- numeral(Left, A), numeral(Right, B), Sum is A + B.
"""
FORMULAS = f"""{DIGITS}
nn(sign_reader, [Image], Sign, [+, -, *, /]) :: sign(Image, Sign).
formula([First | Rest], Value) :- digit(First, N), fold(Rest, 0, N, Value).
fold([], Done, Term, Value) :- Value is Done + Term.
fold([S, I | Rest], Done, Term, Value) :-
    sign(S, Sign), digit(I, N), step(Sign, Done, Term, N, Done2, Term2), fold(Rest, Done2, Term2, Value).
step(+, Done, Term, N, Sum, N) :- Sum is Done + Term.
step(-, Done, Term, N, Sum, Negative) :- Sum is Done + Term, Negative is -N.
step(*, Done, Term, N, Done, Product) :- Product is Term * N.
step(/, Done, Term, N, Done, Ratio) :- Ratio is Term / N.
"""


@pytest.fixture(params=["unfolded", "grounded", "grounded, as text"])
def read(request, write, tmp_path, monkeypatch):
    """Each route alone, in this process."""
    if request.param.endswith("text"):
        monkeypatch.setattr(grounding, "MAX_CALLS", 0)

    def read_program(text, *queries):
        write("p.pl", text)
        program = Program(tmp_path / "p.pl", queries)
        return Task(**(unfold if request.param == "unfolded" else grounding.ground)(program))

    return read_program


def test_addition_has_one_shared_head(read, tmp_path):
    task = read(SUMS + "query(add(a, b, Sum)).")
    check_labels(task, lambda a, b: a + b, tmp_path)
    assert (task.architecture.name, task.concepts.names) == ("shared", ("digit[0]", "digit[1]"))


def test_multi_digit_addition(read, tmp_path):
    check_labels(read(SUMS, "long_add([a, b], [c], S)"), lambda a, b, c: a + 4 * b + c, tmp_path)


def test_handwritten_formulas(read):
    def value(a, b, c, first, second):
        try:
            exact = eval(f"Fraction({a}) {first} Fraction({b}) {second} Fraction({c})", {"Fraction": Fraction})
        except ZeroDivisionError:
            return None
        return int(exact) if exact.denominator == 1 else shown(exact)

    found = labels_of(read(FORMULAS.replace("0, 1, 2, 3", "0, 1, 3"), "formula([a, s, b, t, c], V)"))
    assert found == {state: value(*state) for state in found}
    assert len(found) == 3**3 * 4**2


def test_a_game_with_two_networks(read, tmp_path):
    wins = {("rock", "scissors"), ("paper", "rock"), ("scissors", "paper")}
    task = read(GAME, "game(a, b, R)")
    check_labels(task, lambda *hands: "won" if hands in wins else "not won", tmp_path)
    assert fiberscope.count(task).admissible.value == 6
    assert read(GAME, "game(photo, photo, R)").architecture.is_joint


def test_networks_on_one_input_form_one_head(read, tmp_path):
    program = """
        nn(encoder, [X], E) :: encode(X, E).
        nn(hue, [E], C, [red, blue]) :: color(E, C).
        nn(gloss, [E]) :: shiny(E).
        fancy(X) :- encode(X, E), color(E, red), shiny(E).
    """
    task = read(program, "fancy(a)", "fancy(b)")
    check_labels(task, lambda a, b, p, q: (a == "red" and p, b == "red" and q), tmp_path)
    assert task.architecture.is_like(task.with_heads("objects").architecture)


@pytest.mark.parametrize("seed", seeds(12))
def test_random_programs(seed, read, tmp_path):
    rng = random.Random(seed)
    terms = [
        ("A", "a"),
        ("B", "b"),
        ("2", "2"),
        ("A - B", "a - b"),
        ("A * B mod 3", "a * b % 3"),
        ("-B // 2", "-b // 2"),
    ]
    signs = [("<", "<"), ("=<", "<="), ("=:=", "=="), ("=\\=", "!=")]

    def test(depth):
        if not depth:
            parts = zip(rng.choice(terms), rng.choice(signs), rng.choice(terms), strict=True)
            return rng.choice([tuple(map(" ".join, parts)), ("A = B", "a == b"), ("B \\= 1", "b != 1")])
        forms = rng.choice([("({}, {})", "({} and {})"), ("({}; {})", "({} or {})"), ("\\+ ({})", "(not ({}))")])
        return tuple(form.format(*parts) for form, *parts in zip(forms, test(depth - 1), test(depth - 1), strict=True))

    (goal, condition), (then, python_then), (other, python_other) = test(2), rng.choice(terms), rng.choice(terms)
    program = f"""{DIGITS}
        holds(A, B) :- {goal}.
        pick(A, B, Y) :- holds(A, B), Y is {then}.
        pick(A, B, Y) :- \\+ holds(A, B), Y is {other}.
        label(X, Z, Y) :- digit(X, A), digit(Z, B), pick(A, B, Y).
    """
    rule = eval(f"lambda a, b: {python_then} if {condition} else {python_other}")
    check_labels(read(program, "label(a, b, Y)"), rule, tmp_path)


def test_a_query_with_two_answers_is_refused(read):
    with pytest.raises(TaskError, match=r"either\(a,b,Y\) has several answers on digit = "):
        read(DIGITS + "either(X, Z, Y) :- digit(X, Y); digit(Z, Y).", "either(a, b, Y)")


def test_a_long_sum_is_not_enumerated(write, capsys):
    first, second = (", ".join(f"{side}{place}" for place in range(15)) for side in "ab")
    path = write("sum.pl", "\ufeff" + SUMS.replace("\n", "\r\n"))
    assert main(["count", path, "--query", f"long_add([{first}], [{second}], S)", "--check"]) == 0
    assert "IDENTIFIABLE" in capsys.readouterr().out


def test_libraries_other_files_and_unused_chance(write, tmp_path):
    write("digits.pl", DIGITS)
    program = """
        :- consult('digits.pl').
        :- use_module(library(apply)).
        0.3 :: noise.
        1.0 :: sure.
        largest(Images, Y) :- sure, writeln(hello), maplist(digit, Images, Values), max_list(Values, Y).
    """
    check_labels(fiberscope.load(write("p.pl", program), query="largest([a, b], Y)"), max, tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t(0.1) :: noisy.\nq(X, Y) :- noisy, digit(X, Y).", r"noisy \(p\.pl, line 2\) is probabilistic"),
        ("0.5 :: c(1); 0.5 :: c(2).\nq(X, Y) :- c(Y), digit(X, Y).", r"c\(1\) \(p\.pl, line 2\) is probabilistic"),
        ("q(X, Y) :- digit(X, _), sample_uniform1(k, [1, 2], Y).", "sample_uniform1/3 is not deterministic"),
        ("evidence(digit(a, 1)).", "line 2: .* is evidence"),
        (":- use_module('helper.py').", "Python that a program names is never run"),
        ("q(X, Y) :- atom(helper), use_module(helper), digit(X, Y).", "helper is not loaded"),
        ("q(X, Y) :- digit(X, A), Y is A + 10 ** (10 ** 10).", "limit of 10,000 bits"),
        ("q(_, Y) :- digit(_, Y).", "an input that is a variable"),
        ("q(X, Y) :- digit(X Y).", "at 2:"),
        ("q(X, Y) :- digit(X, Y), absent(Y).", "absent/1"),
    ],
    ids=lambda value: "",
)
def test_a_refused_program(text, message, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("helper.py", "open('ran', 'w')")
    write("p.pl", DIGITS + text)
    with pytest.raises(TaskError, match=rf"p\.pl.*{message}"):
        translate(tmp_path / "p.pl", ["q(a, Y)"])
    assert not (tmp_path / "ran").exists()


def test_a_program_needs_a_query(write, capsys):
    assert main(["audit", write("p.pl", SUMS)]) == 2
    assert "p.pl: the program has no query" in capsys.readouterr().err


def test_a_query_that_never_ends(write, monkeypatch):
    monkeypatch.setattr(deepproblog, "MAX_SECONDS", 1)
    with pytest.raises(TaskError, match="longer than the limit"):
        fiberscope.load(write("p.pl", DIGITS + "up(N) :- M is N + 1, up(M).\nquery(up(0))."))


def test_a_missing_extra_names_its_install_command(write, monkeypatch):
    monkeypatch.setattr("fiberscope.util.extras.find_spec", lambda name: None)
    with pytest.raises(TaskError, match=r'pip install "\.\[problog\]"'):
        fiberscope.load(write("p.pl", SUMS))

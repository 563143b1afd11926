"""DeepProbLog programs, against the rules that they were written to express."""

import random
from fractions import Fraction

import pytest
from helpers.labelling import check_labels, labels_of
from helpers.random_tasks import seeds
from helpers.sample_programs import DIGITS, GAME, chances_of, read_program

import fiberscope
from fiberscope import TaskError
from fiberscope.cli.main import main
from fiberscope.formats.programs import deepproblog, labels
from fiberscope.formats.programs.prolog import engine, translation, unfolding
from fiberscope.task.values import shown
from fiberscope.util import allowances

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
def read(request, write, monkeypatch):
    """Each route alone, in this process."""
    if request.param == "unfolded":
        monkeypatch.delattr(translation, "ground")
    else:
        monkeypatch.setattr(unfolding, "_MOST_STEPS", -1)
    if request.param.endswith("text"):
        monkeypatch.setattr(labels, "MAX_CALLS", 0)
    return lambda text, *queries, **options: read_program(write("p.pl", text), queries, **options)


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


def test_a_blank_asks_for_the_answer(read, tmp_path):
    check_labels(read(SUMS + "query(add(a, b, _))."), lambda a, b: a + b, tmp_path)
    check_labels(
        read(SUMS, "add(a, b, S), \\+ digit(a, 3), \\+ add(a, a, a(_))"),
        lambda a, b: a + b if a < 3 else None,
        tmp_path,
    )


@pytest.mark.parametrize("constant", ["0.0000001", "1.0e-12", "1.0e-20", "1 / 10000000000000000"])
def test_a_small_constant_is_not_zero(constant, read):
    task = read(DIGITS + f"scaled(X, Y) :- digit(X, A), Y is A * ({constant}).", "scaled(a, Y)")
    step = Fraction(1, 10**16) if "/" in constant else Fraction(constant)
    assert chances_of(task) == {(digit,): {digit * step: 1} for digit in range(4)}


@pytest.mark.parametrize(("formula", "answers"), [("A * 0.1 + B * 0.2 - 0.3", 10), ("A / 7 * 49 - 7 * B", 7)])
def test_floats_that_differ_by_rounding_are_one_answer(formula, answers, read):
    program = f"mix(X, Z, Y) :- digit(X, A), digit(Z, B), Third is ({formula}) / 3, Y is 3 * Third."
    assert len(set(labels_of(read(DIGITS + program, "mix(a, b, Y)")).values())) == answers


def test_a_known_input(read, tmp_path):
    program = """
        has(A, B, D, yes) :- digit(A, D); digit(B, D).
        has(A, B, D, no) :- \\+ digit(A, D), \\+ digit(B, D).
        apply(X, double, Y) :- digit(X, A), Y is 2 * A.
        apply(X, negate, Y) :- digit(X, A), Y is -A.
    """
    task = read(DIGITS + program, "has(a, b, asked, Y)", known={"asked": "0..2"})
    check_labels(task, lambda a, b, asked: "yes" if asked in (a, b) else "no", tmp_path)
    assert fiberscope.count(task).admissible.value == 1
    task = read(DIGITS + program, "apply(a, order, Y)", known={"order": "double, negate"})
    check_labels(task, lambda a, order: 2 * a if order == "double" else -a, tmp_path)


def test_concepts_say_which_call_they_stand_for(read):
    assert read(GAME, "game(a, b, R)").concepts.names == ("hand_left", "hand_right")
    assert "digit[0] is digit(a,_), digit[1] is digit(b,_)" in read(SUMS, "add(a, b, S)").notes[0]
    program = "nn(net, [X, Y]) :: above(X, Y).\nstack(A, B, C) :- above(A, B), above(B, C)."
    assert read(program, "stack(a, b, c)").concepts.names == ("above_a_b", "above_b_c")


def test_a_network_sees_the_inputs_inside_its_input(read):
    program = DIGITS + "nn(net, [X]) :: tidy(X).\nboth(A, B) :- digit(A, 1), tidy(scene(A, B))."
    assert read(program, "both(a, b)").architecture.is_joint


def test_a_yes_or_no_query_does_not_say_that_false_examples_exist(write):
    path = write("p.pl", "nn(net, [X], Y, [0, 1]) :: bit(X, Y).\nok(A, B) :- bit(A, X), bit(B, Y), X =< Y.")
    arguments = ["count", path, "--query", "ok(a, b)", "--heads", "factorized", "--check"]
    assert (main(arguments), main([*arguments, "--examples", "all"])) == (1, 0)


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
        ("t(_) :: noisy.\nq(X, Y) :- noisy, digit(X, Y).", r"noisy: t\(_\) leaves its probability open"),
        ("0.5 :: c(1); 0.7 :: c(2).\nq(X, Y) :- c(Y), digit(X, Y).", r"c\(\d\): .* add up to at most 1"),
        ("c(1); c(2).", "line 2: every part of a disjunction needs a number"),
        ("q(X, Y) :- digit(X, _), sample_uniform1(k, [1, 2], Y).", "sample_uniform1/3 is not supported"),
        ("q(X, Y) :- digit(X, A), Y is A + X.", "--known a=0..9"),
        ("q(X, Y) :- digit(X, Y), up(0).\nup(N) :- M is N + 1, up(M).", "nested deeper than the limit"),
        ("q(X, Y) :- digit(X, Y), n(_).\nn(0).\nn(N) :- n(M), N is M + 1.", "more than the limit of 100 answers"),
        ("q(X, Y) :- digit(X, Y), grow(a).\ngrow(T) :- grow(pair(T, T)).", "more than the limit of 2,500 terms"),
        ("q(X, Y) :- digit(X, Y), between(1, 1000000000, _).", "more than the limit of 1,000,000 answers"),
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
    monkeypatch.setattr(unfolding, "_MOST_STEPS", 100)
    monkeypatch.setattr(engine, "MAX_CYCLIC_ANSWERS", 100)
    monkeypatch.setattr(engine, "MAX_DEPTH", 256)
    write("helper.py", "open('ran', 'w')")
    write("p.pl", DIGITS + text)
    with pytest.raises(TaskError, match=rf"p\.pl.*{message}"):
        read_program(tmp_path / "p.pl", "q(a, Y)")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ({"bb": "0..2"}, "--known bb: the query has no input of this name. Did you mean 'b'"),
        ({"B": "0..2"}, "must start with a lower-case letter"),
        ({"b": "1,,2"}, "--known b: a value is empty"),
        ({"b": "2..1"}, "--known.* b: it has no values"),
        ({"b": "0..2"}, "the network reader reads a value that the program computes or is given"),
    ],
)
def test_a_refused_known_input(known, message, write):
    with pytest.raises(TaskError, match=message):
        read_program(write("p.pl", SUMS), "add(a, b, S)", known=known)


def test_an_old_problog_is_refused(write, monkeypatch):
    monkeypatch.setattr(deepproblog, "version", lambda name: "2.2.10")
    with pytest.raises(TaskError, match=r"needs ProbLog 2\.3 or later"):
        fiberscope.load(write("p.pl", SUMS), query="add(a, b, S)")


def test_a_program_needs_a_query(write, capsys):
    assert main(["audit", write("p.pl", SUMS)]) == 2
    assert "p.pl: the program has no query" in capsys.readouterr().err


def test_grounding_has_a_limit_on_time(write, monkeypatch):
    monkeypatch.setattr(allowances, "GROUNDING_A_PROGRAM", 0.01)
    with pytest.raises(TaskError, match="longer than the limit"):
        fiberscope.load(write("p.pl", DIGITS + "up(N) :- M is N + 1, up(M).\nquery(up(0))."))


def test_a_missing_extra_names_its_install_command(write, monkeypatch):
    monkeypatch.setattr("fiberscope.util.extras.find_spec", lambda name: None)
    with pytest.raises(TaskError, match=r'pip install "\.\[problog\]"'):
        fiberscope.load(write("p.pl", SUMS))

"""Data with one query a line: as rows of concepts, and as evidence on the table of a network that reads symbols."""

import itertools
import random

import pytest
from helpers.random_tasks import seeds
from helpers.sample_programs import DIGITS, GAME, read_program

import fiberscope
from fiberscope import TaskError
from fiberscope.cli.main import main
from fiberscope.formats.programs.query_files import holds_queries

ADD = DIGITS + "add(X, Y, S) :- digit(X, A), digit(Y, B), S is A + B.\n"
COUNTER = """
nn(net, [State, Symbol], Next, [0, 1, 2]) :: move(State, Symbol, Next).
run([], State, State).
run([Symbol | Rest], State, End) :- move(State, Symbol, Next), run(Rest, Next, End).
"""
ORDER = """
nn(net, [X, Y], Z, [keep, turn]) :: order(X, Y, Z).
insert(X, [], [X]).
insert(X, [Y | Rest], [X, Y | Rest]) :- order(X, Y, keep).
insert(X, [Y | Rest], [Y | More]) :- order(X, Y, turn), insert(X, Rest, More).
arrange([], []).
arrange([X | Rest], Sorted) :- arrange(Rest, Some), insert(X, Some, Sorted).
"""


def test_which_files_hold_queries(write):
    assert holds_queries(write("a.txt", "\ufeff% digits\r\n\r\n add(1, 2, 3).  % the first\r\n"))
    assert holds_queries(write("a.txt", "add(1, 2, 3)\n"))
    assert not holds_queries(write("b.csv", "digit(0),digit(1)\n1,2\n"))
    assert not holds_queries(write("b.csv", "size(cm),weight(kg)\n1,2\n"))
    assert not holds_queries(write("c.npy", b"\x93NUMPY\xff"))


def test_values_in_the_place_of_inputs(write):
    data = write("train.txt", "add(0, 0, 0).\n\n% next\nadd(2, 3, 5).\nadd(2, 3, 5).\nadd(1, 1, 3).\n")
    task = fiberscope.load(write("p.pl", ADD), query="add(a, b, Sum)", data=data)
    assert task.data.rows.tolist() == [[0, 0], [2, 3], [2, 3], [1, 1]]
    assert list(task.data.recorded.columns["add"]) == [0, 5, 5, 3]


def test_facts_give_the_concepts_of_named_inputs(write):
    lines = "game(img(1), img(2), won).\nhand(left, img(1), paper).\nhand(right, img(2), rock).\n"
    task = read_program(write("p.pl", GAME), "game(a, b, R)", data=write("train.pl", lines))
    assert task.concepts.values_of(task.data.rows[0]) == ("paper", "rock")


def test_true_and_false_examples_with_a_known_input(write):
    data = write("train.txt", "add(1, 2, 3).\n\\+ add(0, 2, 1).\n")
    task = read_program(write("p.pl", ADD), "add(a, b, total)", data=data, known={"total": "0..6"})
    assert task.data.rows.tolist() == [[1, 2, 3], [0, 2, 1]]
    assert list(task.data.recorded.columns["add"]) == [1, 0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("add(train(4), train(7), 3).", r"line 2: train\(4\) is not a value of digit\[0\]. Data helps only if"),
        ("add(1, 2).", "line 2: .* does not have the shape of the query"),
        ("add(1, X, 2).", "line 2: .* has a variable"),
        ("add(1, 2", "line 2: "),
        ("digit(x, 1).\ndigit(x, 2).", "line 3: .* contradicts an earlier line"),
    ],
)
def test_a_refused_line(line, message, write):
    with pytest.raises(TaskError, match=rf"train\.txt, {message}"):
        read_program(write("p.pl", ADD), "add(a, b, S)", data=write("train.txt", f"add(1, 1, 2).\n{line}"))


@pytest.mark.parametrize(
    ("program", "query", "reason"),
    [
        (COUNTER, "run([a, b], 0, End)", "a value that the program computes"),
        (ORDER, "arrange([a, b, c], L)", "the items that the program arranges"),
        (ORDER + ":- use_module(library(lists)).", "member(I, [[a, b]]), arrange(I, L)", "the items"),
        (ORDER, "arrange([2, 1], [1, 2])", "numbers"),
    ],
)
def test_calls_on_symbols_are_not_free_concepts(program, query, reason, write):
    with pytest.raises(TaskError, match=rf"the network net reads {reason}.* --data FILE"):
        read_program(write("p.pl", program), query)


def test_a_position_or_a_chosen_input_is_no_computed_symbol(write):
    program = """
        nn(net, [Image, Place], V, [0, 1]) :: cell(Image, Place, V).
        total(_, 2, 0).
        total(X, P, S) :- P < 2, cell(X, P, V), Q is P + 1, total(X, Q, Rest), S is V + Rest.
        pick(0, X, _, X). pick(1, _, Y, Y).
        chosen(X, Y, V) :- cell(X, 0, K), pick(K, X, Y, Z), cell(Z, 1, V).
    """
    assert read_program(write("p.pl", program), "total(a, 0, S)").concepts.names == ("cell[0]", "cell[1]")
    assert len(read_program(write("p.pl", program), "chosen(a, b, V)").concepts) == 3


@pytest.mark.parametrize("seed", seeds(6))
def test_the_count_is_of_the_tables_that_fit(seed, write):
    rng = random.Random(seed)
    cells = list(itertools.product(range(3), "xy"))

    def end(table, word):
        state = 0
        for symbol in word:
            state = table[state, symbol]
        return state

    true = {cell: rng.randrange(3) for cell in cells}
    words = ["xy", "yx", *("".join(rng.choices("xy", k=rng.randint(1, 4))) for _ in range(rng.choice([0, 3, 30])))]
    tables = (dict(zip(cells, values, strict=True)) for values in itertools.product(range(3), repeat=len(cells)))
    fitting = sum(all(end(table, word) == end(true, word) for word in words) for table in tables)
    data = write("train.txt", "".join(f"run([{', '.join(word)}], 0, {end(true, word)}).\n" for word in words))
    task = read_program(write("p.pl", COUNTER), data=data)
    result = fiberscope.count(task)
    assert (result.admissible.value, result.admissible_on_support.value) == (fitting, fitting)
    assert task.concepts.names[:2] == ("move_0_x", "move_0_y")


def test_an_entry_that_no_query_reaches_is_free(write, capsys):
    lines = "".join(f"arrange({list(pair)}, {sorted(pair)}).\n" for pair in itertools.permutations(range(3), 2))
    arguments = [write("p.pl", ORDER), "--query", "arrange([a, b], L)", "--data", write("train.txt", lines)]
    assert main(["count", *arguments, "--json"]) == 0
    assert '"value": "8"' in capsys.readouterr().out  # order(X, X) is never asked


@pytest.mark.parametrize(
    ("program", "lines", "message"),
    [
        (ORDER, "arrange([1, 2], [1, 2]).\narrange([1, 2], [3]).", "line 2: the program never gives"),
        (ORDER, "arrange([1, 2], [1, 2]).\narrange([1, 2], [2, 1]).", "no table of the networks answers all"),
        (ORDER, "arrange([img(1), img(2)], [img(1), img(2)]).", "gets an input that is no symbol"),
        (ADD, "add(1043, 77, 3).", "Say which arguments are inputs"),
    ],
)
def test_data_that_gives_no_table(program, lines, message, write):
    with pytest.raises(TaskError, match=message):
        read_program(write("p.pl", program), data=write("train.txt", lines))

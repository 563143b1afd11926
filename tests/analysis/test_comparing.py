"""Tables of counts, tasks by architectures."""

import copy
import csv
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers.definition import Definition
from helpers.plans import small_task, words
from helpers.random_tasks import seeds

import fiberscope
from fiberscope.cli.main import main
from fiberscope.results.count_table import CountEntry, CountTable
from fiberscope.results.numbers import Count, Product


def one_cell(count):
    return CountTable(("t",), ("joint",), False, (CountEntry("t", "joint", count, None, False, None),))


@pytest.mark.parametrize("seed", seeds(12))
def test_each_cell_against_the_definition(seed):
    arguments = small_task(seed + 5200, most_states=8, heads="factorized")
    arguments = {key: value for key, value in arguments.items() if not key.startswith("annotated")}
    table = fiberscope.compare({"t": fiberscope.Task(**arguments)}, "joint,factorized,shared,permuted", on_support=True)
    for heads in table.heads:
        assert table["t", heads].count.value == Definition(**arguments | {"heads": heads}).solve()[0]
        assert table["t", heads].result.heads == heads


def test_the_formats(capsys):
    command = ["compare", "xor", "addition_half", "--heads", "factorized", "--heads", "Shared"]
    assert main([*command, "--format", "csv"]) == 0
    assert capsys.readouterr().out == "task,factorized,shared\nxor,2,2\naddition_half,9,3\n"
    assert main([*command, "--format", "latex"]) == 0
    assert "addition\\_half & $9$ & $3$ \\\\\n" in capsys.readouterr().out
    assert main([*command, "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["schema"], answer["heads"]) == (1, ["factorized", "shared"])
    assert [entry["count"]["value"] for entry in answer["entries"]] == ["2", "2", "9", "3"]
    assert main(command) == 0
    assert "addition_half 9 3" in " ".join(capsys.readouterr().out.split())


def test_a_data_frame():
    pytest.importorskip("pandas")
    frame = fiberscope.compare(["xor", "addition_half"], ["joint", "shared"]).to_frame()
    assert (frame.loc["xor", "joint"], frame.loc["addition_half", "shared"]) == (16, 3)
    assert frame.loc["addition_half", "joint"] == fiberscope.count("addition_half", heads="joint").admissible.value


def test_names_stay_text():
    table = fiberscope.compare({'=1+1, "x"': "xor", "[a_b] & 5% \\input{x}\x1b": "xor"}, "joint")
    assert [line[0] for line in csv.reader(table.to_csv().splitlines())][1] == ' =1+1, "x"'
    assert r"{[}a\_b{]} \& 5\% \textbackslash{}input\{x\}\textbackslash{}x1b & $16$" in table.to_latex()
    assert "\x1b" not in str(table)


def test_like_names_are_told_apart(write):
    text = 'name = "Same"\n[concepts]\na = "bool"\n[labels]\ny = "a"\n'
    one, other, untitled = write("one.toml", text), write("other.toml", text), write("plain.toml", text[14:])
    table = fiberscope.compare([one, other, untitled, "xor", "xor"], "joint")
    assert table.tasks == (f"Same ({one})", f"Same ({other})", "plain", "xor", "xor (5)")


@pytest.mark.parametrize(
    ("count", "in_csv", "in_latex"),
    [
        (Count.exactly(Product.of(12345)), "12345", "$12{,}345$"),
        (Count.exactly(Product.of(2**70 * 3)), str(2**70 * 3), r"$2^{70} \cdot 3$"),
        (Count.exactly(Product.of(10**30 + 57)), str(10**30 + 57), r"$\approx 1.00 \times 10^{30}$"),
        (Count.exactly(Product.of_powers([(2, 10**6)])), "2^1000000", "$2^{1000000}$"),
        (Count(Product(), Product.of(40)), "between 1 and 40", "between $1$ and $40$"),
        (Count(Product.of(10**20 - 10**9), Product.of(10**30 + 10**20)), "between 10^19 and 10^31", "$10^{19}$ and"),
    ],
)
def test_bounds_never_look_exact(count, in_csv, in_latex):
    assert one_cell(count).to_csv().splitlines()[1] == f"t,{in_csv}"
    assert in_latex in one_cell(count).to_latex()
    assert ("between" in words(one_cell(count))) != count.exact


def test_running_out_of_time_leaves_bounds_and_a_reason():
    table = fiberscope.compare("kand_logic", "permuted", time_limit=1e-6)
    (entry,) = table.entries
    assert (entry.count.exact, entry.count.is_one) == (False, None)
    assert "time limit" in entry.note
    assert "NOT RULED OUT in 1 of 1 case" in words(table)


def test_heads_that_do_not_fit_leave_a_gap():
    task = fiberscope.Task({"a": {"values": "bool", "count": 2}, "b": {"values": "bool", "count": 3}}, "a[0]")
    table = fiberscope.compare({"t": task}, ["objects"])
    assert table.to_csv() == "task,objects\nt,\n"
    assert "arrays of one length" in table["t", "objects"].note


def test_a_count_of_one_that_the_gate_refuses_is_marked():
    task = fiberscope.Task({"a": "bool", "b": "bool"}, "a <= b", examples="unstated")
    table = fiberscope.compare({"t": task}, "factorized")
    assert table.to_csv().splitlines()[1] == "t,1 (conditional)"
    assert r"$1^\dagger$" in table.to_latex()
    assert "only true examples" in words(table)


def test_workers_and_copies_give_the_same_table():
    tasks = ["xor", "addition_half", "sum_parity"]
    alone = fiberscope.compare(tasks)
    with ThreadPoolExecutor(2) as pool:
        others = [fiberscope.compare(tasks, executor=pool), fiberscope.compare(tasks, jobs=2)]
    for other in [*others, copy.deepcopy(alone), pickle.loads(pickle.dumps(alone))]:
        assert other.to_csv() == alone.to_csv()
        assert str(other) == str(alone)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["xor", "--heads", "shard"], "Did you mean 'shared'"),
        (["xor", "missing.toml"], "missing.toml"),
        (["xor", "--json", "--format", "csv"], "not both"),
        (["xor", "--tolerance", "2"], "tolerance"),
    ],
)
def test_bad_input(arguments, message, capsys):
    assert main(["compare", *arguments]) == 2
    assert message in capsys.readouterr().err

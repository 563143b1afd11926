"""The table reader: however a table was saved, it gives the cells that were meant, or says why it cannot."""

import csv
import io
import json
import random

import numpy as np
import pandas as pd
import pytest
from helpers.random_tasks import seeds

import fiberscope
from fiberscope import TableSource, Task, TaskError
from fiberscope.cli.main import main
from fiberscope.task.inference import infer_concepts, infer_domain
from fiberscope.task.tables.sources import as_table, whole_table

CONCEPTS = {"digit": {"values": "0..4", "count": 2}, "lit": "bool", "color": ["dark blue", "grey, warm", "red"]}
TITLES = ["digit[0]", "digit[1]", "lit", "color"]
DOMAINS = [range(5), range(5), range(2), CONCEPTS["color"]]


def saved_somehow(rows, rng):
    """The text of a file, and the line on which each row ends."""
    separator, ending = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    case, pad = rng.choice([str, str.upper, str.title]), rng.choice(["", " ", "\N{NO-BREAK SPACE}"])
    truth = rng.choice([("0", "1"), ("0.0", "1.0"), ("false", "true"), ("no", "yes")])
    number = rng.choice(["{}", "{}.0", "{:e}", "{},0" if separator != "," else "{}"])
    order, index, spare = rng.sample(range(4), 4), rng.random() < 0.3, rng.choice([0, 0, 2])
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n", quoting=rng.choice([0, csv.QUOTE_ALL]))
    for title in rng.choice([[], ["Digit and color, lit"], ["Export", ""]]):
        writer.writerow([title] + [""] * rng.choice([0, 3]))
    titles = [rng.choice([title, title.replace("[", "_").rstrip("]")]) for title in TITLES]
    writer.writerow([""] * index + [pad + case(titles[k]) + pad for k in order] + [""] * spare)
    lines = []
    for place, (first, second, lit, color) in enumerate(rows):
        cells = [number.format(first), number.format(second), truth[lit], color]
        writer.writerow([place] * index + [pad + case(cells[k]) + pad for k in order] + [""] * spare)
        lines.append(stream.getvalue().count("\n"))
        if rng.random() < 0.1:
            writer.writerow([""] * rng.choice([0, 4]))
    return rng.choice(["", "\ufeff"]) + stream.getvalue().replace("\n", ending), lines


@pytest.mark.parametrize("seed", seeds(150))
def test_a_table_saved_in_any_way(seed, write):
    rng = random.Random(seed)
    rows = [[rng.choice(domain) for domain in DOMAINS] for _ in range(rng.choice([1, 3, 40]))]
    text, lines = saved_somehow(rows, rng)
    path = write("rows.csv", text)
    data = Task(CONCEPTS, "lit", data=path).data
    assert data.rows.tolist() == [[domain.index(v) for domain, v in zip(DOMAINS, row, strict=True)] for row in rows]
    assert list(data.recorded.lines) == lines
    table = whole_table(path)
    declared, title_of = infer_concepts(table, [title for title in table.columns if title != "column 1"])
    found = {name.casefold(): values for name, values in declared.items()}
    digits = {value for row in rows for value in row[:2]}
    assert found.pop("digit") == {"values": [0, 1] if digits <= {0, 1} else sorted(digits), "count": 2}
    assert [color.casefold() for color in found.pop("color")] == sorted({row[3] for row in rows})
    assert (found, table.length, len(title_of)) == ({"lit": [0, 1]}, len(rows), 4)


def test_line_numbers_and_cells_across_blocks(write):
    rows = [(f"0.{number:05}", number % 3, "two\nlines" if number % 7000 == 0 else "") for number in range(40_000)]
    text = "p,a,note\n" + "".join(f'{p},{a},"{note}"\n' for p, a, note in rows)
    table = as_table(write("rows.csv", text), ["p", "a"])
    assert list(table.columns["p"]) == [row[0] for row in rows]
    assert table.decode("a", int).tolist() == [row[1] for row in rows]
    assert table.place(39_999).endswith("line 40007")


def test_a_mark_is_missing_only_when_declared(write):
    path = write("rows.csv", "a,b\n0,?\n1,1\n-1.0,0\n,1\n0,1\n")
    concepts = {"a": bool, "b": bool}
    with pytest.raises(TaskError, match=r"line 4, column a: '-1.0' is not a value.*--missing \"-1.0\""):
        Task(concepts, "a", data=path)
    with pytest.raises(TaskError, match=r"line 2, column b: '\?' is not a value.*--missing \"\?\""):
        Task(concepts, "a", data=TableSource(path, missing=[-1]))
    table = TableSource(path, missing=["?", -1])
    data = Task(concepts, "a", data=table).data
    assert data.rows.tolist() == [[1, 1], [0, 1]]
    assert [data.number_of(row) for row in range(2)] == [2, 5]
    annotations = Task(concepts, "a", annotated_rows=table).annotations
    assert [entry.concepts for entry in annotations] == [(0,), (0, 1), (1,), (1,), (0, 1)]
    sheet = {"data_row": [5], "a": [None], "b": [1]}
    assert Task(concepts, "a", data=table, annotated_rows=sheet).annotations[0].state == (0, 1)
    with pytest.raises(TaskError, match="row 4 of the data was left out"):
        Task(concepts, "a", data=table, annotated_rows=sheet | {"data_row": [4]})
    with pytest.raises(TaskError, match="-1 is declared as missing, but is also a value of a"):
        Task({"a": "-1..1", "b": bool}, "a", annotated_rows=table)


def test_marks_in_arrays_and_frames():
    rows = np.array([[0, -1], [1, 1]], dtype=np.float32)
    for source in (rows, pd.DataFrame(rows, columns=["a", "b"]), rows.tolist()):
        task = Task({"a": bool, "b": bool}, "a", data=TableSource(source, missing=-1))
        assert task.data.rows.tolist() == [[1, 1]]


def test_table_options_in_a_file_on_the_command_line_and_saved(write, tmp_path, capsys):
    rows, names = write("rows.txt", "0 ? 5\n1 1 5\n"), write("names.txt", "a\nsecond one\nother\n")
    text = '[concepts]\na = "bool"\nb = "bool"\n[labels]\ny = "a"\n'
    options = 'file = ".\\\\rows.txt"\nmissing = "?"\ncolumns = "names.txt"\nrename = { "Second One" = "b" }'
    task = fiberscope.load(write("task.toml", f"{text}[data]\n{options}"))
    fiberscope.save(task, tmp_path / "saved.toml")
    assert task.data.rows.tolist() == fiberscope.load(tmp_path / "saved.toml").data.rows.tolist() == [[1, 1]]
    command = ["count", write("plain.toml", text), "--data", rows, "--missing", "?", "--columns"]
    assert main([*command, "a,b,c", "--json"]) == 0
    assumed = json.loads(capsys.readouterr().out)["assumptions"]
    assert (assumed["data_rows"], assumed["rows_left_out"]) == (1, 1)
    assert main([*command, names]) == 2
    assert "missing column b" in capsys.readouterr().err


@pytest.mark.parametrize(
    "matrix", ["0 1 1\n1 0 1\n", "  0   1 1 \r\n\r\n  1   0 1 \r\n", "0,1,1\n1,0,1", "0\t1\t1\n1\t0\t1"]
)
@pytest.mark.parametrize(
    "names",
    [
        "  1\tbig\n  2\tlong tail\n  3\t3\n",
        "big\nlong tail\n3\n\n",
        "\ufeff2,3\r\n0,big\r\n1,long tail",
        "big;long tail;3",
        "4 big\n17 long tail\n300 3\n",
        'id,name\n"1","big"\n"2","long tail"\n"3","3"\n',
    ],
)
def test_a_matrix_with_files_of_names(matrix, names, write):
    source = TableSource(write("m.txt", matrix), columns=write("n.txt", names), row_names=write("r.txt", "1 cat\n2 ox"))
    columns = [(title, list(cells)) for title, cells in whole_table(source).columns.items()]
    assert columns == [("class", ["cat", "ox"]), ("big", ["0", "1"]), ("long tail", ["1", "0"]), ("3", ["1", "1"])]
    assert list(as_table(source, ["Class", "long_tail"]).columns["long_tail"]) == ["1", "0"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("0 1 1\n1 0 1\n", {"columns": ["a", "b"]}, "line 1: this row has 3 cells, but the list of names has 2"),
        ("0 1\n1 0\n", {"columns": ["a", "b", "c"]}, "line 1: this row has 2 cells, but the list of names has 3"),
        ("0 1\n1 0\n", {"columns": ["a", "b"], "row_names": ["x"]}, "has 2 rows, but the list of names has 1"),
        ("x,o,win\nx,x,loss\no,o,win\n", {}, "line 1 looks like a row of values.*--columns"),
        ("0 1\n1 0\n", {}, "line 1 looks like a row of values"),
        ("a,b\n0,1\na,b\n1,1\n", {}, "line 3: this row repeats the header"),
        ("a,b,a\n0,1,1\n", {}, "columns 1, 3 are all named a"),
        ('a,b\n0,"1\n1,1\n', {}, "line 3: unexpected end of data"),
        ("a,b,c\n0,1,1\n0,1\n1,1,1\n", {}, "line 3: this row has 2 cells, but the header has 3"),
        ("\n \n", {}, "is empty"),
    ],
)
def test_what_is_ambiguous_is_refused(text, options, message, write):
    with pytest.raises(TaskError, match=message):
        whole_table(TableSource(write("rows.csv", text), **options))


def test_a_header_as_numpy_writes_it(tmp_path):
    np.savetxt(tmp_path / "rows.txt", [[0, 1, 1]], header="a b other")
    assert Task({"a": bool, "b": bool}, "a", data=tmp_path / "rows.txt").data.rows.tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("cells", "keep", "domain"),
    [
        (["1", "1.0", "yes"], [], (0, 1)),
        (["10", "2", "2.0", "", None], [], (2, 10)),
        (["01", "1", "02"], [], ("01", "02", "1")),
        (["Red", " red", "none", "4", "yes"], [], ("yes", 4, "none", "Red")),
        (["-2", "-1", "0"], [], (-2, -1, 0)),
        (["-1", "1"], ["-1"], (-1, 1)),
        (["NA", "EU"], ["na"], ("EU", "NA")),
    ],
)
def test_inferred_values(cells, keep, domain):
    assert infer_domain(whole_table({"c": cells}), ["c"], keep) == domain


@pytest.mark.parametrize("cells", [["0", "-1", "1"], ["a", "?"], ["1", "None"], ["EU", "NA"]])
def test_inference_does_not_guess_what_a_mark_means(cells):
    with pytest.raises(TaskError, match=r"row 2, column c: .*--keep .* --missing"):
        infer_domain(whole_table({"c": cells}), ["c"])


def test_inferred_names():
    titles = ["size<5", "size>5", "class", "2nd", "x_1", "x_2", "d 1", "d[0]"]
    table = whole_table(dict.fromkeys(titles, (0, 1)))
    names = ["size_5", "size_5_v2", "class_", "_2nd", "x_1", "x_2", "d[1]", "d[0]"]
    assert infer_concepts(table, titles)[1] == dict(zip(names, titles, strict=True))


def test_rows_keep_their_numbers_in_a_plan_when_others_are_left_out(write, tmp_path):
    write("rows.csv", "a,b\n?,1\n0,0\n1,?\n0,1\n1,0\n1,1\n")
    text = '[concepts]\na = "bool"\nb = "bool"\n[labels]\ny = "a ^ b"\n[data]\nfile = "rows.csv"\nmissing = ["?"]'
    task = fiberscope.load(write("task.toml", text), subsample=3)
    number_of = {(0, 0): 2, (0, 1): 4, (1, 0): 5, (1, 1): 6}
    actions = fiberscope.plan(task, "labels").actions
    assert [action.data_row for action in actions] == [number_of[tuple(a.state.values())] for a in actions] != []
    fiberscope.save(task, tmp_path / "saved.toml")
    assert fiberscope.load(tmp_path / "saved.toml").data.rows.tolist() == task.data.rows.tolist()
    assert len(task.data.rows) == 3

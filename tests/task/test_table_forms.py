"""Every form of one table, in a file or in Python, gives one result."""

import bz2
import collections
import dataclasses
import gzip
import json
import random
import sqlite3

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pytest
import safetensors.numpy
import safetensors.torch
import torch
from helpers.random_tasks import seeds

import fiberscope
from fiberscope import TableSource, Task, TaskError
from fiberscope.cli.main import main
from fiberscope.task.tables import csv_file
from fiberscope.task.tables.archives import read_archive
from fiberscope.task.tables.sources import as_table, whole_table
from fiberscope.task.tables.spelling import is_blank, meaning
from fiberscope.task.tables.writing import check_table_name, write_table


def saved(name, save):
    """A form that is a file. `save` takes the frame and the path."""

    def form(frame, folder):
        save(frame, folder / name)
        return folder / name

    return form


def as_text(name, text_of):
    return saved(name, lambda frame, path: path.write_text(text_of(frame)))


def arrays(frame):
    return {title: np.array(column.tolist()) for title, column in frame.items()}


def tensors(frame):
    return {title: torch.tensor(column.tolist()) for title, column in frame.items() if title != "note"}


def from_database(frame, _):
    connection = sqlite3.connect(":memory:")
    frame.to_sql("rows", connection, index=False)
    connection.row_factory = sqlite3.Row
    rows = connection.execute("select * from rows").fetchall()
    connection.close()
    return rows


def with_title_and_notes(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["made up"]}).to_excel(book, sheet_name="Read me")
        frame.to_excel(book, sheet_name="Rows", startrow=2, startcol=1, index=False)
        book.sheets["Rows"]["A1"] = "Export"


def like_celeba(frame):
    rows = (f"{n:06}.jpg {' '.join(f'{cell:>2}' for cell in row)}\n" for n, row in enumerate(frame.values.tolist()))
    return f"{len(frame)}\n{' '.join(frame.columns)} \n{''.join(rows)}"


def like_r(frame, separator):
    header = separator.join(f'"{title}"' for title in frame.columns)
    rows = (separator.join(map(str, [f'"{n}"', *row])) for n, row in enumerate(frame.values.tolist(), 1))
    return "\n".join([header, *rows, ""])


def records(frame):
    return frame.to_dict("records")


FORMS = {
    "frame": lambda frame, _: frame,
    "frame with an index": lambda frame, _: frame.set_index("b"),
    "nullable frame": lambda frame, _: frame.convert_dtypes(),
    "categorical frame": lambda frame, _: frame.astype("category"),
    "arrow": lambda frame, _: pyarrow.Table.from_pandas(frame),
    **{
        f"dict, {orient}": lambda frame, _, orient=orient: frame.to_dict(orient)
        for orient in ("dict", "list", "series", "split", "records", "index")
    },
    "arrays": lambda frame, _: arrays(frame),
    "columns of shape (N, 1)": lambda frame, _: {title: array[:, None] for title, array in arrays(frame).items()},
    "tensors": lambda frame, _: tensors(frame),
    "records of tensors": lambda frame, _: [
        {title: torch.tensor(cell) for title, cell in row.items()} for row in records(frame.drop(columns="note"))
    ],
    "structured array": lambda frame, _: frame.to_records(index=False),
    "records": lambda frame, _: list(frame.to_records(index=False)),
    "named tuples": lambda frame, _: frame.itertuples(),
    "series": lambda frame, _: [row for _, row in frame.iterrows()],
    "dataclasses": lambda frame, _: [dataclasses.make_dataclass("Row", frame)(**row) for row in records(frame)],
    "database": from_database,
    "named columns": lambda frame, _: TableSource(frame.values, columns=list(frame)),
    "csv": saved("t.csv", lambda frame, path: frame.to_csv(path)),
    "csv.gz": saved("T.CSV.GZ", lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv().encode()))),
    "tsv.bz2": saved("t.tsv.bz2", lambda frame, path: path.write_bytes(bz2.compress(frame.to_csv(sep="\t").encode()))),
    "text named xlsx": as_text("t.xlsx", lambda frame: frame.to_csv()),
    "wrapped title": as_text("t.csv", lambda frame: frame.rename(columns={"note": "a,\nb,note"}).to_csv()),
    "untitled last column": as_text(
        "t.csv", lambda frame: frame.assign(**{"": 1}).rename("m{}".format).to_csv(index_label="file")
    ),
    "celeba": as_text("t.txt", like_celeba),
    **{f"R, {sign!r}": as_text("t.txt", lambda frame, sign=sign: like_r(frame, sign)) for sign in " \t,"},
    **{
        f"json, {orient}": as_text("t.json", lambda frame, orient=orient: frame.to_json(orient=orient, indent=1))
        for orient in ("columns", "split", "records", "index", "table")
    },
    "json with a header": as_text("t.json", lambda frame: json.dumps([list(frame), *frame.values.tolist()])),
    "json, grouped": as_text("t.json", lambda frame: json.dumps([{"id": 1, "truth": row} for row in records(frame)])),
    "jsonl": as_text("t.jsonl", lambda frame: frame.to_json(orient="records", lines=True)),
    "jsonl named json": as_text("t.json", lambda frame: frame.to_json(orient="records", lines=True)),
    "json named jsonl": as_text("t.jsonl", lambda frame: frame.to_json(orient="records")),
    "jsonl.gz": saved("t.jsonl.gz", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
    "parquet": saved("t.parquet", lambda frame, path: frame.to_parquet(path)),
    "xlsx": saved("t.xlsx", with_title_and_notes),
    "npy": saved("t.npy", lambda frame, path: np.save(path, np.rec.fromarrays(arrays(frame).values(), names=[*frame]))),
    "npz": saved("t.npz", lambda frame, path: np.savez(path, **arrays(frame), seed=3, extra=np.array([{}, None]))),
    "pt": saved("t.pt", lambda frame, path: torch.save(tensors(frame) | {"epoch": 3, "x": torch.ones(1, 2, 2)}, path)),
    "safetensors": saved("t.safetensors", lambda frame, path: safetensors.torch.save_file(tensors(frame), path)),
    **{
        f"written as {suffix}": saved(f"t.{suffix}", lambda frame, path: write_table(path, frame, frame.values, False))
        for suffix in ("csv", "tsv.gz", "json", "jsonl", "parquet", "xlsx", "npz")
    },
}
CONCEPTS = {"a": "0..2", "b": [-1, 4, 0.5], "d": {"values": "0..3", "count": 2}}


def random_frame(rng):
    """With its rows as the positions of their values."""
    positions = [[rng.randrange(size) for size in (3, 3, 4, 4)] for _ in range(rng.choice([2, 7, 30]))]
    rows = [[a, CONCEPTS["b"][b], c, d, a + c, f"n{rng.randrange(2)}"] for a, b, c, d in positions]
    frame = pd.DataFrame(rows, columns=["a", "b", "d_0", "d_1", "y", "note"])
    return frame[rng.sample(list(frame), 6)], positions


@pytest.mark.parametrize("seed", seeds(3))
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(form, seed, tmp_path):
    frame, positions = random_frame(random.Random(f"{form} {seed}"))
    data = Task(CONCEPTS, {"y": "a + d[0]"}, data=FORMS[form](frame, tmp_path)).data
    assert data.rows.tolist() == positions
    assert list(map(meaning, data.recorded.columns["y"])) == frame.y.tolist()


@pytest.mark.parametrize("form", ["frame", "arrow", "dict, dict", "series", "csv", "celeba", "R, ' '", "json, split"])
def test_knowledge_from_any_form(form, tmp_path):
    frame = pd.DataFrame({"b": [0, 1, 0, 1], "y": [0, 1, 2, 2], "a": [0, 0, 1, 1]})
    task = fiberscope.load(FORMS[form](frame, tmp_path), label="y")
    assert task.concepts.names == ("b", "a")
    assert [task.labels[0].on(row) for row in frame[["b", "a"]].values.tolist()] == [0, 1, 2, 2]


ROWS = [[2, 0, 1, 3], [0, 2, 0, 0]]
VALUES = [[2, -1, 1, 3], [0, 0.5, 0, 0]]
LISTS = {"d": [[1, 3], [0, 0]], "b": [-1, 0.5], "a": [2, 0]}


@pytest.mark.parametrize(
    "source",
    [
        *(VALUES, np.array(VALUES, dtype=np.float32), torch.tensor(VALUES).bfloat16()),
        *(pd.DataFrame(VALUES), list(map(pd.Series, VALUES)), np.rec.fromrecords(VALUES)),
        list(pd.DataFrame(VALUES, columns=["a", "b", "d[0]", "d[1]"]).itertuples(index=False)),
        *([[2, -1, [1, 3]], [0, 0.5, (0, 0)]], LISTS, pd.DataFrame(LISTS), pyarrow.table(LISTS)),
        *(LISTS | {"d": np.array(LISTS["d"])}, LISTS | {"d": ["[1, 3]", "0 0"]}),
    ],
    ids=lambda source: type(source).__name__,
)
def test_rows_without_names_and_arrays_in_one_column(source):
    assert Task(CONCEPTS, "a", data=source).data.rows.tolist() == ROWS


def test_a_task_does_not_change_with_the_array_that_it_was_read_from():
    labels = np.array([0, 1])
    task = Task({"a": bool}, "a", data={"a": [0, 1], "y": labels})
    labels[:] = 7
    assert list(task.data.recorded.columns["y"]) == [0, 1]


def test_files_of_one_array(tmp_path):
    np.save(tmp_path / "t.npy", VALUES)
    np.savez(tmp_path / "t.npz", VALUES)
    torch.save(torch.tensor(VALUES), tmp_path / "t.pt")
    safetensors.numpy.save_file({"states": np.array(VALUES)}, tmp_path / "t.safetensors")
    safetensors.torch.save_file({"states": torch.tensor(VALUES).bfloat16()}, tmp_path / "half.safetensors")
    for path in tmp_path.iterdir():
        assert Task(CONCEPTS, "a", data=path).data.rows.tolist() == ROWS


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([collections.namedtuple("Row", "b a c e")(4, 0, 0, 0)], "missing column d"),
        (LISTS | {"d": np.zeros((2, 2, 4))}, "row 1, column d: expected a list of 2 values, got 8"),
        (LISTS | {"d": [[1, 3], [0]]}, "row 2, column d: expected a list of 2 values, got 1"),
        (LISTS | {"a": [0]}, "the columns differ in length"),
    ],
)
def test_containers_that_do_not_fit(source, message):
    with pytest.raises(TaskError, match=message):
        Task(CONCEPTS, "a", data=source)


TRACES = [["key"], ["door", "key", "hot lava"], ["key", "key"]]
PADDED = [[*trace, *[None] * (3 - len(trace)), number] for number, trace in enumerate(TRACES)]
NESTED = pd.DataFrame({"n": range(3), "step": TRACES})


@pytest.mark.parametrize(
    "form",
    [
        lambda *_: [[*trace, number] for number, trace in enumerate(TRACES)],
        lambda *_: [[trace, number] for number, trace in enumerate(TRACES)],
        lambda *_: PADDED,
        lambda *_: pd.DataFrame(PADDED, columns=["step_0", "step_1", "step_2", "n"]),
        *(FORMS[name] for name in ("frame", "csv", "jsonl", "parquet", "xlsx", "dict, records")),
        as_text("t.csv", lambda _: "n,step_0,step_1,step_2\n0,key\n1,door,key,hot lava\n2,key,key,\n"),
        as_text("t.txt", lambda _: 'n step_0 step_1 step_2\n0 key\n1 door key "hot lava"\n2 key key\n'),
        as_text("t.csv", lambda _: "n,step\n0,key\n1,door;key;hot lava\n2,key key\n"),
    ],
)
@pytest.mark.parametrize("named", [1, 3, 5])
def test_sequences_of_different_lengths(form, named, tmp_path):
    table = as_table(form(NESTED, tmp_path), [*(f"step[{k}]" for k in range(named)), "n"], sequences=["step"])
    steps = zip(*(table.columns[name] for name in table.members("step")), strict=True)
    assert [[cell for cell in row if not is_blank(cell)] for row in steps] == TRACES
    assert (len(table.members("step")), list(map(meaning, table.columns["n"]))) == (max(named, 3), [0, 1, 2])


@pytest.mark.parametrize("seed", seeds(40))
def test_regular_blocks_are_read_as_the_others_are(seed, write, monkeypatch):
    rng = random.Random(seed)
    separator = rng.choice(",;\t ")
    words = ["0", "1", "01", "-1", "red", "sevench", "eight_ch", *rng.choice([[], ["grün", "猫"], ['"x y"', '"a""b"']])]
    odd = ["\n", separator * 3 + "\n", f'"two\nlines"{separator}1{separator}""{separator}x\n']
    lines = [
        rng.choice(odd)
        if rng.random() < 0.1
        else separator.join([rng.choice(words), rng.choice(["0", " 1"]), repr(rng.gauss()), rng.choice(words)]) + "\n"
        for _ in range(60)
    ]
    path = write("t.txt", separator.join(["a", "b", "p", "unused"]) + "\n" + "".join(lines))

    def read():
        table = as_table(path, ["a", "b", "p"], numbers=["p"])
        return list(table.columns["a"]), list(table.columns["b"]), repr(table.numbers("p").tolist()), list(table.lines)

    careful = read()
    monkeypatch.setattr(csv_file, "_FEWEST_ROWS_AT_ONCE", 5)
    monkeypatch.setattr(csv_file, "_CELLS_FOR_NUMPY", 1)
    assert read() == careful


def test_scores(write):
    path = write("t.csv", "a;p\n0;0,25\n1;\n-1;-1\n1;-inf\n")
    table = as_table(TableSource(path, recode={-1: 0}), ["a", "p"], numbers=["p"])
    assert (list(table.columns["a"]), repr(table.numbers("p").tolist())) == (
        ["0", "1", 0, "1"],
        "[0.25, nan, -1.0, -inf]",
    )
    with pytest.raises(TaskError, match="line 402, column p: 'high' is not a number"):
        as_table(write("t.csv", "p\n" + "0.5\n" * 400 + "high\n"), ["p"], numbers=["p"])
    scores = np.arange(6, dtype=np.float32).reshape(3, 2)
    assert np.shares_memory(as_table({"p": scores}, ["p[0]", "p[1]"]).numbers("p[1]"), scores)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.arff", "@relation pets\n", "it is a Weka ARFF file. Save it as one of: CSV"),
        ("t.h5", b"\x89HDF\r\n", "it is an HDF5 file"),
        ("t.pkl.gz", b"", "it is a Python pickle"),
        ("t.xls", b"\xd0\xcf\x11\xe0\xa1", "an Excel workbook in an old"),
        ("t.csv", b"PK\x03\x04\x14\x00\xff", "it is a ZIP archive, as .xlsx"),
        ("t.csv", gzip.compress(b"a\n1\n"), "it is compressed with gzip"),
        ("t.csv.gz", gzip.compress(b"a\n1\n")[:-6], "it is damaged, or is not compressed with gzip"),
        ("t.xlsx", b"PK\x03\x04", "it is damaged, or is not an Excel workbook"),
        ("t.parquet", "a\n1\n", "it is damaged, or is not a Parquet file"),
        ("t.npz", "a\n1\n", "it is damaged"),
        ("t.safetensors", "a\n1\n", "it is damaged"),
        ("t.jsonl", '{"a": 1}\n\n{"a": }\n', "line 3: not valid JSON"),
        ("t.jsonl", '{"a": 1}\n\n{"a": 7}\n', "line 3, column a: 7 is not a value"),
        ("t.json", '[{"a": 1}, {"a": 7}]', "t.json, row 2, column a: 7 is not a value"),
        ("t.tsv", "z\ta\t\nm1.jpg\t0\t1\nm2.jpg\t1\t0\n", "line 1: .* may stand one column too far left"),
        ("t.csv", "a,b\n0,1,1\n1,0,1\n", "line 2: this row has 3 cells, but the header has 2"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(name, content, message, write):
    with pytest.raises(TaskError, match=message):
        Task({"a": bool}, "a", data=write(name, content))


def test_limits_and_choices(write, tmp_path, monkeypatch):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for name in ("train", "test"):
            pd.DataFrame({"a": [0]}).to_excel(book, sheet_name=name)
    with pytest.raises(TaskError, match="the worksheets 'train', 'test' could each be the table"):
        as_table(tmp_path / "t.xlsx", ["a"])
    np.savez(tmp_path / "t.npz", a=[0], objects=np.array([{}]))
    with pytest.raises(TaskError, match=r"the entry objects of .* never unpickled"):
        read_archive(tmp_path / "t.npz")["objects"]
    assert list(whole_table(tmp_path / "t.npz", ignored=["objects"]).columns) == ["a"]
    monkeypatch.setattr("fiberscope.task.tables.table_files.MAX_TABLE_BYTES", 10**6)
    with pytest.raises(TaskError, match="unpacks to more than the limit of 1 MB"):
        as_table(write("t.csv.gz", gzip.compress(b"a" * 2 * 10**6)), ["a"])


@pytest.mark.parametrize("suffix", ["csv", "tsv", "json", "jsonl.gz", "parquet", "xlsx", "npz"])
def test_written_cells_stay_what_they_are(suffix, tmp_path):
    rows = [["=1+1", 1, None], ["01", "", 2**60], ["é, x", 0, "many"]]
    write_table(tmp_path / f"t.{suffix}", ["file", "a", "b"], rows, overwrite=False)
    table = whole_table(tmp_path / f"t.{suffix}", ["file"])
    read = [[None if is_blank(cell) else meaning(cell) for cell in cells] for cells in table.columns.values()]
    assert read == [["=1+1", 1, "é, x"], [1, None, 0], [None, 2**60, "many"]]
    assert table.columns["file"][1] == "01"
    if suffix == "xlsx":
        assert openpyxl.load_workbook(tmp_path / "t.xlsx").active["A2"].data_type == "s"


@pytest.mark.parametrize("name", ["t.xls", "t.ods", "t.npy", "t.pt", "t.html", "t.toml", "t.xlsx.gz"])
def test_no_table_is_written_under_the_name_of_another_format(name):
    with pytest.raises(TaskError, match=r"end the name in \.csv"):
        check_table_name(name)


def test_a_named_worksheet(tmp_path):
    path, task = tmp_path / "splits.xlsx", tmp_path / "task.toml"
    with pd.ExcelWriter(path) as book:
        for name, rows in (("train", [[0, 1]]), ("Test set", [[1, 1], [0, 0]])):
            pd.DataFrame(rows, columns=["a", "b"]).to_excel(book, sheet_name=name)
    fiberscope.save(Task({"a": bool, "b": bool}, "a"), task)
    saved_again = tmp_path / "again.toml"
    assert main(["convert", str(task), "--data", str(path), "--worksheet", "test set", "-o", str(saved_again)]) == 0
    assert fiberscope.load(saved_again).data.rows.tolist() == [[1, 1], [0, 0]]
    with pytest.raises(TaskError, match="no worksheet is named 'val'; there are 'train', 'Test set'"):
        fiberscope.load(task, data=path, worksheet="val")
    with pytest.raises(TaskError, match="not a workbook"):
        fiberscope.load(task, data=[[0, 1]], worksheet="train")


def test_an_example_whose_cells_are_all_empty(write, tmp_path):
    def rows(path):
        return Task({"a": bool, "b": bool}, "a", data=TableSource(path, recode={"": 0, "x": 1})).data.rows.tolist()

    pd.DataFrame({"a": ["x", None, None], "b": [None, None, "x"]}).to_excel(tmp_path / "t.xlsx", index=False)
    assert rows(write("t.csv", "a,b\nx,\n\n,\n,x\n\n")) == rows(tmp_path / "t.xlsx") == [[1, 0], [0, 0], [0, 1]]
    assert rows(write("t.csv", "id,a,b\n1,x,\n,,\n2,,\n,,\n")) == [[1, 0], [0, 0]]
    with pytest.raises(TaskError, match="line 3: the last row is empty"):
        rows(write("t.csv", "a,b\nx,\n,\n"))


def test_a_header_does_not_pass_for_a_row_under_other_names(write):
    body = "red,big,apple\ngreen,small,lime\n" * 10
    names = {"columns": ["colour", "size", "fruit"], "label": "fruit"}
    assert len(fiberscope.load(write("t.csv", body), **names).data.rows) == 20
    with pytest.raises(TaskError, match="line 1 looks like a header"):
        fiberscope.load(write("t.csv", "color,size,LABEL\n" + body), **names)


def test_series_are_matched_by_their_index():
    a, b = pd.Series([0, 1, 2], list("xyz")), pd.Series([2, 2, 0], list("xyz"))
    task = Task({"a": "0..2", "b": "0..2"}, "a", data={"a": a, "b": b.sort_values()})
    assert task.data.rows.tolist() == [[0, 2], [1, 2], [2, 0]]


@pytest.mark.parametrize("count", ["1..2", "1..4", "1.."])
def test_a_frame_of_steps_without_titles(count):
    def rows(table):
        return Task({"s": {"values": "0..2", "count": count}}, "sum(s)", data=table).data.rows.tolist()

    assert rows(pd.DataFrame([[1, None], [0, 2]])) == rows([[1], [0, 2]])

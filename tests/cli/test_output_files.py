"""Output paths are tried first, old files survive, and a sheet names its rows."""

import csv
import errno
import json
from pathlib import Path

import pytest

import fiberscope
from fiberscope.cli.main import main

WRITERS = [
    ["audit", "xor", "--html"],
    ["plan", "xor", "--html"],
    ["plan", "addition_half", "--sheet"],
    ["plan", "xor", "--write-task"],
    ["diagnose", "xor", "run.csv", "--html"],
    ["realign", "xor", "run.csv", "-o"],
    ["convert", "xor", "-o"],
    ["export", "xor", "-o"],
]
DATA = """id,Image,site,score,A,b,pred_a,y
7,=7.png,north,0.11,0,0,0,0
8,8.png,north,0.25,?,1,1,1
9,9.png,north,0.37,1,0,2,1
10,10.png,south,0.42,1,1,3,0
"""
TASK = '[concepts]\na = "bool"\nb = "bool"\n[labels]\ny = "a ^ b"\n[data]\nfile = "data.csv"\nmissing = ["?"]\n'
PLAN = ["plan", "task.toml", "--using", "labels", "--sheet", "sheet.csv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    write("run.csv", "x[0],x[1],pred_x[0],pred_x[1]\n" + "0,0,0,0\n0,1,0,1\n1,0,1,0\n1,1,1,1\n" * 9)
    write("data.csv", DATA)
    write("task.toml", TASK)
    write("old", "kept")


@pytest.mark.parametrize("path", ["no/such/folder", ".", "old", ""])
@pytest.mark.parametrize("command", WRITERS, ids=" ".join)
def test_a_bad_path_is_reported_before_the_task_is_read(command, path, monkeypatch, capsys):
    monkeypatch.setattr(fiberscope, "load", lambda *_, **__: pytest.fail("the work has started"))
    assert main([*command, path]) == 2
    assert ("--force" if path == "old" else "cannot write") in capsys.readouterr().err


@pytest.mark.parametrize("command", WRITERS, ids=" ".join)
def test_a_failed_write_leaves_the_old_file_whole(command, monkeypatch, capsys):
    def disk_is_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = sorted(Path().iterdir())
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", disk_is_full)
        assert main([*command, "old", "--force"]) == 2
    assert "cannot write old: No space left" in capsys.readouterr().err
    assert (Path("old").read_text(), sorted(Path().iterdir())) == ("kept", before)
    assert main([*command, "old", "--force"]) == 0
    assert Path("old").read_bytes() != b"kept"


def test_two_outputs_need_two_files(capsys):
    assert main([*PLAN, "--html", "./sheet.csv"]) == 2
    assert "--sheet and --html name the same file" in capsys.readouterr().err


def test_a_page_leaves_the_json_alone(capsys):
    assert main(["audit", "xor", "--json", "--html", "page.html", "--check"]) == 1
    assert json.loads(capsys.readouterr().out)["identifiable"] is False
    assert Path("page.html").read_text("utf-8").startswith("<!doctype html>")


def sheet():
    return list(csv.reader(Path("sheet.csv").read_text("utf-8").splitlines()))


def test_a_sheet_names_rows_and_gives_nothing_away(write):
    assert main(PLAN) == 0
    assert sheet() == [
        ["data_row", "id", "Image", "fill_in", "a", "b"],
        ["1", "7", " =7.png", "all", "", ""],
        ["3", "9", "9.png", "all", "", ""],
        ["4", "10", "10.png", "all", "", ""],
    ]
    check = ["count", "task.toml", "--annotations", "sheet.csv", "--check", "--on-support"]
    assert main(check) == 1
    header, *rows = sheet()
    filled = [[*row[:-2], *state] for row, state in zip(rows, ["00", "10", "11"], strict=True)]
    write("sheet.csv", "\n".join(map(",".join, [header, *filled])))
    assert main(check) == 0


def test_chosen_columns():
    assert main([*PLAN, "--sheet-column", "site"]) == 0
    assert sheet()[3] == ["4", "south", "all", "", ""]


@pytest.mark.parametrize(("column", "message"), [("A", "answer away"), ("y", "answer away"), ("z", "missing column z")])
def test_columns_that_cannot_be_copied(column, message, capsys):
    assert main([*PLAN, "--sheet-column", column]) == 2
    assert message in capsys.readouterr().err

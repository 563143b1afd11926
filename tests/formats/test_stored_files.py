"""Files that release 0.2.0 wrote still open, with the answers that it gave. Never regenerate them."""

import json
import shutil
from pathlib import Path

import pytest

import fiberscope
from fiberscope.cli.main import main

STORED = Path(__file__).with_name("saved_by_0_2_0")


@pytest.mark.parametrize(
    ("name", "admissible", "on_support"),
    [
        ("draft", 800_000, 800_000),  # by init
        ("draft_signs", 27, 27),
        ("formula", 1, 1),  # by convert
        ("program_w", 4, 4),
        ("table_nearest", 9, 9),
        ("table_unknown", 144, 144),
        ("float_values", 1_296, 1),  # by save
        ("function", 9, 1),
        ("sets", 1_458, 243),
        ("planned", 1, 1),  # by plan --write-task
    ],
)
def test_a_task_file(name, admissible, on_support):
    result = fiberscope.count(STORED / f"{name}.toml")
    assert (result.admissible.value, result.admissible_on_support.value) == (admissible, on_support)


def test_a_sheet_that_is_filled_in_later(write, capsys):
    header, first, second = (STORED / "sheet.csv").read_text().splitlines()
    filled = write("filled.csv", "\n".join([header, first.replace(",,", ",0,"), second.replace(",,", ",2,")]))
    for sheet, maps in ((STORED / "sheet.csv", "6"), (filled, "1")):
        assert main(["count", str(STORED / "parity.toml"), "--annotations", str(sheet), "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["admissible"]["value"] == maps


def test_a_table_with_fractions_for_categories_takes_the_step_that_the_message_gives(tmp_path):
    task = shutil.copytree(STORED, tmp_path / "stored") / "table_section.toml"
    with pytest.raises(fiberscope.TaskError, match=r'--keep "0\.5".*In a task file'):
        fiberscope.load(task)
    task.write_text(task.read_text() + 'keep = ["0.5"]\n')
    assert fiberscope.count(task).admissible_on_support.value == 43_680

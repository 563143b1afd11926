import pytest

import fiberscope
from fiberscope.cli.main import main

TASK = """
[concepts]
digit = { values = "0..4", count = 2 }
lit = "bool"
color = ["red", "NA", "dark blue"]

[labels]
total = "sum(digit) + lit"
"""
FROM_FILE = TASK + '[data]\nfile = "rows.csv"\n'
CLEAN = "digit[0],digit[1],lit,color,total\n2,3,1,red,6\n0,4,0,NA,4\n2,1,0,dark blue,9\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.upper(),
        "\ufeff" + CLEAN,
        "Colors of digits, total,,,\nexported today\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        'note,color,total,digit_0,Digit 1,lit\n"a,\nb",red,6.0,2.0,3,TRUE\n,NA,4,0,4,no\n,"dark blue",9,2,1,False',
    ],
)
def test_a_table_as_people_save_it(text, write):
    write("rows.csv", text)
    task = fiberscope.load(write("task.toml", FROM_FILE))
    assert task.data.rows.tolist() == [[2, 3, 1, 0], [0, 4, 0, 1], [2, 1, 0, 2]]
    assert fiberscope.audit(task, heads="shared").label_check.by_label == {"total": 1}


def test_values_that_differ_only_in_spelling_stay_apart(write):
    concepts = {"code": ["01", "1", "a", "A"]}
    task = fiberscope.Task(concepts, "code", data=write("rows.csv", "code\n1\n01\nA\n"))
    assert task.data.rows.ravel().tolist() == [1, 0, 3]
    with pytest.raises(fiberscope.TaskError, match=r"line 2, column code: '1\.0' is not a value"):
        fiberscope.Task(concepts, "code", data=write("rows.csv", "code\n1.0\n"))


def test_the_list_form_of_heads(write):
    heads = '[[["digit[0]"], ["digit[1]"]], [["lit", "color"]]]'
    result = fiberscope.count(write("task.toml", f"{TASK}[model]\nheads = {heads}"))
    assert result.admissible.value == 3**6
    assert result.heads == [[["digit[0]"], ["digit[1]"]], [["lit", "color"]]]


def test_partial_annotations_name_their_state(write):
    write("rows.csv", CLEAN)

    def count(supervision, sheet="", heads="joint"):
        write("sheet.csv", sheet)
        task = write("task.toml", f"{FROM_FILE}[supervision]\n{supervision}")
        return fiberscope.count(task, heads=heads).admissible_on_support.value

    header, from_sheet = "digit[0],digit[1],lit,color", 'file = "sheet.csv"'
    by_cells = count('cells = [{ state = [2, 3, 1, "red"], concepts = ["digit[0]"] }]')
    assert by_cells == count(from_sheet, f"data_row,{header}\n1,2,,,\n") < count("")
    assert count(from_sheet, f"{header}\n2,3,,\n") == count(
        'cells = [{ state = [2, 3, 1, "red"], concepts = "digit" }]'
    )
    assert count(from_sheet, f"{header}\n2,,,\n", "shared") < count("", heads="shared")
    with pytest.raises(fiberscope.TaskError, match=r"sheet\.csv, line 2: .*several observed states fit it"):
        count(from_sheet, f"{header}\n2,,,\n")
    with pytest.raises(fiberscope.TaskError, match=r"line 2: row 2 of the data has another value for digit\[0\]"):
        count(from_sheet, f"data_row,{header}\n2,2,,,\n")
    with pytest.raises(fiberscope.TaskError, match="no observed state has"):
        count(from_sheet, f"{header}\n4,,,\n")


@pytest.mark.parametrize(
    ("task", "rows", "message"),
    [
        (TASK.replace("+ lit", "+ lid"), "", "[labels] total: column 14, at 'lid': no concept or definition is named"),
        (TASK.replace("sum(", "round("), "", "[labels] total: column 1, at 'round(digit)': the function 'round'"),
        (TASK.replace("[labels]", "[lables]"), "", "unknown key 'lables'. Did you mean 'labels'?"),
        (TASK.replace("count", "cuont"), "", "[concepts] digit: unknown key 'cuont'. Did you mean 'count'?"),
        (TASK.replace("0..4", "4..0"), "", "[concepts] digit: it has no values"),
        (TASK.replace('"NA"', '"red"'), "", "[concepts] color: the value 'red' is listed twice"),
        (TASK.replace('"bool"', "bool"), "", "not valid TOML: Invalid value (at line 4"),
        (TASK.replace("lit =", '"is lit" ='), "", "[concepts] is lit: a name needs letters"),
        (TASK.split("[labels]")[0], "", "[labels]: give at least one label"),
        (TASK + '[define]\nlit = "1"', "", "[define] lit: a concept already has this name"),
        (TASK + '[model]\nhead = "shared"', "", "[model]: unknown key 'head'. Did you mean 'heads'?"),
        (TASK + '[model]\nheads = "factorised"', "", "[model] heads: unknown architecture 'factorised'. Did you mean"),
        (TASK + '[model]\nheads = [[["digit"]]]', "", "[model] heads: every concept needs exactly one slot, but lit"),
        (TASK + '[model]\nheads = [[["digit"]], [["lit"], ["color"]]]', "", "head 2: its slots share one table"),
        (TASK + '[model]\nheads = [["digit"]]', "", "head 1: a head is a list of slots"),
        (TASK + '[data]\nrows = [[0, 5, 0, "red"]]', "", "[data]: row 1, column digit[1]: 5 is not a value of"),
        (TASK + "[data]\nrows = []", "", "[data]: the list has no rows, so the support is empty"),
        (TASK + '[data]\nwhere = "digit[0] > 7"', "", "[data] where: no labelled state meets it, so the support is"),
        (TASK + '[data]\nwhere = "1"\nrows = []', "", "[data]: give one of rows, file and where"),
        (TASK + '[data]\nfile = "absent.csv"', "", "absent.csv: No such file"),
        (TASK + '[supervision]\nconcepts = ["digits"]', "", "[supervision] concepts: no concept is named 'digits'"),
        (FROM_FILE, CLEAN.replace("lit,", "lid,"), "rows.csv, line 1: missing column lit"),
        (FROM_FILE, CLEAN.replace("total", "lit"), "rows.csv, line 1: columns 3, 5 are all named lit"),
        (FROM_FILE, CLEAN.replace("NA", "green"), "rows.csv, line 3, column color: 'green' is not a value of color"),
        (FROM_FILE, CLEAN.replace("NA", ""), "rows.csv, line 3, column color: the cell is empty"),
        (FROM_FILE, CLEAN + "1,2\n", "rows.csv, line 5: this row has 2 cells, but the header has 5"),
        (FROM_FILE, CLEAN.split("\n")[0], "rows.csv has no rows, so the support is empty"),
        (FROM_FILE, CLEAN.encode("utf-16"), "rows.csv: it is not UTF-8"),
        (FROM_FILE.replace("+ lit", "/ lit"), CLEAN, "rows.csv, line 3: the label total is undefined on this state"),
    ],
    ids=lambda value: "",
)
def test_bad_input_names_the_file_the_place_and_the_cause(task, rows, message, write, capsys):
    write("rows.csv", rows)
    path = write("task.toml", task)
    assert main(["audit", path, "--json"]) == 2
    out, err = capsys.readouterr()
    assert out == ""
    assert err.startswith(f"fiberscope: {path}: ")
    assert message in err
    assert err.count("\n") == 1

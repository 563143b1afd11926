"""Input past a limit is refused before it fills the memory, and long input within the limits is read."""

import json
import subprocess
import sys

import pytest

import fiberscope
from fiberscope import Task, TaskError


def doubling(first, step, times=60):
    return {"d0": first} | {f"d{k + 1}": step.replace("D", f"d{k}") for k in range(times)}


RUNAWAY = [
    {"d": "10 ** 10 ** 10"},
    {"d": "[i for i in range(10 ** 9)]"},
    {"d": "[0 for i in range(1000) for j in range(1000) for k in range(1000)]"},
    {"d": "[[[0 for i in range(1000)] for j in range(1000)] for k in range(1000)]"},
    {"d": "sum(1 for i in range(10 ** 6) for j in range(1000) if i < j)"},
    {"d": "[[[a] * 1000] * 1000] * 1000"},
    {"many": "[a] * 10 ** 5", "d": "[sum(many) for i in range(10 ** 4)]"},
    {"d": "(1 / 3 ** 5000) ** 9000"},
    {"d": "[" * 5000 + "a" + "]" * 5000},
    {"d": "-" * 50_000 + "a"},
    doubling("[a]", "[D, D]"),
    doubling("[a]", "[D]", 5000),
    doubling("'text'", "D + D"),
    doubling("a * b", "D + D"),
    doubling("a + b", "D * D"),
    doubling("1 / (a + b + 2)", "D * D"),
]
_CHILD = """
import json, sys, fiberscope
if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
for define in json.load(sys.stdin):
    try:
        fiberscope.Task({"a": bool, "b": bool}, "a", define=define)
        print("accepted")
    except fiberscope.TaskError as error:
        print(error)
"""


def test_runaway_expressions_are_refused_under_a_memory_cap():
    command = [sys.executable, "-c", _CHILD]
    child = subprocess.run(command, input=json.dumps(RUNAWAY), capture_output=True, text=True, timeout=60, check=True)
    messages = child.stdout.splitlines()
    assert len(messages) == len(RUNAWAY)
    assert [message for message in messages if "limit" not in message and "nested" not in message] == []


@pytest.mark.parametrize(("sign", "function"), [("+", "sum"), ("^", "xor"), ("&", "all")])
def test_a_long_chain_is_read(sign, function):
    task = Task({"x": {"values": bool, "count": 4000}}, f" {sign} ".join(f"x[{k}]" for k in range(4000)))
    assert task.label_parts == [task.rules.read(f"{function}(x)")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.toml", "a = " + "[" * 5000 + "]" * 5000),
        ("t.toml", '[concepts]\na = "0..999999999999"'),
        ("t.toml", '[concepts]\na = { values = "bool", count = 999999999999 }'),
        ("t.yml", "a: " + "[" * 5000 + "]" * 5000),
    ],
    ids=lambda text: text[:12],
)
def test_files_past_a_limit(name, text, write):
    with pytest.raises(TaskError, match=r"limit|at most|too deeply"):
        fiberscope.load(write(name, text))


@pytest.mark.parametrize("name", ["t.toml", "t.cnf", "t.yml"])
def test_a_file_that_is_too_large_is_not_read(name, tmp_path):
    with (tmp_path / name).open("wb") as sparse:
        sparse.truncate(257 * 10**6)
    with pytest.raises(TaskError, match=r"has 257\.0 MB, more than the limit"):
        fiberscope.load(tmp_path / name)

"""Times `fiberscope.load` on large inputs and on inputs past a limit, each in a new process. For Linux."""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import fiberscope

LOAD = """
import resource, sys, fiberscope
resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[2]), -1))
try:
    if sys.argv[1].endswith("scores.csv"):
        from fiberscope.task.tables.sources import as_table

        scores = [f"pred_c{k}" for k in range(112)]
        as_table(sys.argv[1], [*(f"c{k}" for k in range(112)), *scores], numbers=scores)
    else:
        fiberscope.load(sys.argv[1])
except fiberscope.TaskError:
    sys.exit(2)
finally:
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
PROGRAM = """
nn(reader, [X], Y, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]) :: digit(X, Y).
numeral([], 0).
numeral([X | Rest], N) :- digit(X, D), numeral(Rest, Higher), N is 10 * Higher + D.
add(A, B, Sum) :- numeral(A, M), numeral(B, N), Sum is M + N.
"""


def bits(count, label, more=""):
    return f'[concepts]\nx = {{ values = "bool", count = {count} }}\n[labels]\ny = "{label}"\n{more}'


def write_table(path, rows):
    random = np.random.default_rng(0)
    with path.open("wb") as stream:
        stream.write(",".join(f"x_{k}" for k in range(25)).encode() + b"\n")
        for _ in range(rows // 10_000):
            text = np.full((10_000, 50), ord(","), dtype=np.uint8)
            text[:, ::2], text[:, -1] = ord("0") + random.integers(2, size=(10_000, 25)), ord("\n")
            stream.write(text.tobytes())


def write_scores(path, rows):
    """True values and float32 scores, as pandas saves them. One block of rows is repeated, to save time."""
    random = np.random.default_rng(0)
    cells = np.hstack([random.integers(2, size=(5000, 112)).astype(str), random.random((5000, 112), "f4").astype(str)])
    block = "".join(",".join(row) + "\n" for row in cells.tolist())
    with path.open("w") as stream:
        stream.write(",".join(f"{prefix}c{k}" for prefix in ("", "pred_") for k in range(112)) + "\n")
        stream.writelines([block] * (rows // 5000))


def circuit(inputs, gates, rng):
    """Random and-gates in Tseitin's encoding, projected on their inputs."""
    clauses = [[-inputs - gates]]
    for gate in range(inputs + 1, inputs + gates + 1):
        first, second = (v * rng.choice([1, -1]) for v in rng.sample(range(gate - inputs, gate), 2))
        clauses += [[-gate, first], [-gate, second], [gate, -first, -second]]
    lines = [["c", "ind", *range(1, inputs + 1)], *clauses]
    return f"p cnf {inputs + gates} {len(clauses)}\n" + "".join(" ".join(map(str, line)) + " 0\n" for line in lines)


def inputs(folder):
    """Each input's description, file name, text (None if it is written already), and whether it is refused."""
    for rows in (100_000, 1_000_000, 10_000_000):
        write_table(folder / "rows.csv", rows)
        yield (
            f"a table of {rows:,} rows and 25 columns",
            "t.toml",
            bits(25, "xor(x)", '[data]\nfile = "rows.csv"'),
            False,
        )
    write_scores(folder / "scores.csv", 1_000_000)
    yield "a table of 1,000,000 rows, each with 112 values and 112 scores", "scores.csv", None, False
    rng = random.Random(0)
    yield "DIMACS, 300 inputs and 10,000 gates outside the projection", "f.cnf", circuit(300, 10_000, rng), False
    clauses = (" ".join(str(v * rng.choice([1, -1])) for v in rng.sample(range(1, 5001), 3)) for _ in range(20_000))
    yield "DIMACS, 5,000 variables, 20,000 clauses", "f.cnf", "p cnf 5000 20000\n" + " 0\n".join(clauses) + " 0", False
    yield "a written sum of 5,000 terms", "t.toml", bits(5000, " + ".join(f"x[{k}]" for k in range(5000))), False
    numerals = ([f"{side}{k}" for k in range(15)] for side in "ab")
    yield "DeepProbLog, two numbers of 15 digits", "p.pl", PROGRAM + "query(add({}, {}, S)).".format(*numerals), False
    task = fiberscope.Task({"d": {"values": "0..9", "count": 6}}, np.random.default_rng(0).integers(100, size=10**6))
    fiberscope.save(task, folder / "saved.toml")
    yield "a random rule on 1,000,000 states, saved", "t.toml", (folder / "saved.toml").read_text(), False
    yield "10 ** 10 ** 10", "t.toml", bits(1, "10 ** 10 ** 10"), True
    billion = "[0 for i in range(1000) for j in range(1000) for k in range(1000)]"
    yield "a comprehension of a billion items", "t.toml", bits(1, billion), True
    yield "5,000 nested brackets", "t.toml", bits(1, "(" * 5000 + "1" + ")" * 5000), True


def measure(path, refused):
    """CPU seconds and peak megabytes. A refusal must come under a cap of 500 MB of address space."""
    command = [sys.executable, "-c", LOAD, path, str(500 * 10**6 if refused else -1)]
    child = subprocess.Popen(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, stdout=subprocess.PIPE)
    _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) != 2 * refused:
        sys.exit(f"{path}: unexpected exit status")
    return usage.ru_utime + usage.ru_stime, int(child.stdout.read()) / 1024


with tempfile.TemporaryDirectory() as scratch:
    for title, name, text, refused in inputs(Path(scratch)):
        if text is not None:
            (Path(scratch) / name).write_text(text)
        seconds, megabytes = measure(Path(scratch) / name, refused)
        print(f"| {title}{', refused' * refused} | {seconds:.2f} | {megabytes:,.0f} |", flush=True)

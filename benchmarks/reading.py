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


def inputs(folder):
    """Each input's description, file name, text, and whether it is refused."""
    for rows in (100_000, 1_000_000, 10_000_000):
        write_table(folder / "rows.csv", rows)
        yield (
            f"a table of {rows:,} rows and 25 columns",
            "t.toml",
            bits(25, "xor(x)", '[data]\nfile = "rows.csv"'),
            False,
        )
    rng = random.Random(0)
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
        (Path(scratch) / name).write_text(text)
        seconds, megabytes = measure(Path(scratch) / name, refused)
        print(f"| {title}{', refused' * refused} | {seconds:.2f} | {megabytes:,.0f} |", flush=True)

"""Times whole `fiberscope count` commands and, if given a copy, rsbench's counter on the same XOR tasks."""

import argparse
import json
import math
import platform
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

REPEATS = 5


class Case(NamedTuple):
    name: str
    heads: str
    expected: int  # from a closed form
    text: str | None = None  # None for a built-in task


def array_task(count: int, values: int, rule: str, rows: int = 0) -> str:
    rng = random.Random(0)
    data = [[rng.randrange(values) for _ in range(count)] for _ in range(rows)]
    text = f'[concepts]\nx = {{ values = "0..{values - 1}", count = {count} }}\n[labels]\ny = "{rule}"\n'
    return text + (f"[data]\nrows = {data}\n" if rows else "")


def xor(bits: int, rows: int = 0) -> Case:
    name = f"xor{bits}" + (f", {rows} rows" if rows else "")
    return Case(name, "permuted", 2 ** (bits - 1) * math.factorial(bits), array_task(bits, 2, "xor(x)", rows))


CASES = [
    *map(xor, (6, 8, 100)),
    xor(40, rows=500),
    Case("sum of 8 digits, 1000 rows", "factorized", 1, array_task(8, 10, "sum(x)", 1000)),
    Case(
        "sum of two 15-digit numbers",
        "permuted",
        2**15,
        array_task(30, 10, "sum(x[i] * 10**(i % 15) for i in range(30))"),
    ),
    Case("bdd_oia", "permuted", math.factorial(6) * 6**5),
    Case("kand_logic", "factorized", 6**6),
    Case("cle4evr", "objects", math.factorial(100) * 6**600),
    Case("sudoku", "permuted", 24 * 128),
]


def timed(command: Sequence[object], folder: Path) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stdout


def time_fiberscope(case: Case, folder: Path) -> float:
    if case.text:
        (folder / "task.toml").write_text(case.text)
    task = "task.toml" if case.text else case.name
    command = [sys.executable, "-m", "fiberscope", "count", task, "--heads", case.heads, "--json"]
    runs = [timed(command, folder) for _ in range(REPEATS)]
    if any(json.loads(output)["admissible"]["value"] != str(case.expected) for _, output in runs):
        raise SystemExit(f"{case.name}: the count is not the expected {case.expected}")
    return statistics.median(seconds for seconds, _ in runs)


def time_rsbench(scripts: Path, python: Path, bits: int, folder: Path) -> tuple[float, int]:
    """Its two steps with their default settings: write the formula, then estimate its models."""
    encoding, _ = timed([python, scripts / "gen-rss-count.py", "xor", "-n", bits], folder)
    counting, output = timed([python, scripts / "count-amc.py", next(folder.glob("*.cnf"))], folder)
    return encoding + counting, int(re.findall(r"\d+", output)[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rsbench", type=Path, metavar="FOLDER", help="the rsscount folder of a copy of rsbench")
    parser.add_argument("--rsbench-python", type=Path, default=Path(sys.executable), help="a Python that can run it")
    options = parser.parse_args()
    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, median of {REPEATS} runs\n")
    print("| task | heads | count | seconds |\n|---|---|---|---|")
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch:
        for case in CASES:
            seconds[case] = time_fiberscope(case, Path(scratch))
            count = f"{case.expected:,}" if case.expected < 10**9 else f"{len(str(case.expected))} digits"
            print(f"| {case.name} | {case.heads} | {count} | {seconds[case]:.2f} |", flush=True)
        if options.rsbench:
            case = xor(6)
            theirs, estimate = time_rsbench(
                options.rsbench.absolute(), options.rsbench_python.absolute(), 6, Path(scratch)
            )
            error = abs(estimate / case.expected - 1)
            print(f"\nrsbench on {case.name}: {theirs:.1f} s for the estimate {estimate:,} ({error:.0%} off).")
            print(f"fiberscope is {theirs / seconds[case]:.0f}x faster.")


if __name__ == "__main__":
    main()

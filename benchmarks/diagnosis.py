"""Times `diagnose` on a million rows with a planted fault, from Python and through the command line.

usage: python benchmarks/diagnosis.py [--rows N] [--formats npz parquet csv]

Each figure is that of a fresh process. Its memory is the peak, and includes the arrays that it was given.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow
from pyarrow import csv, parquet

NAMES = [f"a{number}" for number in range(112)]
CLASSES = 200
FROM_PYTHON = """
import json, sys, time, numpy, fiberscope
arrays, task = dict(numpy.load(sys.argv[2])), fiberscope.load(sys.argv[1], label="kind")
start = time.perf_counter()
result = fiberscope.diagnose(task, arrays, holds="logits", time_limit=600)
print(json.dumps({"seconds": time.perf_counter() - start, **json.loads(fiberscope.to_json(result))}))
"""


def write_files(folder: Path, rows: int, unusual: float, formats: list[str]) -> None:
    """`unusual` is the chance that an image differs from its class in an attribute. The first output is negated."""
    random = np.random.default_rng(0)
    table, kinds = random.random((CLASSES, len(NAMES))) < 0.2, random.integers(CLASSES, size=rows)
    classes = {"kind": np.arange(CLASSES), **dict(zip(NAMES, table.T.astype(int), strict=True))}
    csv.write_csv(pyarrow.table(classes), folder / "classes.csv")
    true = (table[kinds] ^ (random.random((rows, len(NAMES)), dtype=np.float32) < unusual)).astype(np.int8)
    logits = (random.standard_normal(true.shape, dtype=np.float32) + (4 * true - 2)).round(3)
    logits[:, 0] *= -1
    np.savez(folder / "run.npz", states=true, predictions=logits, kind=kinds)
    if set(formats) - {"npz"}:
        titles = [*NAMES, *(f"pred_{name}" for name in NAMES), "kind"]
        columns = pyarrow.table([*true.T, *logits.T, kinds], titles)
        for suffix, write in (("parquet", parquet.write_table), ("csv", csv.write_csv)):
            if suffix in formats:
                write(columns, folder / f"run.{suffix}")


def measure(*arguments: object) -> str:
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    answer, seconds = json.loads(output), time.perf_counter() - start
    faults = {name: own["finding"] for name, own in answer["concepts"].items() if own["finding"] != "intended"}
    if faults != {"a0": "relabelled"} or not answer["complete"]:
        raise RuntimeError(f"the planted fault was missed: {faults}, {answer['stops']}")
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return f"{answer.get('seconds', seconds):.1f} | {usage.ru_utime + usage.ru_stime:.1f} | {gigabytes:.1f}"


def main(folder: Path, rows: int, formats: list[str]) -> None:
    print("| truth | from | seconds | CPU seconds, whole process | GB |\n" + "|---" * 5 + "|")
    for truth, unusual, suffixes in (("by class", 0, formats), ("by image", 0.1, ["npz"])):
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_files, folder, rows, unusual, suffixes).result()
        task = folder / "classes.csv"
        print(f"| {truth} | Python | {measure('-c', FROM_PYTHON, task, folder / 'run.npz')} |", flush=True)
        for suffix in suffixes:
            command = ["diagnose", task, folder / f"run.{suffix}", "--label", "kind", "--holds", "logits", "--json"]
            print(f"| {truth} | .{suffix} | {measure('-m', 'fiberscope', *command, '--time-limit', 600)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--formats", nargs="+", choices=["npz", "parquet", "csv"], default=["npz", "parquet", "csv"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), options.rows, options.formats)

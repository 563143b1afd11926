"""Times `diagnose` on planted shortcuts with 2% noise, from arrays and through the command line."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import fiberscope

CASES = [  # task, heads, planted map, what the predictions are
    ("sum_parity", "shared", "digit: 1<->3", "values"),
    ("sum_parity", "shared", "digit: 1<->3", "probabilities"),
    ("bdd_oia", "permuted", "car<->pedestrian", "values"),
]
ROWS = [1_000, 250_000, 1_000_000]


def planted(task: fiberscope.Task, source: str, holds: str, rows: int) -> tuple[np.ndarray, np.ndarray]:
    random, sizes = np.random.default_rng(0), task.concepts.sizes
    true = random.integers(sizes, size=(rows, len(sizes)))
    image = fiberscope.Map(task, source).relabeling.apply(true)
    predicted = np.where(random.random(true.shape) < 0.02, (image + 1) % sizes, image)
    if holds == "probabilities":
        scores = 20 * np.eye(sizes[0])[predicted] + random.random((*true.shape, sizes[0]))
        return true, scores / scores.sum(axis=2, keepdims=True)
    return true, predicted


def command_seconds(name: str, heads: str, holds: str, path: Path) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "fiberscope", "diagnose", name, str(path), "--heads", heads, "--holds", holds]
    if "SHORTCUT" not in subprocess.run(command, check=True, capture_output=True, text=True).stdout:
        raise RuntimeError("the command missed the planted shortcut")
    return time.perf_counter() - start


def main(folder: Path) -> None:
    print("| task | holds | rows | arrays, s | of CPU | peak MB | .npz, s | CSV, s |\n" + "|---" * 8 + "|")
    for (name, heads, source, holds), rows in ((case, rows) for case in CASES for rows in ROWS):
        task = fiberscope.load(name, heads=heads)
        true, predicted = planted(task, source, holds, rows)
        tracemalloc.start()
        if fiberscope.diagnose(task, predicted, true, holds=holds).map != fiberscope.Map(task, source):
            raise RuntimeError("diagnose missed the planted map")
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        start, start_of_cpu = time.perf_counter(), time.process_time()
        fiberscope.diagnose(task, predicted, true, holds=holds)
        seconds, cpu = time.perf_counter() - start, time.process_time() - start_of_cpu
        np.savez(folder / "run.npz", states=true, predictions=predicted)
        suffixes = [""] if holds == "values" else [f"={value}" for value in task.concepts[0].values]
        header = [*task.concepts.names, *(f"pred_{c}{suffix}" for c in task.concepts.names for suffix in suffixes)]
        table = np.hstack([true, predicted.reshape(rows, -1)])
        np.savetxt(folder / "run.csv", table, "%.4g", ",", header=",".join(header), comments="")
        npz, csv = (command_seconds(name, heads, holds, folder / file) for file in ("run.npz", "run.csv"))
        figures = f"{seconds:.2f} | {cpu:.2f} | {peak:.0f} | {npz:.1f} | {csv:.1f}"
        print(f"| `{name}`, {heads} | {holds} | {rows:,} | {figures} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

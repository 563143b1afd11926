"""What the experiments share: their options, the handwritten digits, tables and plots."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fiberscope

try:
    import torch
    from matplotlib.figure import Figure
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split
except ModuleNotFoundError as error:
    raise SystemExit(f'{error}; in the fiberscope folder, run: pip install ".[experiments]"') from None

DIGIT_TASKS = {"addition_half": "MNAdd-Half", "addition_even_odd": "MNAdd-EvenOdd", "sum_parity": "Sum-parity"}
PAIRS = 2000


class Examples(NamedTuple):
    inputs: np.ndarray
    states: np.ndarray


def options(description: str, steps: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, default=20, help="runs for each condition (default: 20)")
    parser.add_argument("--steps", type=int, default=steps, help="of Adam, for each run (default: %(default)s)")
    parser.add_argument("--plots", type=Path, default=Path("plots"), help="the folder for the plot (default: plots)")
    chosen = parser.parse_args()
    chosen.plots.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)  # the networks are too small to gain from more
    return chosen


def digit_pairs(name: str) -> tuple[Examples, Examples]:
    """Training and test pairs with the task's observed states. No test image is seen in training."""
    task, random = fiberscope.load(name), np.random.default_rng(0)
    observed = task.data.rows if task.data else np.array(list(np.ndindex(*task.concepts.sizes)))
    states = np.resize(observed, (PAIRS, 2))
    images, digits = load_digits(return_X_y=True)
    found = []
    for pool in train_test_split(np.arange(len(digits)), test_size=0.3, stratify=digits, random_state=0):
        by_digit = [pool[digits[pool] == digit] for digit in range(10)]
        chosen = [[random.choice(by_digit[digit]) for digit in state] for state in states]
        found.append(Examples(images[chosen].astype(np.float32) / 16, states))
    return found[0], found[1]


def annotated_task(name: str, annotated_rows) -> fiberscope.Task:
    task = fiberscope.load(name)
    return fiberscope.Task(
        {"digit": {"values": task.concepts[0].values, "count": 2}},
        {label.name: label.source for label in task.labels},
        data=task.data and task.data.rows,
        annotated_rows=annotated_rows,
        heads="shared",
    )


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|")


def panels(titles: Sequence[str], label: str) -> tuple[Figure, list]:
    figure = Figure(figsize=(3 * max(len(titles), 1.6), 3), layout="constrained")
    axes = figure.subplots(1, len(titles), sharey=True, squeeze=False)[0]
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(title, fontsize=10)
        panel.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel(label)
    return figure, list(axes)


def strips(panel, groups: dict[str, Sequence[float]]) -> None:
    """A dot for each number, and a bar at each group's mean."""
    for place, numbers in enumerate(groups.values()):
        if len(numbers):
            panel.scatter(place + np.linspace(-0.2, 0.2, len(numbers)), numbers, s=12, alpha=0.7)
            panel.hlines(np.mean(numbers), place - 0.3, place + 0.3, color="black")
    panel.set_xticks(range(len(groups)), list(groups))


def save(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=80)
    print(f"\nPlot: {path}")

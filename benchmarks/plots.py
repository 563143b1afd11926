"""Draws the rows that `run.py --keep` kept, against the fastest peer."""

import argparse
from pathlib import Path

from figures import GOALS, Row, read_rows
from matplotlib.figure import Figure

_QUICKEST = 0.02


def against_the_peers(axes, rows: list[Row], goal: str) -> None:
    times = [(row.fastest(goal) and row.fastest(goal)[0], row.seconds[goal]) for row in rows]
    beyond = 1.5 * max(seconds for pair in times for seconds in pair if seconds)
    for label, marker, points in (
        ("both finish", "o", [pair for pair in times if all(pair)]),
        ("no peer finishes", ">", [(beyond, ours) for theirs, ours in times if ours and not theirs]),
        ("only a peer finishes", "x", [(theirs, beyond) for theirs, ours in times if theirs and not ours]),
    ):
        if points:
            axes.scatter(*zip(*points, strict=True), marker=marker, label=label, alpha=0.7)
    for ratio, style in ((1, "-"), (40, ":")):
        axes.plot([_QUICKEST * ratio, beyond], [_QUICKEST, beyond / ratio], style, color="grey", label=f"{ratio}x")
    axes.set(xscale="log", yscale="log", xlabel="fastest peer, seconds", ylabel="fiberscope, seconds")
    axes.set_title(f"Time to the {goal}")
    axes.legend(fontsize="small")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path, help="the file of --keep")
    parser.add_argument("picture", type=Path, help="the file to write, such as scaling.png")
    options = parser.parse_args()
    rows = read_rows(options.rows)
    figure = Figure(figsize=(9, 4), layout="constrained")
    figure.suptitle(f"{len(rows)} tasks, against CP-SAT, clingo, Ganak and ApproxMC")
    for axes, goal in zip(figure.subplots(1, 2), GOALS, strict=True):
        against_the_peers(axes, rows, goal)
    figure.savefig(options.picture, dpi=100)


if __name__ == "__main__":
    main()

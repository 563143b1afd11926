"""Draws the figures that `run.py --json` kept: against the fastest peer, and by size."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure
from run import Row

_MARKERS = {"fiberscope": "o", "clingo": "s", "ganak": "^", "approxmc": "D"}


def against_the_peers(axes, rows: list[Row]) -> None:
    exact = [row for row in rows if row.count["exact"]]
    limit = max(run["seconds"] for row in rows for run in row.peers.values())
    both = [(row.fastest[1], row.seconds) for row in exact if row.fastest]
    axes.scatter(*zip(*both, strict=True), marker="o", label="both finish")
    alone = [row.seconds for row in exact if not row.fastest]
    axes.scatter([1.5 * limit] * len(alone), alone, marker=">", label="no peer finishes")
    lost = [(row.fastest[1], row.seconds) for row in rows if row.fastest and not row.count["exact"]]
    if lost:
        axes.scatter(*zip(*lost, strict=True), marker="x", label="only a peer finishes")
    for ratio, style in ((1, "-"), (20, ":")):
        axes.plot([0.03 * ratio, 1.5 * limit], [0.03, 1.5 * limit / ratio], style, color="grey", label=f"{ratio}x")
    axes.set(xscale="log", yscale="log", xlabel="fastest peer, seconds", ylabel="fiberscope, seconds")
    axes.set_title("Every task")


def by_size(axes, rows: list[Row]) -> None:
    by_bits = {int(row.name.split()[1]): row for row in rows if row.name.startswith("xor ")}
    for name, marker in _MARKERS.items():
        if name == "fiberscope":
            points = [(bits, row.seconds) for bits, row in by_bits.items() if row.count["exact"]]
        else:
            runs = ((bits, row.peers.get(name)) for bits, row in by_bits.items())
            points = [(bits, run["seconds"]) for bits, run in runs if run and run["log2"] is not None]
        if points:
            axes.plot(*zip(*points, strict=True), marker=marker, label=name)
    axes.set(xscale="log", yscale="log", xlabel="bits", ylabel="seconds", title="XOR with permuted heads")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path, help="the JSON file")
    parser.add_argument("picture", type=Path, help="the file to write, such as scaling.png")
    options = parser.parse_args()
    rows = [Row(**row) for row in json.loads(options.figures.read_text())]
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for axes, draw in zip(figure.subplots(1, 2), (against_the_peers, by_size), strict=True):
        draw(axes, rows)
        axes.legend(fontsize="small")
    figure.savefig(options.picture, dpi=100)


if __name__ == "__main__":
    main()

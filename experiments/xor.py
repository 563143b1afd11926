"""XOR with joint heads: where label-perfect runs land, and what concept labels do."""

from itertools import product

import numpy as np
from common import options, panels, print_table, save, strips

import fiberscope
from fiberscope.training import sweep

STATES = list(product((0, 1), repeat=2))
PER_STATE = 130
LABELS_PER_STATE = 3


def points(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Concept j is the sign of coordinate j. The rows come state by state."""
    states = np.repeat(STATES, PER_STATE, axis=0)
    return (2 * states - 1) * np.random.default_rng(seed).uniform(0.25, 2.0, size=states.shape), states


def main() -> None:
    chosen, task = options(__doc__, steps=500), fiberscope.load("xor")
    admissible = {fiberscope.Map(task), *(shortcut.map for shortcut in fiberscope.shortcuts(task))}
    rows, scores = [], {}
    for covered in range(len(STATES) + 1):
        index = np.arange(len(STATES) * PER_STATE)
        annotated = (index % PER_STATE < LABELS_PER_STATE) & (index // PER_STATE < covered)
        result = sweep(
            task,
            *points(0),
            test=points(1),
            annotated=annotated,
            seeds=chosen.seeds,
            steps=chosen.steps,
            converged_at=1,
        )
        perfect = [run.diagnosis for run in result.runs if run.converged]
        maps = [found.map for found in perfect if found.map in admissible and found.verdict in ("intended", "shortcut")]
        wavering = sum(any(cell.status == "split" for cell in found.cells) for found in perfect)
        f1 = scores[str(annotated.sum())] = [found.macro_f1 for found in perfect]
        spread = (float(np.mean(f1)), min(f1)) if f1 else ("-", "-")
        rows.append(
            (annotated.sum(), len(perfect), len(maps), len(set(maps)), wavering, result.outcomes["intended"], *spread)
        )
    header = ["concept labels", "label-perfect runs", f"among the {len(admissible)} maps", "different maps", "wavering"]
    print_table([*header, "intended", "mean concept F1", "lowest"], rows)
    figure, (panel,) = panels(["XOR, joint heads: label-perfect runs"], "concept macro F1")
    strips(panel, scores)
    panel.set_xlabel(f"annotated rows, {LABELS_PER_STATE} for each state in turn")
    save(figure, chosen.plots / "xor.png")


if __name__ == "__main__":
    main()

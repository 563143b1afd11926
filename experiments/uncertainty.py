"""Does concept entropy tell ambiguous values from guaranteed ones, in single models and in ensembles?"""

import numpy as np
from common import DIGIT_TASKS, annotated_task, digit_pairs, options, panels, print_table, save, strips

import fiberscope
from fiberscope.training import sweep

MEMBERS = 5
# Each task needs values of both kinds. Annotating every pair of one state makes some of them guaranteed.
ANNOTATED = {"addition_half": [], "addition_even_odd": [[0, 6]], "sum_parity": [[0, 1], [2, 3]]}


def main() -> None:
    chosen = options(__doc__, steps=1000)
    figure, axes = panels(list(DIGIT_TASKS.values()), "AUROC of concept entropy")
    rows = []
    for (name, title), panel in zip(DIGIT_TASKS.items(), axes, strict=True):
        task, (training, test) = annotated_task(name, ANNOTATED[name]), digit_pairs(name)
        result = sweep(task, *training, test=test, seeds=chosen.seeds, steps=chosen.steps)
        logits = [run.predictions for run in result.runs]
        areas = {}
        for kind, size in (("single", 1), (f"ensemble of {MEMBERS}", MEMBERS)):
            groups = [logits[start : start + size] for start in range(0, len(logits) - size + 1, size)]
            found = [fiberscope.uncertainty(task, *group, states=test.states, holds="logits") for group in groups]
            own = areas[kind] = [one.entropy_auroc for one in found]
            if found:
                spread = f"{np.mean(own):.3f} ({min(own):.3f} to {max(own):.3f})"
                rows.append(
                    (title, kind, len(found), spread, *mean_entropies(found), sum(one.overconfident for one in found))
                )
        strips(panel, areas)
        panel.axhline(0.5, color="grey", linestyle=":")
        print(f"{title}: {sum(run.converged for run in result.runs)} of {chosen.seeds} runs converged; all are used")
    header = [
        "task",
        "model",
        "how many",
        "AUROC",
        "bits, guaranteed",
        "bits, ambiguous",
        "bits, justified",
        "overconfident",
    ]
    print_table(header, rows)
    save(figure, chosen.plots / "uncertainty.png")


def mean_entropies(found: list) -> list[float]:
    """The model's on guaranteed values and on ambiguous ones, and what the labels justify on those."""
    values = [value for one in found for value in one.values]
    return [
        float(np.average([getattr(v, name) for v in values], weights=[v.rows * (is_open(v) == wanted) for v in values]))
        for name, wanted in (("entropy", False), ("entropy", True), ("justified_entropy", True))
    ]


def is_open(value) -> bool:
    return value.justified_entropy > 1e-9


if __name__ == "__main__":
    main()

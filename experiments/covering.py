"""MNAdd-EvenOdd: annotating the cheapest plan again and again, against a cover of the values at risk."""

import numpy as np
from common import digit_pairs, options, print_table

import fiberscope
from fiberscope.training import sweep

TASK = "addition_even_odd"
TIMES = (3, 5)
RIGHT = 0.9  # of the digits; a run that has one of the ten wrong stays below


def rows_with(states: np.ndarray, wanted: list[list[int]], random: np.random.Generator) -> np.ndarray:
    """A mask of the training pairs, with a different one for each wanted state."""
    annotated = np.zeros(len(states), dtype=bool)
    for state in wanted:
        annotated[random.choice(np.flatnonzero((states == state).all(axis=1) & ~annotated))] = True
    return annotated


def planned(**request) -> list[list[int]]:
    return [list(action.state.values()) for action in fiberscope.plan(TASK, "labels", **request).actions]


def main() -> None:
    chosen = options(__doc__, steps=1000)
    training, test = digit_pairs(TASK)
    conditions = {f"`--cover {times}`": planned(cover=times) for times in TIMES}
    pairs = len(conditions[f"`--cover {max(TIMES)}`"])
    conditions["the cheapest plan, repeated"] = (planned() * pairs)[:pairs]
    conditions["at random"] = None
    rows = []
    for name, wanted in conditions.items():
        accuracies = []
        for seed in range(chosen.seeds):
            random = np.random.default_rng(seed)
            states = wanted or random.choice(training.states, pairs, replace=False).tolist()
            annotated = rows_with(training.states, states, random)
            runs = sweep(TASK, *training, test=test, annotated=annotated, seeds=[seed], steps=chosen.steps).runs
            accuracies.append(runs[0].diagnosis.concept_accuracy)
        right = f"{sum(accuracy >= RIGHT for accuracy in accuracies)} of {chosen.seeds}"
        rows.append((name, len(states), right, f"{np.mean(accuracies):.2f} ± {np.std(accuracies):.2f}"))
    print_table(["annotated", "pairs", "runs right", "concept accuracy"], rows)


if __name__ == "__main__":
    main()

"""Handwritten digits: the verdicts of plain training, then the plan's annotations against as many random ones."""

import numpy as np
from common import DIGIT_TASKS, annotated_task, digit_pairs, options, panels, print_table, save, strips

import fiberscope
from fiberscope.training import sweep

OUTCOMES = ["intended", "shortcut", "not_optimal", "outside_architecture", "undetermined", "not_converged"]
CONDITIONS = [("none", 0), ("random", 1), ("plan", 1), ("random", 10), ("plan", 10)]  # pairs for each planned state


def annotations(states: np.ndarray, planned: list[list[int]], kind: str, each: int, seed: int) -> np.ndarray:
    random, annotated = np.random.default_rng(seed), np.zeros(len(states), dtype=bool)
    if kind == "random":
        annotated[random.choice(len(states), each * len(planned), replace=False)] = True
    for state in planned if kind == "plan" else ():
        annotated[random.choice(np.flatnonzero((states == state).all(axis=1)), each, replace=False)] = True
    return annotated


def main() -> None:
    chosen = options(__doc__, steps=1000)
    figure, axes = panels(list(DIGIT_TASKS.values()), "concept accuracy")
    rows = []
    for (name, title), panel in zip(DIGIT_TASKS.items(), axes, strict=True):
        training, test = digit_pairs(name)
        planned = [list(action.state.values()) for action in fiberscope.plan(name, using="labels").actions]
        accuracies = {}
        for kind, each in CONDITIONS:
            sweeps, identifiable = [], 0
            for seed in range(chosen.seeds):
                annotated = annotations(training.states, planned, kind, each, seed)
                identifiable += fiberscope.count(annotated_task(name, training.states[annotated])).identifiable is True
                sweeps.append(sweep(name, *training, test=test, annotated=annotated, seeds=[seed], steps=chosen.steps))
            condition = f"{each * len(planned)} {kind}" if each else kind
            own = accuracies[condition.replace(" ", "\n")] = [one.runs[0].diagnosis.concept_accuracy for one in sweeps]
            outcomes = (sum(one.outcomes[outcome] for one in sweeps) for outcome in OUTCOMES)
            rows.append((title, condition, identifiable, *outcomes, f"{np.mean(own):.2f} ± {np.std(own):.2f}"))
        strips(panel, accuracies)
        panel.set_xlabel("annotated pairs")
    titles = [outcome.replace("_", " ") for outcome in OUTCOMES]
    print_table(["task", "annotated pairs", "count is 1", *titles, "concept accuracy"], rows)
    save(figure, chosen.plots / "digits.png")


if __name__ == "__main__":
    main()

"""How often `ground` is right, and how often it says "settled" when it is not, on tasks drawn at random."""

import argparse
import itertools
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from common import load_digits, print_table, torch

import fiberscope
from fiberscope.training import default_network, fit

WITHIN = 0.05  # of full supervision
RULES = {
    1: ["d[0] % 2", "d[0] // 2"],
    2: ["d[0] + d[1]", "d[0] - d[1]", "abs(d[0] - d[1])", "d[0] * d[1]", "d[0] * d[1] % {values}", "d[0] < d[1]"],
    3: ["max(d)", "sum(d) % {values}", "sum(d) % 2"],
    4: ["sum(d)"],
}
RULES[2] += ["d[0] == d[1]", "sum(d) % 2", "sum(d) % 3", "d[0] // 2 + d[1] // 2"]

Pool = tuple[np.ndarray, np.ndarray]  # images and their classes


def pools(source: str) -> list[Pool]:
    if source == "digits":
        digits = load_digits()
        parts = np.split(np.random.default_rng(0).permutation(len(digits.target)), [1250])
        return [(digits.images[part] / 16, digits.target[part]) for part in parts]
    saved = np.load(source)
    return [(saved[f"{part}_images"] / 255, saved[f"{part}_classes"]) for part in ("train", "test")]


def examples(pool: Pool, value_of: np.ndarray, states: np.ndarray, random: np.random.Generator) -> np.ndarray:
    images, classes = pool
    chosen = np.zeros_like(states)
    for value in np.unique(states):
        own = random.permutation(np.flatnonzero(value_of[classes] == value))
        chosen[states == value] = np.resize(own, (states == value).sum())
    return images[chosen].astype(np.float32)


def support(values: int, slots: int, random: np.random.Generator) -> np.ndarray:
    """Every state, or for some tasks on pairs a few that show every value."""
    every = np.array(list(itertools.product(range(values), repeat=slots)))
    if slots != 2 or values < 4 or random.random() < 0.4:
        return every
    while len(np.unique(few := random.permutation(every)[: 2 * values])) < values:
        pass
    return few


def trial(training: Pool, test: Pool, seed: int) -> tuple[bool, bool, int]:
    """Whether it was right, whether it was settled, and its annotations."""
    random = np.random.default_rng(seed)
    values = int(random.choice([2, 3, 4, 5, 6, 8, 10, 10]))
    slots, rule = (rules := [(count, own) for count in RULES for own in RULES[count]])[random.integers(len(rules))]
    task = fiberscope.Task({"d": {"values": range(values), "count": slots}}, rule.format(values=values), heads="shared")
    value_of = random.permutation(10)  # of each class; with few values, several classes may share one
    if values <= 3 and random.random() < 0.6:
        value_of %= values
    states, test_states = (
        random.choice(support(values, slots, random), 3000),
        random.integers(values, size=(1000, slots)),
    )
    inputs, test_inputs = examples(training, value_of, states, random), examples(test, value_of, test_states, random)
    distinct, kinds = np.unique(states, axis=0, return_inverse=True)
    labels = np.array([task.labels[0].on(state) for state in distinct.tolist()])[kinds]
    result = fiberscope.ground(task, inputs, labels, lambda row, name: states[row, int(name[2])], seed=seed)
    torch.manual_seed(seed)
    network = fit(task, default_network(task, inputs.shape[1:], hidden=128), inputs, labels, concepts=states, steps=600)
    supervised = torch.stack(network(torch.from_numpy(test_inputs)), 1).argmax(2).numpy()
    loss = (supervised == test_states).mean() - (result.predict(test_inputs) == test_states).mean()
    if result.settled and loss > WITHIN:
        print(f"Seed {seed} is settled but {loss:.3f} short: {task.labels[0].source} on {values} values.")
    return bool(loss <= WITHIN), result.settled, result.answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    what = "`digits`, or .npz files of ten classes with train_images, train_classes, test_images and test_classes"
    parser.add_argument("images", nargs="*", default=["digits"], help=what)
    parser.add_argument("--tasks", type=int, default=20, help="for each set of images (default: %(default)s)")
    chosen = parser.parse_args()
    torch.set_num_threads(1)
    rows = []
    for number, source in enumerate(chosen.images):
        outcomes, annotations = Counter(), defaultdict(list)
        training, test = pools(source)
        for seed in range(1000 * number, 1000 * number + chosen.tasks):
            is_right, is_settled, answers = trial(training, test, seed)
            outcomes[is_right, is_settled] += 1
            annotations[is_settled].append(answers)
        counts = [outcomes[pair] for pair in itertools.product((True, False), repeat=2)]
        rows.append((Path(source).stem, *counts, f"{np.mean(annotations[True]):.1f}"))
    titles = ["right, settled", "right, not settled", "WRONG, SETTLED", "wrong, not settled"]
    print_table(["images", *titles, "annotations when settled"], rows)


if __name__ == "__main__":
    main()

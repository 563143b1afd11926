"""Times `ground` on made-up embeddings of growing size, each in a fresh process, with its peak memory.

usage: python benchmarks/grounding.py [--examples N ...] [--mnist FILE]

FILE is an .npz with `train_images` and `train_classes`. The memory includes the inputs.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import fiberscope

FEATURES = 512
MNIST_PAIRS = 3000


def made_up(task: fiberscope.Task, examples: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A random direction for each value, and noise that is longer."""
    if not task.architecture.is_joint:
        states = rng.choice(task.data.rows, examples)
        inputs = rng.standard_normal((examples, 2, FEATURES), dtype=np.float32)
        inputs += (rng.standard_normal((10, FEATURES), dtype=np.float32) / 4)[states]
        return inputs, states
    states = (rng.random((examples, len(task.concepts))) < 0.15).astype(int)
    inputs = rng.standard_normal((examples, FEATURES), dtype=np.float32)
    inputs += states.astype(np.float32) @ rng.standard_normal((len(task.concepts), FEATURES), dtype=np.float32) / 3
    return inputs, states


def mnist_pairs(task: fiberscope.Task, path: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    saved, states = np.load(path), rng.choice(task.data.rows, MNIST_PAIRS)
    by_digit = [np.flatnonzero(saved["train_classes"] == digit) for digit in range(10)]
    return saved["train_images"][[[rng.choice(by_digit[digit]) for digit in pair] for pair in states]], states


def measured(name: str, size: int | str) -> str:
    task, rng = fiberscope.load(name), np.random.default_rng(0)
    inputs, states = mnist_pairs(task, size, rng) if isinstance(size, str) else made_up(task, size, rng)
    distinct, kinds = np.unique(states, axis=0, return_inverse=True)
    labels = np.array([[label.on(state) for label in task.labels] for state in distinct.tolist()])[kinds]
    import sklearn.cluster  # noqa: F401  (not part of the time)

    def ask(example: int, concept: str) -> int:
        return states[example, task.concepts.names.index(concept)]

    times = [time.process_time()]
    first = fiberscope.ground(task, inputs, labels)
    times.append(time.process_time())
    fiberscope.ground(task, inputs, labels, annotations={own: ask(*own) for own in first.questions}, earlier=first)
    times.append(time.process_time())
    result = fiberscope.ground(task, inputs, labels, ask)
    times.append(time.process_time())
    cells = [
        f"{name}, {'MNIST' if isinstance(size, str) else 'made up'}",
        f"{len(inputs):,}",
        *(f"{seconds:.1f}" for seconds in np.diff(times)),
        f"{result.answers:,}",
        "yes" if result.settled else "no",
        f"{(result.indices == states).mean():.3f}",
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--examples", type=int, nargs="+", default=[25_000, 100_000])
    parser.add_argument("--mnist", metavar="FILE")
    options = parser.parse_args()
    runs = [("addition_even_odd", options.mnist)] if options.mnist else []
    runs += [(name, size) for name in ("addition_even_odd", "bdd_oia") for size in options.examples]
    print("| task | examples | first round, s | next round, s | whole run, s | annotations | settled | accuracy | GB |")
    print("|---" * 9 + "|")
    for run in runs:
        with ProcessPoolExecutor(1) as fresh:
            print(fresh.submit(measured, *run).result(), flush=True)


if __name__ == "__main__":
    main()

"""From digits that nobody has annotated to a network that reads them right, on sums that leave 36 readings open.

It also writes pairs.npz, for trying `fiberscope ground`. The images are the 8x8 digits of scikit-learn, from the UCI
data set "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak.
"""

from pathlib import Path

import numpy as np

try:
    import torch
    from sklearn.datasets import load_digits
except ModuleNotFoundError as error:
    raise SystemExit(f'{error}; in the fiberscope folder, run: pip install ".[experiments]"') from None

import fiberscope as fs
from fiberscope.training import default_network, fit

OUTPUT = Path("pairs.npz")

if OUTPUT.exists():
    raise SystemExit(f"{OUTPUT} exists; move it away first")
torch.set_num_threads(1)  # the network is too small to gain from more
task, random, digits = fs.load("addition_even_odd"), np.random.default_rng(0), load_digits()


def pairs(pool: np.ndarray, number: int) -> tuple[np.ndarray, np.ndarray]:
    true = np.resize(task.data.rows, (number, 2))
    chosen = [[random.choice(pool[digits.target[pool] == digit]) for digit in pair] for pair in true]
    return digits.images[chosen].astype(np.float32) / 16, true


training_pool, test_pool = np.split(random.permutation(len(digits.target)), [1300])
(images, true_digits), (test_images, test_digits) = pairs(training_pool, 2000), pairs(test_pool, 1000)
sums = true_digits.sum(axis=1)
np.savez(OUTPUT, inputs=images, labels=sums, true_digits=true_digits)


def ask(example: int, concept: str) -> int:
    """Stands in for a person who looks at one image. Nothing else sees the true digits."""
    return true_digits[example, task.concepts.names.index(concept)]


def diagnosis(grounding: fs.Grounding | None) -> str:
    network = fit(task, lambda: default_network(task, images.shape[1:]), images, sums, grounding)
    result = fs.diagnose(task, network(torch.from_numpy(test_images)), test_digits, holds="logits")
    return f"{result.concept_accuracy:.0%} of new digits right, verdict {result.verdict}"


print(f"Trained on the sums alone: {diagnosis(None)}.")
grounding = fs.ground(task, images, sums, ask)
print(f"{grounding.answers} of {true_digits.size:,} images annotated, settled: {grounding.settled}.")
print(f"Trained on that grounding: {diagnosis(grounding)}.")

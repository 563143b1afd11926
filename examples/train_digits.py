"""Train a digit reader on the sums of pairs alone, and write predictions.csv for `fiberscope diagnose addition_half`.

The images are the 8x8 digits of scikit-learn, from the UCI data set "Optical Recognition of Handwritten Digits" by
E. Alpaydin and C. Kaynak.
"""

import csv
from pathlib import Path

import numpy as np

try:
    import torch
    from sklearn.datasets import load_digits
except ModuleNotFoundError as error:
    raise SystemExit(f'{error}; in the fiberscope folder, run: pip install ".[experiments]"') from None

from fiberscope.training import LabelLoss

OUTPUT = Path("predictions.csv")
OBSERVED = [(0, 0), (0, 1), (1, 0), (2, 3), (3, 2), (2, 4), (4, 2)]  # the pairs of addition_half

if OUTPUT.exists():
    raise SystemExit(f"{OUTPUT} exists; move it away first")
random = np.random.default_rng(0)
torch.manual_seed(0)
torch.set_num_threads(1)  # the network is too small to gain from more
images, digits = load_digits(return_X_y=True)


def pairs(pool: np.ndarray, number: int) -> tuple[torch.Tensor, np.ndarray]:
    states = np.resize(OBSERVED, (number, 2))
    chosen = [[random.choice(pool[digits[pool] == digit]) for digit in state] for state in states]
    return torch.tensor(images[chosen] / 16, dtype=torch.float32), states


training_pool, test_pool = np.split(random.permutation(len(digits)), [1200])
inputs, states = pairs(training_pool, 2000)
sums = torch.tensor(states.sum(axis=1))

# One network reads each image of a pair by itself: these are shared heads.
reader = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 5))
loss, optimiser = LabelLoss("addition_half"), torch.optim.Adam(reader.parameters(), 0.01)
for _ in range(500):
    batch = torch.randint(len(inputs), (64,))
    optimiser.zero_grad()
    loss(reader(inputs[batch]), sums[batch]).backward()
    optimiser.step()

inputs, states = pairs(test_pool, 1000)
predicted = reader(inputs).argmax(-1).numpy()
with OUTPUT.open("x", newline="") as file:
    header = ["digit[0]", "digit[1]", "pred_digit[0]", "pred_digit[1]"]
    csv.writer(file).writerows([header, *np.hstack([states, predicted]).tolist()])
print(f"Wrote {OUTPUT}. The sum is right on {np.mean(predicted.sum(1) == states.sum(1)):.1%} of new pairs.")

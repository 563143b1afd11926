"""Trains concept bottleneck models with full, partial and no concept supervision, and diagnoses each.

The images are the 8x8 digits of scikit-learn, from the UCI data set "Optical Recognition of Handwritten Digits" by
E. Alpaydin and C. Kaynak. The class is the digit, and its concepts are the segments that show it on a display.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from statistics import fmean

import numpy as np

import fiberscope

try:
    import torch
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split
    from torch import nn
    from torch_concepts import Annotations
    from torch_concepts.nn import ConceptBottleneckModel, LinearConceptToConcept
except ModuleNotFoundError as error:
    raise SystemExit(f'{error}; in the fiberscope folder, run: pip install ".[experiments]" pytorch-concepts') from None

SEGMENTS = ["top", "upper_right", "lower_right", "bottom", "lower_left", "upper_left", "middle"]
DISPLAY = ["1111110", "0110000", "1101101", "1111001", "0110011", "1011011", "1011111", "1110000", "1111111", "1111011"]
TABLE = np.array([list(map(int, segments)) for segments in DISPLAY])
SUPERVISED = {"full": 7, "partial": 4, "none": 0}  # the first so many segments
HIDDEN = 64


class Plain(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(64, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, len(SEGMENTS)))
        self.layer = nn.Linear(len(SEGMENTS), 10)

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits = self.encoder(images)
        return logits, self.layer(logits.sigmoid())


class WithPyC(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        variables = Annotations(labels=[*SEGMENTS, "digit"], cardinalities=[1] * len(SEGMENTS) + [10])
        backbone = nn.Sequential(nn.Linear(64, HIDDEN), nn.ReLU())
        self.model = ConceptBottleneckModel(64, variables, "digit", backbone=backbone, latent_size=HIDDEN)

    @property
    def layer(self) -> Callable[[torch.Tensor], torch.Tensor]:
        return next(module for module in self.model.modules() if isinstance(module, LinearConceptToConcept))

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits = self.model([*SEGMENTS, "digit"], input=images).logits
        return logits[SEGMENTS].tensor, logits["digit"].tensor


def run(network: type[Plain | WithPyC], supervised: int, seed: int, steps: int) -> fiberscope.Diagnosis:
    images, digits = load_digits(return_X_y=True)
    images = torch.tensor(images / 16, dtype=torch.float32)
    training, test = train_test_split(np.arange(len(digits)), test_size=0.4, stratify=digits, random_state=seed)
    classes, segments = torch.tensor(digits[training]), torch.tensor(TABLE[digits[training]], dtype=torch.float32)
    torch.manual_seed(seed)
    model = network()
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(steps):
        logits, scores = model(images[training])
        errors = nn.functional.binary_cross_entropy_with_logits(logits, segments, reduction="none").mean(dim=0)
        optimiser.zero_grad()
        (nn.functional.cross_entropy(scores, classes) + errors[:supervised].sum()).backward()
        optimiser.step()
    logits, scores = model.eval()(images[test])
    table = {"digit": range(10), **dict(zip(SEGMENTS, TABLE.T, strict=True))}
    task = fiberscope.load(table, label="digit", supervise=SEGMENTS[:supervised])
    outputs = {"holds": "probabilities", "own_labels": scores, "predictor": model.layer}
    return fiberscope.diagnose(task, logits.sigmoid(), TABLE[digits[test]], **outputs)


def summary(results: list[fiberscope.Diagnosis], supervised: int) -> list[str]:
    verdicts = Counter(result.verdict.replace("_", " ") for result in results)
    faults = np.array([[scores.is_at_fault for scores in result.concepts.values()] for result in results])
    return [
        ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()),
        *(f"{part.sum()} of {part.size}" if part.size else "-" for part in np.split(faults, [supervised], axis=1)),
        f"{fmean(result.label_accuracy for result in results):.3f}",
        f"{fmean(result.interventions[-1].label_accuracy for result in results):.3f}",
        f"{fmean(result.leakage.label for result in results):.3f}",
        str(sum(result.leakage.found for result in results)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5, help="runs for each condition (default: 5)")
    parser.add_argument("--steps", type=int, default=200, help="of Adam, for each run (default: 200)")
    options = parser.parse_args()
    torch.set_num_threads(1)  # the networks are too small to gain from more
    header = ["network", "supervision", "verdicts", "supervised at fault", "others at fault", "label accuracy"]
    header += ["with all corrected", "leakage", "runs that leak"]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for name, network in (("PyTorch", Plain), ("PyC", WithPyC)):
        for condition, supervised in SUPERVISED.items():
            results = [run(network, supervised, seed, options.steps) for seed in range(options.seeds)]
            print(f"| {' | '.join([name, condition, *summary(results, supervised)])} |", flush=True)


if __name__ == "__main__":
    main()

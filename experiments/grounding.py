"""Accuracy against annotations: `ground` beside four other ways to choose and use them, all with one network."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import scenes
from common import panels, print_table, save, torch
from scenes import Setting

import fiberscope
from fiberscope.training import Remedies, default_network, fit

WITHIN = 0.05  # of full supervision
MEMBERS = 3


class Trial:
    """One seed on one setting. Each method yields a trained network for each budget, or None if it has none."""

    def __init__(self, setting: Setting, seed: int, steps: int) -> None:
        self.setting, self.seed, self.labels = setting, seed, setting.labels
        self.inputs, self.states = setting.training
        self.network = partial(default_network, setting.task, self.inputs.shape[1:])
        self.fit = partial(fit, setting.task, inputs=self.inputs, labels=self.labels, steps=steps, seed=seed)
        self.units = len(self.states) if setting.is_joint else self.states.size  # what can be annotated

    def annotated(self, units: np.ndarray) -> np.ndarray:
        is_chosen = np.isin(np.arange(self.units), units).reshape(len(self.states), -1)
        return np.where(is_chosen, self.states, -1)

    def score(self, model: torch.nn.Module | None) -> float:
        """The mean over concepts of the mean recall of their values, so that a rare value counts."""
        if model is None:
            return np.nan
        inputs, states = self.setting.test
        with torch.no_grad():
            found = [logits.argmax(1).numpy() for logits in model(torch.from_numpy(inputs))]
        recalls = [
            [np.mean(own[true == v] == v) for v in np.unique(true)] for own, true in zip(found, states.T, strict=True)
        ]
        return float(np.mean(list(map(np.mean, recalls))))

    def ground(self) -> Iterator[torch.nn.Module]:
        concepts, result, model = self.setting.task.concepts, None, None

        def ask(example: int, name: str) -> object:
            return concepts.describe(self.states[example])[name]

        for budget in self.setting.budgets:
            if result is None or not result.settled:
                left = budget * (self.states.size // self.units) - (0 if result is None else result.answers)
                result = fiberscope.ground(
                    self.setting.task, self.inputs, self.labels, ask, budget=left, seed=self.seed, earlier=result
                )
                model = self.fit(self.network, grounding=result)
            yield model

    def at_random(self) -> Iterator[torch.nn.Module]:
        order = np.random.default_rng(self.seed).permutation(self.units)
        for budget in self.setting.budgets:
            yield self.fit(self.network, concepts=self.annotated(order[:budget]))

    def by_entropy(self, remedies: Remedies | None = None) -> Iterator[torch.nn.Module]:
        """Each round annotates where the last round's model, or ensemble, is least sure."""
        chosen, model = np.zeros(0, dtype=int), self.fit(self.network, remedies=remedies)
        for budget in self.setting.budgets:
            with torch.no_grad():
                logits = model(torch.from_numpy(self.inputs))
            entropies = torch.stack([torch.distributions.Categorical(logits=own).entropy() for own in logits], 1)
            doubt = entropies.numpy().reshape(self.units, -1).sum(1)
            doubt[chosen] = np.inf
            chosen = np.argsort(-doubt, kind="stable")[:budget]
            model = self.fit(self.network, concepts=self.annotated(chosen), remedies=remedies)
            yield model

    def prototypes(self) -> Iterator[torch.nn.Module | None]:
        """An input for each value, then a second for each, and so on. It is told the truth to find them."""
        width, random = self.states.size // self.units, np.random.default_rng(self.seed)
        shown_by = []  # for each value of each output, the units that show it
        for members in outputs(self.setting.task):
            for value in np.unique(self.states[:, members]):
                examples, places = np.nonzero(self.states[:, members] == value)
                units = (examples * self.states.shape[1] + np.array(members)[places]) // width
                shown_by.append(random.permutation(units).tolist())
        chosen: list[int] = []
        for times in range(1, max(self.setting.budgets)):
            for units in shown_by:
                if len(set(chosen).intersection(units)) < min(times, len(units)):
                    chosen.append(next(unit for unit in units if unit not in chosen))
            if times == 1:
                fewest = len(chosen)
            if len(chosen) >= max(self.setting.budgets):
                break
        for budget in self.setting.budgets:
            concepts = self.annotated(np.array(chosen[:budget]))
            module = partial(Prototypes, self.network, self.setting.task, self.inputs, concepts)
            yield self.fit(module, concepts=concepts) if budget >= fewest else None


def outputs(task: fiberscope.Task) -> list[list[int]]:
    """The concepts that each output of the network serves."""
    return [list(members) for head in task.architecture.heads for members in zip(*head.slots, strict=True)]


class Prototypes(torch.nn.Module):
    """The network's outputs are an embedding, in which a value is the mean of its annotated inputs."""

    def __init__(
        self, network: Callable[[], torch.nn.Module], task: fiberscope.Task, inputs: np.ndarray, concepts: np.ndarray
    ) -> None:
        super().__init__()
        rows = (concepts >= 0).any(1)
        self.network, self.support, self.outputs = network(), torch.from_numpy(inputs[rows]), outputs(task)
        self.means = []
        for members in self.outputs:
            has_value = concepts[rows][:, members].T.ravel() == np.arange(task.concepts.sizes[members[0]])[:, None]
            self.means.append(torch.tensor(has_value / np.maximum(has_value.sum(1, keepdims=True), 1)).float())

    def forward(self, inputs: torch.Tensor) -> list[torch.Tensor]:
        embedded, count, logits = self.network(torch.cat([inputs, self.support])), len(inputs), {}
        for members, means in zip(self.outputs, self.means, strict=True):
            centres = means @ torch.cat([embedded[member][count:] for member in members])
            for member in members:
                logits[member] = -(embedded[member][:count, None] - centres).square().sum(2)
        return [logits[member] for member in range(len(logits))]


METHODS = {
    "ground": Trial.ground,
    "random": Trial.at_random,
    "entropy": Trial.by_entropy,
    "ensemble": partial(Trial.by_entropy, remedies=Remedies(ensemble=MEMBERS)),
    "prototypes": Trial.prototypes,
}


def scores(trial: Trial, method: str) -> list[float]:
    return list(map(trial.score, METHODS[method](trial)))


def compare(title: str, setting: Setting, seeds: int, steps: int, panel) -> None:
    trials = [Trial(setting, seed, steps) for seed in range(seeds)]
    full = np.mean([trial.score(trial.fit(trial.network, concepts=trial.states)) for trial in trials])
    rows = []
    for name in METHODS:
        means = np.mean([scores(trial, name) for trial in trials], axis=0)
        enough = [budget for budget, mean in zip(setting.budgets, means, strict=True) if mean >= full - WITHIN]
        cells = ["-" if np.isnan(mean) else f"{mean:.2f}" for mean in means]
        rows.append((name, *cells, enough[0] if enough else f"over {setting.budgets[-1]}"))
        panel.plot(setting.budgets, means, marker="o", markersize=3, label=name)
    panel.axhline(full, color="grey", linestyle=":")
    panel.set(xscale="log", xlabel="annotated examples" if setting.is_joint else "annotations")
    print(f"\n{title}: full supervision scores {full:.2f}")
    print_table(["method", *map(str, setting.budgets), "needs"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, help="runs for each condition (default: 3 on digits, else 1)")
    parser.add_argument("--steps", type=int, default=600, help="of Adam, for each run (default: %(default)s)")
    parser.add_argument("--bdd-oia", type=Path, metavar="FILE", help="a table of its 21 reasons")
    parser.add_argument("--derm7pt", type=Path, metavar="FILE", help="its meta.csv")
    parser.add_argument("--only", default="", metavar="TEXT", help="the settings with this in their title")
    parser.add_argument("--plots", type=Path, default=Path("plots"), help="the folder for the plot (default: plots)")
    chosen = parser.parse_args()
    torch.set_num_threads(1)
    settings = {
        "MNAdd-EvenOdd": partial(scenes.digits, "addition_even_odd"),
        "Sum-parity": partial(scenes.digits, "sum_parity"),
        "Kandinsky-like": scenes.scenes,
        "BDD-OIA, made-up features": chosen.bdd_oia and partial(scenes.concept_table, "bdd_oia", chosen.bdd_oia),
        "Derm7pt, made-up features": chosen.derm7pt and partial(scenes.concept_table, "derm7pt", chosen.derm7pt),
    }
    settings = {title: make for title, make in settings.items() if make and chosen.only in title}
    figure, axes = panels(list(settings), "balanced concept accuracy")
    for (title, make), panel in zip(settings.items(), axes, strict=True):
        setting = make()
        compare(title, setting, chosen.seeds or setting.seeds, chosen.steps, panel)
    axes[0].legend(fontsize=8, frameon=False)
    chosen.plots.mkdir(parents=True, exist_ok=True)
    save(figure, chosen.plots / "grounding.png")


if __name__ == "__main__":
    main()

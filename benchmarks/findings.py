"""Counts false accusations of clean models, and rightly named planted faults, on four public concept tables.

usage: python benchmarks/findings.py FOLDER [--clean 1000] [--faults 600]

FOLDER holds cub/cub112.csv, awa2/predicate-matrix-binary.txt with predicates.txt, derm7pt/meta.csv and
bdd_oia/train_concepts.csv. Every task has joint heads and a learned label layer. A model has 5 to 200 rows for each
class, and gets each value wrong with a chance of up to 8%.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import fiberscope

ROWS_PER_CLASS = (5, 200)
MOST_NOISE = 0.08
ROWS_PER_VALUE = 30  # that a concept needs to have a fault planted on it
FAULTS = ("swap", "cycle", "negation", "merge", "dead")

Findings = dict[int, tuple[str, int | None]]  # by output: the finding, and the concept that it follows


@dataclass
class Table:
    name: str
    task: fiberscope.Task

    def __post_init__(self) -> None:
        self.states, self.sizes = self.task.data.rows, np.array(self.task.concepts.sizes)
        distinct, state_of = np.unique(self.states, axis=0, return_inverse=True)
        labels = [str([label.on(state) for label in self.task.labels]) for state in distinct.tolist()]
        kinds = np.unique(labels, return_inverse=True)[1][state_of]
        self.classes = [np.flatnonzero(kinds == kind) for kind in range(kinds.max() + 1)]

    def draw(self, random: np.random.Generator) -> np.ndarray:
        """The number of rows for a class is uniform on a logarithmic scale."""
        count = round(np.exp(random.uniform(*np.log(ROWS_PER_CLASS))))
        return self.states[np.concatenate([random.choice(rows, count) for rows in self.classes])]

    def diagnose(self, read: np.ndarray, true: np.ndarray, random: np.random.Generator) -> fiberscope.Diagnosis:
        is_wrong = random.random(read.shape) < random.uniform(0, MOST_NOISE)
        read = (read + is_wrong * random.integers(1, self.sizes, size=read.shape)) % self.sizes
        concepts = list(enumerate(self.task.concepts))
        sides = ({c.name: np.array(c.values)[side[:, k]] for k, c in concepts} for side in (read, true))
        return fiberscope.diagnose(self.task, *sides)


def tables(folder: Path) -> list[Table]:
    names = [line.split()[1] for line in (folder / "awa2/predicates.txt").read_text().splitlines()]
    animals = dict(zip(names, np.loadtxt(folder / "awa2/predicate-matrix-binary.txt", dtype=int).T, strict=True))
    learned = {"heads": "joint", "label_layer": "learned"}
    return [
        Table("CUB", fiberscope.load(folder / "cub/cub112.csv", label="class")),
        Table("AwA2", fiberscope.load(animals | {"kind": [f"kind {number}" for number in range(50)]}, label="kind")),
        Table("Derm7pt", fiberscope.load("derm7pt", data=folder / "derm7pt/meta.csv", **learned)),
        Table("BDD-OIA", fiberscope.load("bdd_oia", data=folder / "bdd_oia/train_concepts.csv", **learned)),
    ]


def plant(fault: str, true: np.ndarray, sizes: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, Findings]:
    """The outputs without noise, and what should be found. That is nothing if too few concepts have enough rows."""
    usable = [k for k, size in enumerate(sizes) if np.bincount(true[:, k], minlength=size).min() >= ROWS_PER_VALUE]
    order, read = random.permutation(usable).tolist(), true.copy()
    alike = [k for k in order if sizes[k] == sizes[order[0]]]
    if len(alike) < {"swap": 2, "cycle": 3, "merge": 2}.get(fault, 1):
        return read, {}
    first, size = alike[0], sizes[alike[0]]
    if fault == "negation":
        read[:, first] = (true[:, first] + 1) % size
        return read, {first: ("relabelled", None)}
    if fault == "dead":
        read[:, first] = random.integers(size)
        return read, {first: ("constant", None)}
    if fault == "merge" and size > 2:  # of two values
        kept, lost = random.choice(size, 2, replace=False)
        read[true[:, first] == lost, first] = kept
        return read, {first: ("relabelled", None)}
    ring = alike[: 3 if fault == "cycle" else 2]
    sources = {first: ring[1]} if fault == "merge" else dict(zip(ring, [*ring[1:], first], strict=True))
    read[:, list(sources)] = true[:, list(sources.values())]
    return read, {output: ("other_concept", source) for output, source in sources.items()}


def is_named_rightly(result: fiberscope.Diagnosis, wanted: Findings, true: np.ndarray) -> bool:
    """Two concepts that are equal on every row cannot be told apart, and either will do."""
    names = list(result.concepts)
    for output, scores in enumerate(result.concepts.values()):
        finding, source = wanted.get(output, (None, None))
        if source is not None and (true[:, source] == true[:, output]).all():
            finding = source = None
        if (scores.finding if scores.is_at_fault else None) != finding:
            return False
        if source is not None and (true[:, source] != true[:, names.index(scores.follows)]).any():
            return False
    return True


def clean_models(table: Table, seeds: range) -> Counter[str]:
    tally: Counter[str] = Counter()
    for seed in seeds:
        random = np.random.default_rng([0, seed])
        true = table.draw(random)
        verdict = table.diagnose(true, true, random).verdict
        tally[verdict if verdict in ("intended", "undetermined") else "accused"] += 1
    return tally


def faulty_models(table: Table, seeds: range) -> Counter[str]:
    tally: Counter[str] = Counter()
    for number, seed in enumerate(seeds):
        random, is_planted = np.random.default_rng([1, seed]), False
        while not is_planted:
            true = table.draw(random)
            read, wanted = plant(FAULTS[number % len(FAULTS)], true, table.sizes, random)
            is_planted = (read != true).any()
        result = table.diagnose(read, true, random)
        tally["named"] += is_named_rightly(result, wanted, true)
        tally["passed"] += result.verdict == "intended"
        tally["open"] += result.verdict == "undetermined"
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clean", type=int, default=1000, help="clean models, over the four tables")
    parser.add_argument("--faults", type=int, default=600, help="models with a planted fault")
    parser.add_argument("--seed", type=int, default=0, help="of the first model")
    options = parser.parse_args()
    print("| table | clean | intended | undetermined | accused | faulty | named rightly | undetermined | intended |")
    print("|---" * 9 + "|")
    for number, table in enumerate(tables(options.folder)):
        clean, faulty = (
            range(options.seed + number, options.seed + count, 4) for count in (options.clean, options.faults)
        )
        good, bad = clean_models(table, clean), faulty_models(table, faulty)
        figures = [len(clean), *(good[name] for name in ("intended", "undetermined", "accused"))]
        figures += [len(faulty), *(bad[name] for name in ("named", "open", "passed"))]
        print(f"| {table.name} | {' | '.join(map(str, figures))} |", flush=True)


if __name__ == "__main__":
    main()

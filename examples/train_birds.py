"""Train a concept bottleneck model with PyC on made-up birds, and write the files that `fiberscope diagnose` reads.

The pipeline has three flaws, for the diagnosis to find: two columns of the training annotations are exchanged, one
attribute is annotated as absent throughout, and the label layer is trained on the soft scores.
"""

import csv
from pathlib import Path

import numpy as np

try:
    import torch
    from torch_concepts import Annotations
    from torch_concepts.nn import ConceptBottleneckModel
except ModuleNotFoundError as error:
    raise SystemExit(f"{error}; run: pip install pytorch-concepts") from None

ATTRIBUTES = [f"{colour}_{part}" for part in ("wing", "crown", "belly", "tail") for colour in ("red", "blue", "grey")]
CLASSES = [f"species {number}" for number in range(1, 21)]
FILES = [Path(name) for name in ("birds.csv", "truth.csv", "logits.pt")]
FEATURES = 48

for path in FILES:
    if path.exists():
        raise SystemExit(f"{path} exists; move it away first")
random = np.random.default_rng(0)
torch.manual_seed(0)
torch.set_num_threads(1)  # the network is too small to gain from more

# The class table, and what a backbone makes of an image: its attributes, the look of its species, and noise.
table = (random.random((len(CLASSES), len(ATTRIBUTES))) < 0.4).astype(int)
looks = table @ random.normal(size=(len(ATTRIBUTES), FEATURES)) + random.normal(size=(len(CLASSES), FEATURES))


def images(per_class: int) -> tuple[torch.Tensor, np.ndarray]:
    kinds = np.repeat(np.arange(len(CLASSES)), per_class)
    return torch.tensor(looks[kinds] + 1.5 * random.normal(size=(len(kinds), FEATURES)), dtype=torch.float32), kinds


def write(path: Path, header: list[str], rows: list[list[object]]) -> None:
    with path.open("x", newline="") as file:
        csv.writer(file).writerows([header, *rows])


inputs, kinds = images(100)
annotations = torch.tensor(table[kinds], dtype=torch.float32)
annotations[:, [0, 4]] = annotations[:, [4, 0]]
annotations[:, 11] = 0

variables = Annotations(labels=[*ATTRIBUTES, "species"], cardinalities=[1] * len(ATTRIBUTES) + [len(CLASSES)])
model = ConceptBottleneckModel(FEATURES, variables, task_names="species")
optimiser = torch.optim.Adam(model.parameters(), 0.03)
for _ in range(150):
    logits = model([*ATTRIBUTES, "species"], input=inputs).logits
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits[ATTRIBUTES].tensor, annotations)
    loss += 0.1 * torch.nn.functional.cross_entropy(logits["species"].tensor, torch.tensor(kinds))
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()

inputs, kinds = images(40)
logits = model.eval()([*ATTRIBUTES, "species"], input=inputs).logits
guesses = logits["species"].tensor.argmax(dim=1).numpy()
write(FILES[0], ["species", *ATTRIBUTES], [[name, *row] for name, row in zip(CLASSES, table.tolist(), strict=True)])
rows = [[CLASSES[kind], CLASSES[guess], *table[kind]] for kind, guess in zip(kinds, guesses, strict=True)]
write(FILES[1], ["species", "pred_species", *ATTRIBUTES], rows)
torch.save(logits[ATTRIBUTES].tensor.detach(), FILES[2])
print(f"Wrote {', '.join(map(str, FILES))}. The species is right on {np.mean(guesses == kinds):.1%} of new images.")

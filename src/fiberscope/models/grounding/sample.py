"""The examples that are studied closely. An item is one of the distinct inputs that a head gets from them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from fiberscope.models.grounding.edges import PictureShape
from fiberscope.models.grounding.features import Embedding, embed
from fiberscope.models.grounding.inputs import Dealt, Wiring
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError

Place: TypeAlias = tuple[int, int]  # an example and a concept
Answers: TypeAlias = Mapping[Place, int]  # positions of values, or CANNOT_TELL

CANNOT_TELL = -1
NO_ITEM = -1  # harmless as an index, since the labels' evidence ignores what is believed of such a place

# More examples would barely change the groups or the reader, and finding neighbours takes quadratic time.
_MOST_EXAMPLES = 6000
_MOST_ITEMS = 12_000
_FEWEST_EXAMPLES = 500

_STORED = "picture", "centre", "axes", "points", "items"


@dataclass(frozen=True, eq=False)
class Sample:
    wiring: Wiring
    examples: Array  # their numbers among all, ascending
    embeddings: list[Embedding]  # for each head, as are the next two
    points: list[Array]  # (items, dimensions)
    items: list[Array]  # (slots, examples), with NO_ITEM after the end of a sequence

    def __len__(self) -> int:
        return len(self.examples)

    @cached_property
    def items_of(self) -> list[Array]:
        """For each concept, the item of each example."""
        found = {
            concept: items
            for output in self.wiring.outputs
            for concept, items in zip(output.concepts, self.items[output.head], strict=True)
        }
        return [found[concept] for concept in range(len(found))]

    @cached_property
    def uses(self) -> list[Array]:
        """For each head, how often each item occurs."""
        return [np.bincount(items[items != NO_ITEM]) for items in self.items]

    @cached_property
    def is_present(self) -> Array:
        """In the shape (concepts, examples)."""
        return np.asarray(np.array(self.items_of) != NO_ITEM)

    def total(self, output: int, by_concept: Sequence[Array]) -> Array:
        """Arrays of the shape (values, examples), summed into one of the shape (values, items)."""
        head, _, concepts = self.wiring.outputs[output]
        return np.ascontiguousarray((self._gathers[head] @ np.hstack([by_concept[c] for c in concepts]).T).T)

    def votes(self, answers: Answers) -> list[Array]:
        """For each output, the answers in the shape (values, items)."""
        votes = [np.zeros((size, len(self.points[head])), np.float32) for head, size, _ in self.wiring.outputs]
        for (example, concept), value in answers.items():
            if value != CANNOT_TELL:
                votes[self.wiring.output_of[concept]][value, self.items_of[concept][example]] += 1
        return votes

    def place_of(self, output: int, item: int) -> Place:
        """Where the item first occurs."""
        head, _, concepts = self.wiring.outputs[output]
        example, slot = np.argwhere(item == self.items[head].T)[0].tolist()
        return example, concepts[slot]

    def as_arrays(self) -> dict[str, Array]:
        arrays = {"examples": self.examples}
        for head, embedding in enumerate(self.embeddings):
            picture = np.array(astuple(embedding.picture) if embedding.picture else (), dtype=int)
            own = picture, embedding.centre, embedding.axes, self.points[head], self.items[head]
            arrays |= {f"{name}_{head}": array for name, array in zip(_STORED, own, strict=True)}
        return arrays

    @classmethod
    def from_arrays(cls, wiring: Wiring, arrays: Mapping[str, Array]) -> "Sample":
        heads = range(len(wiring.architecture.heads))
        pictures, centres, axes, points, items = ([arrays[f"{name}_{head}"] for head in heads] for name in _STORED)
        shapes = [PictureShape(*own.tolist()) if len(own) else None for own in pictures]
        return cls(wiring, arrays["examples"], list(map(Embedding, shapes, centres, axes)), points, items)

    @cached_property
    def _gathers(self) -> list[sparse.csr_array]:
        gathers = []
        for items, points in zip(self.items, self.points, strict=True):
            places = np.flatnonzero(items != NO_ITEM)
            entries = np.ones(len(places), np.float32), (items.ravel()[places], places)
            gathers.append(sparse.csr_array(entries, shape=(len(points), items.size)))
        return gathers


def draw_sample(
    wiring: Wiring, dealt: Dealt, annotated: Collection[int], dimensions: int, rng: np.random.Generator
) -> Sample:
    size = np.clip(_MOST_ITEMS // max(map(len, dealt.inputs)), _FEWEST_EXAMPLES, _MOST_EXAMPLES)
    examples = np.union1d(rng.permutation(len(dealt))[:size], np.fromiter(annotated, dtype=np.int64))
    embeddings, points, items = [], [], []
    for head, slots in zip(wiring.architecture.heads, dealt.inputs, strict=True):
        is_present = dealt.is_present[np.ix_(examples, np.array([slot[0] for slot in head.slots]))].T
        inputs = np.concatenate([slot[examples[own]] for slot, own in zip(slots, is_present, strict=True)])
        if not len(inputs):
            raise TaskError(f"no example is long enough to have {wiring.concepts.names[head.slots[0][0]]}")
        first: dict[bytes, int] = {}
        earliest = [first.setdefault(one.tobytes(), position) for position, one in enumerate(inputs)]
        distinct, item_of = np.unique(earliest, return_inverse=True)
        embedding, own = embed(inputs[distinct], dimensions, not wiring.architecture.is_joint, rng)
        embeddings.append(embedding)
        points.append(own)
        items.append(np.full(is_present.shape, NO_ITEM))
        items[-1][is_present] = item_of
    return Sample(wiring, examples, embeddings, points, items)

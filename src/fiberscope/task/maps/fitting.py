"""Finds the tables with which an architecture expresses a given function on states, if it can."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, product

import numpy as np

from fiberscope.task.heads import Architecture
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import Array


def probes(architecture: Architecture, width: int) -> list[list[Array]]:
    """For each head and slot, the states that run through the slot's values and are 0 elsewhere."""
    found = []
    for head in architecture.heads:
        found.append([np.zeros((head.size, width), dtype=np.int32) for _ in head.slots])
        for rows, slot in zip(found[-1], head.slots, strict=True):
            rows[:, slot] = head.cells()
    return found


def fit(
    read: Callable[[Array], Array],
    architecture: Architecture,
    checked: Array,
    exist: Callable[[Array], Array] | None = None,
) -> tuple[Relabeling, Array | None]:
    """The only candidate, and a state on which it differs from `read`, looking at the probes and at `checked`.

    `exist` masks the rows that are states, if not all are.
    """
    heads, rows = architecture.heads, probes(architecture, checked.shape[1])
    images = np.split(read(np.concatenate([slots[0] for slots in rows])), np.cumsum([head.size for head in heads])[:-1])
    wiring = _wiring(architecture, images) if architecture.wired else range(len(heads))
    tables = [image[:, heads[target].slots[0]] for image, target in zip(images, wiring, strict=True)]
    candidate = Relabeling.from_tables(
        architecture, wiring, [head.number_of(t) for head, t in zip(heads, tables, strict=True)]
    )
    checked = np.concatenate([checked, *(slot for slots in rows for slot in slots)])
    if exist:
        checked = checked[exist(checked)]
        pairs = zip(heads, candidate.moves, strict=True)
        kept = tuple({cell: image for cell, image in moves.items() if head.exists(cell)} for head, moves in pairs)
        candidate = replace(candidate, moves=kept)
    wrong = (candidate.apply(checked) != read(checked)).any(axis=1)
    return candidate, checked[wrong.argmax()] if wrong.any() else None


def _wiring(architecture: Architecture, images: Sequence[Array]) -> list[int]:
    """Each concept goes where its changes show. One whose changes show nowhere stays, or takes a place left over.

    A known input fits no place but its own.
    """
    sizes = [-1 - number if head.known else head.size for number, head in enumerate(architecture.heads)]
    places = range(len(sizes))
    shown = [(s, t) for s in places for t in np.flatnonzero((images[s] != images[s][0]).any(axis=0)).tolist()]
    return match_places(sizes, chain(shown, zip(places, places, strict=True), product(places, places)))


def match_places(sizes: Sequence[int], wishes: Iterable[tuple[int, int]]) -> list[int]:
    """Grant (concept, place) wishes in order, where both are still free and of one size."""
    wiring: dict[int, int] = {}
    taken = set()
    for source, place in wishes:
        if source not in wiring and place not in taken and sizes[source] == sizes[place]:
            wiring[source] = place
            taken.add(place)
            if len(wiring) == len(sizes):
                break
    return [wiring[source] for source in range(len(sizes))]

"""Small pieces of wording: lists of names and values, states."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from fiberscope.util.errors import listing

_LONGEST_RUN = 12


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _runs(values: Iterable[Any], shortest: int) -> list[str]:
    """Values as text, with `3..7` for a run of whole numbers."""
    found: list[list[Any]] = []
    for value in values:
        if found and isinstance(value, int) and found[-1][-1] == value - 1:
            found[-1].append(value)
        else:
            found.append([value])
    return [text for run in found for text in ([f"{run[0]}..{run[-1]}"] if len(run) >= shortest else map(str, run))]


def values_text(values: Iterable[Any], shortest_run: int = 3) -> str:
    return listing(_runs(values, shortest_run), _LONGEST_RUN)


def _split(name: str) -> tuple[str, int | None]:
    member = re.fullmatch(r"(.+)\[(\d+)\]", name)
    return (member[1], int(member[2])) if member else (name, None)


def names_text(names: Iterable[str], most: int = 8) -> str:
    """Concept names, with `x[0..5]` for members of one array."""
    parts = []
    for stem, members in groupby(map(_split, names), key=lambda member: member[0]):
        places = [place for _, place in members]
        parts.append(stem if places == [None] else f"{stem}[{values_text(places, 2)}]")
    return listing(parts, most)


def tuple_text(values: Sequence[Any]) -> str:
    return str(values[0]) if len(values) == 1 else _bracketed(values)


def _bracketed(values: Iterable[Any]) -> str:
    """None pads a sequence after its end, and is left out."""
    return f"({listing((str(value) for value in values if value is not None), 2 * _LONGEST_RUN)})"


def label_text(label: Mapping[str, Any]) -> str:
    return "no label" if None in label.values() else state_text(label, whole_arrays=False)


def state_text(state: Mapping[str, Any], whole_arrays: bool = True, most: int = 8) -> str:
    if not whole_arrays:
        return listing((f"{name} = {value}" for name, value in state.items()), most)
    parts = []
    for stem, names in groupby(state, key=lambda name: _split(name)[0]):
        if stem in state:
            parts.append(f"{stem} = {state[stem]}")
        else:
            parts.append(f"{stem} = {_bracketed(state[name] for name in names)}")
    return listing(parts, most)

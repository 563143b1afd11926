"""Maps as text: `digit: 2->3, 3->2`, `x[0]<->x[1]; x: 0<->1` or `(0, 1)<->(1, 0)`."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from fiberscope.task.concepts import Concepts
from fiberscope.task.heads import Architecture, Head, Slot, head_over
from fiberscope.task.relabeling import Relabeling, Values
from fiberscope.task.values import Spellings
from fiberscope.util.errors import TaskError, listing, located

T = TypeVar("T")

IDENTITY = "identity"
_ABSENT = "-"  # a place after the end of a sequence. At the end of a tuple it is left out

_BARE = r'(?=\S)(?:(?!<?->)[^(),:;"])+'
_WORD = rf'\s*(?:"(?:[^"\\]|\\.)*"\s*|(?>{_BARE}))'
_WORDS = rf"{_WORD}(?:,{_WORD})*"
_SIDE = rf"\s*\({_WORDS}\)\s*|{_WORD}"
# Compiled only when a map is read, since that takes a while.
_MOVE = rf"({_SIDE})(<?->)({_SIDE})(?:,|$)"
_NAMES = rf"({_WORDS}):"


class _Move(NamedTuple):
    source: list[str]
    image: list[str]
    is_tuple: bool


def pair_up(moves: Mapping[T, T]) -> tuple[list[tuple[T, T]], list[tuple[T, T]]]:
    """The moves that are exchanges, each once, and the others."""
    order = {source: position for position, source in enumerate(moves)}
    exchanges = [(a, b) for a, b in moves.items() if moves.get(b) == a and order[a] < order[b]]
    return exchanges, [(a, b) for a, b in moves.items() if moves.get(b) != a]


def write_map(relabeling: Relabeling, concepts: Concepts) -> str:
    def arrows(moves: Mapping[str, str]) -> str:
        exchanges, others = pair_up(moves)
        return ", ".join([*(f"{a}<->{b}" for a, b in exchanges), *(f"{a}->{b}" for a, b in others)])

    clauses = [arrows(rewired_names(relabeling, concepts))]
    for head, moves in zip(relabeling.architecture.heads, relabeling.moves, strict=True):
        sides = {cell: _side(concepts.values_of(cell, head.slots[0])) for pair in moves.items() for cell in pair}
        text = arrows({sides[cell]: sides[image] for cell, image in sorted(moves.items())})
        is_whole_state = len(concepts) > 1 and head.slots == (tuple(range(len(concepts))),)
        titles = [""] if is_whole_state else [f"{', '.join(names)}: " for names in slot_names(head, concepts)]
        clauses += [title + text for title in titles if moves]
    return "; ".join(filter(None, clauses)) or IDENTITY


def rewired_names(relabeling: Relabeling, concepts: Concepts) -> dict[str, str]:
    names = [concepts.names[head.slots[0][0]] for head in relabeling.architecture.heads]
    return {names[source]: names[target] for source, target in enumerate(relabeling.wiring) if source != target}


def slot_names(head: Head, concepts: Concepts) -> list[list[str]]:
    """The names of each slot's concepts, or once the names of the arrays that the slots run through."""
    array_of = {members: name for name, members in concepts.arrays.items()}
    columns = list(zip(*head.slots, strict=True))
    if all(column in array_of for column in columns):
        return [[array_of[column] for column in columns]]
    return [[concepts.names[member] for member in slot] for slot in head.slots]


def _side(values: Sequence[Any]) -> str:
    words = list(map(_word, values))
    while len(words) > 1 and words[-1] == _ABSENT:
        words.pop()
    return words[0] if len(values) == 1 else f"({', '.join(words)})"


def _word(value: Any) -> str:
    if value is None:
        return _ABSENT
    return json.dumps(value) if isinstance(value, str) and not re.fullmatch(r"\w([\w ./]*\w)?", value) else str(value)


def read_map(text: str, concepts: Concepts) -> Relabeling:
    """The map, in an architecture made of the concepts that the text takes together."""
    tables: dict[Slot, dict[Values, Values]] = {}
    places: dict[int, int] = {}
    for clause in re.findall(r'(?:"(?:[^"\\]|\\.)*"|[^;])+', text):
        if clause.strip().casefold() in ("", IDENTITY):
            continue
        with located(f"the map, at {clause.strip()[:60]!r}"):
            titled = re.match(_NAMES, clause)
            moves = _read_moves(clause[titled.end() :] if titled else clause)
            if not titled and not any(move.is_tuple for move in moves):
                for move in moves:
                    _rewire(places, move, concepts)
                continue
            for slot in _slots(_words(titled[1]), concepts) if titled else [tuple(range(len(concepts)))]:
                spellings = [Spellings(concepts[member].values) for member in slot]
                for move in moves:
                    cell, image = (_cell(side, slot, spellings, concepts) for side in move[:2])
                    if tables.setdefault(slot, {}).setdefault(cell, image) != image:
                        raise TaskError(f"{_side(move.source)} is given two images")
    return _assemble(tables, places, concepts)


def _words(text: str) -> list[str]:
    words = [word.strip() for word in re.findall(_WORD, text.strip().removeprefix("(").removesuffix(")"))]
    try:
        return [json.loads(word) if word.startswith('"') else word for word in words]
    except ValueError:
        raise TaskError("text in quotes has a bad escape") from None


def _read_moves(text: str) -> list[_Move]:
    moves: list[_Move] = []
    position = 0
    while not moves or text[position:].strip():
        match = re.compile(_MOVE).match(text, position)
        if not match:
            raise TaskError("expected moves such as 'digit: 2->3, 3->2', 'a<->b' or '(0, 1)<->(1, 0)'")
        source, image, is_tuple = _words(match[1]), _words(match[3]), match[1].lstrip().startswith("(")
        moves.append(_Move(source, image, is_tuple))
        if match[2] == "<->":
            moves.append(_Move(image, source, is_tuple))
        position = match.end()
    return moves


def _slots(names: list[str], concepts: Concepts) -> list[Slot]:
    columns = [concepts.select(name) for name in names]
    if len(set(map(len, columns))) > 1:
        raise TaskError("the names before the colon must be single concepts, or arrays of one length")
    return list(zip(*columns, strict=True))


def _cell(words: list[str], slot: Slot, spellings: list[Spellings], concepts: Concepts) -> Values:
    can_be_absent = [concepts[member].values[-1] is None for member in slot]
    if all(can_be_absent[len(words) :]):
        words = words + [_ABSENT] * (len(slot) - len(words))
    if len(words) != len(slot):
        raise TaskError(f"expected {len(slot)} values ({listing(concepts.names[m] for m in slot)}), got {len(words)}")
    cell = []
    for word, member, spelling in zip(words, slot, spellings, strict=True):
        position = spelling.position(word)
        if position is None and word == _ABSENT and concepts[member].values[-1] is None:
            position = concepts.sizes[member] - 1
        if position is None:
            raise TaskError(f"{word!r} is not a value of {concepts.names[member]}")
        cell.append(position)
    return tuple(cell)


def _rewire(places: dict[int, int], move: _Move, concepts: Concepts) -> None:
    for source, target in _slots([*move.source, *move.image[:1]], concepts):
        if concepts.sizes[source] != concepts.sizes[target]:
            raise TaskError(f"{concepts.names[source]} and {concepts.names[target]} differ in their number of values")
        if places.setdefault(source, target) != target:
            raise TaskError(f"{concepts.names[source]} is given two places")


def _assemble(tables: dict[Slot, dict[Values, Values]], places: dict[int, int], concepts: Concepts) -> Relabeling:
    if sorted(places) != sorted(places.values()):
        raise TaskError("the map must fill each place that it empties, as in 'a->b, b->c, c->a'")
    alone = [(member,) for member in range(len(concepts)) if member in places or not any(member in s for s in tables)]
    slots = sorted({*tables, *alone})
    if sum(map(len, slots)) > len(concepts):
        raise TaskError("the map names a concept in two different groups, or both in a group and as a place")
    heads = tuple(head_over([slot], concepts) for slot in slots)
    moves = tuple({cell: image for cell, image in tables.get(slot, {}).items() if cell != image} for slot in slots)
    position = {slot[0]: number for number, slot in enumerate(slots)}
    wiring = tuple(position[places.get(slot[0], slot[0])] for slot in slots)
    return Relabeling(Architecture("custom", heads, wired=True), moves, wiring)

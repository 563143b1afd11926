"""Names a map as a person would: "swap car and pedestrian", "negate x[0] and x[1]", "add 5 to every digit"."""

from collections.abc import Mapping, Sequence

from fiberscope.task.concepts import Concepts
from fiberscope.task.heads import Head
from fiberscope.task.maps.notation import IDENTITY, pair_up, rewired_names, slot_names
from fiberscope.task.relabeling import Relabeling, Values
from fiberscope.util.errors import listing
from fiberscope.util.phrases import names_text, plural, tuple_text

_MOST_MOVES = 6
_MOST_TABLES = 4
_LONGEST_CELL = 8


def name_map(relabeling: Relabeling, concepts: Concepts) -> str:
    by_action: dict[tuple[str, str], list[Head]] = {}
    for head, moves in zip(relabeling.architecture.heads, relabeling.moves, strict=True):
        if moves:
            by_action.setdefault(_action(head, moves, concepts), []).append(head)
    clauses = [_moves_text(rewired_names(relabeling, concepts), "report", _MOST_MOVES)]
    for (before, after), heads in list(by_action.items())[:_MOST_TABLES]:
        is_whole_state = len(heads[0].slots[0]) == len(concepts) > 1
        clauses.append(after.removeprefix(", ") if is_whole_state else f"{before}{_subject(heads, concepts)}{after}")
    if len(by_action) > _MOST_TABLES:
        clauses.append("...")
    return "; ".join(filter(None, clauses)) or IDENTITY


def _action(head: Head, moves: Mapping[Values, Values], concepts: Concepts) -> tuple[str, str]:
    """What a table does, as the words before and after the names of its concepts."""
    if len(head.shape) > _LONGEST_CELL:
        changed = names_text(concepts.names[member] for member in sorted(head.changed_by(moves)))
        return "in ", f", change {changed} on {plural(len(moves), 'combination')}"
    values = {
        cell: tuple(value for value in concepts.values_of(cell, head.slots[0]) if value is not None)
        for pair in moves.items()
        for cell in pair
    }
    size = len(concepts[head.slots[0][0]].real_values)
    pairs = sorted(moves.items())
    numbers = {values[a][0]: values[b][0] for a, b in pairs if len(a) == 1 and isinstance(values[a][0], int)}
    if len(numbers) == size and sorted(numbers) == sorted(numbers.values()) == list(range(size)):
        if size == 2:
            return "negate ", ""
        if len({(image - value) % size for value, image in numbers.items()}) == 1:
            return f"add {numbers[0]} to ", f" (mod {size})"
    texts = {tuple_text(values[cell]): tuple_text(values[image]) for cell, image in pairs}
    return "in ", f", {_moves_text(texts, 'read', _MOST_MOVES if len(head.shape) == 1 else 3)}"


def _moves_text(moves: Mapping[str, str], verb: str, most: int) -> str:
    exchanges, others = pair_up(moves)
    phrases = [f"swap {listing((f'{a} and {b}' for a, b in exchanges), most)}"] if exchanges else []
    if len(others) > 2 and (cycle := _one_cycle(dict(others))):
        phrases.append(f"cycle {listing(cycle, most)}")
    elif others:
        phrases.append(f"{verb} {listing((f'{a} as {b}' for a, b in others), most)}")
    return ", and ".join(phrases)


def _one_cycle(moves: Mapping[str, str]) -> list[str]:
    cycle = [next(iter(moves))]
    while len(cycle) < len(moves) and moves[cycle[-1]] in moves:
        cycle.append(moves[cycle[-1]])
    return cycle if len(set(cycle)) == len(moves) and moves[cycle[-1]] == cycle[0] else []


def _subject(heads: Sequence[Head], concepts: Concepts) -> str:
    if any(len(head.shape) > 1 for head in heads):
        return listing(tuple_text(names) for head in heads for names in slot_names(head, concepts))
    members = sorted(slot[0] for head in heads for slot in head.slots)
    names = [concepts.names[member] for member in members]
    whole_arrays = [name for name, array in concepts.arrays.items() if set(array) <= set(members)]
    if len(members) == 2 and len(heads) == 2:
        return " and ".join(names)
    rest = names_text(name for name in names if name.partition("[")[0] not in whole_arrays)
    return " and ".join(filter(None, [*(f"every {name}" for name in whole_arrays), rest]))

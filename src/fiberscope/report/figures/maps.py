"""Maps as arrows."""

from collections.abc import Iterator, Sequence
from itertools import islice

from fiberscope.report.outline import Figure
from fiberscope.report.outlines.words import sentence
from fiberscope.report.pictures.arrows import Panel, arrows
from fiberscope.results.findings import Shortcut
from fiberscope.task.concepts import Concepts
from fiberscope.task.maps.map import Map, Shown, TableChange
from fiberscope.task.values import shown
from fiberscope.util.phrases import names_text, plural, tuple_text

_MOST_SHORTCUTS = 6
_MOST_PANELS = 4
_MOST_ARROWS = 12
_LONGEST_STATE = 22
_LONGEST_NAME = 140
_LONGEST_WORD = 40  # a longer one would be cut, and might then look like another


def shortcut_figures(shortcuts: Sequence[Shortcut]) -> list[Figure]:
    numbered = enumerate(shortcuts[:_MOST_SHORTCUTS], 1)
    return [map_figure(f"shortcut {number}", f"Shortcut {number}", found.map) for number, found in numbered]


def map_figure(name: str, title: str, relabeling: Map, is_whole: bool = True) -> Figure:
    """Of a map that is known only in part, only the changes are drawn: the rest must not look correct."""
    # A map of whole states is easier to read by concept, if it has such a form.
    plain = Map.of(relabeling.concepts, relabeling.by_concept) if relabeling.by_concept else relabeling
    panels = list(islice(_panels(plain, is_whole), _MOST_PANELS + 1))
    is_short = len(relabeling.name) <= _LONGEST_NAME and max(map(len, relabeling.name.split())) <= _LONGEST_WORD
    subtitle = sentence(relabeling.name) if is_short else ""
    note = "It changes more than is shown." if len(panels) > _MOST_PANELS else ""
    return Figure(name, arrows(title, subtitle, panels[:_MOST_PANELS], note))


def _panels(relabeling: Map, is_whole: bool) -> Iterator[Panel]:
    if relabeling.wiring:
        yield _panel("the place of each concept", list(relabeling.wiring.items()))
    domains = {concept.name: concept.real_values for concept in relabeling.concepts}
    for table in relabeling.tables:
        heading, first = _heading(table, relabeling.concepts), table.slots[0]
        moves = [(tuple_text(true), tuple_text(read)) for true, read in table.moves[: _MOST_ARROWS + 1]]
        if is_whole and len(first) == 1 and len(domains[first[0]]) <= _MOST_ARROWS:
            yield _whole_table(heading, [shown(value) for value in domains[first[0]]], table)
        elif len(first) == 1 or (len(first) <= 6 and all(len(x) <= _LONGEST_STATE for move in moves for x in move)):
            yield _panel(heading, moves, len(table.moves))
        else:
            yield from _long_states(table)


def _heading(table: TableChange, concepts: Concepts) -> str:
    """An array of any length has no last place, so it goes by its name."""
    endless = {array for lengths in concepts.lengths if lengths.is_unlimited for array in lengths.arrays}
    stems = {name: name.partition("[")[0] for slot in table.slots for name in slot}
    return names_text(dict.fromkeys(stem if stem in endless else name for name, stem in stems.items()), 4)


def _whole_table(heading: str, values: list[Shown], table: TableChange) -> Panel:
    images = {true: read for (true,), (read,) in table.moves}
    links = [(place, values.index(images.get(value, value)), value in images) for place, value in enumerate(values)]
    names = list(map(str, values))
    return Panel(heading, names, names, links)


def _panel(heading: str, moves: Sequence[tuple[str, str]], total: int | None = None) -> Panel:
    """Only what changes. Both sides keep one order, so that an exchange shows as a cross."""
    drawn, total = moves[:_MOST_ARROWS], total or len(moves)
    left, images = [true for true, _ in drawn], dict.fromkeys(read for _, read in drawn)
    right = list(dict.fromkeys([*(name for name in left if name in images), *images]))
    heading += f" ({len(drawn)} of {total:,} changes)" * (total > len(drawn))
    return Panel(heading, left, right, [(place, right.index(read), True) for place, (_, read) in enumerate(drawn)])


def _long_states(table: TableChange) -> Iterator[Panel]:
    """A panel for each state that moves, with the concepts in which it does."""
    for number, (true, read) in enumerate(table.moves, 1):
        changed = [change for change in zip(table.slots[0], true, read, strict=True) if change[1] != change[2]]
        where = "in one state" if len(table.moves) == 1 else f"in state {number} of {len(table.moves):,}"
        if len(changed) == 1:
            yield _panel(f"{changed[0][0]}, {where}", [(str(changed[0][1]), str(changed[0][2]))])
        else:
            moves = [(f"{name} = {old}", f"{name} = {new}") for name, old, new in changed]
            yield _panel(f"{plural(len(changed), 'concept')} {where}", moves)

"""A shortcut in words."""

from collections import Counter

from fiberscope.errors import listing
from fiberscope.report.phrases import names_text, state_text, tuple_text, wrapped
from fiberscope.results.findings import Example, Shortcut, TableChange

_MOST_MOVES = 6
_MOST_TABLES = 4
_SHORT_TEXT = 40


def shortcut_lines(shortcut: Shortcut, bullet: str, has_unobserved_states: bool) -> list[str]:
    example, indent = shortcut.example, " " * len(bullet)
    is_one_state = example and any(len(table.slots[0]) == len(example.state) > 1 for table in shortcut.tables)
    if example and is_one_state:
        return wrapped(f"{bullet}One state alone: {_example(example)}.", "", indent)
    lines = wrapped(f"{bullet}{_action(shortcut)}.", "", indent)
    if example:
        lines += wrapped(f"Example: {_example(example)}.", indent)
    if shortcut.wrong_label:
        lines += wrapped(f"Wrong label on an unobserved state: {_wrong_label(shortcut.wrong_label)}.", indent)
    elif shortcut.keeps_every_label and has_unobserved_states:
        lines += wrapped("It keeps every label, on unobserved states too.", indent)
    return lines


def _action(shortcut: Shortcut) -> str:
    wiring, order = shortcut.wiring, list(shortcut.wiring)
    swaps = [f"{a} with {b}" for a, b in wiring.items() if wiring[b] == a and order.index(a) < order.index(b)]
    others = [f"{a} as {b}" for a, b in wiring.items() if wiring[b] != a]
    clauses = [
        f"{verb} {listing(items, _MOST_MOVES)}" for verb, items in (("swap", swaps), ("report", others)) if items
    ]
    by_moves: dict[str, list[TableChange]] = {}
    for table in shortcut.tables:
        by_moves.setdefault(_moves(table), []).append(table)
    clauses += [f"in {_heads(tables)}, {moves}" for moves, tables in list(by_moves.items())[:_MOST_TABLES]]
    text = "; ".join(clauses + ["..."] * (len(by_moves) > _MOST_TABLES))
    return text[0].upper() + text[1:]


def _heads(tables: list[TableChange]) -> str:
    if all(len(table.slots[0]) == 1 for table in tables):
        return names_text(slot[0] for table in tables for slot in table.slots)
    return listing(f"({', '.join(table.slots[0])}){' and the like' * (len(table.slots) > 1)}" for table in tables)


def _moves(table: TableChange) -> str:
    image_of, order = dict(table.moves), {cell: position for position, (cell, _) in enumerate(table.moves)}
    swaps, others = [], []
    for cell, image in table.moves:
        if image_of.get(image) != cell:
            others.append(f"{tuple_text(cell)} as {tuple_text(image)}")
        elif order[cell] < order[image]:
            swaps.append(f"{tuple_text(cell)} with {tuple_text(image)}")
    most = _MOST_MOVES if len(table.slots[0]) == 1 else 3
    phrases = [f"{verb} {listing(items, most)}" for verb, items in (("swap", swaps), ("read", others)) if items]
    return " and ".join(phrases)


def _example(example: Example) -> str:
    labels = (
        f"{state_text(example.labels, whole_arrays=False)} either way" if len(example.labels) < 3 else "same labels"
    )
    if len(state_text(example.state)) <= _SHORT_TEXT:
        return f"{state_text(example.state)} is read as {state_text(example.read_as)} ({labels})"
    changed = [name for name, value in example.state.items() if example.read_as[name] != value]
    true, read = (
        state_text({name: side[name] for name in changed}, False, 5) for side in (example.state, example.read_as)
    )
    where = f" in data row {example.data_row:,}" if example.data_row else ""
    return f"{true}{where} is read as {read} ({labels})"


def _wrong_label(example: Example) -> str:
    usual, times = Counter(example.state.values()).most_common(1)[0]
    state = state_text(example.state)
    if len(state) > _SHORT_TEXT and times > len(example.state) / 2:
        rest = {name: value for name, value in example.state.items() if value != usual}
        state = f"{state_text(rest, whole_arrays=False, most=12)}, all else {usual}" if rest else f"all {usual}"
    wrong = (
        f"{name} = {'undefined' if example.labels_read[name] is None else example.labels_read[name]}, not {value}"
        for name, value in example.labels.items()
        if example.labels_read[name] != value
    )
    return f"{state} gets {'; '.join(wrong)}"

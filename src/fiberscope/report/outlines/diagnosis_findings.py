"""What each output of a model does, and how a combination is misread, in words."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from fiberscope.report.outlines.words import sentence
from fiberscope.results.diagnoses import Cell, CellEvidence, ConceptScores, Diagnosis, MisreadStates, Scores
from fiberscope.task.maps.map import Shown
from fiberscope.task.maps.notation import pair_up
from fiberscope.util.errors import listing
from fiberscope.util.phrases import label_text, names_text, plural, state_text, tuple_text

_SHORT_TEXT = 48
_MOST_CHANGES = 5
_POOLS = {
    "all": "All combinations together",
    "seen": "The combinations seen in training",
    "unseen": "Combinations that training never sees",
    "rare": "Rare combinations",
}


def worst_first(scores: Mapping[str, Scores]) -> list[tuple[str, Scores]]:
    """By macro F1, in which a rare value counts as much as a common one."""
    return sorted(scores.items(), key=lambda item: item[1].macro_f1)


def faults_of(concepts: Mapping[str, ConceptScores]) -> list[tuple[str, ConceptScores]]:
    """Those with a name come before those that are only weak."""
    faults = [(name, own) for name, own in concepts.items() if own.is_at_fault]
    return sorted(faults, key=lambda item: (item[1].finding == "weak", item[1].macro_f1))


def finding_text(name: str, scores: ConceptScores) -> str:
    """Such as "car follows pedestrian" or "rider never fires"."""
    moves = {true: read for true, read in scores.reads if true != read}
    is_boolean = scores.values == (0, 1)
    match scores.finding:
        case "other_concept" if not moves:
            return f"{name} follows {scores.follows}"
        case "other_concept" if is_boolean and moves == {0: 1, 1: 0}:
            return f"{name} follows the opposite of {scores.follows}"
        case "other_concept":
            return f"{name} follows {scores.follows}, and reads its {_moves_text(moves)}"
        case "constant" if is_boolean:
            return f"{name} {'always' if scores.reads[0][1] else 'never'} fires"
        case "constant":
            return f"{name} is always {scores.reads[0][1]}"
        case "relabelled":
            return f"{name} is negated" if is_boolean else _relabelled_text(name, moves)
        case "follows_label":
            return f"{name} gives what is usual for the label, where the example itself differs"
    return _weak_text(name, scores)


def fault_lines(concepts: Mapping[str, ConceptScores]) -> list[str]:
    """A line for each concept at fault. Members of an array that do the same share one."""
    alike: dict[tuple[str, str], list[str]] = {}
    for name, scores in faults_of(concepts):
        alike.setdefault((name.partition("[")[0], finding_text("", scores)), []).append(name)
    lines = []
    for (_, text), members in alike.items():
        names = [name for name in concepts if name in members]
        rows = [concepts[name].rows for name in names]
        if concepts[names[0]].explained is not None:
            explained = fmean([concepts[name].explained or 0 for name in names], rows)
            right = fmean([concepts[name].accuracy for name in names], rows)
            text += f" (this fits {explained:.1%} of the rows; accuracy {right:.1%})"
        lines.append(f"{'each of ' if len(names) > 1 else ''}{names_text(names)}{text}.")
    return lines


def _relabelled_text(name: str, moves: Mapping[Shown, Shown]) -> str:
    exchanges, others = pair_up({str(true): str(read) for true, read in moves.items()})
    phrases = [f"swaps {listing((f'{a} and {b}' for a, b in exchanges), _MOST_CHANGES)}"] if exchanges else []
    if others:
        phrases.append(f"reads {_moves_text(dict(others))}")
    return f"{name} {', and '.join(phrases)}"


def _moves_text(moves: Mapping[Any, Any]) -> str:
    return listing((f"{true} as {read}" for true, read in moves.items()), _MOST_CHANGES)


def _weak_text(name: str, scores: ConceptScores) -> str:
    if not (scores.values and scores.confusion and scores.affected_values):
        return f"{name} is unreliable: it is right on {scores.accuracy:.1%} of the rows"
    places = [place for place in map(scores.values.index, scores.affected_values) if any(scores.confusion[place])]
    rows = {place: scores.confusion[place] for place in places}
    if not rows:
        return f"{name} is unreliable, like the other concepts that its head reads"
    true = min(rows, key=lambda place: rows[place][place] / sum(rows[place]))
    read = max((place for place in range(len(rows[true])) if place != true), key=rows[true].__getitem__)
    times = f"{rows[true][read]:,} of {plural(sum(rows[true]), 'time')}"
    return f"{name} is unreliable: it reads {scores.values[true]} as {scores.values[read]} {times}"


def misread_line(found: MisreadStates) -> str:
    times = f"{found.wrong:,} of {plural(found.rows, 'row')}"
    if found.state is not None:
        subject = combination_text(found.state, found.labels or {})
        return f"{subject} is misread on {names_text(found.concepts, 4)}: {times}."
    if not found.concepts:
        return f"{_POOLS[found.pool]} are misread, on varying concepts: {times}."
    return f"{_POOLS[found.pool]} are misread on {names_text(found.concepts, 4)}; on {found.concepts[0]} in {times}."


def combination_text(state: Mapping[str, Shown], labels: Mapping[str, Any]) -> str:
    """A long one goes by its label, which in a class table is the class."""
    text = state_text(state)
    if len(text) <= _SHORT_TEXT or not labels or None in labels.values():
        return text
    return f"a combination with {label_text(labels)}" if len(labels) > 1 else label_text(labels)


def example_lines(result: Diagnosis) -> list[str]:
    example, row = result.example, result.example_row
    if example is None:
        return []
    # What a learned layer makes of the concepts is known only from the model's own labels.
    knows_labels = result.label_layer == "fixed" or (result.label_source == "model" and row is not None)
    where = "" if row is None else f"Row {row:,}: "
    changed = [name for name, value in example.state.items() if example.read_as[name] != value]
    changed.sort(key=lambda name: not result.concepts[name].is_at_fault)
    if not changed:
        reading = sentence(f"{where}every concept is read correctly.")
    elif len(state_text(example.state)) <= _SHORT_TEXT:
        reading = f"{where}{state_text(example.state)} is read as {state_text(example.read_as)}."
    else:
        changes = (f"{name} = {example.state[name]} as {example.read_as[name]}" for name in changed)
        reading = sentence(f"{where}the model reads {listing(changes, _MOST_CHANGES)}.")
    if None in example.labels.values():
        return [reading]
    if not knows_labels:
        return [reading, f"Its true label is {label_text(example.labels)}."]
    if example.labels == example.labels_read:
        return [reading, f"The label is {label_text(example.labels)} either way."]
    return [reading, f"That gives {label_text(example.labels_read)}, where the truth is {label_text(example.labels)}."]


def cell_text(cell: Cell) -> str:
    return f"{tuple_text(cell.concepts)} = {tuple_text(cell.values)}"


def evidence_line(cell: CellEvidence) -> str:
    if cell.read_as is None:
        return f"{cell_text(cell)}: no rows"
    notes: list[str] = [f"{cell.agreeing:,} of {plural(cell.votes, 'time')}"]
    if cell.status == "too_few_rows":
        notes.append("too few to tell")
    if not cell.observed:
        notes.append("never seen in training")
    if cell.also_read_as:
        notes.append(f"also as {tuple_text(cell.also_read_as)}")
    return f"{cell_text(cell)} is read as {tuple_text(cell.read_as)}: {listing(notes)}"


def first_lines(lines: Sequence[str], most: int) -> list[str]:
    return [*lines[:most], f"and {len(lines) - most:,} more"] if len(lines) > most else list(lines)

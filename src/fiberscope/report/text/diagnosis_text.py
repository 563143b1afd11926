"""A diagnosis in words."""

from collections.abc import Mapping, Sequence

from fiberscope.report.text.layout import amount, heads_text, paragraphs, wrapped
from fiberscope.report.text.shortcut_text import example_text, sentence, wrong_label_text
from fiberscope.results.diagnoses import Cell, CellEvidence, Diagnosis, Scores
from fiberscope.util.errors import listing, printable
from fiberscope.util.phrases import plural, tuple_text

_MOST_CELLS = 12
_WIDEST_CELL = 24  # in concepts; of a wider one only the changes are given
_MOST_CONCEPTS = 12
_MOST_MATRICES = 2
_WIDEST_MATRIX = 12
_MOST_WRONG_LABELS = 3


def diagnosis_text(result: Diagnosis) -> str:
    sections = [
        wrapped(result.task),
        verdict_lines(result),
        _scores(result),
        evidence_lines(result),
        *_confusions(result),
    ]
    return paragraphs([*sections, wrong_label_lines(result), next_step_lines(result)])


def next_step_lines(result: Diagnosis) -> list[str]:
    can_be_undone = result.map and result.map.kind == "permutation"
    heads = f"--heads {result.map_heads}" if isinstance(result.map_heads, str) else "heads that can express this"
    step = {
        "intended": "trust the concepts on the states that training sees, as long as the model has these heads",
        "shortcut": "undo the map with `fiberscope realign`, or " * bool(can_be_undone)
        + "annotate what `fiberscope plan` names and train again",
        "not_optimal": "train until the model gets its labels right, then diagnose it again",
        "outside_architecture": f"audit the task again with {heads}",
        "undetermined": "give more rows with true concepts" if result.complete else "raise --time-limit",
    }[result.verdict]
    return wrapped(f"Next: {step}.")


def headline(verdict: str, reason: str) -> list[str]:
    return wrapped(f"{verdict.replace('_', ' ').upper()}: {reason}.")


def cell_text(cell: Cell) -> str:
    return f"{tuple_text(cell.concepts)} = {tuple_text(cell.values)}"


def aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    """A table, with the first column to the left and the others to the right."""
    cells = [[printable(number_text(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells]


def number_text(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def and_more(left_out: int) -> list[str]:
    return [f"  and {left_out:,} more"] * (left_out > 0)


def verdict_lines(result: Diagnosis) -> list[str]:
    lines = headline(result.verdict, result.reason)
    if result.map and result.map.size:
        other = f" with {heads_text(result.map_heads)}" * (result.map_heads != result.heads)
        lines += wrapped(f"Map{other}: {sentence(result.map.name)} ({result.map.kind}).", "  ")
    if example := result.example:
        breaks_a_label = result.verdict == "not_optimal" and example.labels != example.labels_read
        text = wrong_label_text(example) if breaks_a_label else example_text(example)
        lines += wrapped(f"Example: {text}.", "  ")
    annotated = f", {result.annotated_rows:,} with true concepts" * (result.annotated_rows < result.rows)
    premise = f"Assumes {heads_text(result.heads)} and at most {100 * result.noise:g}% noise in a cell"
    lines += wrapped(f"{premise}. {plural(result.rows, 'row')}{annotated}.", "  ")
    return lines + wrapped("Time ran out, so this report is incomplete." * (not result.complete), "  ")


def score_rows(result: Diagnosis, most: int) -> list[tuple[object, ...]]:
    """A header, the totals and the `most` worst concepts; nothing if there are no scores."""

    def row(name: str, scores: Scores) -> tuple[object, ...]:
        return name, scores.accuracy, scores.macro_f1, scores.collapse, scores.calibration_error

    rows: list[tuple[object, ...]] = []
    if result.label_accuracy is not None:
        only = next(iter(result.labels.values())) if len(result.labels) == 1 else None
        rows.append(("labels", result.label_accuracy, only and only.macro_f1, None, None))
    if result.concepts:
        rows.append(("concepts", result.concept_accuracy, result.macro_f1, result.collapse, result.calibration_error))
        worst = dict(worst_first(result.concepts)[:most])
        rows += [row(f"  {name}", scores) for name, scores in result.concepts.items() if name in worst]
    if not rows:
        return []
    table = [("", "accuracy", "macro F1", "collapse", "calibration error"), *rows]
    return [own[: 4 if result.calibration_error is None else 5] for own in table]


def worst_first(scores: Mapping[str, Scores]) -> list[tuple[str, Scores]]:
    return sorted(scores.items(), key=lambda item: item[1].accuracy)


def _scores(result: Diagnosis) -> list[str]:
    rows = score_rows(result, _MOST_CONCEPTS)
    return ["Scores", *aligned(rows), *and_more(len(result.concepts) - _MOST_CONCEPTS)] if rows else []


def evidence_lines(result: Diagnosis) -> list[str]:
    if result.cells_needed is None:
        return []
    title = f"Cells: {result.cells_known:,} of the {amount(result.cells_needed)} that training sees have enough rows"
    notable = [
        cell
        for cell in result.cells
        if cell.read_as != cell.values or cell.status == "split" or (cell.observed and cell.status != "settled")
    ]
    notable.sort(key=lambda cell: (cell.status not in ("settled", "split"), not cell.observed))
    lines = [line for cell in notable[:_MOST_CELLS] for line in wrapped(_cell_line(cell), "  ")]
    return [*wrapped(title), *lines, *and_more(len(notable) - _MOST_CELLS)]


def _cell_line(cell: CellEvidence) -> str:
    if cell.read_as is None:
        return f"{cell_text(cell)}: no rows"
    notes = ["too few to tell"] * (cell.status == "too_few_rows") + ["unobserved in training"] * (not cell.observed)
    is_wide = len(cell.concepts) > _WIDEST_CELL
    if cell.also_read_as:
        notes.append("also otherwise" if is_wide else f"also as {tuple_text(cell.also_read_as)}")
    votes = f"{cell.agreeing:,} of {plural(cell.votes, 'time')}"
    if is_wide:
        changes = zip(cell.concepts, cell.values, cell.read_as, strict=True)
        reading = listing((f"{name} = {true} as {read}" for name, true, read in changes if true != read), 3)
        return f"in one state it reads {reading or 'all correctly'}: {listing([votes, *notes])}"
    return f"{cell_text(cell)} is read as {tuple_text(cell.read_as)}: {listing([votes, *notes])}"


def _confusions(result: Diagnosis) -> list[list[str]]:
    sections = []
    for name, scores in worst_first(result.concepts)[:_MOST_MATRICES]:
        if scores.accuracy < 1 and scores.values and scores.confusion and len(scores.values) <= _WIDEST_MATRIX:
            rows = [(value, *row) for value, row in zip(scores.values, scores.confusion, strict=True) if any(row)]
            sections.append(
                [*wrapped(f"Confusions of {name}, a row for each true value"), *aligned([("", *scores.values), *rows])]
            )
    return sections


def wrong_label_lines(result: Diagnosis) -> list[str]:
    wrong, lines = result.wrong_labels, []
    if wrong is None or result.verdict == "not_optimal":
        return []
    if wrong.count != 0:
        number = f"{wrong.count:,}" if wrong.count is not None else f"at least {len(wrong.examples):,}"
        lines += wrapped(f"Unobserved states that will get a wrong label: {number}")
        for example in wrong.examples[:_MOST_WRONG_LABELS]:
            lines += wrapped(wrong_label_text(example), "  ")
    if wrong.unknown_states != 0:
        states = (
            "some unobserved states"
            if wrong.unknown_states is None
            else plural(wrong.unknown_states, "unobserved state")
        )
        lines += wrapped(f"The rows do not show how the model reads {states}.")
    return lines

"""The report of `realign`."""

from fiberscope.report.outline import Block, Headline, Outline, Paragraph, Section, Table
from fiberscope.report.outlines.assumed import model_text
from fiberscope.report.outlines.diagnosis_findings import cell_text, first_lines
from fiberscope.report.outlines.words import sentence
from fiberscope.results.diagnoses import Merge, RealignmentResult
from fiberscope.util.errors import listing
from fiberscope.util.phrases import names_text, plural, tuple_text

_MOST_LINES = 12
_WIDEST_CELL = 8  # in concepts
_FEW_ROWS = 100


def realignment_outline(result: RealignmentResult) -> Outline:
    gains = sorted(result.gains.items(), key=lambda item: item[1].before - item[1].after)[:_MOST_LINES]
    table = Table([("", "before", "after"), *((name, gain.before, gain.after) for name, gain in gains)])
    rows = f"It rests on {plural(result.annotated_rows, 'row')} with every true concept"
    if result.rejected_rows:
        rows += f", of which {result.rejected_rows:,} depart from the reading somewhere, which is taken for noise"
    return Outline(
        kind="Realignment",
        title=result.task,
        verdict=_verdict(result),
        next_step=_next_steps(result),
        assumptions=[model_text(result.heads), f"{rows}."],
        sections=[Section("Accuracy of the concepts that the correction changes", [table] if gains else [])],
    )


def _verdict(result: RealignmentResult) -> Headline:
    details: list[Block] = []
    if result.map.size and not (result.correction and result.correction.name == result.map.name):
        details.append(
            f"The model's reading{'' if result.identified else ', as far as known'}: {sentence(result.map.name)}."
        )
    accuracy = f"Concept accuracy on the annotated rows: {result.accuracy_before:.1%}"
    if result.accuracy_after > result.accuracy_before:
        details.append(f"{accuracy} before, {result.accuracy_after:.1%} after correcting what can be.")
        if result.annotated_rows < _FEW_ROWS and not result.identified:
            details.append("The correction was fitted to these few rows, so on others it may not help.")
    else:
        details.append(f"{accuracy}. No correction raises it.")
    if result.lost:
        details.append(
            Paragraph(
                "No correction can tell these apart again:",
                first_lines(list(map(_merge_text, result.lost)), _MOST_LINES),
            )
        )
    if result.beyond_repair:
        details.append(f"No output gives a steady reading of {names_text(result.beyond_repair)}.")
    elif not result.is_one_map:
        details.append("No one reading describes all that the model does.")
    if result.assumes_optimal:
        details.append("The rules fill in what no row shows, so this holds only if the model gets training right.")
    details += map(str, result.stops)
    if result.correction is None:
        opening = "IDENTIFIED, but it cannot be undone in full." if result.identified else "NOT IDENTIFIED."
        return Headline(opening, "fail" if result.lost or not result.is_one_map else "open", details)
    if not result.correction.size:
        return Headline("IDENTIFIED: the model needs no correction.", "pass", details)
    if result.identified:
        return Headline(f"IDENTIFIED, and it can be undone: {result.correction.name}.", "pass", details)
    return Headline(f"PARTLY IDENTIFIED, and this much can be undone: {result.correction.name}.", "open", details)


def _merge_text(merge: Merge) -> str:
    if len(merge.concepts) > _WIDEST_CELL:
        return f"{len(merge.values)} combinations of concept values are read as one"
    values = listing(map(tuple_text, merge.values))
    each = "both" if len(merge.values) == 2 else "all"
    return f"{tuple_text(merge.concepts)} = {values} are {each} read as {tuple_text(merge.read_as)}"


def _next_steps(result: RealignmentResult) -> list[Block]:
    steps: list[Block] = []
    if result.correction and result.correction.size:
        steps.append("Write the corrected values with --output, or call `correct` on any outputs of this model.")
    elif result.accuracy_after > result.accuracy_before:
        steps.append("To correct what can be, add --partial to --output (in Python, `correct(..., partial=True)`).")
    if result.open_cells:
        cells = first_lines(list(map(cell_text, result.open_cells)), _MOST_LINES)
        steps.append(Paragraph("Annotate rows with these, whose reading is still open:", cells))
    if result.lost or result.beyond_repair or not result.is_one_map:
        steps.append("The rest takes retraining: `fiberscope diagnose` says what each output does.")
    return steps

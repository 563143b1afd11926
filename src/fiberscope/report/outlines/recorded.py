"""The rules against the labels that the data records, in words."""

from fiberscope.report.outline import Block, Headline
from fiberscope.report.outlines.words import heads_text, percent
from fiberscope.results.findings import Assumptions
from fiberscope.results.recorded_labels import LabelCheck
from fiberscope.util.errors import listing
from fiberscope.util.phrases import label_text, names_text, plural

_MOST_LABELS = 12
_MOST_COLUMNS = 6


def disagreement_headlines(check: LabelCheck | None) -> list[Headline]:
    """They lead a report, since every count takes the rules as right. Empty if the data gives no cause for doubt."""
    if check is None or _is_sound(check):
        return []
    if not check.disagreeing_rows:
        return [
            Headline("LABELS ARE MISSING: no combination of concept values has all its labels in the data.", "fail")
        ]
    rows = f"{check.disagreeing_rows:,} of {plural(check.rows, 'row')} ({percent(check.disagreeing_rows / check.rows)})"
    if check.is_undetermined:
        text = f"THE CONCEPTS DO NOT DETERMINE THE LABELS: {rows} disagree with the usual label of their concepts."
        return [Headline(text, "fail", [_conflict_text(check)])]
    details = [f"The first: {check.first}."]
    if len(check.by_label) > 1:
        by_label = listing((f"{name} {number:,}" for name, number in check.by_label.items()), _MOST_LABELS)
        details.append(f"Rows by label: {by_label}.")
    disagreement = Headline(f"THE RULES DISAGREE with the recorded labels on {rows}.", "fail", details)
    return [disagreement, *_column_warnings(check)]


def despite_text(check: LabelCheck | None) -> str:
    """How a verdict that stands under those headlines treats the rows."""
    if check is None or _is_sound(check):
        return ""
    subject = "This verdict, and all that follows,"
    if check.is_undetermined:
        return f"{subject} gives each combination of concept values its usual label."
    if check.disagreeing_rows:
        return f"{subject} takes the rules as right and those rows as mislabelled."
    return f"{subject} takes it that training is told those labels all the same."


def disagreement_advice(check: LabelCheck | None) -> list[Block]:
    if check is None or _is_sound(check):
        return []
    if not check.disagreeing_rows:
        return [
            "Fill in the empty label cells; until then `--check` fails. If training takes its labels from the rules, "
            "say so by removing their columns from the data."
        ]
    if check.is_undetermined:
        advice = "Correct the conflicting rows if they are slips; if not, add a concept that tells them apart."
    else:
        advice = "First correct the rules or the recorded labels, whichever is wrong."
    return [f"{advice} Until then `--check` fails, unless `--max-disagreement` allows for those rows."]


def agreement_text(check: LabelCheck | None, assumed: Assumptions) -> str:
    """What is known of the rules being right, where no row disagrees."""
    unrecorded, sentences = assumed.unrecorded_labels, []
    if check and _is_sound(check):
        sentences.append(f"The rules agree with the recorded labels on all {plural(check.rows, 'row')}.")
        if partly := check.rows - check.agreeing_rows:
            sentences.append(f"For lack of a label, `--check` sets {partly:,} of them aside.")
    if unrecorded:
        names = names_text(unrecorded)
        sentences.append(f"The data has no label column for {names}, so the rules were not checked against it.")
    return " ".join(sentences)


def fit_blocks(check: LabelCheck | None, heads: object) -> list[Block]:
    """What would fit the recorded labels better than the rules on the true concepts do."""
    if check is None or not check.disagreeing_rows:
        return []
    right = percent(1 - check.disagreeing_rows / check.rows)
    blocks: list[Block] = [] if check.is_undetermined else [_conflict_text(check)]
    if check.reordering and not _explains_most(check):
        blocks.append(f"The rules would fit {_reordering_text(check)}")
    if fit := check.preferred:
        which = "The best" if check.preferred_is_best else "One such"
        blocks.append(
            f"With {heads_text(heads)}, training will prefer wrong concepts: they fit {percent(fit.accuracy)} of the "
            f"rows, and the true ones {right}. {which} reading: {fit.map.name}."
        )
    elif check.preferred_is_best:
        blocks.append(f"With {heads_text(heads)}, no wrong reading fits the recorded labels better than the true one.")
    return blocks


def _is_sound(check: LabelCheck) -> bool:
    return check.agreeing_rows > 0 and not check.disagreeing_rows


def _column_warnings(check: LabelCheck) -> list[Headline]:
    swapped = list(check.better_columns.items())[:_MOST_COLUMNS]
    texts = [f"the rule for {name} fits the column {column} far better." for name, column in swapped]
    if _explains_most(check):
        texts.append(f"the rules fit {_reordering_text(check)}")
    return [Headline(f"CHECK THE COLUMNS: {text}", "open") for text in texts]


def _explains_most(check: LabelCheck) -> bool:
    """A reordering that removes over half of the disagreements is more likely a slip in the data than chance."""
    return check.reordering is not None and 1 - check.reordering.accuracy < check.disagreeing_rows / check.rows / 2


def _reordering_text(check: LabelCheck) -> str:
    assert check.reordering is not None
    after, before = percent(check.reordering.accuracy), percent(1 - check.disagreeing_rows / check.rows)
    return f"{after} of the rows, not {before}, after this: {check.reordering.map.name}."


def _conflict_text(check: LabelCheck) -> str:
    if not check.conflicts or check.best_accuracy is None:
        return ""
    worst = check.conflicts[0]
    sides = zip(worst.data_rows[:2], worst.labels, strict=False)
    one, other = (f"row {rows[0]:,} has {label_text(labels)}" for rows, labels in sides)
    return (
        f"No model that goes by these concepts gets more than {percent(check.best_accuracy)} of the rows right: "
        f"rows with the same concepts have different labels, in {check.conflicting_states:,} of "
        f"{plural(check.states, 'combination')}. For one, data {one}, but {other}."
    )

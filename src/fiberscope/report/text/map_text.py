"""Lists of shortcuts, the test of one map, and twins, in words."""

from fiberscope.report.text.layout import amount, heads_text, paragraphs, percent, wrapped
from fiberscope.report.text.shortcut_text import sentence, shortcut_lines, wrong_label_text
from fiberscope.results.findings import Example
from fiberscope.results.symmetries import MapCheck, ShortcutList, ShortcutSample, Twins
from fiberscope.util.errors import printable
from fiberscope.util.phrases import plural, state_text


def list_text(result: ShortcutList) -> str:
    count, shown = result.admissible_on_support, len(result.shortcuts)
    summary = wrapped(f"Admissible maps on the observed states with {heads_text(result.heads)}: {amount(count)}.")
    if count.is_one:
        title = "There is no shortcut."
    elif isinstance(result, ShortcutSample):
        title = f"{plural(shown, 'shortcut')} drawn with seed {result.seed}, "
        title += "uniformly." if result.uniform else "NOT PROVABLY UNIFORM: the task is too hard for that."
    elif shown + 1 == count.value:
        title = "Every shortcut, simplest first."
    else:
        title = f"The simplest {plural(shown, 'shortcut')}."
    lines = wrapped(f"{title}{' Time ran out before more were found.' * result.timed_out}")
    for number, shortcut in enumerate(result.shortcuts, 1):
        lines += shortcut_lines(shortcut, f"  {number}. ", has_unobserved_states=False, with_kind=True)
    return paragraphs([wrapped(result.task), summary, lines])


def check_text(check: MapCheck) -> str:
    lines = wrapped(f"{sentence(check.map.name)} ({check.map.kind}), with {heads_text(check.heads)}.")
    if check.refuted_by and check.merged_with:
        one, other = (state_text(example.state) for example in (check.refuted_by, check.merged_with))
        lines += wrapped(f"NOT ADMISSIBLE: it reads {one} and {other} alike, and the model must tell them apart.")
    elif check.refuted_by:
        lines += wrapped(f"NOT ADMISSIBLE: {_refutation(check.refuted_by)}.")
    elif check.admissible and check.wrong_share:
        lines += wrapped("ADMISSIBLE within the tolerance, and it agrees with every concept label.")
    elif check.admissible:
        lines += wrapped("ADMISSIBLE: it keeps every observed label and agrees with every concept label.")
    else:
        lines += wrapped("UNDECIDED: within the time limit it was neither refuted nor confirmed.")
    if check.wrong_share:
        lines += wrapped(f"It changes the label on {percent(check.wrong_share)} of the data.", "  ")
    elif check.keeps_every_label:
        lines += wrapped(f"It keeps the label of every state{', and is a symmetry' * bool(check.is_symmetry)}.", "  ")
    elif check.admissible and check.wrong_label:
        lines += wrapped(f"Wrong label on an unobserved state: {wrong_label_text(check.wrong_label)}.", "  ")
    return paragraphs([wrapped(check.task), lines])


def _refutation(example: Example) -> str:
    where = f" (data row {example.data_row:,})" if example.data_row else ""
    if example.labels != example.labels_read:
        return f"the observed state {wrong_label_text(example)}{where}"
    return f"{state_text(example.state)}{where} is read as {state_text(example.read_as)}, against its concept labels"


def twins_text(twins: Twins) -> str:
    table = [("", "model", "twin")]
    for field in ("label_accuracy", "negative_log_likelihood", "concept_accuracy"):
        model, twin = (f"{getattr(scores, field):.3f}" for scores in (twins.model, twins.twin))
        table.append((field.replace("_", " "), model, twin))
    table.append(("induced map", twins.model.induced_map.name, twins.twin.induced_map.name))
    widths = [max(len(row[column]) for row in table) for column in range(2)]
    lines = [printable(f"{title:{widths[0]}}  {model:{widths[1]}}  {twin}") for title, model, twin in table]
    return paragraphs([lines, [f"Largest difference in any label probability: {twins.largest_difference:.1e}"]])

"""The parts of an audit about learned layers, the margin and recorded labels."""

from fiberscope.report.text.layout import amount, heads_text, percent, wrapped
from fiberscope.report.text.shortcut_text import wrong_label_text
from fiberscope.results.audits import AuditResult, Freedom, LabelCheck
from fiberscope.results.findings import CountResult
from fiberscope.results.numbers import Product
from fiberscope.util.errors import listing
from fiberscope.util.phrases import names_text, plural, state_text

_THIN = 0.01


def renaming_lines(result: CountResult) -> list[str]:
    renamings, every = result.renamings, result.admissible_on_support
    if renamings is None or every.is_one:
        return []
    scope = "" if every == result.admissible else " on the observed states"
    if renamings == every:
        return wrapped(f"All of them{scope} only rename values: each concept keeps its information.", "  ")
    rest = f"the other {Product.of(every.value - renamings.value)}" if every.value and renamings.value else "any others"
    return wrapped(f"Pure renamings of values{scope}: {amount(renamings)}; {rest} lose or mix information.", "  ")


def freedom_lines(freedom: Freedom, result: AuditResult) -> list[str]:
    every = list(result.concepts)

    def some(names: tuple[str, ...]) -> str:
        if len(names) in (0, len(every)):
            return f"all {len(every)}" if names else "none"
        others = [name for name in every if name not in set(names)]
        return f"all but {names_text(others)}" if 4 * len(others) < len(names) else f"{len(names)}: {names_text(names)}"

    is_binary = all(len(finding.values) <= 2 for finding in result.concepts.values())
    chosen, least = freedom.separating.concepts, freedom.separating.lower_bound
    proof = "no fewer can" if least == len(chosen) else f"at least {least} are needed"
    lines = [
        f"can be constant: {some(freedom.can_be_constant)}",
        f"can be {'negated' if is_binary else 'renamed'}: {some(freedom.can_be_renamed)}",
        f"can be swapped with each other: {'; '.join(map(some, freedom.can_be_swapped[:6])) or 'none'}",
        *(f"identical on every observed state: {names_text(group)}" for group in freedom.identical[:6]),
        f"{len(chosen)} of {len(every)} alone tell every label apart ({proof}): {names_text(chosen, 30)}",
    ]
    return ["Concepts, each with perfect labels", *(line for text in lines for line in wrapped(text, "  "))]


def margin_lines(result: AuditResult) -> list[str]:
    margin = result.margin
    if margin is None or (margin.map is None and margin.lower_bound is not None):
        return ["Margin: not found in the time given to it."]
    if margin.map is None or margin.share is None:
        return wrapped("Margin: none, since no map that agrees with the concept labels gets a label wrong.")
    unit = "rows" if result.assumptions.data_rows else "states"
    rows = f"{Product.of(margin.wrong_rows or 1)} of {Product.of(margin.rows)} {unit}"
    size = percent(margin.share) if margin.exact else f"at most {percent(margin.share)}"
    lines = wrapped(
        f"Margin: {size} ({rows}). The closest {'' if margin.exact else 'known '}inadmissible map: {margin.map.name}."
    )
    if margin.example and result.assumptions.label_layer == "fixed" and result.identifiable_on_support:
        row = f" (data row {margin.example.data_row:,})" if margin.example.data_row else ""
        lines += wrapped(f"What rules it out: {wrong_label_text(margin.example)}{row}.", "  ")
    if margin.share < _THIN and result.identifiable_on_support:
        lines += wrapped("THIN MARGIN: a model that gets so few labels wrong can still have the wrong concepts.", "  ")
    return lines


def label_check_lines(check: LabelCheck, heads: object) -> list[str]:
    if not check.disagreeing_rows:
        return [f"The rules disagree with the recorded labels on none of {plural(check.rows, 'row')}."]
    right = 1 - check.disagreeing_rows / check.rows
    by_label = listing((f"{name} {rows:,}" for name, rows in check.by_label.items()), 12)
    notes = [f"By label: {by_label}. Everything below assumes that the rules are right.", f"First: {check.first}."]
    if check.conflicts and check.best_accuracy is not None:
        worst = check.conflicts[0]
        sides = zip(worst.data_rows[:2], worst.labels, strict=False)
        example = " but ".join(f"row {rows[0]:,} has {state_text(labels, False)}" for rows, labels in sides)
        notes.append(
            f"{check.conflicting_states:,} of {plural(check.states, 'distinct state')} have conflicting labels, so no "
            f"function of the concepts gets more than {percent(check.best_accuracy)} of the rows right. On one state, "
            f"data {example}."
        )
    notes += [
        f"CHECK THE COLUMNS: the rule for {name} fits the column {column} far better."
        for name, column in list(check.better_columns.items())[:6]
    ]
    if fit := check.reordering:
        is_large = 1 - fit.accuracy < (1 - right) / 2
        title = "CHECK THE COLUMNS: the rules fit" if is_large else "The rules would fit"
        notes.append(f"{title} {percent(fit.accuracy)} of the rows, not {percent(right)}, after this: {fit.map.name}.")
    if fit := check.preferred:
        notes.append(
            f"With {heads_text(heads)}, training will prefer a map that fits {percent(fit.accuracy)} to the true "
            f"concepts at {percent(right)}{'' if check.preferred_is_best else ', such as'}: {fit.map.name}."
        )
    elif check.preferred_is_best:
        notes.append(f"No map of {heads_text(heads)} fits the recorded labels better than the true concepts.")
    share = f"{check.disagreeing_rows:,} of {plural(check.rows, 'row')} ({1 - right:.1%})"
    return [
        f"THE RULES DISAGREE with the recorded labels on {share}.",
        *(x for note in notes for x in wrapped(note, "  ")),
    ]

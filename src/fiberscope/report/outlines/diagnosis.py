"""The report of `diagnose`."""

from collections.abc import Sequence

from fiberscope.report import figures
from fiberscope.report.outline import Block, Folded, Headline, OnPage, Outline, Paragraph, Section, Table, Tone
from fiberscope.report.outlines.assumed import model_text
from fiberscope.report.outlines.diagnosis_findings import (
    evidence_line,
    example_lines,
    fault_lines,
    faults_of,
    first_lines,
    misread_line,
    worst_first,
)
from fiberscope.report.outlines.shortcuts import wrong_label_text
from fiberscope.report.outlines.words import amount, heads_text, sentence
from fiberscope.results.diagnoses import ConceptScores, Diagnosis, Verdict
from fiberscope.util.errors import listing
from fiberscope.util.phrases import names_text, plural, values_text

_TONES: dict[Verdict, Tone] = {"intended": "pass", "undetermined": "open"}
_MOST_LINES = 12
_MOST_MISREAD = 5
_MOST_WRONG_LABELS = 3
_MOST_MATRICES = 2
_WIDEST_MATRIX = 12
_WIDEST_CELL = 8  # in concepts; wider ones are reported by concept and by label
_LONGEST_MAP = 200


def diagnosis_outline(result: Diagnosis) -> Outline:
    return Outline(
        kind="Diagnosis",
        title=": ".join(filter(None, [result.task, result.file])),
        verdict=_verdict(result),
        warnings=_warnings(result),
        example=example_lines(result),
        next_step=_next_steps(result),
        assumptions=_assumptions(result),
        sections=[
            Section("What each output follows", [OnPage(lambda _: figures.diagnosis.map_figures(result))]),
            Section("Scores", _scores(result)),
            Section("Leakage", _leakage(result)),
            Section("Interventions", _interventions(result)),
            Section("Evidence", _evidence(result)),
            Section("Outside the training data", _wrong_labels(result)),
            Section(
                "Confusions", [*_confusions(result), OnPage(lambda _: figures.diagnosis.confusion_figures(result))]
            ),
        ],
    )


def headline(verdict: Verdict, reason: str, details: list[Block]) -> Headline:
    return Headline(f"{verdict.replace('_', ' ').upper()}: {reason}.", _TONES.get(verdict, "fail"), details)


def _verdict(result: Diagnosis) -> Headline:
    faults = fault_lines(result.concepts)
    details: list[Block] = [*first_lines(faults, _MOST_LINES)]
    if len(faults) > _MOST_LINES:
        details.append(Folded("The other concepts at fault", faults[_MOST_LINES:]))
    details += first_lines(list(map(misread_line, result.misread_states)), _MOST_MISREAD)
    is_narrow = len(result.concepts) <= _WIDEST_CELL
    # Among many concepts, the findings have said it all, unless it takes other heads.
    is_news = is_narrow or (result.map and result.map.by_concept and result.heads not in ("joint", result.map_heads))
    if result.map and result.map.size and is_news and len(result.map.name) <= _LONGEST_MAP:
        other = "" if result.map_heads == result.heads else f", which takes {heads_text(result.map_heads)}"
        details.append(f"The whole reading{other}: {sentence(result.map.name)}.")
    if result.verdict == "intended" and result.heads != "joint":
        details.append("This holds only if the model really has the heads that the task declares.")
    if result.verdict == "intended" and (result.unshown_share or 0) >= result.noise:
        details.append("The task has too many combinations to show them, so the rows stand in as a fair sample.")
    return headline(result.verdict, result.reason, [*details, *map(str, result.stops)])


def _warnings(result: Diagnosis) -> list[Headline]:
    warnings, leakage = [], result.leakage
    if leakage.found:
        names = names_text(leakage.leaking, 4)
        text = f"LEAKAGE: the scores of {names} tell more about the label than the true values do."
        detail = "A label layer that reads these scores can get around the concepts, and then ignore corrections."
        warnings.append(Headline(text, "fail", [detail]))
    steps = result.interventions
    if steps and steps[-1].label_accuracy < steps[0].label_accuracy - result.noise / 2:
        change = f"from {steps[0].label_accuracy:.1%} to {steps[-1].label_accuracy:.1%}"
        warnings.append(Headline(f"CORRECTIONS HURT: given the true concepts, label accuracy falls {change}.", "fail"))
    return warnings


def _next_steps(result: Diagnosis) -> list[Block]:
    steps: list[Block] = []
    by_finding: dict[str, list[str]] = {}
    for name, scores in result.concepts.items():
        by_finding.setdefault(scores.finding, []).append(name)
    if moved := [*by_finding.get("other_concept", []), *by_finding.get("relabelled", [])]:
        check = f"Check that the columns and values of {names_text(moved, 4)} are in the task's order."
        steps.append(f"{check} If they are, `fiberscope realign` undoes what can be undone.")
    if names := by_finding.get("constant"):
        steps.append(f"Train again with more annotations of {names_text(names, 4)}, or more weight on the rare values.")
    if names := by_finding.get("follows_label"):
        steps.append(f"Annotate {names_text(names, 4)} for each example, not for each class, and train again.")
    if result.leakage.found:
        steps.append("Give the label layer hard values, or train it on the true concepts apart from the rest.")
    return [*steps, _step_for_the_verdict(result, has_advice=bool(steps))]


def _step_for_the_verdict(result: Diagnosis, has_advice: bool) -> str:
    match result.verdict:
        case "intended" if result.leakage.found:
            return "The predicted values can be trusted on data like these rows; the scores cannot."
        case "intended":
            return "Trust the concepts on data like these rows."
        case "shortcut":
            return "To keep training from finding this again, annotate what `fiberscope plan` names."
        case "outside_architecture":
            richer = result.map_heads if result.map_heads != result.heads else "joint"
            return f"Audit the task again with {f'--heads {richer}' if isinstance(richer, str) else 'wider heads'}."
        case "not_optimal":
            weak = [name for name, scores in faults_of(result.concepts) if scores.finding == "weak"]
            if not weak and (has_advice or result.misread_states):
                return "Then diagnose it again." if has_advice else "Train on more examples of what it misreads."
            which = names_text(weak, 4) if weak else "the labels"
            return f"Train until it gets {which} right. If such errors are acceptable to you, say so with --noise."
    return _rows_to_add(result)


def _rows_to_add(result: Diagnosis) -> str:
    if not result.concepts:
        return "Annotate some rows and give them with --true, or give the files of several runs to compare them."
    if result.unshown_share is None:
        return ""
    wanted = [
        f"{name} = {values_text(scores.affected_values)}" if scores.affected_values else name
        for name, scores in result.concepts.items()
        if scores.finding == "unknown"
    ]
    if wanted:
        return f"Add annotated rows with {listing(wanted, 4)}."
    if result.unshown_share >= result.noise:
        return "Add annotated rows from the training data. If the task does not list that data, give it with --data."
    return "Add annotated rows, above all like the one in the example." if result.example else "Add annotated rows."


def _assumptions(result: Diagnosis) -> list[Block]:
    rows = f"It rests on {plural(result.rows, 'row')}"
    if result.annotated_rows < result.rows:
        rows += f", {result.annotated_rows:,} of them with every true concept"
    if result.unshown_share:
        rows += f". Combinations of concept values that no row has make up {result.unshown_share:.1%} of training"
    noise = f"An output may be wrong by accident on {100 * result.noise:g}% of the rows with each true value (--noise)."
    unknown = [name for name, scores in result.concepts.items() if scores.finding == "unknown"]
    is_judged = result.verdict != "undetermined" and unknown
    return [
        model_text(result.heads),
        noise,
        f"{rows}.",
        f"Too few rows to judge: {names_text(unknown)}." if is_judged else "",
    ]


def _scores(result: Diagnosis) -> list[Block]:
    blocks: list[Block] = []
    if result.label_accuracy is not None:
        whose = "The model's own labels are" if result.label_source == "model" else "By the rules, its labels are"
        blocks.append(f"{whose} right on {result.label_accuracy:.1%} of the rows.")
    if not result.concepts:
        return blocks
    has_scores = result.calibration_error is not None
    header = ["", "accuracy", "macro F1", "collapse", "calibration", "weakest value", "precision", "recall"]
    means = ["all concepts", result.concept_accuracy, result.macro_f1, result.collapse, result.calibration_error]
    rows: list[Sequence[object]] = [
        header,
        [*means, "", "", ""],
        *(_score_row(name, result.concepts[name]) for name, _ in worst_first(result.concepts)),
    ]
    rows = [row if has_scores else [*row[:4], *row[5:]] for row in rows]
    if len(result.concepts) <= _MOST_LINES:
        blocks.append(Table(rows))
    else:
        imperfect = sum(scores.accuracy < 1 for scores in result.concepts.values())
        blocks.append(Table(rows[: 2 + min(imperfect, _MOST_LINES)]))
        if imperfect > _MOST_LINES:
            blocks.append(f"These are the {_MOST_LINES} of {len(result.concepts):,} concepts with the lowest macro F1.")
        elif imperfect:
            blocks.append("The other concepts are right on every row.")
        blocks.append(Folded("The scores of every concept", [Table(rows)]))
    terms = (
        "Macro F1 weighs a rare value like a common one. Collapse is the share of values that are never predicted. "
        "Precision and recall are those of the concept's weakest value."
    )
    calibration = " Calibration is the gap between confidence and accuracy." if has_scores else ""
    return [*blocks, terms + calibration, OnPage(lambda _: figures.diagnosis.score_figures(result))]


def _score_row(name: str, own: ConceptScores) -> list[object]:
    return [
        name,
        own.accuracy,
        own.macro_f1,
        own.collapse,
        own.calibration_error,
        own.weakest_value,
        own.precision,
        own.recall,
    ]


def _leakage(result: Diagnosis) -> list[Block]:
    leakage = result.leakage
    if leakage.found is None:
        return []
    blocks: list[Block] = ["No leak was found: no concept's scores tell more about the label than its true value."]
    if leakage.found:
        shares = (f"{name} {leakage.by_concept[name]:.1%}" for name in leakage.leaking)
        blocks = [f"Information on the label beyond the true value, as a share of its entropy: {listing(shares, 6)}."]
    leaks = [pair for pair in leakage.pairs if not result.concepts[pair.output].follows]
    if leaks:
        pairs = (f"{pair.output} on {pair.concept} {pair.share:.1%}" for pair in leaks[:_MOST_MISREAD])
        blocks.append(f"The most that outputs give away on other concepts: {listing(pairs)}.")
    return [*blocks, f"Estimated from {plural(leakage.rows, 'row')}."]


def _interventions(result: Diagnosis) -> list[Block]:
    if not result.interventions:
        return []
    steps = result.interventions
    table = Table(
        [["concepts corrected", "label accuracy"], *([step.corrected, step.label_accuracy] for step in steps)], [0, 1]
    )
    text = "The accuracy of the label layer when so many concepts, chosen at random, are set to their true values."
    return [text, table, OnPage(lambda _: figures.diagnosis.intervention_figures(result))]


def _evidence(result: Diagnosis) -> list[Block]:
    if result.cells_needed is None or not result.cells or len(result.cells[0].concepts) > _WIDEST_CELL:
        return []
    notable = [
        cell
        for cell in result.cells
        if cell.read_as != cell.values or cell.status == "split" or (cell.observed and cell.status != "settled")
    ]
    notable.sort(key=lambda cell: (cell.status not in ("settled", "split"), not cell.observed))
    what = "values" if all(len(cell.concepts) == 1 for cell in result.cells) else "combinations"
    part = f"{result.cells_known:,} of the {amount(result.cells_needed)}"
    title = f"{part} {what} seen in training have enough rows of their own."
    lines = [] if result.verdict == "intended" else first_lines(list(map(evidence_line, notable)), _MOST_LINES)
    return [Paragraph(title, lines)]


def _wrong_labels(result: Diagnosis) -> list[Block]:
    wrong, blocks = result.wrong_labels, list[Block]()
    if wrong is None or result.verdict == "not_optimal":
        return []
    if wrong.count != 0:
        number = f"at least {len(wrong.examples):,}" if wrong.count is None else f"{wrong.count:,}"
        examples = list(map(wrong_label_text, wrong.examples[:_MOST_WRONG_LABELS]))
        blocks.append(
            Paragraph(f"Combinations never seen in training that will get a wrong label: {number}.", examples)
        )
    if wrong.unknown_states != 0:
        some = "some combinations" if wrong.unknown_states is None else plural(wrong.unknown_states, "combination")
        blocks.append(f"The rows do not show how the model reads {some} never seen in training.")
    return blocks


def _confusions(result: Diagnosis) -> list[Block]:
    blocks: list[Block] = []
    alike: dict[object, list[str]] = {}
    for name, scores in faults_of(result.concepts):
        alike.setdefault((scores.values, scores.confusion), []).append(name)
    for names in list(alike.values())[:_MOST_MATRICES]:
        scores, name = result.concepts[names[0]], f"{'each of ' * (len(names) > 1)}{names_text(names, 4)}"
        if scores.values and scores.confusion and 2 < len(scores.values) <= _WIDEST_MATRIX:
            rows = [(value, *row) for value, row in zip(scores.values, scores.confusion, strict=True) if any(row)]
            table = Table([("", *scores.values), *rows])
            blocks.append(Paragraph(f"How {name} is read, with a row for each true value:", [table]))
    return blocks

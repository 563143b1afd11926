"""The reports on several runs: of `compare_runs` and of `sweep`."""

from fiberscope.report import figures
from fiberscope.report.outline import Block, Headline, OnPage, Outline, Paragraph, Section, Table, Tone
from fiberscope.report.outlines.assumed import model_text
from fiberscope.report.outlines.diagnosis import headline
from fiberscope.report.outlines.diagnosis_findings import faults_of, finding_text, first_lines
from fiberscope.results.diagnoses import Comparison, Diagnosis, RowToAnnotate, Run, Sweep
from fiberscope.util.errors import listing
from fiberscope.util.phrases import plural, state_text

_MOST_LINES = 12
_MOST_READINGS = 6
_MOST_CONCEPTS = 4


def comparison_outline(result: Comparison) -> Outline:
    rows = [_disputed_row(entry, result.names) for entry in result.annotate]
    runs = zip(result.names, result.diagnoses, strict=True)
    summaries = [f"{name}: {_summary(own)}" for name, own in runs if own.concepts]
    next_step: list[Block] = ["Diagnose each run alone, on rows with true concepts."]
    if result.verdict not in ("intended", "undetermined") and any(
        own.verdict == result.verdict for own in result.diagnoses
    ):
        next_step = ["Diagnose a run at fault alone, to see what each of its outputs does."]
    elif rows:
        numbers = listing((f"{entry.row:,}" for entry in result.annotate), _MOST_LINES)
        advice = (
            f"Annotate {'row' if len(rows) == 1 else 'rows'} {numbers}, to rule out one of any two runs that differ."
        )
        next_step = [Paragraph(advice, first_lines(rows[1:], _MOST_LINES))]
    elif result.verdict == "intended":
        next_step = ["Trust the concepts of these runs on data like these rows."]
    return Outline(
        kind="Comparison",
        title=result.task,
        verdict=headline(
            result.verdict, result.reason, [*first_lines(summaries, _MOST_LINES), *map(str, result.stops)]
        ),
        example=rows[:1],
        next_step=next_step,
        assumptions=[
            model_text(result.heads),
            f"Every run is on the same {plural(result.rows, 'row')}, in the same order.",
        ],
        sections=[
            Section("Do the runs agree?", _agreements(result)),
            Section("Each run", [OnPage(lambda _: figures.diagnosis.run_figures(result))]),
        ],
    )


def _disputed_row(entry: RowToAnnotate, names: tuple[str, ...]) -> str:
    """Of many concepts, only those on which the runs differ are given."""
    concepts = list(entry.readings[0])
    if len(concepts) > _MOST_CONCEPTS:
        concepts = [name for name in concepts if len({reading[name] for reading in entry.readings}) > 1]
    readers: dict[str, list[str]] = {}
    for name, reading in zip(names, entry.readings, strict=True):
        text = state_text(
            {concept: reading[concept] for concept in concepts}, len(concepts) == len(reading), _MOST_CONCEPTS
        )
        readers.setdefault(text, []).append(name)
    readings = [f"{text} by {listing(own, 3)}" for text, own in readers.items()]
    return f"Row {entry.row:,} is read as {'; as '.join(readings[:_MOST_READINGS])}."


def _agreements(result: Comparison) -> list[Block]:
    pairs = sorted(result.pairs, key=lambda pair: -pair.disputed_rows)
    rows = [
        (
            " and ".join(result.names[run - 1] for run in pair.runs),
            pair.label_agreement,
            pair.concept_agreement,
            pair.disputed_rows,
        )
        for pair in pairs[:_MOST_LINES]
    ]
    return [
        Table([("runs", "same labels", "same concepts", "disputed rows"), *rows]),
        f"and {len(pairs) - _MOST_LINES:,} more pairs" if len(pairs) > _MOST_LINES else "",
        "A disputed row has the same label and other concepts, in a way that noise does not explain. "
        "Agreement certifies nothing, since runs can share a shortcut.",
        OnPage(lambda _: figures.diagnosis.agreement_figures(result)),
    ]


def sweep_outline(result: Sweep) -> Outline:
    total, intended = len(result.runs), result.outcomes["intended"]
    faulty = total - intended - result.outcomes["undetermined"] - result.outcomes["not_converged"]
    tone: Tone = "open"
    opening, advice = "UNDETERMINED", "Train for longer, or test on more rows."
    if faulty:
        opening, tone, advice = "WRONG CONCEPTS", "fail", "Annotate what `fiberscope plan` names, and sweep again."
    elif intended == total:
        opening, tone, advice = (
            "INTENDED",
            "pass",
            "Other seeds may find a shortcut: `fiberscope audit` says if there is one.",
        )
    outcomes = listing(f"{number} {name.replace('_', ' ')}" for name, number in result.outcomes.items() if number)
    return Outline(
        kind="Sweep",
        title=result.task,
        verdict=Headline(f"{opening}: of {plural(total, 'run')}, {outcomes}.", tone, list(map(_run_line, result.runs))),
        next_step=[advice],
        assumptions=[model_text(result.heads)],
    )


def _run_line(run: Run) -> str:
    note = "" if run.converged else f"NOT CONVERGED (label accuracy {run.training_label_accuracy:.3f} in training); "
    found = "its outputs stopped being numbers" if run.diagnosis is None else _summary(run.diagnosis)
    return f"seed {run.seed}: {note}{found}"


def _summary(diagnosis: Diagnosis) -> str:
    text = f"{diagnosis.verdict.replace('_', ' ')}, concept accuracy {diagnosis.concept_accuracy:.3f}"
    if diagnosis.map and diagnosis.map.size and len(diagnosis.concepts) <= _MOST_CONCEPTS:
        return f"{text}: {diagnosis.map.name}"
    faults = [finding_text(name, scores) for name, scores in faults_of(diagnosis.concepts)]
    return f"{text}: {'; '.join(first_lines(faults, 2))}" if faults else text

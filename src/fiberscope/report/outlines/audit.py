"""The report of `audit`."""

from fiberscope.report import figures
from fiberscope.report.outline import Block, OnPage, Outline, Paragraph, Section, Table
from fiberscope.report.outlines.concepts import concept_blocks, freedom_blocks, table_findings
from fiberscope.report.outlines.count import advice_blocks, assumed_blocks, example_blocks, unchecked_text
from fiberscope.report.outlines.fix import fix_blocks
from fiberscope.report.outlines.recorded import fit_blocks
from fiberscope.report.outlines.shortcuts import shortcut_paragraph
from fiberscope.report.outlines.verdict import (
    count_blocks,
    has_thin_margin,
    headlines,
    margin_text,
    other_verdicts,
    refutation_text,
)
from fiberscope.report.outlines.words import brief, stop_text
from fiberscope.results.audits import AuditResult
from fiberscope.results.display import Background
from fiberscope.results.findings import CountResult
from fiberscope.task.heads import BETS
from fiberscope.util import allowances


def audit_outline(result: AuditResult) -> Outline:
    """Under a learned label layer the count is vast whatever the table, so what can be acted on takes its place."""
    freedom, counts = result.freedom, count_blocks(result)
    findings: list[Block] = list(table_findings(freedom, result)) if freedom else []
    first, *others = headlines(result, [*(findings or counts), unchecked_text(result)])
    learned = freedom_blocks(freedom, result) if freedom else [stop_text(result.stops, allowances.FREEDOM)]
    is_learned = result.assumptions.label_layer == "learned"
    fibers = OnPage(lambda found: figures.counts.fiber_figures(found, is_learned))
    sections = [
        Section("What can be confused", _confusion_blocks(result)),
        Section("What a learned label layer allows, with every label still right", learned),
        Section("More shortcuts", _more_shortcuts(result)),
        Section("The rules against the recorded labels", fit_blocks(result.label_check, result.heads)),
        Section("How many readings fit", counts if findings else []),
        Section("How close a wrong reading comes (the margin)", _margin_blocks(result)),
        Section("With another architecture", _architecture_blocks(result)),
        Section("What annotations buy", [OnPage(_ambiguity_figures)]),
        Section("What shares a label", [] if result.assumptions.has_any_length else [fibers]),
    ]
    example = example_blocks(result, next(iter(result.shortcuts), None))
    next_step = advice_blocks(result, fix_blocks(result))
    return Outline("Audit", result.task, first, others, example, next_step, assumed_blocks(result), sections)


def _confusion_blocks(result: AuditResult) -> list[Block]:
    findings = result.concepts.values()
    is_conditional = other_verdicts(result) or result.assumptions.doubts
    return [
        "This list takes every example and every assumption as right, so more may be at risk."
        if is_conditional
        else "",
        *concept_blocks(findings),
        stop_text(result.stops, allowances.CONFUSIONS),
        OnPage(lambda _: figures.confusions.confusion_figures(findings)),
    ]


def _more_shortcuts(result: AuditResult) -> list[Block]:
    """The first is the report's example."""
    has_unobserved = result.assumptions.support != "full"
    numbered = enumerate(result.shortcuts[1:], 2)
    return [
        *(shortcut_paragraph(shortcut, f"{number}.", has_unobserved) for number, shortcut in numbered),
        OnPage(lambda _: figures.maps.shortcut_figures(result.shortcuts)[1:]),
    ]


def _margin_blocks(result: AuditResult) -> list[Block]:
    margin, assumed = result.margin, result.assumptions
    stops = (stop for stop in result.stops if stop.work == allowances.MARGIN.work)
    why = " ".join(str(stop._replace(work="the search for the closest")) for stop in stops)
    if margin is None or (margin.map is None and not margin.exact):
        return [f"Not found. {why}"] if why else []
    if margin.map is None:
        return (
            [] if assumed.is_fully_supervised else ["No reading that agrees with the annotations gets a label wrong."]
        )
    if has_thin_margin(result) and margin.exact:
        return []  # the warning has it all
    closest = "closest" if margin.exact else "closest known"
    subject = f"The {closest}" if result.identifiable_on_support else f"Shortcuts aside, the {closest}"
    text = f"{subject} wrong reading gets the label wrong on {margin_text(margin, assumed)}: {margin.map.name}."
    if not result.identifiable_on_support:
        return [text]
    return [Paragraph(text, [refutation_text(margin, assumed), why])]


def _architecture_blocks(result: AuditResult) -> list[Block]:
    others = result.other_architectures
    if not others or (result.identifiable_on_support and result.assumptions.is_fully_supervised):
        return []
    rows = [(name, _readings(other), BETS[name][0] if name in BETS else "always") for name, other in others.items()]
    counts = [(result.heads, result.admissible_on_support)]
    counts += [(name, other.admissible_on_support) for name, other in others.items()]
    return [
        Table([("heads", "readings that fit the data", "true of your model if"), *rows], right_aligned=[1]),
        OnPage(lambda _: [figures.counts.architecture_figure(result.heads, counts)]),
    ]


def _readings(result: CountResult) -> str:
    if not result.identifiable_on_support:
        return brief(result.admissible_on_support)
    doubtful = (recount for _, _, recount in other_verdicts(result) if not recount.identifiable_on_support)
    if (recount := next(doubtful, None)) is None:
        return "1, no shortcut"
    examples = "true examples" if recount is result.on_true_examples else "the agreeing rows"
    return f"1, but {brief(recount.admissible_on_support)} on {examples} alone"


def _ambiguity_figures(found: Background) -> list[Block]:
    return figures.counts.ambiguity_figures(found.counts_by_annotations, found.annotation_levers)

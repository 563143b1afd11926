"""The report of `plan`. A plan is a promise and not a verdict, so it never has the tone of a pass."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fiberscope.report import figures
from fiberscope.report.outline import Block, Headline, OnPage, Outline, Paragraph, Section, Table
from fiberscope.report.outlines.assumed import assumption_blocks, conditions_text
from fiberscope.report.outlines.fix import (
    FLOOR,
    FROM_THE_TABLE,
    GROUND,
    USUAL_COVER,
    action_blocks,
    alternative_text,
    caveats,
    effort_text,
    numbered,
)
from fiberscope.report.outlines.recorded import (
    agreement_text,
    despite_text,
    disagreement_advice,
    disagreement_headlines,
)
from fiberscope.report.outlines.shortcuts import shortcut_paragraph
from fiberscope.report.outlines.verdict import RESTS_ON_A_DOUBT, doubt_headlines, readings_text
from fiberscope.report.outlines.words import sentence
from fiberscope.results.display import Background
from fiberscope.results.fixes import Fix, ValuesByConcept
from fiberscope.results.instructions import counted_text, instruction, number_text
from fiberscope.results.numbers import Count
from fiberscope.results.plans import ArchitectureFinding, Coverage, PlanResult
from fiberscope.util.errors import listing
from fiberscope.util.phrases import names_text, plural, values_text

_MOST_STEPS = 25
_MOST_GROUPS_OF_VALUES = 12
_MOST_LEVERS_NAMED = 3
_VAST = 1e9  # bits
_ANNOTATING = ("labels", "cells", "concepts")
_PREMISES = {
    "agreeing_rows": "on the rows whose recorded labels bear out the rules",
    "true_examples": "if training sees only true examples",
}
_PROVISOS = {
    "tasks": ", if every example can get these labels",
    "one_to_one": ", which is a bet on the model",
    "heads": ", which is a bet on the model",
}
_LEVERS = {
    "labels": "annotate all concepts of an example",
    "cells": "annotate one concept of an example",
    "data": "collect a new example",
    "concepts": "annotate a concept on every example",
    "tasks": "add a label",
    "one_to_one": "add a reconstruction loss",
    "heads": "change the architecture",
}


def plan_outline(plan: PlanResult) -> Outline:
    headlines = [
        *disagreement_headlines(plan.label_check),
        _with_conditions(_verdict(plan), plan),
        *doubt_headlines(plan.assumptions),
    ]
    shortcut = plan.survivor or plan.witness
    example: list[Block] = []
    if shortcut:
        example = ["This shortcut survives:" if plan.survivor else "", shortcut_paragraph(shortcut)]
        example.append(OnPage(lambda _: figures.maps.shortcut_figures([shortcut])))
    sections = [
        Section("Each kind of action (lever) alone", _lever_blocks(plan)),
        Section("What each step buys", [OnPage(lambda found: _step_figures(plan, found))]),
        Section("With another architecture", _architecture_blocks(plan)),
    ]
    next_step = [*disagreement_advice(plan.label_check), *_advice(plan)]
    assumed: list[Block] = [*assumption_blocks(plan.assumptions), agreement_text(plan.label_check, plan.assumptions)]
    return Outline("Plan", plan.task, headlines[0], headlines[1:], example, next_step, assumed, sections)


def _with_conditions(verdict: Headline, plan: PlanResult) -> Headline:
    """A promise stands on the same conditions as a pass. A change of heads brings its own."""
    assumed = plan.assumptions
    if any(action.lever == "heads" for action in plan.actions):
        assumed = replace(assumed, heads="joint")
    conditions = conditions_text(assumed, "The promise of no shortcut") if plan.leaves_no_shortcut else ""
    return replace(verdict, details=[despite_text(plan.label_check), *verdict.details, conditions])


def _verdict(plan: PlanResult) -> Headline:
    if plan.leaves_no_shortcut and not plan.actions and not plan.unlisted_actions:
        if plan.assumptions.doubts:
            return Headline(f"UNDECIDED: {RESTS_ON_A_DOUBT}", "open")
        text = "NOTHING TO DO: on the combinations seen in training, only the intended concepts get every label right."
        return Headline(text, "plain", [_unobserved_text(plan), _premises_text(plan.premises)])
    before = _before_text(plan)
    if plan.steps is not None:
        return _steps_verdict(plan, before)
    if plan.possible is False:
        levers = listing(plan.using) if len(plan.using) <= _MOST_LEVERS_NAMED else "these kinds of action"
        return Headline(f"NO PLAN: {levers} cannot remove every shortcut.", "fail", [before])
    if plan.cost is None:
        bound = f"None costs less than {number_text(plan.lower_bound)}."
        text = "UNDECIDED: no plan was found, and none was ruled out."
        return Headline(text, "open", [f"{bound} {plan.stop or ''}", before])
    limits = [_premises_text(plan.premises), *caveats(plan), _unobserved_text(plan)]
    if plan.coverage:
        return _cover_verdict(plan, plan.coverage, [before, *limits])
    has = "takes" if plan.priced_by == "annotations" else "has"
    text = f"FIXABLE: the {'cheapest plan' if plan.optimal else 'best plan found'} {has} {effort_text(plan)}."
    return Headline(text, "plain", [before, str(plan.stop or ""), FLOOR, *limits])


def _steps_verdict(plan: PlanResult, before: str) -> Headline:
    steps = plan.steps or ()
    spent = f"after {plural(len(steps), 'step')} that cost {number_text(plan.cost)}"
    details = [before, _premises_text(plan.premises), *caveats(plan)]
    if idle := [number for number, step in enumerate(steps, 1) if step.bought_nothing]:
        details.append(f"{len(idle):,} of {plural(len(steps), 'step')} bought nothing: {values_text(idle)}.")
    if plan.possible is False:
        details.append(f"No budget is enough with {listing(plan.using)}.")
    elif not plan.optimal and plan.lower_bound:
        least = number_text(plan.lower_bound)
        details.append(f"Removing every shortcut with {listing(plan.using)} costs at least {least}.")
    if plan.leaves_no_shortcut:
        return Headline(f"NO SHORTCUT IS LEFT {spent}.", "plain", [*details, FLOOR, _unobserved_text(plan)])
    if plan.leaves_no_shortcut is None:
        return Headline(f"UNDECIDED {spent}: no shortcut was found, and none was ruled out.", "open", details)
    left = "" if plan.remaining.is_one else f": {_left_text(plan.remaining)}"
    return Headline(f"SHORTCUTS REMAIN {spent}{left}.", "fail", details)


def _cover_verdict(plan: PlanResult, coverage: Coverage, details: Sequence[str]) -> Headline:
    times = "once" if coverage.times == 1 else f"{coverage.times:,} times"
    work = f"{plural(len(plan.actions), 'example')} ({counted_text(plan.concept_labels, 'annotation')})"
    rare = f"The data shows these less often: {_values_text(coverage.too_rare)}." if coverage.too_rare else ""
    return Headline(
        f"FOR ORDINARY TRAINING, annotate {work}: they leave no shortcut, and show each value at risk {times}.",
        "plain",
        [
            f"At risk, since the labels alone do not pin them down: {_values_text(coverage.at_risk)}.",
            rare,
            "That makes a right network likelier. It is no guarantee: check the trained model with `diagnose`.",
            *details,
        ],
    )


def _before_text(plan: PlanResult) -> str:
    count, stops = plan.before, " ".join(map(str, plan.stops))
    if count.is_one:
        return f"There is no shortcut now only if every example counts. {stops}"
    return f"{readings_text(count, plan.assumptions)} {stops}"


def _premises_text(premises: Mapping[str, bool | None]) -> str:
    answers = {True: "No shortcut is left", False: "Shortcuts are left", None: "It is undecided whether any is left"}
    return " ".join(
        f"{answers[verdict]} {_PREMISES[premise]}, which `--check` tests too." for premise, verdict in premises.items()
    )


def _unobserved_text(plan: PlanResult) -> str:
    if not plan.unobserved_values:
        return ""
    return (
        f"Training never sees these values, so nothing is promised about them: {_values_text(plan.unobserved_values)}."
    )


def _values_text(values: ValuesByConcept) -> str:
    names_with: dict[str, list[str]] = {}
    for name, own in values.items():
        names_with.setdefault(values_text(own), []).append(name)
    groups = [f"{names_text(names)} = {text}" for text, names in names_with.items()]
    if len(groups) > _MOST_GROUPS_OF_VALUES:
        return listing(groups, _MOST_GROUPS_OF_VALUES)
    return "; ".join(groups) or "none"


def _advice(plan: PlanResult) -> list[Block]:
    alternative = ""
    if all(action.lever != "heads" for action in plan.actions):
        alternative = alternative_text([finding.heads for finding in plan.architectures if finding.is_a_fix])
    if plan.steps is not None:
        return _step_advice(plan)
    if plan.possible is False:
        return ["Allow further kinds of action with `--using`, or lower a price of inf.", alternative]
    if plan.cost is None:
        remedy = plan.stop.remedy if plan.stop and plan.stop.remedy else "try one lever at a time, with `--using`"
        return [f"{sentence(remedy)}.", alternative]
    if plan.unlisted_actions:
        every = f"{sentence(plan.summary)}: one of each combination that can be misread. They are too many to list."
        return [every, alternative, GROUND]
    if not plan.actions:
        return []
    return [*action_blocks(plan, _MOST_STEPS), _carrying_out(plan), *_for_networks(plan), alternative]


def _step_advice(plan: PlanResult) -> list[Block]:
    texts = []
    for step in plan.steps or ():
        outcome = "bought nothing" if step.bought_nothing else _left_text(step.remaining)
        texts.append(f"{sentence(instruction(step.actions, plan.has_data_file))}: {outcome}.")
    blocks = numbered(texts, _MOST_STEPS)
    if not plan.leaves_no_shortcut:
        return [*blocks, "To see a whole fix, plan again without `--budget` or `--order`."]
    return [*blocks, _carrying_out(plan), *_for_networks(plan)] if blocks else []


def _carrying_out(plan: PlanResult) -> str:
    if _is_looked_up(plan):
        return FROM_THE_TABLE
    if plan.has_data_file and all(action.data_row and action.lever != "data" for action in plan.actions):
        return "`--sheet FILE` writes these rows for annotators. Give the filled sheet to `audit` as `--annotations`."
    return "Then audit the task again; `--write-task FILE` writes it as it will be."


def _is_looked_up(plan: PlanResult) -> bool:
    return plan.assumptions.is_class_table and all(action.lever in _ANNOTATING for action in plan.actions)


def _for_networks(plan: PlanResult) -> list[str]:
    if _is_looked_up(plan):
        return []
    if plan.coverage:
        return ["`fiberscope ground` needs far fewer annotations, and chooses them without the true concepts."]
    cover = f"For ordinary training, `--cover {USUAL_COVER}` lists examples that show each value at risk several times."
    return [GROUND, cover]


def _left_text(count: Count) -> str:
    if count.is_one:
        return "no shortcut left"
    if count.log2 is None:
        return f"{count} readings left"
    left = plural((count.value or 0) - 1, "shortcut") if count.lower.is_short else f"about {count} shortcuts"
    bits = f"{count.log2:,.1f}" if count.log2 < _VAST else f"{count.log2:.3g}"
    return f"{left} left ({bits} bits)"


def _lever_blocks(plan: PlanResult) -> list[Block]:
    if not plan.levers or plan.steps is not None or plan.cost == 0:
        return []
    rows: list[Sequence[str]] = []
    if plan.priced_by == "annotations":
        header: Sequence[str] = ("lever", "annotations", "")
        rows = [(lever, _cost_cell(fix), _what_text(lever, fix)) for lever, fix in plan.levers.items()]
    else:
        header = ("lever", "cost", "annotations", "")
        for lever, fix in plan.levers.items():
            work = "" if fix.cost is None else number_text(fix.concept_labels)
            rows.append((lever, _cost_cell(fix), work, _what_text(lever, fix)))
    notes = ["`--using LEVER` lists the steps of one. An annotation is one concept or label value that someone gives."]
    if plan.assumptions.data_rows is None:
        notes.append("Without rows of data, each combination counts as one example, up to a billion.")
    if any(fix.stop and fix.stop.cause == "time" for fix in plan.levers.values()):
        notes.append("Each lever gets a share of the time; `--using LEVER` gives one all of it.")
    return [Table([header, *rows], right_aligned=range(1, len(header) - 1)), *notes]


def _cost_cell(fix: Fix) -> str:
    if fix.cost is None:
        return ""
    return number_text(fix.cost) if fix.optimal else f"{number_text(fix.lower_bound)} to {number_text(fix.cost)}"


def _what_text(lever: str, fix: Fix) -> str:
    if fix.possible:
        return fix.summary + _PROVISOS.get(lever, "")
    if fix.possible is None:
        return f"no plan was found, because {fix.stop.reason}" if fix.stop else "no plan was found"
    return f"it is not enough to {_LEVERS[lever]}"


def _step_figures(plan: PlanResult, found: Background) -> list[Block]:
    """The curve goes by the numbers of the steps that the report lists."""
    if plan.steps is None:
        return figures.counts.ambiguity_figures(found.counts_by_annotations, found.annotation_levers)
    counts = dict(enumerate([plan.before, *(step.remaining for step in plan.steps)]))
    return figures.counts.ambiguity_figures(counts, frozenset())


def _architecture_blocks(plan: PlanResult) -> list[Block]:
    if not plan.architectures:
        return []
    counts = [(plan.heads, plan.before), *((finding.heads, finding.remaining) for finding in plan.architectures)]
    return [
        *map(_architecture_paragraph, plan.architectures),
        OnPage(lambda _: [figures.counts.architecture_figure(plan.heads, counts)]),
    ]


def _architecture_paragraph(finding: ArchitectureFinding) -> Paragraph:
    example = f", such as: {finding.removes[0].map.name}" if finding.removes else ""
    details = [_premises_text(finding.premises), f"It removes the readings that {finding.rules_out}{example}."]
    if finding.leaves:
        details.append(f"It leaves: {finding.leaves.map.name}.")
    return Paragraph(f"{finding.heads}: {_left_text(finding.remaining)}. It bets that {finding.bet}.", details)

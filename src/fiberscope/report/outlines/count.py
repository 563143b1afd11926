"""The report of `count`, and the advice that `audit` shares."""

from fiberscope.report import figures
from fiberscope.report.outline import Block, OnPage, Outline
from fiberscope.report.outlines.assumed import assumption_blocks
from fiberscope.report.outlines.recorded import agreement_text, disagreement_advice
from fiberscope.report.outlines.shortcuts import shortcut_paragraph
from fiberscope.report.outlines.verdict import (
    count_blocks,
    has_thin_margin,
    headlines,
    other_verdicts,
    rests_on_a_doubt,
)
from fiberscope.report.outlines.words import sentence
from fiberscope.results.findings import CountResult, Shortcut

_FOR_THE_FIX = "Run `fiberscope audit` to see which concepts are at risk, and the cheapest fix."
_WITHIN_TOLERANCE = ["Annotate an example that such a shortcut misreads, or collect more of those that it gets wrong."]
_WITHIN_THE_DATA = (
    "Trust the concepts only on combinations that training sees. If inputs can have others, collect examples of them. "
    "If not, or to hold a build to this much, use `--check --on-support`."
)
_WITHIN_THE_TABLE = (
    "Trust the concepts only for inputs that match a row of the table. `--check --on-support` judges those alone."
)


def count_outline(result: CountResult) -> Outline:
    first, *others = headlines(result, [*count_blocks(result), unchecked_text(result)])
    return Outline(
        "Count",
        result.task,
        first,
        others,
        example_blocks(result, result.witness),
        advice_blocks(result, [_FOR_THE_FIX]),
        assumed_blocks(result),
    )


def example_blocks(result: CountResult, shortcut: Shortcut | None) -> list[Block]:
    """Without a shortcut of its own, a result shows one that appears on fewer examples."""
    intro, has_unobserved = "", result.assumptions.support != "full"
    for premise, _, recount in other_verdicts(result):
        if shortcut is None and recount.witness:
            intro, shortcut, has_unobserved = f"A shortcut {premise}:", recount.witness, True
    if shortcut is None:
        return []
    drawn = [shortcut]
    return [
        intro,
        shortcut_paragraph(shortcut, has_unobserved_states=has_unobserved),
        OnPage(lambda _: figures.maps.shortcut_figures(drawn)),
    ]


def advice_blocks(result: CountResult, fix: list[Block]) -> list[Block]:
    """`fix` is the advice where there is a shortcut to remove."""
    blocks = disagreement_advice(result.label_check)
    differing = [recount for _, _, recount in other_verdicts(result)]
    if any(recount is result.on_true_examples for recount in differing):
        blocks.append("Say which examples training sees, with `--examples all` or `--examples true`.")
    if any(recount is result.on_agreeing_rows for recount in differing):
        blocks.append("The verdict rests on rows whose label is wrong or missing. Check and label those rows.")
    if result.identifiable_on_support is False or any(recount.witness for recount in differing):
        return [*blocks, *(_WITHIN_TOLERANCE if result.assumptions.tolerance else fix)]
    if rests_on_a_doubt(result):
        return [*blocks, "Settle what is NOT STATED. Until then, do not rely on the concepts."]
    if result.identifiable_on_support is None:
        remedies = [f"{sentence(stop.remedy)}." for stop in result.stops[:1] if stop.remedy]
        return [
            *blocks,
            *remedies,
            "Until it is decided, do not rely on the concepts. `--verbose` shows what was tried.",
        ]
    if has_thin_margin(result):
        blocks.append("Collect more examples like those that rule the wrong reading out, or annotate some of them.")
    if not result.identifiable:
        blocks.append(_WITHIN_THE_TABLE if result.assumptions.unlisted else _WITHIN_THE_DATA)
    elif not blocks:
        blocks.append("Keep it so: with `--check`, a build fails when a change lets a shortcut in.")
    return [*blocks, "Training can still miss the intended concepts, so check your model with `fiberscope diagnose`."]


def assumed_blocks(result: CountResult) -> list[Block]:
    agreement = agreement_text(result.label_check, result.assumptions)
    return [*assumption_blocks(result.assumptions), "" if unchecked_text(result) else agreement]


def unchecked_text(result: CountResult) -> str:
    """That the data could not vouch for the rules limits a pass, so it stands beside one."""
    if result.identifiable_on_support and result.assumptions.unrecorded_labels:
        return agreement_text(result.label_check, result.assumptions)
    return ""

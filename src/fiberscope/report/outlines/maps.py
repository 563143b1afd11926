"""The reports of `shortcuts`: a list, a sample, or the test of one map."""

from dataclasses import replace

from fiberscope.report import figures
from fiberscope.report.outline import Block, Headline, OnPage, Outline, Tone
from fiberscope.report.outlines.assumed import assumption_blocks, conditions_text, model_text
from fiberscope.report.outlines.shortcuts import shortcut_paragraph, wrong_label_text
from fiberscope.report.outlines.verdict import RESTS_ON_A_DOUBT
from fiberscope.report.outlines.words import amount, percent
from fiberscope.results.findings import Assumptions, Example
from fiberscope.results.recorded_labels import LabelCheck
from fiberscope.results.symmetries import MapCheck, ShortcutList, ShortcutSample
from fiberscope.util.phrases import plural, state_text

_SHORTCUT = "a wrong reading of the concepts that gets every training label right"
_KINDS = {"permutation": "It can be undone.", "collapse": "It loses information, and cannot be undone."}


def list_outline(result: ShortcutList) -> Outline:
    listed: list[Block] = [_list_title(result)] if result.shortcuts else []
    for number, shortcut in enumerate(result.shortcuts, 1):
        paragraph = shortcut_paragraph(shortcut, f"{number}.")
        listed.append(replace(paragraph, text=f"{paragraph.text} {_KINDS[shortcut.map.kind]}"))
    listed.append(OnPage(lambda _: figures.maps.shortcut_figures(result.shortcuts)))
    if result.admissible_on_support.is_one is False:
        next_step = "Run `fiberscope plan` for the cheapest way to rule them all out."
    else:
        next_step = "Run `fiberscope audit` for the verdict: it also checks the labels, and what training never sees."
    assumed = assumption_blocks(result.assumptions) if result.assumptions else [model_text(result.heads)]
    return Outline("Shortcuts", result.task, _list_verdict(result), (), listed, [next_step], assumed)


def _list_verdict(result: ShortcutList) -> Headline:
    count, why = result.admissible_on_support, str(result.stop or "")
    if count.is_one:
        caveats = []
        if assumed := result.assumptions:
            caveats = [conditions_text(assumed), *assumed.doubts, _unconfirmed_text(result.label_check, assumed)]
            if assumed.examples == "unstated":
                caveats.append("It takes training to see false examples too. If it does not, use `--examples true`.")
            if assumed.doubts:
                return Headline(f"UNDECIDED: {RESTS_ON_A_DOUBT}", "open", caveats)
        text = f"NO SHORTCUT on the combinations of concept values seen in training. A shortcut is {_SHORTCUT}."
        return Headline(text, "plain", caveats)
    if count.is_one is None:
        return Headline(f"UNDECIDED whether there is a shortcut, {_SHORTCUT}.", "open", [why])
    if count.value and count.lower.is_short:
        number = f"There {'is 1' if count.value == 2 else f'are {count.value - 1:,}'}."
    else:
        number = f"Together with the intended reading, they number {amount(count)}."
    if result.timed_out:
        why = f"More were asked for than are listed. {why}"
    return Headline(f"SHORTCUTS EXIST: each is {_SHORTCUT}. {number}", "fail", [why])


def _unconfirmed_text(check: LabelCheck | None, assumed: Assumptions) -> str:
    if check is None or not (others := (assumed.data_rows or 0) - check.agreeing_rows):
        return ""
    rows = plural(others, "row")
    return f"It takes the rules' label for {rows} whose own is wrong or missing. `fiberscope count` does without them."


def _list_title(result: ShortcutList) -> str:
    shown = len(result.shortcuts)
    if isinstance(result, ShortcutSample):
        how = "uniformly" if result.uniform else "NOT PROVABLY UNIFORM, since the shortcuts could not be counted"
        return f"{plural(shown, 'shortcut')} drawn with seed {result.seed}, {how}:"
    if shown + 1 == result.admissible_on_support.value:
        return "Every shortcut, simplest first:"
    return f"The simplest {plural(shown, 'shortcut')}:"


def check_outline(check: MapCheck) -> Outline:
    example: list[Block] = [_beyond_text(check)]
    if check.map.size:
        example.append(OnPage(lambda _: [figures.maps.map_figure("map", "The map", check.map)]))
    next_step = []
    if check.admissible and check.map.size:
        next_step.append("Training cannot rule it out. Run `fiberscope plan` for the cheapest way to do so.")
    return Outline(
        "Test of a map", check.task, _check_verdict(check), (), example, next_step, [model_text(check.heads)]
    )


def _check_verdict(check: MapCheck) -> Headline:
    tested = f"The reading that was tested: {check.map.name}. {_KINDS.get(check.map.kind, '')}"
    if check.refuted_by:
        if check.merged_with:
            one, other = (state_text(example.state) for example in (check.refuted_by, check.merged_with))
            reason = f"it reads {one} and {other} alike, and the model must tell them apart"
        else:
            reason = _refutation(check.refuted_by)
        return Headline(f"NOT ADMISSIBLE, so training rules it out: {reason}.", "plain", [tested])
    if not check.admissible:
        return Headline("UNDECIDED: it was neither refuted nor confirmed.", "open", [tested, str(check.stop or "")])
    fit = "stays within the tolerance" if check.wrong_share else "keeps every training label"
    tone: Tone = "fail" if check.map.size else "plain"
    return Headline(f"ADMISSIBLE: it {fit} and agrees with every annotation.", tone, [tested])


def _beyond_text(check: MapCheck) -> str:
    if check.wrong_share:
        return f"It changes the label on {percent(check.wrong_share)} of the data."
    if check.keeps_every_label:
        symmetry = ", which makes it a symmetry" if check.is_symmetry else ""
        return f"It keeps the label of every combination of concept values, seen in training or not{symmetry}."
    if check.admissible and check.wrong_label:
        return f"Outside the training data it gives wrong labels: {wrong_label_text(check.wrong_label)}."
    return ""


def _refutation(example: Example) -> str:
    where = f" (data row {example.row_in_file:,})" if example.row_in_file else ""
    if example.labels != example.labels_read:
        return f"{wrong_label_text(example)}{where}"
    return f"{state_text(example.state)}{where} is read as {state_text(example.read_as)}, against its annotation"

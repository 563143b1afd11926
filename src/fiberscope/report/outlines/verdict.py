"""The verdict of a count or an audit, with the caveats that limit it."""

from collections.abc import Sequence
from decimal import Decimal

from fiberscope.report.outline import Block, Headline, Tone
from fiberscope.report.outlines.assumed import conditions_text
from fiberscope.report.outlines.recorded import despite_text, disagreement_headlines
from fiberscope.report.outlines.shortcuts import wrong_label_text
from fiberscope.report.outlines.words import amount, fitting_text, percent, sentence, stop_text
from fiberscope.results.findings import Assumptions, CountResult, Margin
from fiberscope.results.numbers import Count, Product, power_of_ten_text
from fiberscope.util import allowances
from fiberscope.util.phrases import names_text, plural

RESTS_ON_A_DOUBT = "no wrong reading fits the task as it was read, but that rests on something that nobody stated."


def headlines(result: CountResult, findings: Sequence[Block]) -> list[Headline]:
    """What a reader must see first: disagreements, the verdict, the warnings. `findings` go under the verdict."""
    disagreements = disagreement_headlines(result.label_check)
    caveats: list[Block] = [stop_text(result.stops, allowances.COUNT) if _is_open(result) else ""]
    if result.identifiable_on_support:
        is_good_news = result.identifiable or result.assumptions.is_fully_supervised
        caveats.append(conditions_text(result.assumptions, "This" if is_good_news else "Even that"))
    caveats.append(despite_text(result.label_check))
    verdicts, conditions = [], []
    for premise, opposite, recount in other_verdicts(result):
        text, tone = _verdict(recount, f" {premise}")
        why = stop_text(recount.stops, allowances.COUNT) if _is_open(recount) else ""
        verdicts.append(Headline(text, "open" if tone == "pass" else tone, [*count_blocks(recount)[:1], why]))
        conditions.append(opposite)
    text, tone = _verdict(result, f" {' and '.join(conditions)}" if conditions else "")
    warnings = [*doubt_headlines(result.assumptions), *_constant_labels(result.assumptions), *_thin_margin(result)]
    if tone == "pass" and (disagreements or conditions):
        tone = "open"
    return [*disagreements, *verdicts, Headline(text, tone, [*caveats, *findings]), *warnings]


def doubt_headlines(assumed: Assumptions) -> list[Headline]:
    return [Headline(f"NOT STATED: {doubt}", "open") for doubt in assumed.doubts]


def rests_on_a_doubt(result: CountResult) -> bool:
    return bool(result.assumptions.doubts and result.admissible_on_support.is_one)


def other_verdicts(result: CountResult) -> list[tuple[str, str, CountResult]]:
    """The recounts whose verdict differs: when each applies, when the main verdict does instead, and the recount."""
    candidates = []
    if result.on_agreeing_rows is not None and result.label_check:
        rows = f"on the {plural(result.label_check.agreeing_rows, 'row')} whose recorded labels bear out the rules"
        candidates.append((rows, "if the other rows count too", result.on_agreeing_rows))
    if result.on_true_examples is not None:
        candidates.append(
            ("if training sees only true examples", "if it sees false ones too", result.on_true_examples),
        )
    return [candidate for candidate in candidates if _answers(candidate[2]) != _answers(result)]


def count_blocks(result: CountResult) -> list[Block]:
    """How many readings fit. The first block stands by itself."""
    every, seen = result.admissible, result.admissible_on_support
    blocks: list[Block] = [readings_text(seen, result.assumptions), _renaming_text(result)]
    if every != seen:
        blocks.append(f"Counting also what a model may do with inputs unlike any in training: {amount(every)}.")
    if not every.exact and not _is_open(result):
        blocks.append(f"These bounds are proven. {stop_text(result.stops, allowances.COUNT)}")
    if estimate := seen.estimate:
        bits = estimate.log2, estimate.lower_log2, estimate.upper_log2
        middle, low, high = (power_of_ten_text(Decimal(max(own, 0)) * Decimal(2).log10()) for own in bits)
        blocks.append(
            f"Estimate, not proven: {middle}, from {low} to {high} with {estimate.confidence:.0%} confidence."
        )
    return blocks


def readings_text(count: Count, assumed: Assumptions) -> str:
    return f"Ways of reading the concepts that {fitting_text(assumed.tolerance)}: {_readings(count)}."


def margin_text(margin: Margin, assumed: Assumptions) -> str:
    """Of a margin that has a map."""
    assert margin.share is not None
    unit = "rows" if assumed.data_rows else "combinations"
    return f"{Product.of(margin.wrong_rows or 1)} of {Product.of(margin.rows)} {unit} ({percent(margin.share)})"


def refutation_text(margin: Margin, assumed: Assumptions) -> str:
    if margin.example is None or assumed.label_layer != "fixed":
        return ""
    row = f" (data row {margin.example.row_in_file:,})" if margin.example.row_in_file else ""
    return f"What rules it out: {wrong_label_text(margin.example)}{row}."


def has_thin_margin(result: CountResult) -> bool:
    """A shortcut on fewer examples says more, and takes the warning's place."""
    if not result.identifiable_on_support or any(recount.witness for _, _, recount in other_verdicts(result)):
        return False
    return result.margin is not None and result.margin.is_thin


def _answers(result: CountResult) -> tuple[bool | None, bool | None]:
    return result.identifiable, result.identifiable_on_support


def _is_open(result: CountResult) -> bool:
    return None in _answers(result)


def _verdict(result: CountResult, when: str) -> tuple[str, Tone]:
    assumed = result.assumptions
    if result.identifiable:
        return f"IDENTIFIABLE{when}: a model that gets every label right has the intended concepts.", "pass"
    if result.identifiable_on_support is False:
        fit = "stay within the tolerance" if assumed.tolerance else "get every label right"
        return f"NOT IDENTIFIABLE{when}: a model can {fit} while its concepts mean the wrong thing.", "fail"
    if result.identifiable is None and rests_on_a_doubt(result):
        return f"UNDECIDED{when}: {RESTS_ON_A_DOUBT}", "open"
    if result.identifiable is None and not result.identifiable_on_support:
        return f"UNDECIDED{when}: no wrong reading that fits the labels was found, and none was ruled out.", "open"
    if not result.identifiable_on_support:
        return f"NOT IDENTIFIABLE beyond the data{when}, and UNDECIDED on the combinations seen in training.", "fail"
    if assumed.is_fully_supervised:
        seen = "the combinations of concept values that training sees"
        rest = "Nothing is promised for any other."
        return f"IDENTIFIABLE on the observed states{when}: every concept is annotated on {seen}. {rest}", "open"
    seen = "the combinations of concept values seen in training are read correctly"
    if result.identifiable is None:
        return f"UNDECIDED beyond the data{when}: {seen}, and the others may not be.", "open"
    return f"NOT IDENTIFIABLE beyond the data{when}: {seen}, but a model may read the others in any way.", "fail"


def _readings(count: Count) -> str:
    if count.is_one:
        return "1, the intended one"
    if count.value and count.lower.is_short:
        return f"{count}, the intended one and {plural(count.value - 1, 'shortcut')}"
    return f"{amount(count)}. One is the intended one, and any other is a shortcut"


def _renaming_text(result: CountResult) -> str:
    renamings, every = result.renamings, result.admissible_on_support
    if renamings is None or every.is_one:
        return ""
    if renamings == every:
        return "They only rename values: each concept keeps its information."
    rest = "any others"
    if every.value and renamings.value:
        rest = f"the other {Product.of(every.value - renamings.value)}"
    return f"Those that only rename values: {amount(renamings)}; {rest} lose or mix information."


def _constant_labels(assumed: Assumptions) -> list[Headline]:
    if len(assumed.constant_labels) > 1:
        names = names_text(assumed.constant_labels)
        return [Headline(f"CONSTANT LABELS: {names} never change with the concepts, so they teach nothing.", "open")]
    return [
        Headline(f"CONSTANT LABEL: {name} is {value} whatever the concepts are, so it teaches nothing.", "open")
        for name, value in assumed.constant_labels.items()
    ]


def _thin_margin(result: CountResult) -> list[Headline]:
    margin, assumed = result.margin, result.assumptions
    if not has_thin_margin(result) or margin is None or margin.map is None:
        return []
    text = (
        f"THIN MARGIN: a model with the wrong concepts can get the label wrong on only {margin_text(margin, assumed)}, "
        "which training may not notice."
    )
    return [Headline(text, "open", [f"{sentence(margin.map.name)}.", refutation_text(margin, assumed)])]

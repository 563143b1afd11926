"""A count or an audit in words."""

from decimal import Decimal

from fiberscope.report.text.concept_text import concept_lines
from fiberscope.report.text.conditions_text import freedom_lines, label_check_lines, margin_lines, renaming_lines
from fiberscope.report.text.fix_text import caveats, cost_text
from fiberscope.report.text.layout import amount, brief, paragraphs, wrapped
from fiberscope.report.text.shortcut_text import shortcut_lines
from fiberscope.results.audits import AuditResult
from fiberscope.results.findings import Assumptions, CountResult
from fiberscope.results.numbers import power_of_ten_text
from fiberscope.util.errors import printable
from fiberscope.util.phrases import names_text, plural

_HEADS = {
    "joint": "the model sees the whole input, so it can map any state to any state",
    "factorized": "each concept has a head of its own, which sees that concept alone",
    "shared": "each head sees one concept alone, and the members of an array share a head",
    "objects": "one head sees all the attributes of one object, and serves every object",
    "permuted": "each head sees one concept alone, and its output can land on any concept of the same size",
}
_CHECK_THE_HEADS = "check that your model really has these heads"


def audit_text(result: CountResult) -> str:
    partial = result.assumptions.support != "full"
    sections = [wrapped(result.task)]
    if isinstance(result, AuditResult) and result.label_check:
        sections.append(label_check_lines(result.label_check, result.heads))
    sections += [constant_label_lines(result.assumptions), verdict_lines(result) + assumption_lines(result.assumptions)]
    if isinstance(result, AuditResult):
        sections.append([f"Concepts{', on the observed states' * partial}", *concept_lines(result.concepts.values())])
        sections.append(freedom_lines(result.freedom, result) if result.freedom else [])
        shortcuts = [shortcut_lines(found, f"  {n}. ", partial) for n, found in enumerate(result.shortcuts, 1)]
        sections.append(["Shortcuts", *(line for lines in shortcuts for line in lines)] if shortcuts else [])
        sections += [margin_lines(result), _other_architectures(result), next_step_lines(result)]
    elif result.witness:
        sections.append(["A shortcut", *shortcut_lines(result.witness, "  ", partial)])
    return paragraphs(sections)


def constant_label_lines(assumed: Assumptions) -> list[str]:
    if len(assumed.constant_labels) > 1:
        names = names_text(assumed.constant_labels)
        return wrapped(f"CONSTANT LABELS: {names} each have one value on every state, so they teach nothing.")
    return [
        line
        for name, value in assumed.constant_labels.items()
        for line in wrapped(f"CONSTANT LABEL: {name} is {value} on every state, so it teaches nothing.")
    ]


def verdict_lines(result: CountResult) -> list[str]:
    every, on_support = result.admissible, result.admissible_on_support
    if result.identifiable:
        headline = "IDENTIFIABLE: a model that gets every label right has the intended concepts."
    elif result.identifiable_on_support is False and result.assumptions.tolerance:
        headline = "NOT IDENTIFIABLE: a model can stay within the tolerance while its concepts mean the wrong thing."
    elif result.identifiable_on_support is False:
        headline = "NOT IDENTIFIABLE: a model can get every label right while its concepts mean the wrong thing."
    elif result.identifiable is None:
        headline = "UNDECIDED: within the time limit no shortcut was found, and none was ruled out."
    elif result.identifiable_on_support:
        headline = "NOT IDENTIFIABLE beyond the data: observed states are read correctly, but the others are free."
    else:
        headline = "NOT IDENTIFIABLE beyond the data, and UNDECIDED on the observed states."
    shortcuts = (
        f", the identity and {plural(every.value - 1, 'shortcut')}" if every.lower.is_short and every.value else ""
    )
    counts = "1, the identity" if every.is_one else f"{amount(every)}{shortcuts}"
    lines = wrapped(headline) + wrapped(f"Admissible maps: {counts}.", "  ")
    if every != on_support:
        lines += wrapped(f"Counting only the cells that observed states touch: {amount(on_support)}.", "  ")
    lines += renaming_lines(result)
    if not (every.exact and on_support.exact):
        lines += wrapped("The count was out of reach within the time limit. These bounds are proven.", "  ")
    if estimate := on_support.estimate:
        bits = estimate.log2, estimate.lower_log2, estimate.upper_log2
        middle, low, high = (power_of_ten_text(Decimal(max(own, 0)) * Decimal(2).log10()) for own in bits)
        scope = "" if every == on_support else " on the observed states"
        lines += wrapped(
            f"Estimate{scope}, not proven: {middle}, from {low} to {high} with {estimate.confidence:.0%} confidence.",
            "  ",
        )
    return lines


def assumption_lines(assumed: Assumptions) -> list[str]:
    heads = f"{assumed.heads} heads: {_HEADS[assumed.heads]}" if isinstance(assumed.heads, str) else "the listed heads"
    if assumed.support == "full":
        support = f"All {assumed.states} states are observed"
    else:
        source = f" in {plural(assumed.data_rows, 'row')}" if assumed.data_rows else ""
        source += f" (not counting {assumed.rows_left_out:,} left out)" * bool(assumed.rows_left_out)
        support = f"Training sees {assumed.observed_states} of the {assumed.states} states{source}"
    labels = [f"for {names_text(assumed.supervised_concepts)} everywhere"] if assumed.supervised_concepts else []
    labels += [f"on {plural(assumed.annotated_states, 'state')}"] if assumed.annotated_states else []
    supervision = f"concept labels {' and '.join(labels)}" if labels else "no concept labels"
    model = " The model never reads two observed states as one." * assumed.one_to_one
    for name, seen in assumed.label_sets.items():
        model += f" A prediction must allow {'all' if seen == 'all' else 'one'} of the values that {name} can take."
    if assumed.tolerance:
        model += f" A map may change the label on up to {100 * assumed.tolerance:g}% of the data."
    if assumed.label_layer == "learned":
        model += " The label layer is learned and assumed unrestricted: it can be any function of the concepts."
    return wrapped(f"Assumes {heads}. {support}, with {supervision}.{model}", "  ")


def maps_on_support_text(result: CountResult) -> str:
    if result.identifiable_on_support:
        return "1 (identifiable)" if result.identifiable else "1 (identifiable on the observed states)"
    return brief(result.admissible_on_support)


def _other_architectures(result: AuditResult) -> list[str]:
    if not result.other_architectures:
        return []
    scope = "" if result.assumptions.support == "full" else " on the observed states"
    others = "; ".join(f"{name} {maps_on_support_text(other)}" for name, other in result.other_architectures.items())
    return wrapped(f"Admissible maps{scope} with other heads: {others}.")


def next_step_lines(result: AuditResult) -> list[str]:
    if result.identifiable:
        step = "keep it so, with --check in your build" if result.heads == "joint" else _CHECK_THE_HEADS
        return [f"Next: {step}."]
    if result.identifiable_on_support is None:
        return ["Next: raise --time-limit."]
    if result.identifiable_on_support:
        return wrapped("Next: trust the concepts only on what the data covers, or collect what was never observed.")
    if result.assumptions.tolerance:
        return wrapped("Next: annotate a row that these maps misread, or collect more of the states that expose them.")
    fix, by_labels = result.fix, result.fix_by_labels
    if fix and fix.possible:
        lines = wrapped(
            f"Cheapest fix{' found' * (not fix.optimal)}: {fix.summary} ({cost_text(fix)} without a new task)."
        )
        lines += [line for text in caveats(fix) for line in wrapped(text, "  ")]
    else:
        lines = wrapped(
            "No lever can fix this." if fix and fix.possible is False else "No fix was found in the time given to it."
        )
    lines += wrapped(f"With annotated states alone: {by_labels.summary}.", "  ") if by_labels else []
    return [*lines, printable(f"  Details: {result.plan_command}")]

"""The report of `uncertainty`."""

from fiberscope.report.outline import Block, Headline, Outline, Section, Table
from fiberscope.report.outlines.assumed import model_text
from fiberscope.report.outlines.diagnosis_findings import combination_text, first_lines
from fiberscope.results.diagnoses import StateAmbiguity, Uncertainty
from fiberscope.util.errors import listing
from fiberscope.util.phrases import plural, tuple_text

_MOST_LINES = 12
_MOST_READINGS = 6
_MOST_CONCEPTS = 3

_METHODS = {
    "exact": "The shares are exact.",
    "sampled": "The shares are ESTIMATED from {:,} such readings, drawn uniformly.",
    "sampled_unevenly": "The shares are ESTIMATED from {:,} such readings, NOT PROVABLY UNIFORM.",
    "out_of_reach": "",
}
_INDEPENDENCE = {
    True: "One distribution for each concept can express this doubt.",
    False: "One distribution for each concept cannot express this doubt: that takes a joint one, or an ensemble.",
    None: "Whether one distribution for each concept can express this doubt was not established.",
}


def uncertainty_outline(result: Uncertainty) -> Outline:
    in_doubt = [entry for entry in result.states if _is_in_doubt(entry)]
    next_step = (
        "To remove the doubt, annotate what `fiberscope plan` names." if in_doubt or result.overconfident else ""
    )
    if result.overconfident:
        next_step += " Until then, do not take the model's confidence for evidence; an ensemble of runs is more honest."
    lines = first_lines(list(map(_state_line, in_doubt[1:])), _MOST_LINES)
    return Outline(
        kind="Uncertainty",
        title=result.task,
        verdict=_verdict(result, len(in_doubt)),
        example=[f"{_state_line(entry)}." for entry in in_doubt[:1]],
        next_step=[next_step],
        assumptions=[
            model_text(result.heads),
            "Every reading of the concepts that gets all of training right is equally likely. "
            + _METHODS[result.method].format(result.samples),
        ],
        sections=[
            Section("Confidence against what the labels justify", _confidence(result)),
            Section("The other combinations in doubt", lines),
        ],
    )


def _is_in_doubt(entry: StateAmbiguity) -> bool:
    return any(len(shares) > 1 for shares in entry.marginals.values())


def _verdict(result: Uncertainty, in_doubt: int) -> Headline:
    stops = list(map(str, result.stops))
    if result.method == "out_of_reach":
        return Headline("OUT OF REACH: the doubt that the labels leave could not be worked out.", "open", stops)
    which = f"{'the' if result.all_states else 'the first'} {plural(len(result.states), 'combination')}"
    doubt = f"the labels leave the concepts open on {in_doubt:,} of {which} of concept values seen in training"
    details = [_INDEPENDENCE[result.independent] if in_doubt else "", *stops]
    if result.overconfident is not None:
        who = "the model" if result.runs == 1 else f"the ensemble of {result.runs}"
        surer = (
            f"{who} is surer than the labels justify on {result.overconfident_rows:,} of {plural(result.rows, 'row')}"
        )
        if result.overconfident:
            return Headline(f"OVERCONFIDENT: {surer}.", "fail", [f"In all, {doubt}.", *details])
        details.insert(0, f"For no true value is the confidence mostly too high: {surer}.")
    if in_doubt:
        return Headline(f"AMBIGUOUS: {doubt}.", "open", details)
    if result.identifiable_on_support or (result.all_states and result.method == "exact"):
        return Headline(
            "NO DOUBT: each combination of concept values seen in training has one reading.", "pass", details
        )
    return Headline(f"NO DOUBT FOUND on {which} of concept values seen in training.", "open", details)


def _state_line(entry: StateAmbiguity) -> str:
    subject = combination_text(entry.state, entry.labels)
    if entry.readings and len(entry.readings) <= _MOST_READINGS and len(entry.state) <= _MOST_READINGS:
        readings = ", ".join(f"{tuple_text(image)} {share:.0%}" for image, share in entry.readings)
        return f"{subject} may be read as {readings}"
    parts = []
    for name, shares in entry.marginals.items():
        if len(shares) > 1:
            values = listing((f"{value} ({share:.0%})" for value, share in shares), _MOST_READINGS)
            parts.append(f"{name} as {values}")
    return f"{subject} may be read with {'; '.join(first_lines(parts, _MOST_CONCEPTS))}"


def _confidence(result: Uncertainty) -> list[Block]:
    if not result.values:
        return []
    worst = sorted(result.values, key=lambda value: value.justified_confidence - value.confidence)[:_MOST_LINES]
    rows = [
        (f"{v.concept} = {v.value}", v.confidence, v.justified_confidence, v.entropy, v.justified_entropy)
        for v in worst
    ]
    blocks: list[Block] = [Table([("true value", "confidence", "justified", "entropy, bits", "justified"), *rows])]
    if len(result.values) > _MOST_LINES:
        blocks.append(f"and {len(result.values) - _MOST_LINES:,} more")
    blocks.append("Justified is what a model would show that weighs alike every reading that gets training right.")
    if result.entropy_auroc is not None:
        auroc = f"AUROC {result.entropy_auroc:.3f}, where 0.5 is chance"
        blocks.append(f"The model's entropy tells the values in doubt from the others with {auroc}.")
    return blocks

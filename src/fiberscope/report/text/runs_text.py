"""Comparisons of runs, sweeps, realignments and uncertainty, in words."""

from collections.abc import Sequence

from fiberscope.report.text.diagnosis_text import aligned, and_more, cell_text, headline, number_text
from fiberscope.report.text.layout import heads_text, paragraphs, wrapped
from fiberscope.report.text.shortcut_text import sentence
from fiberscope.results.diagnoses import Comparison, Diagnosis, RealignmentResult, StateAmbiguity, Sweep, Uncertainty
from fiberscope.util.errors import listing
from fiberscope.util.phrases import plural, state_text, tuple_text

_MOST_LINES = 12
_MOST_READINGS = 6

_METHODS = {
    "exact": "Exact.",
    "sampled": "ESTIMATED from {:,} maps drawn uniformly.",
    "sampled_unevenly": "ESTIMATED from {:,} maps, NOT PROVABLY UNIFORM.",
    "out_of_reach": "OUT OF REACH within the time limit.",
}
_INDEPENDENCE = {
    True: "One distribution for each concept can express this.",
    False: "INDEPENDENT OUTPUTS CANNOT EXPRESS THIS: that takes a joint distribution, or an ensemble.",
    None: "Whether one distribution for each concept can express this was not established.",
}


def comparison_text(result: Comparison) -> str:
    pairs = sorted(result.pairs, key=lambda pair: -pair.disputed_rows)[:_MOST_LINES]
    rows = [("{} and {}".format(*p.runs), p.label_agreement, p.concept_agreement, p.disputed_rows) for p in pairs]
    table = aligned([("runs", "same labels", "same concepts", "disputed rows"), *rows])
    table += and_more(len(result.pairs) - _MOST_LINES)
    return paragraphs([wrapped(result.task), verdict_lines(result), table, annotate_lines(result), run_lines(result)])


def verdict_lines(result: Comparison) -> list[str]:
    late = "Time ran out before every pair of runs was compared." * (not result.complete)
    return headline(result.verdict, result.reason) + wrapped(late, "  ")


def annotate_lines(result: Comparison) -> list[str]:
    lines = wrapped("Annotate these rows, and of any two runs in dispute at least one is ruled out")
    for entry in result.annotate[:_MOST_LINES]:
        readings = "; or ".join(list(dict.fromkeys(map(state_text, entry.readings)))[:_MOST_READINGS])
        lines += wrapped(f"row {entry.row:,}: read as {readings}", "  ")
    return lines + and_more(len(result.annotate) - _MOST_LINES) if result.annotate else []


def run_lines(result: Comparison) -> list[str]:
    annotated = [(number, own) for number, own in enumerate(result.diagnoses, 1) if own.annotated_rows]
    return [line for number, own in annotated for line in wrapped(f"Run {number}: {_summary(own)}")]


def sweep_text(result: Sweep) -> str:
    outcomes = listing(f"{number} {name.replace('_', ' ')}" for name, number in result.outcomes.items() if number)
    lines = []
    for run in result.runs:
        note = (
            "" if run.converged else f"NOT CONVERGED (label accuracy {run.training_label_accuracy:.3f} in training); "
        )
        found = "its outputs stopped being numbers" if run.diagnosis is None else _summary(run.diagnosis)
        lines += wrapped(f"seed {run.seed}: {note}{found}", "  ")
    title = wrapped(f"{plural(len(result.runs), 'run')} with {heads_text(result.heads)}: {outcomes}.")
    return paragraphs([wrapped(result.task), title + lines])


def _summary(diagnosis: Diagnosis) -> str:
    name = f": {diagnosis.map.name}" if diagnosis.map and diagnosis.map.size else ""
    return f"{diagnosis.verdict.replace('_', ' ')}, concept accuracy {number_text(diagnosis.concept_accuracy)}{name}"


def realignment_text(result: RealignmentResult) -> str:
    if result.correction:
        action = sentence(result.correction.name) if result.correction.size else "None is needed"
        lines = wrapped(f"IDENTIFIED, and it can be undone. Correction: {action}.")
    else:
        lines = wrapped("IDENTIFIED, but it cannot be undone in full." if result.identified else "NOT IDENTIFIED.")
    lines += wrapped("No one map of these heads describes the model; see `diagnose`." * (not result.is_one_map), "  ")
    lines += wrapped(f"Map{'' if result.identified else ', as far as known'}: {sentence(result.map.name)}.", "  ")
    premise = ", and that the model gets the observed labels right" * result.assumes_optimal
    rejected = f", of which {result.rejected_rows:,} disagree with the map" * bool(result.rejected_rows)
    lines += wrapped(f"Assumes {heads_text(result.heads)}{premise}.", "  ")
    lines += wrapped(f"From {plural(result.annotated_rows, 'annotated row')}{rejected}.", "  ")
    lines += wrapped("Time ran out before the rules could fill in further cells." * (not result.complete), "  ")
    lost = [
        f"{tuple_text(m.concepts)} = {listing(map(tuple_text, m.values))} are all read as {tuple_text(m.read_as)}"
        for m in result.lost
    ]
    return paragraphs(
        [
            wrapped(result.task),
            lines,
            _list("Lost for good, short of retraining", lost),
            _list("Open cells: annotate a row with one of them", list(map(cell_text, result.open_cells))),
        ]
    )


def uncertainty_text(result: Uncertainty) -> str:
    title = f"How observed states are read over the admissible maps, with {heads_text(result.heads)}."
    lines = wrapped(f"{title} {_METHODS[result.method].format(result.samples)}")
    if result.method != "out_of_reach":
        lines += wrapped(_INDEPENDENCE[result.independent], "  ")
    states = _list("States" if result.all_states else "The first states", list(map(_state_line, result.states)))
    return paragraphs([wrapped(result.task), lines, states, _confidence(result)])


def _state_line(entry: StateAmbiguity) -> str:
    if entry.readings and len(entry.readings) <= _MOST_READINGS:
        text = ", ".join(f"{tuple_text(image)} {share:.0%}" for image, share in entry.readings)
    else:
        open_concepts = ((name, own) for name, own in entry.marginals.items() if len(own) > 1)
        shares = ((name, listing((f"{v} {p:.0%}" for v, p in own), _MOST_READINGS)) for name, own in open_concepts)
        text = listing((f"{name} as ({own})" for name, own in shares), 3)
    return f"{state_text(entry.state)}: {text}"


def _confidence(result: Uncertainty) -> list[str]:
    if result.overconfident is None:
        return []
    who = "The model" if result.runs == 1 else f"The ensemble of {result.runs}"
    lines = wrapped(
        f"{'OVERCONFIDENT. ' * result.overconfident}{who} is surer than the labels justify "
        f"on {result.overconfident_rows:,} of {plural(result.rows, 'row')}."
    )
    if result.entropy_auroc is not None:
        lines += wrapped(
            f"Its entropy tells ambiguous from guaranteed values with AUROC {result.entropy_auroc:.3f}.", "  "
        )
    worst = sorted(result.values, key=lambda value: value.justified_confidence - value.confidence)[:_MOST_LINES]
    rows = [
        (f"{v.concept} = {v.value}", v.confidence, v.justified_confidence, v.entropy, v.justified_entropy)
        for v in worst
    ]
    table = aligned([("true value", "confidence", "justified", "entropy, bits", "justified"), *rows])
    return lines + table + and_more(len(result.values) - _MOST_LINES)


def _list(title: str, entries: Sequence[str]) -> list[str]:
    lines = [line for entry in entries[:_MOST_LINES] for line in wrapped(entry, "  ")]
    return [title, *lines, *and_more(len(entries) - _MOST_LINES)] if entries else []

"""The outlines of a diagnosis, and of a comparison of runs."""

from collections.abc import Mapping

from fiberscope.report.pages.maps import map_plot
from fiberscope.report.pages.outline import Outline, Section, Tone
from fiberscope.report.pictures.bars import Bar, bars
from fiberscope.report.pictures.canvas import PALE_GREY, Mark
from fiberscope.report.pictures.matrix import MOST_ROWS, matrix, shaded
from fiberscope.report.pictures.plot import Plot
from fiberscope.report.text import diagnosis_text, runs_text
from fiberscope.report.text.diagnosis_text import number_text, score_rows, worst_first
from fiberscope.results.diagnoses import Comparison, Diagnosis, Scores

_TONES: dict[str, Tone] = {"intended": "pass", "undetermined": "open"}
_MOST_SCORES = 12
_MOST_MATRICES = {"concept": 9, "label": 3}
_MOST_RUNS = 6


def diagnosis_outline(result: Diagnosis) -> Outline:
    evidence = diagnosis_text.evidence_lines(result) + diagnosis_text.wrong_label_lines(result)
    plots = _learned_map("map", "The map that the model applies", result)
    sections = [
        Section("What the model learned", evidence, plots),
        _score_section(result),
        _matrix_section("concept", result.concepts),
        _matrix_section("label", result.labels),
    ]
    verdict, next_step = diagnosis_text.verdict_lines(result), diagnosis_text.next_step_lines(result)
    return Outline("Diagnosis", sections, _TONES.get(result.verdict, "fail"), verdict, next_step)


def _learned_map(name: str, title: str, result: Diagnosis) -> dict[str, Plot]:
    if not (result.map and result.map.size):
        return {}
    is_whole = not result.cells_left_out and all(cell.status == "settled" and cell.observed for cell in result.cells)
    return {name: map_plot(title, result.map, is_whole)}


def _score_section(result: Diagnosis) -> Section:
    ranked = worst_first(result.concepts)
    accuracies = [(name, scores.accuracy) for name, scores in ranked]
    entries = [Bar(name, number_text(accuracy), accuracy) for name, accuracy in accuracies[:_MOST_SCORES]]
    if result.label_accuracy is not None:
        entries.insert(0, Bar("labels", number_text(result.label_accuracy), result.label_accuracy, stands_out=True))
    note = f"The worst {_MOST_SCORES} of {len(ranked):,} concepts are shown." * (len(ranked) > _MOST_SCORES)
    return Section(
        "Scores",
        [],
        {"accuracy": bars("Accuracy", "", entries, full=1, note=note)} if entries else {},
        score_rows(result, _MOST_SCORES),
        ["The accuracy of every concept", *(f"{name}: {number_text(own)}" for name, own in accuracies)] * bool(note),
    )


def _matrix_section(kind: str, scores: Mapping[str, Scores]) -> Section:
    drawn = [(name, own) for name, own in worst_first(scores) if own.confusion][: _MOST_MATRICES[kind]]
    lines = [f"The worst {len(drawn)} of the {len(scores):,} {kind}s, among those with at most 256 values."]
    plots = {f"{kind} {name}": _confusion_matrix(name, own) for name, own in drawn}
    return Section(f"Confusion matrices of the {kind}s", lines * (0 < len(drawn) < len(scores)), plots)


def _confusion_matrix(name: str, scores: Scores) -> Plot:
    counts, values = scores.confusion or (), scores.values or ()
    errors = sorted(
        (-n, true, read) for true, row in enumerate(counts) for read, n in enumerate(row) if n and true != read
    )
    in_use = [place for place, row in enumerate(counts) if any(row)]
    ranked = list(dict.fromkeys([*(place for _, *pair in errors for place in pair), *in_use]))
    kept = sorted(ranked[:MOST_ROWS])
    cells = [[_counted(counts[true][read], sum(counts[true])) for read in kept] for true in kept]
    note = f" {len(kept)} of {len(ranked)} values are shown, the most confused first." * (len(kept) < len(ranked))
    subtitle = f"Accuracy {number_text(scores.accuracy)} on {scores.rows:,} rows"
    names = ["no label" if values[place] is None else str(values[place]) for place in kept]
    return matrix(name, subtitle, names, cells, note=f"Darker is a larger share of the true value's rows.{note}")


def _counted(rows: int, total: int) -> Mark:
    text = str(rows) if rows < 10**4 else f"{rows / 10**3:.0f}k" if rows < 10**6 else f"{rows / 10**6:.1f}M"
    return shaded(text, rows / total) if rows else Mark()


def comparison_outline(result: Comparison) -> Outline:
    runs = range(1, min(len(result.diagnoses), MOST_ROWS) + 1)
    agreements = {
        "concepts": {pair.runs: pair.concept_agreement for pair in result.pairs},
        "labels": {pair.runs: pair.label_agreement for pair in result.pairs if pair.label_agreement is not None},
    }
    plots = {
        f"same {what}": matrix(
            f"Agreement on the {what}, in percent",
            f"The first {len(runs)} runs" * (len(runs) < len(result.diagnoses)),
            list(map(str, runs)),
            [[_agreement(shares.get((min(one, other), max(one, other)))) for other in runs] for one in runs],
            ("run", "run"),
        )
        for what, shares in agreements.items()
        if shares
    }
    maps: dict[str, Plot] = {}
    for number, own in enumerate(result.diagnoses[:_MOST_RUNS], 1):
        maps |= _learned_map(f"run {number}", f"Run {number}", own)
    sections = [
        Section("Do the runs agree?", ["Agreement certifies nothing, since runs can share a shortcut."], plots),
        Section("Each run", runs_text.run_lines(result), maps),
    ]
    next_step = runs_text.annotate_lines(result) or ["Next: diagnose each run alone, on rows with true concepts."]
    return Outline(
        "Comparison", sections, _TONES.get(result.verdict, "fail"), runs_text.verdict_lines(result), next_step
    )


def _agreement(share: float | None) -> Mark:
    """Rounded down, so that 100 means on every row."""
    return Mark("", PALE_GREY) if share is None else shaded(str(int(100 * share + 1e-9)), share)

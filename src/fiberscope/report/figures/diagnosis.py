"""The pictures of a diagnosis, and of a comparison of runs."""

from collections.abc import Mapping

from fiberscope.report.figures.maps import map_figure
from fiberscope.report.outline import Block, Figure, cell_text
from fiberscope.report.outlines.diagnosis_findings import faults_of, worst_first
from fiberscope.report.pictures.bars import Bar, bars
from fiberscope.report.pictures.canvas import PALE_GREY, Mark
from fiberscope.report.pictures.matrix import MOST_ROWS, matrix, places_to_show, shaded
from fiberscope.results.diagnoses import Comparison, Diagnosis, Scores

_MOST_BARS = 12
_MOST_MATRICES = {"concept": 9, "label": 3}
_MOST_RUNS = 6
_MOST_OUTPUTS = 24  # more would leave no room for their names


def map_figures(result: Diagnosis) -> list[Figure]:
    return _learned_map("map", "How the model reads the concepts", result) + _output_matrix(result)


def _learned_map(name: str, title: str, result: Diagnosis) -> list[Figure]:
    if not (result.map and result.map.size):
        return []
    is_whole = not result.cells_left_out and all(cell.status == "settled" and cell.observed for cell in result.cells)
    return [map_figure(name, title, result.map, is_whole)]


def _output_matrix(result: Diagnosis) -> list[Figure]:
    """Outputs at fault come first, each with the concept that it follows."""
    if result.output_matrix is None:
        return []
    names, shares = result.output_matrix.concepts, result.output_matrix.shares
    faults = [own for name, scores in faults_of(result.concepts) for own in (name, scores.follows) if own]
    ranked = dict.fromkeys([*faults, *(name for name, _ in worst_first(result.concepts))])
    kept = sorted(map(names.index, list(ranked)[:_MOST_OUTPUTS]))
    cells = [[shaded(f"{100 * shares[output][true]:.0f}", shares[output][true]) for true in kept] for output in kept]
    note = "Darker: the output tells more about that true concept. A sound model is darkest on the diagonal."
    if len(kept) < len(names):
        note += f" {len(kept)} of {len(names):,} concepts are shown, the worst first."
    subtitle = "Mutual information, in percent of the concept's entropy"
    plot = matrix(
        "Outputs by concepts", subtitle, [names[place] for place in kept], cells, ("output", "true concept"), note=note
    )
    return [Figure("outputs by concepts", plot)]


def score_figures(result: Diagnosis) -> list[Figure]:
    ranked = worst_first(result.concepts)
    entries = [Bar(name, cell_text(scores.accuracy), scores.accuracy) for name, scores in ranked[:_MOST_BARS]]
    if result.label_accuracy is not None:
        entries.insert(0, Bar("labels", cell_text(result.label_accuracy), result.label_accuracy, stands_out=True))
    note = f"The worst {_MOST_BARS} of {len(ranked):,} concepts are shown." if len(ranked) > _MOST_BARS else ""
    by_f1 = [Bar(name, cell_text(scores.macro_f1), scores.macro_f1) for name, scores in ranked[:_MOST_BARS]]
    return [
        Figure("macro F1", bars("Macro F1", "", by_f1, full=1, note=note)),
        Figure("accuracy", bars("Accuracy", "", entries, full=1, note=note)),
    ]


def intervention_figures(result: Diagnosis) -> list[Figure]:
    steps = [
        Bar(f"{s.corrected} corrected", cell_text(s.label_accuracy), s.label_accuracy) for s in result.interventions
    ]
    return [Figure("interventions", bars("Label accuracy under interventions", "", steps, full=1))]


def confusion_figures(result: Diagnosis) -> list[Block]:
    return [*_matrices("concept", result.concepts), *_matrices("label", result.labels)]


def _matrices(kind: str, scores: Mapping[str, Scores]) -> list[Block]:
    drawn = [(name, own) for name, own in worst_first(scores) if own.confusion][: _MOST_MATRICES[kind]]
    note = f"The worst {len(drawn)} of the {len(scores):,} {kind}s, among those with at most 256 values."
    return [note if 0 < len(drawn) < len(scores) else "", *(_confusion_matrix(kind, *entry) for entry in drawn)]


def _confusion_matrix(kind: str, name: str, scores: Scores) -> Figure:
    counts, values = scores.confusion or (), scores.values or ()
    errors = sorted(
        (-n, true, read) for true, row in enumerate(counts) for read, n in enumerate(row) if n and true != read
    )
    in_use = {place for place, row in enumerate(counts) if any(row)}
    kept = places_to_show(((true, read) for _, true, read in errors), sorted(in_use))
    cells = [[_counted(counts[true][read], sum(counts[true])) for read in kept] for true in kept]
    note, present = "Darker is a larger share of the true value's rows.", len(in_use | {read for *_, read in errors})
    if len(kept) < present:
        note += f" {len(kept)} of {present} values are shown, the most confused first."
    subtitle = f"Accuracy {cell_text(scores.accuracy)} on {scores.rows:,} rows"
    names = ["no label" if values[place] is None else str(values[place]) for place in kept]
    return Figure(f"{kind} {name}", matrix(name, subtitle, names, cells, note=note))


def _counted(rows: int, total: int) -> Mark:
    if not rows:
        return Mark()
    if rows < 10**4:
        return shaded(str(rows), rows / total)
    return shaded(f"{rows / 10**3:.0f}k" if rows < 10**6 else f"{rows / 10**6:.1f}M", rows / total)


def agreement_figures(result: Comparison) -> list[Figure]:
    names = result.names[:MOST_ROWS]
    runs, subtitle = range(1, len(names) + 1), f"The first {len(names)} runs" if len(names) < len(result.names) else ""
    agreements = {
        "concepts": {pair.runs: pair.concept_agreement for pair in result.pairs},
        "labels": {pair.runs: pair.label_agreement for pair in result.pairs if pair.label_agreement is not None},
    }
    figures = []
    for what, shares in agreements.items():
        if shares:
            cells = [[_agreement(shares.get((min(one, other), max(one, other)))) for other in runs] for one in runs]
            plot = matrix(f"Agreement on the {what}, in percent", subtitle, names, cells, ("run", "run"))
            figures.append(Figure(f"same {what}", plot))
    return figures


def run_figures(result: Comparison) -> list[Figure]:
    runs = enumerate(zip(result.names[:_MOST_RUNS], result.diagnoses, strict=False), 1)
    return [figure for number, (name, own) in runs for figure in _learned_map(f"run {number}", name, own)]


def _agreement(share: float | None) -> Mark:
    """Rounded down, so that 100 means on every row."""
    return Mark("", PALE_GREY) if share is None else shaded(str(int(100 * share + 1e-9)), share)

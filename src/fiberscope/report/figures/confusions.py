"""Heat maps of what a model with perfect labels can confuse. Concepts with the same finding share one."""

from collections.abc import Iterable, Sequence

from fiberscope.report.outline import Block, Figure
from fiberscope.report.pictures.canvas import BLUE, INK, MUTED, PALE_BLUE, PALE_GREY, PAPER, RUST, Mark
from fiberscope.report.pictures.matrix import matrix, places_to_show
from fiberscope.report.pictures.plot import Plot
from fiberscope.results.audits import ConceptFinding, ValueFinding
from fiberscope.util.phrases import names_text

_MOST_MAPS = 12

_GUARANTEED = Mark("=", BLUE, PAPER)
_CORRECT = Mark("•", PALE_BLUE, INK)
_CONFUSED = Mark("\N{MULTIPLICATION SIGN}", RUST, PAPER)
_OPEN = Mark("?", "#fbeeb8", INK)
_UNOBSERVED = Mark("\N{EN DASH}", PALE_GREY, MUTED)
_RULED_OUT = Mark()
_MEANINGS = {
    _CONFUSED: "can be confused",
    _GUARANTEED: "always read correctly",
    _CORRECT: "can be right",
    _OPEN: "not ruled out",
    _UNOBSERVED: "never seen in training",
    _RULED_OUT: "ruled out",
}


def confusion_figures(findings: Iterable[ConceptFinding]) -> list[Block]:
    """Those with a confusion come first, so that none is crowded out by what is safe."""
    findings = list(findings)
    alike: dict[object, list[ConceptFinding]] = {}
    for finding in findings:
        alike.setdefault((finding.values, finding.complete), []).append(finding)
    groups = sorted(alike.values(), key=lambda group: (not _has_confusion(group[0]), group[0].guaranteed, -len(group)))
    blocks: list[Block] = [Figure(f"confusions {group[0].name}", _value_map(group)) for group in groups[:_MOST_MAPS]]
    if any(finding.reported_as for finding in findings):
        blocks.insert(0, Figure("places", _place_map(findings)))
    if len(groups) > _MOST_MAPS:
        blocks.append(f"The pictures show {_MOST_MAPS} of {len(groups):,} different findings, confusions first.")
    return blocks


def _has_confusion(finding: ConceptFinding) -> bool:
    return any(len(value.read_as) > 1 for value in finding.values)


def _value_map(group: Sequence[ConceptFinding]) -> Plot:
    finding = group[0]
    place_of = {value.value: place for place, value in enumerate(finding.values)}
    pairs = ((place_of[true.value], place_of[read]) for true in finding.values for read in true.read_as)
    by_doubt = sorted(place_of.values(), key=lambda place: finding.values[place].status != "undecided")
    shown = [finding.values[place] for place in places_to_show(pairs, by_doubt)]
    subtitle = "On the examples that training sees"
    if len(group) > 1:
        subtitle += f", for each of these {len(group):,} concepts"
    if any(member.reported_as for member in group):
        subtitle += ", apart from trading places"
    return _heat_map(
        names_text((member.name for member in group), 3),
        subtitle,
        [str(value.value) for value in shown],
        [[_mark(true, other, finding.complete) for other in shown] for true in shown],
        _left_out(len(shown), len(finding.values), "values"),
    )


def _mark(true: ValueFinding, other: ValueFinding, is_complete: bool) -> Mark:
    if true.status == "unobserved":
        return _UNOBSERVED
    if true.status == "guaranteed":
        return _GUARANTEED if true is other else _RULED_OUT
    if other.value in true.read_as:
        return _CORRECT if true is other else _CONFUSED
    return _RULED_OUT if is_complete and true.status == "confusable" else _OPEN


def _place_map(findings: Sequence[ConceptFinding]) -> Plot:
    """Concepts that can trade places stand together, so they show as a block."""
    order = {finding.name: place for place, finding in enumerate(findings)}
    targets = {name for finding in findings for name in finding.reported_as}
    involved = [finding for finding in findings if finding.reported_as or finding.name in targets]
    involved.sort(key=lambda finding: min(order[name] for name in (finding.name, *finding.reported_as)))
    place_of = {finding.name: place for place, finding in enumerate(involved)}
    pairs = ((place_of[true.name], place_of[name]) for true in involved for name in true.reported_as)
    shown = [involved[place] for place in places_to_show(pairs, place_of.values())]

    def mark(true: ConceptFinding, other: ConceptFinding) -> Mark:
        if true is other:
            return _CORRECT
        if other.name in true.reported_as:
            return _CONFUSED
        return _RULED_OUT if true.complete else _OPEN

    return _heat_map(
        "Concepts that can be reported in another's place",
        "",
        [finding.name for finding in shown],
        [[mark(true, other) for other in shown] for true in shown],
        _left_out(len(shown), len(involved), "such concepts"),
    )


def _left_out(shown: int, total: int, things: str) -> str:
    return f"{shown} of the {total:,} {things} are shown, confused ones first." if shown < total else ""


def _heat_map(title: str, subtitle: str, names: list[str], cells: list[list[Mark]], note: str) -> Plot:
    used = {mark for row in cells for mark in row}
    return matrix(title, subtitle, names, cells, legend=[e for e in _MEANINGS.items() if e[0] in used], note=note)

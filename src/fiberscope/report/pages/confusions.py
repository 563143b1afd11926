"""Heat maps of what admissible maps can confuse. Concepts with the same finding share one."""

from collections.abc import Sequence

from fiberscope.report.pages.outline import Section
from fiberscope.report.pictures.canvas import BLUE, INK, MUTED, PALE_BLUE, PALE_GREY, PAPER, RUST, Mark
from fiberscope.report.pictures.matrix import MOST_ROWS, matrix
from fiberscope.report.pictures.plot import Plot
from fiberscope.report.text.concept_text import concept_lines
from fiberscope.results.audits import AuditResult, ConceptFinding, ValueFinding
from fiberscope.util.phrases import names_text, plural

_MOST_MAPS = 12
_MOST_LINES = 12

_GUARANTEED = Mark("=", BLUE, PAPER)
_CORRECT = Mark("•", PALE_BLUE, INK)
_CONFUSED = Mark("\N{MULTIPLICATION SIGN}", RUST, PAPER)
_OPEN = Mark("?", "#fbeeb8", INK)
_UNOBSERVED = Mark("\N{EN DASH}", PALE_GREY, MUTED)
_RULED_OUT = Mark()
_MEANINGS = {
    _CONFUSED: "can be confused",
    _GUARANTEED: "guaranteed",
    _CORRECT: "can be right",
    _OPEN: "not ruled out in time",
    _UNOBSERVED: "never observed",
    _RULED_OUT: "ruled out",
}


def confusion_section(result: AuditResult) -> Section:
    findings = list(result.concepts.values())
    alike: dict[object, list[ConceptFinding]] = {}
    for finding in findings:
        alike.setdefault((finding.values, finding.complete), []).append(finding)
    groups = sorted(alike.values(), key=lambda group: (group[0].guaranteed, -len(group)))
    plots = {f"confusions {group[0].name}": _value_map(group) for group in groups[:_MOST_MAPS]}
    if movable := [finding for finding in findings if finding.reported_as]:
        plots["places"] = _place_map(movable)
    safe = sum(finding.guaranteed for finding in findings)
    lines = [f"Guaranteed in every value, on the observed states: {safe:,} of {plural(len(findings), 'concept')}."]
    if len(groups) > _MOST_MAPS:
        lines.append(f"The pictures show the commonest {_MOST_MAPS} of {len(groups):,} different findings.")
    # A line for many concepts does not name them all, so the fold does.
    each = [line for finding in findings for line in concept_lines([finding])] if len(findings) > _MOST_LINES else []
    folded = [f"All {len(findings):,} concepts", *each] if each else []
    return Section("Which values can be confused", lines + concept_lines(findings), plots, folded=folded)


def _value_map(group: Sequence[ConceptFinding]) -> Plot:
    finding = group[0]
    by_risk = sorted(enumerate(finding.values), key=lambda item: item[1].status not in ("confusable", "undecided"))
    shown = [value for _, value in sorted(by_risk[:MOST_ROWS], key=lambda item: item[0])]
    cells = [[_mark(true, other, finding.complete) for other in shown] for true in shown]
    each = f", for each of these {len(group):,} concepts" * (len(group) > 1)
    apart = ", apart from trading places" * any(member.reported_as for member in group)
    return _heat_map(
        names_text((member.name for member in group), 3),
        f"On the observed states{each}{apart}",
        [str(value.value) for value in shown],
        cells,
        f"{len(shown)} of the {len(finding.values):,} values are shown." * (len(shown) < len(finding.values)),
    )


def _mark(true: ValueFinding, other: ValueFinding, is_complete: bool) -> Mark:
    if true.status == "unobserved":
        return _UNOBSERVED
    if true.status == "guaranteed":
        return _GUARANTEED if true is other else _RULED_OUT
    if other.value in true.read_as:
        return _CORRECT if true is other else _CONFUSED
    return _RULED_OUT if is_complete and true.status == "confusable" else _OPEN


def _place_map(movable: Sequence[ConceptFinding]) -> Plot:
    """Concepts that can trade places stand together, so they show as a block."""
    order = {finding.name: place for place, finding in enumerate(movable)}
    shown = sorted(movable, key=lambda f: min(order.get(name, len(order)) for name in (f.name, *f.reported_as)))
    shown = shown[:MOST_ROWS]

    def mark(true: ConceptFinding, other: ConceptFinding) -> Mark:
        if true is other:
            return _CORRECT
        return _CONFUSED if other.name in true.reported_as else _RULED_OUT if true.complete else _OPEN

    return _heat_map(
        "Concepts that can be reported in another's place",
        "",
        [finding.name for finding in shown],
        [[mark(true, other) for other in shown] for true in shown],
        f"{len(shown)} of {len(movable):,} such concepts are shown." * (len(shown) < len(movable)),
    )


def _heat_map(title: str, subtitle: str, names: list[str], cells: list[list[Mark]], note: str) -> Plot:
    used = {mark for row in cells for mark in row}
    return matrix(title, subtitle, names, cells, legend=[e for e in _MEANINGS.items() if e[0] in used], note=note)

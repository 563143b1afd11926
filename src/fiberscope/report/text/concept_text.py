"""The per-concept part of an audit. Concepts with the same finding share a line."""

from collections.abc import Iterable

from fiberscope.report.text.layout import wrapped
from fiberscope.results.audits import ConceptFinding
from fiberscope.task.maps.map import Shown
from fiberscope.util.phrases import names_text, plural, values_text

_MOST_LINES = 12
_MOST_CLAUSES = 6


def concept_lines(findings: Iterable[ConceptFinding], most: int = _MOST_LINES) -> list[str]:
    groups: dict[tuple[bool, frozenset[str], str], list[ConceptFinding]] = {}
    for finding in findings:
        partners = frozenset([finding.name, *finding.reported_as] if finding.reported_as else [])
        groups.setdefault((finding.guaranteed, partners, _values_clause(finding)), []).append(finding)
    # What is safe comes last, and of the rest the commonest findings first.
    ordered = sorted(groups.items(), key=lambda group: (group[0][0], -len(group[1]) * (len(groups) > most)))
    lines = []
    for (_, partners, clause), members in ordered[:most]:
        names = [member.name for member in members]
        clauses = [clause] if clause else []
        if partners == set(names):
            clauses.insert(0, "can trade places")
        elif partners:
            others = dict.fromkeys(name for member in members for name in member.reported_as)
            clauses.insert(0, f"can be reported as {names_text(others)}")
        lines += wrapped(
            f"{names_text(names, 24 if len(''.join(names)) < 400 else 5)}: {'; '.join(clauses)}", "  ", "    "
        )
    if left_out := [member for _, members in ordered[most:] for member in members]:
        safe = f"{sum(member.guaranteed for member in left_out) or 'none'} of them guaranteed"
        lines += wrapped(f"... and {plural(len(left_out), 'more concept')}, {safe}; --html and --json list all", "  ")
    return lines


def _values_clause(finding: ConceptFinding) -> str:
    def having(status: str) -> list[Shown]:
        return [value.value for value in finding.values if value.status == status]

    confusions: dict[tuple[Shown, ...], list[Shown]] = {}
    for value in finding.values:
        if len(value.read_as) > 1:
            confusions.setdefault(value.read_as, []).append(value.value)
    clauses = ["no label uses it"] if finding.unused else []
    phrases = [_confusion(true, read_as, len(finding.values)) for read_as, true in confusions.items()]
    clauses += phrases[:_MOST_CLAUSES] + ["..."] * (len(phrases) > _MOST_CLAUSES)
    for status, words in (("guaranteed", "guaranteed"), ("undecided", "undecided"), ("unobserved", "never observed")):
        if values := having(status):
            clauses.append(words if len(values) == len(finding.values) else f"{words}: {values_text(values)}")
    is_saturated = all(len(read_as) == len(finding.values) for read_as in confusions) and not finding.reported_as
    if not finding.complete and not having("undecided") and not is_saturated:
        clauses.append("there may be more")
    return "; ".join(clauses)


def _confusion(true: list[Shown], read_as: tuple[Shown, ...], size: int) -> str:
    if len(true) == size > 2:
        return "any value can be read as any other"
    if tuple(true) == read_as:
        return f"{values_text(true)} can be read as each other"
    if len(read_as) == size > 2:
        return f"{values_text(true)} can be read as any value"
    others = [value for value in read_as if len(true) > 1 or value != true[0]]
    return f"{values_text(true)} can be read as {values_text(others)}"

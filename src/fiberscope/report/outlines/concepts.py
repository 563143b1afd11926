"""What can happen to each concept, in words. Concepts with the same finding share a line."""

from collections.abc import Iterable, Iterator, Sequence

from fiberscope.report.outline import Block, Folded
from fiberscope.report.outlines.words import percent
from fiberscope.results.audits import AuditResult, ConceptFinding, Freedom
from fiberscope.task.maps.map import Shown
from fiberscope.util.phrases import names_text, plural, values_text

_MOST_LINES = 12
_MOST_CLAUSES = 6
_MOST_GROUPS = 6
_MOST_NAMES, _LONGEST_NAMES = 24, 400  # in a line, and their letters
_LONGEST_SUBJECT = 80  # letters of a list of all the concepts
_STATUS_WORDS = {
    "guaranteed": "always read correctly",
    "undecided": "undecided",
    "unobserved": "never seen in training",
}


def concept_blocks(findings: Iterable[ConceptFinding]) -> list[Block]:
    """What is safe comes last. Where not all fit, the commonest findings come first."""
    alike: dict[tuple[frozenset[str], str], list[ConceptFinding]] = {}
    for finding in findings:
        partners = frozenset([finding.name, *finding.reported_as] if finding.reported_as else [])
        alike.setdefault((partners, _values_text(finding)), []).append(finding)
    groups = list(alike.values())
    if len(groups) == 1 and len(groups[0]) > 1 and len(names_text(_names(groups[0]))) > _LONGEST_SUBJECT:
        return [f"Each of the {len(groups[0]):,} concepts: {_finding_text(groups[0])}"]
    if len(groups) > _MOST_LINES:
        groups.sort(key=len, reverse=True)
    groups.sort(key=lambda group: group[0].guaranteed)
    blocks: list[Block] = list(map(_line, groups[:_MOST_LINES]))
    if left_out := [member for group in groups[_MOST_LINES:] for member in group]:
        safe = f"{sum(member.guaranteed for member in left_out) or 'none'} of them always read correctly"
        blocks.append(f"... and {plural(len(left_out), 'more concept')}, {safe}; `--html` and `--json` list all")
        blocks.append(Folded("The other concepts", list(map(_line, groups[_MOST_LINES:]))))
    return blocks


def table_findings(freedom: Freedom, result: AuditResult) -> Iterator[str]:
    """What the owner of a table of concepts and labels can act on, whatever the model."""
    every = list(result.concepts)
    for group in freedom.identical[:_MOST_GROUPS]:
        yield f"Identical in all the data, so that no annotation can tell them apart: {names_text(group)}."
    if len(freedom.identical) > _MOST_GROUPS:
        yield f"Further groups of identical concepts, which `--json` lists: {len(freedom.identical) - _MOST_GROUPS}."
    if freedom.never_vary:
        yield f"The same value in all the data, so that a model cannot learn them: {names_text(freedom.never_vary)}."
    if spare := [name for name in every if name not in freedom.needed]:
        yield f"Not needed for the labels, so that any one of them could be dropped: {_some(spare, every)}."
    chosen, fewest = freedom.separating.concepts, freedom.separating.lower_bound
    if 0 < len(chosen) < len(every):
        proof = "no fewer can" if fewest == len(chosen) else f"at least {fewest} are needed"
        yield f"{len(chosen)} of the {len(every)} concepts tell all labels apart ({proof}): {names_text(chosen, 30)}."
    if (check := result.label_check) and check.best_accuracy is not None:
        yield f"The best label accuracy that the concepts allow on this data: {percent(check.best_accuracy)}."


def freedom_blocks(freedom: Freedom, result: AuditResult) -> list[Block]:
    every = list(result.concepts)
    renamed = "negated" if all(len(finding.values) <= 2 for finding in result.concepts.values()) else "renamed"
    blocks: list[Block] = []
    if freedom.can_be_constant:
        names = _some(freedom.can_be_constant, every)
        blocks.append(f"Can be constant, one at a time, provided that all the others are read correctly: {names}.")
    if freedom.can_be_renamed:
        blocks.append(f"Can be {renamed}, with the layer undoing it: {_some(freedom.can_be_renamed, every)}.")
    if freedom.can_be_swapped:
        groups = "; ".join(_some(group, every) for group in freedom.can_be_swapped[:_MOST_GROUPS])
        blocks.append(f"Can be swapped with each other, with the layer undoing it: {groups}.")
    return blocks


def _some(names: Sequence[str], every: Sequence[str]) -> str:
    """The shorter of two lists: those that are meant, or those that are not."""
    others = [name for name in every if name not in set(names)]
    if not others:
        return f"all {len(every)}"
    return f"all but {names_text(others)}" if 4 * len(others) < len(names) else names_text(names)


def _names(group: list[ConceptFinding]) -> list[str]:
    return [member.name for member in group]


def _line(group: list[ConceptFinding]) -> str:
    names = _names(group)
    most = _MOST_NAMES if len("".join(names)) < _LONGEST_NAMES else 4
    return f"{names_text(names, most)}: {_finding_text(group)}"


def _finding_text(group: list[ConceptFinding]) -> str:
    names = _names(group)
    places = list(dict.fromkeys(name for member in group for name in member.reported_as))
    clauses = []
    if places:
        clauses.append("can trade places" if set(places) == set(names) else f"can be reported as {names_text(places)}")
    if values := _values_text(group[0]):
        clauses.append(values)
    return "; ".join(clauses)


def _values_text(finding: ConceptFinding) -> str:
    size = len(finding.values)
    confusions: dict[tuple[Shown, ...], list[Shown]] = {}
    for value in finding.values:
        if len(value.read_as) > 1:
            confusions.setdefault(value.read_as, []).append(value.value)
    clauses = ["no label uses it"] if finding.unused else []
    clauses += [_confusion(true, read_as, size) for read_as, true in list(confusions.items())[:_MOST_CLAUSES]]
    if len(confusions) > _MOST_CLAUSES:
        clauses.append("...")
    for status, words in _STATUS_WORDS.items():
        if values := [value.value for value in finding.values if value.status == status]:
            clauses.append(words if len(values) == size else f"{words}: {values_text(values)}")
    is_saturated = all(len(read_as) == size for read_as in confusions) and not finding.reported_as
    says_undecided = any(value.status == "undecided" for value in finding.values)
    if not (finding.complete or says_undecided or is_saturated):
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
    return f"{values_text(true)} can be read as {'any of ' if len(others) > 1 else ''}{values_text(others)}"

"""What can happen to each concept and value, in the user's names."""

from fiberscope.analysis.auditing.assumptions import reported_names
from fiberscope.engines.analysis import Analysis
from fiberscope.engines.engine import Confusion
from fiberscope.results.audits import ConceptFinding, ValueFinding
from fiberscope.task.maps.map import Shown
from fiberscope.task.values import shown
from fiberscope.util.arrays import bits_of


def concept_findings(analysis: Analysis) -> dict[str, ConceptFinding]:
    concepts = analysis.task.concepts
    confusions = analysis.engine.confusions if analysis.engine else [Confusion() for _ in concepts]
    members_by_name: dict[str, list[int]] = {}
    names = reported_names(concepts)
    for member in concepts.predicted:
        members_by_name.setdefault(names[member], []).append(member)
    findings = {}
    for name, members in members_by_name.items():
        confusion = _merged([confusions[member] for member in members])
        values = [shown(value) for value in concepts[members[0]].real_values]
        readings = {bits: _values_in(bits, values) for bits in set(confusion.readings.values())}
        findings[name] = ConceptFinding(
            name=name,
            values=tuple(_finding(confusion, place, value, readings) for place, value in enumerate(values)),
            unused=analysis.used_concepts.isdisjoint(members),
            reported_as=tuple(concepts.names[place] for place in sorted(confusion.places)),
            complete=confusion.complete,
        )
    return findings


def _merged(confusions: list[Confusion]) -> Confusion:
    if len(confusions) == 1:
        return confusions[0]
    merged = Confusion(
        values_known=all(own.values_known for own in confusions), complete=all(own.complete for own in confusions)
    )
    for own in confusions:
        for value, bits in own.readings.items():
            merged.add(value, bits)
    return merged


def _values_in(bits: int, values: list[Shown]) -> tuple[Shown, ...]:
    """Padding, which comes after the values, is left out."""
    return tuple(values[place] for place in bits_of(bits) if place < len(values))


def _finding(confusion: Confusion, value: int, name: Shown, readings: dict[int, tuple[Shown, ...]]) -> ValueFinding:
    if value not in confusion.readings:
        return ValueFinding(name, "unobserved" if confusion.values_known else "undecided", ())
    read_as = readings[confusion.readings[value]]
    if len(read_as) > 1 or confusion.places:
        return ValueFinding(name, "confusable", read_as)
    return ValueFinding(name, "guaranteed" if confusion.complete else "undecided", read_as)

"""What can happen to each concept and value, in the user's names."""

from fiberscope.engines.analysis import Analysis
from fiberscope.engines.engine import Confusion
from fiberscope.results.audits import ConceptFinding, ValueFinding
from fiberscope.task.maps.map import Shown
from fiberscope.task.values import shown
from fiberscope.util.arrays import bits_of


def concept_findings(analysis: Analysis) -> dict[str, ConceptFinding]:
    concepts = analysis.task.concepts
    confusions = analysis.engine.confusions if analysis.engine else [Confusion() for _ in concepts]
    findings = {}
    for number, (concept, confusion) in enumerate(zip(concepts, confusions, strict=True)):
        names = [shown(value) for value in concept.values]
        readings = {bits: tuple(names[value] for value in bits_of(bits)) for bits in set(confusion.readings.values())}
        findings[concept.name] = ConceptFinding(
            name=concept.name,
            values=tuple(_finding(confusion, value, name, readings) for value, name in enumerate(names)),
            unused=number not in analysis.used_concepts,
            reported_as=tuple(concepts.names[place] for place in sorted(confusion.places)),
            complete=confusion.complete,
        )
    return findings


def _finding(confusion: Confusion, value: int, name: Shown, readings: dict[int, tuple[Shown, ...]]) -> ValueFinding:
    if value not in confusion.readings:
        return ValueFinding(name, "unobserved" if confusion.values_known else "undecided", ())
    read_as = readings[confusion.readings[value]]
    if len(read_as) > 1 or confusion.places:
        return ValueFinding(name, "confusable", read_as)
    return ValueFinding(name, "guaranteed" if confusion.complete else "undecided", read_as)

"""The report of `group`."""

from typing import Any

from fiberscope.report import figures
from fiberscope.report.outline import Block, Headline, OnPage, Outline, Section
from fiberscope.report.outlines.assumed import model_text
from fiberscope.report.outlines.shortcuts import wrong_label_text
from fiberscope.report.outlines.words import amount, heads_text, sentence
from fiberscope.results.display import Background
from fiberscope.results.numbers import Count, Product
from fiberscope.results.symmetries import Causes, Fiber, GroupResult, Orbit
from fiberscope.util.errors import listing
from fiberscope.util.phrases import label_text, names_text, plural, tuple_text, values_text

_MOST_LINES = 8
_LONGEST_STRUCTURE = 150
_WIDEST_STATE_LISTED = 4
_SYMMETRY = "A symmetry renames or rearranges the concepts in a way that can be undone, and that changes no label."
_NO_VERDICT = "There can be shortcuts all the same."


def group_outline(group: GroupResult) -> Outline:
    generators = [generator.name for generator in group.generators]
    orbits = [_orbit_text(orbit) for orbit in group.orbits if orbit.size > 1 and orbit.of != "states"]
    has_every_fiber = group.fiber_count is not None and group.fiber_count.value == len(group.fibers)
    fibers = _lines(list(map(_fiber_text, group.fibers)), has_every_fiber)
    drawn = OnPage(lambda _: figures.counts.fiber_figures(Background(list(group.fibers), group.fiber_count)))
    are_orbits = ", which are the orbits too" if any(orbit.of == "states" for orbit in group.orbits) else ""
    sections = [
        Section("Where the shortcuts on this data come from", _cause_blocks(group.causes) if group.causes else []),
        Section("Generators: every symmetry is made of these", _lines(generators, group.complete)),
        Section("Orbits: what the symmetries exchange", _lines(orbits, group.complete)),
        Section(
            f"Fibers: the combinations of concept values that share a label{are_orbits}",
            [*fibers, drawn] if fibers else [],
        ),
    ]
    example = [f"{sentence(name)}." for name in generators[:1]]
    next_step = [
        "For the verdict, run `fiberscope audit`: annotations can rule a symmetry out, and a shortcut can also merge "
        "values or hide in gaps in the data."
    ]
    assumed = [model_text(group.heads), "The symmetries depend on the rules alone, and not on data or annotations."]
    return Outline("Group", group.task, _verdict(group), (), example, next_step, assumed, sections)


def _verdict(group: GroupResult) -> Headline:
    heads, order = heads_text(group.heads), group.order
    if order.is_one:
        return Headline(f"NO SYMMETRY with {heads}: the group has order 1.", "plain", [_SYMMETRY, _NO_VERDICT])
    details = [_SYMMETRY]
    if not order.exact:
        details.append(f"These bounds are proven, and what follows is a subgroup. {group.stop or ''}")
    if order.is_one is None:
        return Headline(f"UNDECIDED whether the rules have a symmetry with {heads}: order {order}.", "open", details)
    structure = f", {group.structure}" if group.structure and len(group.structure) <= _LONGEST_STRUCTURE else ""
    details.append("So no amount of labelled data tells a model that applies one from a model that does not.")
    text = f"THE RULES HAVE SYMMETRIES with {heads}: a group of order {amount(order)}{structure}."
    return Headline(text, "open", details)


def _lines(items: list[str], complete: bool) -> list[Block]:
    lines: list[Block] = list(items[:_MOST_LINES])
    if len(items) > _MOST_LINES:
        lines.append(f"... and {len(items) - _MOST_LINES:,} more in `--json`{'' if complete else ', and others'}")
    return lines


def _orbit_text(orbit: Orbit) -> str:
    if orbit.of == "concepts":
        return f"the concepts {names_text(orbit.members or ())}"
    by_head: dict[str, list[Any]] = {}
    for head, value in orbit.members or ():
        by_head.setdefault(head, []).append(tuple_text(value) if isinstance(value, tuple) else value)
    by_values: dict[str, list[str]] = {}
    for head, values in by_head.items():
        by_values.setdefault(listing(values, 4) if ", " in head else values_text(values), []).append(head)
    return "; ".join(f"{names_text(heads)} = {values}" for values, heads in by_values.items())


def _fiber_text(fiber: Fiber) -> str:
    size = "1 combination" if fiber.size == 1 else f"{Product.of(fiber.size)} combinations"
    if fiber.states and len(fiber.states[0]) <= _WIDEST_STATE_LISTED:
        size += f", {listing(map(tuple_text, fiber.states), 5)}"
    return f"{label_text(fiber.label)}: {size}"


def _cause_blocks(causes: Causes) -> list[Block]:
    total = f"Ways of reading the concepts that get every training label right: {amount(causes.admissible)}."
    return [total, _caused_by_rules(causes), _caused_by_data(causes)]


def _caused_by_rules(causes: Causes) -> str:
    remaining = causes.with_all_data
    if remaining.is_one:
        return "The rules cause no shortcut."
    if remaining.is_one is None:
        return "Whether the rules cause shortcuts is undecided."
    example = f", such as: {causes.knowledge_example.map.name}" if causes.knowledge_example else ""
    return (
        f"The rules cause {_shortcuts(remaining, 1)}{example}. "
        "More data cannot remove these; annotations, another label or other heads can."
    )


def _caused_by_data(causes: Causes) -> str:
    if causes.data_adds_shortcuts is None:
        return "Whether gaps in the data cause shortcuts is undecided."
    if not causes.data_adds_shortcuts:
        return "Gaps in the data cause no shortcut."
    every, remaining = causes.admissible, causes.with_all_data.value
    text = (
        f"Gaps in the data cause {_shortcuts(every, remaining) if every.lower.is_short and remaining else 'the rest'}"
    )
    if (found := causes.data_example) and found.wrong_label:
        text += f", such as: {found.map.name}, so that {wrong_label_text(found.wrong_label)}"
    return f"{text}. Examples of more combinations remove these."


def _shortcuts(maps: Count, besides: int) -> str:
    if maps.value and maps.lower.is_short:
        return plural(maps.value - besides, "shortcut")
    return f"about {maps} shortcuts" if maps.exact else "some shortcuts"

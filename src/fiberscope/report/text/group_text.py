"""A group in words."""

from typing import Any

from fiberscope.report.text.layout import amount, heads_text, paragraphs, wrapped
from fiberscope.report.text.shortcut_text import wrong_label_text
from fiberscope.results.numbers import Count, Product
from fiberscope.results.symmetries import Causes, Fiber, GroupResult, Orbit
from fiberscope.util.errors import listing
from fiberscope.util.phrases import label_text, names_text, plural, tuple_text, values_text

_MOST_LINES = 8
_LONGEST_STRUCTURE = 150


def group_text(group: GroupResult) -> str:
    structure = group.structure if group.structure and len(group.structure) <= _LONGEST_STRUCTURE else None
    summary = f"Symmetry group with {heads_text(group.heads)}: order {amount(group.order)}"
    head = wrapped(f"{summary}, {structure}." if structure else f"{summary}.")
    if not group.order.exact:
        head += wrapped("The order was out of reach. These bounds are proven, and what follows is a subgroup.", "  ")
    head += wrapped("A symmetry can be undone and keeps every label. For the verdict, run `fiberscope count`.", "  ")
    orbits = [_orbit(orbit) for orbit in group.orbits if orbit.size > 1 and orbit.of != "states"]
    is_joint = any(orbit.of == "states" for orbit in group.orbits)
    has_every_fiber = group.fiber_count is not None and group.fiber_count.value == len(group.fibers)
    fibers = f"Fibers{', which are the orbits' * is_joint}: {group.fiber_count}"
    return paragraphs(
        [
            wrapped(group.task),
            head,
            _section("Generators", [generator.name for generator in group.generators], group.complete),
            _section("Orbits", orbits, group.complete),
            _section(fibers, list(map(_fiber, group.fibers)), has_every_fiber),
            _causes(group.causes) if group.causes else [],
        ]
    )


def _section(title: str, items: list[str], complete: bool) -> list[str]:
    lines = [line for item in items[:_MOST_LINES] for line in wrapped(item, "  ")]
    if len(items) > _MOST_LINES:
        lines.append(f"  ... and {len(items) - _MOST_LINES:,} more in --json{'' if complete else ', and others'}")
    return [title, *lines] if lines else []


def _orbit(orbit: Orbit) -> str:
    if orbit.of == "concepts":
        return f"the concepts {names_text(orbit.members or ())}"
    by_head: dict[str, list[Any]] = {}
    for head, value in orbit.members or ():
        by_head.setdefault(head, []).append(tuple_text(value) if isinstance(value, tuple) else value)
    by_values: dict[str, list[str]] = {}
    for head, values in by_head.items():
        by_values.setdefault(listing(values, 4) if ", " in head else values_text(values), []).append(head)
    return "; ".join(f"{names_text(heads)} = {values}" for values, heads in by_values.items())


def _fiber(fiber: Fiber) -> str:
    label = label_text(fiber.label)
    states = f", {listing(map(tuple_text, fiber.states), 5)}" if fiber.states and len(fiber.states[0]) <= 4 else ""
    return f"{label}: {Product.of(fiber.size)} state{'s' * (fiber.size > 1)}{states}"


def _causes(causes: Causes) -> list[str]:
    every, remaining = causes.admissible, causes.with_all_data
    if remaining.is_one:
        knowledge = "The knowledge causes no shortcut."
    elif remaining.is_one is None:
        knowledge = "Whether the knowledge causes shortcuts is undecided."
    else:
        example = f", such as: {causes.knowledge_example.map.name}" if causes.knowledge_example else ""
        knowledge = (
            f"The knowledge causes {_shortcuts(remaining, 1)}{example}. "
            "More data cannot remove these; concept labels, another label or other heads can."
        )
    data = {False: "The data causes no shortcut.", None: "Whether the data causes shortcuts is undecided."}.get(
        causes.data_adds_shortcuts, ""
    )
    if causes.data_adds_shortcuts:
        number = _shortcuts(every, remaining.value) if every.lower.is_short and remaining.value else "the rest"
        found = causes.data_example
        example = (
            f", such as: {found.map.name}, so that {wrong_label_text(found.wrong_label)}"
            if found and found.wrong_label
            else ""
        )
        data = f"The data causes {number}{example}. Observing more states removes these."
    return [
        *wrapped(f"Admissible maps on this data: {amount(every)}."),
        *wrapped(knowledge, "  "),
        *wrapped(data, "  "),
    ]


def _shortcuts(maps: Count, besides: int) -> str:
    if maps.value and maps.lower.is_short:
        return plural(maps.value - besides, "shortcut")
    return f"about {maps} shortcuts" if maps.exact else "some shortcuts"

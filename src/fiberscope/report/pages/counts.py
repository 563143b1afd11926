"""Pictures of counts: fibers, architectures, and the ambiguity that annotations leave."""

import math
from collections.abc import Iterable, Mapping, Sequence

from fiberscope.report.pages.outline import Section
from fiberscope.report.pictures.bars import Bar, bars
from fiberscope.report.pictures.canvas import BLUE, MUTED, PAPER, Mark
from fiberscope.report.pictures.chips import chips
from fiberscope.report.pictures.curve import Point, curve
from fiberscope.report.pictures.plot import Plot
from fiberscope.report.text.layout import brief
from fiberscope.results.display import Background
from fiberscope.results.numbers import Count, Product
from fiberscope.results.symmetries import Fiber
from fiberscope.util.phrases import label_text, names_text, tuple_text

_MOST_BARS = 12
_MOST_CHIP_ROWS = 20
_LONGEST_CHIP = 24
_BITS = "Bits of ambiguity: log2 of the admissible maps on the observed states."
_ANNOTATIONS = {"labels": "annotated states", "cells": "annotated cells", "concepts": "concepts supervised everywhere"}


def fiber_section(found: Background, is_learned: bool = False) -> Section:
    lines = ["A fiber is the set of states that have one label. No label shows a mistake that stays within a fiber."]
    lines += ["A learned label layer can also make up for mistakes that leave it."] * is_learned
    if not found.fibers or found.fiber_count is None:
        return Section("Fibers", [*lines, "They were out of reach in the time given to the pictures."])
    lines.append(f"Number of fibers: {found.fiber_count}.")
    is_whole = found.fiber_count.value == len(found.fibers)
    texts = [tuple_text(state) for fiber in found.fibers for state in fiber.states or ()]
    if found.unobserved is not None and len(found.fibers) <= _MOST_CHIP_ROWS and max(map(len, texts)) <= _LONGEST_CHIP:
        return Section("Fibers", lines, {"fibers": _states_plot(found.fibers, found.unobserved)})
    largest = sorted(found.fibers, key=lambda fiber: (-fiber.size, _name(fiber)))[:_MOST_BARS]
    among = f"all {found.fiber_count}" if is_whole else f"the first {len(found.fibers):,} of {found.fiber_count}"
    note = f"The largest {len(largest)} of {among}." * (len(largest) != found.fiber_count.value)
    entries = [Bar(_name(fiber), str(Product.of(fiber.size)), min(fiber.size, 1e300)) for fiber in largest]
    return Section(
        "Fibers", lines, {"fibers": bars("States in each fiber", _label_order(largest[0]), entries, note=note)}
    )


def _name(fiber: Fiber) -> str:
    several = len(fiber.label) > 1 and None not in fiber.label.values()
    return tuple_text(list(fiber.label.values())) if several else label_text(fiber.label)


def _label_order(fiber: Fiber) -> str:
    return f"The labels are {names_text(fiber.label)}." * (len(fiber.label) > 1)


def _states_plot(fibers: Sequence[Fiber], unobserved: frozenset[tuple[object, ...]]) -> Plot:
    """Observed states are filled and the others hollow, which shows in grey too."""
    marks = {False: Mark("", BLUE, PAPER), True: Mark("", PAPER, MUTED)}
    rows = [
        (_name(fiber), [marks[state in unobserved]._replace(sign=tuple_text(state)) for state in fiber.states or ()])
        for fiber in fibers
    ]
    legend = [(marks[False], "observed"), (marks[True], "not observed")] if unobserved else []
    return chips("The states of each fiber", _label_order(fibers[0]), rows, legend)


def architecture_plot(declared: object, counts: Iterable[tuple[object, Count]]) -> Plot:
    entries = [
        Bar(
            f"{heads if isinstance(heads, str) else 'the listed heads'}{' (declared)' * (heads == declared)}",
            "1 map, the identity" if count.is_one else brief(count) + " maps" * (count.is_one is False),
            *_bits(count),
            stands_out=heads == declared,
        )
        for heads, count in counts
    ]
    return bars("Admissible maps by architecture", _BITS, entries)


def ambiguity_section(counts: Mapping[int, Count], levers: frozenset[str]) -> Section:
    title = "What annotations buy" if levers <= _ANNOTATIONS.keys() else "What each step buys"
    if len(counts) < 2:
        return Section(title)
    unit = _ANNOTATIONS.get(next(iter(levers)), "steps") if len(levers) == 1 else "steps"
    points = [Point(done, *_bits(count)) for done, count in sorted(counts.items())]
    rows = [(f"{done:,}", brief(counts[done])) for done in sorted(counts)]
    step = math.ceil(len(rows) / 8)
    return Section(
        title,
        ["Each bit of ambiguity doubles the number of maps that training cannot tell apart."],
        {"ambiguity": curve("Ambiguity that is left", _BITS, points, unit)},
        [(unit, "admissible maps"), *rows[:-1:step], rows[-1]],
    )


def _bits(count: Count) -> tuple[float, float | None]:
    return count.lower_log2, None if count.exact else count.upper_log2

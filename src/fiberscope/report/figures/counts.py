"""Pictures of counts: fibers, architectures, and the ambiguity that annotations leave."""

import math
from collections.abc import Iterable, Mapping, Sequence

from fiberscope.report.outline import Block, Figure, Table
from fiberscope.report.outlines.words import brief
from fiberscope.report.pictures.bars import Bar, bars
from fiberscope.report.pictures.canvas import BLUE, MUTED, PAPER, Mark
from fiberscope.report.pictures.chips import chips
from fiberscope.report.pictures.curve import Point, curve
from fiberscope.report.pictures.plot import Plot
from fiberscope.results.display import Background
from fiberscope.results.numbers import Count, Product
from fiberscope.results.symmetries import Fiber
from fiberscope.util.phrases import label_text, names_text, tuple_text

_MOST_BARS = 12
_MOST_CHIP_ROWS = 20
_LONGEST_CHIP = 24
_MOST_TABLE_ROWS = 8
_BITS = "In bits: each bit doubles the number of readings that get every training label right."
_ANNOTATIONS = {"labels": "annotated examples", "cells": "annotations", "concepts": "concepts annotated everywhere"}


def fiber_figures(found: Background, is_learned: bool = False) -> list[Block]:
    """The states that share a label, with the words that say what the picture is."""
    if not found.fibers or found.fiber_count is None:
        return ["The combinations that share a label were out of reach in the time given to the pictures."]
    is_whole = found.fiber_count.value == len(found.fibers)
    if is_whole and all(fiber.size == 1 for fiber in found.fibers if None not in fiber.label.values()):
        return ["Each label belongs to one combination of concept values, so there is nothing to draw."]
    words: list[Block] = [
        "Combinations of concept values that share a label form its fiber. No label shows a mistake that stays "
        f"within a fiber. Number of fibers: {found.fiber_count}."
    ]
    if is_learned:
        words.append("A learned label layer can also make up for mistakes that leave it.")
    texts = [tuple_text(state) for fiber in found.fibers for state in fiber.states or ()]
    if found.unobserved is not None and len(found.fibers) <= _MOST_CHIP_ROWS and max(map(len, texts)) <= _LONGEST_CHIP:
        return [*words, Figure("fibers", _states_plot(found.fibers, found.unobserved))]
    largest = sorted(found.fibers, key=lambda fiber: (-fiber.size, _in_order(fiber)))[:_MOST_BARS]
    among = f"all {found.fiber_count}" if is_whole else f"the first {len(found.fibers):,} of {found.fiber_count}"
    note = "" if len(largest) == found.fiber_count.value else f"The largest {len(largest)} of {among}."
    entries = [Bar(_name(fiber), str(Product.of(fiber.size)), min(fiber.size, 1e300)) for fiber in largest]
    return [
        *words,
        Figure("fibers", bars("Combinations with each label", _label_order(largest[0]), entries, note=note)),
    ]


def _in_order(fiber: Fiber) -> list[tuple[float, str]]:
    """Numbers sort as numbers, and before text."""
    return [(value, "") if isinstance(value, int | float) else (math.inf, str(value)) for value in fiber.label.values()]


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
    legend = [(marks[False], "seen in training"), (marks[True], "not seen")] if unobserved else []
    return chips("The combinations with each label", _label_order(fibers[0]), rows, legend)


def architecture_figure(declared: object, counts: Iterable[tuple[object, Count]]) -> Figure:
    entries = []
    for heads, count in counts:
        name = heads if isinstance(heads, str) else "the listed heads"
        is_declared = heads == declared
        entries.append(Bar(f"{name} (yours)" if is_declared else name, _readings(count), *_bits(count), is_declared))
    return Figure("architectures", bars("What each architecture leaves open", _BITS, entries))


def _readings(count: Count) -> str:
    if count.is_one:
        return "no shortcut"
    return "undecided" if count.is_one is None else f"{brief(count)} readings"


def ambiguity_figures(counts: Mapping[int, Count], levers: frozenset[str]) -> list[Block]:
    """A curve and its numbers, from the count after so many steps. Nothing, if there is no step."""
    if len(counts) < 2:
        return []
    unit = _ANNOTATIONS.get(next(iter(levers)), "steps") if len(levers) == 1 else "steps"
    points = [Point(done, *_bits(count)) for done, count in sorted(counts.items())]
    rows = [(f"{done:,}", brief(counts[done])) for done in sorted(counts)]
    stride = math.ceil(len(rows) / _MOST_TABLE_ROWS)
    return [
        Table([(unit, "readings that fit"), *rows[:-1:stride], rows[-1]]),
        Figure("ambiguity", curve("Ambiguity that is left", _BITS, points, unit)),
    ]


def _bits(count: Count) -> tuple[float, float | None]:
    return count.lower_log2, None if count.exact else count.upper_log2

"""A page before it is HTML. Its lines are those of the text report, unwrapped: indentation says how they nest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from fiberscope.report.pictures.plot import Plot

Tone: TypeAlias = Literal["pass", "fail", "open", "plain"]


@dataclass(frozen=True)
class Section:
    title: str
    lines: Sequence[str] = ()
    plots: Mapping[str, Plot] = field(default_factory=dict)
    table: Sequence[Sequence[object]] = ()  # its header first
    folded: Sequence[str] = ()  # a title, and lines that show on request

    def __bool__(self) -> bool:
        return bool(self.lines or self.plots or self.table)


@dataclass(frozen=True)
class Outline:
    """Without a `verdict`, the text report stands in its place."""

    kind: str
    sections: Sequence[Section]
    tone: Tone = "plain"
    verdict: Sequence[str] = ()
    next_step: Sequence[str] = ()
    warnings: Sequence[str] = ()  # that put the verdict in doubt

"""What a report says, before it is laid out as text or as a page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from fiberscope.report.pictures.plot import Plot
    from fiberscope.results.display import Background

Tone: TypeAlias = Literal["pass", "fail", "open", "plain"]
TONE_OF_VERDICT: dict[bool | None, Tone] = {True: "pass", False: "fail", None: "open"}


@dataclass(frozen=True, eq=False, repr=False)
class Paragraph:
    """Text with `details` indented under it. A plain string is a paragraph too, and an empty one is left out."""

    text: str
    details: Sequence["Block"] = ()
    bullet: str = ""  # such as "1."


@dataclass(frozen=True, eq=False, repr=False)
class Headline:
    """A verdict or a warning. It opens with words in capitals, which get the colour of its tone."""

    text: str
    tone: Tone
    details: Sequence["Block"] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The first row is the header. In text, the last column wraps if it is long."""

    rows: Sequence[Sequence[object]]
    right_aligned: Sequence[int] | None = None  # by default every column but the first


@dataclass(frozen=True, eq=False, repr=False)
class Command:
    """A line to copy, which is never wrapped."""

    text: str


@dataclass(frozen=True, eq=False, repr=False)
class Folded:
    """What is too long for a terminal. The page shows it on request."""

    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True, eq=False, repr=False)
class Figure:
    name: str  # its key in `plots`
    plot: "Plot"


@dataclass(frozen=True, eq=False, repr=False)
class OnPage:
    """Blocks that only the page has, such as figures. They are not built for a text report."""

    build: Callable[["Background"], Sequence["Block"]]


Block: TypeAlias = str | Paragraph | Headline | Table | Command | Folded | Figure | OnPage


@dataclass(frozen=True, eq=False, repr=False)
class Section:
    """It is left out where it has nothing to show."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True, eq=False, repr=False)
class Outline:
    """The fields are in the order in which a reader gets them."""

    kind: str  # such as "Audit"
    title: str  # the task's name
    verdict: Headline
    warnings: Sequence[Headline] = ()  # that put the verdict in doubt
    example: Sequence[Block] = ()
    next_step: Sequence[Block] = ()
    assumptions: Sequence[Block] = ()
    sections: Sequence[Section] = ()  # the evidence in full

    @property
    def answers(self) -> list[Section]:
        """What follows the verdict and its warnings, under the titles that every report uses."""
        return [
            Section("Example", self.example),
            Section("What to do next", self.next_step),
            Section("What this assumes", self.assumptions),
        ]


def cell_text(value: object) -> str:
    """An entry of a table."""
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else str(value)

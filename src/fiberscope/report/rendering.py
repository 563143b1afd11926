"""Any result as text."""

from fiberscope.report.outlines.registry import outline_of
from fiberscope.report.terminal import as_text
from fiberscope.results.display import Displayed


def to_text(result: Displayed, *, colour: bool = False) -> str:
    """The report that the command line prints. With `colour`, its verdicts are coloured on a terminal."""
    return as_text(outline_of(result), colour)

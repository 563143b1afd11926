"""`to_html`, `save_html` and `plots`."""

from fiberscope.analysis.background import background_of
from fiberscope.report.outlines import registry
from fiberscope.report.page import as_fragment, as_page, figures_of
from fiberscope.report.pages.document import html_fragment, html_page
from fiberscope.report.pages.outline import Outline
from fiberscope.report.pages.outlines import outline_of
from fiberscope.report.pictures.plot import Plot
from fiberscope.report.rendering import to_text
from fiberscope.results.symmetries import Result
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, SHARE_FOR_PICTURES
from fiberscope.util.errors import TaskError
from fiberscope.util.files import FilePath, check_writable, write_file

_SECONDS = SHARE_FOR_PICTURES * DEFAULT_TIME_LIMIT


def to_html(result: Result, *, fragment: bool = False, time_limit: float = _SECONDS) -> str:
    """One page that needs no other file, or a `fragment` to put into your own.

    `time_limit` is for what only the pictures need: the fibers, and the counts along a fix.
    """
    if outline := registry.outline_of(result):
        return (as_fragment if fragment else as_page)(outline, background_of(result, time_limit))
    render = html_fragment if fragment else html_page
    return render(_outline(result, time_limit), getattr(result, "task", ""), to_text(result))


def save_html(result: Result, path: FilePath, *, overwrite: bool = False, time_limit: float = _SECONDS) -> None:
    """Write the page that `--html` writes."""
    check_writable(path, overwrite)
    write_file(path, to_html(result, time_limit=time_limit), overwrite)


def plots(result: Result, *, time_limit: float = _SECONDS) -> dict[str, Plot]:
    """The pictures of a result's page, by name."""
    if outline := registry.outline_of(result):
        return {figure.name: figure.plot for figure in figures_of(outline, background_of(result, time_limit))}
    return {name: plot for section in _outline(result, time_limit).sections for name, plot in section.plots.items()}


def _outline(result: Result, time_limit: float) -> Outline:
    if not isinstance(result, Result):
        raise TaskError(f"expected a result, as of audit, plan or diagnose, got {result!r}")
    return outline_of(result, background_of(result, time_limit))

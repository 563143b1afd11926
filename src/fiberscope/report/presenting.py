"""`to_html`, `save_html` and `plots`."""

from fiberscope.analysis.background import background_of
from fiberscope.report.outlines.registry import outline_of
from fiberscope.report.page import as_fragment, as_page, figures_of
from fiberscope.report.pictures.plot import Plot
from fiberscope.results.display import Displayed
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, SHARE_FOR_PICTURES
from fiberscope.util.files import FilePath, check_writable, write_file

_TIME_LIMIT = SHARE_FOR_PICTURES * DEFAULT_TIME_LIMIT


def to_html(result: Displayed, *, fragment: bool = False, time_limit: float = _TIME_LIMIT) -> str:
    """One page that needs no other file, or a `fragment` to put into your own.

    `time_limit` is for what only the pictures need: the fibers, and the counts along a fix.
    """
    render = as_fragment if fragment else as_page
    return render(outline_of(result), background_of(result, time_limit))


def save_html(result: Displayed, path: FilePath, *, overwrite: bool = False, time_limit: float = _TIME_LIMIT) -> None:
    """Write the page that `--html` writes."""
    check_writable(path, overwrite)
    write_file(path, to_html(result, time_limit=time_limit), overwrite)


def plots(result: Displayed, *, time_limit: float = _TIME_LIMIT) -> dict[str, Plot]:
    """The pictures of a result's page, by name."""
    return {figure.name: figure.plot for figure in figures_of(outline_of(result), background_of(result, time_limit))}

"""An outline as HTML. It is built as a tree, so users' text stays text; it has no script and loads nothing."""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element, SubElement, tostring

from fiberscope.report.pages.outline import Outline, Section
from fiberscope.report.pictures.plot import Plot
from fiberscope.report.text.diagnosis_text import number_text
from fiberscope.util.errors import printable
from fiberscope.util.version import VERSION

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def html_fragment(outline: Outline, title: str, text: str) -> str:
    return tostring(_report(outline, title, text), encoding="unicode", method="html")


def html_page(outline: Outline, title: str, text: str) -> str:
    page = Element("html", lang="en")
    head = SubElement(page, "head")
    SubElement(head, "meta", charset="utf-8")
    SubElement(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    SubElement(head, "meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY})
    SubElement(head, "link", rel="icon", href="data:,")
    _add(head, "title", f"{outline.kind}: {title}" if title else outline.kind)
    SubElement(page, "body", style="margin: 0").append(_report(outline, title, text))
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _report(outline: Outline, title: str, text: str) -> Element:
    # The other two classes keep Jupyter from reading dollar signs as mathematics.
    report = Element("div", {"class": "fiberscope tex2jax_ignore mathjax_ignore"})
    SubElement(report, "style").text = files("fiberscope.report").joinpath("style.css").read_text(encoding="utf-8")
    _add(report, "p", f"{outline.kind} by fiberscope {VERSION}", "kind")
    if outline.verdict:
        _add(report, "h1", title or outline.kind)
    else:
        SubElement(report, "pre").text = text
    boxes = [
        ("warning open", outline.warnings),
        (f"verdict {outline.tone}", outline.verdict),
        ("next", outline.next_step),
    ]
    for style, lines in boxes:
        if lines:
            _add_lines(_add(report, "div", style=f"box {style}"), lines)
    sections = _add(report, "div", style="parts")
    for section in filter(None, outline.sections):
        _add_section(sections, section)
    if outline.verdict:
        SubElement(_add_fold(report, "The report as text"), "pre").text = text
    return report


def _add(parent: Element, tag: str, text: str = "", style: str = "") -> Element:
    element = SubElement(parent, tag, {"class": style} if style else {})
    element.text = printable(text)
    return element


def _add_fold(parent: Element, title: str) -> Element:
    fold = SubElement(parent, "details")
    _add(fold, "summary", title)
    return fold


def _add_lines(parent: Element, lines: Iterable[str]) -> None:
    for line in lines:
        first, *rest = re.split(r"`(fiberscope \w+)`", line.strip())
        paragraph = _add(parent, "p", first, "inner" * line.startswith("  "))
        for command, after in zip(rest[::2], rest[1::2], strict=True):
            _add(paragraph, "code", command).tail = printable(after)


def _add_section(parent: Element, section: Section) -> None:
    is_wide = len(section.plots) != 1
    element = _add(parent, "section", style="" if is_wide else "narrow")
    _add(element, "h2", section.title)
    parts = _add(element, "div", style="parts")
    for name, plot in section.plots.items():
        _add_figure(parts, name, plot)
    if section.lines or section.table or section.folded:
        words = _add(parts, "div", style="words")
        _add_lines(words, section.lines)
        if section.table:
            _add_table(words, section.table)
        if section.folded:
            _add_lines(_add_fold(words, section.folded[0]), section.folded[1:])


def _add_table(parent: Element, rows: Sequence[Sequence[object]]) -> None:
    table = SubElement(_add(parent, "div", style="scrolls"), "table")
    for number, row in enumerate(rows):
        line = SubElement(table, "tr")
        for cell in row:
            _add(line, "td" if number else "th", number_text(cell))


def _add_figure(parent: Element, name: str, plot: Plot) -> None:
    figure = SubElement(parent, "figure")
    figure.append(plot.element)
    address = f"data:image/svg+xml;base64,{b64encode(plot.svg.encode()).decode()}"
    SubElement(figure, "a", href=address, download=re.sub(r"\W+", "-", name).strip("-") + ".svg").text = "Save as SVG"

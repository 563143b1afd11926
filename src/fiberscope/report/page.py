"""An outline as HTML. It is built as a tree, so users' text stays text; it has no script and loads nothing."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from xml.etree.ElementTree import Element, SubElement, tostring

from fiberscope.report.outline import (
    Block,
    Command,
    Figure,
    Folded,
    Headline,
    OnPage,
    Outline,
    Paragraph,
    Section,
    Table,
    cell_text,
)
from fiberscope.report.terminal import as_text
from fiberscope.results.display import Background
from fiberscope.util.errors import printable
from fiberscope.util.version import VERSION

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_CODE = re.compile(r"`((?:fiberscope[ .]|--)[^`]*)`")


def figures_of(outline: Outline, background: Background) -> Iterator[Figure]:
    for section in (*outline.answers, *outline.sections):
        yield from (block for block in _built(section.blocks, background) if isinstance(block, Figure))


def as_fragment(outline: Outline, background: Background) -> str:
    return tostring(_report(outline, background), encoding="unicode", method="html")


def as_page(outline: Outline, background: Background) -> str:
    page = Element("html", lang="en")
    head = SubElement(page, "head")
    SubElement(head, "meta", charset="utf-8")
    SubElement(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    SubElement(head, "meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY})
    SubElement(head, "link", rel="icon", href="data:,")
    _add(head, "title", f"{outline.kind}: {outline.title}" if outline.title else outline.kind)
    SubElement(page, "body", style="margin: 0").append(_report(outline, background))
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _report(outline: Outline, background: Background) -> Element:
    # The other two classes keep Jupyter from reading dollar signs as mathematics.
    report = Element("div", {"class": "fiberscope tex2jax_ignore mathjax_ignore"})
    SubElement(report, "style").text = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    _add(report, "p", f"{outline.kind} by fiberscope {VERSION}", "kind")
    _add(report, "h1", outline.title or outline.kind)
    _add_headline(report, outline.verdict, "verdict")
    for warning in outline.warnings:
        _add_headline(report, warning, "warning")
    for sections, style in ((outline.answers, "answers"), (outline.sections, "evidence")):
        holder = _add(report, "div", style=f"parts {style}")
        for section in sections:
            _add_section(holder, replace(section, blocks=_built(section.blocks, background)))
    SubElement(_add_fold(report, "The report as text"), "pre").text = as_text(outline)
    return report


def _built(blocks: Iterable[Block], background: Background) -> list[Block]:
    built: list[Block] = []
    for block in filter(None, blocks):
        built += _built(block.build(background), background) if isinstance(block, OnPage) else [block]
    return built


def _add_section(parent: Element, section: Section) -> None:
    """Its words come first, so that no picture is met before what it shows has been said."""
    if not section.blocks:
        return
    figures = [block for block in section.blocks if isinstance(block, Figure)]
    element = _add(parent, "section", style="narrow" if len(figures) == 1 else "")
    _add(element, "h2", section.title)
    parts = _add(element, "div", style="parts")
    if words := [block for block in section.blocks if not isinstance(block, Figure)]:
        _add_blocks(_add(parts, "div", style="words"), words)
    _add_blocks(parts, figures)


def _add_blocks(parent: Element, blocks: Iterable[Block]) -> None:
    for block in filter(None, blocks):
        match block:
            case str():
                _add_paragraph(parent, block)
            case Paragraph(text, details, bullet):
                _add_paragraph(parent, f"{bullet} {text}".strip())
                _add_details(parent, details)
            case Headline():
                _add_headline(parent, block, "finding")
            case Command(text):
                _add(parent, "pre", text, "command")
            case Table():
                _add_table(parent, block)
            case Folded(title, inner):
                _add_blocks(_add_fold(parent, title), inner)
            case Figure():
                _add_figure(parent, block)
            case OnPage():
                raise AssertionError("what only the page has stands directly in a section")


def _add(parent: Element, tag: str, text: str = "", style: str = "") -> Element:
    element = SubElement(parent, tag, {"class": style} if style else {})
    element.text = printable(text)
    return element


def _add_paragraph(parent: Element, text: str) -> None:
    first, *rest = _CODE.split(text)
    paragraph = _add(parent, "p", first)
    for code, after in zip(rest[::2], rest[1::2], strict=True):
        _add(paragraph, "code", code).tail = printable(after)


def _add_details(parent: Element, details: Sequence[Block]) -> None:
    if any(details):
        _add_blocks(_add(parent, "div", style="inner"), details)


def _add_headline(parent: Element, headline: Headline, role: str) -> None:
    box = _add(parent, "div", style=f"box {role} {headline.tone}")
    _add_paragraph(box, headline.text)
    _add_details(box, headline.details)


def _add_fold(parent: Element, title: str) -> Element:
    fold = SubElement(parent, "details")
    _add(fold, "summary", title)
    return fold


def _add_table(parent: Element, table: Table) -> None:
    element = SubElement(_add(parent, "div", style="scrolls"), "table")
    for number, row in enumerate(table.rows):
        line = SubElement(element, "tr")
        for cell in row:
            _add(line, "td" if number else "th", cell_text(cell))


def _add_figure(parent: Element, figure: Figure) -> None:
    element = SubElement(parent, "figure")
    element.append(figure.plot.element)
    address = f"data:image/svg+xml;base64,{b64encode(figure.plot.svg.encode()).decode()}"
    file_name = re.sub(r"\W+", "-", figure.name).strip("-") + ".svg"
    SubElement(element, "a", href=address, download=file_name).text = "Save as SVG"

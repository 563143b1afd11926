"""A finished picture, and the files that it can become."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from fiberscope.util.errors import TaskError
from fiberscope.util.files import FilePath, write_file

_PNG_DOTS_PER_INCH = 300


@dataclass(frozen=True, repr=False, eq=False)
class Plot:
    """It shows in Jupyter, and `save` writes it."""

    title: str
    element: Element
    _title_lines: tuple[Element, ...] = ()
    _title_height: int = 0

    def without_title(self) -> "Plot":
        """For a paper, where the caption says it."""
        _, top, width, height = map(int, self.element.attrib["viewBox"].split())
        top += self._title_height
        height -= self._title_height
        element = Element(
            self.element.tag, self.element.attrib, height=str(height), viewBox=f"0 {top} {width} {height}"
        )
        element.extend(part for part in self.element if part not in self._title_lines)
        return Plot(self.title, element)

    @property
    def svg(self) -> str:
        return tostring(self.element, encoding="unicode")

    def save(self, path: FilePath, *, overwrite: bool = False, title: bool = True) -> None:
        """Write a `.svg` file, or with the extra `plots` a `.pdf` or `.png` file."""
        suffix = Path(path).suffix.casefold()
        if suffix not in (".svg", ".pdf", ".png"):
            raise TaskError(f"{path}: the name of a plot must end in .svg, .pdf or .png")
        plot = self if title else self.without_title()
        write_file(path, plot.svg if suffix == ".svg" else plot._converted(suffix), overwrite)

    def _converted(self, suffix: str) -> bytes:
        if find_spec("vl_convert") is None:
            raise TaskError(f'saving as {suffix} needs an extra: in the fiberscope folder, run pip install ".[plots]"')
        from vl_convert import svg_to_pdf, svg_to_png

        return svg_to_pdf(self.svg) if suffix == ".pdf" else svg_to_png(self.svg, ppi=_PNG_DOTS_PER_INCH)

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Plot {self.title}>"

"""How a result shows itself. Results lie below the renderers, so the top of the package installs those here."""

from collections.abc import Callable
from typing import Literal

installed: dict[Literal["text", "html"], Callable[[object], str]] = {}

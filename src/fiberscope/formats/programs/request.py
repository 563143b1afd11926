"""What the user asks of a program."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fiberscope.logic.expressions.operators import Value
from fiberscope.task.concepts import declare_concepts
from fiberscope.task.tables.spelling import meaning
from fiberscope.util.errors import TaskError, located
from fiberscope.util.files import FilePath

MAX_PROGRAM_BYTES = 5 * 10**6


@dataclass(frozen=True)
class Request:
    path: Path
    queries: Sequence[str] = ()
    known: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)
    data: Path | None = None  # a file of queries
    examples: str | None = None

    @classmethod
    def of(
        cls,
        path: FilePath,
        query: str | Sequence[str] = (),
        known: Mapping[str, Any] | None = None,
        data: FilePath | None = None,
        examples: str | None = None,
    ) -> "Request":
        """From the options as users give them."""
        if not isinstance(known, Mapping | None):
            raise TaskError(f'known: expected each name with its values, as in {{"asked": "0..9"}}, got {known!r}')
        queries = [query] if isinstance(query, str) else list(map(str, query))
        values = {name: _known_values(name, declaration) for name, declaration in (known or {}).items()}
        return cls(Path(path), queries, values, None if data is None else Path(data), examples)


def _known_values(name: str, declaration: Any) -> tuple[Value, ...]:
    with located(f"--known {name}"):
        if not isinstance(name, str) or not re.fullmatch(r"[a-z]\w*", name, re.ASCII):
            raise TaskError("the name must start with a lower-case letter, as the name of an input does")
        if isinstance(declaration, str) and ".." not in declaration and declaration.strip().casefold() != "bool":
            declaration = [_number_or_word(item.strip()) for item in declaration.strip(" []").split(",")]
    with located("--known"):
        return declare_concepts({name: declaration})[0].values


def _number_or_word(item: str) -> Value:
    if not item:
        raise TaskError("a value is empty; write them as in 0..9 or red,green")
    return item if item[0].isalpha() or isinstance(meaning(item), str) else meaning(item)

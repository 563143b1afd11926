"""The settings of a YAML file. They stay text until asked for, since YAML would read the digits 0120 as 80."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import yaml

from fiberscope.task.tables.spelling import meaning
from fiberscope.util.errors import TaskError, located

MAX_YAML_BYTES = 20 * 10**6

_MOST_ITEMS = 2_000_000
_DEEPEST = 20


class Settings:
    def __init__(self, text: str) -> None:
        try:
            _refuse_depth(yaml.parse(text, Loader=yaml.BaseLoader))
            root = yaml.compose(text, Loader=yaml.BaseLoader)  # builds no objects, whatever tags the file has
        except yaml.MarkedYAMLError as error:
            line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
            raise TaskError(f"{line}not valid YAML: {error.problem}") from None
        except (yaml.YAMLError, ValueError) as error:
            raise TaskError(f"not valid YAML: {str(error).splitlines()[0]}") from None
        if not isinstance(root, yaml.MappingNode):
            raise TaskError("expected settings such as 'symbols: [a, b]'")
        self._nodes: dict[str, yaml.Node] = {}
        self._lines: dict[str, int] = {}
        self._items = 0
        for key, node in root.value:
            name, line = key.value if isinstance(key.value, str) else "", key.start_mark.line + 1
            if name in self._nodes or name == "<<":
                raise TaskError(f"line {line}: {name} repeats or merges settings; give each one once")
            self._nodes[name], self._lines[name] = node, line

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def at(self, key: str) -> AbstractContextManager[None]:
        if key not in self._nodes:
            raise TaskError(f"the setting {key} is missing")
        return located(f"line {self._lines[key]}, {key}")

    def is_list(self, key: str) -> bool:
        return isinstance(self._nodes.get(key), yaml.SequenceNode)

    def texts(self, key: str, depth: int = 0) -> Any:
        """Text, or lists of it nested to this depth."""
        with self.at(key):
            return self._nested(self._nodes[key], depth)

    def number(self, key: str, low: int, high: int, whole: bool = True) -> Any:
        text = self.texts(key)
        value = meaning({"on": "1", "off": "0"}.get(text.casefold(), text))
        with self.at(key):
            if isinstance(value, str) or (whole and not isinstance(value, int)) or not low <= value <= high:
                raise TaskError(f"expected a {'whole ' * whole}number from {low} to {high:,}, got {text!r}")
        return value

    def _nested(self, node: yaml.Node, depth: int) -> Any:
        self._items += 1
        if self._items > _MOST_ITEMS:
            raise TaskError(f"it expands to more than the limit of {_MOST_ITEMS:,} items")
        if not isinstance(node, yaml.SequenceNode if depth else yaml.ScalarNode) or not node.value:
            raise TaskError(f"expected {'a list' if depth else 'one value'} on line {node.start_mark.line + 1}")
        return [self._nested(item, depth - 1) for item in node.value] if depth else node.value.strip()


def _refuse_depth(events: Iterator[yaml.Event]) -> None:
    depth = 0
    for event in events:
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _DEEPEST:
            raise TaskError(f"its lists are nested more deeply than the limit of {_DEEPEST}")

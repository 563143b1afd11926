"""The types of what `Task` takes, and the checks of its plain settings."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, Union

from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError

if TYPE_CHECKING:
    from fiberscope.task.adapters.matrices import MatrixRule
    from fiberscope.task.adapters.modules import ModuleRule


class Symbolic(Protocol):
    """An expression or a variable of SymPy or CPMpy."""

    @property
    def args(self) -> Sequence[object]: ...


class Shaped(Protocol):
    """A tensor."""

    @property
    def shape(self) -> Sequence[int]: ...


class Annotations(Protocol):
    """The concepts as PyC declares them."""

    @property
    def labels(self) -> Sequence[str]: ...


Values: TypeAlias = str | type[bool] | Sequence[int | float | Fraction | str] | Array
Declarations: TypeAlias = Mapping[str, Values | Mapping[str, object] | Symbolic] | Annotations
Rule: TypeAlias = Union[
    str, float, Callable[..., object], Mapping[str, object], Symbolic, Shaped, "MatrixRule", "ModuleRule"
]
Examples: TypeAlias = Literal["all", "true", "unstated"]
Heads: TypeAlias = str | Sequence[Sequence[Sequence[str]]]


def check_settings(texts: Mapping[str, Any], switches: Mapping[str, Any], sentences: Mapping[str, Any]) -> None:
    for place, text in texts.items():
        if not isinstance(text, str):
            raise TaskError(f"{place}: expected text, got {text!r}")
    for place, switch in switches.items():
        if not isinstance(switch, bool):
            raise TaskError(f"{place}: expected true or false, got {switch!r}")
    for place, given in sentences.items():
        if not isinstance(given, list | tuple) or not all(isinstance(sentence, str) for sentence in given):
            raise TaskError(f"{place}: expected a list of sentences, got {given!r}")

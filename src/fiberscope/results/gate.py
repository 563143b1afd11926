"""What `--check` and `assert_identifiable` demand of a count."""

from dataclasses import dataclass

from fiberscope.results.findings import CountResult
from fiberscope.util.errors import TaskError
from fiberscope.util.phrases import plural


@dataclass(frozen=True)
class Gate:
    on_support: bool = False
    max_shortcuts: int = 0

    def __post_init__(self) -> None:
        if type(self.max_shortcuts) is not int or self.max_shortcuts < 0:
            raise TaskError(f"the number of shortcuts to allow must be a whole number, got {self.max_shortcuts!r}")

    def passes(self, result: CountResult) -> bool | None:
        """None while the bounds allow both answers."""
        count = result.admissible_on_support if self.on_support else result.admissible
        fewest, most = count.lower.value, count.upper.value  # None if too large to write
        if fewest is None or fewest - 1 > self.max_shortcuts:
            return False
        return True if most is not None and most - 1 <= self.max_shortcuts else None

    def outcome(self, result: CountResult) -> str:
        allowed = f"at most {plural(self.max_shortcuts, 'shortcut')}" if self.max_shortcuts else "no shortcut"
        word = {True: "passed", False: "failed", None: "undecided, which is no pass"}[self.passes(result)]
        return f"Check {word}: it demands {allowed}{' on the observed states' * self.on_support}."

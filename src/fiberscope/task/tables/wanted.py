"""Which columns a caller wants, and where a header has them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, takewhile

from fiberscope.task.tables.spelling import header_key
from fiberscope.task.tables.table import ROW_NAMES, untitled
from fiberscope.util.errors import TaskError, listing

_MEMBER = re.compile(r"(.+)\[\d+\]")
_NUMBERED = re.compile(r"(.*[^\W_])[\W_]+(\d{1,4})\]?")
_NO_TITLE = re.compile(r"|Unnamed: \d+|__index_level_\d+__")  # the last two are how pandas saves an index


@dataclass(frozen=True)
class Wanted:
    required: Sequence[str]
    optional: Sequence[str] = ()
    others: bool = False  # also every other column, under its own title
    ignored: Sequence[str] = ()  # but not these
    numbers: Collection[str] = ()  # the wanted columns that hold scores
    sequences: Sequence[str] = ()  # the wanted arrays whose length differs from row to row
    rename: Mapping[str, str] = field(default_factory=dict)
    fills_blanks: bool = False  # an empty cell is recoded to a value

    @cached_property
    def keys(self) -> set[str]:
        return set(map(header_key, [*self.required, *self.optional, *self.ignored, *self.arrays, *self.rename]))

    @cached_property
    def arrays(self) -> dict[str, list[str]]:
        """The wanted members of each array. A table may hold them all in one column of lists."""
        arrays: dict[str, list[str]] = {name: [] for name in self.sequences}
        for name in dict.fromkeys([*self.required, *self.optional]):
            if array := array_of(name):
                arrays.setdefault(array, []).append(name)
        return arrays

    def is_met_by(self, keys: Collection[str]) -> bool:
        """Whether a header with these keys has every required column."""

        def is_present(name: str) -> bool:
            array = array_of(name)
            spellings = [name, array, f"{array}[0]"] if array in self.sequences else [name, array or name]
            return any(header_key(spelling) in keys for spelling in spellings)

        return all(map(is_present, self.required))

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        """The column of each wanted name. An array that is held in one column is found under its own name."""
        titles = ["" if _NO_TITLE.fullmatch(title.strip()) else title.strip() for title in header]
        for old, position in match_header(titles, [], list(self.rename)).items():
            titles[position] = self.rename[old]
        keys = set(map(header_key, titles))
        for name in self.required:
            if header_key(name) == ROW_NAMES and ROW_NAMES not in keys and titles[:1] == [""]:
                titles[0] = name
        if self.others:
            return self._every_position([title or untitled(position) for position, title in enumerate(titles)])
        return match_header(titles, self._as_held(self.required, keys), self._as_held(self.optional, keys))

    def _as_held(self, names: Sequence[str], keys: Collection[str]) -> list[str]:
        """The names, with the members of each array replaced by the columns in which this header holds them."""
        held: dict[str, list[str]] = {}
        for array in self.arrays:
            first = f"{array}[0]"
            if header_key(array) in keys and header_key(first) not in keys:
                held[array] = [array]
            elif array in self.sequences:
                members = (f"{array}[{place}]" for place in count(1))
                held[array] = [first, *takewhile(lambda member: header_key(member) in keys, members)]
        columns: list[str] = []
        for name in names:
            columns += held.get(array := array_of(name), [name])
            if array in held:
                held[array] = []  # once is enough
        return columns

    def _every_position(self, titles: list[str]) -> dict[str, int]:
        spelt_otherwise = [name for name in self.ignored if name not in titles]
        titles = ["" if title in self.ignored else title for title in titles]
        found = match_header(titles, [*self.required, *spelt_otherwise], self.optional)
        for name, position in found.items():
            titles[position] = "" if name in self.ignored else name
        return match_header(titles, list(filter(None, titles)), [])


def array_of(name: str) -> str:
    """`digit` for `digit[0]`, and nothing for a name that is no member."""
    member = _MEMBER.fullmatch(name)
    return member[1] if member else ""


def stem_of(title: str) -> str:
    """`digit` for `digit_0` or `digit[0]`, and the title itself if it ends in no number."""
    numbered = _NUMBERED.fullmatch(title.strip())
    return numbered[1] if numbered else title


def arrays_among(titles: Sequence[str]) -> list[list[int]]:
    """The positions of each run of titles such as `digit_0`, `digit_1` and `digit_2`, in the order of their numbers."""
    by_stem: dict[str, list[tuple[int, int]]] = {}
    for position, title in enumerate(titles):
        if numbered := _NUMBERED.fullmatch(title.strip()):
            by_stem.setdefault(header_key(numbered[1]), []).append((int(numbered[2]), position))
    runs = [sorted(members) for members in by_stem.values() if len(members) > 1]
    return [[position for _, position in run] for run in runs if [place for place, _ in run] == list(range(len(run)))]


def match_header(header: Sequence[str], required: Sequence[str], optional: Sequence[str]) -> dict[str, int]:
    """The position of each wanted name that the header has."""
    wanted = dict.fromkeys([*required, *optional])
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for position, title in enumerate(map(str.strip, header)):
        if title in wanted:
            exact.setdefault(title, []).append(position)
        elif title:
            loose.setdefault(header_key(title), []).append(position)
    claims = Counter(header_key(name) for name in wanted if name not in exact)
    found = {}
    for name in wanted:
        positions = exact.get(name) or (loose.get(header_key(name)) if claims[header_key(name)] == 1 else None)
        if positions and len(positions) > 1:
            raise TaskError(f"columns {listing(str(position + 1) for position in positions)} are all named {name}")
        if positions:
            found[name] = positions[0]
    missing = [name for name in required if name not in found]
    if missing:
        hint = "" if found else ". For a table without a header, give the names with --columns"
        raise TaskError(f"missing column {listing(missing)}; the columns are {listing(map(repr, header), 12)}{hint}")
    return found

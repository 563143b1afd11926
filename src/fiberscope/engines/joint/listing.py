"""Every shortcut under joint heads, in order of the number of states that it moves."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice, product
from typing import TYPE_CHECKING

from fiberscope.logic.region import State
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.arrays import as_rows
from fiberscope.util.clock import check_time

if TYPE_CHECKING:
    from fiberscope.engines.joint.engine import WholeStateEngine

_STATES_AT_ONCE = 256


def simplest_by_state(engine: "WholeStateEngine") -> Iterator[Relabeling]:
    states = engine.support.states()
    batches = iter(lambda: list(islice(states, _STATES_AT_ONCE)), [])
    images = (
        pair for batch in batches for pair in zip(batch, engine.images(as_rows(batch, len(batch[0]))), strict=True)
    )
    for moves in moves_by_size(images):
        if engine.keeps_apart(dict(moves)):
            yield Relabeling.of_states(engine.task.architecture, moves)


def moves_by_size(images: Iterable[tuple[State, Iterable[State]]]) -> Iterator[Sequence[tuple[State, State]]]:
    options = []
    for state, own in images:
        moves = []
        for image in own:
            check_time()
            if image != state:
                moves.append((state, image))
                yield moves[-1:]
        options += [moves] if moves else []
    for size in range(2, len(options) + 1):
        for moved in combinations(options, size):
            for chosen in product(*moved):
                check_time()
                yield chosen

"""Random admissible maps under joint heads."""

from random import Random
from typing import TYPE_CHECKING

from fiberscope.engines.answers import Sampler
from fiberscope.logic.region import Region, State
from fiberscope.task.maps.map import MOST_TABULATED
from fiberscope.task.relabeling import Relabeling
from fiberscope.util.clock import check_time
from fiberscope.util.errors import TaskError

if TYPE_CHECKING:
    from fiberscope.engines.joint.engine import WholeStateEngine
    from fiberscope.engines.joint.separated import SeparatedEngine

_PILOT_DRAWS = 200


def sampler_by_state(engine: "WholeStateEngine") -> Sampler:
    regions = _images_of_each_state(engine)

    def draw(rng: Random) -> Relabeling:
        return Relabeling.of_states(engine.task.architecture, ((state, images.draw(rng)) for state, images in regions))

    return Sampler(draw, uniform=all(images.diagram for _, images in regions))


def _images_of_each_state(engine: "WholeStateEngine") -> list[tuple[State, Region]]:
    support = engine.support.as_list(MOST_TABULATED)
    if not support.is_listed or len(support.rows) > MOST_TABULATED:
        raise TaskError(
            f"with joint heads a random map gives an image to each observed state, and more than {MOST_TABULATED:,} "
            "cannot be written out; list the shortcuts instead, or give the rows of your data"
        )
    return list(zip(map(tuple, support.rows.tolist()), engine.images(support.rows), strict=True))


def separating_sampler(engine: "SeparatedEngine") -> Sampler:
    """Starting afresh at each clash is uniform. So is drawing only that image again, where nothing can be shared."""
    annotated = {entry.state for entry in engine.support.annotations}
    regions = _images_of_each_state(engine)
    regions.sort(key=lambda entry: (not engine.is_held(entry[0]), entry[0] not in annotated))
    is_even = engine.task.one_to_one and all(map(engine.is_held, annotated))

    def attempt(rng: Random, patience: int) -> Relabeling | None:
        owners: dict[State, object] = {}
        moves = []
        for state, images in regions:
            check_time()
            kind = engine.kind_of(state)
            drawn = (images.draw(rng) for _ in range(patience))
            if (image := next((image for image in drawn if owners.setdefault(image, kind) == kind), None)) is None:
                return None
            moves.append((state, image))
        return Relabeling.of_states(engine.task.architecture, moves)

    pilot = Random(0)
    can_restart = not is_even and any(attempt(pilot, 1) for _ in range(_PILOT_DRAWS))

    def draw(rng: Random) -> Relabeling:
        while (relabeling := attempt(rng, 1 if can_restart else 20 * len(regions))) is None:
            pass
        return relabeling

    return Sampler(draw, uniform=(is_even or can_restart) and all(images.diagram for _, images in regions))

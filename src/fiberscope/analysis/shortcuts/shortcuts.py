"""`shortcuts`, `list_shortcuts`, `sample_shortcuts` and `check_map`."""

import math
from collections.abc import Iterator
from itertools import islice
from numbers import Integral
from random import Random

from fiberscope.analysis.auditing.assumptions import assumptions_of
from fiberscope.analysis.auditing.recorded import check_labels
from fiberscope.analysis.shortcuts.describing import describe, example_of, look_beyond_the_data
from fiberscope.engines.analysis import Analysis
from fiberscope.engines.engine import Engine, Witness
from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.results.findings import Shortcut
from fiberscope.results.symmetries import MapCheck, ShortcutList, ShortcutSample
from fiberscope.task.maps.map import Map, MapSource
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.support import observe
from fiberscope.task.task import Heads
from fiberscope.task.weighting import Weighting, with_tolerance
from fiberscope.util import allowances
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, best_effort, check_time, deadline, limited_to, part_of, until
from fiberscope.util.errors import Stop, TaskError, TooLarge

_MOST_IDENTITIES_IN_A_ROW = 200


def shortcuts(
    task: TaskSource, *, heads: Heads | None = None, tolerance: float = 0, time_limit: float = DEFAULT_TIME_LIMIT
) -> Iterator[Shortcut]:
    """Every shortcut on the observed states, lazily, those that change fewest cells first.

    It ends only when there are no more. If the next one takes over `time_limit` seconds, it raises OutOfReach.
    """
    deadline(time_limit)
    return _one_by_one(_simplest(Analysis(with_tolerance(as_task(task, heads), tolerance))), time_limit)


def list_shortcuts(
    task: TaskSource,
    limit: int = 10,
    *,
    heads: Heads | None = None,
    tolerance: float = 0,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> ShortcutList:
    """The first `limit` of `shortcuts`, as one result."""
    end, analysis = deadline(time_limit), Analysis(with_tolerance(as_task(task, heads), tolerance))
    found, stop = _gather(islice(_simplest(analysis), _whole(limit, "the number of shortcuts")), end)
    declared = analysis.task.architecture.declaration(analysis.task.concepts)
    return ShortcutList(
        analysis.task.name,
        declared,
        analysis.on_support,
        found,
        bool(stop),
        stop=stop or analysis.stop,
        assumptions=assumptions_of(analysis),
        label_check=check_labels(analysis.task),
    )


def sample_shortcuts(
    task: TaskSource,
    size: int = 1,
    *,
    seed: int = 0,
    heads: Heads | None = None,
    tolerance: float = 0,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> ShortcutSample:
    """Independent draws from the shortcuts on the observed states; none if there is no shortcut."""
    end, analysis = deadline(time_limit), Analysis(with_tolerance(as_task(task, heads), tolerance))
    rng, uniform = Random(_whole(seed, "the seed")), []

    def draws() -> Iterator[Shortcut]:
        engine = _prepare(analysis)
        if analysis.on_support.is_one:
            return
        sampler = engine.sampler()
        uniform.append(sampler.uniform)
        while True:
            drawn = (sampler.draw(rng) for _ in range(_MOST_IDENTITIES_IN_A_ROW))
            if (shortcut := next((relabeling for relabeling in drawn if relabeling.size), None)) is None:
                raise TooLarge("every map that was drawn is the identity")
            yield _present(analysis, engine, shortcut)

    found, stop = _gather(islice(draws(), _whole(size, "the size of the sample")), end)
    declared = analysis.task.architecture.declaration(analysis.task.concepts)
    return ShortcutSample(
        analysis.task.name,
        declared,
        analysis.on_support,
        found,
        bool(stop),
        int(seed),
        all(uniform),
        stop=stop or analysis.stop,
        assumptions=assumptions_of(analysis),
        label_check=check_labels(analysis.task),
    )


def check_map(
    task: TaskSource,
    source: MapSource,
    *,
    heads: Heads | None = None,
    tolerance: float = 0,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> MapCheck:
    """Whether a map is admissible; if not, an observed state that refutes it."""
    end, task = deadline(time_limit), with_tolerance(as_task(task, heads), tolerance)
    given = Map(task, source)
    relabeling = given.relabeling
    admissible = keeps_every_label = refuting = wrong = twin = share = None
    with until(end, "the search for a changed label") as effort:
        with best_effort(allowances.CHECKING_A_MAP):
            support = observe(task)
            refuting, twin = relabeling.find_refutation(task, support)
            if task.tolerance and refuting is not None:
                weighting = Weighting(task, support)
                share = weighting.wrong(relabeling) / weighting.total
                refuting, twin = (None, None) if weighting.admits(relabeling) else (refuting, twin)
            admissible = refuting is None
        if refuting is not None and relabeling.changes_label(task.label_parts, refuting[None]).all():
            wrong = refuting
        else:
            wrong = relabeling.find_wrong_label(task)
        keeps_every_label = wrong is None
    stop = effort.cause if admissible is None or keeps_every_label is None else None
    refuted_by, wrong_label, merged_with = (example_of(task, relabeling, state) for state in (refuting, wrong, twin))
    declared = task.architecture.declaration(task.concepts)
    return MapCheck(
        task.name,
        declared,
        given,
        admissible,
        refuted_by,
        keeps_every_label,
        wrong_label,
        merged_with,
        share,
        stop=stop,
    )


def _whole(number: int, what: str) -> int:
    if isinstance(number, bool) or not isinstance(number, Integral) or not 0 <= number < 2**63:
        raise TaskError(f"{what} must be a whole number from 0 to 2^63, got {number!r}")
    return int(number)


def _prepare(analysis: Analysis) -> Engine:
    analysis.decide()
    with best_effort(allowances.COUNT_BEFORE_LISTING):
        analysis.count()
    return analysis.require_engine()


def _simplest(analysis: Analysis) -> Iterator[Shortcut]:
    engine = _prepare(analysis)
    found = engine.simplest()
    left = (analysis.on_support.value or math.inf) - 1  # a known count saves proving that there are no more
    while left and (relabeling := next(found, None)):
        left -= 1
        yield _present(analysis, engine, relabeling)


def _present(analysis: Analysis, engine: Engine, relabeling: Relabeling) -> Shortcut:
    check_time()
    return describe(analysis.task, look_beyond_the_data(engine, analysis.confirm(Witness(relabeling))))


def _one_by_one(found: Iterator[Shortcut], seconds: float) -> Iterator[Shortcut]:
    while True:
        with part_of(seconds), limited_to(seconds):
            shortcut = next(found, None)
        if shortcut is None:
            return
        yield shortcut


def _gather(found: Iterator[Shortcut], end: float) -> tuple[tuple[Shortcut, ...], Stop | None]:
    gathered = []
    with until(end, "the search for shortcuts") as effort:
        for shortcut in found:
            gathered.append(shortcut)
    return tuple(gathered), effort.stop

"""`compare`: independent counts, which share one time limit and any workers."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fiberscope.analysis.auditing.count import count
from fiberscope.formats.catalog import task_files
from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.results.count_table import CountEntry, CountTable
from fiberscope.results.findings import CountResult
from fiberscope.results.gate import Gate
from fiberscope.task.heads import NAMED
from fiberscope.task.task import Task
from fiberscope.task.weighting import with_tolerance
from fiberscope.util import allowances
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, best_effort, deadline, time_left, until
from fiberscope.util.errors import TaskError, suggestion
from fiberscope.util.progress import announce
from fiberscope.util.workers import as_finished, job_count, using

if TYPE_CHECKING:
    from concurrent.futures import Executor

_WORTH_A_SECOND_TRY = 2  # times the time that a count had at first
_NO_TIME = 1e-9  # as a time limit: only what is known without any work

Tasks = TaskSource | Iterable[TaskSource] | Mapping[str, TaskSource]
Place = tuple[str, str]  # the names of a task and of an architecture


def compare(
    tasks: Tasks,
    heads: str | Iterable[str] | None = None,
    *,
    on_support: bool = False,
    tolerance: float = 0,
    time_limit: float = DEFAULT_TIME_LIMIT,
    jobs: int = 1,
    executor: "Executor | None" = None,
) -> CountTable:
    """Count the admissible maps of several tasks under several architectures.

    Args:
        tasks: tasks, task files or names of built-in tasks; or a dict of them, by the name to show.
        heads: names of architectures. By default all five.
        on_support: count on the observed states only, and not over all cells.
        tolerance: as for `count`.
        time_limit: seconds for the whole table. A count that is not finished by then is given as proven bounds.
        jobs: the counts are spread over so many processes, or over the workers of an `executor`.
    """
    end = deadline(time_limit)
    columns = _architectures(heads)
    rows = {name: with_tolerance(task, tolerance) for name, task in _named_tasks(tasks).items()}
    counts = _Counts(tolerance, on_support)
    for name, task in rows.items():
        for architecture in columns:
            counts.add((name, architecture), task)
    with using(jobs, executor), until(end):
        counts.run()
    entries = tuple(counts.entry((name, architecture)) for name in rows for architecture in columns)
    return CountTable(tuple(rows), columns, on_support, entries)


def _named_tasks(tasks: Tasks) -> dict[str, Task]:
    if isinstance(tasks, str | os.PathLike) or not isinstance(tasks, Iterable):
        tasks = [tasks]
    if isinstance(tasks, Mapping):
        named = {str(name): as_task(source, None) for name, source in tasks.items()}
    else:
        sources = list(tasks)
        loaded = [as_task(source, None) for source in sources]
        named = dict(zip(distinct_names(sources, loaded), loaded, strict=True))
    if not named:
        raise TaskError("give at least one task to compare")
    return named


def distinct_names(sources: list[TaskSource], tasks: list[Task]) -> list[str]:
    """A built-in task goes by its short name, and another by its title or its file's. Paths tell like ones apart."""
    paths = [None if isinstance(source, Task) else str(source) for source in sources]
    titles = []
    for path, task in zip(paths, tasks, strict=True):
        is_built_in = path in task_files() and not Path(path or "").is_file()
        titles.append(path if path and is_built_in else task.name or Path(path or "task").stem)
    times, names = Counter(titles), list[str]()
    for number, (title, path) in enumerate(zip(titles, paths, strict=True), 1):
        name = title if times[title] == 1 or path == title else f"{title} ({path or number})"
        while name in names:
            name = f"{name} ({number})"
        names.append(name)
    return names


def _architectures(heads: str | Iterable[str] | None) -> tuple[str, ...]:
    if heads is None:
        return NAMED
    given = [heads] if isinstance(heads, str) or not isinstance(heads, Iterable) else heads
    names = [name.strip().casefold() for name in ",".join(map(str, given)).split(",")]
    for name in names:
        if name not in NAMED:
            raise TaskError(f"unknown architecture {name!r}. {suggestion(name, NAMED)}")
    return tuple(dict.fromkeys(names))


class _Counts:
    def __init__(self, tolerance: float, on_support: bool) -> None:
        self._tolerance, self._on_support = tolerance, on_support
        self._variants: dict[Place, Task] = {}
        self._like: dict[Place, Place] = {}  # as `shared` is like `factorized` for a task without arrays
        self._found: dict[Place, CountResult | str] = {}  # or why the heads do not fit

    def add(self, place: Place, task: Task) -> None:
        try:
            variant = with_tolerance(task.with_heads(place[1]), self._tolerance)
        except TaskError as error:
            self._found[place] = str(error)
            return
        for other, known in self._variants.items():
            if other[0] == place[0] and known.architecture.is_like(variant.architecture):
                self._like[place] = other
                return
        self._variants[place] = variant

    def run(self) -> None:
        """Each count first gets an equal share. Those that need more start again with what the others left."""
        places, had = list(self._variants), 0.0
        while places:
            seconds = time_left() * min(1, job_count() / len(places))
            if seconds <= _WORTH_A_SECOND_TRY * had:
                return
            if job_count() > 1:
                self._run_on_workers(places, seconds)
            else:
                self._run_here(places)
            places, had = list(filter(self._lacked_time, places)), seconds

    def entry(self, place: Place) -> CountEntry:
        counted = self._like.get(place, place)
        if counted not in self._found:
            self._found[counted] = _counted(self._variants[counted], self._tolerance, _NO_TIME)
        result = self._found[counted]
        if isinstance(result, str):
            return CountEntry(*place, count=None, note=result, is_conditional=False, result=None)
        result = replace(result, assumptions=replace(result.assumptions, heads=place[1]))
        number = result.admissible_on_support if self._on_support else result.admissible
        gate = Gate(on_support=self._on_support)
        is_conditional = bool(number.is_one) and not gate.passes(result)
        note = None
        if is_conditional:
            note = gate.outcome(result)
        elif not number.exact:
            note = " ".join(map(str, result.stops))
        return CountEntry(*place, number, note, is_conditional, result)

    def _run_here(self, places: list[Place]) -> None:
        for done, place in enumerate(places):
            announce(f"counting {place[0]} with {place[1]} heads")
            seconds = allowances.COMPARED_COUNT.split(len(places) - done).seconds()
            self._found[place] = _counted(self._variants[place], self._tolerance, max(seconds, _NO_TIME))

    def _run_on_workers(self, places: list[Place], seconds: float) -> None:
        announce("counting on the workers")
        pieces = [(self._variants[place], self._tolerance, seconds) for place in places]
        with best_effort(allowances.COMPARED_COUNTS):
            for results in as_finished(_counted, pieces):
                self._found.update((places[position], result) for position, result in results)

    def _lacked_time(self, place: Place) -> bool:
        result = self._found.get(place)
        if isinstance(result, CountResult):
            return any(stop.cause == "time" for stop in result.stops)
        return result is None


def _counted(task: Task, tolerance: float, seconds: float) -> CountResult | str:
    """Or why there is no count: annotations with gaps may fit some heads and not others."""
    try:
        return count(task, tolerance=tolerance, time_limit=seconds)
    except TaskError as error:
        if not task.annotations:
            raise
        return str(error)

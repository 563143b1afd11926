"""One round of the command: take a sheet in, ground, and write the next one."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fiberscope.models.grounding.answers import Frequencies, named_answers, read_annotations, read_frequencies
from fiberscope.models.grounding.conclusion import conclude
from fiberscope.models.grounding.files.examples import read_examples
from fiberscope.models.grounding.files.sheet import is_filled_sheet, read_sheet, write_sheet
from fiberscope.models.grounding.files.store import Entry, Store
from fiberscope.models.grounding.problem import Problem
from fiberscope.models.grounding.spot_check import draw_places
from fiberscope.models.grounding.study import Study
from fiberscope.results.groundings import Grounding
from fiberscope.task.tables.table import TableLike, TableSource
from fiberscope.task.task import Task
from fiberscope.util.errors import TaskError, located
from fiberscope.util.progress import announce


class Round:
    def __init__(self, task: Task, examples: str | TableSource, patterns: Sequence[str], folder: Path) -> None:
        announce("reading the examples")
        self.store = Store(folder)
        inputs, labels, context, self._paths = read_examples(task, examples, patterns, self.store)
        with located(examples.source if isinstance(examples, TableSource) else examples):
            self._problem = Problem.of(task, inputs, labels, context)
        self._concepts, self._is_present = self._problem.wiring.concepts, self._problem.dealt.is_present
        self._record = self.store.record(self._problem.inputs_digest)

    def take_in(self, sheet: TableLike) -> int:
        """Its answers are on disk before any work starts. Returns how many were new."""
        news = self._news_in(sheet)
        self._record.answers += news
        self.store.keep(self._record)
        return len(news)

    def protect(self, path: str) -> None:
        """Even --force does not write over answers that the store lacks."""
        is_safe = not is_filled_sheet(path, self._problem)
        with suppress(TaskError):  # it has a typo, or is about other inputs
            is_safe = is_safe or not self._news_in(path)
        if not is_safe:
            raise TaskError(f"{path} has answers that are not stored yet; give it with --annotations, or delete it")

    def ground(
        self, batch: int, seed: int | None, spot_check: int | None, frequencies: Frequencies | None
    ) -> Grounding:
        """A seed or a spot check that is not given stays as it was in the last round."""
        record = self._record
        record.seed = record.seed if seed is None else seed
        record.spot_check = record.spot_check if spot_check is None else spot_check
        with located(self.store.answers_file):
            answers = read_annotations(record.latest, self._concepts, self._is_present)
        priors = read_frequencies(frequencies, self._problem.wiring)
        self.store.keep(record)
        spot_places = draw_places(record.spot_check, self._is_present, record.seed)
        earlier = self.store.arrays("work", record.inputs)
        result = conclude(Study(self._problem, answers, priors, spot_places, record.seed, earlier), batch)
        self.store.keep_arrays("work", record.inputs, result._work)
        return result

    def write_sheet(self, path: str, result: Grounding, overwrite: bool) -> None:
        write_sheet(path, result, self._problem, self._paths, overwrite)

    def _news_in(self, sheet: TableLike) -> list[Entry]:
        return self._record.news(named_answers(read_sheet(sheet, self._problem), self._concepts))

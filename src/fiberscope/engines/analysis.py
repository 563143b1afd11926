"""One task under one architecture: gets the verdict before the count, and knows why either is missing."""

import math
from dataclasses import replace

import numpy as np

from fiberscope.engines.choice import engine_for
from fiberscope.engines.engine import Engine, Witness, every_map
from fiberscope.logic.diagrams.compiler import compile_diagram
from fiberscope.logic.expressions.expression import scope_of
from fiberscope.results.numbers import Count, Product
from fiberscope.task.support import Support, observe
from fiberscope.task.task import Task
from fiberscope.task.weighting import Weighting
from fiberscope.util import allowances, log
from fiberscope.util.arrays import bits_of
from fiberscope.util.clock import best_effort, check_time, time_left
from fiberscope.util.errors import OutOfReach, OutOfTime, Stop, TooLarge
from fiberscope.util.turns import take_turns

COUNTED_BY = "the count is exact, by "

_ONLY_BOUNDED = Stop("the count", "method", "only quick bounds were asked for", "count the task by itself")
_ONLY_JUDGED = Stop("the count", "method", "only the verdict was asked for", "ask for the count")
_NO_FORMULA = Stop("the count", "method", "only bounds are known for this kind of task")


class Analysis:
    """Whatever is cut short by the time limit leaves wide bounds or an undecided verdict."""

    def __init__(self, task: Task, support: Support | None = None) -> None:
        self.task, self.support = task, support
        self.engine: Engine | None = None
        self.witness: Witness | None = None
        self._stop: Stop | None = None
        self.observed = 1, math.prod(task.concepts.sizes)  # the fewest and the most states
        self.used_concepts = set(bits_of(scope_of(task.label_parts)))
        self._free = Count(Product(), every_map(task.architecture))

    @property
    def on_support(self) -> Count:
        if self.engine is None:
            return Count(Product(), every_map(self.task.architecture))
        count, estimate = self.engine.on_support, self.engine.estimate
        is_of_use = (
            estimate
            and not count.exact
            and count.lower_log2 <= estimate.upper_log2
            and estimate.lower_log2 <= count.upper_log2
        )
        return replace(count, estimate=estimate) if is_of_use else count

    @property
    def admissible(self) -> Count:
        count, ceiling = self.on_support * self._free, every_map(self.task.architecture)
        return count if count.exact or count.upper_log2 < ceiling.log2 else replace(count, upper=ceiling)

    @property
    def stop(self) -> Stop | None:
        """Why the verdict is open or the count is only bounded, after the last try. None if the count is exact."""
        return None if self.admissible.exact else self._stop

    def decide(self) -> None:
        """Look for a witness, in part of the time left."""
        if self.engine:
            return
        with best_effort(allowances.DECISION) as effort:
            self.support = support = self.support or observe(self.task)
            self.engine = engine = engine_for(self.task, support)
            with best_effort(allowances.FIRST_SEARCH):
                self._find_witness(engine)
            self.observed = support.size_bounds
            self._free = Count.exactly(Product()) if self.task.closed else engine.free_cells()
        self._stop = effort.cause

    def require_engine(self) -> Engine:
        """After `decide`: the engine, or OutOfReach with the reason why there is none."""
        if self.engine is None:
            raise self._stop.as_error() if self._stop else OutOfTime()
        return self.engine

    def bound(self) -> None:
        """After `decide`: the bounds that come quickly, for a caller who may not need the number."""
        if self.engine is not None and not self.on_support.exact:
            with best_effort(allowances.QUICK_BOUNDS):
                self.engine.bound()
            if not self.on_support.exact:
                self._stop = _ONLY_BOUNDED

    def count(self) -> None:
        engine = self.engine
        if engine is not None and not self.on_support.exact:
            self._count(engine)
        if engine is not None and self.on_support.exact:
            log.note(f"{COUNTED_BY}{engine.method}")

    def _count(self, engine: Engine) -> None:
        """If the count does not finish, what time is left goes to a witness, then to an estimate."""
        will_estimate = engine.can_estimate and allowances.SHORTEST_WITH_ESTIMATE < time_left() < math.inf
        allowance = allowances.COUNT_BEFORE_ESTIMATE if will_estimate else allowances.COUNT
        with best_effort(allowance if self.witness else allowances.COUNT_BEFORE_SEARCH) as effort:
            engine.count()
        if not self.on_support.exact:
            self._stop = (effort.cause or _NO_FORMULA)._replace(work=allowance.work)
        if self.witness is None and not self.on_support.is_one:
            with best_effort(allowances.FIRST_SEARCH if will_estimate else allowances.DECISION):
                self._find_witness(engine)
        if will_estimate and not self.on_support.exact:
            with best_effort(allowances.ESTIMATE):
                engine.approximate()

    def judge(self) -> None:
        """After `decide`: spend the time left on the verdict alone."""
        with best_effort(allowances.DECISION) as effort:
            self.settle()
        self._stop = effort.stop or _ONLY_JUDGED

    def settle(self) -> None:
        """Get the verdict, and a witness if there is one, or raise OutOfReach."""
        self.decide()
        if self.witness or self.on_support.is_one:
            return
        engine = self.require_engine()

        def count() -> None:
            engine.count()
            if not self.on_support.exact:
                check_time()  # a count that is cut short may return its bounds instead of raising
            if not self.on_support.is_one:
                raise OutOfReach("it gives no shortcut to show")

        def search() -> None:
            self._find_witness(engine)

        take_turns({"the count": count, "the search for a shortcut": search}, allowances.TURN_OF_VERDICT)

    def find_confusions(self) -> None:
        with best_effort(allowances.USED_CONCEPTS):
            self.used_concepts = _used_concepts(self.task)
        if self.engine:
            self.engine.find_confusions()

    def confirm(self, witness: Witness) -> Witness:
        """Recheck a shortcut with the plain evaluator, and give it an example."""
        assert self.engine is not None
        relabeling, support = witness.relabeling, self.engine.support
        state = relabeling.moved_state(support) if witness.state is None else witness.state
        rows = support.examples if state is None else np.concatenate([state[None], support.examples])
        if self.task.tolerance:
            weighting = Weighting(self.task, support)
            is_refuted = not weighting.admits(relabeling)
            witness = replace(witness, wrong_share=weighting.wrong(relabeling) / weighting.total)
        else:
            is_refuted = relabeling.refuted_on(self.task, support, rows) is not None
        if not relabeling.size or is_refuted:
            raise AssertionError("an engine returned a shortcut that the plain evaluator rejects")
        self.engine.at_least(Product.of(2))
        return replace(witness, state=state)

    def _find_witness(self, engine: Engine) -> None:
        witness = next(engine.shortcuts(), None)
        if witness is None:
            engine.exactly(Product())
        else:
            self.witness = self.confirm(witness)


def _used_concepts(task: Task) -> set[int]:
    """The concepts that some label depends on. Without a diagram, those that it mentions."""
    used = set()
    for label in task.label_parts:
        try:
            used |= set(compile_diagram(label).variables)
        except TooLarge:
            used |= set(label.variables)
    return used

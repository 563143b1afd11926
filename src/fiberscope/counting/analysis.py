"""One task under one architecture: picks the engine, and gets the verdict before the count."""

from contextlib import suppress

from fiberscope.clock import best_effort
from fiberscope.counting.engine import Engine, Witness, every_map
from fiberscope.counting.fibers import split_into_fibers
from fiberscope.counting.joint import JointEngine
from fiberscope.counting.joint_by_label import ByLabelEngine
from fiberscope.counting.tables import TableEngine
from fiberscope.errors import OutOfReach
from fiberscope.knowledge.compiler import GENEROUS
from fiberscope.results.numbers import Count, Product
from fiberscope.task.support import Support, observe
from fiberscope.task.task import Task


class Analysis:
    """Whatever is cut short by the time limit leaves wide bounds or an undecided verdict."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.support: Support | None = None
        self.engine: Engine | None = None
        self.witness: Witness | None = None
        self._free = Count(Product(), every_map(task.architecture))

    @property
    def on_support(self) -> Count:
        return self.engine.on_support if self.engine else Count(Product(), every_map(self.task.architecture))

    @property
    def admissible(self) -> Count:
        count, ceiling = self.on_support * self._free, every_map(self.task.architecture)
        return count if count.exact or count.upper_log2 < ceiling.log2 else Count(count.lower, ceiling)

    def decide(self) -> None:
        """Look for a witness, in part of the time left."""
        with suppress(OutOfReach):
            self.support = support = observe(self.task)
            self.engine = engine = _engine_for(self.task, support)
            self._free = engine.free_cells()
            with best_effort(share=0.5):
                self._find_witness(engine)

    def count(self) -> None:
        if self.engine is None or self.on_support.exact:
            return
        with best_effort():
            self.engine.count()
        if self.witness is None and not self.on_support.is_one:
            with best_effort():
                self._find_witness(self.engine)

    def verify(self, witness: Witness, support: Support) -> None:
        rows = support.examples if witness.state is None else witness.state[None]
        witness.relabeling.verify(self.task, support, rows)

    def _find_witness(self, engine: Engine) -> None:
        witness = next(engine.shortcuts(), None)
        if witness is None:
            engine.exactly(Product())
            return
        self.verify(witness, engine.support)
        self.witness = witness
        engine.at_least(Product.of(2))


def _engine_for(task: Task, support: Support) -> Engine:
    if not task.architecture.is_joint:
        return TableEngine(task, support)
    with best_effort(share=0.4):
        return JointEngine(task, support, split_into_fibers(task, support, GENEROUS))
    return ByLabelEngine(task, support)

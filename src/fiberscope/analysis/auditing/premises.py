"""What a pass may rest on: the task again, without the examples that the user did not state or the data belies."""

from typing import Literal, TypeAlias

import numpy as np

from fiberscope.analysis.auditing.recorded import Recorded, read_recorded
from fiberscope.engines.analysis import Analysis
from fiberscope.logic.region import Region
from fiberscope.task.concepts import BLANK
from fiberscope.task.data import Annotation
from fiberscope.task.task import Task
from fiberscope.util import allowances
from fiberscope.util.arrays import Array
from fiberscope.util.clock import best_effort
from fiberscope.util.errors import TaskError

Premise: TypeAlias = Literal["agreeing_rows", "true_examples"]


def cautious_tasks(task: Task, recorded: Recorded | None = None) -> dict[Premise, Task]:
    """The further tasks on which a pass must hold. Give `recorded` if it has been read already.

    `agreeing_rows` has only the rows whose recorded labels bear out the rules, where there are such rows and others.
    `true_examples` has no false example, where nobody said that training sees them. Its support may be empty.
    """
    recorded = recorded or read_recorded(task)
    found: dict[Premise, Task] = {}
    if recorded and recorded.agreeing.any() and not recorded.agreeing.all():
        lost = recorded.unconfirmed_states
        found["agreeing_rows"] = task.replaced(
            data=recorded.data.only(recorded.agreeing),
            annotations=tuple(entry for entry in task.annotations if _stands(entry, task, lost)),
            closed=task.closed and not len(lost),  # a lost state still exists
        )
    if task.examples_unstated:
        found["true_examples"] = _on_true_examples(task)
    return found


class Premises:
    """The analyses are made at once and start undecided, so one that never gets its turn cannot let a check pass."""

    def __init__(self, main: Analysis) -> None:
        self._main = main
        self.recorded = read_recorded(main.task)
        self.analyses = {premise: Analysis(task) for premise, task in cautious_tasks(main.task, self.recorded).items()}
        # Without a tolerance, it does not matter how often a state occurs.
        keeps_every_state = self.recorded and not len(self.recorded.unconfirmed_states)
        if "agreeing_rows" in self.analyses and keeps_every_state and not main.task.tolerance:
            self.analyses["agreeing_rows"] = main

    @property
    def recounts(self) -> dict[Premise, Analysis]:
        return {premise: analysis for premise, analysis in self.analyses.items() if analysis is not self._main}

    def recount(self) -> None:
        """Beside countless shortcuts, a second verdict changes little and gets little time."""
        matters = self._main.on_support.lower.is_short
        allowance = allowances.RECOUNT if matters else allowances.RECOUNT_BESIDE_SHORTCUTS
        recounts = self.recounts
        for done, (premise, analysis) in enumerate(recounts.items()):
            try:
                with best_effort(allowance.split(len(recounts) - done)):
                    analysis.decide()
                    analysis.count()
            except TaskError:
                if premise != "true_examples" or analysis.support is not None:
                    raise
                del self.analyses[premise]  # no example is true, so the false ones are no assumption


def _on_true_examples(task: Task) -> Task:
    """An annotated row with empty cells is left out if only false examples fit it."""
    true = task.with_examples("true")

    def fits_a_true_example(entry: Annotation) -> bool:
        if BLANK not in entry.state or true.where is None:
            return True
        given = {concept: entry.state[concept] for concept in entry.concepts}
        return Region(true.where, task.concepts.sizes).find(given) is not None

    return true.replaced(annotations=tuple(filter(fits_a_true_example, task.annotations)), closed=False)


def _stands(entry: Annotation, task: Task, lost: Array) -> bool:
    """An annotation makes its state observed, and so would bring a lost state's label back in.

    That does no harm where the rules are fixed and the state is annotated whole, since it then keeps any label.
    """
    if len(entry.concepts) == len(task.concepts) and task.label_layer == "fixed":
        return True
    state = np.array(entry.state)
    return not ((lost == state) | (state == BLANK)).all(axis=1).any()

"""What is to be grounded: the rules, the inputs and the labels, checked against each other."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fiberscope.models.grounding.inputs import Dealt, Inputs, Wiring, steps_in
from fiberscope.models.likelihood.completion import Context, fixed_cells, needs_context, output_members
from fiberscope.models.likelihood.evidence import Evidence
from fiberscope.models.likelihood.given_labels import Labels
from fiberscope.models.likelihood.likelihood import Likelihood
from fiberscope.task.task import Task
from fiberscope.util.errors import TaskError

_HASHED_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Problem:
    task: Task
    wiring: Wiring
    dealt: Dealt
    evidence: Evidence

    @classmethod
    def of(cls, task: Task, inputs: Inputs, labels: Labels, context: Context) -> "Problem":
        if not needs_context(task.concepts) and any(own is not None for own in context):
            raise TaskError("this task has no known inputs and no sequences, so known and lengths do not apply")
        steps = steps_in(task, inputs)
        if steps and task.concepts.has_any_length:
            task = task.with_longest(steps)
        wiring = Wiring.of(task, steps)
        dealt = wiring.deal(inputs, context.lengths)
        fixed = fixed_cells(task.concepts, context, len(dealt), steps)
        evidence = Evidence(Likelihood(task), labels, fixed, output_members(task.concepts, steps))
        return cls(task, wiring, dealt, evidence)

    @cached_property
    def inputs_digest(self) -> str:
        """Answers hold for as long as this stays the same."""
        digest = hashlib.sha256()
        for inputs in (inputs for slots in self.dealt.inputs for inputs in slots):
            digest.update(str(inputs.shape).encode())
            for start in range(0, len(inputs), _HASHED_AT_ONCE):
                digest.update(np.ascontiguousarray(inputs[start : start + _HASHED_AT_ONCE], dtype=np.float32).data)
        return digest.hexdigest()

    @cached_property
    def rules_digest(self) -> str:
        """Earlier work holds for as long as this does too. It covers the heads, and which states fit which labels."""
        sizes, examples = self.wiring.concepts.sizes, np.arange(len(self.dealt))
        states = np.random.default_rng(0).integers(sizes, size=(len(examples), len(sizes)))
        probe = self.evidence.fit(states, examples).astype(np.float32)
        heads = repr([(head.slots, head.shape) for head in self.wiring.architecture.heads])
        return hashlib.sha256(heads.encode() + self.evidence.kinds.tobytes() + probe.tobytes()).hexdigest()

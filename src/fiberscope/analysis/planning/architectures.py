"""What each narrower architecture would leave of the shortcuts, and what it would remove."""

from collections.abc import Sequence

import numpy as np

from fiberscope.analysis.planning.models import narrower_heads
from fiberscope.analysis.planning.setting import Setting
from fiberscope.analysis.planning.steps import at_most
from fiberscope.analysis.shortcuts.describing import choose_shortcuts, describe
from fiberscope.engines.analysis import Analysis
from fiberscope.engines.engine import Witness
from fiberscope.results.plans import ArchitectureFinding
from fiberscope.task.heads import BETS, Architecture, Slot
from fiberscope.util import allowances
from fiberscope.util.arrays import Array, clashing_pairs, group_rows
from fiberscope.util.clock import best_effort


def compare_heads(setting: Setting) -> tuple[ArchitectureFinding, ...]:
    task = setting.task
    if not (variants := narrower_heads(task)):
        return ()
    examples = []
    with best_effort(allowances.MODEL_EXAMPLES):
        examples = choose_shortcuts(setting.base)
    findings = []
    for position, variant in enumerate(variants):
        analysis, heads = Analysis(variant, setting.base.support), variant.architecture
        with best_effort(allowances.MODEL_COUNT.split(len(variants) - position)):
            analysis.decide()
            analysis.count()
        remaining = analysis.on_support
        if heads.is_within(task.architecture) and not heads.wired:  # wirings count apart even if they read alike
            remaining = at_most(remaining, setting.base.on_support)
        removed = (example for example in examples if _rules_out(heads, example, setting.support.examples))
        findings.append(
            ArchitectureFinding(
                heads.name,
                *BETS[heads.name],
                remaining,
                removes=tuple(describe(task, example) for example in removed),
                leaves=describe(variant, analysis.witness) if analysis.witness else None,
            )
        )
    return tuple(findings)


def _rules_out(architecture: Architecture, shortcut: Witness, observed: Array) -> bool:
    """Whether observed states show that no tables of this architecture read them as the shortcut does."""
    if shortcut.state is None:  # it only rewires
        return not architecture.wired
    rows = np.concatenate([shortcut.state[None], observed])
    images = shortcut.relabeling.apply(rows)
    is_changed = (images != rows).any(axis=0)
    for head in architecture.heads:
        if is_changed[np.ravel(head.slots)].any():
            sources = [other for other in architecture.heads if other.shape == head.shape]
            outputs = _stacked(images, head.slots)
            if not any(
                _is_function(_stacked(rows, source.slots), outputs)
                for source in (sources if architecture.wired else [head])
            ):
                return True
    return False


def _stacked(rows: Array, slots: Sequence[Slot]) -> Array:
    return np.concatenate([rows[:, slot] for slot in slots])


def _is_function(inputs: Array, outputs: Array) -> bool:
    return not len(clashing_pairs(inputs, group_rows(outputs)[1])[0])

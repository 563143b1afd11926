"""The levers that change the model: other heads, and reconstruction."""

from collections.abc import Collection

import numpy as np

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.prices import UNAVAILABLE
from fiberscope.analysis.planning.setting import Setting
from fiberscope.analysis.shortcuts.describing import choose_shortcuts, describe
from fiberscope.engines.analysis import Analysis
from fiberscope.results.plans import ArchitectureFinding
from fiberscope.task.heads import BETS, Architecture
from fiberscope.task.relabeling import Relabeling
from fiberscope.task.task import Task
from fiberscope.util.arrays import clashing_pairs, group_rows
from fiberscope.util.clock import best_effort

_SECONDS_PER_COUNT = 2.0


def narrower_heads(task: Task) -> list[Task]:
    """The architectures that rule out some map of the declared one, those that assume least first."""
    variants = {variant.architecture.name: variant for variant in task.with_other_heads()}
    return [variants[n] for n in BETS if n in variants and not task.architecture.is_within(variants[n].architecture)]


def model_changes(setting: Setting, levers: Collection[str]) -> list[list[Act]]:
    """Each combination that these levers offer, but for changing nothing."""
    task, prices = setting.task, setting.prices
    heads = [Act("heads", int(prices.of("heads")), heads=other.architecture.name) for other in narrower_heads(task)]
    heads = [act for act in heads if "heads" in levers and act.price != UNAVAILABLE]
    merging = Act("one_to_one", int(prices.of("one_to_one")))
    if "one_to_one" not in levers or task.one_to_one or task.has_label_sets or merging.price == UNAVAILABLE:
        return [[act] for act in heads]
    return [[merging], *([act] for act in heads), *([act, merging] for act in heads)]


def compare_heads(setting: Setting) -> tuple[ArchitectureFinding, ...]:
    variants, examples, findings = narrower_heads(setting.task), [], []
    with best_effort(share=0.2):
        examples = choose_shortcuts(setting.base) if variants else []
    for position, variant in enumerate(variants):
        analysis, name = Analysis(variant, setting.base.support), variant.architecture.name
        with best_effort(share=1 / (len(variants) - position), seconds=_SECONDS_PER_COUNT):
            analysis.decide()
            analysis.count()
        removed = (
            describe(setting.task, w)
            for w in examples
            if _is_beyond(variant.architecture, w.relabeling, w.state, setting)
        )
        left = describe(variant, analysis.witness) if analysis.witness else None
        findings.append(ArchitectureFinding(name, *BETS[name], analysis.on_support, tuple(removed), left))
    return tuple(findings)


def _is_beyond(architecture: Architecture, shortcut: Relabeling, state: np.ndarray | None, setting: Setting) -> bool:
    """Whether observed states show that no tables of this architecture read them as the shortcut does."""
    if state is None:
        return not architecture.wired
    rows = np.concatenate([state[None], setting.support.examples])
    images = shortcut.apply(rows)

    def is_no_function(sources: list[tuple[int, ...]], targets: tuple[tuple[int, ...], ...]) -> bool:
        cells, read = (
            np.concatenate([side[:, s] for s in slots]) for side, slots in ((rows, sources), (images, targets))
        )
        return len(clashing_pairs(cells, group_rows(read)[1])[0]) > 0

    heads = architecture.heads
    changed = (images != rows).any(axis=0)
    return any(
        all(
            is_no_function(list(source.slots), head.slots)
            for source in (heads if architecture.wired else [head])
            if source.shape == head.shape
        )
        for head in heads
        if changed[np.ravel(head.slots)].any()
    )

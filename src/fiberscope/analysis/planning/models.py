"""The levers that change the model: other heads, and reading no two states as one."""

from collections.abc import Collection

from fiberscope.analysis.planning.actions import Act
from fiberscope.analysis.planning.prices import UNAVAILABLE
from fiberscope.analysis.planning.setting import Setting
from fiberscope.task.heads import BETS
from fiberscope.task.task import Task


def narrower_heads(task: Task) -> list[Task]:
    """The architectures that rule out some map of the declared one, those that assume least first."""
    variants = {variant.architecture.name: variant for variant in task.with_other_heads()}
    in_order = (variants[name] for name in BETS if name in variants)
    return [variant for variant in in_order if not task.architecture.is_within(variant.architecture)]


def model_changes(setting: Setting, levers: Collection[str]) -> list[list[Act]]:
    """Each combination that these levers offer, but for changing nothing."""
    task = setting.task
    other_heads = []
    if "heads" in levers and (price := int(setting.prices.of("heads"))) != UNAVAILABLE:
        other_heads = [[Act("heads", price, heads=variant.architecture.name)] for variant in narrower_heads(task)]
    reconstruct = Act("one_to_one", int(setting.prices.of("one_to_one")))
    if "one_to_one" not in levers or reconstruct.price == UNAVAILABLE or task.one_to_one or task.has_label_sets:
        return other_heads
    return [[reconstruct], *other_heads, *([*change, reconstruct] for change in other_heads)]

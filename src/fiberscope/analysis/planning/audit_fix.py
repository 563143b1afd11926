"""The fix that ends an audit."""

from fiberscope.analysis.auditing.premises import cautious_tasks
from fiberscope.analysis.planning.levers import quick_mix
from fiberscope.analysis.planning.outcome import Outcome
from fiberscope.analysis.planning.premises import completed
from fiberscope.analysis.planning.prices import Prices
from fiberscope.analysis.planning.setting import Setting
from fiberscope.analysis.planning.wording import fix_of, in_order
from fiberscope.engines.analysis import Analysis
from fiberscope.results.fixes import Fix
from fiberscope.util import allowances
from fiberscope.util.clock import best_effort

_LEVERS = ("labels", "cells", "data", "concepts")  # they need no new rule, and leave the model as it is
_SLACK = 0.01  # an audit does not wait for so small a saving


def cheapest_fix(analysis: Analysis) -> tuple[Fix, Fix | None]:
    """The plan that takes fewest annotations; and the one that annotates whole examples, if that takes more."""
    setting = Setting(analysis, Prices(analysis.task))
    setting.prices.set_to_annotations(analysis.task, setting.examples)
    setting.slack = _SLACK
    best = by_labels = Outcome()
    with best_effort(allowances.PLAN_SEARCH):
        best, by_labels = quick_mix(setting, _LEVERS, allowances.PLAN_PROOFS.seconds())
    if cautious_tasks(analysis.task):
        best = completed(setting, best, _LEVERS)
        by_labels = completed(setting, by_labels, ["labels"])
        best.adopt(by_labels)
    for outcome in (best, by_labels):
        outcome.acts = outcome.acts and in_order(setting, outcome.acts)
    if by_labels.acts is None or by_labels.cost == best.cost:
        return fix_of(setting, best), None
    return fix_of(setting, best), fix_of(setting, by_labels)

"""Allowances of time that only `count` and `audit` use."""

from fiberscope.util.clock import Allowance

COUNT_BEFORE_RECOUNTS = Allowance("the count", 0.6)
RECOUNT = Allowance("the count on fewer examples")
RECOUNT_BESIDE_SHORTCUTS = Allowance("the count on fewer examples", 0.5, 0.3)
THIN_MARGIN = Allowance("the margin", 0.3, 0.05)
OTHER_LEARNED_COUNT = Allowance("the count under other heads", 1.0, 0.15)

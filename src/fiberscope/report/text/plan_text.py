"""A plan in words."""

from fiberscope.report.text.fix_text import action_text, caveats, cost_text, grouped, price_text
from fiberscope.report.text.layout import amount, heads_text, paragraphs, wrapped
from fiberscope.report.text.shortcut_text import sentence, shortcut_lines
from fiberscope.results.findings import Fix
from fiberscope.results.numbers import Count
from fiberscope.results.plans import ArchitectureFinding, PlanResult
from fiberscope.util.errors import listing
from fiberscope.util.phrases import names_text, plural, values_text

_MOST_LINES = 25


def plan_text(plan: PlanResult) -> str:
    body = [_table(plan), architecture_lines(plan.architectures), action_lines(plan), unobserved_lines(plan)]
    return paragraphs([wrapped(plan.task), before_lines(plan), *body, next_step_lines(plan)])


def before_lines(plan: PlanResult) -> list[str]:
    return wrapped(f"Admissible maps on the observed states with {heads_text(plan.heads)}: {amount(plan.before)}.")


def action_lines(plan: PlanResult) -> list[str]:
    if plan.before.is_one and not plan.actions:
        return wrapped("Nothing to do: the task has no shortcut on its observed states.")
    main = _steps(plan) if plan.steps is not None else _cheapest(plan)
    return main + [line for text in caveats(plan) for line in wrapped(text, "  ")]


def next_step_lines(plan: PlanResult) -> list[str]:
    if plan.before.is_one:
        return []
    if plan.possible is False:
        step = "allow further levers with --using, or lower a price of inf"
    elif plan.remaining.is_one is None or plan.cost is None:
        step = "raise --time-limit"
    elif not plan.remaining.is_one:
        step = "shortcuts are left, so plan again without --budget or --order to see a whole fix"
    elif plan.actions and all(action.data_row and action.lever != "data" for action in plan.actions):
        step = "fill in the file that --sheet writes, and audit the task with it as --annotations"
    else:
        step = "carry this out, and audit the task again; --write-task writes it as it will be"
    return wrapped(f"Next: {step}.")


def lever_rows(plan: PlanResult) -> list[tuple[str, str, str, str]]:
    """A header and a row for each lever; nothing if there is no comparison to show."""
    if not plan.levers or plan.steps is not None or plan.before.is_one:
        return []
    rows = [("lever", "cost", "concept labels", "")]
    for lever, fix in plan.levers.items():
        cost = "" if fix.cost is None else price_text(fix.cost)
        cost = cost if fix.optimal or not cost else f"{price_text(fix.lower_bound)} to {cost}"
        rows.append((lever, cost, "" if fix.cost is None else price_text(fix.concept_labels), _what(fix)))
    return rows


def _table(plan: PlanResult) -> list[str]:
    if not (rows := lever_rows(plan)):
        return []
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    lines = []
    for lever, cost, labels, what in rows:
        start = f"  {lever:{widths[0]}}  {cost:>{widths[1]}}  {labels:>{widths[2]}}  "
        first, *rest = wrapped(what, " " * len(start), "") or [""]
        lines += [(start + first.lstrip()).rstrip(), *rest]
    if not all(fix.optimal or fix.possible is False for fix in plan.levers.values()):
        lines.append("  Each lever gets a share of the time; --using LEVER gives one all of it.")
    return ["Each lever alone", *lines]


def _what(fix: Fix) -> str:
    if fix.possible:
        return fix.summary
    if fix.possible is None:
        return f"no plan was found; none costs less than {price_text(fix.lower_bound)}"
    return "cannot do it" + (f"; this survives: {fix.survivor.map.name}" if fix.survivor else "")


def architecture_lines(findings: tuple[ArchitectureFinding, ...]) -> list[str]:
    lines = []
    for finding in findings:
        example = f", such as: {finding.removes[0].map.name}" if finding.removes else ""
        left = f" It leaves: {finding.leaves.map.name}." if finding.leaves else ""
        lines += wrapped(f"{finding.heads}: {_left(finding.remaining)}. Bets that {finding.bet}.", "  ", "    ")
        lines += wrapped(f"It removes maps that {finding.rules_out}{example}.{left}", "      ", "")
    return ["Other heads", *lines] if lines else []


def _cheapest(plan: PlanResult) -> list[str]:
    levers = listing(plan.using) if len(plan.using) < 4 else "these levers"
    if plan.possible is None:
        bound = price_text(plan.lower_bound)
        return wrapped(f"UNDECIDED: no plan was found, and none was ruled out. None costs less than {bound}.")
    if not plan.possible:
        lines = wrapped(
            f"NO PLAN: {levers} cannot make this task identifiable.{' This shortcut survives:' * bool(plan.survivor)}"
        )
        return lines + (shortcut_lines(plan.survivor, "  ", has_unobserved_states=False) if plan.survivor else [])
    title = "Cheapest mix" if plan.levers else f"Cheapest plan with {levers}"
    lines = wrapped(f"{title if plan.optimal else 'Best plan found'}: {cost_text(plan)}.")
    if plan.unlisted_actions:
        return lines + wrapped(
            f"{sentence(plan.summary)}: all that have a second reading. They are too many to list.", "  "
        )
    groups = grouped(plan.actions)
    for number, group in enumerate(groups[:_MOST_LINES], 1):
        lines += wrapped(f"{number}. {sentence(action_text(group))}.", "  ", "   ")
    lines += _more(len(groups))
    return lines + wrapped("Applied and counted again: only the identity is left on the observed states.", "  ")


def _steps(plan: PlanResult) -> list[str]:
    steps = plan.steps or ()
    lines = [f"Within a budget of {price_text(plan.budget)}, in order" if plan.budget is not None else "In your order"]
    for number, step in enumerate(steps[:_MOST_LINES], 1):
        result = "bought nothing" if step.bought_nothing else _left(step.remaining)
        lines += wrapped(f"{number}. {sentence(action_text(step.actions))}: {result}.", "  ", "   ")
    lines += _more(len(steps))
    if plan.timed_out:
        lines += wrapped("Time ran out here; raise --time-limit for the further steps.", "  ")
    lines += wrapped(f"Spent {price_text(plan.cost)}: {_left(plan.remaining)}.")
    if idle := [number for number, step in enumerate(steps, 1) if step.bought_nothing]:
        lines += wrapped(f"{len(idle):,} of {plural(len(steps), 'step')} bought nothing: {values_text(idle)}.")
    if plan.possible is False:
        lines += wrapped(f"No budget is enough with {listing(plan.using)}: {_what(plan)}.")
    elif not plan.optimal and plan.lower_bound:
        lines += wrapped(
            f"Removing every shortcut with {listing(plan.using)} costs at least {price_text(plan.lower_bound)}."
        )
    return lines


def _left(count: Count) -> str:
    if count.is_one:
        return "no shortcut left"
    if count.log2 is None:
        return f"{count} maps left"
    left = plural((count.value or 0) - 1, "shortcut") if count.lower.is_short else f"about {count} shortcuts"
    return f"{left} left ({count.log2:{',.1f' if count.log2 < 1e9 else '.3g'}} bits)"


def _more(lines: int) -> list[str]:
    return [f"  ... and {lines - _MOST_LINES:,} more; --json lists them all"] if lines > _MOST_LINES else []


def unobserved_lines(plan: PlanResult) -> list[str]:
    by_values: dict[str, list[str]] = {}
    for name, values in plan.unobserved_values.items():
        by_values.setdefault(values_text(values), []).append(name)
    listed = listing((f"{names_text(names)} = {values}" for values, names in by_values.items()), 12)
    return (
        wrapped(f"No observed state exercises these values, so nothing is promised about them: {listed}.")
        if listed
        else []
    )

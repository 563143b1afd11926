"""The report of `compare`."""

from dataclasses import replace

from fiberscope.report.outline import Block, Headline, Outline, Section, Table
from fiberscope.report.outlines.assumed import conditions_text
from fiberscope.report.outlines.recorded import agreement_text
from fiberscope.report.outlines.words import fitting_text
from fiberscope.results.count_table import CountTable, short_text
from fiberscope.task.heads import BETS
from fiberscope.util.errors import listing
from fiberscope.util.phrases import plural


def count_table_outline(table: CountTable) -> Outline:
    counts = [entry.count for entry in table.entries if entry.count]
    failing = sum(count.is_one is False for count in counts)
    open_ = sum(count.is_one is None for count in counts) + sum(entry.is_conditional for entry in table.entries)
    results = [entry.result for entry in table.entries if entry.result is not None]
    tolerance = results[0].assumptions.tolerance if results else 0
    where = "on the combinations seen in training" if table.on_support else "counting inputs unlike any in training too"
    details: list[Block] = [
        f"Each number is how many ways of reading the concepts {fitting_text(tolerance)}, {where}. One is the "
        "intended way and any other is a shortcut, so 1 is the best.",
        Table([("task", *table.heads), *((task, *cells) for task, cells in table.rows(short_text))]),
        *_conditions(table),
    ]
    if any(not count.exact for count in counts):
        details.append('The bounds after "between" are proven.')
    bets = [f"{name} heads: {BETS[name][0]}." for name in table.heads if name in BETS]
    assumed = ["A column holds only for a model that really has those heads. Joint heads assume nothing.", *bets]
    notes = [f"{entry.task}, {entry.heads}: {entry.note}" for entry in table.entries if entry.note]
    next_step = (
        ["For an example of a shortcut and a fix, run `fiberscope audit TASK --heads HEADS`."] if failing else []
    )
    verdict = _verdict(len(counts), failing, open_, details)
    return Outline("Comparison", "", verdict, [], [], next_step, assumed, [Section("Notes", notes)])


def _verdict(total: int, failing: int, open_: int, details: list[Block]) -> Headline:
    cases = plural(total, "case")
    if failing:
        others = f", and {open_:,} more that may have some" if open_ else ""
        return Headline(f"SHORTCUTS in {failing:,} of {cases}{others}.", "fail", details)
    if open_:
        return Headline(f"SHORTCUTS ARE NOT RULED OUT in {open_:,} of {cases}.", "open", details)
    if not total:
        return Headline("NOTHING WAS COUNTED: these heads fit none of the tasks.", "open", details)
    return Headline(f"NO SHORTCUT in {cases}.", "plain", details)


def _conditions(table: CountTable) -> list[str]:
    """For each task with a 1, what that rests on besides the heads of its column. Tasks with the same share a line."""
    tasks_with: dict[str, dict[str, None]] = {}
    for entry in table.entries:
        if entry.result is not None and entry.count and entry.count.is_one:
            assumed = replace(entry.result.assumptions, heads="joint")
            text = f"{conditions_text(assumed, 'a 1')} {agreement_text(None, assumed)}".strip()
            tasks_with.setdefault(text, {})[entry.task] = None
    return [f"For {listing(tasks)}: {text}" for text, tasks in tasks_with.items() if text]

"""The report of `compare`."""

from fiberscope.report.outline import Block, Headline, Outline, Section, Table
from fiberscope.results.count_table import CountTable, short_text
from fiberscope.task.heads import BETS
from fiberscope.util.phrases import plural


def count_table_outline(table: CountTable) -> Outline:
    counts = [entry.count for entry in table.entries if entry.count]
    failing = sum(count.is_one is False for count in counts)
    open_ = sum(count.is_one is None for count in counts) + sum(entry.is_conditional for entry in table.entries)
    text = f"SHORTCUTS in {failing:,} of {plural(len(counts), 'case')}"
    if open_:
        text += f", and {open_:,} more that may have some"
    where = "on the combinations seen in training" if table.on_support else "counting inputs unlike any in training"
    details: list[Block] = [
        f"Each number is how many readings of the concepts get every training label right, {where}. One is the "
        "intended reading, so 1 means that there is no shortcut.",
        Table([("task", *table.heads), *((task, *cells) for task, cells in table.rows(short_text))]),
    ]
    if any(not count.exact for count in counts):
        details.append('The bounds after "between" are proven.')
    bets = [f"{name} heads: {BETS[name][0]}." for name in table.heads if name in BETS]
    assumed = ["A column holds only for a model that really has those heads. Joint heads assume nothing.", *bets]
    notes = [f"{entry.task}, {entry.heads}: {entry.note}" for entry in table.entries if entry.note]
    next_step = (
        ["For an example of a shortcut and a fix, run `fiberscope audit TASK --heads HEADS`."] if failing else []
    )
    verdict = Headline(f"{text}.", "fail" if failing else "plain", details)
    return Outline("Comparison", "", verdict, [], [], next_step, assumed, [Section("Notes", notes)])

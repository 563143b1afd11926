"""A fix as advice: what to do, how much work it is, and what it takes for granted. `audit` and `plan` share it."""

from collections.abc import Collection

from fiberscope.report.outline import Block, Command, Folded, Paragraph
from fiberscope.report.outlines.words import sentence, stop_text
from fiberscope.results.audits import AuditResult
from fiberscope.results.fixes import Fix
from fiberscope.results.gate import Gate
from fiberscope.results.instructions import counted_text, grouped, instruction, is_shortened, number_text
from fiberscope.task.heads import BETS
from fiberscope.util import allowances
from fiberscope.util.phrases import values_text

USUAL_COVER = 5  # times for each value at risk, as measured in docs/experiments/covering.md

FLOOR = (
    "This is a floor, for an ideal learner that reads all examples with the same concepts alike. A network that is "
    "trained in the ordinary way tends to memorise so few."
)

GROUND = (
    "To get a real network there from so few annotations, or if you lack the true concepts, use `fiberscope ground`: "
    "it chooses the examples from your own inputs and labels."
)
FROM_THE_TABLE = (
    "The table already has the annotations that remove every shortcut: each label has one row, which gives all its "
    "concepts. Train the concepts against that row, and audit again with `--supervise all`."
)

_MOST_IN_AN_AUDIT = 8  # instructions
_LONGEST_IN_AN_AUDIT = 200  # letters of one
_CAVEATS = {
    "data": "An example with those concepts must exist.",
    "tasks": "The rule of a new task must be known and right, and every example needs its label.",
    "one_to_one": "A reconstruction loss helps only if the decoder sees nothing of the input but the concepts.",
}


def fix_blocks(result: AuditResult) -> list[Block]:
    """For the next step of an audit that found a shortcut."""
    gate = Gate(on_support=True, max_disagreement=1)
    alternative = alternative_text([name for name, other in result.other_architectures.items() if gate.passes(other)])
    if result.assumptions.is_class_table:
        return [FROM_THE_TABLE, alternative]
    cover = f"--cover {USUAL_COVER}" if result.plan_command.startswith("fiberscope plan") else f"cover={USUAL_COVER}"
    plan = f"This lists each step and the other ways to fix it. Add `{cover}` to plan for ordinary training."
    floor = FLOOR if result.fix and result.fix.possible else ""
    return [*_cheapest_blocks(result), floor, GROUND, alternative, Paragraph(plan, [Command(result.plan_command)])]


def _cheapest_blocks(result: AuditResult) -> list[Block]:
    fix, by_labels = result.fix, result.fix_by_labels
    if fix is None or fix.possible is None:
        why = str(fix.stop) if fix else stop_text(result.stops, allowances.AUDIT_FIX)
        return [f"No fix was found. {why}"]
    if not fix.possible:
        return ["No annotation and no new example can remove these shortcuts."]
    title = "The cheapest fix" if fix.optimal else "The cheapest fix found"
    steps = action_blocks(fix, _MOST_IN_AN_AUDIT) if _is_short(fix) else [f"{sentence(fix.summary)}."]
    blocks: list[Block] = [Paragraph(f"{title} takes {effort_text(fix)}:", [*steps, *caveats(fix)])]
    if by_labels and by_labels.possible:
        effort = counted_text(by_labels.concept_labels, "annotation")
        blocks.append(f"With whole examples instead: {by_labels.summary} ({effort}).")
    return blocks


def alternative_text(enough: Collection[str]) -> str:
    """Offers the architecture that assumes least among those that leave no shortcut. Empty if none does."""
    for name, (bet, _) in BETS.items():
        if name in enough:
            return (
                f"An alternative that needs no annotation: {name} heads leave no shortcut, but only if {bet}. "
                "Separate outputs on a backbone that sees the whole input are not that."
            )
    return ""


def effort_text(fix: Fix) -> str:
    """The work, with the proof that it is least or the bound on what is."""
    if fix.priced_by == "annotations":
        proof = "proven minimal" if fix.optimal else f"no fix takes fewer than {number_text(fix.lower_bound)}"
        return f"{counted_text(fix.cost, 'annotation')} ({proof})"
    proof = "proven minimal" if fix.optimal else f"and none costs less than {number_text(fix.lower_bound)}"
    work = f" ({counted_text(fix.concept_labels, 'annotation')})" if fix.concept_labels else ""
    return f"cost {number_text(fix.cost)}, {proof}{work}"


def action_blocks(fix: Fix, most: int) -> list[Block]:
    """The numbered instructions. Many whole rows make one."""
    rows = [action.data_row for action in fix.actions if action.lever == "labels" and action.data_row]
    if fix.has_data_file and len(fix.actions) == len(rows) > most:
        return [f"Annotate all concepts in {len(rows):,} data rows: {values_text(sorted(rows))}."]
    groups = grouped(fix.actions)
    texts = [f"{sentence(instruction(group, fix.has_data_file))}." for group in groups]
    is_cut_short = any(is_shortened(group, fix.has_data_file) for group in groups[:most])
    return [*numbered(texts, most), "`--json` gives each step in full." if is_cut_short else ""]


def numbered(texts: list[str], most: int) -> list[Block]:
    """Those beyond `most` are folded away."""
    items = [Paragraph(text, bullet=f"{number}.") for number, text in enumerate(texts, 1)]
    if len(items) <= most:
        return list(items)
    rest = f"... and {len(items) - most:,} more; `--json` lists them all."
    return [*items[:most], rest, Folded("The further steps", items[most : most * most + most])]


def caveats(fix: Fix) -> list[str]:
    names = {action.lever: action.name for action in fix.actions}
    texts = [text for lever, text in _CAVEATS.items() if lever in names]
    if heads := names.get("heads"):
        texts.insert(0, f"This holds only if {BETS[heads][0]}.")
    return texts


def _is_short(fix: Fix) -> bool:
    groups = grouped(fix.actions)
    if not 0 < len(groups) <= _MOST_IN_AN_AUDIT:
        return False
    return all(len(instruction(group, fix.has_data_file)) <= _LONGEST_IN_AN_AUDIT for group in groups)

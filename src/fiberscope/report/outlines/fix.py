"""A fix as advice: what to do, how much work it is, and what it takes for granted. `audit` and `plan` share it."""

from collections.abc import Collection

from fiberscope.report.outline import Block, Command, Folded, Paragraph
from fiberscope.report.outlines.words import sentence, stop_text
from fiberscope.results.audits import AuditResult
from fiberscope.results.fixes import Fix
from fiberscope.results.gate import Gate
from fiberscope.results.instructions import counted_text, grouped, instruction, number_text
from fiberscope.task.heads import BETS
from fiberscope.util import allowances

USUAL_COVER = 5  # times for each value at risk, as measured in docs/experiments/covering.md

FLOOR = (
    "This is a floor, for an ideal learner that reads all examples with the same concepts alike. A network that is "
    "trained in the ordinary way tends to memorise so few."
)

_MOST_IN_AN_AUDIT = 8
_CAVEATS = {
    "data": "An example with those concepts must exist.",
    "tasks": "The rule of a new task must be known and right, and every example needs its label.",
    "one_to_one": "A reconstruction loss helps only if the decoder sees nothing of the input but the concepts.",
}


def fix_blocks(result: AuditResult) -> list[Block]:
    """For the next step of an audit that found a shortcut."""
    fix, by_labels = result.fix, result.fix_by_labels
    if fix is None or fix.possible is None:
        why = str(fix.stop) if fix else stop_text(result.stops, allowances.AUDIT_FIX)
        blocks: list[Block] = [f"No fix was found. {why}"]
    elif not fix.possible:
        blocks = ["No annotation and no new example can remove these shortcuts."]
    else:
        title = "The cheapest fix" if fix.optimal else "The cheapest fix found"
        steps = action_blocks(fix, _MOST_IN_AN_AUDIT) if _is_short(fix) else [f"{sentence(fix.summary)}."]
        blocks = [Paragraph(f"{title} takes {effort_text(fix)}:", [*steps, *caveats(fix)])]
        if by_labels and by_labels.possible:
            effort = counted_text(by_labels.concept_labels, "annotation")
            blocks.append(f"With whole examples instead: {by_labels.summary} ({effort}).")
        blocks.append(FLOOR)
    gate = Gate(on_support=True, max_disagreement=1)
    enough = [name for name, other in result.other_architectures.items() if gate.passes(other)]
    details = f"For every lever in detail, and with `--cover {USUAL_COVER}` a sheet for ordinary training:"
    if not result.plan_command.startswith("fiberscope plan"):
        details = f"For every lever in detail, and with `cover={USUAL_COVER}` the examples for ordinary training:"
    return [*blocks, alternative_text(enough), Paragraph(details, [Command(result.plan_command)])]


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
    """The numbered instructions."""
    texts = [f"{sentence(instruction(group, fix.has_data_file))}." for group in grouped(fix.actions)]
    return numbered(texts, most)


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
    return 0 < len(grouped(fix.actions)) <= _MOST_IN_AN_AUDIT

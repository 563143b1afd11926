"""The outlines of a count, an audit and a plan."""

from fiberscope.report.pages.confusions import confusion_section
from fiberscope.report.pages.counts import ambiguity_section, architecture_plot, fiber_section
from fiberscope.report.pages.maps import shortcut_section
from fiberscope.report.pages.outline import Outline, Section, Tone
from fiberscope.report.text import audit_text, plan_text
from fiberscope.report.text.conditions_text import freedom_lines, label_check_lines, margin_lines
from fiberscope.results.audits import AuditResult
from fiberscope.results.display import Background
from fiberscope.results.findings import CountResult
from fiberscope.results.plans import PlanResult

_TONES: dict[bool | None, Tone] = {True: "pass", False: "fail", None: "open"}
_A_BET = "A count holds only for a model that really has those heads. Narrower heads admit fewer maps, and assume more."


def count_outline(result: CountResult) -> Outline:
    witness = shortcut_section([result.witness] if result.witness else [], result.assumptions.support != "full")
    warnings = audit_text.constant_label_lines(result.assumptions)
    return Outline("Count", [witness], _TONES[result.identifiable], _verdict(result), warnings=warnings)


def audit_outline(result: AuditResult, background: Background) -> Outline:
    check, margin = result.label_check, margin_lines(result)
    recorded = label_check_lines(check, result.heads) if check else []
    warnings = recorded[:1] if check and check.disagreeing_rows else []
    warnings += audit_text.constant_label_lines(result.assumptions)
    warnings += [line.strip() for line in margin if line.startswith("  THIN MARGIN")]
    others = [(name, other.admissible_on_support) for name, other in result.other_architectures.items()]
    architectures = architecture_plot(result.heads, [(result.heads, result.admissible_on_support), *others])
    freedom = freedom_lines(result.freedom, result)[1:] if result.freedom else []
    sections = [
        confusion_section(result),
        Section("What a learned layer allows, each with perfect labels", [line.strip() for line in freedom]),
        shortcut_section(result.shortcuts, result.assumptions.support != "full"),
        fiber_section(background, result.assumptions.label_layer == "learned"),
        Section("Architectures side by side", [_A_BET], {"architectures": architectures}),
        ambiguity_section(background.counts_by_annotations, background.annotation_levers),
        Section("Margin", margin),
        Section("The rules against the recorded labels", recorded),
    ]
    tone = _TONES[result.identifiable]
    return Outline("Audit", sections, tone, _verdict(result), audit_text.next_step_lines(result), warnings)


def _verdict(result: CountResult) -> list[str]:
    return audit_text.verdict_lines(result) + audit_text.assumption_lines(result.assumptions)


def plan_outline(plan: PlanResult, background: Background) -> Outline:
    """A plan is a promise and not a verdict, so it never has the tone of a pass."""
    counts, levers = background.counts_by_annotations, background.annotation_levers
    if plan.steps is not None:
        counts = dict(enumerate([plan.before, *(step.remaining for step in plan.steps)]))
        levers = frozenset(action.lever for action in plan.actions)
    table = plan_text.lever_rows(plan)
    others = [(finding.heads, finding.remaining) for finding in plan.architectures]
    bets = [line.removeprefix("  ") for line in plan_text.architecture_lines(plan.architectures)[1:]]
    plots = {"architectures": architecture_plot(plan.heads, [(plan.heads, plan.before), *others])} if others else {}
    sections = [
        Section("Before the plan" + ", and each lever alone" * bool(table), plan_text.before_lines(plan), table=table),
        ambiguity_section(counts, levers),
        Section("Architectures side by side", bets, plots),
        shortcut_section([plan.survivor] if plan.survivor else [], False, "A shortcut that survives"),
    ]
    is_fixed = plan.possible if plan.steps is None else plan.identifiable_on_support
    tone = "plain" if is_fixed else _TONES[is_fixed]
    verdict = plan_text.action_lines(plan) + plan_text.unobserved_lines(plan)
    return Outline("Plan", sections, tone, verdict, plan_text.next_step_lines(plan))

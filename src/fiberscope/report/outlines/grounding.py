"""The report of `ground`."""

from itertools import groupby

from fiberscope.report import figures
from fiberscope.report.outline import Block, Folded, Headline, OnPage, Outline, Section, Table
from fiberscope.report.outlines.assumed import model_text
from fiberscope.report.outlines.words import percent, sentence
from fiberscope.results.groundings import Grounding, Obstacle, Rival
from fiberscope.util.errors import listing
from fiberscope.util.phrases import names_text, plural

_MOST_LINES = 20
_MOST_CHANGES = 5

_OBSTACLES: dict[Obstacle, str] = {
    "spot_check": "the spot check found too many wrong values.",
    "labels_do_not_fit": "no naming of the inputs that was found explains the labels.",
    "values_overlap": "the inputs of some values look too much alike to be told apart.",
    "rivals": "another naming of the inputs fits the labels about as well, and the answers do not rule it out.",
    "unnamed": "the labels leave some groups of like inputs open, and no answer names them yet.",
    "unconfirmed": "too few answers have borne the naming out.",
}
_BETTER_INPUTS = "Give the embeddings of a pretrained encoder as inputs, which may tell the values apart."
_REMEDIES: dict[Obstacle, str] = {
    "spot_check": _BETTER_INPUTS,
    "labels_do_not_fit": f"Check that each label belongs to its inputs, and that the rules are right. {_BETTER_INPUTS}",
    "values_overlap": _BETTER_INPUTS,
}
_METHODS = {
    "groups": "Inputs that look alike have the same value.",
    "committee": "Each concept can be read off the inputs by a linear function.",
}


def grounding_outline(result: Grounding) -> Outline:
    return Outline(
        kind="Grounding",
        title=result.task,
        verdict=_verdict(result),
        warnings=_warnings(result),
        example=[_rival_text(rival, result) for rival in result.rivals[:1]],
        next_step=_next_step(result),
        assumptions=[
            model_text(result.heads),
            _METHODS[result.method],
            "Most labels and answers are right. Other namings are searched for, not counted: one may have been missed.",
        ],
        sections=[
            Section("Doubted answers", [OnPage(lambda _: figures.grounding.doubted_figures(result))]),
            Section("What each value stands for", _values(result)),
            Section("Other namings", _rivals(result)),
        ],
    )


def _verdict(result: Grounding) -> Headline:
    details = [
        "A naming says which value each kind of input has.",
        f"Read from the inputs alone, the concepts give the right label for {percent(result.label_accuracy)} of the "
        f"examples studied; chance gives {percent(result.chance_accuracy)}.",
        _spot_check_text(result),
    ]
    if result.settled:
        text = (
            f"SETTLED: with {plural(result.answers, 'annotation')}, one naming of the inputs is left that fits the "
            f"labels of the {plural(result.examples, 'example')}, and the answers bear it out."
        )
        return Headline(text, "pass", details)
    first, *others = result.obstacles
    text = f"NOT SETTLED after {plural(result.answers, 'annotation')}: {_OBSTACLES[first]}"
    details = [*(sentence(_OBSTACLES[other]) for other in others), *details, "The concepts are a best guess."]
    return Headline(text, "fail" if first in _REMEDIES else "open", details)


def _spot_check_text(result: Grounding) -> str:
    check = result.spot_check
    if check is None:
        return ""
    if check.lower_bound is None:
        return f"The spot check has {check.answered:,} of its {plural(check.size, 'answer')}, and so no bound yet."
    return (
        f"Spot check: {check.right:,} of {check.size:,} values drawn at random were right. With "
        f"{check.confidence:.0%} confidence, at least {int(1000 * check.lower_bound) / 10}% of all are."
    )


def _warnings(result: Grounding) -> list[Headline]:
    if not result.doubted:
        return []
    lines = [
        f"data_row {own.example + 1:,}, {own.concept}: answered {own.value}, but it looks like {own.expected}"
        for own in result.doubted[:_MOST_LINES]
    ]
    text = f"DOUBTED: everything else speaks against {plural(len(result.doubted), 'answer')}. Look at them again."
    return [Headline(text, "open", lines)]


def _next_step(result: Grounding) -> list[Block]:
    blocks: list[Block] = [next((_REMEDIES[own] for own in result.obstacles if own in _REMEDIES), "")]
    if result.settled:
        blocks.append("Write the concepts with --concepts, or train your network on them with `training.fit`.")
        if result.spot_check is None:
            blocks.append("For a bound on their accuracy that rests on no assumption, add --spot-check 60.")
    elif not result.asking_helps:
        blocks.append("More annotations are unlikely to settle this.")
    if result.questions:
        by_example = groupby(result.questions, key=lambda question: question.example)
        rows = [(example + 1, example, names_text(q.concept for q in own)) for example, own in by_example]
        header = "data_row", "in Python", "annotate"
        blocks += [
            "Annotate these, best first. --sheet writes them to a file, and --annotations takes it back.",
            Table([header, *rows[:_MOST_LINES]], right_aligned=[0, 1]),
            f"and {len(rows) - _MOST_LINES:,} more" if len(rows) > _MOST_LINES else "",
            OnPage(lambda _: figures.grounding.question_figures(result)),
        ]
    return blocks


def _values(result: Grounding) -> list[Block]:
    header = "concept", "value", "share", "answers", "typical data_row"
    rows = [
        (own.concept, own.value, percent(own.share), own.answers, listing(str(q.example + 1) for q in own.typical[:3]))
        for own in result.values
    ]
    blocks: list[Block] = [Table([header, *rows[:_MOST_LINES]], right_aligned=[2, 3])]
    if len(rows) > _MOST_LINES:
        rest = Table([header, *rows[_MOST_LINES:]], right_aligned=[2, 3])
        blocks += [f"and {len(rows) - _MOST_LINES:,} more", Folded("The other values", [rest])]
    return [*blocks, OnPage(lambda _: figures.grounding.value_figures(result))]


def _rivals(result: Grounding) -> list[Block]:
    if not result.rivals:
        return []
    rows = [
        (n, percent(own.label_accuracy), percent(own.differs), _changes(own)) for n, own in enumerate(result.rivals, 1)
    ]
    return [
        "A model trained on these labels could learn any of them. Measured in the same way, the chosen naming gets "
        f"{percent(result.naming_accuracy)} of the labels right.",
        Table([("naming", "labels right", "values changed", "reads"), *rows], right_aligned=[1, 2]),
        OnPage(lambda _: figures.grounding.rival_figures(result)),
    ]


def _rival_text(rival: Rival, result: Grounding) -> str:
    if not rival.changes:
        return ""
    change = rival.changes[0]
    return (
        f"In data_row {change.typical.example + 1:,}, {change.typical.concept} is taken to be {change.value}. Another "
        f"naming reads it as {change.becomes}, changes {percent(rival.differs)} of all values, and still gets "
        f"{percent(rival.label_accuracy)} of the labels right, against {percent(result.naming_accuracy)}."
    )


def _changes(rival: Rival) -> str:
    return listing((f"{own.concept} {own.value} as {own.becomes}" for own in rival.changes), _MOST_CHANGES)

"""A shortcut in words."""

from collections import Counter
from collections.abc import Mapping

from fiberscope.report.outline import Paragraph
from fiberscope.report.outlines.words import percent, sentence
from fiberscope.results.findings import Example, Shortcut
from fiberscope.task.maps.map import Shown
from fiberscope.util.phrases import state_text

_SHORT_TEXT = 40


def shortcut_paragraph(shortcut: Shortcut, bullet: str = "", has_unobserved_states: bool = False) -> Paragraph:
    example, name = shortcut.example, sentence(shortcut.map.name)
    if shortcut.wrong_share:
        return Paragraph(f"{name}: a wrong label on {percent(shortcut.wrong_share)} of the data.", bullet=bullet)
    if example and shortcut.map.size == 1 and shortcut.map.relabeling.architecture.is_joint:
        changes_all = all(example.read_as[name] != value for name, value in example.state.items())
        is_named = example.row_in_file or changes_all or len(state_text(example.state)) <= _SHORT_TEXT
        which = [] if is_named else [f"The combination: {_briefly(example.state)}."]
        text = f"A single combination of concept values is misread: {example_text(example)}."
        return Paragraph(text, which, bullet)
    details = [f"So {example_text(example)}."] if example else []
    if shortcut.wrong_label:
        details.append(f"Outside the training data it gives wrong labels: {wrong_label_text(shortcut.wrong_label)}.")
    elif shortcut.keeps_every_label and has_unobserved_states:
        details.append("It keeps every label, outside the training data too.")
    return Paragraph(f"{name}.", details, bullet)


def example_text(example: Example) -> str:
    if example.labels != example.labels_read:  # several labels are allowed, or the layer is learned
        labels = f"still giving {state_text(example.labels, whole_arrays=False, most=3)}"
    elif len(example.labels) < 3:
        labels = f"{state_text(example.labels, whole_arrays=False)} either way"
    else:
        labels = "same labels"
    if len(state_text(example.state)) <= _SHORT_TEXT:
        return f"{state_text(example.state)} is read as {state_text(example.read_as)} ({labels})"
    changed = [name for name, value in example.state.items() if example.read_as[name] != value]
    true, read = (
        state_text({name: side[name] for name in changed}, False, 5) for side in (example.state, example.read_as)
    )
    where = f" in data row {example.row_in_file:,}" if example.row_in_file else ""
    return f"{true}{where} is read as {read} ({labels})"


def wrong_label_text(example: Example) -> str:
    wrong = (
        f"{name} = {'undefined' if example.labels_read[name] is None else example.labels_read[name]}, not {value}"
        for name, value in example.labels.items()
        if example.labels_read[name] != value
    )
    return f"{_briefly(example.state)} gets {'; '.join(wrong)}"


def _briefly(state: Mapping[str, Shown]) -> str:
    """A long state in which most concepts have one value is given by its exceptions."""
    usual, times = Counter(state.values()).most_common(1)[0]
    if len(state_text(state)) <= _SHORT_TEXT or times <= max(1, len(state) / 2):
        return state_text(state)
    rest = {name: value for name, value in state.items() if value != usual}
    return f"{state_text(rest, whole_arrays=False, most=12)}, all else {usual}" if rest else f"all {usual}"

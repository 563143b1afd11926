"""What a verdict assumes, in plain words, and the conditions that stand beside a pass."""

from collections.abc import Iterator

from fiberscope.report.outlines.words import sentence
from fiberscope.results.findings import Assumptions, DeclaredHeads
from fiberscope.task.heads import BETS
from fiberscope.util.phrases import names_text, plural

_HEADS = {
    "joint": "its concept predictors may all look at the whole input",
    "factorized": "each concept has a predictor (head) of its own, which sees that concept alone",
    "shared": "each predictor (head) sees one concept alone, and the members of an array share one",
    "objects": "one predictor (head) sees all the attributes of one object, and serves every object",
    "permuted": "each predictor (head) sees one concept alone, but its output may land on any concept of that size",
}
_SETS = {
    "some": "A prediction must allow one of the values that {} can take.",
    "all": "A prediction must allow all of the values that {} can take.",
    "exactly": "A prediction must give each value of {} the same chance as the true concepts do.",
}
_EXAMPLES = {
    "all": "",
    "true": "They are those for which the rule is true: there are no false examples.",
    "unstated": "The counts take it that these include false examples, which nobody stated (see `--examples`).",
}
_UNLISTED = {
    "forbidden": "the model never outputs a combination that the table lacks (--unlisted forbidden)",
    "nearest": "the model gives a combination that the table lacks the label of the nearest row (--unlisted nearest)",
}


def model_text(heads: DeclaredHeads) -> str:
    if isinstance(heads, str):
        return f"The model has {heads} heads: {_HEADS[heads]}."
    return "The model has the predictors (heads) that the task lists, and each sees its own concepts alone."


def assumption_blocks(assumed: Assumptions) -> list[str]:
    model = [model_text(assumed.heads), *_model_details(assumed)]
    return [*model, _data_text(assumed), _EXAMPLES[assumed.examples], _annotation_text(assumed), *assumed.notes]


def conditions_text(assumed: Assumptions, subject: str = "This") -> str:
    """What must be true of the user's own model and data for a pass to hold. Empty if nothing is."""
    conditions = list(_conditions(assumed))
    return f"{subject} holds only if {'; and if '.join(conditions)}." if conditions else ""


def _conditions(assumed: Assumptions) -> Iterator[str]:
    if not isinstance(assumed.heads, str):
        yield "each head sees only what is listed for it"
    elif assumed.heads != "joint":
        yield BETS[assumed.heads][0]
    if assumed.one_to_one:
        yield "the model never reads two combinations as one"
    if assumed.support != "listed" and assumed.data_rows is None:
        allowed = "" if assumed.support == "full" else " that the task allows"
        yield f"training sees every {'sequence' if assumed.lengths else 'combination of concept values'}{allowed}"
    if assumed.closed and assumed.support != "full":
        yield "no input has a combination that training lacks (closed = true)"
    if assumed.unlisted in _UNLISTED and assumed.label_layer == "fixed":
        yield _UNLISTED[assumed.unlisted]
    if assumed.doubts:
        yield "the task was read as you meant it"


def _model_details(assumed: Assumptions) -> Iterator[str]:
    if assumed.label_layer == "learned":
        yield "It learns its own way from the concepts to the label, and that layer can be any function."
    if assumed.known_inputs:
        yield f"It is given {names_text(assumed.known_inputs)} with each example, and cannot misread what it is given."
    for array, declared in assumed.lengths.items():
        shortest, longest = declared.split("..")
        length = f"{shortest} to {longest} steps" if longest else f"any length from {shortest} up"
        yield f"It is told the length of {array}, which has {length}."
    if assumed.unlisted in _UNLISTED:
        yield f"{sentence(_UNLISTED[assumed.unlisted])}."
    if assumed.one_to_one:
        yield "It never reads two combinations seen in training as one."
    for name, seen in assumed.label_sets.items():
        yield _SETS[seen].format(name)
    if assumed.tolerance:
        yield f"It may get the label wrong on up to {100 * assumed.tolerance:g}% of the data (the tolerance)."


def _data_text(assumed: Assumptions) -> str:
    share = "all" if assumed.support == "full" else f"{assumed.observed_states} of the"
    text = f"Training sees {share} {assumed.states} combinations of concept values"
    if assumed.has_any_length:
        listed = f"{assumed.observed_states} different sequences"
        kinds = {
            "full": "every sequence",
            "conditional": "every sequence that the task's conditions allow",
            "listed": listed,
        }
        text = f"Training sees {kinds[assumed.support]}"
    if assumed.data_rows and assumed.data_rows != assumed.observed_states.value:
        text += f", in {plural(assumed.data_rows, 'row')}"
    if assumed.rows_left_out:
        text += f" (not counting {plural(assumed.rows_left_out, 'row')} left out)"
    if assumed.closed and assumed.support != "full":
        text += ", and no input has any other"
    return f"{text}."


def _annotation_text(assumed: Assumptions) -> str:
    known = []
    if assumed.supervised_concepts:
        known.append(f"for {names_text(assumed.supervised_concepts, 4)} on every example")
    if assumed.annotated_states:
        known.append(f"on {plural(assumed.annotated_states, 'combination')}")
    if not known:
        return "Training is told the labels alone: no concept is annotated."
    return f"Besides the labels, training is told the true concepts {' and '.join(known)}."

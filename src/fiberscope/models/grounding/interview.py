"""Putting a study's questions to the user's `ask`, within a budget."""

import math
from collections.abc import Callable

from fiberscope.models.grounding.answers import named_answers, position_of
from fiberscope.models.grounding.study import Study
from fiberscope.util.errors import TaskError, located


def interview(study: Study, ask: Callable[[int, str], object], budget: int | None) -> None:
    """The spot check comes last, and its share of the budget is kept for it."""
    concepts = study.wiring.concepts
    allowed = math.inf if budget is None else len(study.answers) + budget
    if len(study.answers) + len(study.open_spot_places) > allowed:
        raise TaskError(f"a spot check of {len(study.spot_places)} does not fit in the budget of {budget}")

    def left() -> float:
        return allowed - len(study.answers) - len(study.open_spot_places)

    def put(example: int, concept: int) -> None:
        answer = ask(example, concepts.names[concept])
        with located(f"ask: example {example} (counted from 0)"):
            study.answers[example, concept] = position_of(answer, concepts[concept])

    try:
        while left() > 0 and (places := study.questions(None)) and (budget is not None or study.learner.asking_helps()):
            for place in places:
                if left() > 0:
                    put(*place)
        for place in study.open_spot_places:
            put(*place)
    except BaseException as error:  # Ctrl-C too: the answers cost the user time
        vars(error)["annotations"] = named_answers(study.answers, concepts)
        error.add_note(f"The {len(study.answers)} answers so far are in this exception's `annotations`.")
        raise

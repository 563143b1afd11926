"""`ground`: ask about a few inputs, and learn the concepts of all the others."""

from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING

from fiberscope.formats.loading import TaskSource, as_task
from fiberscope.models.grounding.inputs import Inputs
from fiberscope.models.likelihood.completion import ByExample, Context
from fiberscope.models.likelihood.given_labels import Labels
from fiberscope.results.groundings import Grounding
from fiberscope.task.maps.map import Shown
from fiberscope.task.task import Heads
from fiberscope.util.errors import TaskError
from fiberscope.util.extras import require

if TYPE_CHECKING:
    from fiberscope.models.grounding.answers import Annotations, Frequencies

Ask = Callable[[int, str], Shown | None]


def ground(
    task: TaskSource,
    inputs: Inputs,
    labels: Labels,
    ask: Ask | None = None,
    annotations: "Annotations | None" = None,
    budget: int | None = None,
    seed: int = 0,
    *,
    heads: Heads | None = None,
    known: ByExample | None = None,
    lengths: ByExample | None = None,
    frequencies: "Frequencies | None" = None,
    batch: int = 10,
    spot_check: int = 0,
    earlier: Grounding | None = None,
) -> Grounding:
    """The concepts of every example, from the rules, the inputs, the labels and a few annotations.

    Args:
        task: its rules and heads are used, and its data and concept labels are not.
        inputs: an entry for each concept or each slot of every example, or a dict by concept name. Joint heads take
            any shape. An entry is a picture, the columns of a table, an embedding or a model's scores.
        labels: in any shape that `Likelihood` takes.
        ask: gets the number of an example, from 0, and a concept's name. It returns the value, or None for "cannot
            tell". If it raises an exception, that has the answers so far as its `annotations`.
        annotations: a dict from (example, concept) to a value or None, or a table with a row for each example.
        budget: the most calls of `ask`. Without one, it is called until the result is settled or that no longer helps.
        seed: the same seed gives the same questions.
        heads: instead of the task's own.
        known: each example's known inputs, and `lengths` its number of steps, as `Likelihood` takes them.
        frequencies: by concept name, how often each value occurs. They guide the guess, and never settle it.
        batch: the most inputs that the result's `questions` are about.
        spot_check: how many further questions to draw at random, for a lower bound on the accuracy.
        earlier: a grounding of the same inputs, whose answers and work are carried on.
    """
    require_libraries()  # before the imports that need them
    from fiberscope.models.grounding.answers import read_annotations, read_frequencies
    from fiberscope.models.grounding.conclusion import conclude
    from fiberscope.models.grounding.interview import interview
    from fiberscope.models.grounding.problem import Problem
    from fiberscope.models.grounding.spot_check import draw_places
    from fiberscope.models.grounding.study import Study

    _check_whole("budget", 0 if budget is None else budget, 0)
    _check_whole("seed", seed, 0)
    _check_whole("batch", batch, 1)
    _check_whole("spot_check", spot_check, 0)
    if not (ask is None or callable(ask)):
        raise TaskError(f"ask: expected a function of an example's number and a concept's name, got {ask!r}")
    if not isinstance(earlier, Grounding | None):
        raise TaskError(f"earlier: expected what ground returned, got {earlier!r}")
    problem = Problem.of(as_task(task, heads), inputs, labels, Context(known, lengths))
    concepts, is_present = problem.wiring.concepts, problem.dealt.is_present
    answers = read_annotations(None if earlier is None else dict(earlier.annotations), concepts, is_present)
    answers |= read_annotations(annotations, concepts, is_present)
    priors, spot_places = read_frequencies(frequencies, problem.wiring), draw_places(spot_check, is_present, seed)
    study = Study(problem, answers, priors, spot_places, seed, None if earlier is None else earlier._work)
    if ask:
        interview(study, ask, budget)
    return conclude(study, batch)


def require_libraries() -> None:
    for library in ("sklearn", "scipy"):
        require(library, "inputs", doing="grounding")


def _check_whole(name: str, number: object, least: int) -> None:
    if not isinstance(number, Integral) or isinstance(number, bool) or int(number) < least:
        raise TaskError(f"{name}: expected a whole number of at least {least}, got {number!r}")

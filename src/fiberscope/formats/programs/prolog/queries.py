"""Each query becomes a clause, whose head has the answer as its arguments."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from problog.logic import And, AnnotatedDisjunction, Clause, Not, Term, Var
from problog.program import PrologString

from fiberscope.formats.programs.outcomes import Question
from fiberscope.formats.programs.prolog.program import KNOWN
from fiberscope.formats.programs.prolog.terms import problog_errors, replaced, rounding_to, subterms, variables_in
from fiberscope.task.tables.spelling import identifier
from fiberscope.util.errors import TaskError, located, suggestion


class Query(NamedTuple):
    question: Question
    goal: Any  # with a variable for each `_`
    head: Any
    body: Any  # the goal, after a call that gives each known input its value


def parse_goal(text: str) -> Any:
    with problog_errors(), rounding_to(None):
        goals = list(PrologString(f"{text.strip().removeprefix('?-').removesuffix('.')}\n."))
    if len(goals) != 1 or isinstance(goals[0], Clause | AnnotatedDisjunction) or goals[0].probability is not None:
        raise TaskError("expected one goal, as in addition(a, b, Sum)")
    return goals[0].args[0] if goals[0].signature == "query/1" else goals[0]


def queries_of(goals: Sequence[Any], known: Mapping[str, Any]) -> list[Query]:
    atoms = {str(part) for goal in goals for part in subterms(list(goal.args)) if type(part) is Term and not part.args}
    for name in known:
        if name not in atoms:
            with located(f"--known {name}"):
                raise TaskError(f"the query has no input of this name. {suggestion(name, sorted(atoms - {'[]'}))}")
    return [_query(number, *pair, known) for number, pair in enumerate(zip(_label_names(goals), goals, strict=True))]


def _label_names(goals: Sequence[Any]) -> Iterator[str]:
    uses, names = Counter(goal.functor for goal in goals), Counter[str]()
    for number, goal in enumerate(goals):
        name = identifier(str(goal.functor if uses[goal.functor] == 1 else goal))
        names[name] += 1
        yield name if names[name] == 1 else f"{name}_{number}"


def _query(number: int, name: str, written: Any, known: Mapping[str, Any]) -> Query:
    goal = _with_named_blanks(written, count())
    head = Term(f"fiberscope_answer_{number}", *variables_in(goal))
    given = {Term(name): Var(f"_Known_{name}") for name in known}
    body = And.from_list([*(Term(KNOWN, *pair) for pair in given.items()), replaced(goal, given)])
    return Query(Question(name, str(written), not head.args), goal, head, body)


def _with_named_blanks(term: Any, numbers: Iterator[int]) -> Any:
    """`_` asks for the answer, as any variable does. Under a negation it gets no value."""
    if isinstance(term, Var) and term.name == "_":
        return Var(f"_Blank_{next(numbers)}")
    if isinstance(term, Not) or not term.args:
        return term
    return term.with_args(*(_with_named_blanks(part, numbers) for part in term.args))

"""Allowances, reasons and turns. No test here waits for the clock."""

import ast
import pickle
from pathlib import Path

import pytest

import fiberscope
from fiberscope.util.clock import Allowance, best_effort, check_time, deadline, until
from fiberscope.util.errors import OutOfReach, OutOfTime, TooLarge
from fiberscope.util.turns import Entrant, by_turns, finish, take_turns, winner


@pytest.mark.parametrize(("limit", "seconds"), [(20, 2), (60, 2), (600, 20), (float("inf"), 2000)])
def test_a_ceiling_grows_with_the_limit(limit, seconds):
    with until(deadline(limit)):
        assert Allowance("work", 0.5, 2.0).seconds() == pytest.approx(seconds)


def test_an_effort_knows_why_it_stopped():
    with best_effort(Allowance("the whole")) as whole:
        with best_effort(Allowance("a part", 1.0, 0)) as timed_out:
            check_time()
        with best_effort(Allowance("the list")) as part:
            raise TooLarge("it is too long", "shorten it")
    assert (timed_out.stop.cause, timed_out.stop.remedy) == ("time", "raise the time limit")
    assert str(part.stop) == "The list stopped because it is too long. To get further, shorten it."
    assert (whole.stop, whole.cause) == (None, part.stop)
    error = pickle.loads(pickle.dumps(part.stop.as_error()))
    assert (type(error), error.reason, error.remedy) == (TooLarge, "it is too long", "shorten it")


def test_a_reason_is_required():
    with pytest.raises(TypeError):
        raise TooLarge


def test_allowances_are_made_in_one_place():
    root = Path(fiberscope.__file__).parent
    makers = {
        path.name
        for path in root.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "Allowance"
    }
    assert makers == {"allowances.py", "clock.py"}


def refuse(error):
    def method():
        raise error

    return method


def test_a_method_that_never_ends_does_not_hold_up_another():
    def endless():
        while True:
            check_time()

    assert take_turns({"a": endless, "b": refuse(TooLarge("no room")), "c": lambda: 7}, first_turn=1e-3) == 7


def test_the_most_helpful_reason_is_given_when_all_withdraw():
    errors = [OutOfReach("it does not apply"), TooLarge("no room", "make room"), TooLarge("too wide")]
    with pytest.raises(TooLarge, match="no room"):
        take_turns({str(error): refuse(error) for error in errors})


def test_a_late_entrant_joins_at_once_if_the_others_have_withdrawn():
    def attempt(error):
        yield 1
        if error:
            raise error
        return 5

    entrants = [Entrant(attempt(OutOfTime()), name="early"), Entrant(attempt(None), delay=1e6, name="late")]
    assert (finish(by_turns(entrants)), winner(entrants)) == (5, "late")

"""ProbLog's engine, with limits on what a program may load and on how far it may run."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import problog
from problog import logic
from problog.clausedb import ClauseDB
from problog.engine import DefaultEngine
from problog.eval_nodes import EvalDefine

from fiberscope.formats.programs.prolog.terms import is_number, subterms
from fiberscope.logic.expressions.ranges import MAX_BITS
from fiberscope.util.errors import TaskError, listing

LIBRARIES = ["aggregate", "apply", "builtin", "collect", "control", "cut", "lists", "string"]

# The signs of a query that never ends. Each is met within seconds, long before the limit on time.
MAX_DEPTH = 1 << 14  # of ProbLog's stack, on which a call takes about three places
MAX_TERMS = 2_500
MAX_CYCLIC_ANSWERS = 10_000
MAX_RANGE = 1_000_000
_STEPS_BETWEEN_TERMS = 7  # a term can double with each call, so it is looked at often
_STEPS_BETWEEN_CYCLES = 1_000

_SAMPLING = ("sample_uniform1", "subquery", "subquery_in_scope", "possible", "cmd_args")


class BoundedEngine(DefaultEngine):  # type: ignore[misc]
    """Making one changes the problog package for good, so it is for a process of its own."""

    def __init__(self, **options: Any) -> None:
        _confine_problog()
        super().__init__(**options)
        self._steps = 0
        for signature in list(self.get_builtins()):
            name, _, arity = signature.rpartition("/")
            if name in _SAMPLING:
                self.add_builtin(name, arity, partial(_refuse_sampling, signature))
        between = self.get_builtin(self.get_builtins()["between/3"])
        self.add_builtin("between", 3, partial(_bounded_between, between))

    def eval(self, node_id: int, **call: Any) -> Any:
        self._steps += 1
        if self._steps % _STEPS_BETWEEN_TERMS == 0 and _is_too_large(call["context"]):
            _refuse_runaway(f"a goal has more than the limit of {MAX_TERMS:,} terms")
        if self._steps % _STEPS_BETWEEN_CYCLES == 0 and any(map(_has_too_many_answers, self.stack[: self.pointer])):
            _refuse_runaway(f"a goal that calls itself has more than the limit of {MAX_CYCLIC_ANSWERS:,} answers")
        return super().eval(node_id, **call)

    def grow_stack(self) -> None:
        if self.stack_size >= MAX_DEPTH:
            _refuse_runaway(f"the calls are nested deeper than the limit of {MAX_DEPTH:,} goals")
        super().grow_stack()


def _is_too_large(arguments: Sequence[Any]) -> bool:
    return next(islice(subterms(list(arguments)), MAX_TERMS, None), None) is not None


def _has_too_many_answers(node: Any) -> bool:
    return isinstance(node, EvalDefine) and bool(node.cycle_children) and len(node.results) > MAX_CYCLIC_ANSWERS


def _bounded_between(between: Callable[..., Any], low: Any, high: Any, value: Any, **call: Any) -> Any:
    if is_number(low) and is_number(high) and not is_number(value) and high.value - low.value > MAX_RANGE:
        raise TaskError(f"between({low}, {high}, _) has more than the limit of {MAX_RANGE:,} answers")
    return between(low, high, value, **call)


def _refuse_runaway(sign: str) -> NoReturn:
    raise TaskError(f"{sign}; does the query end?")


def _refuse_sampling(signature: str, *_: Any, **__: Any) -> NoReturn:
    raise TaskError(f"{signature} is not supported: write chance as probabilistic facts, as in 0.3 :: noisy")


@cache
def _confine_problog() -> None:
    """Only ProbLog's own pure libraries load. Numbers stay within the limit, and a division by zero fails."""
    resolve, folder = ClauseDB.resolve_filename, Path(problog.library_paths[0]).resolve()

    def resolve_library(database: Any, name: Any) -> str:
        path = Path(resolve(database, name) or "").resolve()
        if path.parent != folder or path.stem not in LIBRARIES:
            raise TaskError(f"{name} is not loaded: a program may use only the libraries {listing(LIBRARIES)}")
        return str(path)

    ClauseDB.resolve_filename = resolve_library
    for (name, arity), function in logic._arithmetic_functions.items():
        if arity == 2:
            logic._arithmetic_functions[name, arity] = partial(_guarded, name, function)


def _guarded(name: str, function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int) and name in ("*", "**", "^", "<<"):
        size = max(abs(left) - 1, 0).bit_length()
        if {"*": size + right.bit_length(), "<<": size + right}.get(name, size * right) > MAX_BITS:
            raise TaskError(f"a number here exceeds the limit of {MAX_BITS:,} bits")
    try:
        return function(left, right)
    except ZeroDivisionError:
        return None

"""What each method did, for `--verbose` and for the standard logger named "fiberscope"."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

NAME = "fiberscope"

_depth: ContextVar[int] = ContextVar("depth", default=0)
_is_routine: ContextVar[bool] = ContextVar("is_routine", default=False)


def note(text: str) -> None:
    """One line, indented by how deep the work is nested: at INFO, or at DEBUG inside routine work."""
    # Only a program that has imported `logging` can be listening, and the import would slow every start.
    if logging := sys.modules.get("logging"):
        level = logging.DEBUG if _is_routine.get() else logging.INFO
        logging.getLogger(NAME).log(level, "%s%s", "  " * _depth.get(), text)


def outcome(work: str, seconds: float, what_happened: str) -> None:
    note(f"{work}: {what_happened} ({seconds:.3f} s)")


@contextmanager
def nested() -> Iterator[None]:
    token = _depth.set(_depth.get() + 1)
    try:
        yield
    finally:
        _depth.reset(token)


@contextmanager
def routine() -> Iterator[None]:
    """For work that is repeated so often that its lines would bury the others."""
    token = _is_routine.set(True)
    try:
        yield
    finally:
        _is_routine.reset(token)


@contextmanager
def shown() -> Iterator[None]:
    """Print the lines on stderr while the block runs."""
    import logging

    logger, handler = logging.getLogger(NAME), logging.StreamHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)

"""What the commands share: their options, the time limit and the form of the output."""

import argparse
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import fiberscope
from fiberscope.cli.task_options import add_task_options
from fiberscope.clock import DEFAULT_TIME_LIMIT

if TYPE_CHECKING:
    from fiberscope.results.symmetries import Result

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


class Answer(NamedTuple):
    text: str
    status: int = 0


Run: TypeAlias = Callable[[argparse.Namespace], Answer]


def add_command(commands: Commands, name: str, run: Run, summary: str, example: str) -> argparse.ArgumentParser:
    command = commands.add_parser(name, help=summary, description=summary, epilog=f"example: fiberscope {example}")
    command.set_defaults(run=run)
    return command


def add_analysis(commands: Commands, name: str, run: Run, summary: str, example: str) -> argparse.ArgumentParser:
    """A command that reads a task and prints a result."""
    command = add_command(commands, name, run, summary, example)
    add_task_options(command)
    command.add_argument(
        "--time-limit",
        type=float,
        default=DEFAULT_TIME_LIMIT,
        metavar="SECONDS",
        help="for the whole command; what is not finished by then is given as bounds (default: %(default).0f)",
    )
    command.add_argument("--json", action="store_true", help="print one JSON object")
    return command


def add_tolerance(command: argparse.ArgumentParser) -> None:
    what = "admit maps that change the label on at most this share of the data, from 0 to 1"
    command.add_argument("--tolerance", type=float, default=0.0, metavar="E", help=what)


def task_arguments(options: argparse.Namespace) -> list[str]:
    """The arguments that read the same task in another command."""
    reader = argparse.ArgumentParser(add_help=False)
    add_task_options(reader)
    arguments = [options.task]
    for action in reader._actions:
        given = getattr(options, action.dest)
        for value in (
            (given if isinstance(given, list) else [given]) if action.option_strings and given != action.default else ()
        ):
            arguments += [action.option_strings[-1], *([str(value)] if action.nargs != 0 else [])]
    return arguments


def seconds_left(options: argparse.Namespace) -> float:
    """Start-up and reading count against the limit. A limit that is not positive is left for the verb to refuse."""
    limit: float = options.time_limit
    return max(limit - (time.monotonic() - float(options.started)), 1e-9) if limit > 0 else limit


def answer(result: "Result", options: argparse.Namespace, status: int = 0) -> Answer:
    return Answer(fiberscope.to_json(result) if options.json else fiberscope.to_text(result), status)

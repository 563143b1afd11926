"""What the commands share: their options, the time limit and the form of the output."""

import argparse
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import fiberscope
from fiberscope.cli.task_options import add_task_options
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, SHARE_FOR_PICTURES
from fiberscope.util.errors import TaskError
from fiberscope.util.progress import announce

if TYPE_CHECKING:
    from fiberscope.results.display import Displayed

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


class Answer(NamedTuple):
    text: str
    status: int = 0
    notes: tuple[str, ...] = ()  # for stderr


Handler: TypeAlias = Callable[[argparse.Namespace], Answer]


def add_command(commands: Commands, name: str, run: Handler, summary: str, example: str) -> argparse.ArgumentParser:
    command = commands.add_parser(name, help=summary, description=summary, epilog=f"example: fiberscope {example}")
    command.set_defaults(run=run)
    return command


def add_analysis(commands: Commands, name: str, run: Handler, summary: str, example: str) -> argparse.ArgumentParser:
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
    command.add_argument("--verbose", action="store_true", help="show each method, its time and why it stopped")
    return command


def add_tolerance(command: argparse.ArgumentParser) -> None:
    what = "admit maps that change the label on at most this share of the data, from 0 to 1"
    command.add_argument("--tolerance", type=float, default=0.0, metavar="E", help=what)


def add_html(command: argparse.ArgumentParser) -> None:
    command.add_argument("--html", metavar="FILE", help="also write the report as one page, with pictures")
    command.add_argument("--force", action="store_true", help="overwrite output files")


def check_outputs(options: argparse.Namespace, *flags: str) -> None:
    """Before the work starts, so that none is lost."""
    taken: dict[str, str] = {}
    for flag in flags:
        if (path := getattr(options, flag.removeprefix("--").replace("-", "_"), None)) is not None:
            from fiberscope.util.files import check_writable

            check_writable(path, options.force)
            if (other := taken.setdefault(os.path.normcase(os.path.realpath(path)), flag)) != flag:
                raise TaskError(f"{other} and {flag} name the same file")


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
    """Start-up, reading and pictures count against the limit. One that is not positive is for the verb to refuse."""
    limit: float = options.time_limit
    if getattr(options, "html", None) is not None and limit > 0:
        limit *= 1 - SHARE_FOR_PICTURES
    return max(limit - (time.monotonic() - float(options.started)), 1e-9) if limit > 0 else limit


def answer(result: "Displayed", options: argparse.Namespace, status: int = 0, notes: tuple[str, ...] = ()) -> Answer:
    if getattr(options, "html", None) is not None:
        announce("drawing the pictures")
        seconds = SHARE_FOR_PICTURES * options.time_limit
        fiberscope.save_html(result, options.html, overwrite=options.force, time_limit=seconds)
        notes += (f"Wrote {options.html}.",)
    text = fiberscope.to_json(result) if options.json else fiberscope.to_text(result, colour=True)
    return Answer(text, status, notes)

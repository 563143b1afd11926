"""The commands and their options."""

import argparse

from fiberscope.clock import DEFAULT_TIME_LIMIT

_VERBS = {
    "audit": "everything to know before training: verdict, count, confusions, example shortcuts",
    "count": "the number of admissible maps, and the verdict",
    "group": "the symmetries of the rules: order, generators, orbits, fibers",
    "shortcuts": "list the shortcuts, sample them, or test a map",
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fiberscope",
        description="Can a model get every label right while its concepts mean the wrong thing?",
        epilog="example: fiberscope audit addition_half",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for verb, summary in _VERBS.items():
        example = f"example: fiberscope {verb} xor --heads factorized"
        command = commands.add_parser(verb, help=summary, description=summary, epilog=example)
        command.add_argument("task", metavar="TASK", help="a task file, or a name from `fiberscope tasks`")
        command.add_argument("--heads", help="joint, factorized, shared, objects or permuted, instead of the file's")
        command.add_argument("--data", metavar="FILE", help="a CSV file of observed rows, instead of the file's [data]")
        command.add_argument(
            "--time-limit",
            type=float,
            default=DEFAULT_TIME_LIMIT,
            metavar="SECONDS",
            help="for the whole command; what is not finished by then is given as bounds (default: %(default).0f)",
        )
        command.add_argument("--json", action="store_true", help="print one JSON object")
        _add_own_options(verb, command)
    tasks = commands.add_parser("tasks", help="list the built-in tasks, or print the file of one")
    tasks.add_argument("name", nargs="?", metavar="NAME", help="the task whose file to print, as a start for your own")
    tasks.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def _add_own_options(verb: str, command: argparse.ArgumentParser) -> None:
    if verb == "group":
        command.add_argument("others", nargs="*", metavar="TASK", help="more tasks, for the symmetries that all share")
    elif verb == "shortcuts":
        mode = command.add_mutually_exclusive_group()
        mode.add_argument("--limit", type=int, default=10, metavar="N", help="list the N simplest (default: 10)")
        mode.add_argument("--sample", type=int, metavar="N", help="draw N at random")
        mode.add_argument("--test", metavar="MAP", help="test a map, such as 'digit: 2<->3' or 'x[0]<->x[1]'")
        command.add_argument("--seed", type=int, default=0, help="for --sample (default: 0)")
    else:
        command.add_argument("--check", action="store_true", help="exit 1 if not identifiable, 3 if undecided")

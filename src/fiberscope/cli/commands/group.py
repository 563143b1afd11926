"""`fiberscope group`."""

import argparse

import fiberscope
from fiberscope.cli.common import Answer, Commands, add_analysis, answer, seconds_left
from fiberscope.cli.task_options import load_task


def register(commands: Commands) -> None:
    summary = "the symmetries of the rules: order, generators, orbits, fibers"
    command = add_analysis(commands, "group", run, summary, "group xor --heads factorized")
    command.add_argument("others", nargs="*", metavar="TASK", help="more tasks, for the symmetries that all share")


def run(options: argparse.Namespace) -> Answer:
    tasks = [load_task(options), *(fiberscope.load(other, heads=options.heads) for other in options.others)]
    return answer(fiberscope.group(*tasks, time_limit=seconds_left(options)), options)

"""`fiberscope audit` and `fiberscope count`."""

import argparse
import shlex

import fiberscope
from fiberscope.cli.common import Answer, Commands, add_analysis, add_tolerance, answer, seconds_left, task_arguments
from fiberscope.cli.task_options import load_task

_SUMMARIES = {
    "audit": "everything to know before training: verdict, count, confusions, example shortcuts",
    "count": "the number of admissible maps, and the verdict",
}
_CHECK_STATUS = {True: 0, False: 1, None: 3}


def register(commands: Commands) -> None:
    for name, summary in _SUMMARIES.items():
        command = add_analysis(commands, name, run, summary, f"{name} xor --heads factorized")
        add_tolerance(command)
        command.add_argument("--check", action="store_true", help="exit 1 if not identifiable, 3 if undecided")


def run(options: argparse.Namespace) -> Answer:
    from dataclasses import replace

    task = load_task(options)
    if options.command == "count":
        result = fiberscope.count(task, tolerance=options.tolerance, time_limit=seconds_left(options))
    else:
        command = shlex.join(["fiberscope", "plan", *task_arguments(options)])
        result = replace(
            fiberscope.audit(task, tolerance=options.tolerance, time_limit=seconds_left(options)), plan_command=command
        )
    return answer(result, options, _CHECK_STATUS[result.identifiable] if options.check else 0)

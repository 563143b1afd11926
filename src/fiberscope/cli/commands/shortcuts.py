"""`fiberscope shortcuts`."""

import argparse

import fiberscope
from fiberscope.cli.common import Answer, Commands, add_analysis, add_tolerance, answer, seconds_left
from fiberscope.cli.task_options import load_task


def register(commands: Commands) -> None:
    summary = "list the shortcuts, sample them, or test a map"
    command = add_analysis(commands, "shortcuts", run, summary, "shortcuts xor --heads factorized")
    mode = command.add_mutually_exclusive_group()
    mode.add_argument("--limit", type=int, default=10, metavar="N", help="list the N simplest (default: 10)")
    mode.add_argument("--sample", type=int, metavar="N", help="draw N at random")
    mode.add_argument("--test", metavar="MAP", help="test a map, such as 'digit: 2<->3' or 'x[0]<->x[1]'")
    add_tolerance(command)
    command.add_argument("--seed", type=int, default=0, help="for --sample (default: 0)")


def run(options: argparse.Namespace) -> Answer:
    task = load_task(options)
    common = {"tolerance": options.tolerance, "time_limit": seconds_left(options)}
    if options.test is not None:
        return answer(fiberscope.check_map(task, options.test, **common), options)
    if options.sample is not None:
        return answer(fiberscope.sample_shortcuts(task, options.sample, seed=options.seed, **common), options)
    return answer(fiberscope.list_shortcuts(task, options.limit, **common), options)

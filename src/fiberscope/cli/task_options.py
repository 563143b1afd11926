"""The options that say which task to read, and how."""

import argparse
from typing import TYPE_CHECKING

import fiberscope

if TYPE_CHECKING:
    from fiberscope.task.task import Task


def add_task_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("task", metavar="TASK", help="a task file, or a name from `fiberscope tasks`")
    command.add_argument("--heads", help="joint, factorized, shared, objects or permuted, instead of the file's")
    command.add_argument("--data", metavar="FILE", help="a CSV file of observed rows, instead of the file's [data]")


def load_task(options: argparse.Namespace) -> "Task":
    return fiberscope.load(options.task, heads=options.heads, data=options.data)

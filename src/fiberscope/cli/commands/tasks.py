"""`fiberscope tasks`."""

import argparse
import json

import fiberscope
from fiberscope.cli.common import Answer, Commands, add_command
from fiberscope.formats.catalog import task_files
from fiberscope.util.errors import TaskError, suggestion


def register(commands: Commands) -> None:
    command = add_command(commands, "tasks", run, "list the built-in tasks, or print the file of one", "tasks xor")
    command.add_argument("name", nargs="?", metavar="NAME", help="the task whose file to print, to start your own")
    command.add_argument("--json", action="store_true", help="print one JSON object")


def run(options: argparse.Namespace) -> Answer:
    from fiberscope.report.json_report import SCHEMA

    files, built_in = task_files(), fiberscope.tasks()
    if options.name is not None:
        if options.name not in files:
            raise TaskError(f"no built-in task is named {options.name!r}. {suggestion(options.name, files)}")
        built_in = {options.name: built_in[options.name]}
    if options.json:
        entries = {
            name: {"title": task.name, "heads": task.architecture.name, "file": str(files[name])}
            for name, task in built_in.items()
        }
        return Answer(json.dumps({"schema": SCHEMA, "tasks": entries}))
    if options.name is not None:
        return Answer(files[options.name].read_text(encoding="utf-8").rstrip())
    width = max(map(len, built_in))
    lines = (f"{name:{width}}  {task.architecture.name:10}  {task.name}" for name, task in built_in.items())
    return Answer("\n".join(lines))

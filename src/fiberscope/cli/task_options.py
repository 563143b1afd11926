"""The options that say which task to read, and how."""

import argparse
import os
from typing import TYPE_CHECKING, Any

import fiberscope

if TYPE_CHECKING:
    from fiberscope.task.task import Task


def add_task_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("task", metavar="TASK", help="a task file, or a name from `fiberscope tasks`")
    command.add_argument("--heads", help="joint, factorized, shared, objects or permuted, instead of the file's")
    command.add_argument("--data", metavar="FILE", help="a CSV file of observed rows, instead of the file's [data]")
    add_table_options(command)


def add_table_options(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("tables")
    group.add_argument("--missing", action="append", metavar="MARK", help="a cell that means 'no value'; repeatable")
    group.add_argument(
        "--columns", type=_names, metavar="NAMES", help="for a table without a header: a file of names, or a,b,c"
    )
    group.add_argument("--row-names", metavar="FILE", help="a file that names each row; it becomes the column 'class'")


def add_keep_option(command: argparse.ArgumentParser) -> None:
    """For commands that read the concepts off a table."""
    command.add_argument(
        "--keep", action="append", default=[], metavar="MARK", help="a cell such as ? or -1 that is a value; repeatable"
    )


def table_options(options: argparse.Namespace) -> dict[str, Any]:
    """As `load` and `tables.sources.described` take them."""
    return {"missing": options.missing, "columns": options.columns, "row_names": options.row_names}


def load_task(options: argparse.Namespace) -> "Task":
    return fiberscope.load(options.task, heads=options.heads, data=options.data, **table_options(options))


def _names(text: str) -> str | list[str]:
    return text.split(",") if "," in text and not os.path.exists(text) else text

"""`fiberscope convert`, `init` and `export`, which print a file or write it."""

import argparse
from collections.abc import Callable
from pathlib import Path

import fiberscope
from fiberscope.cli.common import Answer, Commands, add_command, check_outputs
from fiberscope.cli.task_options import (
    add_column_options,
    add_table_options,
    add_task_options,
    load_task,
    table_options,
)
from fiberscope.util.errors import TaskError, printable


def register(commands: Commands) -> None:
    summary = "write any file that TASK accepts as a task file"
    command = add_command(commands, "convert", convert, summary, "convert rules.cnf -o rules.toml")
    add_task_options(command)
    _add_output(command)

    summary = "draft a task file from a table"
    command = add_command(commands, "init", init, summary, "init train.csv --label sum -o task.toml")
    command.add_argument("table", metavar="TABLE", help="a table with a column for each concept")
    add_column_options(command)
    add_table_options(command)
    _add_output(command)

    summary = "write the counting problem as DIMACS CNF, for an outside model counter"
    command = add_command(commands, "export", export, summary, "export xor --heads permuted -o count.cnf")
    add_task_options(command)
    command.add_argument("--on-support", action="store_true", help="count only the cells that observed states touch")
    _add_output(command)


def convert(options: argparse.Namespace) -> Answer:
    from fiberscope.formats.task_files.writer import task_text

    return _deliver(options, lambda folder: task_text(load_task(options), folder))


def init(options: argparse.Namespace) -> Answer:
    from fiberscope.task.tables.table import described

    table = described(options.table, **table_options(options))
    columns = {"labels": options.label, "ignore": options.ignore, "keep": options.keep or ()}
    return _deliver(options, lambda folder: fiberscope.draft(table, **columns, folder=folder))


def export(options: argparse.Namespace) -> Answer:
    return _deliver(options, lambda _: fiberscope.to_dimacs(load_task(options), on_support=options.on_support))


def _add_output(command: argparse.ArgumentParser) -> None:
    command.add_argument("-o", "--output", metavar="FILE", help="write this file; without it, the text is printed")
    command.add_argument("--force", action="store_true", help="overwrite FILE if it exists")


def _refuse_other_format(path: Path, written: str) -> None:
    from fiberscope.formats.loading import format_by_name
    from fiberscope.task.tables.file_kinds import COMPRESSIONS, other_format

    if format_by_name(path) not in (None, written) or other_format(path) or path.suffix[1:].casefold() in COMPRESSIONS:
        what, suffix = ("DIMACS CNF", ".cnf") if written == "dimacs" else ("a task file", ".toml")
        raise TaskError(f"{path}: the name says another format, but this command writes {what}; end it in {suffix}")


def _deliver(options: argparse.Namespace, text_for: Callable[[Path], str]) -> Answer:
    """`text_for` takes the folder that paths in the text start from."""
    if options.output is None:
        return Answer(text_for(Path()).removesuffix("\n"))
    from fiberscope.util.files import write_file

    _refuse_other_format(Path(options.output), "dimacs" if options.command == "export" else "toml")
    check_outputs(options, "--output")
    write_file(options.output, text_for(Path(options.output).parent), options.force)
    return Answer(f"Wrote {printable(options.output)}.")

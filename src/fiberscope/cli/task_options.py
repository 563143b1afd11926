"""The options that say which task to read, and how."""

import argparse
import os
import re
from typing import TYPE_CHECKING, Any

import fiberscope
from fiberscope.util.errors import TaskError
from fiberscope.util.progress import announce

if TYPE_CHECKING:
    from fiberscope.task.task import Task

_PASSED_ON = (
    *("heads", "data", "where", "examples", "subsample", "concept_sup", "data_seed"),
    *("label_layer", "one_to_one", "label", "ignore", "keep", "unlisted", "threshold"),
    *("format", "query", "properties", "unlabelled"),
)


def add_task_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "task", metavar="TASK", help="a task file, a name from `fiberscope tasks`, or a file to import"
    )
    command.add_argument("--heads", help="joint, factorized, shared, objects or permuted, instead of the file's")
    command.add_argument("--data", metavar="FILE", help="a table of observed rows, instead of the file's [data]")
    command.add_argument(
        "--where", metavar="EXPRESSION", help="the condition that observed states meet, instead; it may name a label"
    )
    command.add_argument(
        "--examples", choices=["all", "true"], help="for a yes-or-no rule: does training see false examples too?"
    )
    command.add_argument("--annotations", metavar="FILE", help="a table of concept labels, such as a filled sheet")
    command.add_argument(
        "--label-layer", choices=["fixed", "learned"], help="whether the model applies the rules or learns its own"
    )
    command.add_argument(
        "--one-to-one", action="store_const", const=True, help="the model never reads two observed states as one"
    )
    command.add_argument(
        "--supervise", action="append", metavar="NAMES", help="concepts annotated on every example: a,b or all"
    )
    add_table_options(command)
    group = command.add_argument_group("TASK as a table of knowledge")
    add_column_options(group)
    group.add_argument(
        "--unlisted",
        choices=["unknown", "forbidden", "nearest"],
        help="states without a row (default: unknown, with a learned layer)",
    )
    group.add_argument("--threshold", type=float, metavar="X", help="read a column of scores as true from X up")
    group = command.add_argument_group("a seeded sample of the states")
    group.add_argument("--subsample", type=float, metavar="P", help="observe a share of them, or above 1 that many")
    group.add_argument("--concept-sup", type=float, default=0, metavar="P", help="likewise, annotate observed ones")
    group.add_argument("--data-seed", type=int, default=1, metavar="N", help="for these two (default: 1)")
    group = command.add_argument_group("importing DIMACS, rsbench configs and matrices, and programs")
    group.add_argument(
        "--format", help="if the name does not tell: toml, dimacs, rssgen, deepproblog, neurasp, matrix or table"
    )
    group.add_argument(
        "--query",
        action="append",
        help="for a program: a goal such as 'addition(a, b, Sum)', or an atom in NeurASP; repeatable",
    )
    group.add_argument(
        "--known",
        action="append",
        metavar="NAME=VALUES",
        help="for a program: an input given with each example, such as d=0..9",
    )
    group.add_argument("--properties", metavar="FILE", help="for a CLEVR config, its properties.json")
    group.add_argument("--sizes", help="for a matrix, the number of values of each concept: 10,10")
    group.add_argument("--unlabelled", choices=["invalid", "label"], help="for a matrix, what a row without a 1 is")


def add_table_options(command: argparse.ArgumentParser) -> None:
    command._negative_number_matcher = re.compile(r"-\.?\d")  # or the -1=0 after --recode is taken for an option
    group = command.add_argument_group("tables")
    group.add_argument("--missing", action="append", metavar="MARK", help="a cell that means 'no value'; repeatable")
    group.add_argument(
        "--recode",
        action="append",
        metavar="FROM=TO",
        help="read a cell as another: --recode=-1=0; FROM may be empty; repeatable",
    )
    group.add_argument("--columns", metavar="NAMES", help="for a table without a header: a file of names, or a,b,c")
    group.add_argument("--row-names", metavar="FILE", help="a file that names each row; it becomes the column 'class'")
    group.add_argument("--worksheet", metavar="NAME", help="for a workbook, the worksheet that has the data")


def add_column_options(command: argparse._ActionsContainer) -> None:
    """For reading the concepts off a table."""
    for flag, what in (("--label", "holds labels"), ("--ignore", "is neither a concept nor a label")):
        command.add_argument(flag, action="append", metavar="COLUMN", help=f"one that {what}; repeatable")
    command.add_argument(
        "--keep", action="append", metavar="MARK", help="a cell such as ? or -1 that is a value; repeatable"
    )


def table_options(options: argparse.Namespace) -> dict[str, Any]:
    """As `load` and `tables.table.described` take them."""
    return {
        "missing": options.missing,
        "recode": _pairs("--recode", options.recode, "-1=0"),
        "columns": _names(options.columns),
        "row_names": options.row_names,
        "worksheet": options.worksheet,
    }


def described_table(options: argparse.Namespace, path: str) -> Any:
    """A further table, such as predictions, with what the options say of its cells. Without any, the plain path."""
    from fiberscope.task.tables.table import described

    return described(path, missing=options.missing, recode=table_options(options)["recode"])


def described_annotations(options: argparse.Namespace, path: str) -> Any:
    """Likewise a table in which an empty cell is not annotated, and so is never recoded."""
    from fiberscope.task.tables.table import as_annotations

    return as_annotations(path, options.missing, table_options(options)["recode"])


def load_task(options: argparse.Namespace) -> "Task":
    given = {key: getattr(options, key) for key in _PASSED_ON}
    given["supervise"] = options.supervise and [name.strip() for name in ",".join(options.supervise).split(",")]
    given["known"] = _pairs("--known", options.known, "d=0..9")
    announce("reading the task")
    task = fiberscope.load(options.task, **given, **table_options(options), sizes=_sizes(options.sizes))
    if options.annotations is not None:
        from fiberscope.analysis.planning.sheet import with_sheet

        task = with_sheet(task, described_annotations(options, options.annotations))
    announce(f"running {options.command}")
    return task


def _pairs(flag: str, texts: list[str] | None, example: str) -> dict[str, str] | None:
    if texts is None:
        return None
    pairs: dict[str, str] = {}
    for text in texts:
        left, sign, right = map(str.strip, text.rpartition("="))
        if not sign:
            raise TaskError(f"{flag}: expected two parts with = between them, as in {flag}={example}, got {text!r}")
        if pairs.setdefault(left, right) != right:
            raise TaskError(f"{flag}: {left!r} is given both as {pairs[left]!r} and as {right!r}")
    return pairs


def _sizes(text: str | None) -> list[int] | None:
    if text is None:
        return None
    if not re.fullmatch(r" *[0-9]{1,9}( *, *[0-9]{1,9})* *", text):
        raise TaskError(f"--sizes: expected whole numbers with commas between them, got {text!r}")
    return list(map(int, text.split(",")))


def _names(text: str | None) -> str | list[str] | None:
    return text.split(",") if text and "," in text and not os.path.exists(text) else text

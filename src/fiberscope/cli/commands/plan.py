"""`fiberscope plan`."""

import argparse
from typing import TYPE_CHECKING

import fiberscope
from fiberscope.cli.common import Answer, Commands, add_analysis, add_html, answer, check_outputs, seconds_left
from fiberscope.cli.task_options import load_task
from fiberscope.util.errors import TaskError

if TYPE_CHECKING:
    from fiberscope.analysis.planning.result import Plan


def register(commands: Commands) -> None:
    summary = "the cheapest way to make a task identifiable"
    command = add_analysis(commands, "plan", run, summary, "plan addition_even_odd --using labels")
    add = command.add_argument
    add(
        "--using",
        action="append",
        metavar="LEVER",
        help="labels, cells, data, concepts, tasks, one_to_one or heads; several for a mix (default: compare all)",
    )
    add(
        "--price",
        action="append",
        default=[],
        metavar="NAME=PRICE",
        help="for a lever, a concept, a candidate or row:N; inf rules it out "
        "(default: 1 each; without --using or any price, the annotations that it takes)",
    )
    add("--row-prices", metavar="FILE", help="a table with a price column, by data_row or row for row with the data")
    add("--candidate", action="append", metavar="[NAME=]RULE", help="a task that may be added (default: simple ones)")
    mode = command.add_mutually_exclusive_group()
    mode.add_argument("--budget", type=float, metavar="N", help="spend at most N on what removes most, step by step")
    mode.add_argument("--order", metavar="FILE", help="evaluate your own annotations: a table of states or data_row")
    mode.add_argument("--cover", type=int, metavar="N", help="for ordinary training: show each value at risk N times")
    add("--sheet", metavar="FILE", help="write the rows to annotate, to be given back with --annotations")
    add(
        "--sheet-column",
        action="append",
        metavar="COLUMN",
        help="one of the data to copy into the sheet; repeatable (default: those that differ from row to row)",
    )
    add("--write-task", metavar="FILE", help="write the repaired task file")
    add_html(command)


def run(options: argparse.Namespace) -> Answer:
    from fiberscope.analysis.planning.sheet import naming_columns
    from fiberscope.task.tables.writing import check_table_name

    check_outputs(options, "--sheet", "--write-task", "--html")
    if options.sheet_column and options.sheet is None:
        raise TaskError("--sheet-column is about the file that --sheet writes; give one")
    if options.sheet is not None:
        check_table_name(options.sheet)
    task = load_task(options)
    columns = [] if options.sheet is None else list(naming_columns(task, options.sheet_column))
    plan = fiberscope.plan(
        task,
        options.using,
        prices=dict(map(_price, options.price)),
        row_prices=options.row_prices,
        candidates=options.candidate,
        budget=options.budget,
        order=options.order,
        cover=options.cover,
        time_limit=seconds_left(options),
    )
    return answer(plan, options, notes=tuple(_write_files(plan, options, columns)))


def _write_files(plan: "Plan", options: argparse.Namespace, columns: list[str]) -> list[str]:
    """Returns what to tell the user about them."""
    if plan.cost is None or plan.unlisted_actions:
        lacking = "plan" if plan.cost is None else "list of actions"
        paths = filter(None, [options.sheet, options.write_task])
        return [f"{path} was not written: there is no {lacking}." for path in paths]
    notes = []
    if options.sheet is not None:
        plan.write_sheet(options.sheet, columns=columns, overwrite=options.force)
        notes.append(f"Wrote {options.sheet}, which names each row by {', '.join(['data_row', *columns])}.")
        if any(action.lever not in ("labels", "cells") for action in plan.actions):
            notes.append("The sheet is not the whole plan. For one that is, add --using labels.")
    if options.write_task is not None:
        fiberscope.save(plan.repaired, options.write_task, overwrite=options.force)
        notes.append(f"Wrote {options.write_task}, the task as it will be once the plan is carried out.")
    return notes


def _price(text: str) -> tuple[str, str]:
    name, sign, price = text.rpartition("=")
    if not sign:
        raise TaskError(f"--price {text}: expected NAME=PRICE, as in labels=5")
    return name.strip(), price

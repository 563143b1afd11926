"""`fiberscope plan`."""

import argparse
import sys
from pathlib import Path

import fiberscope
from fiberscope.cli.common import Answer, Commands, add_analysis, answer, seconds_left
from fiberscope.cli.task_options import load_task
from fiberscope.errors import TaskError, printable
from fiberscope.files import check_writable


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
        help="for a lever, a concept, a candidate or row:N; inf rules it out (default: 1 each)",
    )
    add("--row-prices", metavar="FILE", help="a table with a price column, by data_row or row for row with the data")
    add("--candidate", action="append", metavar="[NAME=]RULE", help="a task that may be added (default: simple ones)")
    mode = command.add_mutually_exclusive_group()
    mode.add_argument("--budget", type=float, metavar="N", help="spend at most N on what removes most, step by step")
    mode.add_argument("--order", metavar="FILE", help="evaluate your own annotations: a table of states or data_row")
    add("--sheet", metavar="FILE", help="write the rows to annotate, to be given back as [supervision] file")
    add("--write-task", metavar="FILE", help="write the repaired task file")
    add("--force", action="store_true", help="overwrite output files")


def run(options: argparse.Namespace) -> Answer:
    from fiberscope.planning.sheet import require_rows

    outputs = [path for path in (options.sheet, options.write_task) if path is not None]
    if len({Path(path).resolve() for path in outputs}) < len(outputs):
        raise TaskError("--sheet and --write-task name the same file")
    for path in outputs:
        check_writable(path, options.force)
    task = load_task(options)
    if options.sheet is not None:
        require_rows(task)
    plan = fiberscope.plan(
        task,
        options.using,
        prices=dict(map(_price, options.price)),
        row_prices=options.row_prices,
        candidates=options.candidate,
        budget=options.budget,
        order=options.order,
        time_limit=seconds_left(options),
    )
    notes = []
    if outputs and (plan.cost is None or plan.unlisted_actions):
        notes.append(f"Nothing was written: there is no {'plan' if plan.cost is None else 'list of actions'}.")
    elif outputs:
        if options.sheet is not None:
            plan.write_sheet(options.sheet, overwrite=options.force)
            notes.append(f"Wrote {options.sheet}. Fill it in, then give it back as `file` under [supervision].")
        if options.write_task is not None:
            fiberscope.save(plan.repaired, options.write_task, overwrite=options.force)
            notes.append(f"Wrote {options.write_task}, the task as it will be once the plan is carried out.")
    for note in notes:
        print(printable(note), file=sys.stderr)
    return answer(plan, options)


def _price(text: str) -> tuple[str, str]:
    name, sign, price = text.rpartition("=")
    if not sign:
        raise TaskError(f"--price {text}: expected NAME=PRICE, as in labels=5")
    return name.strip(), price

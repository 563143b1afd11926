"""`fiberscope compare`."""

import argparse

import fiberscope
from fiberscope.cli.common import Answer, Commands, add_analysis, add_tolerance, answer, seconds_left
from fiberscope.cli.parallel import add_parallel, parallel
from fiberscope.cli.task_options import load_task
from fiberscope.util.errors import TaskError


def register(commands: Commands) -> None:
    summary = "a table of counts, tasks by architectures"
    command = add_analysis(commands, "compare", run, summary, "compare xor addition_half --format latex")
    command.add_argument("more", nargs="*", metavar="TASK", help="further tasks; the options apply to each")
    # --heads and --format mean something else here than for one task, so these replace those.
    table = command.add_argument_group("the table", conflict_handler="resolve")
    table.add_argument("--heads", action="append", help="the columns, such as joint,shared (default: all five)")
    table.add_argument("--format", type=str.casefold, choices=["text", "csv", "latex"], help="(default: text)")
    table.add_argument("--on-support", action="store_true", help="count on the observed states only")
    add_tolerance(command)
    add_parallel(command)


def run(options: argparse.Namespace) -> Answer:
    from fiberscope.analysis.comparing import distinct_names

    if options.json and options.format:
        raise TaskError("give --json or --format, not both")
    sources = [options.task, *options.more]
    for_one_task = vars(options) | {"heads": None, "format": None}
    tasks = [load_task(argparse.Namespace(**for_one_task | {"task": source})) for source in sources]
    with parallel(options) as workers:
        table = fiberscope.compare(
            dict(zip(distinct_names(sources, tasks), tasks, strict=True)),
            options.heads,
            on_support=options.on_support,
            tolerance=options.tolerance,
            time_limit=seconds_left(options),
            **workers,
        )
    if options.format in (None, "text"):
        return answer(table, options)
    text = table.to_csv() if options.format == "csv" else table.to_latex()
    notes = (f"{entry.task}, {entry.heads}: {entry.note}" for entry in table.entries if entry.note)
    return Answer(text.removesuffix("\n"), notes=tuple(notes))

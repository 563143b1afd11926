"""`fiberscope ground`."""

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING

from fiberscope.cli.common import Answer, Commands, add_command, add_html, answer, check_outputs
from fiberscope.cli.task_options import add_task_options, described_annotations, described_table, load_task
from fiberscope.util.clock import DEFAULT_TIME_LIMIT, limited_to
from fiberscope.util.errors import OutOfTime, TaskError
from fiberscope.util.phrases import plural

if TYPE_CHECKING:
    from fiberscope.models.grounding.files.rounds import Round
    from fiberscope.results.groundings import Grounding


def register(commands: Commands) -> None:
    summary = "which inputs to annotate, and the concepts of all the others"
    command = add_command(commands, "ground", run, summary, "ground addition_even_odd pairs.npz --sheet sheet.csv")
    add_task_options(command)
    add = command.add_argument
    add(
        "examples_file", metavar="EXAMPLES", help="an .npz of inputs and labels, or a table of labels and picture files"
    )
    add(
        "--input",
        action="append",
        default=[],
        metavar="NAME",
        help="a column or entry of inputs, or a pattern such as 'f*'; repeatable",
    )
    add("--sheet", metavar="FILE", help="write the questions, to be given back with --annotations; ? is 'cannot tell'")
    add("--batch", type=_whole, default=10, metavar="N", help="the most inputs to ask about (default: %(default)s)")
    add("--concepts", metavar="FILE", help="write the concepts of every example, with their confidence")
    add("--store", metavar="FOLDER", help="keeps the answers and the work (default: EXAMPLES.grounding)")
    add("--spot-check", type=_whole, metavar="N", help="ask N more at random, for a lower bound on the accuracy")
    add("--frequencies", action="append", metavar="NAME=A,B,...", help="how often each value occurs; repeatable")
    add("--seed", type=_whole, metavar="N", help="the same seed gives the same questions (default: 0)")
    add("--time-limit", type=float, metavar="SECONDS", help="give up after so long (default: never)")
    add("--json", action="store_true", help="print one JSON object")
    add("--verbose", action="store_true", help="show what is studied, and each search for namings")
    add_html(command)


def run(options: argparse.Namespace) -> Answer:
    from fiberscope.models.grounding.ground import require_libraries
    from fiberscope.task.tables.writing import check_table_name

    require_libraries()
    if not options.batch or not (options.time_limit is None or options.time_limit > 0):
        raise TaskError("--batch and --time-limit must be above 0")
    check_outputs(options, "--sheet", "--concepts", "--html")
    for path in filter(None, [options.sheet, options.concepts]):
        check_table_name(path)
    try:
        with limited_to(options.time_limit or math.inf):
            this_round, notes = _opened(options)
            frequencies = dict(map(_frequencies, options.frequencies or ()))
            result = this_round.ground(options.batch, options.seed, options.spot_check, frequencies)
    except OutOfTime:
        raise TaskError("the time limit ran out before there was a result; no answer is lost") from None
    notes += _write_files(this_round, result, options)
    return answer(result, _changed(options, time_limit=DEFAULT_TIME_LIMIT), notes=tuple(notes))


def _opened(options: argparse.Namespace) -> tuple["Round", list[str]]:
    from fiberscope.models.grounding.files.rounds import Round

    outputs = list(filter(None, [options.sheet, options.concepts, options.html]))
    if Path(options.examples_file).resolve() in [Path(path).resolve() for path in outputs]:
        raise TaskError(f"{options.examples_file} holds the examples, and is not written over")
    task = load_task(_changed(options, annotations=None))  # these annotate examples, not rows of the task's data
    folder = Path(options.store or f"{options.examples_file}.grounding")
    this_round, notes = Round(task, described_table(options, options.examples_file), options.input, folder), []
    if options.annotations is not None:
        news = this_round.take_in(described_annotations(options, options.annotations))
        notes.append(f"Kept {plural(news, 'new answer')} in {this_round.store.answers_file}.")
    for path in outputs:
        this_round.protect(path)
    return this_round, notes


def _write_files(this_round: "Round", result: "Grounding", options: argparse.Namespace) -> list[str]:
    """Returns what to tell the user about them."""
    from fiberscope.models.grounding.files.sheet import write_concepts

    notes = []
    if options.sheet is not None and result.questions:
        this_round.write_sheet(options.sheet, result, options.force)
        notes.append(f"Wrote {options.sheet}. Fill it in, with ? for 'cannot tell', and give it with --annotations.")
    elif options.sheet is not None:
        notes.append(f"{options.sheet} was not written: there are no questions left.")
    if options.concepts is not None:
        write_concepts(options.concepts, result, options.force)
        notes.append(f"Wrote {options.concepts}{'' if result.settled else ', which is a best guess: NOT SETTLED'}.")
    return notes


def _changed(options: argparse.Namespace, **changes: object) -> argparse.Namespace:
    return argparse.Namespace(**vars(options) | changes)


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 0, got {text!r}")
    return int(text)


def _frequencies(text: str) -> tuple[str, list[float]]:
    name, _, shares = text.partition("=")
    try:
        return name.strip(), list(map(float, shares.split(",")))
    except ValueError:
        raise TaskError(f"--frequencies {text}: expected a number for each value, as in raining=80,20") from None

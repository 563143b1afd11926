"""`fiberscope diagnose`, `fiberscope realign` and `fiberscope uncertainty`."""

import argparse
from typing import Any

import fiberscope
from fiberscope.cli.common import Answer, Commands, add_analysis, add_html, answer, check_outputs, seconds_left
from fiberscope.cli.task_options import described_annotations, described_table, load_task
from fiberscope.util.errors import TaskError

_FILE = "a table or an archive with the true value of each concept c under c, and its prediction under pred_c"
_CHECK_STATUS = {"intended": 0, "undetermined": 3}


def register(commands: Commands) -> None:
    summary = "what a trained model learned: a finding for each concept, a verdict and its scores"
    diagnose = add_analysis(commands, "diagnose", _diagnose, summary, "diagnose addition_half predictions.csv")
    diagnose.add_argument("predictions", nargs="+", metavar="PREDICTIONS", help=f"{_FILE}; several runs are compared")
    diagnose.add_argument(
        "--noise", type=float, metavar="SHARE", help="of wrong outputs for one true value, at most (default: 0.1)"
    )
    diagnose.add_argument("--check", action="store_true", help="exit 3 if undetermined, else 1 unless intended")
    add_html(diagnose)

    summary = "identify a model's map from a few annotated rows, and undo it"
    realign = add_analysis(commands, "realign", _realign, summary, "realign sum_parity predictions.csv -o fixed.csv")
    realign.add_argument("predictions", metavar="PREDICTIONS", help=f"{_FILE}; true values may be empty")
    realign.add_argument("-o", "--output", metavar="FILE", help="write the corrected values as a table")
    realign.add_argument("--partial", action="store_true", help="write them even if not all can be corrected")
    realign.add_argument("--force", action="store_true", help="overwrite FILE")

    summary = "the doubt about concepts that the labels leave, and a model's confidence against it"
    doubt = add_analysis(commands, "uncertainty", _uncertainty, summary, "uncertainty xor")
    doubt.add_argument("predictions", nargs="*", metavar="PREDICTIONS", help=f"{_FILE}; several are an ensemble")
    doubt.add_argument("--limit", type=int, default=100, metavar="N", help="describe N observed states (default: 100)")
    doubt.add_argument("--seed", type=int, default=0, help="if the maps must be sampled (default: 0)")

    for command in (diagnose, realign, doubt):
        command.add_argument("--true", metavar="FILE", help="the true concepts and labels, in the same order of rows")
        command.add_argument(
            "--holds",
            choices=["values", "probabilities", "logits"],
            default="values",
            help="what the predictions are (default: values); scores go under pred_c=VALUE",
        )


def _diagnose(options: argparse.Namespace) -> Answer:
    check_outputs(options, "--html")
    task, runs = load_task(options), [described_table(options, path) for path in options.predictions]
    settings = _reading(options) | ({} if options.noise is None else {"noise": options.noise})
    verb = fiberscope.diagnose if len(runs) == 1 else fiberscope.compare_runs
    result = verb(task, *runs, **settings, time_limit=seconds_left(options))
    return answer(result, options, _CHECK_STATUS.get(result.verdict, 1) if options.check else 0)


def _realign(options: argparse.Namespace) -> Answer:
    check_outputs(options, "--output")
    if options.partial and options.output is None:
        raise TaskError("--partial is about the file that --output writes; give one")
    if options.output is not None:
        from fiberscope.task.tables.writing import check_table_name

        check_table_name(options.output)
    task = load_task(options)
    predictions = described_table(options, options.predictions)
    result = fiberscope.realign(task, predictions, **_reading(options), time_limit=seconds_left(options))
    if options.output is not None:
        result.save(options.output, partial=options.partial, overwrite=options.force)
    return answer(result, options)


def _uncertainty(options: argparse.Namespace) -> Answer:
    if options.true is not None and not options.predictions:
        raise TaskError("--true gives the true concepts of the rows in PREDICTIONS; give those too")
    task, runs = load_task(options), [described_table(options, path) for path in options.predictions]
    settings = _reading(options) | {"limit": options.limit, "seed": options.seed}
    return answer(fiberscope.uncertainty(task, *runs, **settings, time_limit=seconds_left(options)), options)


def _reading(options: argparse.Namespace) -> dict[str, Any]:
    states = None if options.true is None else described_annotations(options, options.true)
    return {"holds": options.holds, "states": states}

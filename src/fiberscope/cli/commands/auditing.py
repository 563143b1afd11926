"""`fiberscope audit` and `fiberscope count`."""

import argparse
import shlex

import fiberscope
from fiberscope.cli.common import (
    Answer,
    Commands,
    add_analysis,
    add_html,
    add_tolerance,
    answer,
    check_outputs,
    seconds_left,
    task_arguments,
)
from fiberscope.cli.parallel import add_parallel, parallel
from fiberscope.cli.task_options import load_task
from fiberscope.util.errors import TaskError

_SUMMARIES = {
    "audit": "everything to know before training: verdict, count, confusions, example shortcuts",
    "count": "the number of admissible maps, and the verdict",
}
_CHECK_STATUS = {True: 0, False: 1, None: 3}


def register(commands: Commands) -> None:
    for name, summary in _SUMMARIES.items():
        command = add_analysis(commands, name, run, summary, f"{name} xor --heads factorized")
        add_tolerance(command)
        if name == "audit":
            add_html(command)
        else:
            command.add_argument("--verdict-only", action="store_true", help="stop at the first shortcut; do not count")
        add_parallel(command)
        gate = command.add_argument_group("as a gate in a build")
        gate.add_argument(
            "--check",
            action="store_true",
            help="exit 1 unless identifiable and true to the recorded labels, 3 if undecided",
        )
        gate.add_argument("--on-support", action="store_true", help="judge the observed states only")
        gate.add_argument("--max-shortcuts", type=int, default=0, metavar="N", help="let N shortcuts pass")
        what = "let recorded labels contradict the rules on this share of the rows, from 0 to 1 (default: 0)"
        gate.add_argument("--max-disagreement", type=float, default=0.0, metavar="E", help=what)


def run(options: argparse.Namespace) -> Answer:
    from dataclasses import replace

    from fiberscope.results.gate import Gate

    gate = Gate(options.on_support, options.max_shortcuts, options.max_disagreement)
    if gate != Gate() and not options.check:
        raise TaskError("--on-support, --max-shortcuts and --max-disagreement say what --check demands; give it too")
    check_outputs(options, "--html")
    task = load_task(options)
    with parallel(options) as workers:
        settings = {"tolerance": options.tolerance, "time_limit": seconds_left(options), **workers}
        if options.command == "count":
            result = fiberscope.count(task, verdict_only=options.verdict_only, **settings)
        else:
            found = fiberscope.audit(task, **settings)
            result = replace(found, plan_command=shlex.join(["fiberscope", "plan", *task_arguments(options)]))
    if options.check:
        return answer(result, options, _CHECK_STATUS[gate.passes(result)], (gate.outcome(result),))
    return answer(result, options)

"""What each command prints, and its exit status."""

import argparse
import json
import time

import fiberscope
from fiberscope.catalog import task_files
from fiberscope.errors import TaskError, suggestion
from fiberscope.readers.loading import load, tasks
from fiberscope.report.json_report import SCHEMA, to_json
from fiberscope.results.findings import CountResult
from fiberscope.results.symmetries import Result

_CHECK_STATUS = {True: 0, False: 1, None: 3}


def analyse(options: argparse.Namespace, started: float) -> tuple[str, int]:
    task = load(options.task, heads=options.heads, data=options.data)
    others = [load(other, heads=options.heads) for other in getattr(options, "others", [])]
    # Start-up and reading count against the limit. A limit that is not positive is left for the verb to refuse.
    limit = options.time_limit
    limit = max(limit - (time.monotonic() - started), 1e-9) if limit > 0 else limit
    result: Result
    if options.command == "group":
        result = fiberscope.group(task, *others, time_limit=limit)
    elif options.command != "shortcuts":
        result = (fiberscope.audit if options.command == "audit" else fiberscope.count)(task, time_limit=limit)
    elif options.test is not None:
        result = fiberscope.check_map(task, options.test, time_limit=limit)
    elif options.sample is not None:
        result = fiberscope.sample_shortcuts(task, options.sample, seed=options.seed, time_limit=limit)
    else:
        result = fiberscope.list_shortcuts(task, options.limit, time_limit=limit)
    status = _CHECK_STATUS[result.identifiable] if isinstance(result, CountResult) and options.check else 0
    return to_json(result) if options.json else fiberscope.to_text(result), status


def list_tasks(options: argparse.Namespace) -> tuple[str, int]:
    files, built_in = task_files(), tasks()
    if options.name is not None:
        if options.name not in files:
            raise TaskError(f"no built-in task is named {options.name!r}. {suggestion(options.name, files)}")
        built_in = {options.name: built_in[options.name]}
    if options.json:
        entries = {
            name: {"title": task.name, "heads": task.architecture.name, "file": str(files[name])}
            for name, task in built_in.items()
        }
        return json.dumps({"schema": SCHEMA, "tasks": entries}), 0
    if options.name is not None:
        return files[options.name].read_text(encoding="utf-8").rstrip(), 0
    width = max(map(len, built_in))
    return "\n".join(f"{name:{width}}  {task.architecture.name:10}  {task.name}" for name, task in built_in.items()), 0

"""Times the audit of a table of classes and attributes as a whole command and in Python, and prints what it found."""

import argparse
import json
import time

from processes import fiberscope_command, measure

import fiberscope

LIMIT = 70  # seconds; the command's own limit is 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("label", help="the column of the classes")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="the best counts (default: 3)")
    options = parser.parse_args()
    command = fiberscope_command("audit", options.table, "--label", options.label, "--json")
    best = min((measure(command, LIMIT) for _ in range(options.runs)), key=lambda run: run.seconds)
    if best.output is None:
        raise SystemExit(f"the audit failed or ran past {LIMIT} s: {best.log}")
    result = json.loads(best.output)
    task = fiberscope.load(options.table, label=options.label)
    start = time.process_time()
    fiberscope.audit(task)
    print(f"in Python: {time.process_time() - start:.2f} s of processor time")
    print(f"as a command: {best.seconds:.2f} s, {best.megabytes:.0f} MB")
    if result["freedom"]:
        found = result["freedom"]["separating"]
        print(f"{len(found['concepts'])} attributes separate the classes; at least {found['lower_bound']} are needed")


if __name__ == "__main__":
    main()

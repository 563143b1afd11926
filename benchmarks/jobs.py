"""Times long counts with one job and with several."""

import argparse
import json
import tempfile
from pathlib import Path

from generators import generate
from processes import fiberscope_command, measure

import fiberscope


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="+", type=int, help="of generated tasks")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--limit", type=float, default=120, metavar="SECONDS")
    options = parser.parse_args()
    print(f"| task | heads | 1 job, seconds | {options.jobs} jobs, seconds | ratio |\n{'|---' * 5}|")
    with tempfile.TemporaryDirectory() as scratch:
        for task in map(generate, options.seeds):
            fiberscope.save(task, path := Path(scratch) / "task.toml", overwrite=True)
            command = fiberscope_command("count", path, "--json", "--time-limit", options.limit, "--jobs")
            runs = [measure([*command, jobs], options.limit + 10) for jobs in (1, options.jobs)]
            counts = [json.loads(run.output)["admissible"] for run in runs]
            if all(count["exact"] for count in counts) and counts[0] != counts[1]:
                raise SystemExit(f"{task.name}: the counts differ")
            cells = [
                f"{run.seconds:.1f}{'' if c['exact'] else ' (bounds)'}" for run, c in zip(runs, counts, strict=True)
            ]
            ratio = f"{runs[0].seconds / runs[1].seconds:.2f}" if all(count["exact"] for count in counts) else ""
            print(f"| {task.name} | {task.architecture.name} | {' | '.join(cells)} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()

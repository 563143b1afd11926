"""Times rsbench's counter, from a copy of it, beside fiberscope on XOR with permuted heads."""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

from processes import fiberscope_command, measure
from run import xor

import fiberscope

LIMIT = 3600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", type=Path, help="the rsscount folder of a copy of rsbench")
    parser.add_argument("--python", type=Path, default=Path(sys.executable), help="a Python that can run it")
    parser.add_argument("--bits", type=int, default=6)
    options = parser.parse_args()
    python, scripts = options.python.absolute(), options.scripts.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        fiberscope.save(xor(options.bits), task := Path(scratch) / "task.toml")
        ours = measure(fiberscope_command("count", task, "--json"), LIMIT)
        # Its two steps, with their default settings: write the formula, then estimate its models.
        encoding = measure([python, scripts / "gen-rss-count.py", "xor", "-n", options.bits], LIMIT, scratch)
        counting = measure([python, scripts / "count-amc.py", next(Path(scratch).glob("*.cnf"))], LIMIT, scratch)
    count, estimate = int(json.loads(ours.output)["admissible"]["value"]), int(re.findall(r"\d+", counting.output)[-1])
    theirs = encoding.seconds + counting.seconds
    print(f"rsbench: {theirs:.1f} s for the estimate {estimate:,}, {abs(estimate / count - 1):.0%} off.")
    print(f"fiberscope: {ours.seconds:.2f} s for {count:,}, {theirs / ours.seconds:.0f}x faster.")


if __name__ == "__main__":
    main()

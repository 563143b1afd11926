"""Help, start-up, colour, progress and pipes."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version

import pytest

import fiberscope
from fiberscope.cli import arguments
from fiberscope.cli.arguments import build_parser
from fiberscope.cli.main import main

COMMANDS = list(build_parser()._subparsers._group_actions[0].choices)
HEAVY = {"numpy", "pysat", "pyganak", "highspy", "torch", "matplotlib", "vl_convert", "tqdm", "yaml"}
PROGRAM = [sys.executable, "-m", "fiberscope"]
needs_a_terminal = pytest.mark.skipif(sys.platform == "win32", reason="opens a pseudo-terminal")

# Stands in for long work: it goes on until the test has seen the display.
SLOW = """
import sys, fiberscope, fiberscope.cli.main as cli
count = fiberscope.count
fiberscope.count = lambda *task, **options: (sys.stdin.readline(), count(*task, **options))[1]
cli.run()
"""


def imported(*arguments):
    done = subprocess.run([sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True)
    return set(re.findall(r"(?m)\| +([\w.]+)$", done.stderr))


@pytest.mark.parametrize(
    "arguments", [["-c", "import fiberscope"], [*PROGRAM[1:], "--help"], [*PROGRAM[1:], "plan", "--help"]]
)
def test_importing_and_help_load_nothing_heavy(arguments):
    modules = imported(*arguments)
    assert "fiberscope" in modules
    assert not HEAVY & modules


def test_a_text_report_loads_nothing_for_pictures():
    modules = imported(*PROGRAM[1:], "audit", "xor")
    assert "fiberscope.report.outlines.concepts" in modules
    assert not [
        name
        for name in modules
        if re.match(r"fiberscope\.(report\.(page|pictures|figures\.)|analysis\.groups)|xml|tqdm", name)
    ]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_that_parses(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    example = re.search(r"example: fiberscope (.*)", capsys.readouterr().out)[1]
    assert build_parser().parse_args(shlex.split(example)).command == command


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"fiberscope {version('fiberscope')}\n"


def on_a_terminal(command, stream, until=b"", **variables):
    """What the terminal gets, and what the other stream does."""
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: theirs}
    plain = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    with subprocess.Popen(command, **streams, env=plain | {"TERM": "xterm", **variables}) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux reports the end so
            while piece := os.read(ours, 4096):
                shown += piece
                if until in shown:
                    process.stdin.close()
        os.close(ours)
        return shown.decode(), (process.stdout or process.stderr).read().decode()


@needs_a_terminal
def test_colour_is_for_a_terminal_and_can_be_turned_off():
    shown, _ = on_a_terminal([*PROGRAM, "count", "xor"], "stdout")
    assert "31mNOT IDENTIFIABLE" in shown
    assert on_a_terminal([*PROGRAM, "count", "xor"], "stdout", NO_COLOR="1")[0] == re.sub(r"\x1b\[[\d;]+m", "", shown)
    assert "33mUNDECIDED" in on_a_terminal([*PROGRAM, "count", "addition", "--time-limit", "1e-9"], "stdout")[0]
    assert "\x1b" not in on_a_terminal([*PROGRAM, "count", "xor", "--json"], "stdout")[0]


@needs_a_terminal
def test_long_work_shows_progress_on_stderr_and_leaves_no_trace():
    shown, printed = on_a_terminal([sys.executable, "-c", SLOW, "count", "xor"], "stderr", until=b"running count")
    assert re.search(r"\d+ s \(limit 60 s\): running count", shown)
    assert re.search(r"\r +\r$", shown)
    assert printed == f"{fiberscope.count('xor')}\n"


def test_no_progress_off_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr("fiberscope.util.allowances.BEFORE_PROGRESS", 0)
    assert main(["audit", "bdd_oia"]) == 0
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("arguments", [["count", "xor", "--check"], ["--help"]])
def test_a_closed_pipe_ends_quietly(arguments, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_an_audit_of_100_unlike_concepts_fits_two_screens(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    concepts = {f"finding_{n}": ["none", f"mild_{n}", f"severe_{n}"] for n in range(100)}
    labels = {f"y{n}": f"{name} != 'none'" if n % 10 else name for n, name in enumerate(concepts)}
    text = str(fiberscope.audit(fiberscope.Task(concepts, labels, heads="factorized"), time_limit=10))
    assert len(text.splitlines()) <= 60
    assert "... and 88 more concepts, 10 of them always read correctly" in text


def test_each_command_is_found_without_the_others():
    assert [name for names in arguments.COMMANDS.values() for name in names] == COMMANDS
    for names in arguments.COMMANDS.values():
        assert tuple(build_parser(names[-1])._subparsers._group_actions[0].choices) == names


@pytest.mark.parametrize(("allowed", "status"), [("0", 1), ("5", 3)])
def test_a_gate_on_the_verdict_alone_passes_nothing_that_it_has_not_counted(allowed, status):
    assert main(["count", "sum_parity", "--verdict-only", "--check", "--max-shortcuts", allowed]) == status

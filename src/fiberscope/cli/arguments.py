"""The parser, put together from the commands."""

import argparse
from importlib import import_module

import fiberscope

# The modules in `commands`, each with the commands that it registers.
COMMANDS = {
    "auditing": ("audit", "count"),
    "plan": ("plan",),
    "ground": ("ground",),
    "compare": ("compare",),
    "group": ("group",),
    "shortcuts": ("shortcuts",),
    "diagnose": ("diagnose", "realign", "uncertainty"),
    "tasks": ("tasks",),
    "files": ("convert", "init", "export"),
}


def build_parser(command: str | None = None) -> argparse.ArgumentParser:
    """If `command` is one, the parser may know no other: all of them take longer to set up than a small count."""
    parser = argparse.ArgumentParser(
        prog="fiberscope",
        description="Can a model get every label right while its concepts mean the wrong thing?",
        epilog="example: fiberscope audit addition_half",
    )
    parser.add_argument("--version", action="version", version=f"fiberscope {fiberscope.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in [module for module, names in COMMANDS.items() if command in names] or COMMANDS:
        import_module(f"fiberscope.cli.commands.{module}").register(commands)
    return parser

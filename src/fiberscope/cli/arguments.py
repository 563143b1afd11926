"""The parser, put together from the commands."""

import argparse

import fiberscope
from fiberscope.cli.commands import auditing, compare, diagnose, files, ground, group, plan, shortcuts, tasks


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fiberscope",
        description="Can a model get every label right while its concepts mean the wrong thing?",
        epilog="example: fiberscope audit addition_half",
    )
    parser.add_argument("--version", action="version", version=f"fiberscope {fiberscope.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module in (auditing, plan, ground, compare, group, shortcuts, diagnose, tasks, files):
        module.register(commands)
    return parser

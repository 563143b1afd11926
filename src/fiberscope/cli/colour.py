"""Colour for the verdicts of a report. The words say it all, so nothing is lost without it."""

import re
import sys

_COLOURS = {
    "green": "IDENTIFIABLE|INTENDED",
    "red": "NOT IDENTIFIABLE|NO PLAN|SHORTCUT|NOT OPTIMAL|OUTSIDE ARCHITECTURE|THE RULES DISAGREE|OVERCONFIDENT",
    "yellow": "UNDECIDED|UNDETERMINED|CONSTANT LABELS?|THIN MARGIN|CHECK THE COLUMNS",
}


def coloured(report: str) -> str:
    """termcolor leaves the text plain off a terminal, and under NO_COLOR."""
    from termcolor import colored

    if sys.platform == "win32":
        from colorama import just_fix_windows_console

        just_fix_windows_console()

    verdict = "|".join(f"(?P<{colour}>{words})" for colour, words in _COLOURS.items())
    return re.sub(rf"(?m)^(?:{verdict})\b", lambda found: colored(found[0], found.lastgroup, attrs=["bold"]), report)

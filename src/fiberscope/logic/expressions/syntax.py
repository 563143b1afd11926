"""The syntax tree of an expression, from Python's own parser and within limits."""

import ast
import sys
import threading
import warnings

from fiberscope.util.errors import TaskError

MAX_LENGTH = 20_000_000
TOO_DEEP = "the expression is nested too deeply; name its parts under [define], or use sum, all or any"

_PARSER_DEPTH = 4000  # Python's parser nests `a + b + ...` as deeply as it is long
_interpreter_settings = threading.Lock()  # the recursion limit and the warning filters belong to all threads


def syntax_tree(source: str) -> ast.expr:
    refuse_long_source(len(source))
    with _interpreter_settings:
        return _parsed_by_python(source)


def _parsed_by_python(source: str) -> ast.expr:
    usual_depth = sys.getrecursionlimit()
    try:
        sys.setrecursionlimit(max(usual_depth, _PARSER_DEPTH))
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(bracketed(source), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise TaskError(f"cannot read {shortened(source)!r}: {getattr(error, 'msg', error)}") from None
    except (RecursionError, MemoryError):
        raise TaskError(TOO_DEEP) from None
    finally:
        sys.setrecursionlimit(usual_depth)


def refuse_long_source(characters: int) -> None:
    if characters > MAX_LENGTH:
        raise TaskError(f"the expression has more than the limit of {MAX_LENGTH:,} characters")


def bracketed(source: str) -> str:
    return f"({source}\n)"  # the brackets let it span lines


def shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 60 else f"{text[:57]}..."

"""Tells DeepProbLog's data, which has one query a line, from a table."""

import re
from pathlib import Path

from fiberscope.task.tables.text_files import MAX_TABLE_BYTES, opened
from fiberscope.util.errors import TaskError
from fiberscope.util.files import FilePath

_QUERY = re.compile(r"(\\\+\s*)?[a-z]\w*\(.*\)\s*(?P<stop>\.?)\s*(%.*)?")


def holds_queries(path: FilePath) -> bool:
    """Whether the first line that is no comment looks like `addition(3, 5, 8).`"""
    if not Path(path).is_file():  # a pipe can be read only once
        return False
    try:
        with opened(Path(path), MAX_TABLE_BYTES) as stream:
            first = next((line for line in map(str.strip, stream) if line and not line.startswith("%")), "")
    except TaskError:  # it is not text
        return False
    query = _QUERY.fullmatch(first)
    # Without a full stop, more brackets may be a header's, as in `size(cm),digit(left)`.
    return query is not None and bool(query["stop"] or (first.count("(") == 1 and "," in first))

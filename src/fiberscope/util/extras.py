"""Libraries that are installed only on request. Each extra is named like its library."""

from importlib.util import find_spec

from fiberscope.util.errors import TaskError


def require(library: str, what: str) -> None:
    if find_spec(library) is None:
        raise TaskError(f'reading {what} needs {library}: in the folder of fiberscope, run pip install ".[{library}]"')

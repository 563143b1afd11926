"""Libraries that are installed only on request."""

from importlib.util import find_spec

from fiberscope.util.errors import TaskError

# The other extras are named like their library.
_EXTRA_OF = {"pyarrow": "parquet", "openpyxl": "xlsx", "sklearn": "ground", "scipy": "ground", "PIL": "ground"}


def require(library: str, what: str, doing: str = "reading") -> None:
    if find_spec(library) is None:
        extra = _EXTRA_OF.get(library, library)
        raise TaskError(f'{doing} {what} needs {library}: in the folder of fiberscope, run pip install ".[{extra}]"')

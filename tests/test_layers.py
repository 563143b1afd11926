import re
from pathlib import Path

import fiberscope

LAYERS = [
    "cli",
    "testing",
    "presenting",
    "training",
    "diagnosing",
    "learn",
    "exporting",
    "groups",
    "auditing",
    "planning",
    "enumerating",
    "describing",
    "counting",
    "symmetry",
    "search",
    "pages",
    "pictures",
    "report",
    "results",
    "maps",
    "readers",
    "catalog",
    "task",
    "adapters",
    "tables",
    "knowledge",
    "solvers",
    "workers",
    "files",
    "progress",
    "phrases",
    "arrays",
    "clock",
    "errors",
]


def test_imports_go_one_way():
    root = Path(fiberscope.__file__).parent
    for path in root.rglob("*.py"):
        layer = path.relative_to(root).parts[0].removesuffix(".py")
        for imported in (
            re.findall(r"from fiberscope\.(\w+)", path.read_text("utf-8")) if not layer.startswith("__") else ()
        ):
            assert LAYERS.index(imported) >= LAYERS.index(layer), f"{path} imports {imported}"

"""Sets up `.venv` and runs the linter, the type checker and the tests. Arguments go to pytest."""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")

STEPS = [
    ["pip", "install", "--quiet", "--editable", ".[dev]"],
    ["ruff", "check", "."],
    ["ruff", "format", "--check", "."],
    ["mypy"],
    ["pytest", "--quiet", "--numprocesses", "auto", *sys.argv[1:]],
]

if not PYTHON.exists():
    venv.create(ENVIRONMENT, with_pip=True)
for step in STEPS:
    print("==", *step, flush=True)
    if status := subprocess.call([PYTHON, "-m", *step], cwd=ROOT):
        sys.exit(status)

"""The built-in tasks: the task files in this folder."""

from pathlib import Path


def task_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}

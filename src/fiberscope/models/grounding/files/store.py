"""The folder that lasts from round to round. Only `answers.json` is precious; the arrays beside it save time."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from fiberscope.results.groundings import Question
from fiberscope.task.maps.map import Shown
from fiberscope.util.arrays import Array
from fiberscope.util.errors import TaskError
from fiberscope.util.files import write_file

VERSION = 1

_ANSWERS = "answers.json"

Entry = tuple[int, str, Shown | None]  # data_row, concept, value


@dataclass
class Record:
    """What `answers.json` holds."""

    inputs: str  # their digest
    seed: int = 0
    spot_check: int = 0
    answers: list[Entry] = field(default_factory=list)  # oldest first

    @property
    def latest(self) -> dict[Question, Shown | None]:
        return {Question(row - 1, concept): value for row, concept, value in self.answers}

    def news(self, answers: Mapping[Question, Shown | None]) -> list[Entry]:
        latest = self.latest
        fresh = (pair for pair in answers.items() if pair[0] not in latest or latest[pair[0]] != pair[1])
        return [(example + 1, concept, value) for (example, concept), value in fresh]


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self.answers_file = folder, folder / _ANSWERS

    def record(self, inputs: str) -> Record:
        path = self.answers_file
        if not path.exists():
            return Record(inputs)
        try:
            stored = json.loads(path.read_bytes())
            if (version := stored.pop("version")) != VERSION:
                raise TaskError(
                    f"{path} has format version {version!r}, and this fiberscope reads {VERSION}; upgrade it"
                )
            record = Record(**stored)
            numbers = [record.seed, record.spot_check, *(example for example, _ in record.latest)]
        except TaskError:
            raise
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise TaskError(f"cannot read {path} ({error}); restore it, or name another folder with --store") from None
        if not all(type(number) is int and number >= 0 for number in numbers):
            raise TaskError(f"{path} is damaged: its seed, spot check and rows must be whole numbers")
        if record.inputs != inputs:
            raise TaskError(f"{path} holds answers about other inputs, and is left as it is; name another --store")
        return record

    def keep(self, record: Record) -> None:
        self._write(_ANSWERS, json.dumps({"version": VERSION, **asdict(record)}, ensure_ascii=False).encode())

    def arrays(self, name: str, key: str) -> dict[str, Array] | None:
        """None unless they were kept under this key, and are whole."""
        try:
            with (self.folder / f"{name}.npz").open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
                if archive["version"] == VERSION and archive["key"] == _digest(key):
                    return {entry: archive[entry] for entry in archive.files}
        except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
            pass
        return None

    def keep_arrays(self, name: str, key: str, arrays: Mapping[str, Array]) -> None:
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **{**arrays, "version": np.array(VERSION), "key": np.array(_digest(key))})
        self._write(f"{name}.npz", content.getvalue())

    def _write(self, name: str, content: bytes) -> None:
        try:
            self.folder.mkdir(exist_ok=True)
        except OSError as error:
            raise TaskError(f"cannot make the folder {self.folder}: {error.strerror}; name another --store") from None
        write_file(self.folder / name, content, overwrite=True)


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest()

"""Reads the arrays in the files of NumPy, PyTorch and safetensors. Nothing but arrays and plain values is loaded."""

import os
import pickle
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from fiberscope.task.tables.containers import as_numpy
from fiberscope.task.tables.file_kinds import kind_of
from fiberscope.task.tables.text_files import MAX_TABLE_BYTES, damage_reported, reading, refuse_size
from fiberscope.util.errors import TaskError
from fiberscope.util.extras import require
from fiberscope.util.files import FilePath


def is_archive(source: object) -> bool:
    """Whether it is the path of a file of arrays."""
    return isinstance(source, str | os.PathLike) and kind_of(Path(source)) == "archive"


def read_archive(file: FilePath) -> Any:
    """An array, a list of them, or a mapping that reads an entry, or refuses it, only when it is asked for."""
    path = Path(file)
    with reading(path, MAX_TABLE_BYTES):
        suffix = path.suffix.casefold()
        if suffix == ".safetensors":
            return _from_safetensors(path)
        return _from_torch(path) if suffix in (".pt", ".pth") else _from_numpy(path)


class _Entries(Mapping[Any, Any]):
    def __init__(self, names: Iterable[Any], read: Callable[[Any], Any]) -> None:
        self._names, self._read = dict.fromkeys(names), read

    def __getitem__(self, name: Any) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[Any]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _from_numpy(path: Path) -> Any:
    what = "plain NumPy arrays (Python objects are never unpickled)"

    def read(name: str) -> Any:
        entry = f"the entry {name} of {path}"
        with damage_reported(entry, what), np.load(path, allow_pickle=False) as archive:
            stored = f"{name}.npy" if f"{name}.npy" in archive.zip.namelist() else name
            refuse_size(entry, archive.zip.getinfo(stored).file_size, MAX_TABLE_BYTES)
            return archive[name]

    with damage_reported(path, what), path.open("rb") as stream:
        loaded = np.load(stream, allow_pickle=False)
        return loaded if isinstance(loaded, np.ndarray) else _Entries(loaded.files, read)


def _from_torch(path: Path) -> Any:
    require("torch", str(path))
    import torch

    def plain(item: Any) -> Any:
        if isinstance(item, Mapping):
            return _Entries(item, lambda name: plain(item[name]))
        return list(map(plain, item)) if isinstance(item, list | tuple) else as_numpy(item)

    with damage_reported(path, "a file of PyTorch tensors"):
        try:
            # Mapped, a tensor that is not used is never read. Only files in the present format can be.
            return plain(torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path)))
        except pickle.UnpicklingError:
            raise TaskError(
                f"cannot read {path}: it is damaged, or holds objects other than tensors, lists and dicts. "
                "Those are never unpickled, since that can run code; save plain tensors"
            ) from None


def _from_safetensors(path: Path) -> Any:
    require("safetensors", str(path))
    safe_open = import_module("safetensors").safe_open

    def read(name: str) -> Any:
        with damage_reported(f"the entry {name} of {path}", "a tensor"):
            if not file.get_slice(name).get_dtype().startswith(("BF", "F8")):
                return file.get_tensor(name)
            require("torch", f"the entry {name} of {path}, whose type NumPy lacks,")
            return as_numpy(safe_open(path, "pt").get_tensor(name))

    with damage_reported(path, "a safetensors file"):
        file = safe_open(path, "np")
        return _Entries(file.keys(), read)

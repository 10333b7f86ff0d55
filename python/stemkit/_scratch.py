"""This process's temporary folder, and arrays that the child reads from memory."""

import atexit
import mmap
import os
import shutil
import tempfile
import weakref
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

# By process, since a fork must not clear away its parent's.
_roots: dict[int, Path] = {}
ARRAY_PATTERN = "stemkit-*/*/array.npy"
CAN_SHARE = hasattr(os, "memfd_create") and os.path.isdir(f"/proc/{os.getpid()}/fd")


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def scratch_root() -> Path:
    """The child removes it if Python is killed."""
    pid = os.getpid()
    # A system may clear its temporary folder under a notebook that stays open.
    if pid not in _roots or not _roots[pid].is_dir():
        _roots[pid] = Path(tempfile.mkdtemp(prefix="stemkit-"))
        atexit.register(_remove, _roots[pid], pid)
    return _roots[pid]


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=scratch_root()))


def remove_with(keeper: object, folder: Path) -> None:
    weakref.finalize(keeper, _remove, folder, os.getpid())


class SharedMemory:
    """The child opens it as a file. It goes when Python does, however that ends."""

    def __init__(self) -> None:
        self._descriptor = os.memfd_create("stemkit")
        weakref.finalize(self, os.close, self._descriptor)
        self.path = f"/proc/{os.getpid()}/fd/{self._descriptor}"

    @cached_property
    def contents(self) -> np.ndarray:
        """Once the child has given it a size."""
        return np.frombuffer(mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ), np.uint8)


def _spare_memory() -> int:
    """Half of what is free."""
    sizes = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    return int(sizes.get("MemAvailable:", 0)) * 1024 // 2


class SharedArray:
    """A copy of an array that the child opens as a .npy file. It is in memory, if there is room."""

    def __init__(self, array: np.ndarray) -> None:
        self.path = new_folder() / "array.npy"
        remove_with(self, self.path.parent)
        if CAN_SHARE and array.nbytes < _spare_memory():
            self._memory = SharedMemory()
            self.path.symlink_to(self._memory.path)
        np.save(self.path, array)

    def __fspath__(self) -> str:
        return str(self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedArray, (np.load(self.path),)

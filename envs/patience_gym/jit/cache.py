"""Machine code on disk. It is never stale, and a cache that cannot be read or written only means compiling."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache

from patience_gym.jit.fingerprint import fingerprint

FOLDER_BYTES = 64 << 20  # beyond this, a folder loses the kernels that have gone unused for longest
_OUR_FILE = re.compile(r"(.+_[0-9a-f]{16})-\d+\.py.*\.nb[icn]")  # Numba's index and code, and our notes


class _Files(FunctionCache):
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Numba would add a pickle of the closure, which differs by process. The files' names cover the closure."""
        return signature, codegen.magic_tuple()


class KernelCache(NullCache):
    """One kernel's files. Numba watches only a function's own source, so they are named by all that it uses."""

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        self.files: _Files | None = None

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Each signature has files of its own, since processes that add to one index can swap each other's code.
        digest = fingerprint(self.function, str(signature), bool(numba.config.BOUNDSCHECK), int(numba.config.OPT))
        self.function.__qualname__ = f"{self.function.__name__.strip('<>')}_{digest}"  # as in Numba's file names
        try:
            self.files = _Files(self.function)
        except (RuntimeError, OSError):  # no folder is writable
            self.files = None
            return None
        self.add_note("last used")
        try:
            return self.files.load_overload(signature, context)
        except Exception:  # unpickling a damaged file can fail in any way
            self.discard()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if self.files:
            with suppress(OSError):  # the disk may be full
                self.files.save_overload(signature, result)
            with suppress(OSError):  # another process may be deleting the same files
                _trim(self.files.cache_path, FOLDER_BYTES)

    def has_note(self, note: object) -> bool:
        """Whether `add_note` has been given this note for the machine code that was last loaded or compiled."""
        return bool(self.files) and self._path_of(note).exists()

    def add_note(self, note: object) -> None:
        """Remember something, such as a check that passed, for as long as this machine code is kept."""
        if self.files:
            with suppress(OSError):
                self._path_of(note).touch()

    def discard(self) -> None:
        """Delete the machine code that was last loaded or compiled, with its notes."""
        if self.files:
            with suppress(OSError):
                _delete(_files_by_kernel(self.files.cache_path)[self._name])

    @property
    def _name(self) -> str:
        return f"{Path(self.function.__code__.co_filename).stem}.{self.function.__qualname__}"

    def _path_of(self, note: object) -> Path:
        assert self.files
        return Path(self.files.cache_path, f"{self._name}-0.py.{fingerprint(str(note))}.nbn")


def _trim(folder: str, most_bytes: int) -> None:
    """Keep the most recently used kernels that fit in so many bytes, and delete the rest."""
    kernels = list(_files_by_kernel(folder).values())
    kernels.sort(key=lambda files: max(file.stat().st_mtime for file in files), reverse=True)
    for files in kernels:
        most_bytes -= sum(file.stat().st_size for file in files)
        if most_bytes < 0:
            _delete(files)


def _files_by_kernel(folder: str) -> dict[str, list[os.DirEntry[str]]]:
    kernels = defaultdict(list)
    for file in os.scandir(folder):
        if ours := _OUR_FILE.fullmatch(file.name):
            kernels[ours[1]].append(file)
    return kernels


def _delete(files: list[os.DirEntry[str]]) -> None:
    for file in files:
        Path(file).unlink(missing_ok=True)

"""Machine code on disk. It is never stale, and a cache that cannot be read or written only means compiling."""

import re
import sys
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numba
from numba.core.caching import FunctionCache, NullCache

from patience_gym.jit.fingerprint import fingerprint

_DIGEST = "[0-9a-f]{16}"
_told_of: dict[str, None] = {}  # not a set, whose contents would count in the digest of code that reaches here


class _Files(FunctionCache):
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Numba would add a pickle of the closure, which differs by process. The files' names cover that."""
        return signature, codegen.magic_tuple()


class KernelCache(NullCache):
    """Numba watches only a function's own file, so the name of the kernel is given a digest of all that it uses."""

    def __init__(self, function: FunctionType, part: str) -> None:
        self.function, self.stem = function, ""
        self.files: _Files | None = None
        held = [cell.cell_contents for cell in function.__closure__ or ()]
        modules = [value for value in held if isinstance(value, ModuleType)]
        self.owners = [vars(module).get("owner", module.__name__) for module in modules]
        self.part = " of ".join([part, *[vars(module)["title"] for module in modules if "title" in vars(module)][:1]])

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Each signature has files of its own, since processes that add to one index can swap each other's code.
        variant = fingerprint(*self.owners, str(signature), bool(numba.config.BOUNDSCHECK))
        self.stem = f"{self.function.__name__}_{variant[:8]}"
        self.function.__qualname__ = f"{self.stem}_{fingerprint(self.function)}"
        self.files = loaded = None
        with suppress(RuntimeError, OSError):  # no folder is writable
            self.files = _Files(self.function)
        try:
            loaded = self.files and self.files.load_overload(signature, context)
        except Exception:  # unpickling a damaged file can fail in any way
            self.discard()
        if loaded is None and self.part not in _told_of:
            _told_of[self.part] = None
            print(f"patience-gym: compiling {self.part}, which later runs reuse ...", file=sys.stderr)
        return loaded

    def save_overload(self, signature: Any, result: Any) -> None:
        if self.files:
            current = re.escape(self.function.__qualname__)
            self._delete(f"(?!{current})({self.stem}|{self.function.__name__})_{_DIGEST}")
            with suppress(OSError):  # the disk may be full
                self.files.save_overload(signature, result)

    def has_note(self, note: object) -> bool:
        """Whether `add_note` has been given this beside the machine code that was last loaded or compiled."""
        return bool(self.files) and self._path_of(note).exists()

    def add_note(self, note: object) -> None:
        with suppress(OSError):
            if self.files:
                self._path_of(note).touch()

    def discard(self) -> None:
        self._delete(re.escape(self.function.__qualname__))

    def _path_of(self, note: object) -> Path:
        module = Path(self.function.__code__.co_filename).stem
        name = f"{module}.{self.function.__qualname__}-0.py.{fingerprint(str(note))}.nbn"
        return Path(self.files.cache_path if self.files else "", name)

    def _delete(self, name_pattern: str) -> None:
        if self.files:
            pattern = re.compile(rf"{re.escape(Path(self.function.__code__.co_filename).stem)}\.{name_pattern}-\d+\.py")
            with suppress(OSError):
                for path in Path(self.files.cache_path).glob("*.nb[icn]"):
                    if pattern.match(path.name):
                        path.unlink(missing_ok=True)

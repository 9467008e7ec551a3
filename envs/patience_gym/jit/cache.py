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


class _Files(FunctionCache):
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        """Numba would add a pickle of the closure, which differs by process. The files' names cover that."""
        return signature, codegen.magic_tuple()


class KernelCache(NullCache):
    """Numba watches only a function's own file, so the name of the kernel is given a digest of all that it uses."""

    told_of_compiling = False

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        self.files: _Files | None = None
        roles = [cell.cell_contents for cell in function.__closure__ or ()]
        owners = [getattr(role, "owner", role.__name__) for role in roles if isinstance(role, ModuleType)]
        checked = ["checked"] if numba.config.BOUNDSCHECK else []
        self.stem = "_".join([function.__name__, fingerprint(*owners, *checked)[:8]])

    def load_overload(self, signature: Any, context: Any) -> Any:
        self.function.__qualname__ = f"{self.stem}_{fingerprint(self.function)}"
        self.files = loaded = None
        with suppress(RuntimeError, OSError):  # no folder is writable
            self.files = _Files(self.function)
        try:
            loaded = self.files and self.files.load_overload(signature, context)
        except Exception:  # unpickling a damaged file can fail in any way
            self._delete(re.escape(self.function.__qualname__))
        if loaded is None and not KernelCache.told_of_compiling:
            KernelCache.told_of_compiling = True
            print("patience-gym: compiling to machine code, which later runs reuse ...", file=sys.stderr)
        return loaded

    def save_overload(self, signature: Any, result: Any) -> None:
        if self.files:
            current = re.escape(self.function.__qualname__)
            self._delete(f"(?!{current})({self.stem}|{self.function.__name__})_{_DIGEST}")
            with suppress(OSError):  # the disk may be full
                self.files.save_overload(signature, result)

    def _delete(self, name_pattern: str) -> None:
        if self.files:
            pattern = re.compile(rf"{re.escape(Path(self.function.__code__.co_filename).stem)}\.{name_pattern}-\d+\.py")
            with suppress(OSError):
                for path in Path(self.files.cache_path).glob("*.nb[ic]"):
                    if pattern.match(path.name):
                        path.unlink(missing_ok=True)

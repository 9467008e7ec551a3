"""Modules that have moved keep their released names, which programs and pickles hold."""

import importlib
import sys
from collections.abc import Callable, Mapping
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class Forwarder(MetaPathFinder, Loader):
    def __init__(self, homes: Mapping[str, str]) -> None:
        self.homes = homes

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self.homes else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self.homes[module.__name__])


def forward(package: str, homes: Mapping[str, str]) -> Callable[[str], ModuleType]:
    """Make each old name in a package import the module at its new one. Returns a `__getattr__` that does too."""
    sys.meta_path.append(Forwarder({f"{package}.{old}": f"{package}.{new}" for old, new in homes.items()}))

    def find(name: str) -> ModuleType:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return importlib.import_module(f"{package}.{name}")

    return find

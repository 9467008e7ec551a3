"""Importing by a released name, which programs and pickles hold."""

import importlib
import sys
from collections.abc import Callable, Mapping
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pkgutil import resolve_name
from types import ModuleType
from typing import Any


class Finder(MetaPathFinder, Loader):
    """`modules` has where each old module is now. `names` has, by module, where each name that it lost is now.

    All are relative to the package, and a name is given as `module:name`.
    """

    def __init__(self, package: str, modules: Mapping[str, str], names: Mapping[str, Mapping[str, str]]) -> None:
        self.package = package
        self.modules = {f"{package}.{old}": f"{package}.{new}" for old, new in modules.items()}
        self.names = {f"{package}.{module}".rstrip("."): dict(lost) for module, lost in names.items()}
        for old in self.modules:
            parent, _, name = old.rpartition(".")
            self.names.setdefault(parent, {}).setdefault(name, old.removeprefix(f"{package}."))

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        for name in self.names.keys() & sys.modules.keys():
            self._add_names(sys.modules[name])

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name in self.modules:
            return ModuleSpec(name, self)
        spec: Any = PathFinder.find_spec(name, path) if name in self.names else None
        if spec:
            spec.loader.exec_module = partial(self._execute, spec.loader.exec_module)
        return spec

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self.modules[module.__name__])

    def _execute(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        execute(module)
        self._add_names(module)

    def _add_names(self, module: ModuleType) -> None:
        lost, usual = self.names[module.__name__], vars(module).get("__getattr__")

        def find(name: str) -> Any:
            if name == "__all__" and not hasattr(module, "__path__"):  # for `import *`
                return [own for own in (*vars(module), *lost) if not own.startswith("_")]
            if name in lost:
                return resolve_name(f"{self.package}.{lost[name]}" + ":" * (":" not in lost[name]))
            if usual:
                return usual(name)
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = find

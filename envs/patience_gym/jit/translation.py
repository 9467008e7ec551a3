"""A copy of all that a class's methods reach, in the form that is compiled.

Nothing else of the class gets into the machine code, and the copy never changes. So its digest cannot miss anything,
and cannot come to name other code.
"""

import builtins
import dis
import enum
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.compiler import DefaultPassBuilder
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.untyped_passes import LiteralPropagationSubPipelinePass
from numba.extending import overload

from patience_gym.jit.classes import expose
from patience_gym.jit.compiler import OPTIONS
from patience_gym.jit.fingerprint import fingerprint, is_from_library, names_used
from patience_gym.jit.linking import LinkedOnly
from patience_gym.jit.mistakes import Untranslatable, check_returned, in_brief, located
from patience_gym.jit.operators import PythonOperators
from patience_gym.jit.source import codes_in, file_of, keep_file, keep_source
from patience_gym.jit.syntax import Rewritten, UntranslatableError, rewritten

_PLAIN = bool, int, float, str, slice, type(None), np.number, np.bool_, np.dtype, enum.Enum, enum.EnumType
_BUILTINS = (
    *(abs, all, any, bool, chr, divmod, enumerate, filter, iter, len, list, map, max, min, next, ord, print),
    *(float, int, range, round, set, sorted, str, sum, tuple, zip),
)
_UNFILLED = np.empty, np.empty_like, np.ndarray
_CHANCE = "random", "secrets", "time"


class _Pipeline(LinkedOnly):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(PythonOperators, LiteralPropagationSubPipelinePass)
        passes.finalize()
        return [passes]

    def compile_extra(self, function: Any) -> Any:
        if function.refusal:
            raise located(function, *function.refusal)
        try:
            result = super().compile_extra(function)
        except (NumbaError, UnsupportedBytecodeError) as error:
            raise in_brief(function, error) from None
        check_returned(function, result.signature.return_type)
        return result


# Unlike our kernels, a game's methods may make lists, and fail as in Python on a bad index or a division by zero.
_CHECKED = OPTIONS | {"_nrt": True, "boundscheck": True, "error_model": "python", "pipeline_class": _Pipeline}


class Translation:
    """`members` are the class's methods, properties and constants. Compiled code begins at those that `roots` names.

    Calls of the `located` methods are told their line, and `must_return` says what a method of some name is for.
    """

    def __init__(
        self,
        cls: type,
        members: Mapping[str, Any],
        roots: Iterable[str],
        located: Collection[str],
        must_return: Callable[[str], str | None],
    ) -> None:
        self.cls, self._located, self._must_return = cls, located, must_return
        self.originals: dict[FunctionType, Any] = {}  # and the copy of each
        self._copies: list[Any] = []
        self._names = dict.fromkeys(roots)  # any of which may be asked of any holder
        self._holders: dict[tuple[Any, ...], tuple[Mapping[str, Any], ModuleType]] = {}
        self._watched: list[tuple[Callable[[], Any], Any]] = []
        self._holders[()] = members, ModuleType("")
        while waiting := [
            (given, space, name)
            for given, space in self._holders.values()
            for name in self._names
            if name in given and name not in vars(space) and not name.startswith("__")
        ]:
            for given, space, name in waiting:
                setattr(space, name, self._value(given[name], name))
        for holder in {*cls.__mro__[:-1], *(holder for holders in self._holders for holder in holders)}:
            if not is_from_library(holder):
                self._watch_members(holder)
        parts = [(copy, copy.label, copy.must_return, copy.refusal, _lines(copy.__code__)) for copy in self._copies]
        spaces = [space for _, space in self._holders.values()]
        self.label = f"{cls.__name__}_{fingerprint(*parts, *spaces)}"

    @property
    def is_current(self) -> bool:
        """Whether all that was copied is still as it was. This is quick enough to ask at every `gym.make`."""
        return all(look() == seen for look, seen in self._watched)

    def expose(self, fields: tuple[str, ...]) -> type:
        """A class that compiled code calls with these fields. Called from Python, it makes one of the original."""
        for index, copy in enumerate(self._copies):
            copy.__qualname__ = f"{self.label}.{index}.{copy.label}"  # cached code tells functions apart by name
            overload(copy, jit_options={"forceinline": True, **_CHECKED}, strict=False)(_giving(copy))
        for _, space in self._holders.values():
            space.__name__ = f"{self.label}.{space.__name__}"
        members = [(name, member) for name, member in vars(self._holders[()][1]).items() if name[:2] != "__"]
        methods = {name: member for name, member in members if any(member is copy for copy in self._copies)}
        properties = {name: member.fget for name, member in members if isinstance(member, property)}
        constants = {name: member for name, member in members if name not in methods | properties}
        stand_in = type(self.label, (), {"__new__": lambda _, *given: self.cls(*given)})
        expose(stand_in, self.label, fields, constants, methods, properties, _CHECKED)  # type: ignore[arg-type]
        return stand_in

    def _watch(self, look: Callable[[], Iterable[Any]]) -> None:
        """By identity, so the objects are kept alive."""
        seen = list(look())
        self._watched.append((lambda _=seen: [*map(id, look())], [*map(id, seen)]))  # type: ignore[misc]

    def _watch_members(self, holder: type | ModuleType) -> None:
        members = vars(holder)
        self._watch(members.values if isinstance(holder, type) else lambda: map(members.get, self._names))

    def _watch_function(self, function: FunctionType) -> None:
        names, scope = _global_names(function.__code__), function.__globals__
        self._watch(lambda: (function.__code__, function.__defaults__, function.__kwdefaults__, *map(scope.get, names)))
        if function.__code__.co_freevars not in ((), ("__class__",)):
            self._watch(lambda: values_used(function).values())

    def _value(self, value: Any, name: str) -> Any:
        if isinstance(value, list | set):
            self._watch(lambda: value)
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            self._watched.append((value.tobytes, value.tobytes()))
            return np.array(value, order="C")
        if isinstance(value, tuple | list | set | frozenset | range):  # Numba takes only a tuple as a constant
            items = [self._value(item, name) for item in value]
            return value._make(items) if hasattr(value, "_make") else tuple(items)
        if isinstance(value, property):
            return property(self._value(value.fget, name))
        if is_plain_function(value):
            return self._function(value)
        if isinstance(value, _PLAIN) or _is_known(value):
            return value
        if isinstance(value, ModuleType):
            return self._namespace((value,))
        if isinstance(value, type) and not is_from_library(value):
            return self._namespace(value.__mro__[:-1])
        return Untranslatable(_why_not(value, name))

    def _namespace(self, holders: tuple[Any, ...]) -> ModuleType:
        """Stands for a module, as in `helper.twice(x)`, or for classes, as in `AcesUp.can_shift(self, ...)`."""
        if holders not in self._holders:
            given = {name: value for holder in reversed(holders) for name, value in vars(holder).items()}
            given |= {name: value.__func__ for name, value in given.items() if isinstance(value, staticmethod)}
            space = ModuleType(f"{len(self._holders)}.{holders[0].__name__}")
            vars(space)["__getattr__"] = partial(_lacking, holders[0].__name__)
            self._holders[holders] = given, space
        return self._holders[holders][1]

    def _function(self, original: Any) -> FunctionType:
        if original in self.originals:
            return self.originals[original]
        keep_source(original)
        used, scope, refusal = values_used(original), {"__name__": original.__module__, "__builtins__": builtins}, None
        self._watch_function(original)
        try:
            code, loops, parents = rewritten(original, used)
        except UntranslatableError as error:
            refusal = error.line, error.cause
            code, loops, parents = Rewritten(original.__code__.replace(co_filename=file_of(original)), [], {})
        cells = tuple(CellType() for _ in code.co_freevars)
        copy = self.originals[original] = self._copy(original, _positional(code), scope, cells)
        copy.must_return, copy.refusal = self._must_return(original.__qualname__), refusal
        self._names |= dict.fromkeys(names_used(original.__code__))
        scope |= {loop.co_name: self._copy(original, loop, scope, ()) for loop in loops}
        scope |= {name: self._value(value, name) for name, value in used.items() if name != "__class__"}
        for name, after in parents.items():
            classes = self.cls.__mro__[:-1]
            scope[name] = self._namespace(classes[classes.index(after) + 1 :]) if after in classes else _NO_PARENT
        for name, cell in zip(code.co_freevars, cells, strict=True):
            cell.cell_contents = scope.get(name, Untranslatable(f"name '{name}' is not defined"))
        copy.__defaults__ = tuple(self._value(default, "a default") for default in _defaults(original)) or None
        return copy

    def _copy(self, original: FunctionType, code: CodeType, scope: dict[str, Any], cells: Any) -> Any:
        copy: Any = FunctionType(code, scope, closure=cells)
        copy.label, copy.located, copy.must_return, copy.refusal = original.__qualname__, self._located, None, None
        self._copies.append(copy)
        return copy


_NO_PARENT = Untranslatable("super() must be called for a class that the game extends")


def _lacking(holder: str, name: str) -> Untranslatable:
    if name.startswith("_"):  # Python and Numba probe for such names
        raise AttributeError(name)
    return Untranslatable(f"{holder} has no attribute '{name}'")


def _giving(function: FunctionType) -> Callable[..., FunctionType]:
    return lambda *given, **keywords: function


def _is_known(value: Any) -> bool:
    """Whether Numba has its own form of this, which means the same."""
    home, name = str(getattr(value, "__module__", "")).partition(".")[0], str(getattr(value, "__name__", ""))
    if isinstance(value, type) and issubclass(value, BaseException | tuple):
        return True
    if home == "numba" or type(value).__module__.startswith("numba.") or hasattr(value, "source_digest"):
        return True
    listed = *_BUILTINS, vars(math).get(name), vars(np).get(name)
    is_listed = any(value is known for known in listed) and not any(value is unfilled for unfilled in _UNFILLED)
    return is_listed and not isinstance(value, ModuleType)


def _why_not(value: Any, name: str) -> str:
    owner = getattr(value, "__self__", value)
    homes = f"{getattr(value, '__module__', '')}.{type(owner).__module__}".split(".")
    if any(home.lstrip("_") in _CHANCE for home in homes):
        return f"'{name}' would make a deal differ from run to run: the shuffled stock is a game's only chance"
    kind = "" if callable(value) else f", a {type(value).__name__}"
    return f"compiled rules cannot use '{name}'{kind}: they take numbers, tuples, lists, arrays and plain functions"


def _lines(code: CodeType) -> tuple[Any, ...]:
    """Its messages name these."""
    return Path(code.co_filename).name, *((part.co_firstlineno, part.co_linetable) for part in codes_in(code))


def _positional(code: CodeType) -> CodeType:
    """Numba takes no keyword-only defaults."""
    return code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)


def _defaults(function: FunctionType) -> list[Any]:
    code, by_keyword = function.__code__, function.__kwdefaults__ or {}
    keywords = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    return [*(function.__defaults__ or ()), *map(by_keyword.get, keywords)]


def values_used(function: FunctionType) -> dict[str, Any]:
    """What a function's global names and enclosing variables stand for."""
    code, scope, used = function.__code__, function.__globals__, {}
    for name in _global_names(code):
        if name in scope or name in vars(builtins):
            used[name] = scope[name] if name in scope else vars(builtins)[name]
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a class's own cell is empty while it is being made
            used[name] = cell.cell_contents
    return used


@lru_cache(maxsize=1024)
def _global_names(code: CodeType) -> list[str]:
    steps = (step for part in codes_in(code) for step in dis.get_instructions(part))
    return list(dict.fromkeys(step.argval for step in steps if step.opname == "LOAD_GLOBAL"))


def is_plain_function(value: Any) -> bool:
    return isinstance(value, FunctionType) and not is_from_library(value) and not hasattr(value, "source_digest")


def keep_sources(cls: type) -> None:
    """Keep the source of a class's methods, and of the functions and modules that those use."""
    waiting, seen = [member for base in cls.__mro__[:-1] for member in vars(base).values()], set()
    while waiting:
        if is_plain_function(value := waiting.pop()) and value not in seen:
            seen.add(value)
            keep_source(value)
            waiting += values_used(value).values()
        elif isinstance(value, tuple):
            waiting += filter(is_plain_function, value)
        elif isinstance(value, ModuleType) and not is_from_library(value) and getattr(value, "__file__", None):
            keep_file(str(value.__file__), vars(value))

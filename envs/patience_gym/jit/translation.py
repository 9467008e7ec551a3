"""A copy of all that a class's methods reach, in the form that is compiled.

Nothing else of the class gets into the machine code, and the copy never changes. So a digest of the copy covers all
that is compiled, and stays true.
"""

import builtins
import dis
import enum
import math
from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.untyped_passes import LiteralPropagationSubPipelinePass

from patience_gym.jit.calls import make_callable
from patience_gym.jit.classes import expose
from patience_gym.jit.compiler import OPTIONS
from patience_gym.jit.fingerprint import fingerprint, is_from_library, names_used
from patience_gym.jit.mistakes import Untranslatable, check_returned, in_brief, located
from patience_gym.jit.operators import PythonOperators
from patience_gym.jit.pipeline import PartCompiler
from patience_gym.jit.source import codes_in, keep_file, keep_source
from patience_gym.jit.syntax import UntranslatableError, rewritten, unchanged

_PLAIN = bool, int, float, str, slice, type(None), np.number, np.bool_, np.dtype, enum.Enum, enum.EnumType
_BUILTINS = {"abs", "all", "any", "chr", "divmod", "len", "max", "min", "ord", "print", "round", "sum"}
_BUILTINS |= {"bool", "float", "int", "list", "range", "set", "str", "tuple"}  # types
_BUILTINS |= {"enumerate", "filter", "iter", "map", "next", "sorted", "zip"}  # iteration
_UNFILLED = "empty", "empty_like", "ndarray"  # NumPy's ways to make an array whose contents are left to chance
_CHANCE = "random", "secrets", "time"


class _RulesCompiler(PartCompiler):
    """Compiles one of the copies, keeping Python's meaning and telling a mistake briefly."""

    def define_pipelines(self) -> list[Any]:
        [passes] = super().define_pipelines()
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


# Unlike our kernels, a game's methods may make lists, and they fail as in Python on a bad index or a division by zero.
_CHECKED = OPTIONS | {"_nrt": True, "boundscheck": True, "error_model": "python", "pipeline_class": _RulesCompiler}
_NO_PARENT = Untranslatable("super() must be called for a class that the game extends")


class Translation:
    """The copy of one class.

    Args:
        cls: The class.
        members: Its methods, properties and constants.
        roots: The names of the members that compiled code begins at.
        located: The names of the methods, on any object, whose calls are told the line that they are on.
        must_return: Given a method's qualified name, it says what kind of number the method must return, if any.

    Attributes:
        label: The class's name, with a digest of the copy.
        originals: Each function that was copied, with its copy.
    """

    def __init__(
        self,
        cls: type,
        members: Mapping[str, Any],
        roots: Iterable[str],
        located: Collection[str],
        must_return: Callable[[str], str | None],
    ) -> None:
        self.cls = cls
        self.originals: dict[FunctionType, Any] = {}
        self._located = located
        self._must_return = must_return
        self._copies: list[Any] = []
        self._watched: list[tuple[Callable[[], Any], Any]] = []

        # A holder is a module or a class that the rules name. It has its members, and a module with their copies.
        # Any name that the rules use may be asked of any holder. The class itself is the holder with an empty key.
        self._names = dict.fromkeys(roots)
        self._own = ModuleType("")
        self._holders: dict[tuple[Any, ...], tuple[Mapping[str, Any], ModuleType]] = {(): (members, self._own)}
        while waiting := list(self._not_yet_copied()):
            for space, name, member in waiting:
                setattr(space, name, self._value(member, name))

        for holder in set(cls.__mro__[:-1]).union(*self._holders):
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
            make_callable(copy, copy, _CHECKED)
        for _, space in self._holders.values():
            space.__name__ = f"{self.label}.{space.__name__}"
        members = {name: member for name, member in vars(self._own).items() if not name.startswith("__")}
        stand_in = type(self.label, (), {"__new__": lambda _, *given: self.cls(*given)})
        expose(stand_in, fields, members, _CHECKED)
        return stand_in

    def _not_yet_copied(self) -> Iterator[tuple[ModuleType, str, Any]]:
        for members, space in self._holders.values():
            for name in self._names:
                if name in members and name not in vars(space) and not name.startswith("__"):
                    yield space, name, members[name]

    def _watch(self, look: Callable[[], Iterable[Any]]) -> None:
        """Notice if `look` comes to give other objects. The present ones are kept alive, so no id is used again."""
        seen = list(look())

        def identities(kept_alive: object = seen) -> list[int]:
            return list(map(id, look()))

        self._watched.append((identities, list(map(id, seen))))

    def _watch_members(self, holder: type | ModuleType) -> None:
        members = vars(holder)
        if isinstance(holder, type):
            self._watch(members.values)
        else:
            self._watch(lambda: map(members.get, self._names))

    def _watch_function(self, function: FunctionType) -> None:
        names = _global_names(function.__code__)
        scope = function.__globals__
        self._watch(lambda: (function.__code__, function.__defaults__, function.__kwdefaults__, *map(scope.get, names)))
        if function.__code__.co_freevars not in ((), ("__class__",)):
            self._watch(lambda: _values_used(function).values())

    def _value(self, value: Any, name: str) -> Any:
        """What compiled code gets in place of a value."""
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
        if _is_plain_function(value):
            return self._function(value)
        if isinstance(value, _PLAIN) or _is_known(value):
            return value
        if isinstance(value, ModuleType):
            return self._namespace((value,))
        if isinstance(value, type) and not is_from_library(value):
            return self._namespace(value.__mro__[:-1])
        return Untranslatable(_why_not(value, name))

    def _namespace(self, holders: tuple[Any, ...]) -> ModuleType:
        """What stands for a module, as in `helper.twice(x)`, or for a class and its bases, as in `AcesUp.deal(...)`."""
        if holders not in self._holders:
            members = {}
            for holder in reversed(holders):
                for name, member in vars(holder).items():
                    members[name] = member.__func__ if isinstance(member, staticmethod) else member
            space = ModuleType(f"{len(self._holders)}.{holders[0].__name__}")
            vars(space)["__getattr__"] = partial(_lacking, holders[0].__name__)
            self._holders[holders] = members, space
        return self._holders[holders][1]

    def _function(self, original: Any) -> FunctionType:
        if original in self.originals:
            return self.originals[original]
        keep_source(original)
        self._watch_function(original)
        used = _values_used(original)
        refusal = None
        try:
            code, loops, parents = rewritten(original, used)
        except UntranslatableError as error:  # it is raised only if compiled code turns out to call this function
            refusal = error.args
            code, loops, parents = unchanged(original)

        # The copy is noted before what it uses is copied, since that may lead back to it.
        scope = {"__name__": original.__module__, "__builtins__": builtins}
        cells = tuple(CellType() for _ in code.co_freevars)
        copy = self._copy(original, _positional(code), scope, cells)
        copy.must_return = self._must_return(original.__qualname__)
        copy.refusal = refusal
        self.originals[original] = copy

        self._names |= dict.fromkeys(names_used(original.__code__))
        scope |= {loop.co_name: self._copy(original, loop, scope, ()) for loop in loops}
        scope |= {name: self._value(value, name) for name, value in used.items() if name != "__class__"}
        classes = self.cls.__mro__[:-1]
        for name, child in parents.items():
            scope[name] = self._namespace(classes[classes.index(child) + 1 :]) if child in classes else _NO_PARENT
        for name, cell in zip(code.co_freevars, cells, strict=True):
            cell.cell_contents = scope.get(name, Untranslatable(f"name '{name}' is not defined"))
        copy.__defaults__ = tuple(self._value(default, "a default") for default in _defaults(original)) or None
        return copy

    def _copy(self, original: FunctionType, code: CodeType, scope: dict[str, Any], cells: Any) -> Any:
        copy: Any = FunctionType(code, scope, closure=cells)
        copy.label = original.__qualname__
        copy.located = self._located
        copy.must_return = None
        copy.refusal = None
        self._copies.append(copy)
        return copy


def _lacking(holder: str, name: str) -> Untranslatable:
    if name.startswith("_"):  # Python and Numba probe for such names
        raise AttributeError(name)
    return Untranslatable(f"{holder} has no attribute '{name}'")


def _is_known(value: Any) -> bool:
    """Whether Numba has its own form of this value, with the same meaning."""
    if isinstance(value, type) and issubclass(value, BaseException | tuple):
        return True
    package = str(getattr(value, "__module__", "")).partition(".")[0]
    if package == "numba" or type(value).__module__.startswith("numba.") or hasattr(value, "source_digest"):
        return True
    name = str(getattr(value, "__name__", ""))
    if name in _UNFILLED or isinstance(value, ModuleType):
        return False
    homes = (builtins, math, np) if name in _BUILTINS else (math, np)
    return any(vars(home).get(name) is value for home in homes)


def _why_not(value: Any, name: str) -> str:
    owner = getattr(value, "__self__", value)
    homes = f"{getattr(value, '__module__', '')}.{type(owner).__module__}".split(".")
    if any(home.lstrip("_") in _CHANCE for home in homes):
        return f"'{name}' would make a deal differ each time: the shuffled stock is a game's only chance"
    kind = "" if callable(value) else f", a {type(value).__name__}"
    return f"compiled rules cannot use '{name}'{kind}: they take numbers, tuples, lists, arrays and plain functions"


def _lines(code: CodeType) -> tuple[Any, ...]:
    """The file and the line numbers. They count in the digest, since error messages that name them are compiled in."""
    return Path(code.co_filename).name, *((part.co_firstlineno, part.co_linetable) for part in codes_in(code))


def _positional(code: CodeType) -> CodeType:
    """The same code with no keyword-only arguments, whose defaults Numba does not take."""
    return code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)


def _defaults(function: FunctionType) -> list[Any]:
    """The defaults of all the arguments, in the order that `_positional` gives them."""
    code = function.__code__
    by_keyword = function.__kwdefaults__ or {}
    keywords = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    return [*(function.__defaults__ or ()), *map(by_keyword.get, keywords)]


def _values_used(function: FunctionType) -> dict[str, Any]:
    """What a function's global names and enclosing variables stand for."""
    code = function.__code__
    scope = ChainMap(function.__globals__, vars(builtins))
    used = {name: scope[name] for name in _global_names(code) if name in scope}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a class's own cell is empty while it is being made
            used[name] = cell.cell_contents
    return used


@lru_cache(maxsize=1024)
def _global_names(code: CodeType) -> list[str]:
    steps = (step for part in codes_in(code) for step in dis.get_instructions(part))
    return list(dict.fromkeys(step.argval for step in steps if step.opname == "LOAD_GLOBAL"))


def _is_plain_function(value: Any) -> bool:
    """Whether this is a user's function, rather than a library's or one that compiled code can already call."""
    return isinstance(value, FunctionType) and not is_from_library(value) and not hasattr(value, "source_digest")


def keep_sources(cls: type) -> None:
    """Keep the source of a class's methods, and of the functions and modules that those use."""
    waiting = [member for base in cls.__mro__[:-1] for member in vars(base).values()]
    seen = set()
    while waiting:
        value = waiting.pop()
        if _is_plain_function(value) and value not in seen:
            seen.add(value)
            keep_source(value)
            waiting += _values_used(value).values()
        elif isinstance(value, tuple):
            waiting += filter(_is_plain_function, value)
        elif isinstance(value, ModuleType) and not is_from_library(value) and getattr(value, "__file__", None):
            keep_file(str(value.__file__), vars(value))

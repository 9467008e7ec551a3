"""Finding the source of a function that is in memory. Its file may have been edited since, or may not exist."""

import __future__

import ast
import linecache
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from types import CodeType
from typing import Any

from patience_gym.jit.fingerprint import fingerprint

_versions: defaultdict[str, dict[str, None]] = defaultdict(dict)  # every text that each file was seen to have


def keep_file(file: str, scope: dict[str, Any]) -> str:
    """Remember and return the text that a module's file has now. `scope` is the module's globals."""
    linecache.checkcache(file)
    text = "".join(linecache.getlines(file, scope))
    _versions[file][text] = None
    return text


def keep_source(function: Any) -> None:
    """Call this at import. The source then travels with the function to a worker, which may not have the file."""
    if not hasattr(function, "source"):
        file = function.__code__.co_filename
        function.source = file, keep_file(file, function.__globals__)


def file_of(function: Any) -> str:
    """The file that a function was written in. Its code loses that name if it is pickled by value."""
    return function.source[0] if hasattr(function, "source") else function.__code__.co_filename


def definition_of(function: Any) -> ast.FunctionDef | None:
    """A `def` that compiles to the very code that the function runs, if any version of its file has one."""
    keep_source(function)
    file, kept = function.source
    code = function.__code__
    flags = code.co_flags & __future__.annotations.compiler_flag
    keep_file(file, function.__globals__)
    for text in dict.fromkeys([kept, *_versions[file]]):
        # A module is compiled whole, and a notebook's cell a statement at a time, which gives other bytecode.
        for whole in (True, False):
            for node, candidate in _definitions(text, flags, whole):
                if node.name == code.co_name and fingerprint(candidate) == fingerprint(code):
                    function.source = file, text
                    return deepcopy(node)
    return None


@lru_cache(maxsize=32)
def _definitions(text: str, flags: int, whole: bool) -> list[tuple[ast.FunctionDef, CodeType]]:
    """Each `def` in a text, with the code that it compiles to."""
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    found = []
    with suppress(SyntaxError):
        tree = ast.parse(text)
        nodes = {_start_of(node): node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        modules = [tree] if whole else [ast.Module([statement], []) for statement in tree.body]
        for module in modules:
            for code in codes_in(compile(module, "", "exec", flags, dont_inherit=True)):
                if node := nodes.get((code.co_name, code.co_firstlineno)):
                    found.append((node, code))
    return found


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """A code object, and all those that are nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def _start_of(node: ast.FunctionDef) -> tuple[str, int]:
    first = node.decorator_list[0] if node.decorator_list else node
    return node.name, first.lineno

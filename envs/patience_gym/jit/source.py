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

_versions: defaultdict[str, dict[str, None]] = defaultdict(dict)  # of each file's text, as far as they were seen


def keep_file(file: str, scope: dict[str, Any]) -> str:
    linecache.checkcache(file)
    text = "".join(linecache.getlines(file, scope))
    _versions[file][text] = None
    return text


def keep_source(function: Any) -> None:
    """Call this at import. The source then travels with the function to a worker, which may not have the file."""
    if not hasattr(function, "source"):
        function.source = function.__code__.co_filename, keep_file(function.__code__.co_filename, function.__globals__)


def file_of(function: Any) -> str:
    """A function that was pickled by value has lost its file's name."""
    return function.source[0] if hasattr(function, "source") else function.__code__.co_filename


def definition_of(function: Any) -> ast.FunctionDef | None:
    """A `def` that compiles to the very code that the function runs, if any version of its file has one."""
    keep_source(function)
    (file, kept), code = function.source, function.__code__
    keep_file(file, function.__globals__)
    for text in dict.fromkeys([kept, *_versions[file]]):
        for node, candidate in _definitions(text, code.co_name, code.co_flags & __future__.annotations.compiler_flag):
            if fingerprint(candidate) == fingerprint(code):
                function.source = file, text
                return deepcopy(node)
    return None


def _definitions(text: str, name: str, flags: int) -> Iterator[tuple[ast.FunctionDef, CodeType]]:
    """A module is compiled whole, and a notebook's cell a statement at a time, which gives other bytecode."""
    for whole in (True, False):
        yield from (found for found in _compiled(text, flags, whole) if found[0].name == name)


@lru_cache(maxsize=32)
def _compiled(text: str, flags: int, whole: bool) -> list[tuple[ast.FunctionDef, CodeType]]:
    found = []
    with suppress(SyntaxError):
        tree = ast.parse(text)
        nodes = {_start_of(node): node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
        for statements in [tree.body] if whole else [[statement] for statement in tree.body]:
            options = flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            for code in codes_in(compile(ast.Module(statements, []), "", "exec", options, dont_inherit=True)):
                if node := nodes.get((code.co_name, code.co_firstlineno)):
                    found.append((node, code))
    return found


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """It, and all the code that is nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def _start_of(node: ast.FunctionDef) -> tuple[str, int]:
    return node.name, node.decorator_list[0].lineno if node.decorator_list else node.lineno

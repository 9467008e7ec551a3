"""Rewriting a game's methods from the Python that people write to the Python that Numba takes.

`any`, `all` and `sum` over a generator become loops, and any other generator a list. `super().f(x)` becomes a
plain call. A call of a method is told which line it is on.
"""

import ast
import linecache
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

PARENT, AT = "_parent_", "_at_"
_LOOPS = {
    "any": ("pass", "if ITEM: return True", "return False"),
    "all": ("pass", "if not ITEM: return False", "return True"),
    "sum": ("_total_ = 0", "_total_ += ITEM", "return _total_"),
}


def keep_source(function: Any) -> None:
    """Call this at import: the file may be edited later, and a worker may not have it at all."""
    if not hasattr(function, "source"):
        file = function.__code__.co_filename
        linecache.checkcache(file)
        function.source = file, "".join(linecache.getlines(file, function.__globals__))


def rewritten(function: FunctionType, located: Collection[str]) -> list[CodeType]:
    """The function's new code, and then that of its loops. Calls of the `located` methods are told their line."""
    keep_source(function)
    code, (file, source) = function.__code__, vars(function)["source"]
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef) and _start_of(node) == (code.co_name, code.co_firstlineno):
                node.decorator_list = []
                rewriter = _Rewriter(function, located)
                module = ast.Module([rewriter.visit(node), *rewriter.loops], [])
                parts = compile(ast.fix_missing_locations(module), file, "exec").co_consts
                return [part for part in parts if isinstance(part, CodeType)]
    return [code.replace(co_filename=file)]  # it was typed at a prompt, which keeps no source


class _Rewriter(ast.NodeTransformer):
    def __init__(self, function: FunctionType, located: Collection[str]) -> None:
        self.function, self.located = function, located
        self.variables = {*function.__code__.co_varnames, *function.__code__.co_cellvars}
        self.loops: list[ast.stmt] = []

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name(name), [ast.GeneratorExp() as generator], []) if name in _LOOPS:
                return ast.copy_location(self._as_loop(name, generator), node)
            case ast.Call(ast.Attribute(ast.Call(ast.Name("super"), [], [])) as method):
                method.value = ast.Name(PARENT, ast.Load())
                node.args.insert(0, ast.Name(self.function.__code__.co_varnames[0], ast.Load()))
            case ast.Call(ast.Attribute(ast.Name() as owner, name) as method) if name in self.located:
                if owner.id in self.variables:
                    file = Path(vars(self.function)["source"][0]).name
                    where = ast.Constant(f"{file}, line {node.lineno}, in {self.function.__qualname__}: ")
                    method.value = ast.Call(ast.Name(AT, ast.Load()), [owner, where], [])
        return self.generic_visit(node)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        return self.generic_visit(ast.copy_location(ast.ListComp(node.elt, node.generators), node))

    def _as_loop(self, kind: str, generator: ast.GeneratorExp) -> ast.Call:
        """A call of a new function, which is given the variables that the generator reads."""
        own = {name.id for name in _names(generator) if isinstance(name.ctx, ast.Store)}
        outer, self.variables = self.variables, self.variables | own
        self.generic_visit(generator)
        self.variables = outer
        read = {name.id for name in _names(generator)} - own | {
            name.id for name in _names(generator.generators[0].iter)
        }
        name = f"_{kind}_{len(self.loops)}_"
        call = f"{name}({', '.join(sorted(read & outer))})"
        first, each, last = _LOOPS[kind]
        each = each.replace("ITEM", f"({ast.unparse(generator.elt)})")
        loop: Any = ast.parse(f"def {call}:\n {first}\n {each}\n {last}").body[0]
        for clause in reversed(generator.generators):
            for condition in reversed(clause.ifs):
                loop.body[1] = ast.If(condition, [loop.body[1]], [])
            loop.body[1] = ast.For(clause.target, clause.iter, [loop.body[1]], [])
        made: Any = ast.parse(call, mode="eval").body
        for part in (*ast.walk(loop), *ast.walk(made)):
            ast.copy_location(part, generator)
        self.loops.append(loop)
        return made


def _start_of(node: ast.FunctionDef) -> tuple[str, int]:
    return node.name, node.decorator_list[0].lineno if node.decorator_list else node.lineno


def _names(node: ast.AST) -> list[ast.Name]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Name)]

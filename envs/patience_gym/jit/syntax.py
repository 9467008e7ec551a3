"""Rewriting the two things that rules use and Numba lacks: generators and `super()`.

`any`, `all` and `sum` over a generator become loops, and any other generator becomes a list. `super().f(x)` becomes a
plain call. A function that has neither is compiled from its own bytecode.
"""

import ast
import dis
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from patience_gym.jit.source import codes_in, definition_of, file_of

# The statement before the loop, the one for each item, and the one after the loop.
_LOOPS = {
    any: ("pass", "if ITEM: return True", "return False"),
    all: ("pass", "if not ITEM: return False", "return True"),
    sum: ("_total_ = 0", "_total_ += ITEM", "return _total_"),
}
_REPEATING = ast.For, ast.While, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp, ast.Lambda, ast.FunctionDef
_KEEPS_STATE = "rules keep nothing of their own: the cards on the table are the whole state"
_NO_SOURCE = (
    "generators and super() need the source of a `def`, and there is none for this one. Python keeps it for a file or "
    "a notebook's cell, but not for a prompt, `exec`, a cell that begins with %%time, or a file that has since changed"
)


class UntranslatableError(Exception):
    """A function cannot be compiled. The arguments are the line and the cause."""


class Rewritten(NamedTuple):
    code: CodeType
    loops: list[CodeType]  # the new functions that it calls, one for each generator that became a loop
    parents: dict[str, Any]  # for each name that stands for a `super`, the class that it is called with


def unchanged(function: FunctionType) -> Rewritten:
    """A function's own code."""
    return Rewritten(function.__code__.replace(co_filename=file_of(function)), [], {})


def rewritten(function: FunctionType, used: Mapping[str, Any]) -> Rewritten:
    """Code that Numba can compile. `used` has what the function's names stand for, apart from its own variables."""
    needing_source = list(_lines_needing_source(function.__code__))
    if not needing_source:
        return unchanged(function)
    node = definition_of(function)
    if node is None:
        raise UntranslatableError(min(needing_source), _NO_SOURCE)
    node.decorator_list = []
    rewriter = _Rewriter(node, used)
    module = ast.fix_missing_locations(ast.Module([rewriter.visit(node), *rewriter.loops], []))
    constants = compile(module, file_of(function), "exec").co_consts
    made = {part.co_name: part for part in constants if isinstance(part, CodeType)}
    return Rewritten(made[node.name], [made[loop.name] for loop in rewriter.loops], rewriter.parents)


def _lines_needing_source(code: CodeType) -> Iterator[int]:
    """The lines with a generator or `super`. On the way, this refuses code that keeps state or catches errors."""
    for part in codes_in(code):
        if part.co_name == "<genexpr>":
            yield part.co_firstlineno
        for step in dis.get_instructions(part):
            line = (step.positions and step.positions.lineno) or part.co_firstlineno
            if step.opname == "STORE_GLOBAL" or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars):
                raise UntranslatableError(line, _KEEPS_STATE)
            if step.opname == "CHECK_EXC_MATCH" or (step.opname == "POP_EXCEPT" and step.positions.lineno):  # type: ignore[union-attr]
                raise UntranslatableError(line, "rules cannot catch errors: ask first, as with table.has_cards(pile)")
            if step.opname == "LOAD_GLOBAL" and step.argval == "super":
                yield line


class _Rewriter(ast.NodeTransformer):
    def __init__(self, function: ast.FunctionDef, used: Mapping[str, Any]) -> None:
        self.function = function
        self.variables = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
        self.variables |= {name.id for name in _names(function) if isinstance(name.ctx, ast.Store)}
        self.used = {name: value for name, value in used.items() if name not in self.variables}
        self.has_super = self.used.get("super") is super
        self.loops: list[ast.FunctionDef] = []
        self.parents: dict[str, Any] = {}
        _refuse_laziness(function)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name(name), [ast.GeneratorExp() as generator], []):
                for builtin, statements in _LOOPS.items():
                    if self.used.get(name) is builtin:
                        return self._as_loop(statements, generator)
            case ast.Call(ast.Attribute(ast.Call(ast.Name("super"), arguments, []))) if self.has_super:
                own = self.function.args.posonlyargs + self.function.args.args
                instance = arguments[1] if len(arguments) > 1 else ast.Name(own[0].arg, ast.Load())
                node.args.insert(0, instance)
            case ast.Call(ast.Name("super"), [] | [ast.Name(), _] as arguments, []) if self.has_super:
                child = getattr(arguments[0], "id", "") if arguments else "__class__"
                name = f"_super_{child}_"
                self.parents[name] = self.used.get(child)
                return ast.copy_location(ast.Name(name, ast.Load()), node)
        return self.generic_visit(node)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        return self.generic_visit(ast.copy_location(ast.ListComp(node.elt, node.generators), node))

    def _as_loop(self, statements: tuple[str, str, str], generator: ast.GeneratorExp) -> ast.Call:
        """A call of a new function, which is given the first iterable and the variables that the rest reads."""
        self.generic_visit(generator)
        iterable = generator.generators[0].iter
        generator.generators[0].iter = ast.Name("_items_", ast.Load())
        assigned = {node.target.id for node in ast.walk(generator) if isinstance(node, ast.NamedExpr)}
        given = sorted(_free_names(generator) & (self.variables - assigned))
        name = f"_loop_{len(self.loops)}_"
        first, each, last = statements
        each = each.replace("ITEM", f"({ast.unparse(generator.elt)})")
        loop: Any = ast.parse(f"def {name}(_items_, {', '.join(given)}):\n {first}\n {each}\n {last}").body[0]
        for clause in reversed(generator.generators):
            for condition in reversed(clause.ifs):
                loop.body[1] = ast.If(condition, [loop.body[1]], [])
            loop.body[1] = ast.For(clause.target, clause.iter, [loop.body[1]], [])
        call = ast.Call(ast.Name(name, ast.Load()), [iterable, *(ast.Name(one, ast.Load()) for one in given)], [])
        for part in (*ast.walk(loop), call):
            ast.copy_location(part, generator.elt)
        self.loops.append(loop)
        return call


def _refuse_laziness(function: ast.FunctionDef) -> None:
    """Refuse a generator that a list cannot replace: one that is not used up at once, or assigns outside itself."""
    for node in ast.walk(function):
        match node:
            case ast.GeneratorExp():
                inside = _names(node)
                outside = {name.id for name in _names(function) if name not in inside}
                outside |= {argument.arg for argument in ast.walk(function.args) if isinstance(argument, ast.arg)}
                if any(isinstance(part, ast.NamedExpr) and part.target.id in outside for part in ast.walk(node)):
                    raise UntranslatableError(node.lineno, "`:=` cannot assign out of a generator: write a `for` loop")
            case ast.For(iter=ast.GeneratorExp() as generator) if _may_change(node.body, generator):
                raise _too_lazy(generator)
            case ast.Assign([ast.Name(name)], ast.GeneratorExp() as generator):
                uses = [one for one in _names(function) if one.id == name and isinstance(one.ctx, ast.Load)]
                if len(uses) > 1 or any(_is_used_late(function, node, generator, use) for use in uses):
                    raise _too_lazy(generator)


def _too_lazy(generator: ast.GeneratorExp) -> UntranslatableError:
    cause = "a generator must be used once, before anything changes: write this one as a list, in square brackets"
    return UntranslatableError(generator.lineno, cause)


def _is_used_late(function: ast.FunctionDef, made: ast.Assign, generator: ast.GeneratorExp, use: ast.Name) -> bool:
    """Whether a generator that was put in a variable is used in a loop, or after what it reads may have changed."""
    later = [node for node in ast.walk(function) if made.lineno < getattr(node, "lineno", 0) <= use.lineno]
    for loop in later:
        if isinstance(loop, _REPEATING) and use in _names(loop):
            first = getattr(loop.generators[0] if hasattr(loop, "generators") else loop, "iter", None)
            if first is None or use not in _names(first):
                return True
    between = [node for node in later if isinstance(node, ast.stmt) and use not in _names(node)]
    bodies = [part for node in later if isinstance(node, ast.For) and use in _names(node.iter) for part in node.body]
    return use.lineno < made.lineno or _may_change([*between, *bodies], generator)


def _may_change(statements: list[ast.stmt], generator: ast.GeneratorExp) -> bool:
    """Whether these may change what the generator reads. A call that is a statement may move cards or fill a list."""
    read = _free_names(generator)
    for node in (node for statement in statements for node in ast.walk(statement)):
        match node:
            case ast.Expr(ast.Call()) | ast.Subscript(ctx=ast.Store()):
                return True
            case ast.Name(name, ast.Store()) if name in read:
                return True
    return False


def _free_names(node: ast.AST) -> set[str]:
    """The names that an expression reads from outside itself."""
    if isinstance(node, ast.Name):
        return {node.id}
    inner = {name for child in ast.iter_child_nodes(node) for name in _free_names(child)}
    if clauses := getattr(node, "generators", None):
        targets = {name.id for clause in clauses for name in _names(clause.target)}
        return (inner - targets) | _free_names(clauses[0].iter)
    if isinstance(node, ast.Lambda):
        return inner - {argument.arg for argument in node.args.args}
    return inner


def _names(node: ast.AST) -> list[ast.Name]:
    return [part for part in ast.walk(node) if isinstance(part, ast.Name)]

"""What a release offered: each module's own names, with the parameters of its functions, classes and methods.

`python tests/released_api.py | gzip -n > FILE`, with the release on PYTHONPATH, writes the fixture.
"""

import ast
import importlib
import inspect
import pkgutil


def parameters(value):
    """As in a `def`, with `=` after each that has a default."""
    words = []
    for one in inspect.signature(value).parameters.values():
        if one.kind is one.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {one.VAR_POSITIONAL: "*", one.VAR_KEYWORD: "**"}.get(one.kind, "")
        words.append(stars + one.name + "=" * (one.default is not one.empty))
    return words


def own_names(module):
    tree = ast.parse(inspect.getsource(module) if inspect.getsourcefile(module) else "")
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    for node in tree.body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            names += [
                part.id
                for part in ast.walk(node)
                if isinstance(getattr(part, "ctx", None), ast.Store) and isinstance(part, ast.Name)
            ]
    return [
        name
        for name in dict.fromkeys([*names, *getattr(module, "__all__", ())])
        if name[0] != "_" and hasattr(module, name)
    ]


def lines(path, value):
    is_ours = str(getattr(value, "__module__", "")).startswith("patience_")
    if is_ours and inspect.isclass(value) and not issubclass(value, Exception):
        yield f"{path}({', '.join(parameters(value))})"
        for name in dir(value):
            owner = next((cls for cls in value.__mro__ if name in vars(cls)), object)
            if name[0] != "_" and owner.__module__.startswith("patience_"):
                yield from lines(f"{path}.{name}", getattr(value, name))
    else:
        yield f"{path}({', '.join(parameters(value))})" if is_ours and inspect.isfunction(value) else path


if __name__ == "__main__":
    for package in map(importlib.import_module, ("patience_gym", "patience_agents")):
        below = [found.name for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")]
        for module in map(importlib.import_module, [package.__name__, *(name for name in below if "__" not in name)]):
            print(f"{module.__name__}:")
            for name in own_names(module):
                print(*lines(f"{module.__name__}:{name}", getattr(module, name)), sep="\n")

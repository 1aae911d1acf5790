"""Renames private names and parameters to `_0`, `_1` and so on, which every class and function reuses.

A class numbers its names on from those of its base. The numbers do not depend on what is spared.
"""

import ast
import builtins
import re
import sys
from collections.abc import Container, Iterable, Iterator
from functools import cache

from ...errors import InputError
from .sources import Sources

_OF_MICROPYTHON = {*dir(builtins), *sys.stdlib_module_names, "machine"}
_PRIVATE = re.compile(r"_[^_].*")


def shorten_names(tree: ast.Module, sources: Sources, module: str, spared: Container[str]) -> None:
    fixed = _fixed(sources)

    def free(names: dict[str, str]) -> dict[str, str]:
        return {name: short for name, short in names.items() if name not in spared and name not in fixed}

    outer = {*_bound(tree), *fixed}
    module_names = _numbered({}, (name for name in _bound(tree) if _is_private(name, fixed)))
    for node in tree.body:
        functions = node.body if isinstance(node, ast.ClassDef) else [node]
        for function in functions:
            if isinstance(function, ast.FunctionDef):
                parameters = _parameters(function, outer)
                _rename_variables(function, free(_numbered(module_names, parameters)))
            else:
                _rename_variables(function, free(module_names))
        if isinstance(node, ast.ClassDef):
            for base in node.bases:
                _rename_variables(base, free(module_names))
            _rename_members(node, free(_members(sources, module, node.name)))
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            node.name = free(module_names).get(node.name, node.name)


def _numbered(first: dict[str, str], names: Iterable[str]) -> dict[str, str]:
    numbered = dict(first)
    for name in names:
        numbered.setdefault(name, f"_{len(numbered)}")
    return numbered


def _is_private(name: str, fixed: Container[str]) -> bool:
    return bool(_PRIVATE.fullmatch(name)) and name not in fixed


@cache
def _fixed(sources: Sources) -> frozenset[str]:
    """Names that some module uses from outside their class, function or module."""
    names: set[str] = set()
    for tree in sources.trees.values():
        for node in ast.walk(tree):
            if isinstance(node, ast.keyword) and node.arg:
                names.add(node.arg)
            elif isinstance(node, ast.alias):
                names.add(node.asname or node.name)
            elif isinstance(node, ast.Global | ast.Nonlocal):
                names.update(node.names)
            elif isinstance(node, ast.Constant) and _PRIVATE.fullmatch(str(node.value)):
                names.add(str(node.value))
            elif isinstance(node, ast.Attribute) and _PRIVATE.fullmatch(node.attr) and not _is_own(node):
                names.add(node.attr)
            elif isinstance(node, ast.ClassDef):
                fields = (part for part in node.body if not isinstance(part, ast.FunctionDef))
                names.update(name for field in fields for name in _variables(field))
    return frozenset(names)


def _is_own(node: ast.Attribute) -> bool:
    return ast.unparse(node.value) in ("self", "super()")


def _variables(node: ast.AST) -> Iterator[str]:
    return (part.id for part in ast.walk(node) if isinstance(part, ast.Name))


def _bound(tree: ast.Module) -> Iterator[str]:
    for node in tree.body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            yield node.name
        elif isinstance(node, ast.Assign):
            yield from (name for target in node.targets for name in _variables(target))


@cache
def _members(sources: Sources, module: str, name: str) -> dict[str, str]:
    """The short names of what is private to a class, or to its base."""
    classes = {node.name: node for node in sources.trees[module].body if isinstance(node, ast.ClassDef)}
    origins = sources.origins(module)
    first, _, rest = name.partition(".")
    if first in origins:
        source, original = origins[first]
        return (
            _members(sources, f"{source}.{original}", rest) if rest else _members(sources, source, original)
        )
    if name not in classes and first in _OF_MICROPYTHON:
        return {}
    if name not in classes or len(classes[name].bases) > 1:
        raise InputError(
            f"{module}: flash cannot tell what {name} derives from or is. Give each class one base, and "
            "import a base of motefield's with `from`, at the top of the file."
        )
    node = classes[name]
    base = ast.unparse(node.bases[0]) if node.bases else "object"
    used = [part.name for part in node.body if isinstance(part, ast.FunctionDef)]
    used += [part.attr for part in ast.walk(node) if isinstance(part, ast.Attribute)]
    return _numbered(
        _members(sources, module, base), (one for one in used if _is_private(one, _fixed(sources)))
    )


def _parameters(function: ast.FunctionDef, outer: Iterable[str]) -> list[str]:
    """Those of a function and of the functions in it, unless the name means something else there too."""
    parameters: list[str] = []
    taken = {*outer, *dir(builtins)}
    for node in ast.walk(function):
        if isinstance(node, ast.arguments):
            required = len(node.args) - len(node.defaults)
            parameters += [one.arg for one in node.args[:required]]
            taken.update(one.arg for one in node.args[required:])  # a scenario's options may name these
        elif isinstance(node, ast.FunctionDef | ast.ExceptHandler) and node.name and node is not function:
            taken.add(node.name)
    return [name for name in parameters if name not in taken]


def _rename_variables(scope: ast.AST, names: dict[str, str]) -> None:
    for node in ast.walk(scope):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = names.get(node.arg, node.arg)


def _rename_members(owner: ast.ClassDef, names: dict[str, str]) -> None:
    for node in owner.body:
        if isinstance(node, ast.FunctionDef):
            node.name = names.get(node.name, node.name)
    for part in ast.walk(owner):
        if isinstance(part, ast.Attribute):
            part.attr = names.get(part.attr, part.attr)

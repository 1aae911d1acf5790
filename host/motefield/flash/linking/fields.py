"""Lets classes share the names of their private members. A name costs a board heap, and time at each start.

`self._count` takes one of the `free_names`, if no code has that name in any other form. A method becomes
`_m1`, which misleads nobody in a traceback. A class numbers its own after those of its base, so no object has
two under one name.
"""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import TypeGuard

from .names import free_names, numbers

Key = tuple[str, str]  # a module, and a class in it


@dataclass
class Fields:
    """Of one module."""

    bases: dict[str, list[str]] = field(default_factory=dict)  # by class
    own: dict[str, list[str]] = field(default_factory=dict)  # by class: its private members
    methods: set[str] = field(default_factory=set)
    exposed: set[str] = field(default_factory=set)  # names that it has in any other form


def fields_in(tree: ast.Module) -> Fields:
    found, through_self = Fields(), set()
    for kind in tree.body:
        if isinstance(kind, ast.ClassDef):
            nodes = list(_own_fields(kind))
            through_self.update(nodes)
            found.bases[kind.name] = [ast.unparse(base) for base in kind.bases]
            found.own[kind.name] = list(dict.fromkeys(map(_name, nodes)))
            found.methods |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    for node in filterfalse(through_self.__contains__, ast.walk(tree)):
        match node:
            case ast.Attribute(attr=name):
                found.exposed.add(name)
            case ast.Constant(str(name)) | ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name):
                found.exposed.add(name)
    return found


def numbered(
    classes: Iterable[Key],
    modules: Mapping[str, Fields],
    find: Callable[[str, str], Key | None],
    seen: set[str],
    attributes: set[str],
) -> dict[Key, dict[str, str]]:
    """Each class's new names, or nothing if one has bases that cannot be followed.

    `find` gives what a name means in a module, or None if that is not ours. `seen` are the names that outside
    code has. It may mix a class that it names with any other, so that class's fields all stay as they are.
    `attributes` are all that any code asks of any object.
    """

    def lineage(key: Key | None) -> list[str]:
        """Its fields, from those of its first ancestor on."""
        if key is None:
            return []
        module, kind = key
        base, *others = modules[module].bases[kind] or ["object"]
        if others:
            raise LookupError(key)
        return list(dict.fromkeys(lineage(find(module, base)) + modules[module].own[kind]))

    try:
        fields = {key: lineage(key) for key in classes}
    except LookupError:
        return {}
    kept = seen.union(
        *(one.exposed for one in modules.values()), *(fields[key] for key in fields if key[1] in seen)
    )
    methods = set().union(*(one.methods for one in modules.values()))

    def renamed(names: list[str]) -> dict[str, str]:
        for_data, for_methods = free_names(attributes), numbers("_m", attributes)
        return {
            name: next(for_methods if name in methods else for_data) for name in names if name not in kept
        }

    return {key: renamed(names) for key, names in fields.items()}


def rename_fields(kind: ast.ClassDef, names: Mapping[str, str]) -> None:
    for node in _own_fields(kind):
        if name := names.get(_name(node)):
            setattr(node, "attr" if isinstance(node, ast.Attribute) else "name", name)


def _name(node: ast.Attribute | ast.FunctionDef) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.name


def _own_fields(kind: ast.ClassDef) -> Iterator[ast.Attribute | ast.FunctionDef]:
    for method in kind.body:
        match method:
            case ast.FunctionDef(args=ast.arguments(args=[ast.arg("self"), *_]), decorator_list=[]):
                if _is_private(method.name):
                    yield method
                nodes = [node for statement in method.body for node in ast.walk(statement)]
                if not any(map(_rebinds_self, nodes)):
                    yield from filter(_is_private_field, nodes)


def _rebinds_self(node: ast.AST) -> bool:
    match node:
        case ast.arg("self") | ast.Name("self", ast.Store()):
            return True
    return False


def _is_private_field(node: ast.AST) -> TypeGuard[ast.Attribute]:
    match node:
        case ast.Attribute(ast.Name("self"), name):
            return _is_private(name)
    return False


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.startswith("__")

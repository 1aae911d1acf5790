"""Lets classes share the names of their private data. Each name costs a board heap, and time at every start.

`self._count` takes one of the `free_names`, if no code has that name in any other form. A class numbers its
own after those of its base, so no object has two under one name.
"""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import TypeGuard

from .names import free_names

Key = tuple[str, str]  # a module, and a class in it


@dataclass
class Fields:
    """Of one module."""

    bases: dict[str, list[str]] = field(default_factory=dict)  # by class
    own: dict[str, list[str]] = field(default_factory=dict)  # by class: what it reaches through `self`
    exposed: set[str] = field(default_factory=set)  # names that it has in any other form


def fields_in(tree: ast.Module) -> Fields:
    found, through_self = Fields(), set()
    for kind in tree.body:
        if isinstance(kind, ast.ClassDef):
            nodes = list(_own_fields(kind))
            through_self.update(nodes)
            found.bases[kind.name] = [ast.unparse(base) for base in kind.bases]
            found.own[kind.name] = list(dict.fromkeys(node.attr for node in nodes))
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(attr=name) if node not in through_self:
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
    return {
        key: dict(zip(filterfalse(kept.__contains__, names), free_names(attributes), strict=False))
        for key, names in fields.items()
    }


def rename_fields(kind: ast.ClassDef, names: Mapping[str, str]) -> None:
    for node in _own_fields(kind):
        node.attr = names.get(node.attr, node.attr)


def _own_fields(kind: ast.ClassDef) -> Iterator[ast.Attribute]:
    for method in kind.body:
        match method:
            case ast.FunctionDef(args=ast.arguments(args=[ast.arg("self"), *_]), decorator_list=[]):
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
            return name.startswith("_") and not name.startswith("__")
    return False

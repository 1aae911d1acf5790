"""Writes each constant's value where it is used, so that neither its name nor an import of it is kept.

A constant is a whole number or a string that a module binds once, to a name in capitals.
"""

import ast
from collections import Counter
from collections.abc import Container, Iterator
from functools import cache

from .sources import Sources


def write_out_constants(tree: ast.Module, sources: Sources, module: str, spared: Container[str]) -> None:
    kept = _reached_otherwise(sources)
    values = {
        name: value
        for name, value in _constants(sources, module).items()
        if _last(name) not in spared and _last(name) not in kept
    }
    _WrittenOut(values).visit(tree)


@cache
def _reached_otherwise(sources: Sources) -> set[str]:
    """Names that some module imports, reads or sets in a way that `_constants` does not follow."""
    names = set()
    for module, tree in sources.trees.items():
        known = _constants(sources, module)
        for node in ast.walk(tree):
            match node:
                case ast.alias(name, other) if other or name not in known:
                    names.add(name)
                case ast.Attribute(_, name, use) if name.isupper():
                    if not isinstance(use, ast.Load) or ast.unparse(node) not in known:
                        names.add(name)
    return names


@cache
def _constants(sources: Sources, module: str) -> dict[str, int | str]:
    """By how the module spells them, such as `NEVER` or `frames.ACK`."""
    values: dict[str, int | str] = {}
    for name, (source, original) in sources.origins(module).items():
        if f"{source}.{original}" in sources.texts:
            theirs = _constants(sources, f"{source}.{original}")
            values |= {f"{name}.{inner}": value for inner, value in theirs.items()}
        elif name == original and name.isupper() and name in _constants(sources, source):
            values[name] = _constants(sources, source)[name]
    tree = sources.trees[module]
    bindings = Counter(_bindings(tree))
    values = {name: value for name, value in values.items() if not bindings[name.partition(".")[0]]}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], formula) if name.isupper() and bindings[name] == 1:
                value = eval(ast.unparse(formula), {}, values) if _is_arithmetic(formula, values) else None
                if isinstance(value, int | str):
                    values[name] = value
    return values


def _bindings(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
                yield name


def _is_arithmetic(node: ast.expr, known: Container[str]) -> bool:
    plain = ast.Constant | ast.BinOp | ast.UnaryOp | ast.operator | ast.unaryop | ast.Load
    return all(
        part.id in known if isinstance(part, ast.Name) else isinstance(part, plain) for part in ast.walk(node)
    )


def _last(spelling: str) -> str:
    return spelling.rpartition(".")[2]


class _WrittenOut(ast.NodeTransformer):
    def __init__(self, values: dict[str, int | str]) -> None:
        self._values = values

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        return None if ast.unparse(node.targets[0]) in self._values else self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        node.names = [alias for alias in node.names if alias.name not in self._values]
        return node if node.names else None

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        value = self._values.get(ast.unparse(node))
        if value is None:
            return self.generic_visit(node)
        return ast.parse(repr(value), mode="eval").body  # not a Constant, whose minus would bind too loosely

    visit_Attribute = visit_Name

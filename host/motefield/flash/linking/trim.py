"""Takes out of a module what its program does not need."""

import ast
from typing import NamedTuple

from .fields import rename_fields
from .names import free_names
from .outline import bound_by, defined_by


class Cut(NamedTuple):
    unreached: tuple[str, ...]  # definitions
    constants: tuple[tuple[str, str], ...]  # each variable, and its value as source
    positional: tuple[str, ...]  # parameters that no call names
    fields: tuple[tuple[str, tuple[tuple[str, str], ...]], ...]  # by class, each with its new name


def trim(tree: ast.Module, cut: Cut) -> None:
    tree.body = _reached(tree.body, "", set(cut.unreached))
    _Folder(dict(cut.constants)).visit(tree)
    for statement in tree.body:
        if isinstance(statement, ast.ClassDef):
            rename_fields(statement, dict(dict(cut.fields).get(statement.name, ())))
        for member in statement.body if isinstance(statement, ast.ClassDef) else [statement]:
            if isinstance(member, ast.FunctionDef):
                _number_parameters(member, set(cut.positional))


def _reached(statements: list[ast.stmt], prefix: str, unreached: set[str]) -> list[ast.stmt]:
    kept = []
    for statement in statements:
        names = defined_by(statement)
        if names and all(prefix + name in unreached for name in names):
            continue
        if isinstance(statement, ast.ImportFrom) and not prefix:
            statement.names = [one for one in statement.names if (one.asname or one.name) not in unreached]
            if not statement.names:
                continue
        elif isinstance(statement, ast.ClassDef) and names and not prefix:
            statement.body = _reached(statement.body, statement.name + ".", unreached)
        kept.append(statement)
    return kept


class _Folder(ast.NodeTransformer):
    def __init__(self, constants: dict[str, str]) -> None:
        self._constants = constants

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._value(node.id, node) or node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner = node.value.id if isinstance(node.value, ast.Name) else ""
        return self._value(f"{owner}.{node.attr}", node) or self.generic_visit(node)

    def _value(self, variable: str, node: ast.Name | ast.Attribute) -> ast.expr | None:
        is_known = isinstance(node.ctx, ast.Load) and variable in self._constants
        return ast.parse(self._constants[variable], mode="eval").body if is_known else None


def _number_parameters(function: ast.FunctionDef, positional: set[str]) -> None:
    """Bytecode holds the name of each parameter, though of no other local. These take `free_names`."""
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    if function.args.kwarg or any(isinstance(node, ast.ClassDef) for node in nodes):
        return
    fixed = {name for node in nodes if not isinstance(node, ast.Name | ast.arg) for name in bound_by(node)}
    names = [one.arg for one in function.args.args if one.arg in positional - fixed - {"self"}]
    taken = {name for node in ast.walk(function) for name in bound_by(node)}
    taken |= {node.id for node in nodes if isinstance(node, ast.Name)}
    numbered = dict(zip(names, free_names(taken), strict=False))
    for node in [*function.args.args, *nodes]:
        if isinstance(node, ast.Name):
            node.id = numbered.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = numbered.get(node.arg, node.arg)

"""The modules that are slimmed together, as far as a board runs them."""

import ast
from collections.abc import Collection, Mapping
from functools import cached_property


class Sources:
    """`texts` are by module name, and `packages` names those that are an `__init__.py`."""

    def __init__(self, texts: Mapping[str, bytes], packages: Collection[str]) -> None:
        self.texts = texts
        self._packages = packages

    @cached_property
    def trees(self) -> dict[str, ast.Module]:
        return {module: running_part(text) for module, text in self.texts.items()}

    def origins(self, module: str) -> dict[str, tuple[str, str]]:
        """For each name that a module imports from the others, the module that has it and its name there."""
        package = module.split(".") + [""] * (module in self._packages)
        found: dict[str, tuple[str, str]] = {}
        for node in self.trees[module].body:
            if isinstance(node, ast.ImportFrom):
                source = ".".join([*package[: -node.level], node.module or ""]).strip(".")
                if source in self.texts:
                    found |= {alias.asname or alias.name: (source, alias.name) for alias in node.names}
        return found


def running_part(text: bytes) -> ast.Module:
    """A module without its docstrings and what only a type checker or CPython needs."""
    tree: ast.Module = _Untyped().visit(ast.parse(text))
    return tree


class _Untyped(ast.NodeTransformer):
    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        return node.orelse if ast.unparse(node.test) == "TYPE_CHECKING" else self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        return None if ast.unparse(node.targets[0]) in ("TYPE_CHECKING", "__slots__") else node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and ast.copy_location(ast.Assign([node.target], node.value), node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        node.returns = None
        self._visit_definition(node)
        is_abstract = ast.unparse(node.body[0]) == "raise NotImplementedError"
        return None if is_abstract else node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        if "Protocol" in map(ast.unparse, node.bases):
            return ast.copy_location(
                ast.Assign([ast.Name(node.name, ast.Store())], ast.Name("object", ast.Load())), node
            )
        self._visit_definition(node)
        return node

    def _visit_definition(self, node: ast.FunctionDef | ast.ClassDef) -> None:
        first = node.body[0]
        self.generic_visit(node)
        node.body = node.body or [ast.copy_location(ast.Pass(), first)]

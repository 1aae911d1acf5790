"""A module of ours as a board needs it, and back into text with every statement on its own line."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Facts = Mapping[str, bool | None]  # attributes of the `Node` that never change

_NODE = ("node", "_node")
_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_MEMO = "motecore.memo"
_BLOCKS = ("body", "handlers", "orelse", "finalbody")


def imported_from(node: ast.ImportFrom, package: Sequence[str]) -> str:
    """The whole name of the module, given the parts of the importing package's."""
    parts = package[: len(package) + 1 - node.level] if node.level else []
    return ".".join([*parts, node.module] if node.module else parts)


def parsed(text: bytes, package: str, facts: Facts) -> ast.Module:
    """Without what only CPython or a type checker reads, or what the facts rule out. Imports are absolute."""
    tree = ast.parse(text)
    _Simplifier(package, facts).visit(tree)
    return tree


def printed(tree: ast.Module) -> bytes:
    """Each statement starts on the line where it did in the source, so that tracebacks name that line."""
    for node in _statements(tree):
        if getattr(node, "body", None) == [] or (isinstance(node, ast.Try) and not node.handlers):
            block = node.finalbody if isinstance(node, ast.Try) and node.body else node.body
            block[:] = block or [ast.Pass(lineno=node.lineno)]
    lines = [line for line in ast.unparse(tree).split("\n") if line]
    pairs = zip(_statements(ast.parse("\n".join(lines))), _statements(tree), strict=True)
    wanted = {new.lineno: old.lineno for new, old in pairs}
    spaced: list[str] = []
    for number, line in enumerate(lines, 1):
        spaced += [""] * (wanted.get(number, 0) - len(spaced) - 1) + [line]
    return "\n".join([*spaced, ""]).encode()


def _statements(node: ast.AST) -> Iterator[Any]:
    for block in _BLOCKS:
        for statement in getattr(node, block, ()):
            yield statement
            yield from _statements(statement)


def _truth(node: ast.expr) -> bool | None:
    return bool(node.value) if isinstance(node, ast.Constant) else None


class _Simplifier(ast.NodeTransformer):
    def __init__(self, package: str, facts: Facts) -> None:
        self._package = package.split(".")
        self._facts = facts
        self._owners: tuple[str, ...] = _NODE  # what the node goes by here

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        for block in _BLOCKS:
            if isinstance(statements := getattr(node, block, None), list):
                exits = [at for at, statement in enumerate(statements) if isinstance(statement, _EXITS)]
                del statements[min(exits, default=len(statements)) + 1 :]
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        outer, self._owners = self._owners, (*_NODE, "self") if node.name == "Node" else _NODE
        self.generic_visit(node)
        self._owners = outer
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        node.decorator_list = [one for one in node.decorator_list if ast.unparse(one) != "remembered"]
        was_generator = _yields(node)
        self.generic_visit(node)
        if was_generator and not _yields(node):
            node.body.append(ast.Expr(ast.YieldFrom(ast.Tuple([], ast.Load())), lineno=node.lineno))
        return node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        self.generic_visit(node)
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        match node.targets:
            case [ast.Name("__slots__" | "TYPE_CHECKING")]:
                return None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and self.visit_Assign(ast.Assign([node.target], node.value, lineno=node.lineno))

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        node.module, node.level = imported_from(node, self._package), 0
        return None if node.module == _MEMO else node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(False) if node.id == "TYPE_CHECKING" else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        match node:
            case ast.Attribute(ast.Name(owner) | ast.Attribute(attr=owner), name, ast.Load()):
                if owner in self._owners and name in self._facts:
                    return ast.Constant(self._facts[name])
        return self.generic_visit(node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        truth = _truth(node.operand)
        return ast.Constant(not truth) if isinstance(node.op, ast.Not) and truth is not None else node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        decisive, values = isinstance(node.op, ast.Or), []
        for value in node.values:
            if _truth(value) in (None, decisive) or value is node.values[-1]:
                values.append(value)
            if _truth(value) is decisive:
                break
        return ast.BoolOp(node.op, values) if values[1:] else values[0]

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        truth = _truth(node.test)
        return node if truth is None else node.body if truth else node.orelse

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        self.generic_visit(node)
        truth = _truth(node.test)
        if truth is not None:
            return node.body if truth else node.orelse
        if isinstance(node.test, ast.BoolOp):  # its first parts are still evaluated, and its last may decide
            last = _truth(node.test.values[-1])
            if last is isinstance(node.test.op, ast.Or):
                (node.orelse if last else node.body).clear()
        return node


def _yields(function: ast.FunctionDef) -> bool:
    waiting: list[ast.AST] = [*function.body]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, ast.FunctionDef | ast.Lambda):
            waiting += ast.iter_child_nodes(node)
    return False

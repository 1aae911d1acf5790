"""Removes from motefield's own modules what only a type checker needs, since a mote keeps code in its heap.

Every line stays at its number, so tracebacks still point at the source. Users' modules are left as written.
"""

import ast
import re

_FOR_TYPES = re.compile(r"TYPE_CHECKING = False|from \S*compat import (const|Protocol)")
_PRIVATE_CONSTANT = re.compile(r"_[A-Z][A-Z0-9_]*")


def slimmed(text: bytes) -> bytes:
    tree, lines = ast.parse(text), text.split(b"\n")

    def replace(node: ast.stmt, code: str = "") -> None:
        first, last = node.lineno - 1, node.end_lineno or node.lineno
        lines[first:last] = [(" " * node.col_offset + code).encode()] + [b""] * (last - first - 1)

    folded: set[str] = set()
    for node in tree.body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            replace(node, "; ".join(map(ast.unparse, node.orelse)))
        elif _FOR_TYPES.fullmatch(ast.unparse(node)):  # MicroPython's compiler knows `const` by its name
            replace(node)
        elif isinstance(node, ast.Assign) and _PRIVATE_CONSTANT.fullmatch(
            name := ast.unparse(node.targets[0])
        ):
            if _is_integer(node.value, folded):
                replace(node, f"{name} = const({ast.unparse(node.value)})")
                folded.add(name)
        elif isinstance(node, ast.ClassDef) and "Protocol" in map(ast.unparse, node.bases):
            replace(node, f"{node.name} = object")
        elif isinstance(node, ast.ClassDef):
            for method in node.body:
                if isinstance(method, ast.FunctionDef) and _is_abstract(method):
                    replace(method, "pass")
    return b"\n".join(lines)


def _is_abstract(method: ast.FunctionDef) -> bool:
    body = [ast.unparse(statement) for statement in method.body[ast.get_docstring(method) is not None :]]
    return not method.decorator_list and body == ["raise NotImplementedError"]


def _is_integer(node: ast.expr, folded: set[str]) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(
        node.op, ast.Add | ast.Sub | ast.Mult | ast.BitOr | ast.LShift
    ):
        return _is_integer(node.left, folded) and _is_integer(node.right, folded)
    if isinstance(node, ast.Name):
        return node.id in folded
    return isinstance(node, ast.Constant) and type(node.value) is int

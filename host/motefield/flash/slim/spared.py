"""Which of our names must stay as they are, because a user's module may depend on them."""

import ast
import re
from functools import cache

_EVERYTHING = "*"


@cache
def mentions(text: bytes) -> frozenset[str]:
    """Each name by which a module might reach a constant, a private member or a parameter of another."""
    names: set[str] = set()
    nodes = list(ast.walk(ast.parse(text)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        match node:
            case ast.ClassDef(bases=[_, _, *_]):  # two bases would give their members the same numbers
                names.add(_EVERYTHING)
            case ast.Constant(str(words)) if node not in docstrings:
                names.update(re.findall(r"\w+", words))
            case ast.alias("*"):  # what it brings in is mentioned where it is used
                pass
            case ast.Name(name) if name[0].islower():
                pass
            case (
                ast.Name(name)
                | ast.Attribute(_, name)
                | ast.keyword(str(name))
                | ast.alias(name)
                | ast.FunctionDef(name)
                | ast.AsyncFunctionDef(name)
            ):
                names.add(name)
    if any(re.fullmatch(r"_\d+", name) for name in names):
        names.add(_EVERYTHING)
    return frozenset(names)


def spared_in(text: bytes, mentioned: frozenset[str]) -> set[str]:
    words = set(re.findall(r"\w+", text.decode())) if mentioned else set()
    return words if _EVERYTHING in mentioned else words & mentioned

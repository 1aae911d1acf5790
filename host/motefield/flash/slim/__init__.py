"""Rewrites motefield's own modules to take less of a mote's heap, where code and every distinct name live.

Each statement stays on its line, so tracebacks still point at the source. Users' modules are left as
written, and so is every name of ours that they mention.
"""

import ast
from collections.abc import Container, Iterator

from .constants import write_out_constants
from .names import shorten_names
from .sources import Sources, running_part


def slimmed(sources: Sources, module: str, spared: Container[str]) -> str:
    tree = running_part(sources.texts[module])
    write_out_constants(tree, sources, module, spared)
    shorten_names(tree, sources, module, spared)
    return _on_their_lines(tree)


def _on_their_lines(tree: ast.Module) -> str:
    text = ast.unparse(tree)
    pairs = zip(_statements(ast.parse(text)), _statements(tree), strict=True)
    wanted = {printed.lineno: original.lineno for printed, original in pairs}
    lines: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        if line:
            lines += [""] * (wanted.get(number, 0) - 1 - len(lines)) + [line]
    return "\n".join(lines) + "\n"


def _statements(tree: ast.Module) -> Iterator[ast.stmt]:
    return (node for node in ast.walk(tree) if isinstance(node, ast.stmt))

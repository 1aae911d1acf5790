"""Finds the modules that some others import, and compiles them for MicroPython."""

import ast
import hashlib
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..errors import InputError
from ..resources import CACHE, CORE, FIRMWARE
from .slim import slimmed

_OURS = {"motecore": CORE.parent, "motefw": FIRMWARE}


@dataclass(frozen=True)
class Module:
    name: str
    source: Path
    path: str  # of its source; tracebacks on a board name a user's module so
    code: bytes
    imports: tuple[str, ...]  # not all are modules: `from a import b` gives both a and a.b

    @property
    def is_users(self) -> bool:
        return not _is_ours(self.name)


def needed(roots: Iterable[str], folders: Sequence[Path]) -> dict[str, Module]:
    """`roots` and all that they import, by name, from motefield and from the project's `folders`.

    Any other import is left to the board, where it is built in or was installed by the user.
    """
    roots = list(roots)
    modules: dict[str, Module] = {}
    waiting = roots.copy()
    seen = set()
    while waiting:
        name = waiting.pop()
        if name and name not in seen:
            seen.add(name)
            waiting.append(name.rpartition(".")[0])
            if module := _load(name, folders):
                modules[name] = module
                waiting += [found for found in module.imports if module.is_users or _is_ours(found)]
    for name in roots:
        if name not in modules:
            file = name.replace(".", "/") + ".py"
            raise InputError(f"there is no module {name}. Put {file} beside the scenario file.")
    return dict(sorted(modules.items()))


def _is_ours(name: str) -> bool:
    return name.partition(".")[0] in _OURS


def _load(name: str, folders: Sequence[Path]) -> Module | None:
    stem = name.replace(".", "/")
    for base in [_OURS[name.partition(".")[0]]] if _is_ours(name) else folders:
        for path in (f"{stem}/__init__.py", f"{stem}.py"):
            # Where case does not matter, `from . import Node` would otherwise find node.py again.
            if (base / path).is_file() and (base / path).name in os.listdir((base / path).parent):
                code, imports = _translate(base / path, path, (base / path).read_bytes())
                return Module(name, base / path, path, code, imports)
    return None


@cache
def _translate(source: Path, path: str, text: bytes) -> tuple[bytes, tuple[str, ...]]:
    """A source's bytecode and imports, kept on disk under a hash of all that they depend on."""
    entry = CACHE / "mpy" / hashlib.sha256(_tools() + path.encode() + b"\0" + text).hexdigest()[:32]
    if not entry.exists():
        imports = list(_imports(source, path, text))
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
            code = _compile(source, path, text, Path(scratch))
            Path(scratch, "entry").write_bytes(json.dumps(imports).encode() + b"\n" + code)
            Path(scratch, "entry").replace(entry)
    listing, _, code = entry.read_bytes().partition(b"\n")
    return code, tuple(json.loads(listing))


@cache
def _tools() -> bytes:
    import mpy_cross

    compiler = os.stat(mpy_cross.mpy_cross)
    sources = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("modules.py", "slim.py"))
    return hashlib.sha256(b"%d %d %s" % (compiler.st_size, compiler.st_mtime_ns, sources)).digest()


def _compile(source: Path, path: str, text: bytes, scratch: Path) -> bytes:
    import mpy_cross

    if _is_ours(path.partition("/")[0]):  # in tracebacks it goes by a name that the board holds already
        text, path = slimmed(text), path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    (scratch / "in.py").write_bytes(text.removeprefix(b"\xef\xbb\xbf"))
    process = mpy_cross.run("-s", path, "-o", "out.mpy", "in.py", cwd=scratch, stderr=subprocess.PIPE)
    complaint = process.communicate()[1].decode(errors="replace").strip()
    if process.returncode:
        line = "".join(re.findall(r", line \d+", complaint)[-1:])
        raise InputError(
            f"{source}{line}: MicroPython cannot compile this ({complaint.splitlines()[-1]}). Write it "
            "without match, [*a], {**d}, positional-only arguments, a parenthesised with or native code."
        )
    return (scratch / "out.mpy").read_bytes()


def _imports(source: Path, path: str, text: bytes) -> Iterator[str]:
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        raise InputError(f"{source}, line {error.lineno or 1}: {error.msg}. Correct that line.") from None
    package = path.split("/")[:-1]
    for node, _ in executed(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = package[: len(package) + 1 - node.level] if node.level else []
            module = ".".join([*parts, node.module] if node.module else parts)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def executed(node: ast.AST, tried: bool = False) -> Iterator[tuple[ast.AST, bool]]:
    """Each node that MicroPython may run, and whether a `try` statement holds it."""
    yield node, tried
    for_types = isinstance(node, ast.If) and ast.unparse(node.test).split(".")[-1] == "TYPE_CHECKING"
    for field, value in ast.iter_fields(node):
        if field not in ("annotation", "returns") and not (for_types and field == "body"):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from executed(child, tried or isinstance(node, ast.Try))

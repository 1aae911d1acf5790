"""Finds the modules that some others import, as a board needs them."""

import ast
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from ..errors import InputError
from ..resources import CORE, FIRMWARE
from . import layout
from .bytecode import cached, compile_users
from .linking import OURS, Linked, Source, link, uses_of, whole
from .linking.outline import Uses
from .linking.syntax import Facts, imported_from

_HOMES = dict(zip(OURS, (CORE.parent, FIRMWARE), strict=True))
# Not installed, but run from RAM on top of what is.
VISITORS = ("motefw.ram_session", "motecore.trace")
_SESSIONS = ("motefw.ram_session.recorder", "motefw.ram_session.guest")


@dataclass(frozen=True)
class Module:
    name: str
    source: Path
    path: str  # of its source; tracebacks on a board name a user's module so
    code: bytes
    imports: tuple[str, ...] = ()  # of one of ours, at the start

    @property
    def is_users(self) -> bool:
        return not _is_ours(self.name)

    @property
    def file(self) -> str:
        """Its path on a board."""
        return self.path.removesuffix(".py") + ".mpy"


def needed(roots: Iterable[str], folders: Sequence[Path]) -> dict[str, Module]:
    """`roots` and all that they import, by name, from motefield and from the project's `folders`. Each whole.

    Any other import is left to the board, where it is built in or was installed by the user.
    """
    return {
        name: Module(name, source, path, *_whole(name, source, path))
        for name, (source, path) in sorted(_imported(list(roots), folders).items())
    }


def linked(roots: Iterable[str], folders: Sequence[Path], names: set[str], facts: Facts) -> dict[str, Module]:
    """The same, with only what the boot loader, a RAM session or the user's code can reach of ours.

    `names` are those that the config holds: the firmware looks them up.
    """
    roots = list(roots)
    places = _imported(roots, folders)
    ours = tuple(_source(name, *place) for name, place in places.items() if _is_ours(name))
    users = tuple(source.read_bytes() for name, (source, _) in sorted(places.items()) if not _is_ours(name))
    code = _link(ours, tuple(roots), frozenset(names), users, tuple(facts.items()))
    return {
        name: Module(name, source, path, *code.get(name) or _whole(name, source, path))
        for name, (source, path) in sorted(places.items())
        if name in code or not _is_ours(name)
    }


@lru_cache(maxsize=16)
def _link(
    ours: tuple[Source, ...],
    roots: tuple[str, ...],
    names: frozenset[str],
    users: tuple[bytes, ...],
    facts: tuple[tuple[str, bool | None], ...],
) -> dict[str, Linked]:
    """Once for all the nodes of a field that are alike."""
    return link(ours, roots, _callers() | Uses(attributes=set(names)), users, dict(facts))


def load_order(modules: Mapping[str, Module], roots: Iterable[str]) -> bytes:
    """For motefw/preload.py: those of ours that `roots` load, each after its package and its imports."""
    seen = set()

    def lines(name: str) -> Iterator[str]:
        if name in modules and _is_ours(name) and name not in seen:
            seen.add(name)
            is_package = modules[name].path.endswith("/__init__.py")
            for other in (name.rpartition(".")[0], *(() if is_package else modules[name].imports)):
                yield from lines(other)
            yield name + "." * is_package + "\n"

    return "".join(line for root in roots for line in lines(root)).encode()


def loader() -> bytes:
    return whole(_loader_source()).code


def _loader_source() -> Source:
    return Source(f"{layout.ROOT}.loader", layout.ROOT, (FIRMWARE / "loader.py").read_bytes())


def own_sources(roots: Iterable[str], folders: Sequence[Path]) -> dict[str, Path]:
    """Of the user's modules among `roots` and all that they import."""
    found = _imported([root for root in roots if not _is_ours(root)], folders)
    return {name: source for name, (source, _) in sorted(found.items()) if not _is_ours(name)}


@cache
def _callers() -> Uses:
    places = _imported(list(_SESSIONS), ())
    visitors = [_source(name, *place) for name, place in places.items() if name.startswith(VISITORS)]
    return uses_of(_loader_source(), *visitors)


def _source(name: str, source: Path, path: str) -> Source:
    return Source(name, path.rpartition("/")[0].replace("/", "."), source.read_bytes())


def _whole(name: str, source: Path, path: str) -> Linked:
    if _is_ours(name):
        return whole(_source(name, source, path))
    return Linked(compile_users(source, path, source.read_bytes()), ())


def _imported(roots: list[str], folders: Sequence[Path]) -> dict[str, tuple[Path, str]]:
    found = {}
    waiting = roots.copy()
    seen = set()
    while waiting:
        name = waiting.pop()
        if name and name not in seen:
            seen.add(name)
            waiting.append(name.rpartition(".")[0])
            if place := _find(name, folders):
                found[name] = source, path = place
                imports = _imports(source, path, source.read_bytes())
                waiting += [other for other in imports if not _is_ours(name) or _is_ours(other)]
    for name in roots:
        if name not in found:
            file = name.replace(".", "/") + ".py"
            raise InputError(f"there is no module {name}. Put {file} beside the scenario file.")
    return found


def _is_ours(name: str) -> bool:
    return name.partition(".")[0] in OURS


def _find(name: str, folders: Sequence[Path]) -> tuple[Path, str] | None:
    return _find_ours(name) if _is_ours(name) else _find_in(folders, name)


@cache
def _find_ours(name: str) -> tuple[Path, str] | None:
    return _find_in([_HOMES[name.partition(".")[0]]], name)


def _find_in(folders: Sequence[Path], name: str) -> tuple[Path, str] | None:
    stem = name.replace(".", "/")
    for base in folders:
        for path in (f"{stem}/__init__.py", f"{stem}.py"):
            # Where case does not matter, `from . import Node` would otherwise find node.py again.
            if (base / path).is_file() and (base / path).name in os.listdir((base / path).parent):
                return base / path, path
    return None


@cache
def _imports(source: Path, path: str, text: bytes) -> list[str]:
    """Not all are modules: `from a import b` gives both a and a.b."""
    listing = cached(
        (b"imports", path.encode(), text), lambda: json.dumps([*_read(source, path, text)]).encode()
    )
    return list(json.loads(listing))


def _read(source: Path, path: str, text: bytes) -> Iterator[str]:
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        raise InputError(f"{source}, line {error.lineno or 1}: {error.msg}. Correct that line.") from None
    package = path.split("/")[:-1]
    for node, _ in executed(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = imported_from(node, package)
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

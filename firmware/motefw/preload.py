"""Loads the modules that every start needs, in the order that the host has listed, and then goes away.

A plain import keeps each file's path in the heap for good, and looks for the file up to four times. Here
each module is imported from the same path of a stand-in file system, and is then given its own name.

Firmware that has passed its trial is read from one file, since littlefs is slow to open many. That holds
a line of each module's name, its length u16 and its bytecode; then an empty line and the firmware's hash.
"""

import gc
import io
import os
import sys

import vfs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_ORDER = "/load-order"  # a module on each line. A package's name ends with a dot
_CACHE = "/modules.cache"
_MOUNT = "/motefield-modules"
_ALIAS, _ALIAS_PATH = "_", "/_.mpy"
_TIGHT_BYTES = 4096  # of garbage
_FILE, _ENOENT = 0x8000, 2
_BUFFER_SIZE = 11  # what an import asks of a stream


class Stream(io.IOBase):
    """A file that the import cannot close, so that the next module may follow in it."""

    def __init__(self, file: "Any") -> None:
        self.readinto = file.readinto

    def ioctl(self, request: int, argument: int) -> int:
        return 255 if request == _BUFFER_SIZE else 0


class Disk:
    """A file system of one module at a time."""

    def __init__(self, slot: str) -> None:
        self._slot = slot

    def load(self, line: bytes, file: "Any") -> None:
        self._spelling, self._is_package, self._file = line.rstrip(b".\n"), line.endswith(b".\n"), file
        name = self._spelling.decode()
        if name not in sys.modules:  # as it is if its package has imported it
            hasattr(sys, name)  # which makes the one copy of the name that all will share
            __import__(_ALIAS)

    def mount(self, *options: object) -> None:
        pass

    umount = mount

    def stat(self, path: str) -> "tuple[int, ...]":
        if path != _ALIAS_PATH:
            raise OSError(_ENOENT)
        return _FILE, 0, 0, 0, 0, 0, 0, 0, 0, 0

    def open(self, path: str, mode: str) -> "Any":
        """The module exists by now, but none of its code has run."""
        module: "Any" = sys.modules.pop(_ALIAS)
        module.__name__ = name = self._spelling.decode()
        sys.modules[name] = module
        package, _, last = name.rpartition(".")
        setattr(sys.modules.get(package, self), last, module)
        if self._is_package:
            module.__path__ = self._slot + "/" + name.replace(".", "/")
        return self._file


def run(slot: str, config: "dict[str, Any]", proven: bool) -> None:
    disk, firmware = Disk(slot), config["firmware"].encode()
    modules = config.get("in_place") and _in_place(slot, firmware, proven)
    modules = modules or (_cached(slot) if _has_cache(slot, firmware, proven) else _filed(slot))
    vfs.mount(disk, _MOUNT)
    path = sys.path.copy()
    sys.path[:] = [_MOUNT]  # so littlefs is not searched for a built-in module
    try:
        for line, file in modules:
            disk.load(line, file)
    finally:
        sys.path[:] = path
        vfs.umount(_MOUNT)
        if sys.modules.pop("motefw.in_place", None):
            delattr(sys.modules["motefw"], "in_place")


def _in_place(slot: str, firmware: bytes, proven: bool) -> "Iterator[tuple[bytes, Any]] | None":
    rom: "Any" = __import__("motefw.in_place", None, None, ["_"])  # only some builds have it

    if not rom.holds(lambda: _filed(slot), firmware, proven):
        gc.threshold(_TIGHT_BYTES)  # the stack was chosen for the room that it would have left
        return None
    with open(slot + _ORDER, "rb") as order:
        modules: "Iterator[tuple[bytes, Any]]" = rom.modules(order.readlines())
    return modules


def _filed(slot: str) -> "Iterator[tuple[bytes, Any]]":
    with open(slot + _ORDER, "rb") as order:
        for line in order:
            stem = line.replace(b".\n", b".__init__").rstrip().replace(b".", b"/")
            with open(slot + "/" + stem.decode() + ".mpy", "rb") as file:
                yield line, file


def _cached(slot: str) -> "Iterator[tuple[bytes, Any]]":
    with open(slot + _CACHE, "rb") as file:
        while (line := file.readline()) != b"\n":
            end = int.from_bytes(file.read(2), "big") + file.tell()
            yield line, Stream(file)
            file.seek(end)


def _has_cache(slot: str, firmware: bytes, proven: bool) -> bool:
    """Makes it if need be. Firmware that is on trial or has just failed runs from its own files."""
    try:
        if not proven:
            os.remove(slot + _CACHE)  # which may be what is damaged
        elif not _ends_with(slot + _CACHE, firmware):
            _make(slot, firmware)
    except OSError:  # such as a full disk
        return False
    return proven


def _ends_with(path: str, firmware: bytes) -> bool:
    try:
        with open(path, "rb") as file:
            file.seek(-len(firmware), 2)
            return bool(file.read() == firmware)
    except OSError:
        return False


def _make(slot: str, firmware: bytes) -> None:
    try:
        os.remove(slot[:-1] + "ab"[slot[-1] == "a"] + _CACHE)  # a Pico has no room for the other slot's too
    except OSError:
        pass
    with open(slot + _CACHE, "wb") as cache:  # littlefs shows none of it until it is closed
        for line, file in _filed(slot):
            code = file.read()
            cache.write(line + len(code).to_bytes(2, "big"))
            cache.write(code)
        cache.write(b"\n" + firmware)

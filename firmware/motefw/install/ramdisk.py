"""A file system in RAM, for code that must leave nothing on a board. The host sends this first."""

import binascii
import gc
import io
import os
import sys
import time

import deflate
import machine
import vfs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FILE, _FOLDER, _ENOENT = 0x8000, 0x4000, 2


class Writer:
    def __init__(self, data: bytearray) -> None:
        self._data = data

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    close = flush = __exit__

    def write(self, data: "Any") -> int:
        self._data.extend(data)
        return len(data)


class Disk:
    """What it lacks is read from the folder `beneath`, if there is one. A module can be opened only once."""

    def __init__(self, beneath: "str | None") -> None:
        self._beneath = beneath
        self._entries: "dict[str, Any]" = {"": None}  # a folder has None

    def mount(self, *options: object) -> None:
        pass

    chdir = mount

    def put(self, path: str, packed: bytes) -> None:
        gc.collect()  # else the files lie scattered among garbage, and leave no gap for a large one
        parts = path.split("/")
        for count in range(1, len(parts)):
            self.mkdir("/".join(parts[:count]))
        self._entries[path] = deflate.DeflateIO(io.BytesIO(binascii.a2b_base64(packed))).read()

    def stat(self, path: str) -> "Any":
        if self._beneath and path.strip("/") not in self._entries:
            return os.stat(self._beneath + path)
        data = self._entries[self._known(path)]
        return _FOLDER if data is None else _FILE, 0, 0, 0, 0, 0, len(data or b""), 0, 0, 0

    def open(self, path: str, mode: str) -> "Any":
        name = path.strip("/")
        if "w" in mode or ("a" in mode and name not in self._entries):
            self._entries[name] = bytearray()
        if "w" in mode or "a" in mode:
            return Writer(self._entries[name])
        if self._beneath and name not in self._entries:
            return open(self._beneath + path, mode)
        data = self._entries[self._known(path)]
        if name.endswith(".mpy"):
            self.remove(name)
        return io.BytesIO(data) if "b" in mode else io.StringIO(str(data, "utf-8"))

    def ilistdir(self, path: str) -> "Any":
        folder = self._known(path)
        inside = [name for name in self._entries if name and name.rpartition("/")[0] == folder]
        return iter([(name.rpartition("/")[2], self.stat(name)[0], 0) for name in inside])

    def mkdir(self, path: str) -> None:
        self._entries[path.strip("/")] = None

    def rename(self, old: str, new: str) -> None:
        self._entries[new.strip("/")] = self._entries.pop(self._known(old))

    def remove(self, path: str) -> None:
        del self._entries[self._known(path)]

    def _known(self, path: str) -> str:
        if path.strip("/") not in self._entries:
            raise OSError(_ENOENT)
        return path.strip("/")


def run_session(disk: "Any", module: str, folder: str) -> None:
    """Call `run(folder)` of a module on the disk. However that ends, the board goes back to its own code."""
    try:
        vfs.mount(disk, "/ram")
        sys.path.insert(0, "/ram")
        gc.threshold(8192)  # as the boot loader does, while code loads
        __import__(module, None, None, ["run"]).run(folder)
    except Exception as error:
        sys.modules.clear()
        gc.collect()
        sys.print_exception(error)
    finally:
        try:
            print("\nmotefield: the RAM session is over")
            time.sleep_ms(100)
        finally:
            machine.reset()

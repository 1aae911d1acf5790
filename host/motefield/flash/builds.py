"""The firmware that a project has put on its motes, kept so that `update` can send only what has changed."""

import copy
import json
from pathlib import Path
from typing import Any, NamedTuple, Self

from . import layout
from .build import Firmware, digest

FOLDER = ".builds"
KEYED_SLOTS = ("security", "keys")
_NAMED = 8  # digits of a hash, as a health report gives it


class Build(NamedTuple):
    """Firmware without its keys and its hash."""

    config: dict[str, Any]
    files: dict[str, bytes]

    @classmethod
    def of(cls, firmware: Firmware) -> Self:
        config = json.loads(firmware.files[layout.CONFIG])
        del config["firmware"]
        for slot in KEYED_SLOTS:
            config["node"].get(slot, {}).pop("key", None)
        files = copy.copy(firmware.files)
        del files[layout.CONFIG]
        return cls(config, files)


class Builds:
    """It is only a cache. A mote whose firmware it lacks is sent the whole of the new one."""

    def __init__(self, project: Path) -> None:
        self._folder = project / FOLDER
        self._read: dict[str, bytes] = {}  # most files are the same for every mote

    def keep(self, firmware: Firmware) -> None:
        self._folder.mkdir(exist_ok=True)
        (self._folder / ".gitignore").write_text("*\n")
        build = Build.of(firmware)
        for data in build.files.values():
            if self._file(digest(data)) is None:
                (self._folder / digest(data)).write_bytes(data)
        listing = json.dumps([build.config, {path: digest(data) for path, data in build.files.items()}])
        (self._folder / digest(listing.encode())).write_text(listing)
        self._index(firmware.node, firmware.hash).write_text(digest(listing.encode()))

    def find(self, node: int, firmware: str) -> Build | None:
        index = self._index(node, firmware)
        name = index.read_text(errors="replace") if index.is_file() else ""
        listing = self._file(name) if name.isalnum() else None
        if listing is None:
            return None
        config, digests = json.loads(listing)
        files = {path: data for path, name in digests.items() if (data := self._file(name)) is not None}
        return Build(config, files) if len(files) == len(digests) else None

    def _index(self, node: int, firmware: str) -> Path:
        return self._folder / f"{node}-{firmware[:_NAMED]}"

    def _file(self, name: str) -> bytes | None:
        if name not in self._read:
            path = self._folder / name
            if path.is_file() and digest(data := path.read_bytes()) == name:
                self._read[name] = data
        return self._read.get(name)

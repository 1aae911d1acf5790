"""Says what a board is and what it holds. Changes nothing, and runs on old interpreters too."""

import binascii
import json
import os
import sys

import machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _read(path: str, size: int = -1) -> "bytes | None":
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError:
        return None


def _json(path: str) -> "Any":
    try:
        return json.loads(_read("motefield/" + path) or b"")
    except ValueError:
        return None


def _on_fat() -> bool:
    try:
        import vfs

        mounts: Any = vfs.mount()  # type: ignore[call-overload]
    except (ImportError, TypeError):
        return False
    return any("Fat" in repr(system) for system, path in mounts if path == os.getcwd())


def survey(mark: bytes) -> None:
    start = _read("main.py", len(mark))
    record = _json("boot.json")
    config = record and _json(record["slot"] + "/config.json")
    room = os.statvfs(os.getcwd())
    found = {
        "chip_id": binascii.hexlify(machine.unique_id()).decode(),
        "machine": os.uname().machine,
        "version": sys.implementation.version[:3],
        "fat": _on_fat(),
        "free_bytes": room[0] * room[3],
        "main": "absent" if start is None else "ours" if start == mark else "foreign",
        "record": record,
        "node": config and config["node"]["id"],
        "board": config and config["board"]["name"],
        "firmware": config and config["firmware"],
        "has_booted": _read("motefield/state/boot") is not None,
    }
    print(json.dumps(found))

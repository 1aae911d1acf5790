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
            return bytes(file.read(size))
    except OSError:
        return None


def _json(path: str) -> "Any":
    try:
        return json.loads(_read("motefield/" + path) or b"")
    except ValueError:
        return None


def _blocks_under(folder: str) -> int:
    try:
        entries: Any = os.ilistdir(folder)
        return 2 + sum(
            _blocks_under(folder + "/" + entry[0]) if entry[1] == 0x4000 else entry[3] // 4096 + 1
            for entry in entries
        )
    except OSError:
        return 0


def _holds_records(journal: str) -> bool:
    """Has it any beyond its cursor? motefw/journal.py has the format."""
    folder = "motefield/state/" + journal + ".d/"
    try:
        last = max(name for name in os.listdir(folder) if name.endswith(".1"))
    except (OSError, ValueError):
        return False
    cursor = _read(folder + "cursor1") or b""
    first = int.from_bytes(cursor[:4], "big") if len(cursor) == 8 and cursor[0] | cursor[4] < 128 else 0
    released = first - int(last[:8], 16)
    with open(folder + last, "rb") as file:
        while released > 0 and (head := file.read(4)):
            file.read(int.from_bytes(head[:2], "big"))
            released -= 1
        return released < 0 or bool(file.read(1))


def _segments(journal: str) -> "list[tuple[str, int]]":
    """With the blocks of each. A small one lives in its folder's."""
    try:
        entries: Any = os.ilistdir("motefield/state/" + journal + ".d")
        return sorted((one[0], (one[3] + 3611) // 4060) for one in entries if one[0].endswith(".1"))
    except OSError:
        return []


def _on_fat() -> bool:
    try:
        import vfs

        mounts: Any = vfs.mount()
    except (ImportError, TypeError):
        return False
    return any("Fat" in repr(system) for system, path in mounts if path == os.getcwd())


def _hex(name: str) -> str:
    return binascii.hexlify(_read("motefield/state/" + name) or b"").decode()


def _slot(config: "Any") -> "dict[str, Any]":
    """What its readings mean, and the settings that orders can change."""
    node = config["node"]
    tables = node.get("aggregation", {}) | node.get("alarms", {})
    slot = {name: tables.get(name) for name in ("tolerance", "alarm_low", "alarm_high")}
    slot["code_bytes"] = node.get("aggregation", {}).get("code_bytes", 1)
    slot["interval_us"] = node.get("app", {}).get("interval_us")
    slot["sensors"], slot["steps_micro"] = node.get("sensors", []), config.get("steps_micro", [])
    return slot


def survey(mark: bytes) -> None:
    start = _read("main.py", len(mark))
    record = _json("boot.json")
    config = record and _json(record["slot"] + "/config.json")
    other = config and _json(("b" if record["slot"] == "a" else "a") + "/config.json")
    room = os.statvfs(os.getcwd())
    found = {
        "chip_id": binascii.hexlify(machine.unique_id()).decode(),
        "machine": os.uname().machine,
        "version": sys.implementation.version[:3],
        "fat": _on_fat(),
        "room_bytes": room[0] * room[3] + 4096 * _blocks_under("motefield"),
        "main": "absent" if start is None else "ours" if start == mark else "foreign",
        "record": record,
        "field": (config or record or {}).get("field"),
        "node": config and config["node"]["id"],
        "board": config and config["board"]["name"],
        "firmware": config and config["firmware"],
        "is_bridge": bool(config and "bridge" in config["node"]),
        "has_booted": _read("motefield/state/boot") is not None,
        "has_readings": any(_holds_records(journal) for journal in ("log", "queue", "emitted")),
        "slots": [_slot(one) for one in (config, other) if one and one.get("field") == config.get("field")],
        "layouts": _json("state/layouts") or [],
        "orders": _hex("orders"),
        "overruled": _hex("overruled"),
        "journals": {journal: _segments(journal) for journal in ("log", "queue", "emitted")},
    }
    text = json.dumps(found)
    print(sum(text.encode()), text)

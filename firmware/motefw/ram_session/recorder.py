"""`motefield record`: the installed firmware, telling the host each input and output of its node."""

import hashlib
import json
import os

from motecore.trace import encode, traced

from .. import mote
from .base import SessionMote, load_config, run_as, say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = 0x4000
_PIECE = 512


def run(slot: str) -> None:
    _introduce(slot)
    firmware: Any = mote
    firmware.Node = lambda settings, port: traced(settings, port, say)
    run_as(SessionMote, load_config(slot))


def _introduce(slot: str) -> None:
    """Tell the node's settings and what its modules are. No key leaves the board."""
    config = load_config(slot)["node"]
    key = config.get("security", {}).pop("key", None)
    config.get("keys", {}).pop("key", None)
    check = key and _digest(b"motefield key check " + bytes.fromhex(key))
    text = json.dumps({"key_check": check, "modules": _modules(slot, ""), "config": config})
    for at in range(0, len(text), _PIECE):
        say(encode("about", [text[at : at + _PIECE]]))


def _modules(slot: str, folder: str) -> "dict[str, str]":
    found = {}
    entries: Any = os.ilistdir(slot + "/" + folder)
    for entry in entries:
        path = folder + entry[0]
        if entry[1] == _FOLDER and path != "motefw":
            found.update(_modules(slot, path + "/"))
        elif path.endswith(".mpy"):
            with open(slot + "/" + path, "rb") as file:
                code = file.read()
            # Ours end with the digest of their source, since their bytecode differs between builds.
            found[path[:-4] + ".py"] = code[-8:].hex() if path.startswith("motecore/") else _digest(code)
    return found


def _digest(data: bytes) -> str:
    return str(hashlib.sha256(data).digest()[:8].hex())

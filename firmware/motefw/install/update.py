"""Fills a slot from the serial port, checks it, and only then renames the files that switch to it.

The board asks for each message with ACK, so the host never sends while the flash is busy. A message is
its length in five digits, then zlib data in which Ctrl-C is escaped: a board can be interrupted at any point.
The first message is the plan. The rest hold the files that the board then asks for, end to end.
"""

import binascii
import hashlib
import io
import json
import os
import sys

import deflate
import machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_dog: "Any" = None
_inbox: "Any" = io.BytesIO()


def _feed() -> None:
    if _dog:
        _dog.feed()


def _message() -> "Any":
    port: Any = sys.stdin
    print(end="\x06")
    size = int(port.buffer.read(5))
    parts = []
    for at in range(0, size, 1024):
        parts.append(port.buffer.read(min(1024, size - at)))
        _feed()
    data = b"".join(parts).replace(b"\xdb\x01", b"\x03").replace(b"\xdb\x02", b"\xdb")
    return deflate.DeflateIO(io.BytesIO(data))


def _received(most: int) -> bytes:
    global _inbox
    data: bytes = _inbox.read(most)
    if not data:
        _inbox = None  # frees the last message before the next arrives
        _inbox = _message()
        data = _inbox.read(most)
    return data


def _digest(path: str) -> str:
    _feed()
    total = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            while data := file.read(1024):
                total.update(data)
    except OSError:
        return ""
    return binascii.hexlify(total.digest()[:8]).decode()


def _make_folders(path: str) -> None:
    for end, letter in enumerate(path):
        if letter == "/":
            try:
                os.stat(path[:end])
            except OSError:
                os.mkdir(path[:end])


def _write(path: str, size: int, read: "Any") -> None:
    _make_folders(path)
    with open(path, "wb") as file:
        while size:
            size -= file.write(read(min(size, 1024)))
            _feed()


def _copy(source: str, path: str) -> None:
    with open(source, "rb") as file:
        _write(path, os.stat(source)[6], file.read)


def _prune(folder: str, keep: "list[str]") -> None:
    for entry in list(os.ilistdir(folder)):
        path = folder + "/" + entry[0]
        if entry[1] == 0x4000:
            _prune(path, keep)
            if not os.listdir(path):
                os.rmdir(path)
        elif path not in keep:
            os.remove(path)
        _feed()


def update(watchdog: bool) -> None:
    """With `watchdog`, a board whose host goes away restarts by itself."""
    global _dog
    _dog = watchdog and machine.WDT(timeout=8000)
    plan = json.loads(_message().read())
    target, active = plan["target"], plan["active"]
    files = [(target + "/" + name, active + "/" + name, size, hash) for name, size, hash in plan["files"]]
    moves = [(path, "motefield/%d.new" % i) for i, (path, _, _) in enumerate(plan["moves"])]
    files += [(moves[i][1], path, size, hash) for i, (path, size, hash) in enumerate(plan["moves"])]

    if plan["record"]:
        _write("motefield/boot.new", len(plan["record"]), io.BytesIO(plan["record"].encode()).read)
        os.rename("motefield/boot.new", "motefield/boot.json")
    if plan["erase"]:  # before the new field has any file here
        _make_folders(plan["erase"] + "/")
        _prune(plan["erase"], [])
    _make_folders(target + "/")
    _prune(target, [file[0] for file in files])
    wanted = []
    for index, (path, old, _, hash) in enumerate(files):
        if _digest(path) != hash:
            if _digest(old) == hash:
                _copy(old, path)
            else:
                wanted.append(index)
    print(json.dumps(wanted))
    for index in wanted:
        _write(files[index][0], files[index][2], _received)
    for path, _, _, hash in files:
        if _digest(path) != hash:
            raise ValueError(path + " does not match its hash")

    if plan["backup"]:
        number = 1
        while _digest("main.py.%d" % number) not in ("", _digest("main.py")):
            number += 1
        _copy("main.py", "main.py.%d" % number)
        print(end="main.py.%d" % number)
    for path, staged in moves:
        _make_folders(path)
        os.rename(staged, path)
    if plan["retire"]:
        _prune(active, [])

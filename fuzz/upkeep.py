"""What changes a field from afar: tickets, chunks and orders for outputs; packages; the owner's file."""

import io
import struct
import sys
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import motefield
from motecore.frame import kinds
from motecore.outputs import ORDER
from motecore.update import wire
from motefield.errors import InputError
from motefield.flash import package
from motefield.flash.tickets import offer, rekey_ticket, update_ticket
from motefield.gateway.database import Database
from motefield.gateway.switching import order_published
from motefield.protocols.outputs import code_of
from motefield.scenario.owner import OWNER_FILE, Owner, read_owner
from motefield.scenario.plan import Plan
from motefield.sink import Sink

from .port import FuzzedPort
from .target import Target, private

SETTINGS = {"field.nodes": 3, "update.enabled": True, "outputs.valve": {"pin": 2, "longest_s": 600}}
_OWN_KEY, _OLD, _NEW = bytes(range(16)), b"old hash", b"new hash"
_COMMAND, _FRAME, _UNSEALED = range(3)


class _Board(FuzzedPort):
    def __init__(self, plan, node, genuine):
        self._sink, self._genuine, self.package = Sink(plan), genuine, b""
        config = plan.config(plan.by_id[node])
        config["keys"]["key"] = _OWN_KEY.hex()
        super().__init__(**config)
        self.stored["firmware"] = _OLD
        self.reboot()

    def emit(self, data):
        self._sink.feed(self.now, self.node.id, bytes(data))

    def log(self, stamp_us, sensed, amendment):
        pass

    def read_log(self, number, count):
        self.answers.append((self.now, "on_log", 0, [], 0, 0))

    def write_package(self, at, data):
        assert at <= len(self.package), "a gap in the package"
        self.package = self.package[:at] + data

    def read_package(self, at, size):
        assert at + size <= len(self.package), "a read past the package's end"
        self.answers.append((self.now, "on_package", at, self.package[at : at + size]))

    def install(self, firmware, chunk_bytes):
        assert (firmware, self.package) == (_NEW, self._genuine), "an install of what the owner did not send"
        self.answers.append((self.now, "on_install_failed", b"this is no board"))


def tickets():
    """An input is a byte each for the node, the wait and the way in, and then a command or a frame."""
    plan = Plan(motefield.load("harbour", SETTINGS | {"power.sleep": False}))
    name, pages = package.paged(bytes(range(200)) * 2, 40)
    rekey = rekey_ticket(_OWN_KEY, 5, bytes(16))
    chunks = [(at // 40, pages[at : at + 40]) for at in range(0, len(pages), 40)]
    commands = [
        bytes((kinds.UPDATE,)) + update_ticket(_OWN_KEY, 6, name, _OLD, _NEW),
        bytes((kinds.REKEY,)) + rekey,
        offer(2, rekey),
        bytes((kinds.STEP, wire.KEEP, 0, 0, 0, 6)),
        bytes((kinds.STEP, wire.CARRY)) + name,
        bytes((kinds.STEP, wire.LOAD, 0, 0)) + chunks[0][1],
        bytes((kinds.SWITCH,)) + struct.pack(ORDER, code_of("valve"), 1, 2, 10**6, 60),
    ]
    frames = [wire.CHUNK.pack(2, int.from_bytes(name[4:6]), index) + chunk for index, chunk in chunks]
    frames += [wire.WANT.pack(2, to, 0, 255) + name for to in (0, 1, 0xFFFF)]
    ways = [commands, frames, [wire.KEY.pack(2, 1) + rekey, wire.KNOCK.pack(2) + bytes(17)]]
    seeds = [bytes((node, 6, way)) + data for node in (0, 1) for way in range(3) for data in ways[way]]

    def start():
        boards = [_Board(plan, node, pages) for node in (0, 1)]

        def feed(data):
            node, wait, way = data[:3].ljust(3, b"\0")
            port, body = boards[node % 2], data[3:]
            port.run(port.now + (10**9 >> wait % 32))
            node, before = port.node, dict(port.node.counters)
            if way % 3 == _COMMAND:
                node.on_command(port.now, body)
            elif way % 3 == _FRAME:  # as from one who has the field's key
                node.dispatch(port.now, body[: node.mtu()], None)
            else:
                node.on_frame(port.now, body, None)
            return all(node.counters.get(name) == before.get(name) for name in ("bad_frames", "bad_commands"))

        return feed

    return Target(seeds, start, 3 + 64)


def packages():
    """An input is two files, and a patch must turn one into the other. It is also tried as a patch."""
    files = {}

    class File(io.BytesIO):
        def __init__(self, path, mode):
            super().__init__(files[path] if mode == "rb" else b"")
            self._path = path

        def __exit__(self, *error):
            files[self._path] = self.getvalue()

    sys.modules["deflate"] = SimpleNamespace()
    try:
        unpack = private("motefw.install.unpack", open=File, make_folders=len)
    finally:
        del sys.modules["deflate"]

    def feed(data):
        files["old"], _, new = data.partition(b"|")
        unpack._patch(io.BytesIO(package.delta(files["old"], new)), "old", "new")
        assert files["new"] == new
        with suppress(ValueError, OverflowError):
            unpack._patch(io.BytesIO(new), "old", "new")
        return new

    text = b"the quick brown fox jumps over the lazy dog"
    return Target([text + b"|" + text[:20] + b"!" + text[15:], b"|" + text], lambda: feed, 400)


def owner():
    scratch = tempfile.TemporaryDirectory()

    def feed(data):
        Path(scratch.name, OWNER_FILE).write_bytes(data)
        with suppress(InputError):
            return read_owner(Path(scratch.name)).key_of("field", 1)

    return Target([Owner(bytes(32), 7, [3, 3]).text()], lambda: feed, 200)


def mqtt_orders():
    """An input is the node that a topic names, a slash, and the payload."""
    valve = {"pin": 2, "longest_s": 600, "mqtt": True}
    plan = Plan(motefield.load("harbour", SETTINGS | {"outputs.valve": valve}))
    scratch = tempfile.TemporaryDirectory()

    def start():
        database = Database(Path(scratch.name, "field.db"), "rwc")
        database.execute("PRAGMA synchronous = OFF")
        weakref.finalize(database, database.connection.close)

        def feed(data):
            node, _, payload = data.partition(b"/")
            order_published(database, plan, node.decode(errors="replace"), "valve", payload)
            taken = database.execute("DELETE FROM switch_orders RETURNING node, for_s").fetchall()
            assert all(node in plan.by_id and 0 <= for_s <= 600 for node, for_s in taken)
            return taken

        return feed

    return Target([b"1/ON", b"2/off", b'1/{"on": true, "for_s": 60.5}'], start, 220)

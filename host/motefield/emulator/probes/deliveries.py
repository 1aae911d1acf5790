"""deliveries.csv: one row a reading, with its fate."""

import weakref
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from motecore.frame.packet import Packet
from motecore.node import Node
from motecore.port import Port

from ...files.spreadsheet import inert
from ..ledger import Key
from ..probe import Probe

if TYPE_CHECKING:
    from ..emulation import Emulation

_NEWEST = 1024  # packets that are followed though nobody holds them, since they may be in flight


class Deliveries(Probe):
    """A packet's hops are those of the copy that arrived first."""

    def __init__(self, emulation: "Emulation", folder: Path) -> None:
        self._emulation = emulation
        file = (folder / "deliveries.csv").open("w", encoding="utf-8", newline="")
        self._close, self._write = weakref.finalize(self, file.close), file.write
        self._write("time,node,fate,delay_s,hops\n")
        self._hops: dict[bytes, dict[int, int]] = {}  # by holder, for a packet's key and message: keys wrap
        self._forget_at = self._spare = 2 * _NEWEST + 4 * len(emulation.motes)
        self._arriving: int | str = ""  # the hops of the packet that a sink is delivering
        self._make_node, emulation.make_node = emulation.make_node, self._attach
        emulation.ledger.on_fate = self._row

    def write(self, folder: Path) -> None:
        for key in self._emulation.ledger.open:
            self._row(key, "queued", None)
        self._close()

    def _row(self, key: Key, fate: str, delay_ns: int | None) -> None:
        time = self._emulation.time_text(*key) or ""
        if delay_ns is None:
            self._write(f"{time},{key[0]},{_cell(fate)},,\n")
        else:
            self._write(f"{time},{key[0]},{fate},{delay_ns / 1e9:.6f},{self._arriving}\n")

    def _attach(self, config: dict[str, Any], port: Port) -> Node:
        node = self._make_node(config, port)
        holder, pass_on, deliver, followed = node.id, node.received, node.deliver, self._hops

        def received(now: int, packet: Packet, sender: int, listens: bool) -> None:
            name = packet.key + packet.message
            holders = followed.get(name) or self._follow(name)
            if holder not in holders:
                holders[holder] = holders.get(sender, 0) + 1
            pass_on(now, packet, sender, listens)

        def delivered(now: int, packet: Packet) -> None:
            holders = followed.get(packet.key + packet.message, {})
            self._arriving = holders.get(holder, 0 if packet.origin() == holder else "")
            deliver(now, packet)
            self._arriving = ""

        node.received = received  # type: ignore[method-assign]
        if node.is_sink and "above" not in config:
            node.deliver = delivered  # type: ignore[method-assign]
        return node

    def _follow(self, name: bytes) -> dict[int, int]:
        if len(self._hops) == self._forget_at:
            self._emulation.engine.call_at(0, self._forget)  # no node is asked what it holds in mid-event
        return self._hops.setdefault(name, {})

    def _forget(self) -> None:
        hops = self._hops
        held = {packet.key + packet.message for packet in self._emulation.held()}
        for name in list(hops)[:-_NEWEST]:
            if name not in held:
                del hops[name]
        self._forget_at = 2 * len(hops) + self._spare


@cache
def _cell(fate: str) -> str:
    """A user's layer may name a cause."""
    return fate if fate.isidentifier() else '"' + inert(fate).replace('"', '""') + '"'


def make(emulation: "Emulation") -> Probe | None:
    return Deliveries(emulation, emulation.folder) if emulation.folder else None

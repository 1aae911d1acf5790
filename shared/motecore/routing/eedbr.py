"""Energy-efficient DBR: the sender lists its shallower neighbours, fullest battery first.

0x46 hello   sender u16, depth u16, energy u8
0x47 data    sender u16, depth u16, energy u8, count u8, that many ids u16, packet
"""

from ..frame import BadFrame, header
from ..frame.packet import KEY_BYTES, LEAST_BYTES
from ..node import FULL
from .depth import depth_field, rise_dm
from .holding import Holding
from .neighbours import Neighbours

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..layer import Settings
    from ..node import Node

_HELLO = 0x46
_DATA = 0x47
_STATUS = 6
_LISTED = 4


class Eedbr(Holding):
    head_bytes = _STATUS + 1 + 2 * _LISTED

    def __init__(self, node: "Node", settings: "Settings") -> None:
        super().__init__(node, settings)
        self._threshold_dm: int = settings.get("threshold_mm", 0) // 100
        self._neighbours = Neighbours(node, settings, lambda now: self._status(_HELLO))
        node.handle(_HELLO, _STATUS, self._heard_hello)
        node.handle(_DATA, _STATUS + 1 + LEAST_BYTES, self._heard_data)

    def start(self, now: int) -> None:
        self._neighbours.start(now)

    def head(self, now: int) -> bytes:
        ranked = []
        for found in self._neighbours.alive(now):
            above = -rise_dm(found.status, 3, self.node.depth_mm)
            if above > 0:  # those within the threshold come last, but are better than a void
                ranked.append((above <= self._threshold_dm, -found.status[5], -above, found.id))
        listed = [entry[3].to_bytes(2, "big") for entry in sorted(ranked)[:_LISTED]]
        return self._status(_DATA) + bytes((len(listed),)) + b"".join(listed)

    def _status(self, kind: int) -> bytes:
        node = self.node
        return header(kind, node.id) + depth_field(node.depth_mm) + bytes((node.energy,))

    def _heard_hello(self, now: int, frame: bytes, level: "int | None") -> None:
        self._neighbours.hear(now, frame[:_STATUS])

    def _heard_data(self, now: int, frame: bytes, level: "int | None") -> None:
        node = self.node
        count = frame[_STATUS]
        at = _STATUS + 1 + 2 * count
        if count > _LISTED or len(frame) < at + LEAST_BYTES:
            raise BadFrame("bad list of forwarders")
        self._heard_hello(now, frame, level)
        key = frame[at : at + KEY_BYTES]
        if key in self.waiting:
            self.cancel(now, key)
            return
        if key in self.recent.known:
            return
        listed = [frame[i] << 8 | frame[i + 1] for i in range(_STATUS + 1, at, 2)]
        if node.is_sink:
            self.recent.add(key)
            node.deliver(now, node.packet_in(now, frame, at))
        elif node.id in listed:
            self.recent.add(key)
            rank = listed.index(node.id)
            slot_us = node.airtime_us(len(frame)) + 2 * node.link.reach_us + node.link.turnaround_us
            hold_us = rank and rank * slot_us + slot_us * (FULL - node.energy) // FULL
            self.hold(now, node.packet_in(now, frame, at), hold_us)

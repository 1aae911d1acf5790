"""Depth-based routing (DBR): the shallower a node is than the sender, the sooner it forwards."""

from ..frame import Frame
from ..frame.kinds import DBR
from ..frame.packet import KEY_BYTES, LEAST_BYTES
from ..memo import remembered
from .depth import depth_field, rise_dm
from .holding import Holding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from ..frame.packet import Packet
    from ..node import Node

    class DbrSettings(TypedDict, total=False):
        threshold_mm: int
        delta_mm: int


_DATA = Frame(DBR, "dbr data", "depth:16", "packet")
_HEAD = _DATA.size


@remembered
def _key_and_depth(frame: bytes) -> "tuple[bytes, int]":
    return frame[_HEAD : _HEAD + KEY_BYTES], _DATA.unpack(frame)[2]


class Dbr(Holding):
    head_bytes = _HEAD

    def __init__(self, node: "Node", settings: "DbrSettings") -> None:
        super().__init__(node, settings)
        self._range_dm = 10 * node.link.range_m
        self._threshold_dm = settings.get("threshold_mm", 0) // 100
        self._delta_dm = settings.get("delta_mm", 0) // 100 or max(1, node.link.range_m)
        self._known = self.recent.known
        node.handle(_DATA.kind, _HEAD + LEAST_BYTES, self._heard)

    def head(self, now: int, packet: "Packet") -> bytes:
        return _DATA.pack(self.node.id, depth_field(self.node.depth_mm))

    def _heard(self, now: int, frame: bytes, level: "int | None") -> None:
        key, depth = _key_and_depth(frame)
        if key in self.waiting:
            self.cancel(now, key)
        elif key not in self._known:
            self.recent.add(key)
            node = self.node
            rise = rise_dm(depth, node.depth_mm)
            if node.is_sink:
                node.deliver(now, node.packet_in(now, frame, _HEAD))
            elif rise > self._threshold_dm:
                short_dm = self._range_dm - rise if rise < self._range_dm else 0
                hold_us = 2 * node.link.reach_us * short_dm // self._delta_dm
                self.hold(now, node.packet_in(now, frame, _HEAD), hold_us)

"""Depth-based routing (DBR): the shallower a node is than the sender, the sooner it forwards.

0x41, sender u16, depth u16, packet
"""

from ..frame import header
from ..frame.packet import LEAST_BYTES
from .depth import depth_field, rise_dm
from .holding import Holding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..layer import Settings
    from ..node import Node

_DATA = 0x41
_HEAD = 5


class Dbr(Holding):
    head_bytes = _HEAD

    def __init__(self, node: "Node", settings: "Settings") -> None:
        super().__init__(node, settings)
        self._range_dm = 10 * node.link.range_m
        self._threshold_dm: int = settings.get("threshold_mm", 0) // 100
        self._delta_dm: int = settings.get("delta_mm", 0) // 100 or max(1, node.link.range_m)
        self._header = header(_DATA, node.id)
        self._known = self.recent.known
        node.handle(_DATA, _HEAD + LEAST_BYTES, self._heard)

    def head(self, now: int) -> bytes:
        return self._header + depth_field(self.node.depth_mm)

    def _heard(self, now: int, frame: bytes, level: "int | None") -> None:
        key = frame[_HEAD:9]
        if key in self.waiting:
            self.cancel(now, key)
        elif key not in self._known:
            self.recent.add(key)
            node = self.node
            rise = rise_dm(frame, 3, node.depth_mm)
            if node.is_sink:
                node.deliver(now, node.packet_in(now, frame, _HEAD))
            elif rise > self._threshold_dm:
                short_dm = self._range_dm - rise if rise < self._range_dm else 0
                hold_us = 2 * node.link.reach_us * short_dm // self._delta_dm
                self.hold(now, node.packet_in(now, frame, _HEAD), hold_us)

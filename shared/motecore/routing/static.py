"""Static routes: each node has one next hop for good, which acknowledges each packet."""

from ..frame import Frame
from ..frame.kinds import STATIC
from ..frame.packet import KEY_BYTES, LEAST_BYTES
from ..port import NO_ACK, NO_ROUTE, QUEUE_FULL, TOO_LONG
from .base import Routing
from .recent import Recent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from ..frame.packet import Packet
    from ..layer import State
    from ..node import Node

    class StaticSettings(TypedDict):
        next_hop: int | None
        tries: int
        queue: int


_DATA = Frame(STATIC, "static data", "next_hop:16", "packet")
ACK = Frame(STATIC + 1, "static ack", "to:16", "key")
_MOST_DOUBLINGS = 5


class Static(Routing):
    head_bytes = _DATA.size

    def __init__(self, node: "Node", settings: "StaticSettings") -> None:
        super().__init__(node, settings)
        self._next_hop = settings["next_hop"]
        self._most_tries = settings["tries"]
        self._most_held = settings["queue"]
        self._queue: list[Packet] = []
        self._recent = Recent()
        self._tries = 0
        self._in_mac = False
        self._timer = node.timer(self._send)
        node.handle(_DATA.kind, _DATA.size + LEAST_BYTES, self._heard_data)
        node.handle(ACK.kind, ACK.size + KEY_BYTES, self._heard_ack)

    def submit(self, now: int, packet: "Packet") -> None:
        if self._next_hop is None or len(self._queue) >= self._most_held:
            self.node.drop(now, packet, NO_ROUTE if self._next_hop is None else QUEUE_FULL)
            return
        self._queue.append(packet)
        if len(self._queue) == 1:
            self._send(now)

    def held(self) -> "list[Packet]":
        return self._queue

    def state(self) -> "State":
        return {"next_hop": self._next_hop}

    def _send(self, now: int) -> None:
        node, to = self.node, self._next_hop
        if self._tries >= self._most_tries:
            node.drop(now, self._take_first(now), NO_ACK)
        elif self._queue and to is not None and not self._in_mac:
            self._tries += 1
            self._in_mac = True
            node.mac.send(now, _DATA.pack(node.id, to), self._queue[0], self._sent, to)

    def _sent(self, now: int, outcome: str, packet: "Packet | None") -> None:
        self._in_mac = False
        node, link = self.node, self.node.link
        if outcome == TOO_LONG:
            node.drop(now, self._take_first(now), outcome)
            return
        wait_us = node.mac.answer_us(ACK.size + KEY_BYTES)
        backoff_us = node.rng.below(link.airtime_us(link.mtu) << min(self._tries, _MOST_DOUBLINGS))
        self._timer.start(now + wait_us + backoff_us)

    def _take_first(self, now: int) -> "Packet":
        self._tries = 0
        self._timer.start(now)
        return self._queue.pop(0)

    def _heard_data(self, now: int, frame: bytes, level: "int | None") -> None:
        node = self.node
        _, sender, to = _DATA.unpack(frame)
        if to != node.id or len(self._queue) >= self._most_held:
            return
        packet = node.packet_in(now, frame, _DATA.size)
        node.mac.send(now, ACK.pack(node.id, sender) + packet.key, urgent=True)
        if packet.key not in self._recent.known:
            self._recent.add(packet.key)
            if node.is_sink:
                node.deliver(now, packet)
            else:
                self.submit(now, packet)

    def _heard_ack(self, now: int, frame: bytes, level: "int | None") -> None:
        if ACK.unpack(frame)[2] == self.node.id and self._queue and frame[ACK.size :] == self._queue[0].key:
            self.node.handed_on(now, self._take_first(now))

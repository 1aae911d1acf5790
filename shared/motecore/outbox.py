"""A node's own packets wait in flash until another node has them, so that a reboot loses none.

Routing gets one at a time, oldest first. That also paces a source to what the network carries.
"""

from .frame.packet import KEY_BYTES, Packet
from .layer import Layer
from .port import QUEUE_FULL, TOO_LONG, UNHEARD

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from .layer import State
    from .node import Node

    class OutboxSettings(TypedDict):
        capacity: int


_MOST_DOUBLINGS = 6


class Outbox(Layer):
    def __init__(self, node: "Node", settings: "OutboxSettings") -> None:
        super().__init__(node, settings)
        self.queued = 0
        self._capacity = settings["capacity"]
        self._offered: bytes | None = None  # the key of the packet that routing has
        self._failures = 0
        self._timer = node.timer(lambda now: node.port.fetch())

    def recount(self, queued: int) -> None:
        """The platform says how many records its flash holds."""
        self.queued = queued

    def start(self, now: int) -> None:
        if self.queued:
            self.node.port.fetch()

    def submit(self, now: int, packet: Packet) -> None:
        if self.queued >= self._capacity:
            self.node.port.drop(packet, QUEUE_FULL)
            return
        self.node.port.enqueue(packet.key + packet.message)
        self.queued += 1
        if self.queued == 1:
            self._offer(now, packet)

    def on_fetched(self, now: int, record: bytes) -> None:
        packet = Packet(record[:KEY_BYTES], None, record[KEY_BYTES:])
        boot, uptime_ms, _ = packet.stamp()
        node = self.node
        if boot == node.boot_number and packet.origin() == node.id:
            packet.born_us = uptime_ms * 1000
            repair = node.recovery and node.recovery.repair
            if repair and repair.takes_back(packet, uptime_ms):
                node.port.drop(packet, QUEUE_FULL)
                self._advance()
                repair.finished(now, packet, QUEUE_FULL)
                return
        self._offer(now, packet)

    def finished(self, now: int, packet: Packet, cause: "str | None") -> None:
        if packet.key != self._offered:
            return
        self._offered = None
        node = self.node
        if cause in (None, UNHEARD, TOO_LONG):  # another try would tell or change nothing
            self._advance()
        else:
            wait_us = 8 * (node.link.airtime_us(node.mac.mtu) + node.link.reach_us) << self._failures
            self._failures = min(self._failures + 1, _MOST_DOUBLINGS)
            self._timer.start(now + node.rng.between(wait_us, 2 * wait_us))

    def state(self) -> "State":
        return {"backlog": self.queued}

    def _advance(self) -> None:
        self.node.port.dequeue()
        self.queued -= 1
        self._failures = 0
        if self.queued:
            self.node.port.fetch()

    def _offer(self, now: int, packet: Packet) -> None:
        self._offered = packet.key
        self.node.routing.submit(now, packet)

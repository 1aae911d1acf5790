"""Hop-count routing: sinks beacon, and each node passes packets to a neighbour that is one hop nearer."""

from motecore.frame import header, is_newer, sender_of
from motecore.routing.base import Routing

BEACON, DATA = 0x78, 0x79


class Hops(Routing):
    def __init__(self, node, settings):
        super().__init__(node, settings)
        self.period_us = settings.get("period_s", 60) * 1_000_000
        self.round, self.hops, self.parent = 0, 0, None
        self.timer = node.timer(self.beacon)
        node.handle(BEACON, 5, self.on_beacon)
        node.handle(DATA, 6, self.on_data)

    def start(self, now):
        if self.node.is_sink:
            self.timer.start(now)

    def beacon(self, now):
        node = self.node
        if node.is_sink:
            self.round = (self.round + 1) & 255
            self.timer.start(now + self.period_us)
        node.mac.send(now, header(BEACON, node.id) + bytes((self.round, self.hops)))

    def on_beacon(self, now, frame, level):
        node, hops = self.node, min(frame[4] + 1, 255)
        fresh = self.parent is None or is_newer(frame[3], self.round, 8)
        if not node.is_sink and (fresh or (frame[3] == self.round and hops < self.hops)):
            self.round, self.hops, self.parent = frame[3], hops, sender_of(frame)
            if fresh:
                self.timer.start(now + node.rng.below(self.period_us // 4))

    def submit(self, now, packet, left=32):
        if self.parent is None or not left:
            self.node.drop(now, packet, "hop_limit" if self.parent is not None else "no_route")
        else:
            head = header(DATA, self.node.id) + self.parent.to_bytes(2, "big") + bytes((left - 1,))
            self.broadcast(now, head, packet)

    def on_data(self, now, frame, level):
        node = self.node
        if node.is_sink:
            node.deliver(now, node.packet_in(now, frame, 6))
        elif frame[3] << 8 | frame[4] == node.id:
            self.submit(now, node.packet_in(now, frame, 6), frame[5])

    def state(self):
        return {"next_hop": self.parent}

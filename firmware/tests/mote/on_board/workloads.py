"""Runs on MicroPython: the flashed firmware at its busiest, driven by frames alone. footprint.py calls it."""

import json
import struct
import sys

from stand_ins import nothing, time_us

PEERS = 60  # more than any table holds
SINK = 0
S = 1_000_000


class Link:
    """Takes the driver's place once that is loaded. Each send succeeds at once, until it is stuck."""

    def __init__(self, on_send):
        self.events, self.on_send, self.stuck = [], on_send, False

    def send(self, frame, at_us):
        if not self.stuck:
            self.events.append((1, time_us[0], "sent", None))
            self.on_send(frame)

    def sense(self):
        self.events.append((2, time_us[0], False, None))

    def ping(self, peer):
        self.events.append((3, time_us[0], peer, 1000))

    def poll(self):
        return self.events.pop(0) if self.events else None

    def next_poll_us(self):
        return 0 if self.events else None

    pending = lead_us = listen = tune = nothing


class Workload:
    def start(self):
        with open("motefield/a/config.json") as file:
            config = json.load(file)
        key = bytes.fromhex(config["node"]["security"]["key"])
        firmware = sys.modules["motefw.mote"]
        self.mote = mote = self.make(config)
        self.resting = firmware.Resting(mote, config)  # which notes all that a deep sleep must keep
        config.clear()
        self.node, self.driver = mote.node, mote.driver
        mote.driver = self.link = Link(self.on_send)
        self.ccm = mote.cipher(key)
        self.heard = self.forwarded = self.round = 0
        self.ready = []
        mote.boot()
        self.meet()

    def make(self, config):
        return sys.modules["motefw.mote"].Mote(config)

    def turn(self):
        return self.mote.turn()

    def sealed(self, kind, sender, rest, epoch=0):
        self.heard += 1
        if self.node.sleep:  # every other mote follows this one
            rest += struct.pack(">HHBB", 0, self.node.id if sender else 0xFFFF, 2 if sender else 0, 0)
            kind ^= 0xC0
        nonce = struct.pack(">BHI", kind, sender, epoch) + self.heard.to_bytes(3, "big")
        return nonce + self.ccm.seal(nonce, rest)

    def packet(self, size=18):
        """Another mote's next reading."""
        self.round += 1
        key = struct.pack(">HH", 100 + self.round % PEERS, self.round // PEERS & 0xFFFF)
        stamp = struct.pack(">HBHI", 1, 1, 7, 0x80808001 | self.round << 8 & 0x7F7F00)
        return key + stamp + bytes(size - 13)

    def hear(self, frame):
        self.link.events.append((0, time_us[0], frame, -700))

    def run(self, span_us, until=nothing):
        end_us = time_us[0] + span_us
        while not until() and time_us[0] < end_us:
            time_us[0] = min(max(self.turn(), time_us[0]), end_us, time_us[0] + 400 * S)

    def jam(self):
        """The longest orders come, then the link sticks while neighbours ask for them and send more."""
        for version in range(1, 25):
            order = struct.pack(">HHHB", version - 1, version, 200 + version, 0) + b"x" * 43
            self.hear(self.sealed(0x59, SINK, order, 2))
        letter = struct.pack(">HBHBBB", self.node.id, 1, 100, 9, 1, 10)  # which loads the code for letters
        self.hear(self.sealed(0x53, SINK, letter, 2))
        self.run(S)
        self.link.stuck = True
        for peer in range(PEERS):
            self.hear(self.sealed(0x58, 100 + peer, b"\0\0", 2))
            self.run(30 * S, lambda: len(self.node.mac.queue) == 8)
        self.fill()
        assert self.node.state()["settings_version"] == 24 and len(self.node.mac.queue) == 8

    meet = on_send = prepare = forward = nothing


class Relay(Workload):
    """Of `eerfq-plus`. Each packet comes, is sent on, and is acknowledged by the sink."""

    DATA, ACK, HELLO, BUNDLE = 0x42, 0x43, 0x44, 0x51

    def meet(self):
        """The sink and every neighbour announce a route."""
        self.hear(self.sealed(self.HELLO, SINK, b"\0\0"))
        for peer in range(PEERS):
            self.hear(self.sealed(self.HELLO, 100 + peer, b"\0\x20"))
            self.run(1000)
        self.run(100 * S)

    def offer(self, packet):
        head = struct.pack(">HBBH", 64, 0, 255, self.node.id)
        return self.sealed(self.DATA, packet[0] << 8 | packet[1], head + packet)

    def on_send(self, frame):
        """The relay's own readings reach the sink at once."""
        if frame[0] & 0x3F == self.DATA & 0x3F:
            key = self.node.outbox.queued and self.ccm.open(frame[:10], frame[10:])[6:10]
            if key and key[0] << 8 | key[1] == self.node.id:
                self.hear(self.sealed(self.ACK, SINK, b"\0\0\1" + key, 1))
            else:
                self.forwarded += 1
        elif frame[0] & 0x3F == self.BUNDLE & 0x3F:
            self.answer_bundle(self.ccm.open(frame[:10], frame[10:])[5:-6])

    def answer_bundle(self, entries):
        """Packets that have waited for a waking go together."""
        taken = b""
        while entries:
            taken += entries[:1] + entries[2:6]
            self.forwarded += entries[2] << 8 | entries[3] != self.node.id
            entries = entries[2 + entries[1] :]
        self.hear(self.sealed(self.BUNDLE + 1, SINK, b"\0\0" + taken, 1))

    def prepare(self, count):
        for _ in range(count):
            packet = self.packet()
            self.ready.append((self.offer(packet), self.sealed(self.ACK, SINK, b"\0\0\1" + packet[:4])))

    def forward(self):
        def is_sent():
            return self.forwarded > before and not self.link.events

        for frame, acknowledgement in self.ready:
            self.run(40 * S)
            before = self.forwarded
            self.hear(frame)
            self.run(300 * S, is_sent)
            self.hear(acknowledgement)
        self.run(1000)
        self.ready = []

    def fill(self):
        self.meet()
        for _ in range(PEERS):
            self.hear(self.offer(self.packet(self.node.mtu() - 9)))
        self.run(1000)
        assert len(self.node.routing.held()) >= 12


class Bridge(Relay):
    """A relay above, whose sink has meanwhile heard as many motes below."""

    def make(self, config):
        mote = sys.modules["motefw.bridge"].BridgeMote(config)
        self.below = mote.below
        self.below.driver = Link(nothing)
        return mote

    def turn(self):
        return min(self.below.turn(), self.mote.turn(), self.below.turn())

    def fill(self):
        super().fill()
        above = self.node, self.link
        self.node, self.link = self.below.node, self.below.driver
        for peer in range(5 * PEERS):
            self.link.stuck = peer > 4 * PEERS
            self.hear(self.offer(self.packet(self.node.mtu() - 9)))
            self.run(5 * S)
        assert self.mote.node.outbox.queued >= 4 * PEERS and len(self.node.mac.queue) == 8
        assert self.node.state()["settings_version"] == 24
        self.node, self.link = above


class Tag(Workload):
    """A tag in the middle of a fix from as many anchors as it can use, which has heard them all again."""

    def meet(self):
        for peer in range(PEERS):
            self.hear(self.sealed(0x6C, 100 + peer, bytes((peer * 2, peer * 37 % 128, 0))))
        self.run(1000)

    def fill(self):
        self.meet()
        self.run(300 * S, lambda: not self.node.locate.heard)
        self.run(20_000)
        self.meet()
        assert len(self.node.locate.heard) == 16

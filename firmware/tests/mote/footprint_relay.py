"""Runs on MicroPython: the flashed firmware as a busy relay, with no chips. footprint.py calls the steps.

All of this is loaded before the first look at the heap, so it is not counted.
"""

import json
import struct
import sys
import time

PEERS = 60  # more than any table holds
SINK, DATA, ACK, HELLO = 0, 0x42, 0x43, 0x44
cpu_s = getattr(time, "clock", None)


class Inert:
    """Any module, class, pin or bus that the firmware asks for."""

    def __init__(self, **given):
        for name, value in given.items():
            setattr(self, name, value)

    def __getattr__(self, name):
        return INERT if name[0].isupper() else nothing

    def __call__(self, *arguments, **keywords):
        return INERT


def nothing(*arguments, **keywords):
    return 0


def no_answer(*arguments):
    raise OSError("no sensor")


class Link:
    """Takes the driver's place once that is loaded. Each send succeeds at once."""

    def __init__(self):
        self.events, self.sent = [], []

    def send(self, frame):
        self.events.append((1, relay.now_us, "sent", None))
        if not relay.acknowledge_own(frame):
            self.sent.append(frame)

    def sense(self):
        self.events.append((2, relay.now_us, False, None))

    def poll(self):
        return self.events.pop(0) if self.events else None

    def next_poll_us(self):
        return 0 if self.events else None

    lead_us = listen = tune = nothing


class Relay:
    def __init__(self):
        self.now_us = self.heard = self.forwarded = self.round = 0
        self.link = Link()
        self.kept = []
        self.ready = []
        self.mote = self.ccm = self.config = None

    def load(self, *modules):
        for module in modules:
            __import__(module)

    def load_loader(self):
        with open("main.py") as file:
            self.kept += [compile(file.read(), "main.py", "exec"), bytes(2048)]  # and its reserve

    def start(self):
        with open("motefield/a/config.json") as file:
            config = json.load(file)
        key = bytes.fromhex(config["node"]["security"]["key"])
        self.mote = mote = sys.modules["motefw.mote"].Mote(config)
        config.clear()
        self.kept.append(mote.driver)
        mote.driver = self.link
        self.ccm = mote.cipher(key)
        mote.boot()

    def sealed(self, kind, sender, rest, epoch=0):
        self.heard += 1
        nonce = struct.pack(">BHI", kind, sender, epoch) + self.heard.to_bytes(3, "big")
        return nonce + self.ccm.seal(nonce, rest)

    def offer(self):
        """A neighbour's next packet, addressed to the relay, and its key."""
        self.round += 1
        peer = 100 + self.round % PEERS
        key = struct.pack(">HH", peer, self.round // PEERS & 0xFFFF)
        packet = (
            key
            + struct.pack(">HBHIB", 1, 1, 7, 0x80808001 | self.round << 8 & 0x7F7F00, 0)
            + b"\x91\x13\xa1\x1f"
        )
        return self.sealed(DATA, peer, struct.pack(">HBBH", 64, 0, 255, self.mote.node.id) + packet), key

    def acknowledgement(self, key):
        return self.sealed(ACK, SINK, b"\0\0\1" + key)

    def acknowledge_own(self, frame):
        """The relay's own readings reach the sink at once. Their frames count apart from those prepared."""
        node = self.mote.node
        if frame[0] == DATA and node.outbox.queued:
            key = self.ccm.open(frame[:10], frame[10:])[6:10]
            if key[0] << 8 | key[1] == node.id:
                self.hear(self.sealed(ACK, SINK, b"\0\0\1" + key, epoch=1))
                return True
        return False

    def prepare(self, count):
        for _ in range(count):
            frame, key = self.offer()
            self.ready.append((frame, key, self.acknowledgement(key)))

    def hear(self, frame):
        self.link.events.append((0, self.now_us, frame, -700))

    def run(self, span_us, until=nothing):
        end_us = self.now_us + span_us
        while not until() and self.now_us < end_us:
            self.now_us = min(max(self.mote.turn(), self.now_us), end_us, self.now_us + 400_000_000)

    def forward(self):
        """Each prepared packet comes, is sent on, and is acknowledged by the sink."""
        sent = self.link.sent
        for frame, _, acknowledgement in self.ready:
            self.run(40_000_000)
            del sent[:]
            self.hear(frame)
            self.run(300_000_000, lambda: sent and sent[-1][0] == DATA and not self.link.events)
            self.forwarded += bool(sent) and sent[-1][0] == DATA
            self.hear(acknowledgement)
        self.run(1000)
        self.ready = []

    def meet(self):
        """The sink and every neighbour announce a route."""
        self.hear(self.sealed(HELLO, SINK, b"\0\0"))
        for peer in range(PEERS):
            self.hear(self.sealed(HELLO, 100 + peer, b"\0\x20"))
            self.run(1000)
        self.run(100_000_000)

    def jam(self):
        """Packets come faster than they can leave, and stay in every queue."""
        self.meet()
        for _ in range(PEERS):
            self.hear(self.offer()[0])
        self.mote.turn()
        del self.link.sent[:]

    def shed(self):
        """Drop the objects that only the firmware around the core has."""
        mote = self.mote
        mote.storage = mote.sensing = mote.console = mote._idle = None

    def time(self, count):
        self.prepare(count)
        start_s = cpu_s()
        self.forward()
        return (cpu_s() - start_s) / count


INERT = Inert()
relay = Relay()
sys.path.insert(0, "motefield/a")
sys.modules["machine"] = Inert(SoftI2C=lambda **wiring: Inert(writeto=no_answer))
sys.modules["select"] = Inert(poll=INERT)
sys.modules["time"] = Inert(
    ticks_us=lambda: relay.now_us & 0x3FFFFFFF, ticks_diff=lambda later, earlier: later - earlier & 0x3FFFFFFF
)
sys.modules["os"] = os = __import__("os")
if not hasattr(os, "urandom"):  # the 32-bit build, which has no AES either
    os.urandom = bytes
    sys.modules["cryptolib"] = Inert(aes=lambda key, mode: Inert(encrypt=lambda blocks: blocks.upper()))

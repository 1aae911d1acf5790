"""A node: takes events from its platform, passes them to its layers, and acts through a `Port`.

The `on_*` methods and `boot` are the events. Each takes `now`, in microseconds since boot.
Everything else here is for the layers.
"""

import struct

from .frame import BadFrame
from .frame.packet import Packet, unpack
from .layer import Timer
from .link import Link
from .port import NEVER
from .rng import Rng

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .app import App
    from .cluster.base import Aggregation
    from .frame.reading import Values
    from .layer import Layer, Settings
    from .mac.base import Mac
    from .outbox import Outbox
    from .port import Port
    from .routing.base import Routing

    Handler = Callable[[int, bytes, int | None], None]

FULL = 255  # `energy` of a full battery

# The first byte of what a node emits. 2-7 belong to aggregation, 8-11 to localisation,
# 12-15 to the downlink and 16-19 to medium access; commands from the host are numbered alike.
DELIVERED = b"\x01"  # then a packet

_FIRST_KIND = 0x40


def _refuse(now: int, frame: bytes, level: "int | None") -> None:
    raise BadFrame("unknown kind")


_UNCLAIMED: "tuple[Handler, int]" = _refuse, 0


class Node:
    # Here and in the layers, `__slots__` lists what most events touch. That spares an emulator of
    # thousands of nodes a cache miss for each object. Any other attribute may still be set.
    __slots__ = (
        "__dict__", "_handlers", "_sequence", "_timers", "aggregation", "app", "boot_number", "clear_at",
        "id", "is_sink", "link", "mac", "outbox", "overhead", "port", "rng", "routing", "transmit",
    )  # fmt: skip

    mac: "Mac"
    routing: "Routing"
    aggregation: "Aggregation"
    app: "App"
    rng: Rng  # from `boot` on

    def __init__(self, config: "Settings", port: "Port") -> None:
        self.config = config
        self.port = port
        self.id: int = config["id"]
        self.role: str = config["role"]
        self.is_sink = self.role == "sink"
        self.sensors: list[str] = config.get("sensors", [])  # quantities, in the order of a sample's values
        self.link = Link(config["link"])
        self.overhead = 0  # bytes that security adds to every frame
        self.energy = FULL
        self.depth_mm = 0
        self.boot_number = 0
        self.stored: dict[str, bytes] = {}  # what earlier boots stored
        self.counters: dict[str, int] = {}

        # Security and regional rules wrap these, so they cost nothing where they are off.
        self.transmit: Callable[[bytes, int], None] = port.send
        self.clear_at: Callable[[int, int], int] | None = None  # when a frame of a size may next be sent
        self.ranged: Callable[[int, int, int | None], None] | None = None  # takes `on_range`
        self.outbox: Outbox | None = None

        self._handlers: tuple[tuple[Handler, int], ...] = (_UNCLAIMED,) * 64  # by kind
        self._commands: dict[int, Callable[[int, bytes], None]] = {}
        self._timers: list[Timer] = []
        self._sequence = 0
        self.layers: list[Layer] = []
        chosen = config.get("layers")  # flashed firmware comes with these, and saves the table's memory
        if not chosen:
            from . import slots

            chosen = slots.chosen(config)
        for slot, module, name in chosen:
            layer = getattr(__import__(module, None, None, [name]), name)(self, config.get(slot, {}))
            setattr(self, slot, layer)
            self.layers.append(layer)

    # Events

    def boot(self, now: int, stored: "dict[str, bytes]", queued: int) -> None:
        """Start, after a first `on_vitals`. `queued` counts the records waiting in flash."""
        self.stored = stored
        self.boot_number = (int.from_bytes(stored.get("boot", b"\0"), "big") + 1) & 0xFFFF
        self.port.store("boot", self.boot_number.to_bytes(2, "big"))
        self.rng = Rng(self.config["seed"] + (self.boot_number << 32))
        self.port.listen(True)
        if self.outbox:
            self.outbox.queued = queued
        for layer in self.layers:
            layer.start(now)

    def on_vitals(self, now: int, energy: int, depth_mm: int) -> None:
        """The battery's charge, from 0 to FULL, or the depth has changed."""
        self.energy = energy
        self.depth_mm = depth_mm

    def dispatch(self, now: int, frame: bytes, level: "int | None") -> None:
        """A frame ended at `now`. `level` is its RSSI in tenths of a dBm, where the link has one."""
        try:
            handler, least_bytes = self._handlers[frame[0] ^ _FIRST_KIND]
        except IndexError:  # empty, or of another version
            handler, least_bytes = _UNCLAIMED
        try:
            if len(frame) < least_bytes:
                raise BadFrame("short frame")
            handler(now, frame, level)
        except BadFrame:
            self.count("bad_frames")

    on_frame = dispatch  # security puts its check in front

    def on_sent(self, now: int, outcome: str) -> None:
        self.mac.on_sent(now, outcome)

    def on_sensed(self, now: int, busy: bool, level: "int | None") -> None:
        self.mac.on_sensed(now, busy, level)

    def on_range(self, now: int, peer: int, range_mm: "int | None") -> None:
        if self.ranged:
            self.ranged(now, peer, range_mm)

    def on_alarm(self, now: int, alarm: int) -> None:
        timer = self._timers[alarm]
        timer.due = NEVER
        timer.callback(now)

    def on_sample(self, now: int, stamp_us: int, values: "Values") -> None:
        """One value for each of `sensors`, in that quantity's steps; None for a failed read."""
        self.app.on_sample(now, stamp_us, values)

    def on_fetched(self, now: int, record: bytes) -> None:
        if self.outbox:
            self.outbox.on_fetched(now, record)

    def on_command(self, now: int, command: bytes) -> None:
        """Bytes from the host; the first says which layer they are for."""
        try:
            if not command or command[0] not in self._commands:
                raise BadFrame("unknown command")
            self._commands[command[0]](now, command)
        except BadFrame:
            self.count("bad_commands")

    # For layers: setting up

    def handle(self, kind: int, least_bytes: int, handler: "Handler") -> None:
        """Pass frames of a kind to `handler(now, frame, level)`, which may raise BadFrame before it acts."""
        handlers = list(self._handlers)
        handlers[kind ^ _FIRST_KIND] = handler, least_bytes
        self._handlers = tuple(handlers)

    def obey(self, code: int, handler: "Callable[[int, bytes], None]") -> None:
        self._commands[code] = handler

    def timer(self, callback: "Callable[[int], None]") -> Timer:
        """A timer that calls `callback(now)`. Make each once, not for every use."""
        timer = Timer(self.port, len(self._timers), callback)
        self._timers.append(timer)
        return timer

    def mtu(self) -> int:
        """The longest frame that a layer may send."""
        return self.link.mtu - self.overhead

    def airtime_us(self, size: int) -> int:
        return self.link.airtime_us(size + self.overhead)

    def lawful(self, at_us: int, size: int) -> bool:
        """May a frame of this size be sent at that time?"""
        return not self.clear_at or self.clear_at(at_us, size) <= at_us

    def count(self, name: str) -> None:
        self.counters[name] = self.counters.get(name, 0) + 1

    # For layers: a packet's life

    def originate(self, stamp_us: int, message: "bytes | bytearray") -> Packet:
        """A new packet of this node, for a message begun with `frame.packet.stamped`."""
        sequence = self._sequence = (self._sequence + 1) & 0xFFF
        key = struct.pack(">HH", self.id, (self.boot_number & 15) << 12 | sequence)
        return Packet(key, stamp_us, bytes(message))

    def submit(self, now: int, packet: Packet) -> None:
        """Get a packet to a sink: through the queue in flash if there is one, then by routing."""
        if self.is_sink:
            self.deliver(now, packet)
        elif self.outbox:
            self.outbox.submit(now, packet)
        else:
            self.routing.submit(now, packet)

    def packet_in(self, now: int, frame: bytes, at: int) -> Packet:
        """The packet that fills a frame just heard, from byte `at`."""
        return unpack(now - self.link.airtime_us(len(frame) + self.overhead), frame, at)

    def deliver(self, now: int, packet: Packet) -> None:
        """At a sink: pass a packet to the host, which removes duplicates."""
        self.port.emit(DELIVERED + packet.pack(now))

    def handed_on(self, now: int, packet: Packet) -> None:
        """Another node is known to hold this packet now."""
        if self.outbox:
            self.outbox.finished(now, packet, None)

    def drop(self, now: int, packet: Packet, cause: str) -> None:
        """This node's copy ends, and no other is known of. Every packet held ends here or in `handed_on`."""
        self.port.drop(packet, cause)
        if self.outbox:
            self.outbox.finished(now, packet, cause)

    # For the platform

    def held(self) -> "list[Packet]":
        return [packet for layer in self.layers for packet in layer.held()]

    def state(self) -> "Settings":
        state: Settings = {}
        for layer in self.layers:
            state.update(layer.state())
        return state

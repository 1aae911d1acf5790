"""A node: takes events from its platform, passes them to its layers, and acts through a `Port`.

The `on_*` methods and `boot` are the events. Each takes `now`, in microseconds since boot.
Everything else here is for the layers.
"""

import struct

from .frame import BadFrame, sender_of
from .frame.packet import Packet, unpack
from .layer import Timer, Wrapper
from .link import Link, airtimes
from .port import NEVER, QUEUE_FULL
from .radio import Radio
from .rng import Rng
from .slots import chosen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .alarms import Alarms
    from .app import App
    from .battery import BatteryGuard
    from .bridge.layer import Bridge
    from .cluster.base import Aggregation
    from .downlink import Downlink
    from .frame.reading import Values
    from .health import Health
    from .layer import Layer, Receive, Send, Settings, State
    from .mac.base import Mac
    from .outbox import Outbox
    from .outputs import Outputs
    from .port import Port
    from .post import Post
    from .recovery.layer import Recovery
    from .region import DutyCycle
    from .routing.base import Routing
    from .security.link import LinkSecurity
    from .sleep.layer import Sleep
    from .update.keys import Keys
    from .update.layer import Update

FULL = 255  # `energy` of a full battery

DELIVERED = b"\x01"  # what a sink emits before each packet

_FIRST_KIND = 0x40
_KINDS = 64


def _refuse(now: int, frame: bytes, level: "int | None") -> None:
    raise BadFrame("unknown kind")


_UNCLAIMED: "tuple[Receive, int]" = _refuse, 0


class Node:
    # Here and in the layers, `__slots__` lists what most events touch. That spares an emulator of
    # thousands of nodes a cache miss for each object. Any other attribute may still be set.
    __slots__ = (
        "__dict__", "_handlers", "_is_logged", "_mtu", "_sample", "_sequence", "_timers", "aggregation",
        "airtime_us", "alarms", "app", "boot_number", "depth_mm", "energy", "id", "is_sink", "link", "mac",
        "on_frame", "outbox", "overhead", "port", "post", "radio", "recovery", "region", "rng", "routing",
        "sleep", "sleeps", "transmit", "update",
    )  # fmt: skip

    security: "LinkSecurity"  # only where it is on
    bridge: "Bridge"  # only on a board with two links
    mac: "Mac"
    backbone: "Routing"  # only where routing has one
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
        self.sleeps = "use" in config.get("sleep", ())  # fixed, so a build drops the code that it rules out
        self.sensors: list[str] = config.get("sensors", [])  # quantities, in the order of a sample's values
        self.link = Link(config["link"])
        self.radio = Radio(port, self.is_sink)
        self.energy = FULL
        self.depth_mm = 0
        self.position_dm: list[int] = config.get(
            "position_dm", [0, 0, 0]
        )  # x, y and depth: planned, or as fixed
        self.boot_number = 0
        self.stored: dict[str, bytes] = {}  # what earlier boots stored
        self.counters: dict[str, int] = {}
        self.region: DutyCycle | None = None
        self.sleep: Sleep | None = None
        self.battery: BatteryGuard | None = None
        self.outbox: Outbox | None = None
        self.downlink: Downlink | None = None
        self.post: Post | None = None
        self.recovery: Recovery | None = None
        self.alarms: Alarms | None = None
        self.health: Health | None = None
        self.outputs: Outputs | None = None
        self.keys: Keys | None = None
        self.update: Update | None = None

        self.overhead = 0  # bytes that the wrappers add to every frame
        self._mtu = self.link.mtu
        self.airtime_us: Callable[[int], int] = self.link.airtime_us  # of a layer's frame, with the overhead
        self._handlers: tuple[tuple[Receive, int], ...] = (_UNCLAIMED,) * _KINDS
        self._commands: dict[int, Callable[[int, bytes], None]] = {}
        self._claims: dict[int, str] = {}  # the slot that has each frame kind, and each command negated
        self._timers: list[Timer] = []
        self._sequence = 0
        self._sample: tuple[int, Values] = -1, ()  # the stamp and values of the one that the app has
        self._is_logged = True  # that sample
        self.layers: list[Layer] = []
        for slot, module, name in chosen(config):
            self._claimant = slot
            self._fill(
                slot, getattr(__import__(module, None, None, [name]), name)(self, config.get(slot, {}))
            )

        # The two ends of the chain of wrappers. `on_frame` is the event, and `transmit` is for the MAC.
        wrappers = [layer for layer in self.layers if isinstance(layer, Wrapper)]
        self.transmit: Send = self.radio.send
        self.on_frame: Receive = self.dispatch
        for wrapper in wrappers:
            self.transmit = wrapper.outbound(self.transmit)
        for wrapper in reversed(wrappers):
            self.on_frame = wrapper.inbound(self.on_frame)

    def _fill(self, slot: str, layer: "Layer") -> None:
        setattr(self, slot, layer)
        self.layers.append(layer)
        if isinstance(layer, Wrapper):
            self.overhead += layer.overhead
            self.airtime_us = airtimes(self.overhead, *self.config["link"]["airtime"])
        self._mtu = (self.mac.mtu if hasattr(self, "mac") else self.link.mtu) - self.overhead

    # Events

    def boot(self, now: int, stored: "dict[str, bytes]", queued: int) -> None:
        """Start, after a first `on_vitals`. `queued` counts the records waiting in flash."""
        self.stored = stored
        self.boot_number = (int.from_bytes(stored.get("boot", b"\0"), "big") + 1) & 0xFFFF
        self.port.store("boot", self.boot_number.to_bytes(2, "big"))
        self.rng = Rng(self.config["seed"] + (self.boot_number << 32))
        self.radio.start()
        if self.outbox:
            self.outbox.recount(queued)
        for (slot, _, _), layer in zip(chosen(self.config), self.layers):
            self._claimant = slot
            layer.start(now)

    def on_vitals(self, now: int, energy: int, depth_mm: int) -> None:
        """The battery's charge, from 0 to FULL, or the depth has changed."""
        self.energy = energy
        self.depth_mm = depth_mm
        if self.battery:
            self.battery.on_energy(now)

    def on_position(self, now: int, position_dm: "list[int]") -> None:
        """From a fix, or in an emulation that grants it, the truth."""
        self.position_dm = position_dm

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

    def on_sent(self, now: int, outcome: str) -> None:
        self.mac.on_sent(now, outcome)

    def on_sensed(self, now: int, busy: bool, level: "int | None") -> None:
        self.mac.on_sensed(now, busy, level)

    def on_range(self, now: int, peer: int, range_mm: "int | None") -> None:
        self.radio.on_range(now, peer, range_mm)

    def on_alarm(self, now: int, alarm: int) -> None:
        timer = self._timers[alarm]
        timer.due = NEVER
        timer.callback(now)

    def on_sample(self, now: int, stamp_us: int, values: "Values") -> None:
        """One value for each of `sensors`, in that quantity's steps; None for a failed read."""
        self._sample, self._is_logged = (stamp_us, tuple(values)), False
        try:
            self.app.on_sample(now, stamp_us, values)
        except Exception:
            self._log_sample(None)
            raise
        if not self._is_logged:
            self._log_sample(None)
        if self.recovery and self.recovery.repair:
            self.recovery.repair.witness.sampled(now)

    def _log_sample(self, reported: "Values | None") -> None:
        if self.recovery and not self._is_logged:
            self.recovery.log(*self._sample, reported)
        self._is_logged = True

    def on_watched(self, now: int, values: "Values") -> None:
        if self.alarms:
            self.alarms.on_watched(now, values)

    def on_log(self, now: int, number: int, records: "list[bytes]", first: int, end: int) -> None:
        """`number` is that of the first of `records`. The log holds those from `first` up to `end`."""
        if self.recovery and self.recovery.repair:
            self.recovery.repair.on_log(now, number, records, first, end)

    def on_fetched(self, now: int, record: bytes) -> None:
        if self.outbox:
            self.outbox.on_fetched(now, record)

    def on_condition(self, now: int, millivolts: "int | None", sensor_fault: bytes) -> None:
        """A board has read its battery. The fault is that of a sensor's last read, in ASCII, or empty."""
        if self.health:
            self.health.on_condition(now, millivolts, sensor_fault)

    def on_switched(self, now: int, output: int, is_on: bool) -> None:
        if self.outputs:
            self.outputs.on_switched(now, output, is_on)

    def on_package(self, now: int, at: int, data: bytes) -> None:
        if self.update and self.update.job:
            self.update.job.transfer.on_read(now, at, data)

    def on_install_failed(self, now: int, why: bytes) -> None:
        if self.update and self.update.job:
            self.update.job.on_install_failed(now, why)

    def on_command(self, now: int, command: bytes) -> None:
        """Bytes from the host; the first says which layer they are for."""
        try:
            if not command or command[0] not in self._commands:
                raise BadFrame("unknown command")
            self._commands[command[0]](now, command)
        except BadFrame:
            self.count("bad_commands")

    # For layers: setting up

    def handle(self, kind: int, least_bytes: int, handler: "Receive") -> None:
        """Pass frames of a kind to `handler(now, frame, level)`, which may raise BadFrame before it acts."""
        if not _FIRST_KIND <= kind < _FIRST_KIND + _KINDS:
            raise ValueError("0x%02X is no frame kind. Use 0x78 to 0x7F." % kind)
        self._claim(kind, "frame kind 0x%02X" % kind)
        handlers = list(self._handlers)
        handlers[kind ^ _FIRST_KIND] = handler, least_bytes
        self._handlers = tuple(handlers)

    def obey(self, code: int, handler: "Callable[[int, bytes], None]") -> None:
        self._claim(-code, "command %d" % code)
        self._commands[code] = handler

    def _claim(self, key: int, what: str) -> None:
        owner = self._claims.setdefault(key, self._claimant)
        if owner != self._claimant:
            raise ValueError("%s and %s both claim %s. Give one another." % (owner, self._claimant, what))

    def timer(self, callback: "Callable[[int], None]") -> Timer:
        """A timer that calls `callback(now)`. Make each once, not for every use."""
        timer = Timer(self.port, len(self._timers), callback)
        self._timers.append(timer)
        return timer

    def mtu(self) -> int:
        """The longest frame that a layer may send."""
        return self._mtu

    def duty_cycle_allows(self, at_us: int, size: int, urgent: bool = False) -> bool:
        """May a frame of this size be sent at that time?"""
        return not self.region or self.region.clear_at(at_us, size, urgent) <= at_us

    def log(self, text: str) -> None:
        """A line for `why`, a run's trace and the bench's timeline."""
        self.port.note(text)

    def count(self, name: str) -> None:
        self.counters[name] = self.counters.get(name, 0) + 1

    # For layers: a packet's life

    def report(self, now: int, stamp_us: int, values: "Values") -> None:
        """Get one of this node's readings to a sink."""
        sample_us, sensed = self._sample
        if stamp_us == sample_us:
            self._log_sample(tuple(values))
        if self.alarms:
            self.alarms.sampled(now, stamp_us, sensed, values)
        self.aggregation.add(now, stamp_us, values)

    def originate(self, stamp_us: int, message: "bytes | bytearray") -> Packet:
        """A new packet of this node, for a message begun with `frame.packet.stamped`."""
        sequence = self._sequence = (self._sequence + 1) & (0x7FF if self.recovery else 0xFFF)
        key = struct.pack(">HH", self.id, (self.boot_number & 15) << 12 | sequence)
        return Packet(key, stamp_us, bytes(message))

    def submit(self, now: int, packet: Packet) -> None:
        """Get a packet to a sink: through the queue in flash if there is one, then by routing."""
        if self.recovery and self.recovery.takes(now, packet):
            self.port.drop(packet, QUEUE_FULL)
        elif self.is_sink:
            self.deliver(now, packet)
        elif self.outbox:
            self.outbox.submit(now, packet)
        else:
            self.routing.submit(now, packet)

    def packet_in(self, now: int, frame: bytes, at: int) -> Packet:
        """The packet that fills a frame just heard, from byte `at`."""
        packet = unpack(now - self.airtime_us(len(frame)), frame, at)
        self.received(now, packet, sender_of(frame), True)
        return packet

    def received(self, now: int, packet: Packet, sender: int, listens: bool) -> None:
        """For routing that does without `packet_in`. `listens` is false for a sender that sleeps."""
        if self.post:
            self.post.overheard(now, packet, sender, listens)

    def deliver(self, now: int, packet: Packet) -> None:
        """At a sink: pass a packet to the host, which removes duplicates."""
        self.port.emit(DELIVERED + packet.pack(now))

    def handed_on(self, now: int, packet: Packet) -> None:
        """Another node is known to hold this packet now."""
        self._finished(now, packet, None)
        if self.update and self.update.job:
            self.update.job.on_handed_on(now)

    def drop(self, now: int, packet: Packet, cause: str) -> None:
        """This node's copy ends, and no other is known of. Every packet held ends here or in `handed_on`."""
        self.port.drop(packet, cause)
        self._finished(now, packet, cause)

    def _finished(self, now: int, packet: Packet, cause: "str | None") -> None:
        if self.outbox:
            self.outbox.finished(now, packet, cause)
        if self.recovery and self.recovery.repair:
            self.recovery.repair.finished(now, packet, cause)
        if self.alarms:
            self.alarms.finished(now, packet, cause)

    # For the platform

    def held(self) -> "list[Packet]":
        return [packet for layer in self.layers for packet in layer.held()]

    def state(self) -> "State":
        state: State = {}
        for layer in self.layers:
            state.update(layer.state())
        return state

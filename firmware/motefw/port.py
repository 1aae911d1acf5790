"""A node's `Port` on a board. A call that takes time sets an alarm, and the event loop rings it."""

import struct

from motecore.frame.kinds import READING
from motecore.frame.packet import KEY_BYTES
from motecore.frame.reading import FORMER, coded, put_values
from motecore.port import NEVER, UNHEARD

from . import chores

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from motecore.frame.packet import Packet
    from motecore.frame.reading import Values
    from motecore.node import Node
    from motecore.security.ccm import Ccm

    from .clock import Clock
    from .console import Console
    from .drivers.base import Driver
    from .outputs import Outputs
    from .sensing import Sensing
    from .storage import Storage

    Measured = Callable[[Any, list[int | None]], None]

# The firmware's own alarms. The node's are numbered from 0.
_SEND = -1
_SENSE = -2
_SAMPLE = -3
_FETCH = -4
VITALS = -5
LATER = -6

_VITALS_US = 600_000_000
_MOST_ASKS = 4
_RECORD_BYTES = 16  # of the log, about
_LAST_CODED = 3  # readings, batches and means are the types from 1 to this


class BoardPort:
    # `Mote` makes these.
    clock: "Clock"
    storage: "Storage"
    sensing: "Sensing"
    driver: "Driver"
    console: "Console"
    chores: "chores.Chores"
    outputs: "Outputs | None"
    node: "Node"

    def __init__(self, layout: bytes) -> None:
        """`layout` is the code that its samples are logged with."""
        self._layout = layout
        self._alarms: "dict[int, tuple[int, int, int]]" = {}  # alarm -> when, in what order, and itself
        self._order = 0
        self._told_us = 0
        self._frame = b""
        self._send_us = 0
        self._asks: "list[tuple[Measured, Any]]" = []  # for reads of the sensors; the first is under way
        self._sampled = False  # since this start
        self._listening = True
        self._later: "list[tuple[Any, ...]]" = []  # events for the node, each with its details
        self.needs_ram: "set[object]" = set()  # whatever must not meet a deep sleep now

    def tell(self, event: str, at_us: int, *details: "Any") -> None:
        """Every input of the node passes through here."""
        self._told_us = max(self._told_us, at_us)
        getattr(self.node, event)(self._told_us, *details)

    def pause_at(self, now: int, span_us: int) -> int:
        """When it may next be busy for so long."""
        return self.node.mac.pause_at(now, span_us)

    def stamp(self) -> bytes:
        return struct.pack(">HQ", self.node.boot_number, self.clock.now())

    def measure(self, then: "Measured", detail: "Any") -> None:
        """Call `then` with `detail` and the values of a fresh read. If too many wait for one, all fail."""
        if len(self._asks) >= _MOST_ASKS:
            return then(detail, [None] * len(self.sensing.quantities))
        if not self._asks:
            self.set_alarm(_SAMPLE, 0)
        self._asks.append((then, detail))

    def _go_on_measuring(self) -> None:
        now = self.clock.now()
        if (pause_us := self.pause_at(now, chores.WRITE_US)) > now:
            return self.set_alarm(_SAMPLE, pause_us)
        wait_us = self.sensing.step()
        if wait_us is None:
            then, detail = self._asks.pop(0)
            if self._asks:
                self.set_alarm(_SAMPLE, 0)
            then(detail, self.sensing.values)
        else:
            self.set_alarm(_SAMPLE, self.clock.now() + wait_us)

    def take_sample(self, stamp_us: int, values: "list[int | None]") -> None:
        """Each sample is logged before it is sent. Recovery logs it together with the app's correction."""
        for counter in self.sensing.counters:
            counter.logged()
        if not self.node.recovery:
            self.log(stamp_us, values, b"")
        self.tell_vitals()
        self._tell_later("on_sample", stamp_us, values)
        self._sampled = True

    def tell_vitals(self) -> None:
        now = self.clock.now()
        self.set_alarm(VITALS, now + _VITALS_US)
        self.tell("on_vitals", now, self.sensing.energy, self.sensing.depth_mm)
        if self.node.stored:  # it has booted
            self._tell_condition()

    def _tell_condition(self) -> None:
        self.tell("on_condition", self.clock.now(), self.sensing.battery_mv, self.sensing.first_fault())

    def _tell_later(self, *event: "Any") -> None:
        self._later.append(event)
        self.set_alarm(LATER, 0)

    def _ring(self, alarm: int) -> None:
        if alarm == _SEND:
            self.driver.send(self._frame, self._send_us)
        elif alarm == _SENSE:
            self.driver.sense()
        elif alarm == _SAMPLE:
            self._go_on_measuring()
        elif alarm == chores.ALARM:
            self.chores.ring()
        elif alarm == _FETCH:
            self._fetch_now()
        else:
            self.sensing.read_battery()
            self.tell_vitals()

    def _fetch_now(self) -> None:
        queue = self.storage.queue
        number, records = queue.read(0)
        if number > queue.first:
            self.node.count("damaged_records")
            self.storage.write(queue.release, number)
            if self.node.outbox:
                self.node.outbox.recount(len(queue))
        if records:
            record = bytearray(records[0])
            if self.storage.values.get("former") and record[KEY_BYTES] <= _LAST_CODED:
                record[KEY_BYTES] |= FORMER  # or its one byte of code would pass for that of our own layout
            self._tell_later("on_fetched", bytes(record))

    # The node's calls

    def send(self, frame: bytes, at_us: int) -> None:
        self._frame, self._send_us = frame, at_us
        self.set_alarm(_SEND, max(at_us - self.driver.lead_us(len(frame)), 0))
        self.chores.sending(at_us)

    def sense(self, at_us: int) -> None:
        self.set_alarm(_SENSE, at_us)

    def ping(self, peer: int) -> None:
        self.driver.ping(peer)

    def listen(self, on: bool) -> None:
        self._listening = on
        self.driver.listen(on)

    def tune(self, channel: int, attenuation_db: int) -> None:
        self.driver.tune(channel, attenuation_db)

    def sample(self, stamp_us: int) -> None:
        self.measure(self.take_sample, stamp_us)

    def watch(self) -> None:
        self.measure(self._tell_later, "on_watched")

    def log(self, stamp_us: int, sensed: "Values", amendment: bytes) -> None:
        message = coded(READING, self.node.boot_number, stamp_us, self._layout)
        put_values(message, sensed)
        origin = struct.pack(">H", self.node.id)
        self.storage.write(self.storage.log.append, *[origin + one for one in (message, amendment) if one])
        self.console.note("sample", stamp_us, sensed)

    def read_log(self, number: int, count: int) -> None:
        log = self.storage.log
        number, records = log.read(log.end - 1 if number < 0 else number)
        at = number + len(records)
        while len(records) < count and at < log.end:
            at, more = log.read(at, _RECORD_BYTES * (count - len(records)))
            at += len(more)
            records += more
        self._tell_later("on_log", number, records[:count], log.first, log.end)

    def set_alarm(self, alarm: int, at_us: int) -> None:
        if at_us == NEVER:
            self._alarms.pop(alarm, None)
        else:
            self._order += 1
            self._alarms[alarm] = at_us, self._order, alarm

    def store(self, key: str, value: bytes) -> None:
        self.storage.store(key, value)

    def enqueue(self, record: bytes) -> None:
        self.storage.write(self.storage.queue.append, record)

    def fetch(self) -> None:
        self.set_alarm(_FETCH, 0)

    def dequeue(self) -> None:
        queue = self.storage.queue
        queue.pass_over(queue.first + 1)
        self.chores.write()

    def switch(self, output: int, on: bool) -> None:
        assert self.outputs
        self._tell_later("on_switched", output, self.outputs.switch(output, on))
        (self.needs_ram.add if self.outputs.is_active() else self.needs_ram.discard)("outputs")

    def write_package(self, at: int, data: bytes) -> None:
        from .install import air

        self.storage.write(air.write, at, data)

    def read_package(self, at: int, size: int) -> None:
        from .install import air

        self._tell_later("on_package", at, air.read(at, size))

    def install(self, firmware: bytes, chunk_bytes: int) -> None:
        from .install import air

        self._tell_later("on_install_failed", air.install(self.storage, firmware, chunk_bytes))

    def revert(self) -> None:
        raise RuntimeError("the new firmware reached no sink")

    def emit(self, data: bytes) -> None:
        self.chores.emit(self.stamp() + data)

    def drop(self, packet: "Packet", cause: str) -> None:
        if cause != UNHEARD:  # that is said of every send without an acknowledgement, though most arrive
            self.node.count("dropped_" + cause)
        self.console.note("drop", packet.key, cause)

    def note(self, text: str) -> None:
        self.console.note("log", text)

    def cipher(self, key: bytes) -> "Ccm":
        from .cipher import BoardCcm

        return BoardCcm(key)

"""The event loop: one node, and its `Port` on a board."""

import struct

import machine

from motecore.console import BOOTED
from motecore.frame import HEADER_BYTES, sender_of
from motecore.frame.kinds import READING
from motecore.frame.packet import KEY_BYTES
from motecore.frame.reading import FORMER, coded, put_values
from motecore.node import Node
from motecore.port import NEVER

from . import chores, pins, watchdog
from .clock import Clock
from .console import Console
from .drivers.base import FRAME, RANGED, SEND_DONE, SENSED
from .idle import WINDOW_US, Idle, steady_clocks
from .resting import Resting
from .sensing import Sensing, load
from .storage import Storage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from motecore.frame.packet import Packet
    from motecore.frame.reading import Values
    from motecore.security.ccm import Ccm

    from .drivers.base import Driver

    Measured = Callable[[Any, list[int | None]], None]
    from .outputs import Outputs

# The loop's own alarms. The node's are numbered from 0.
_SEND = -1
_SENSE = -2
_SAMPLE = -3
_FETCH = -4
_VITALS = -5
_LATER = -6

_VITALS_US = 600_000_000
_LONG_WAIT_US = 500_000
_DAY_US = 86_400_000_000
_MOST_ASKS = 4
_RECORD_BYTES = 16  # of the log, about
_HEALTHY_US = 60_000_000
_LAST_CODED = 3  # readings, batches and means are the types from 1 to this


class Mote:
    def __init__(self, config: "dict[str, Any]") -> None:
        steady_clocks()
        board, settings = config["board"], config["node"]
        self._held = [
            machine.Pin(hold["pin"], machine.Pin.OUT, value=hold["level"]) for hold in board["hold"]
        ]
        self.outputs: "Outputs | None" = None
        if config.get("outputs"):
            from .outputs import Outputs

            self.outputs = Outputs(config["outputs"])
        self.clock = Clock()
        self.storage = Storage(
            config["log_bytes"], bool(settings["sensors"]), config.get("segment_blocks", 0)
        )
        if request := self.storage.values.pop("install", b""):
            from .install import air

            air.install_at_boot(self.storage, request)
        self.sensing = Sensing(config, self.clock.now)
        module = load("motefw.drivers." + board["link"]["driver"])
        self.driver: "Driver" = module.create(board, settings["link"], settings["id"], self.clock.now)
        self.drivers = {board["link"]["driver"]: self.driver}  # a bridge has two
        pins.keep_board(board)
        self.console = Console(self, config)
        self.chores = chores.Chores(self)
        self._alarms: "dict[int, tuple[int, int, int]]" = {}  # alarm -> when, in what order, and itself
        self._order = 0
        self._told_us = 0
        self._frame = b""
        self._send_us = 0
        self._asks: "list[tuple[Measured, Any]]" = []  # for reads of the sensors; the first is under way
        self._listening = True
        self._firmware: str = config["firmware"]
        self._record: "dict[str, Any]" = config.get("boot", {})  # the boot loader's
        self._later: "list[tuple[Any, ...]]" = []  # events for the node, each with its details
        self.needs_ram: "set[object]" = set()  # whatever must not meet a deep sleep now
        self.sleep_fault: "str | None" = None  # why the last one could not be had
        self._layout = bytes.fromhex(settings["aggregation"]["code"])
        self._sampled = not settings["app"].get("interval_us")
        self.node = Node(settings, self)
        dozes = not (self.node.is_sink or config.get("steady_clock"))
        counters = self.sensing.counters
        self.idle = Idle(self.clock, self.driver, self.node.link, board["tick_us"], dozes, counters)

    def boot(self) -> None:
        self.sensing.read_vitals()
        self.tell_vitals()
        self.storage.values["reset"] = self.console.reset_cause.encode()
        self._recall(self.storage.values)
        self.tell("boot", self.clock.now(), self.storage.values, len(self.storage.queue))
        self._tell_condition()
        self.console.say(BOOTED)

    def is_healthy(self) -> bool:
        return self._sampled and self.clock.now() >= _HEALTHY_US and not self._awaits_sink()

    def wait(self, until_us: int, resting: Resting, proven: bool) -> None:
        now = self.clock.now()
        if until_us <= now:
            return
        self.chores.collect(now, until_us)
        may_doze = now > self.console.heard_us + WINDOW_US
        if not self._listening and until_us > now + _LONG_WAIT_US:
            resting.rest(self._work_due_us(now), may_doze, proven)
        self.idle.wait(min(until_us, now + watchdog.FEED_US), may_doze, self._listening)

    def _work_due_us(self, now: int) -> int:
        """The vitals are not worth a waking of their own."""
        dues = [due_us for due_us, _, alarm in self._alarms.values() if alarm != _VITALS]
        return min(dues) if dues else now + _DAY_US

    def _recall(self, values: "dict[str, bytes]") -> None:
        """Add what the node should know of the firmware, and of the last failure."""
        record = self._record
        values["firmware"] = bytes.fromhex(self._firmware)
        if record.get("trial"):
            values["trial"] = b""
        if record.get("failures") or record.get("reverted"):
            from .failure import history

            values.update(history(record))

    def _awaits_sink(self) -> bool:
        return bool(self.node.update and self.node.update.on_trial)

    def turn(self) -> int:
        """Serve the link, the console and one alarm. Returns when there is more to do.

        The node is told from here, with few calls between: an RP2040's stack holds only about 28.
        """
        driver = self.driver
        while report := driver.poll():
            if event := self._take(*report):
                self.tell(*event)
        self.console.serve()
        due_us, _, alarm = min(self._alarms.values())  # the vitals' alarm is always there
        if due_us <= self.clock.now():
            del self._alarms[alarm]
            if alarm >= 0:
                self.tell("on_alarm", self.clock.now(), alarm)
            elif alarm == _LATER:
                events, self._later = self._later, []
                for name, *details in events:
                    self.tell(name, self.clock.now(), *details)
            else:
                self._ring(alarm)
            due_us = 0 if driver.pending() else min(self._alarms.values())[0]
        link_us = driver.next_poll_us()
        return due_us if link_us is None else min(due_us, link_us)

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
        self.set_alarm(_VITALS, now + _VITALS_US)
        self.tell("on_vitals", now, self.sensing.energy, self.sensing.depth_mm)
        if self.node.stored:  # it has booted
            self._tell_condition()

    def _tell_condition(self) -> None:
        self.tell("on_condition", self.clock.now(), self.sensing.battery_mv, self.sensing.first_fault())

    def _tell_later(self, *event: "Any") -> None:
        self._later.append(event)
        self.set_alarm(_LATER, 0)

    def _take(self, kind: int, at_us: int, first: "Any", second: "Any") -> "tuple[Any, ...] | None":
        """Gives the event, if any, that a report of the driver is for the node."""
        if kind == FRAME:
            neighbours = self.console.neighbours
            if neighbours is None or (len(first) >= HEADER_BYTES and sender_of(first) in neighbours):
                self.node.count("frames_heard")
                self.console.note("heard", first, second)
                return "on_frame", at_us, first, second
        elif kind == SEND_DONE:
            self.console.note("sent", self._frame, first)
            self.node.count("frames_" + first)
            return "on_sent", at_us, first
        elif kind == SENSED:
            return "on_sensed", at_us, first, second
        elif kind == RANGED:
            link = self.node.link
            range_mm = None if second is None else second * link.range_m * 500 // link.reach_us
            return "on_range", at_us, first, range_mm
        else:
            self.console.tested(self.driver, first)
        return None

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

    # The port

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
        self.node.count("dropped_" + cause)
        self.console.note("drop", packet.key, cause)

    def note(self, text: str) -> None:
        self.console.note("log", text)

    def cipher(self, key: bytes) -> "Ccm":
        from .cipher import BoardCcm

        return BoardCcm(key)


def run(config: "dict[str, Any]", on_healthy: "Callable[[], None]") -> None:
    """Run the node until Ctrl-C or a crash. `on_healthy` is called after a minute and a first sample."""
    mote = None
    try:
        watchdog.start()
        mote = (load("motefw.bridge").BridgeMote if "bridge" in config["node"] else Mote)(config)
        resting = Resting(mote, config)
        config.clear()
        mote.chores.pace_collections()
        resting.start()
        dog, proven = watchdog.start(), False
        while True:
            dog.feed()
            until_us = mote.turn()
            if not proven and mote.is_healthy():
                mote.chores.do("healthy", chores.WRITE_US, on_healthy)
                proven = True
            mote.wait(until_us, resting, proven)
    except KeyboardInterrupt:
        watchdog.loosen()
        raise
    finally:
        if mote and mote.outputs:  # nothing will keep their time limits now
            mote.outputs.make_safe()

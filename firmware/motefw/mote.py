"""The event loop: it sets up a board for one node, serves it, and waits."""

import machine

from motecore.console import BOOTED
from motecore.frame import HEADER_BYTES, sender_of
from motecore.node import Node

from . import chores, pins, watchdog
from .clock import Clock
from .console import Console
from .drivers.base import FRAME, RANGED, SEND_DONE, SENSED
from .idle import WINDOW_US, Idle, steady_clocks
from .port import LATER, VITALS, BoardPort
from .resting import Resting
from .sensing import Sensing, load
from .storage import Storage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_LONG_WAIT_US = 500_000
_DAY_US = 86_400_000_000
_HEALTHY_US = 60_000_000


class Mote(BoardPort):
    def __init__(self, config: "dict[str, Any]") -> None:
        steady_clocks()
        board, settings = config["board"], config["node"]
        super().__init__(bytes.fromhex(settings["aggregation"]["code"]))
        self._held = [
            machine.Pin(hold["pin"], machine.Pin.OUT, value=hold["level"]) for hold in board["hold"]
        ]
        self.outputs = None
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
        self.driver = module.create(board, settings["link"], settings["id"], self.clock.now)
        self.drivers = {board["link"]["driver"]: self.driver}  # a bridge has two
        pins.keep_board(board)
        self.console = Console(self, config)
        self.chores = chores.Chores(self)
        self._firmware: str = config["firmware"]
        self._record: "dict[str, Any]" = config.get("boot", {})  # the boot loader's
        self.sleep_fault: "str | None" = None  # why the last deep sleep could not be had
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
        dues = [due_us for due_us, _, alarm in self._alarms.values() if alarm != VITALS]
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
            elif alarm == LATER:
                events, self._later = self._later, []
                for name, *details in events:
                    self.tell(name, self.clock.now(), *details)
            else:
                self._ring(alarm)
            due_us = 0 if driver.pending() else min(self._alarms.values())[0]
        link_us = driver.next_poll_us()
        return due_us if link_us is None else min(due_us, link_us)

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

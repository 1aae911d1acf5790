"""The event loop, and the emulator's `Port`. Times here are true nanoseconds; nodes see their own clocks."""

import gc
import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from heapq import heappop, heappush
from typing import Any, Protocol, cast

from motecore import port
from motecore.battery import RUNS_FROM
from motecore.frame.packet import Packet
from motecore.node import FULL, Node
from motecore.security.ccm import Ccm

from ..medium import ALARM, BATCH, BATTERY, EMPTY, IDLE, RECEIVED, SENSED, SENT, Medium, Station
from ..scenario.plan import Member, Plan
from .cipher import SharedCcm
from .log import Log
from .own_code import blame
from .pings import Burst, Pings


@contextmanager
def rare_collections() -> Iterator[None]:
    """A run makes almost no cycles, and looking for them at the usual rate would take a tenth of its time."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class Environment(Protocol):
    """What lies beyond a mote's port, apart from the medium."""

    make_node: Callable[[dict[str, Any], port.Port], Node]

    def sample(self, mote: "EmulatedMote", stamp_us: int) -> Sequence[int | None]: ...

    def watched(self, mote: "EmulatedMote") -> Sequence[int | None]: ...

    def emitted(self, mote: "EmulatedMote", data: bytes) -> None: ...

    def dropped(self, mote: "EmulatedMote", packet: Packet, cause: str) -> None: ...

    def ran_out(self, mote: "EmulatedMote") -> None: ...

    def reboot(self, mote: "EmulatedMote") -> None: ...


class Engine:
    def __init__(self, plan: Plan, medium: Medium, environment: Environment) -> None:
        self.plan = plan
        self.medium = medium
        medium.use_batches()
        self.environment = environment
        self.now = 0
        self.receptions = 0
        self.stopped = False  # set it to end `run` after the next call
        self.ciphers: dict[bytes, Ccm] = {}
        # Nodes' alarms are the medium's. These are other calls: (time, ticket, function).
        self._agenda: list[tuple[int, int, Callable[[], None]]] = []
        self._tickets = itertools.count()
        # Events due as soon as the present one is over: (mote, its node then, event, arguments).
        self.answers: deque[tuple[EmulatedMote, Node, str, tuple[object, ...]]] = deque()
        self.pings = Pings(self)
        self.motes = [EmulatedMote(self, member) for member in plan.members]
        self.nodes: list[Node] = [None] * len(plan.stations)  # type: ignore[list-item]  # of the latest boots
        # Each is told (kind, at_ns, index, slot, a, b) for every event of the medium but alarms.
        # A batch comes as its receptions, without their SNR. Pings are left out.
        self.watchers: list[Callable[[int, int, int, int, int, int], None]] = []

    def call_at(self, at_ns: int, function: Callable[[], None]) -> None:
        """Call a function after all that the medium and the nodes do at that time."""
        heappush(self._agenda, (max(at_ns, self.now), next(self._tickets), function))

    def run(self, until_ns: int) -> None:
        self.stopped = False
        self.call_at(until_ns, lambda: setattr(self, "stopped", True))
        medium, agenda, answers, nodes = self.medium, self._agenda, self.answers, self.nodes
        frames, clocks, receivers = medium.frames, medium.clocks, medium.receivers
        advance = self._advance_watched if self.watchers else medium.advance
        has_level = any(tier.link.has_level for tier in self.plan.tiers)
        levels = medium.levels if has_level else itertools.repeat(None)
        index, receptions = -1, 0
        try:
            while True:
                while answers:
                    mote, node, event, arguments = answers.popleft()
                    index = mote.index
                    if mote.running and node is mote.node:
                        getattr(node, event)(mote.local_us(), *arguments)
                kind, self.now, index, slot, a, b = advance(agenda[0][0])
                if kind == RECEIVED:
                    receptions += 1
                    frame = frames[slot]
                    if type(frame) is Burst:
                        self.pings.heard(index, frame)
                    else:
                        on_frame = nodes[index].on_frame
                        on_frame(clocks[0], frame, a if has_level else None)
                elif kind == ALARM:
                    nodes[index].on_alarm(clocks[0], a)
                elif kind == SENT:
                    frame = frames[slot]
                    if type(frame) is Burst:
                        self.pings.sent(index, frame, a != 0)
                    elif a or not self.pings.postpone(index, frame):
                        nodes[index].on_sent(clocks[0], port.SENT if a else port.CHANNEL_BUSY)
                elif kind == BATCH:
                    receptions += a
                    frame = frames[slot]
                    for index, now, level in zip(receivers[:a], clocks, levels):  # noqa: B905
                        on_frame = nodes[index].on_frame  # a method call would be slower, since it is none
                        on_frame(now, frame, level)
                elif kind == SENSED:
                    nodes[index].on_sensed(clocks[0], b != 0, a if has_level else None)
                elif kind == IDLE:
                    heappop(agenda)[2]()
                    if self.stopped:
                        return
                elif kind == BATTERY:
                    mote = self.motes[index]
                    mote.energy = a
                    mote.node.on_vitals(clocks[0], a, mote.depth_mm)
                    if a < RUNS_FROM and mote.member.guards_battery:
                        self.environment.ran_out(mote)
                elif kind == EMPTY:
                    self.environment.ran_out(self.motes[index])
        except Exception as error:
            if index >= 0:
                blame(error, self.plan.scenario, self.plan.stations[index].id, self.now / 1e9)
            raise
        finally:
            self.receptions += receptions

    def _advance_watched(self, until_ns: int) -> tuple[int, int, int, int, int, int]:
        kind, at_ns, _, slot, a, _ = event = self.medium.advance(until_ns)
        if type(self.medium.frames.get(slot)) is Burst:
            return event
        for watcher in self.watchers:
            if kind == BATCH:
                for index, level in zip(self.medium.receivers[:a], self.medium.levels, strict=False):
                    watcher(RECEIVED, at_ns, index, slot, level, 0)
            elif kind != IDLE and kind != ALARM:
                watcher(*event)
        return event


class EmulatedMote(Station):
    """One node's hardware: its clock, its flash and its place on the medium. It outlives reboots."""

    __slots__ = ("engine", "member", "node", "running")

    node: Node  # of the latest boot
    records: Log  # the environment's, since it reads samples again

    def __init__(self, engine: Engine, member: Member, second_station: int = 0) -> None:
        link = engine.plan.link if second_station else engine.plan.tier_of(member.id).link
        super().__init__(engine.medium, second_station or member.index, 1000 * link.turnaround_us)
        self.engine = engine
        self.member = member
        self.running = False
        self.origin = 0  # when it booted
        self.energy = FULL
        self.depth_mm = round(member.position[2] * 1000)
        self.stored = {"nonce": member.seed.to_bytes(4, "big") + bytes(3)}
        self.queue: deque[bytes] = deque()
        self.package = b""

    def switch_on(self) -> None:
        self.running, self.origin = True, self.engine.now
        self.engine.medium.power(self.index, True)
        self.start_clock(round(self.member.clock_ppm * 1000))
        self.tune(0, 0)

    def start(self, make_node: Callable[[port.Port], Node]) -> None:
        engine = self.engine
        self.switch_on()
        try:
            self.node = engine.nodes[self.index] = make_node(cast(port.Port, self))
            self.node.on_vitals(0, self.energy, self.depth_mm)
            self.node.boot(0, dict(self.stored), len(self.queue))
        except Exception as error:
            blame(error, engine.plan.scenario, self.member.id, engine.now / 1e9)
            raise

    def stop(self) -> None:
        self.running = False
        self.engine.medium.power(self.index, False)
        self.engine.pings.restore(self)

    def soon(self, event: str, *arguments: object) -> None:
        """Give the node an event once the present one is over, unless it has stopped by then."""
        self.engine.answers.append((self, self.node, event, arguments))

    # The rest of `Port`

    def ping(self, peer: int) -> None:
        self.engine.pings.begin(self, peer)

    def sample(self, stamp_us: int) -> None:
        if self.member.sample_s:
            self._after_the_sensors(lambda: self._sampled(stamp_us))
        else:
            self._sampled(stamp_us)

    def _after_the_sensors(self, then: Callable[[], None]) -> None:
        node, end_ns = self.node, self.engine.now + round(self.member.sample_s * 1e9)
        self.engine.call_at(end_ns, lambda: then() if self.running and self.node is node else None)

    def _sampled(self, stamp_us: int) -> None:
        engine = self.engine
        engine.answers.append(
            (self, self.node, "on_sample", (stamp_us, engine.environment.sample(self, stamp_us)))
        )

    def watch(self) -> None:
        def watched() -> None:
            self.soon("on_watched", self.engine.environment.watched(self))

        if self.member.sample_s:
            self._after_the_sensors(watched)
        else:
            watched()

    def log(self, stamp_us: int, sensed: Sequence[int | None], amendment: bytes) -> None:
        if amendment:  # the sample is there already: no power fails within an event
            self.records.add(amendment)

    def read_log(self, number: int, count: int) -> None:
        self.soon("on_log", *self.records.read(number, count), self.records.first, self.records.end)

    def store(self, key: str, value: bytes) -> None:
        self.stored[key] = value

    def enqueue(self, record: bytes) -> None:
        self.queue.append(record)

    def fetch(self) -> None:
        self.soon("on_fetched", self.queue[0])

    def dequeue(self) -> None:
        self.queue.popleft()

    def switch(self, output: int, on: bool) -> None:
        self.soon("on_switched", output, on)

    def write_package(self, at: int, data: bytes) -> None:
        self.package = self.package[:at] + data

    def read_package(self, at: int, size: int) -> None:
        self.soon("on_package", at, self.package[at : at + size])

    def install(self, firmware: bytes, chunk_bytes: int) -> None:
        """It runs the same code as before, under the new name."""
        self.stored |= {"fallback": self.stored["firmware"], "firmware": firmware, "trial": b""}
        self.stored.pop("reverted", None)
        self.engine.call_at(0, lambda: self.engine.environment.reboot(self))

    def revert(self) -> None:
        stored = self.stored
        stored |= {
            "reverted": stored["firmware"],
            "firmware": stored["fallback"],
            "failure": b"reached no sink",
        }
        self.engine.call_at(0, lambda: self.engine.environment.reboot(self))

    def emit(self, data: bytes) -> None:
        self.engine.environment.emitted(self, data)

    def drop(self, packet: Packet, cause: str) -> None:
        self.engine.environment.dropped(self, packet, cause)

    def note(self, text: str) -> None:
        """Whoever wants the lines watches `Node.log`."""

    def cipher(self, key: bytes) -> Ccm:
        ciphers = self.engine.ciphers
        if key not in ciphers:
            ciphers[key] = SharedCcm(key)
        return ciphers[key]

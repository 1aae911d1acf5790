"""The event loop, and the emulator's `Port`. Times here are true nanoseconds; nodes see their own clocks."""

import itertools
from collections import deque
from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from typing import Any, Protocol

from motecore import port
from motecore.frame.packet import Packet
from motecore.node import FULL, Node
from motecore.security.ccm import Ccm

from ..medium import BATTERY, EMPTY, IDLE, RECEIVED, SENSED, SENT, Medium
from ..scenario.plan import Member, Plan
from .cipher import SharedCcm
from .own_code import blame

_RATE = 10**12  # a perfect clock counts 10**9 microseconds in this many nanoseconds
_PING_TIMEOUT_NS = 4 * 10**9


class World(Protocol):
    """What lies beyond a mote's port, apart from the medium."""

    def sample(self, mote: "Mote", stamp_us: int) -> Sequence[int | None]: ...

    def emitted(self, mote: "Mote", data: bytes) -> None: ...

    def dropped(self, mote: "Mote", packet: Packet, cause: str) -> None: ...

    def ran_out(self, mote: "Mote") -> None: ...


class Engine:
    def __init__(self, plan: Plan, medium: Medium, world: World) -> None:
        self.plan = plan
        self.medium = medium
        self.world = world
        self.now = 0
        self.receptions = 0
        self.stopped = False  # set it to end `run` at the next alarm or call
        self.ciphers: dict[bytes, Ccm] = {}
        # (time, ticket, mote, alarm number or function). Tickets keep the order of setting.
        self.agenda: list[tuple[int, int, Any, Any]] = []
        self.tickets = itertools.count()
        self.motes = [Mote(self, member) for member in plan.members]
        # Each is told (kind, at_ns, index, slot, a, b) for every event of the medium.
        self.watchers: list[Callable[[int, int, int, int, int, int], None]] = []

    def call_at(self, at_ns: int, function: Callable[[], None]) -> None:
        heappush(self.agenda, (max(at_ns, self.now), next(self.tickets), None, function))

    def run(self, until_ns: int) -> None:
        self.stopped = False
        self.call_at(until_ns, lambda: setattr(self, "stopped", True))
        agenda, motes, frames = self.agenda, self.motes, self.medium.frames
        advance = self._advance_watched if self.watchers else self.medium.advance
        has_level = self.plan.link.has_level
        mote: Mote | None = None
        try:
            while True:
                kind, self.now, index, slot, a, b = advance(agenda[0][0])
                if kind == IDLE:
                    _, ticket, mote, what = heappop(agenda)
                    if mote is None:
                        what()
                        if self.stopped:
                            return
                    elif type(what) is not int:
                        if ticket > mote.booted_ticket:
                            what()
                    elif mote.alarms.get(what) == ticket:
                        mote.node.on_alarm((self.now - mote.origin) * mote.rate // _RATE, what)
                    continue
                mote = motes[index]
                if not mote.running:
                    continue
                now = (self.now - mote.origin) * mote.rate // _RATE
                if kind == RECEIVED:
                    self.receptions += 1
                    mote.node.on_frame(now, frames[slot], a if has_level else None)
                elif kind == SENT:
                    mote.node.on_sent(now, port.SENT if a else port.CHANNEL_BUSY)
                elif kind == SENSED:
                    mote.node.on_sensed(now, b != 0, a if has_level else None)
                elif kind == BATTERY:
                    mote.energy = a
                    mote.node.on_vitals(now, a, mote.depth_mm)
                elif kind == EMPTY:
                    self.world.ran_out(mote)
        except Exception as error:
            if mote:
                blame(error, self.plan.scenario, mote.member.id, self.now / 1e9)
            raise

    def _advance_watched(self, until_ns: int) -> tuple[int, int, int, int, int, int]:
        event = self.medium.advance(until_ns)
        if event[0] != IDLE:
            for watcher in self.watchers:
                watcher(*event)
        return event


class Mote:
    """One node's hardware: its clock, its flash and its place on the medium. It outlives reboots."""

    node: Node  # of the latest boot

    def __init__(self, engine: Engine, member: Member) -> None:
        self.engine = engine
        self.member = member
        self.index = member.index
        self.running = False
        self.origin = 0  # when it booted
        self.rate = 10**9 + round(member.clock_ppm * 1000)
        self.energy = FULL
        self.depth_mm = round(member.position[2] * 1000)
        self.alarms: dict[int, int] = {}  # the ticket of each alarm's latest setting
        self.booted_ticket: float = 0  # calls with older tickets belong to an earlier boot
        self.stored = {"nonce": member.seed.to_bytes(4, "big") + bytes(3)}
        self.queue: deque[bytes] = deque()
        self._medium = engine.medium
        self._turnaround_ns = engine.plan.link.turnaround_us * 1000

    def start(self, make_node: Callable[[port.Port], Node]) -> None:
        engine = self.engine
        self.running, self.origin, self.booted_ticket = True, engine.now, next(engine.tickets)
        self._medium.power(self.index, True)
        self._medium.tune(self.index, 0)
        try:
            self.node = make_node(self)
            self.node.on_vitals(0, self.energy, self.depth_mm)
            self.node.boot(0, dict(self.stored), len(self.queue))
        except Exception as error:
            blame(error, engine.plan.scenario, self.member.id, engine.now / 1e9)
            raise

    def stop(self) -> None:
        self.running, self.booted_ticket = False, float("inf")
        self.alarms.clear()
        self._medium.power(self.index, False)

    def local_us(self) -> int:
        """What its clock shows now."""
        return (self.engine.now - self.origin) * self.rate // _RATE

    def true_ns(self, local_us: int) -> int:
        """When its clock first shows this."""
        return self.origin - (-local_us * _RATE // self.rate)

    def soon(self, event: str, *arguments: object, delay_ns: int = 0) -> None:
        """Give the node an event once the present one is over, unless it has stopped by then."""
        engine = self.engine

        def call() -> None:
            getattr(self.node, event)(self.local_us(), *arguments)

        heappush(engine.agenda, (engine.now + delay_ns, next(engine.tickets), self, call))

    # Port

    def send(self, frame: bytes, at_us: int) -> None:
        at_ns = max(self.true_ns(at_us), self.engine.now + self._turnaround_ns)
        self._medium.transmit(self.index, at_ns, frame)

    def sense(self, at_us: int) -> None:
        self._medium.sense(self.index, max(self.true_ns(at_us), self.engine.now))

    def ping(self, peer: int) -> None:
        """A ping and its answer cost their energy and time. They neither suffer nor cause collisions."""
        engine, medium = self.engine, self._medium
        link, member = engine.plan.link, engine.plan.by_id.get(peer)
        burst_s = link.airtime_us(0) / 1e6
        medium.spend(self.index, burst_s * engine.plan.power.send_w)
        if member and member is not self.member and engine.motes[member.index].running:
            distance_m, snr_db = medium.path(self.index, member.index)
            if distance_m <= link.range_m and snr_db > -float("inf"):
                medium.spend(member.index, burst_s * engine.plan.power.send_w)
                delay_ns = round(2e9 * (burst_s + distance_m / medium.channel.speed_mps))
                self.soon("on_range", peer, round(distance_m * 1000), delay_ns=delay_ns)
                return
        self.soon("on_range", peer, None, delay_ns=_PING_TIMEOUT_NS)

    def listen(self, on: bool) -> None:
        self._medium.listen(self.index, on)

    def tune(self, channel: int, cut_db: int) -> None:
        self._medium.tune(self.index, channel, cut_db)

    def sample(self, stamp_us: int) -> None:
        self.soon("on_sample", stamp_us, self.engine.world.sample(self, stamp_us))

    def set_alarm(self, alarm: int, at_us: int) -> None:
        engine = self.engine
        self.alarms[alarm] = ticket = next(engine.tickets)
        if at_us != port.NEVER:
            heappush(engine.agenda, (max(self.true_ns(at_us), engine.now), ticket, self, alarm))

    def store(self, key: str, value: bytes) -> None:
        self.stored[key] = value

    def enqueue(self, record: bytes) -> None:
        self.queue.append(record)

    def fetch(self) -> None:
        self.soon("on_fetched", self.queue[0])

    def dequeue(self) -> None:
        self.queue.popleft()

    def emit(self, data: bytes) -> None:
        self.engine.world.emitted(self, data)

    def drop(self, packet: Packet, cause: str) -> None:
        self.engine.world.dropped(self, packet, cause)

    def cipher(self, key: bytes) -> Ccm:
        ciphers = self.engine.ciphers
        if key not in ciphers:
            ciphers[key] = SharedCcm(key)
        return ciphers[key]

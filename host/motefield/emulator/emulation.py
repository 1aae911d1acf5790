"""One run of a scenario: nodes, the world around them, and the host behind their sinks."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from motecore.bridge.crossing import packet_from_below
from motecore.frame.kinds import READING
from motecore.frame.packet import KEY_BYTES, Packet
from motecore.frame.reading import coded, put_values
from motecore.node import Node
from motecore.port import Port

from ..cnode.node import CNode
from ..errors import InputError
from ..medium.field import medium_of
from ..scenario.following import board_for, has_link
from ..scenario.model import Scenario
from ..scenario.plan import Member, Plan
from ..scenario.signals import Signals
from ..sink import Command, Heard, Reading, Sink
from ..sink.rawlog import log_bytes, samples_held
from .batteries import Batteries
from .bridge import BridgedEngine
from .distance_energy import DistanceEnergy
from .engine import EmulatedMote, Engine, rare_collections
from .faults import REBOOTED, Faults
from .ledger import Key, Ledger
from .log import Log
from .own_code import import_own
from .probe import probes_for
from .schedule import Schedule, duration_s
from .summary import Death, summarise
from .watchdog import watchdog

_WINDOW = 100
_ROUNDS = 200  # how often a run reports progress


class Emulation:
    """Make one, hook into it if you wish, then `run` it."""

    @rare_collections()
    def __init__(self, scenario: Scenario, folder: Path | None = None, *, explain: bool = False) -> None:
        """`folder` is where probes may write. With `explain` the medium tells watchers of missed frames."""
        self._started_cpu_s = time.process_time()
        import_own(scenario)
        self.scenario = scenario
        self.folder = folder
        self.plan = plan = Plan(scenario)
        sources = sum(member.is_source for member in plan.members)
        for tier in plan.tiers:
            _check_boards(tier)
        self.duration_s = duration_s(plan)
        self.schedule = Schedule(plan)
        self.true_s = self.schedule.true_s
        self.on_battery = [member.index for member in plan.members if member.battery_j < math.inf]
        self.medium = medium_of(plan, explain=explain)
        self.engine = (BridgedEngine if scenario.above else Engine)(plan, self.medium, self)
        self.motes = self.engine.motes
        for mote in self.motes:
            mote.records = self._log_of(mote.member)
        self.signals = Signals(plan)
        self.sink = Sink(plan)
        recovers = any("recovery" in tier.stack.layers for tier in plan.tiers)
        recoverable = self._recoverable if recovers else None
        self.ledger = Ledger(self.sink.covers, max(_WINDOW, sources), recoverable)
        self.deaths: dict[int, float] = {}  # by index: when a node was killed or its battery ran out
        self.emptied: set[int] = set()  # the indices of those whose battery ran out
        self.first_death: Death | None = None  # of a battery

        self.make_node: Callable[[dict[str, Any], Port], Node] = self._own_node
        self._libraries = {node.id: node.library for node in scenario.nodes if node.library}
        # Each is told of every reading's first arrival, and at the end of those that are not final.
        self.readers: list[Callable[[Reading], None]] = []
        self.started = False
        self._settle_at = 0
        self.batteries = Batteries(self)
        if scenario.energy.model == "thorp":
            DistanceEnergy(self)
        self.faults = Faults(self)
        self.probes = probes_for(self)

    @property
    def now_s(self) -> float:
        return self.engine.now / 1e9

    def at(self, time_s: float, function: Callable[[], None]) -> None:
        self.engine.call_at(round(time_s * 1e9), function)

    def advance(self, until_s: float) -> None:
        """Run on to a time, switching each node on as its moment comes."""
        with watchdog(self.scenario, lambda: self.engine.now):
            self._start()
            self.engine.run(round(until_s * 1e9))

    @rare_collections()
    def run(self, progress: Callable[[float], None] | None = None) -> dict[str, Any]:
        """Run to the end, and return the summary."""
        plan, ledger = self.plan, self.ledger
        # Settling must be rarer than any frame's flight, since a frame in flight is held by nobody.
        least_s = 10 * (plan.link.airtime_us(plan.link.mtu) + 10 * plan.link.reach_us) / 1e6
        step_s = max(min(self.duration_s / _ROUNDS, _WINDOW * plan.interval_s), least_s)
        while self.now_s < self.duration_s - 1e-6 and not (
            self.scenario.run.until_worn_out and self._worn_out()
        ):
            self.advance(min(self.now_s + step_s, self.duration_s))
            if len(ledger) > self._settle_at:
                ledger.settle(self.held())
                self._settle_at = 2 * len(ledger.open) + 4 * len(self.motes) + 10_000
            if progress:
                progress(self.now_s / self.duration_s)
        return self.finish()

    def finish(self) -> dict[str, Any]:
        """Close the accounts at the present time, and return the summary."""
        self._take(self.sink.finish(self.engine.now // 1000))
        self.ledger.settle(self.held(), final=True)
        summary = summarise(self)
        for probe in self.probes:
            summary |= probe.summary()
        return summary | {"cpu_s": round(time.process_time() - self._started_cpu_s, 3)}

    def held(self) -> Iterator[Packet]:
        """Every copy of a packet in a node's memory or flash."""
        return (packet for mote in self.motes for packet in held_by(mote))

    def time_text(self, node: int, boot: int, uptime_ms: int) -> str | None:
        """When a reading was made: in true seconds, or in a series' own time. None if outside the series."""
        series = self.plan.series
        if series and (member := self.plan.by_id[node]).series_node is not None:
            slot = self.signals.slot(member, self.schedule.own_s(node, boot, uptime_ms))
            end = min(series.slots, self.schedule.end_row(node, boot))
            return series.time_text(member.series_node, slot) if 0 <= slot < end else None
        return f"{self.true_s(node, boot, uptime_ms):.3f}"

    # A node's life

    def _start(self) -> None:
        if self.started:
            return
        self.started = True
        for mote in self.motes:
            if mote.member.boot_s:
                mote.stop()
                self.at(mote.member.boot_s, partial(self.switch_on, mote))
            else:
                self.boot(mote)

    def switch_on(self, mote: EmulatedMote) -> None:
        """Boot a node, unless it runs already, is yet to be installed, or a fault keeps it off."""
        installed = self.engine.now >= round(mote.member.boot_s * 1e9)
        if installed and not (mote.running or self.is_down(mote)):
            self.boot(mote)

    def is_down(self, mote: EmulatedMote) -> bool:
        """Whether a node is dead, waits for charge, or is stopped by a fault."""
        return (
            mote.index in self.deaths
            or mote.index in self.batteries.waiting
            or self.faults.absence(mote) is not None
        )

    def boot(self, mote: EmulatedMote) -> None:
        member = mote.member
        config = self.plan.config(member)
        config["app"] |= self.schedule.resume(member, self.now_s, self.ledger.generated_by_node[member.id])
        mote.start(partial(self.make_node, config))
        self.schedule.booted(member, mote.node.boot_number, self.now_s)

    def _own_node(self, config: dict[str, Any], port: Port) -> Node:
        library = self._libraries.get(config["id"])
        return CNode(library, config, port) if library else Node(config, port)

    def halt(self, mote: EmulatedMote, cause: str) -> None:
        """Cut a node's power. What it holds outside its flash is lost."""
        if mote.running:
            for packet in mote.node.held():
                self.dropped(mote, packet, cause)
            mote.stop()
            self.schedule.stop(mote.member, self.now_s)

    def reboot(self, mote: EmulatedMote) -> None:
        self.halt(mote, REBOOTED)
        self.switch_on(mote)

    def retire(self, mote: EmulatedMote, cause: str) -> None:
        """End a node for good, its flash included."""
        self.halt(mote, cause)
        self.deaths.setdefault(mote.index, self.now_s)
        for packet in _in_flash(mote):
            self.dropped(mote, packet, cause)
        mote.queue.clear()
        mote.records.erase()

    # The engine's Environment

    def sample(self, mote: EmulatedMote, stamp_us: int) -> Sequence[int | None]:
        member, boot, uptime_ms = mote.member, mote.node.boot_number, stamp_us // 1000
        self.ledger.made((member.id, boot, uptime_ms), self.engine.now)
        if self.schedule.moves_rows:
            self.schedule.take_row(member.id, boot, uptime_ms)
        if mote.node.recovery:  # nothing else reads the log
            mote.records.add_sample(boot, uptime_ms)
        return self._sense(member, boot, uptime_ms)

    def watched(self, mote: EmulatedMote) -> Sequence[int | None]:
        return self._sense(mote.member, mote.node.boot_number, mote.local_us() // 1000)

    def emitted(self, mote: EmulatedMote, data: bytes) -> None:
        self._take(self.sink.feed(self.engine.now // 1000, mote.member.id, data))

    def dropped(self, mote: EmulatedMote, packet: Packet, cause: str) -> None:
        self.ledger.dropped(packet, self.faults.cause(mote, cause) if self.scenario.faults else cause)

    def ran_out(self, mote: EmulatedMote) -> None:
        self.batteries.ran_out(mote)

    def _sense(self, member: Member, boot: int, uptime_ms: int) -> Sequence[int | None]:
        if sample_j := self.plan.powers[member.board].sample_j:
            self.medium.spend(member.index, sample_j)
        return self._values(member, boot, uptime_ms)

    def _values(self, member: Member, boot: int, uptime_ms: int) -> Sequence[int | None]:
        if not member.layout.quantities:
            return ()
        return self.signals.values(member, self.schedule.own_s(member.id, boot, uptime_ms))

    def _log_of(self, member: Member) -> Log:
        capacity = samples_held(log_bytes(self.plan.boards[member.board]), len(member.layout.quantities))
        return Log(member.id, capacity, partial(self._logged, member))

    def _logged(self, member: Member, boot: int, uptime_ms: int) -> bytes:
        message = coded(READING, boot, 1000 * uptime_ms, member.layout.whole_code)
        put_values(message, self._values(member, boot, uptime_ms))
        return bytes(message)

    def _recoverable(self, key: Key) -> bool:
        """Whether a reading's mote would send it again if it were asked."""
        mote = self.motes[self.plan.by_id[key[0]].index]
        return mote.node.recovery is not None and mote.records.would_resend(*key[1:])

    def _take(self, outputs: Iterable[object]) -> None:
        for output in outputs:
            if type(output) is Reading:
                if not output.final or self.ledger.arrived(output[:3], self.engine.now, output.recovered):
                    for reader in self.readers:
                        reader(output)
            elif type(output) is Command:
                if (mote := self.motes[self.plan.by_id[output.sink].index]).running:
                    mote.soon("on_command", output.data)
            elif type(output) is not Heard:
                for probe in self.probes:
                    probe.output(output)

    def _worn_out(self) -> bool:
        return self.delivered_until_worn_out() is not None

    def delivered_until_worn_out(self) -> int | None:
        if self.first_death is None:
            return None
        judged_ns = self.engine.now - round(self.scenario.run.drain_s * 1e9)
        return self.ledger.delivered_until_worn_out(round(self.first_death.time_s * 1e9), judged_ns)


def held_by(mote: EmulatedMote) -> list[Packet]:
    return _in_flash(mote) + (mote.node.held() if mote.running else [])


def _in_flash(mote: EmulatedMote) -> list[Packet]:
    return [
        packet_from_below(record, -1) or Packet(record[:KEY_BYTES], None, record[KEY_BYTES:])
        for record in mote.queue
    ]


def _check_boards(plan: Plan) -> None:
    scenario, kind = plan.scenario, plan.scenario.link.kind
    for board in dict.fromkeys(member.board for member in plan.members):
        if scenario.energy.model == "board" and not has_link(plan.boards[board], kind):
            raise InputError(
                f"{scenario.name}: the board {board} has no {kind} link, so its currents would give "
                f'wrong battery figures. Set board = "{board_for(kind)}", or change link.kind too.'
            )

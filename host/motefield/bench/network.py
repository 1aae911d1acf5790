"""Running motes as a test sees them: their consoles, what the sinks deliver, and one timeline."""

import contextlib
import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from ..console import Console, Disconnected, NoAnswer
from ..scenario.plan import Member, Plan
from ..sink.outputs import Command, Reading
from ..sink.rawlog import Sample, as_reported, sample_of
from ..sink.sink import Sink
from .rigs import Rig

if TYPE_CHECKING:
    from ..virtual.wired import WiredBoard

_TIMELINE_LINES = 100_000
# One that the boot loader has caught, or that ended main.py.
_TRACEBACK = re.compile(r'  File "(?:motefield\.loader|main\.py)".*\n(?:  File .*\n)*(\w.*)')
_BOOT_S = 30
_MOST_BOOTS = 256  # in one test


class BenchMote:
    """One board of a network. `events` are `(time_s, name, details...)`; `printed` is its plain text."""

    console: Console

    def __init__(self, network: "Network", member: Member, firmware: str) -> None:
        self.id = member.id
        self.member = member
        self.firmware = firmware
        self.powered = True
        self.events: list[tuple[Any, ...]] = []
        self.printed = ""
        self.first_boot = 0
        self._network = network
        self._rig = network.rig
        self._unwatched = self._has_emitted = True

    @property
    def virtual(self) -> "WiredBoard":
        """Its chips, their faults and what its sensors measure. Needs the capability "faults"."""
        return self._rig.virtual(self.member.index)

    @property
    def crashed(self) -> bool:
        return any(not error.startswith("KeyboardInterrupt") for error in _TRACEBACK.findall(self.printed))

    def status(self) -> dict[str, Any]:
        return self.console.status()

    def samples(self) -> list[Sample]:
        """What its raw log has gained in this test."""
        samples = map(sample_of, as_reported(self.console.log()))
        return [sample for sample in samples if sample.node == self.id and self.ran_here(sample.boot)]

    def ran_here(self, boot: int) -> bool:
        """A real board still holds what earlier tests left in its queue and its log."""
        return (boot - self.first_boot) & 0xFFFF < _MOST_BOOTS

    def power(self, on: bool) -> None:
        """Cut or restore the supply. The node must be among the `switched` of `Bench.start`."""
        self._note("power on" if on else "power off")
        self._rig.power(self.member.index, on)
        self.powered = on
        self.console.port.close()
        if on:
            self.connect()

    def reboot(self) -> None:
        self._note("reboot")
        self._rig.reboot(self.member.index, self.console)
        self.console.port.close()
        self.connect()

    def connect(self) -> None:
        """Open the console, and wait for the firmware unless it crashes as it starts."""
        end_s = self._rig.now_s() + _BOOT_S
        while True:
            self.console = console = Console(*self._rig.connect(self.member.index), self._rig.now_s)
            console.on_text, console.on_event, console.on_boot = self._on_text, self._on_event, self._on_boot
            try:
                console.watch()
                self._unwatched, self._has_emitted = False, True
                return
            except (NoAnswer, Disconnected):
                if self.crashed:
                    return
                console.port.close()
                if self._rig.now_s() > end_s:
                    raise
                self._rig.pause(0.1)

    def attend(self) -> None:
        """Take in what the mote has said, and fetch what it has emitted."""
        try:
            self.console.listen()
            if self._unwatched and not self.crashed:
                self._unwatched = False
                self.console.watch()
            while self._has_emitted and not self.crashed and self._network.collecting:
                batch = self.console.emitted()
                self._has_emitted = bool(batch.waiting)
                for record in batch.records:
                    age_us = batch.uptime_us - record.uptime_us if record.boot == batch.boot else 0
                    self._network.feed(round(self._rig.now_s() * 1e6) - age_us, self.id, record.data)
                self.console.acknowledge(batch)
        except (Disconnected, NoAnswer):
            self._note("the console is gone")
            self.console.port.close()
            self.connect()

    def _note(self, text: str) -> None:
        self._network.timeline.append((self._rig.now_s(), self.id, text))

    def _on_text(self, text: str) -> None:
        self.printed += text + "\n"
        self._note(f"| {text}")

    def _on_event(self, event: list[Any]) -> None:
        self.events.append((self._rig.now_s(), *event[1:]))
        self._has_emitted |= event[1] == "emit"
        self._note(" ".join(str(field) for field in event[1:] if field is not None))

    def _on_boot(self) -> None:
        self._unwatched = self._has_emitted = True
        self._note("booted")


class Network:
    """Motes by node id. `outputs` is all that `motefield.sink.Sink` has made of what they emitted.

    While `collecting` is false, what they emit stays in their flash.
    """

    def __init__(self, plan: Plan, rig: Rig, hashes: Iterable[str]) -> None:
        self.plan = plan
        self.rig = rig
        self.interval_s = plan.interval_s
        self.sink = Sink(plan)
        self.outputs: list[object] = []
        self.collecting = True
        self.timeline: deque[tuple[float, int, str]] = deque(maxlen=_TIMELINE_LINES)
        pairs = zip(plan.members, hashes, strict=False)
        self.motes = {member.id: BenchMote(self, member, firmware) for member, firmware in pairs}
        self._readings: dict[int, dict[tuple[int, int], Reading]] = {}
        self._commands: deque[Command] = deque()

    def __getitem__(self, node: int) -> BenchMote:
        return self.motes[node]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def now_s(self) -> float:
        return self.rig.now_s()

    def start(self, links: Iterable[tuple[int, int]] | None = None) -> None:
        """Connect to the motes. With `links`, only those pairs hear each other."""
        pairs = None if links is None else {pair for a, b in links for pair in ((a, b), (b, a))}
        for mote in self.motes.values():
            mote.connect()
        for mote in self.motes.values():
            if not mote.crashed:
                mote.first_boot = mote.status()["boot"]
                mote.console.hear_only(None if pairs is None else [b for a, b in pairs if a == mote.id])
        if pairs is not None:
            for mote in self.motes.values():
                mote.reboot()  # so that it forgets whom it heard until now

    def run(self, seconds: float) -> None:
        self._run(seconds, lambda: False)

    def wait(self, condition: Callable[[], object], within_s: float, what: str = "the condition") -> None:
        """Run until `condition()` is true. Fails after `within_s`, or as soon as a mote crashes."""

        def over() -> bool:
            for mote in self.motes.values():
                if mote.crashed:
                    raise AssertionError(f"node {mote.id} crashed:\n{mote.printed[-2000:]}")
            return bool(condition())

        if not self._run(within_s, over):
            raise AssertionError(f"waited {within_s:g} s in vain for {what}")

    def readings(self, node: int) -> list[Reading]:
        """A node's readings that have reached a sink, each once, in the order of their first arrival."""
        return list(self._readings.get(node, {}).values())

    def wait_for_readings(self, counts: Mapping[int, int], intervals: float = 20) -> None:
        """Run until each of these nodes has delivered that many readings in all."""
        self.wait(
            lambda: all(len(self._readings.get(node, ())) >= count for node, count in counts.items()),
            intervals * self.interval_s,
            f"this many readings by node: {dict(counts)}",
        )

    def feed(self, at_us: int, node: int, data: bytes) -> None:
        for output in self.sink.feed(at_us, node, data):
            self.outputs.append(output)
            if isinstance(output, Command):
                self._commands.append(output)
            elif isinstance(output, Reading) and output.final and output.node in self.motes:
                known = self._readings.setdefault(output.node, {})
                if self.motes[output.node].ran_here(output.boot):
                    known[output.boot, output.uptime_ms] = output

    def story(self, lines: int = 300) -> str:
        """The end of every mote's log, on one timeline."""
        entries = list(self.timeline)[-lines:]
        return "\n".join(f"{at_s:10.3f} s  node {node:<3} {text}" for at_s, node, text in entries)

    def close(self) -> None:
        for mote in self.motes.values():
            with contextlib.suppress(AttributeError):  # it never got a console
                mote.console.port.close()
        self.rig.close()

    def _run(self, seconds: float, over: Callable[[], bool]) -> bool:
        end_s = self.now_s + seconds
        while True:
            for mote in self.motes.values():
                if mote.powered:
                    mote.attend()
            while self._commands:
                command = self._commands.popleft()
                if self.motes[command.sink].powered:
                    self.motes[command.sink].console.command(command.data)
            if over():
                return True
            if end_s - self.now_s < 1e-6:
                return False
            self.rig.pause(min(end_s - self.now_s, self.interval_s))

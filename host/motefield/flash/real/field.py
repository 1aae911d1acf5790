"""An emulation that keeps to the wall clock, with boards as some of its nodes."""

import queue
import secrets
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from motecore.frame.packet import Packet
from motecore.node import Node
from motecore.port import Port

from ...emulator import Emulation
from ...emulator.engine import EmulatedMote
from ...errors import InputError, RunError
from ...scenario.model import Scenario
from ...scenario.project import KEY_BYTES
from ..install import in_parallel
from ..ram_session import Ended, RamSession
from .firmware import MODULE, guest_files
from .line import Line
from .node import BoardNode, Deadlines

Message = tuple[int, str, list[Any]]  # the node, a name and its arguments

_LONGEST_WAIT_S = 0.02


class RealTimeEmulation(Emulation):
    """`ports` maps node ids to their boards. `project` holds the app.py with the user's own sensors.

    `note` is told what the boards print.
    """

    def __init__(
        self,
        scenario: Scenario,
        folder: Path | None,
        ports: Mapping[int, str],
        project: Path | None = None,
        note: Callable[[str], object] = lambda text: None,
    ) -> None:
        super().__init__(scenario, folder)
        self._ports, self._project, self._note = dict(ports), project, note
        self._check()
        self.plan.emulation_key = secrets.token_bytes(KEY_BYTES)
        link = self.plan.link
        self._deadlines = Deadlines(max(link.turnaround_us, link.airtime_us(link.mtu) / 10) / 1e6)
        self._inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._lines: dict[int, Line] = {}
        self._boards: dict[int, BoardNode] = {}  # those that are still in the field
        self._early: dict[int, list[Message]] = {node: [] for node in ports}  # until each is switched on
        self._zero_s = 0.0  # the wall clock's time at the field's start

    def run(self, progress: Callable[[float], None] | None = None) -> dict[str, Any]:
        with ExitStack() as stack:
            for outcome in in_parallel(partial(self._load, stack), list(self._ports)):
                if isinstance(outcome, RunError):
                    raise outcome
            self._until_ready()
            self._note(f"The field runs in real time, for {self.duration_s:,.0f} s.")
            self._zero_s = time.monotonic()
            self._start()
            return super().run(progress)

    def boot(self, mote: EmulatedMote) -> None:
        super().boot(mote)
        if (node := mote.member.id) in self._early:
            for message in self._early.pop(node):
                self._obey(message)
            self._lines[node].post("boot")

    def advance(self, until_s: float) -> None:
        while self.engine.now < (until_ns := round(until_s * 1e9)):
            next_s = self._zero_s + min(self.medium.next_ns(), until_ns) / 1e9
            try:
                message = self._inbox.get(timeout=min(max(next_s - time.monotonic(), 0), _LONGEST_WAIT_S))
            except queue.Empty:
                message = None
            self.engine.run(min(round((time.monotonic() - self._zero_s) * 1e9), until_ns))
            if message:
                self._obey(message)

    def finish(self) -> dict[str, Any]:
        self._ask(list(self._boards), last=True)
        summary = super().finish()
        cpu_s = summary.pop("cpu_s")
        return summary | {"real_nodes": sorted(self._ports), **self._deadlines.summary(), "cpu_s": cpu_s}

    def halt(self, mote: EmulatedMote, cause: str) -> None:
        if mote.member.id in self._boards:
            self._ask([mote.member.id], last=True)
        super().halt(mote, cause)

    def held(self) -> Iterator[Packet]:
        self._ask(list(self._boards), last=False)
        return super().held()

    def _own_node(self, config: dict[str, Any], port: Port) -> Node:
        node = config["id"]
        if node not in self._ports:
            return super()._own_node(config, port)
        mote = self.motes[self.plan.by_id[node].index]
        self._boards[node] = BoardNode(config, mote, self._lines[node], self._wall_s, self._deadlines)
        return self._boards[node]

    def _wall_s(self) -> float:
        return self._zero_s + self.now_s

    def _check(self) -> None:
        """Refuse what cannot work before any board is stopped."""
        plan, ports = self.plan, list(self._ports.values())
        if plan.scenario.above:
            raise InputError(
                "--real takes a field of one link. Try one with a bridge on `motefield virtual`."
            )
        for node, port in self._ports.items():
            if ports.count(port) > 1:
                raise InputError(f"--real: {port} is given twice. A board can be only one node.")
            if node not in plan.by_id:
                raise InputError(
                    f"--real {node}={port}: {plan.scenario.name} has no node {node}. "
                    f"Its ids run from {min(plan.by_id)} to {max(plan.by_id)}."
                )
            for fault in plan.scenario.faults:
                struck = fault.node == node or (fault.node is None and plan.by_id[node].role == "sink")
                if struck and fault.kind in ("reboot", "sink-offline"):
                    raise InputError(
                        f"--real {node}={port}: a board keeps nothing across a {fault.kind} fault. "
                        "Move the fault to an emulated node, or make it a kill or a cut."
                    )
            guest_files(plan, plan.by_id[node], self._project)

    def _load(self, stack: ExitStack, node: int) -> None:
        session = stack.enter_context(RamSession(self._ports[node]))
        session.on_print = lambda text: self._note(f"node {node}: {text}")
        try:
            files = guest_files(self.plan, self.plan.by_id[node], self._project, session.found)
        except RunError as error:
            raise RunError(f"{session.port}: {error}") from None
        line = self._lines[node] = Line(
            session, lambda name, arguments: self._inbox.put((node, name, arguments))
        )
        session.start(MODULE, files, line.take)
        stack.callback(line.close)
        line.open()

    def _until_ready(self) -> None:
        """Wait for each board to have made its node."""
        while not all(any(name == "ready" for _, name, _ in early) for early in self._early.values()):
            self._obey(self._inbox.get())

    def _ask(self, nodes: list[int], last: bool) -> None:
        """Bring up to date what these boards hold. The field waits for that."""
        for node in nodes:
            self._boards[node].ask(last)
        waiting = set(nodes)
        while waiting:
            self._obey(self._inbox.get())
            for node in [node for node in waiting if not self._boards[node].awaited]:
                waiting.remove(node)
                if last:
                    del self._boards[node]

    def _obey(self, message: Message) -> None:
        node, name, arguments = message
        if node not in self._boards and node not in self._early:
            return
        if name == "ended":
            error = arguments[0]
            traceback = f"\n{error.traceback}" if isinstance(error, Ended) and error.traceback else ""
            raise RunError(f"node {node} at {self.now_s:.3f} s, on {self._ports[node]}: {error}{traceback}")
        if node in self._early:
            self._early[node].append(message)
        else:
            self._boards[node].obey_board(name, arguments, time.monotonic() - self._wall_s())

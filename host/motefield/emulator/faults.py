"""A scenario's timed faults, and the causes under which their losses are counted."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

from motecore.port import NO_ACK, NO_ROUTE, QUEUE_FULL, UNHEARD

from ..scenario.model import Fault
from .engine import Mote

if TYPE_CHECKING:
    from .emulation import Emulation

KILLED = "node_killed"
REBOOTED = "node_rebooted"
LINK_CUT = "link_cut"
SINK_OFFLINE = "sink_offline"

# A node cannot tell why nobody took its packet. Beside a fault, these causes go to the fault.
_NOT_TAKEN = {UNHEARD, NO_ACK, NO_ROUTE, QUEUE_FULL, "void"}


class Faults:
    def __init__(self, emulation: "Emulation") -> None:
        self._emulation = emulation
        self._cuts: Counter[tuple[int, int]] = Counter()  # counts, since faults may overlap
        self._outages: Counter[int] = Counter()
        self._absent: dict[int, str] = {}  # nodes that a fault has stopped, and its cause
        self._cut_from: dict[int, set[int]] = {}
        for fault in emulation.scenario.faults:
            emulation.at(fault.at_s, partial(self._begin, fault))

    def cause(self, mote: Mote, cause: str) -> str:
        """The cause of a drop: the fault's if one keeps a node in range from hearing, else as given."""
        if cause not in _NOT_TAKEN or not (self._absent or self._cut_from):
            return cause
        emulation = self._emulation
        suspects = [(peer, LINK_CUT) for peer in self._cut_from.get(mote.index, ())]
        suspects += [
            entry for entry in self._absent.items() if entry[1] == SINK_OFFLINE or cause != QUEUE_FULL
        ]
        for peer, fault in suspects:
            if emulation.medium.path(mote.index, peer)[0] <= emulation.plan.link.range_m:
                return fault
        return cause

    def _begin(self, fault: Fault) -> None:
        emulation, plan = self._emulation, self._emulation.plan
        if fault.node is None:
            indices = [member.index for member in plan.members if member.role == "sink"]
        else:
            indices = [plan.by_id[fault.node].index]
        for index in indices:
            if fault.kind == "kill":
                self._absent[index] = KILLED
                emulation.retire(emulation.motes[index], KILLED)
                continue
            if fault.kind == "cut":
                peers = range(len(plan.members)) if fault.peer is None else [plan.by_id[fault.peer].index]
                change = partial(self._cut, index, [peer for peer in peers if peer != index])
            else:
                change = partial(self._outage, index, REBOOTED if fault.kind == "reboot" else SINK_OFFLINE)
            change(1)
            if fault.for_s is not None or fault.kind == "reboot":
                emulation.at(fault.at_s + (fault.for_s or 0), partial(change, -1))

    def _cut(self, index: int, peers: list[int], step: int) -> None:
        for peer in peers:
            pair = min(index, peer), max(index, peer)
            self._cuts[pair] += step
            severed = self._cuts[pair] > 0
            self._emulation.medium.cut(index, peer, severed)
            for near, far in (pair, pair[::-1]):
                if severed:
                    self._cut_from.setdefault(near, set()).add(far)
                elif self._cut_from[near] == {far}:
                    del self._cut_from[near]
                else:
                    self._cut_from[near].discard(far)

    def _outage(self, index: int, cause: str, step: int) -> None:
        emulation, mote = self._emulation, self._emulation.motes[index]
        self._outages[index] += step
        if index in emulation.deaths:
            return
        if self._outages[index]:
            self._absent.setdefault(index, cause)
            emulation.halt(mote, cause)
        else:
            del self._absent[index]
            emulation.boot(mote)

"""TDMA under multi-hop routing. Each node has one slot in a period to itself, so no two frames overlap.

A relay owes an ack for each packet that it forwards, so short frames ride along in the room that a slot
has left. Each is its length u8, its kind and what follows its header.
"""

from ..frame import HEADER_BYTES, BadFrame, Frame
from ..frame.kinds import TDMA
from ..port import NEVER
from .synced import Synced

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..frame.packet import Packet
    from ..node import Node
    from .base import Done
    from .synced import SyncedSettings

    Entry = tuple[bytes, Packet | None, Done | None, int]

SLOT = Frame(TDMA, "tdma", "riders:8")  # how many bytes they take. Alone, it is a beacon


class Tdma(Synced):
    kinds = (SLOT.kind,)

    def __init__(self, node: "Node", settings: "SyncedSettings") -> None:
        super().__init__(node, settings)
        self._sending = self._carrying = False
        self._timer = node.timer(self._use_slot)
        node.handle(SLOT.kind, SLOT.size, self._heard)

    def latency_us(self, size: int) -> int:
        return self.period_us

    def access(self, now: int) -> None:
        if (self.queue or self.beacon_due) and not self._sending and self._timer.due == NEVER:
            at_us = self.next_slot_us(now + 2 * self.lead_us)
            if at_us is not None:
                self._timer.start(at_us - 2 * self.lead_us)

    def on_sent(self, now: int, outcome: str) -> None:
        self._sending = False
        if self._carrying:
            self.finish(now, outcome)
        self.access(now)

    def _use_slot(self, now: int) -> None:
        at_us = self.next_slot_us(now + self.lead_us)
        if at_us is None or at_us > now + 3 * self.lead_us:  # the clock was set, or the node was late
            self.access(now)
            return
        riders = self._choose_riders()
        riding = b"".join([bytes((len(head) - 2, head[0])) + head[HEADER_BYTES:] for head, _, _, _ in riders])
        frame = SLOT.pack(self.node.id, len(riding)) + riding
        self._carrying = bool(self.queue)
        if self._carrying:
            frame = self.loaded(at_us, frame)
        if self.node.duty_cycle_allows(at_us, len(frame)):
            for rider in riders:
                self.remove(self.queue.index(rider, 1))
            self._sending = True
            self.put(frame, at_us)
        else:
            self.access(at_us)

    def _choose_riders(self) -> "list[Entry]":
        """Frames that nobody waits on. If the first is one, it too rides, where that lets a packet go."""
        queue, mtu = self.queue, self.node.mtu()
        if queue and _may_ride(queue[0]):
            for at, entry in enumerate(queue):
                if not _may_ride(entry):
                    if _size(entry) + _size(queue[0]) - 1 <= mtu:
                        queue.insert(0, queue.pop(at))
                    break
        riders, room = [], min(mtu - _size(queue[0]), 255) if queue else 0
        for entry in queue[1:]:
            if _may_ride(entry) and _size(entry) - 1 <= room:
                room -= _size(entry) - 1
                riders.append(entry)
        return riders

    def _heard(self, now: int, frame: bytes, level: "int | None") -> None:
        starts = [SLOT.size]
        main = SLOT.size + SLOT.unpack(frame)[2]
        while starts[-1] < main < len(frame) and frame[starts[-1]]:
            starts.append(starts[-1] + 1 + frame[starts[-1]])
        if starts[-1] != main:
            raise BadFrame("bad riders")
        self.note_time(now, frame)
        for at in starts[:-1]:
            self.pass_up(now, frame[: at + 1 + frame[at]], at + 1, level)
        if len(frame) > main:
            self.pass_up(now, frame, main, level)


def _may_ride(entry: "Entry") -> bool:
    return entry[1] is None and entry[2] is None


def _size(entry: "Entry") -> int:
    return len(entry[0]) + (entry[1].size() if entry[1] else 0)

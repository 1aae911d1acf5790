"""A mote notes a neighbour's clock beside its own, so that a boot which never meets the sink can be dated.

It asks if it has rebooted, or once its packets pile up. The note waits in the outbox, and so outlasts the
boot. It is a WITNESSED message: the neighbour's id u16, boot u16, and its uptime at the stamp, a varint.
"""

import struct

from ..frame import Frame, varint
from ..frame.kinds import CLOCK, WITNESSED
from ..frame.packet import stamped, unpack
from ..port import NEVER
from .wire import PILED_UP, TELL_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..frame.packet import Packet
    from ..layer import Timer
    from ..node import Node

# The packet is a bare stamp. Its age is brought up to date as it is sent, however long the MAC kept it.
TELL = Frame(CLOCK, "clock", "asks:8", "packet")

_NOTES = 2  # a boot makes, each of another neighbour
_SLOTS = 24  # that neighbours answer in


class Witness:
    def __init__(self, node: "Node", timer: "Timer") -> None:
        """Its owner has `timer` call `wake`, and gives `heard` each TELL."""
        self.is_wanted = False
        self._node = node
        link = node.link
        self._slot_us = node.airtime_us(TELL_BYTES + 4) + link.reach_us + link.turnaround_us
        self._samples = self._rivals = 0
        self._is_due = False  # to ask
        self._noted: list[int] = []
        self._timer = timer  # for our reply, or for the end of others'
        self._is_listening = False

    def is_idle(self) -> bool:
        return self._timer.due == NEVER and (bool(self._noted) or not self.is_wanted)

    def wake(self, now: int) -> None:
        if self._is_listening:
            self._is_listening = False
            self._node.radio.hold(self, False)
        else:
            self._tell(now)

    def sampled(self, now: int) -> None:
        """Ask at the first sample, the second, the fourth and so on, until someone has answered."""
        self._samples = samples = self._samples + 1
        if not (samples & samples - 1 or self._noted):
            outbox = self._node.outbox
            self.is_wanted |= outbox is not None and outbox.queued >= PILED_UP
            self._is_due = self.is_wanted
            if not self._node.sleep:
                self.ask(now)

    def ask(self, now: int) -> None:
        """Neighbours are listening."""
        if self._is_due:
            self._is_due = False
            self._tell(now, True)

    def _tell(self, now: int, asks: bool = False) -> None:
        node = self._node
        packet = node.originate(now - now % 1000, stamped(WITNESSED, node.boot_number, now))
        node.mac.send(now, TELL.pack(node.id, asks), packet, self._listen if asks else None)

    def _listen(self, now: int, outcome: str, packet: "Packet | None") -> None:
        node = self._node
        node.radio.hold(self, True)
        self._is_listening = True  # a reply that was due is needless, since the ask told our clock
        self._timer.start(now + (_SLOTS + 2) * self._slot_us + node.mac.latency_us(TELL.size))

    def heard(self, now: int, frame: bytes) -> None:
        node = self._node
        _, sender, asks = TELL.unpack(frame)
        packet = unpack(now - node.airtime_us(len(frame)), frame, TELL.size)
        boot, uptime_ms, _ = packet.stamp()
        if asks and self._timer.due == NEVER:
            self._rivals = _NOTES
            self._timer.start(now + node.rng.between(self._slot_us, _SLOTS * self._slot_us))
        elif not (asks or self._is_listening):
            self._rivals -= 1
            if not self._rivals:
                self._timer.stop()
        if self.is_wanted and packet.born_us is not None and sender not in self._noted:
            self._noted.append(sender)
            self.is_wanted = len(self._noted) < _NOTES
            message = stamped(WITNESSED, node.boot_number, now) + struct.pack(">HH", sender, boot)
            varint.put(message, max(0, uptime_ms + (now - packet.born_us) // 1000))
            node.submit(now, node.originate(now, message))

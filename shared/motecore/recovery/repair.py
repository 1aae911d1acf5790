"""What a mote does once something has gone wrong: it answers requests from its log, and catches up.

An answer goes only while the outbox is empty, one packet at a time, so fresh readings wait for one at most.
Unasked, a mote sends the end of its last boot, which may have been in an open batch, and after a long
silence its last sample, by which the sink learns whether the last packet was lost. And once
packets pile up it leaves those and later readings to the log, and catches up with many to a packet.
"""

from ..frame import BadFrame, varint
from ..frame.kinds import READING, RUN
from ..frame.packet import Packet
from ..frame.reading import TYPE_BITS
from ..port import NEVER, UNHEARD
from .wire import END, MOST_STRETCHES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .layer import Recovery
    from .resend import Resender, Stretch
    from .witness import Witness


def stretches_in(request: bytes) -> "list[Stretch]":
    stretches: list[Stretch] = []
    at = 1
    while not stretches or (at < len(request) and len(stretches) < MOST_STRETCHES):
        first_ms, end = varint.take(request, at + 2)
        length_ms, end = varint.take(request, end)
        if first_ms + length_ms >= END:
            raise BadFrame("impossible stretch")
        last_ms = first_ms + length_ms - 1 if length_ms else END
        stretches.append((request[at] << 8 | request[at + 1], first_ms, last_ms))
        at = end
    return stretches


class Repair:
    def __init__(self, layer: "Recovery", witness: "Witness") -> None:
        self._layer = layer
        self._node = node = layer.node
        self._hop_us = node.mac.hop_us(node.mac.mtu)
        self.witness = witness
        self._behind_ms = -1  # the uptime from which readings are left in the log, if they are
        self._resender: Resender | None = None  # while there is something to send
        self._reader: Repair | Resender | None = None  # whom the log is being read for
        self._offered = b""  # the key of the packet that routing has
        self._asked: list[Stretch] = []  # and not yet begun

    def is_idle(self) -> bool:
        outbox = self._node.outbox
        is_busy = self._asked or self._reader or self._resender or self._offered or self._behind_ms >= 0
        return not (is_busy or (outbox and outbox.queued)) and self.witness.is_idle()

    def falls_behind(self) -> bool:
        """Whether the reading that is due to go is left in the log."""
        outbox = self._node.outbox
        if self._behind_ms < 0 and outbox and outbox.queued >= self._layer.most_queued > 0:
            self._behind_ms = self._layer.queued_ms + 1
        return self._behind_ms >= 0

    def takes_back(self, packet: Packet, uptime_ms: int) -> bool:
        """Whether a packet that waited is to go from the log too. Else each would cost a whole turn."""
        if self._behind_ms < 0 or packet.message[0] & TYPE_BITS not in (READING, RUN):
            return False
        self._behind_ms = min(self._behind_ms, uptime_ms + 1)  # the first still goes, and ties our clock
        return uptime_ms >= self._behind_ms

    def finished(self, now: int, packet: Packet, cause: "str | None") -> None:
        node = self._node
        if packet.key == self._offered:
            self._offered = b""
            if cause not in (None, UNHEARD):  # the sink will ask again, once it hears from us
                self._resender, self._behind_ms = None, -1
        if not self._resender and self._behind_ms < 0:
            return
        timer = self._layer.repair_timer
        if timer.due == NEVER:
            timer.start(now if node.sleep else now + node.rng.between(2 * self._hop_us, 8 * self._hop_us))

    def on_log(self, now: int, number: int, records: "list[bytes]", first: int, end: int) -> None:
        node, resender = self._node, self._resender
        reader, self._reader = self._reader, None
        if reader is self and records and not resender:
            self._send_end(now, records[0])
        elif resender and reader is resender:
            message = resender.take(number, records, first, end, self._layer.previous_boot)
            if not resender.wanted:
                self._resender = None
            if resender.catches_up:
                self._behind_ms = resender.wanted[0][1] if resender.wanted else -1
            if message:
                packet = node.originate(0, message)
                # Its age gives it its place under overload. What the sink asked for has none, and gives way.
                packet.born_us = 1000 * packet.stamp()[1] if resender.catches_up else None
                self._offered = packet.key
                if node.is_sink:
                    node.deliver(now, packet)
                    self.finished(now, packet, None)
                else:
                    node.routing.submit(now, packet)
                return
        self.proceed(now)

    def requested(self, now: int, command: bytes) -> None:
        self._asked = stretches_in(command)
        self._node.count("requests")
        self._layer.beats = 0
        self._layer.repair_timer.start(now)

    def _resend(self, wanted: "list[Stretch]", catches_up: bool = False) -> None:
        from .resend import Resender  # it takes heap, and a field with no faults never needs it

        self._resender = Resender(self._node, wanted, catches_up)

    def break_silence(self, now: int) -> None:
        self._layer.beats += 1
        self._layer.await_silence(now)
        if not (self._reader or self._resender):
            self.read_last()

    def read_last(self) -> None:
        self._reader = self
        self._node.port.read_log(-1, 1)

    def _send_end(self, now: int, last: bytes) -> None:
        node, layer = self._node, self._layer
        boot, first_ms, _ = Packet(b"", None, last[2:]).stamp()
        if boot != node.boot_number:
            first_ms = max(0, first_ms - layer.samples * node.app.interval_us // 1000 + 1)
            if not layer.count:  # the answer that ends that boot stands for this one's first packet
                layer.count, layer.previous_boot = 1, boot
                self.witness.is_wanted = True
                layer.await_silence(now)
        self._resend([(boot, first_ms, END)])

    def proceed(self, now: int) -> None:
        """A frame's handler leaves this to the timer: beneath one, a Pico's stack has no room to import."""
        node = self._node
        if self._asked:
            self._resend(self._asked)
            self._asked = []
        if self._reader or self._offered or (node.outbox and node.outbox.queued):
            return
        if self._behind_ms >= 0 and not (self._resender and self._resender.catches_up):
            self._resend([(node.boot_number, self._behind_ms, END)], True)
        if self._resender:
            self._reader = self._resender
            self._resender.read(self._layer.count)
            if node.sleep:
                node.sleep.keep_open(now + 2 * node.sleep.slot_us)

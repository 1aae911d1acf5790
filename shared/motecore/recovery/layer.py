"""The mote's end of recovery: it counts its packets, and answers requests from its log.

An answer goes only while the outbox is empty, one packet at a time, so fresh readings wait for one at most.
Unasked, a mote sends the end of its last boot, which may have been in an open batch, and after a long
silence its last sample, by which the sink learns whether the last packet was lost. And once
packets pile up it leaves those and later readings to the log, and catches up with many to a packet.
"""

from ..frame.kinds import READING, REPORTED, RESENT, RUN
from ..frame.packet import Packet, stamped
from ..frame.reading import TYPE_BITS, coded, put_values
from ..layer import Layer
from ..port import NEVER, UNHEARD
from .wire import COUNTED, END, next_count
from .witness import Witness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from ..frame.reading import Values
    from ..node import Node
    from .resend import Resender

    class RecoverySettings(TypedDict):
        samples: int  # the most that the mote takes from one packet to the next
        most_queued: int  # packets in the outbox, from which readings go by the log; 0 for never
        quiet_us: int  # the least silence that is long


_QUIET_PACKETS = 6  # a silence is long once so many were due
_STEADY_BEATS = 8  # after which a mote that has nothing to report speaks ever more seldom


class Recovery(Layer):
    def __init__(self, node: "Node", settings: "RecoverySettings") -> None:
        super().__init__(node, settings)
        self._hop_us = node.mac.hop_us(node.mac.mtu)
        self._samples = settings["samples"]
        self._least_quiet_us = settings["quiet_us"]
        self._code = bytes.fromhex(node.config.get("aggregation", {}).get("code", "00"))
        self.witness = Witness(node)
        self._most_queued = settings["most_queued"]
        self._queued_ms = -1  # the stamp of the last reading that went to the outbox
        self._behind_ms = -1  # the uptime from which readings are left in the log, if they are
        self._count = self._beats = 0
        self._previous_boot = -1  # in the log, before this one
        self._resender: Resender | None = None  # while there is something to send
        self._reader: Recovery | Resender | None = None  # whom the log is being read for
        self._offered = b""  # the key of the packet that routing has
        self._timer = node.timer(self._proceed)
        self._quiet = node.timer(self._break_silence)
        node.obey(RESENT, self._requested)

    def start(self, now: int) -> None:
        self._read_last()

    def on_waking(self, now: int, is_open: bool) -> None:
        if is_open:
            self.witness.ask(now)

    def log(self, stamp_us: int, sensed: "Values", reported: "Values | None") -> None:
        """The log gets what was sensed. If the app reported other values or none, it gets those too."""
        amendment = b""
        if reported is None:
            amendment = bytes(stamped(REPORTED, self.node.boot_number, stamp_us))
        elif reported != sensed:
            message = coded(REPORTED, self.node.boot_number, stamp_us, self._code)
            put_values(message, reported)
            amendment = bytes(message)
        self.node.port.log(stamp_us, sensed, amendment)

    def takes(self, now: int, packet: Packet) -> bool:
        """Count a packet, if it is of this node's readings. True if they are to go from the log instead."""
        node = self.node
        if packet.message[0] & TYPE_BITS not in (READING, RUN) or packet.origin() != node.id:
            return False
        self._count = count = next_count(self._count)
        packet.key = packet.key[:2] + bytes((packet.key[2] & 0xF0 | (COUNTED | count) >> 8, count & 255))
        self._beats = 0
        self._await_silence(now)
        if self._behind_ms < 0 and node.outbox and node.outbox.queued >= self._most_queued > 0:
            self._behind_ms = self._queued_ms + 1
        if self._behind_ms < 0 and self._most_queued:
            self._queued_ms = packet.stamp()[1]
        return self._behind_ms >= 0

    def takes_back(self, packet: Packet, uptime_ms: int) -> bool:
        """Whether a packet that waited is to go from the log too. Else each would cost a whole turn."""
        if self._behind_ms < 0 or packet.message[0] & TYPE_BITS not in (READING, RUN):
            return False
        self._behind_ms = min(self._behind_ms, uptime_ms + 1)  # the first still goes, and ties our clock
        return uptime_ms >= self._behind_ms

    def finished(self, now: int, packet: Packet, cause: "str | None") -> None:
        node = self.node
        if packet.key == self._offered:
            self._offered = b""
            if cause not in (None, UNHEARD):  # the sink will ask again, once it hears from us
                self._resender, self._behind_ms = None, -1
        if not self._resender and self._behind_ms < 0:
            return
        if node.sleep:
            self._proceed(now)
        elif self._timer.due == NEVER:
            self._timer.start(now + node.rng.between(2 * self._hop_us, 8 * self._hop_us))

    def on_log(self, now: int, number: int, records: "list[bytes]", first: int, end: int) -> None:
        node, resender = self.node, self._resender
        reader, self._reader = self._reader, None
        if reader is self and records and not resender:
            self._send_end(now, records[0])
        elif resender and reader is resender:
            message = resender.take(number, records, first, end, self._previous_boot)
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
        self._proceed(now)

    def _requested(self, now: int, command: bytes) -> None:
        from .resend import stretches_in

        self._resend(stretches_in(command))
        self.node.count("requests")
        self._beats = 0
        self._proceed(now)

    def _resend(self, wanted: "list[tuple[int, int, int]]", catches_up: bool = False) -> None:
        from .resend import Resender  # it takes heap, and a field with no faults never needs it

        self._resender = Resender(self.node, wanted, catches_up)

    def _span_us(self) -> int:
        return self._samples * self.node.app.interval_us

    def _await_silence(self, now: int) -> None:
        wait_us = max(_QUIET_PACKETS * self._span_us(), self._least_quiet_us)
        self._quiet.start(now + (wait_us << max(0, self._beats - _STEADY_BEATS)))

    def _break_silence(self, now: int) -> None:
        self._beats += 1
        self._await_silence(now)
        if not (self._reader or self._resender):
            self._read_last()

    def _read_last(self) -> None:
        self._reader = self
        self.node.port.read_log(-1, 1)

    def _send_end(self, now: int, last: bytes) -> None:
        boot, first_ms, _ = Packet(b"", None, last[2:]).stamp()
        if boot != self.node.boot_number:
            first_ms = max(0, first_ms - self._span_us() // 1000 + 1)
            if not self._count:  # the answer that ends that boot stands for this one's first packet
                self._count, self._previous_boot = 1, boot
                self.witness.is_wanted = True
                self._await_silence(now)
        self._resend([(boot, first_ms, END)])

    def _proceed(self, now: int) -> None:
        node = self.node
        if self._reader or self._offered or (node.outbox and node.outbox.queued):
            return
        if self._behind_ms >= 0 and not (self._resender and self._resender.catches_up):
            self._resend([(node.boot_number, self._behind_ms, END)], True)
        if self._resender:
            self._reader = self._resender
            self._resender.read(self._count)
            if node.sleep:
                node.sleep.keep_open(now + 2 * node.sleep.slot_us)

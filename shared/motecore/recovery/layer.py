"""The mote's end of recovery: it logs its samples and counts its packets.

That is all while nothing goes wrong. `repair` has the rest, and a mote that sleeps lets go of it when it is
done, so that a waking from deep sleep need not load it.
"""

from ..frame.kinds import CLOCK, READING, REPORTED, RESENT, RUN
from ..frame.packet import stamped
from ..frame.reading import TYPE_BITS, coded, put_values
from ..layer import Layer
from .wire import COUNTED, PILED_UP, TELL_BYTES, next_count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from ..frame.packet import Packet
    from ..frame.reading import Values
    from ..node import Node
    from .repair import Repair

    class RecoverySettings(TypedDict):
        samples: int  # the most that the mote takes from one packet to the next
        most_queued: int  # packets in the outbox, from which readings go by the log; 0 for never
        quiet_us: int  # the least silence that is long


_QUIET_PACKETS = 6  # a silence is long once so many were due
_STEADY_BEATS = 8  # after which a mote that has nothing to report speaks ever more seldom


class Recovery(Layer):
    def __init__(self, node: "Node", settings: "RecoverySettings") -> None:
        super().__init__(node, settings)
        self.samples = settings["samples"]
        self.most_queued = settings["most_queued"]
        self._least_quiet_us = settings["quiet_us"]
        self._code = bytes.fromhex(node.config.get("aggregation", {}).get("code", "00"))
        self.queued_ms = -1  # the stamp of the last reading that went to the outbox
        self.count = 0  # of the last packet
        self.beats = 0  # long silences in a row
        self.previous_boot = -1  # in the log, before this one
        self.repair: Repair | None = None
        self.repair_timer = node.timer(lambda now: self._load().proceed(now))
        self._witness_timer = node.timer(lambda now: self._load().witness.wake(now))
        self._quiet = node.timer(lambda now: self._load().break_silence(now))
        node.handle(CLOCK, TELL_BYTES, lambda now, frame, level: self._load().witness.heard(now, frame))
        node.obey(RESENT, lambda now, command: self._load().requested(now, command))

    def start(self, now: int) -> None:
        self._load().read_last()

    def on_waking(self, now: int, is_open: bool) -> None:
        if self.repair and is_open:
            self.repair.witness.ask(now)
        elif self.repair and self.repair.is_idle():
            self.repair = None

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

    def takes(self, now: int, packet: "Packet") -> bool:
        """Count a packet, if it is of this node's readings. True if they are to go from the log instead."""
        node = self.node
        if packet.message[0] & TYPE_BITS not in (READING, RUN) or packet.origin() != node.id:
            return False
        self.count = count = next_count(self.count)
        packet.key = packet.key[:2] + bytes((packet.key[2] & 0xF0 | (COUNTED | count) >> 8, count & 255))
        self.beats = 0
        self.await_silence(now)
        if (self.repair or (node.outbox and node.outbox.queued >= PILED_UP)) and self._load().falls_behind():
            return True
        self.queued_ms = packet.stamp()[1]
        return False

    def await_silence(self, now: int) -> None:
        wait_us = max(_QUIET_PACKETS * self.samples * self.node.app.interval_us, self._least_quiet_us)
        self._quiet.start(now + (wait_us << max(0, self.beats - _STEADY_BEATS)))

    def _load(self) -> "Repair":
        if not self.repair:
            from .repair import Repair
            from .witness import Witness

            self.repair = Repair(self, Witness(self.node, self._witness_timer))
        return self.repair

"""What the slotted MACs share: a period of cells, pinned to one source's beacons.

A cell is a time slot on a channel. Each frame starts with its kind, its sender and a byte that names
the grid, so that a mote flashed for another grid is not followed. After the MAC's own fields comes
the frame of a layer above, less its sender.
"""

from ..frame import HEADER_BYTES, BadFrame, header
from ..sync import Sync
from .base import Mac

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..layer import Settings
    from ..node import Node

EXPIRED = "expired"  # the cause under which a packet that waited too long is lost
FIELDS_AT = 4

BEACON = 0x70
UPLINK = 0x71
BROADCAST = 0x72


class Slotted(Mac):
    def __init__(self, node: "Node", settings: "Settings") -> None:
        super().__init__(node, settings)
        self.cells: int = settings["cells"]
        self.channels: int = settings["channels"]
        self.slot_us: int = settings["slot_us"]
        self.period_us: int = settings["period_us"]
        self.sync = Sync(self.period_us, settings["ppm"], settings["jitter_us"], settings["guard_us"])
        self.lead_us: int = node.link.turnaround_us + settings["jitter_us"]  # the notice that a send needs
        self.code: int = settings["code"]
        self._first_us: int = settings["first_us"]
        self._sending = self._finishing = False
        node.link.mtu = settings["room"]  # the layers above must fit a cell

    def access(self, now: int) -> None:
        """Another frame is first in the queue. It waits for its cell."""

    def offset_us(self, cell: int) -> int:
        return self._first_us + cell // self.channels * self.slot_us

    def head(self, kind: int) -> bytes:
        return header(kind, self.node.id) + bytes((self.code,))

    def loaded(self, at_us: int, fields: bytes) -> bytes:
        """`fields`, then the first frame of the queue."""
        head, packet, _ = self.queue[0]
        frame = fields + head[:1] + head[HEADER_BYTES:]
        if not packet:
            return frame
        # A receiver dates the packet by the airtime of the inner frame alone.
        airtime_us, size = self.node.airtime_us, packet.size()
        return frame + packet.pack(at_us + airtime_us(len(frame) + size) - airtime_us(len(head) + size))

    def put(self, at_us: int, cell: int, frame: bytes, finishing: bool) -> bool:
        """Send, unless the clock or the law forbids it. `finishing` then ends the queue's first frame."""
        if self._sending or not self.sync.holds(at_us):
            return False
        if not self.node.lawful(at_us, len(frame)):
            self.node.count("cells_barred")
            return False
        if self.channels > 1:
            self.node.port.tune(cell % self.channels, 0)
        self._sending, self._finishing = True, finishing
        self.node.transmit(frame, at_us)
        return True

    def on_sent(self, now: int, outcome: str) -> None:
        self._sending = False
        if self._finishing:
            self._finishing = False
            self.finish(now, outcome)

    def pass_up(self, now: int, frame: bytes, at: int, level: "int | None") -> None:
        """Give the layers above the frame that rides in this one, from byte `at`."""
        if BEACON <= frame[at] <= BROADCAST:
            raise BadFrame("nested frame")
        self.node.dispatch(now, frame[at : at + 1] + frame[1:HEADER_BYTES] + frame[at + 1 :], level)

    def _begin(self, now: int) -> None:
        self.access(now)  # the law is asked at each cell instead

"""A tag under water, where modems give no level: it pings the anchors that it has heard of, in turn."""

from ..frame import sender_of
from .model import RANGES
from .tag import Heard, Tag
from .wire import unpack_beacon

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..layer import Settings
    from ..node import Node

MOST_PINGS = 6  # for one fix: each costs two transmissions
_MOST_MISSES = 2  # in a row, before an anchor gives up its place


class Pinger(Tag):
    def __init__(self, node: "Node", settings: "Settings") -> None:
        super().__init__(node, settings)
        self.channel = RANGES
        self._waiting: list[Heard] = []  # still to be pinged for this fix
        self._ranges: list[Heard] = []
        self._pinged: Heard | None = None
        self._retry = node.timer(self._ping_next)
        # A modem does one thing at a time, so a frame that falls due during a ping waits for its end.
        self._deferred: tuple[bytes, int] | None = None
        self._send = node.transmit
        node.transmit = self._transmit
        node.ranged = self._ranged

    def on_beacon(self, now: int, frame: bytes, level: "int | None") -> None:
        position_dm = unpack_beacon(frame)
        if len(self.heard) < MOST_PINGS or self.find(sender_of(frame)):
            self.note(sender_of(frame), position_dm)

    def measure(self, now: int) -> None:
        self._waiting = self.heard[:] if len(self.heard) >= 3 else []
        self._ranges = []
        self._ping_next(now)

    def _ping_next(self, now: int) -> None:
        node = self.node
        if not self._waiting:
            self.begin(now, self._ranges, -node.depth_mm // 100)
        elif node.mac.queue:
            self._retry.start(now + node.link.airtime_us(node.link.mtu))
        else:
            self._pinged = self._waiting.pop()
            node.port.ping(self._pinged.anchor)

    def _transmit(self, frame: bytes, at_us: int) -> None:
        if self._pinged:
            self._deferred = frame, at_us
        else:
            self._send(frame, at_us)

    def _ranged(self, now: int, peer: int, range_mm: "int | None") -> None:
        entry = self._pinged
        if entry is None or entry.anchor != peer:
            return
        self._pinged = None
        entry.misses = entry.misses + 1 if range_mm is None else 0
        if range_mm is not None:
            self._ranges.append(Heard(peer, entry.position_dm))
            self._ranges[-1].add(now, (max(range_mm, 0) + 50) // 100)
        elif entry.misses >= _MOST_MISSES and entry in self.heard:
            self.heard.remove(entry)
        if self._deferred:
            (frame, at_us), self._deferred = self._deferred, None
            self._send(frame, at_us)
        self._ping_next(now)

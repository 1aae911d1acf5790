"""What every frame of a sleeping field ends with, and the frames that are little more than that."""

import struct

from ..frame import HEADER_BYTES, VERSION, Frame, sender_of
from ..frame.kinds import SLEEP
from ..memo import remembered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..node import Node

# `gap` is the time to the sender's next waking, in 65,536ths of a period. `depth` counts its hops to a sink.
# `more` asks its leader to stay awake. `news` is a digest of the versions that it holds.
FIELDS = "gap:16 leader:16 depth:8 more:1+news:7"
FORMAT = ">HHBB"
OVERHEAD = 6
MORE = 0x80
NEWS = 0x7F
MARK = 0xC0  # turns a kind's version from 1 to 2, so that no mote that is awake misreads the frame
NO_ROUTE = 255  # in place of a depth

PRESENT = Frame(SLEEP, "present")  # for a waking in which a mote has nothing else to send
PROBE = Frame(SLEEP + 1, "probe")  # from such a mote that has not heard its leader, which answers
REMINDER = Frame(SLEEP + 2, "reminder")  # tells a leader to wait on, or that it need not

_ASKS = 3  # for news, in a waking that brings none


def with_trailer(frame: bytes, gap: int, leader: int, depth: int, flags: int) -> bytes:
    return bytes((frame[0] ^ MARK,)) + frame[1:] + struct.pack(FORMAT, gap, leader, depth, flags)


@remembered
def taken_apart(frame: bytes) -> "tuple[bytes, int, int, int, int, int] | None":
    """The frame without its trailer, its sender, and the trailer's fields. None if it has no trailer."""
    size = len(frame) - OVERHEAD
    if size < HEADER_BYTES or (frame[0] ^ MARK) >> 6 != VERSION:
        return None
    inner = bytes((frame[0] ^ MARK,)) + frame[1:size]
    gap, leader, depth, flags = struct.unpack_from(FORMAT, frame, size)
    return inner, sender_of(frame), gap, leader, depth, flags


class News:
    """The digest of what spreads from the sink. A mote whose leader has another asks."""

    def __init__(self, node: "Node") -> None:
        self.digest = 0
        self.is_due = False  # whether the leader may have some
        self._node = node
        self._versions: dict[str, int] = {}
        self._asks = 0  # left

    def set_version(self, name: str, version: int) -> None:
        self._versions[name] = version
        total = sum(self._versions.values())
        self.digest = total and total % NEWS + 1
        self._asks = _ASKS

    def waking_begins(self) -> None:
        self._asks = _ASKS
        if self.digest and not self._node.rng.below(NEWS):  # two versions may share a digest
            self.is_due = True

    def tell(self, now: int) -> None:
        """The leader is listening."""
        if self.is_due and self._asks:
            self._asks -= 1
            for layer in self._node.layers:
                layer.on_news(now)
        self.is_due = False

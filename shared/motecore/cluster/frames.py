"""The frames of `elmda-plus`. Each starts with its kind and its sender u16.

    BEACON                  rank u8, and in a cluster's first beacon, the gap u16
    DATA, OPEN, LAST        to u16, serial (3 bits) and rank (5), bid u8, its cut in power u8, a bundle
    ACK, APPOINT, FULL      to u16, serial and rank, the low byte of the downlink's version
    CALL                    to u16, gap u16
    ACCEPT                  to u16, rank u8

A rank counts hops to a sink. A gap is the time to the cluster's next beacon, in 65,536ths of a round.
"""

from ..frame import BadFrame
from ..frame.packet import unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..frame.packet import Packet

BEACON = 0x5C
DATA = 0x60
OPEN = 0x61  # data whose sender stays awake for a moment, in case a cluster calls for it
LAST = 0x62  # data from a fusion head that is stepping down
ACK = 0x63
APPOINT = 0x64  # an acknowledgement that makes a member the transmit head
FULL = 0x65  # an answer from a head that has no room
CALL = 0x66
ACCEPT = 0x67

DATA_BYTES = 8
NO_RANK = 31


def addressed(kind: int, sender: int, to: int, first: int, second: int = 0) -> bytes:
    return bytes((kind, sender >> 8, sender & 255, to >> 8, to & 255, first, second))


class Plain:
    """Bundles in which each packet is whole, and follows its length."""

    def bundle(self, now: int, sender: int, queue: "list[Packet]", room: int) -> "tuple[bytes, int]":
        """As many of the first packets as fit, and how many that is."""
        data = b""
        count = 0
        for packet in queue:
            if len(data) + packet.size() >= room:
                break
            data += bytes((packet.size(),)) + packet.pack(now)
            count += 1
        return data, count

    def unbundle(self, sent_us: int, frame: bytes) -> "list[Packet]":
        packets = []
        at = DATA_BYTES
        while at < len(frame):
            end = at + 1 + frame[at]
            if end > len(frame):
                raise BadFrame("short bundle")
            packets.append(unpack(sent_us, frame[at + 1 : end], 0))
            at = end
        return packets

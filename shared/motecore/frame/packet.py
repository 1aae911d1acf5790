"""A packet: one message on its way from its origin to a sink. It ends a frame, after routing's fields.

    origin u16, sequence u16     the key that tells packets apart; 4 bits of boot number, then a count
    age u16                      how long ago the stamp was, brought up to date at every send
    type u8, boot u16, uptime    the message: its stamp (uptime is a varint of milliseconds)...
    body                         ...and what the type says

The age lets the host place a stamp in its own time, however long the packet waited on the way.
"""

from ..memo import remembered
from . import BadFrame, varint
from .kinds import ALARM

KEY_BYTES = 4
LEAST_BYTES = 10
MOST_OVERHEAD = 15  # all but the body, with the longest uptime of 139 years

KEY_FIELDS = "origin:16 sequence:16"
MESSAGE_FIELDS = "type:8 boot:16"  # after the age, and before the uptime

# The age is 12 bits of 2**15 us, shifted left by the top 4 bits: within 0.02%, up to 50 days.
_AGE_SHIFT = 15
_AGE_UNKNOWN = 0xFFFF


class Packet:
    count = 1  # of the packets that it stands for

    def __init__(self, key: bytes, born_us: "int | None", message: bytes) -> None:
        self.key = key
        self.born_us = born_us  # the stamp's time by the holder's clock; None if a reboot lost it
        self.message = message

    def origin(self) -> int:
        return self.key[0] << 8 | self.key[1]

    def is_alarm(self) -> bool:
        """An alarm goes ahead of other packets in every queue."""
        return self.message[0] & 0x1F == ALARM

    def size(self) -> int:
        return 6 + len(self.message)

    def stamp(self) -> "tuple[int, int, int]":
        """The origin's boot number and uptime in milliseconds, and where in `message` the body starts."""
        return _stamp_of(bytes(self.message))

    def pack(self, now: int) -> bytes:
        age = _AGE_UNKNOWN
        if self.born_us is not None:
            ticks = (now - self.born_us + (1 << _AGE_SHIFT - 1)) >> _AGE_SHIFT
            shift = 0
            while ticks > 0xFFF:
                shift += 1
                ticks = (ticks + (shift & 1)) >> 1  # round up and down in turn, so hops add no bias
            if shift < 16:
                age = shift << 12 | ticks if ticks > 0 else 0
        return self.key + age.to_bytes(2, "big") + self.message


@remembered
def _stamp_of(message: bytes) -> "tuple[int, int, int]":
    uptime_ms, at = varint.take(message, 3)
    return message[1] << 8 | message[2], uptime_ms, at


def enqueue(queue: "list[Packet]", packet: Packet, sending: int = 0) -> None:
    """Add a packet at the back, or an alarm behind other alarms and the first `sending` packets."""
    at = len(queue)
    if packet.is_alarm():
        while at > sending and not queue[at - 1].is_alarm():
            at -= 1
    queue.insert(at, packet)


def unpack(sent_us: int, data: bytes, at: int) -> Packet:
    """The packet that fills `data` from `at`, and that was packed at `sent_us` by our clock."""
    if len(data) < at + LEAST_BYTES:
        raise BadFrame("short packet")
    age = data[at + 4] << 8 | data[at + 5]
    born_us = None if age == _AGE_UNKNOWN else sent_us - ((age & 0xFFF) << (age >> 12) + _AGE_SHIFT)
    return Packet(data[at : at + 4], born_us, data[at + 6 :])


def stamped(kind: int, boot: int, stamp_us: int) -> bytearray:
    """The start of a message, ready for its body."""
    message = bytearray((kind, boot >> 8, boot & 255))
    varint.put(message, stamp_us // 1000)
    return message

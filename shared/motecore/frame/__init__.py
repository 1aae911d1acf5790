"""The bytes that motes exchange. Every field is big-endian. docs/frames.md has the layouts.

A frame starts with its kind and its sender's id. The kind's top two bits are the format version,
so a frame of another version is one of an unknown kind.

    0x40        direct                  0x60-0x6B   clusters
    0x41-0x57   routing                 0x6C-0x6F   localisation
    0x58-0x5B   downlink                0x70-0x77   medium access
    0x5C-0x5F   synchronisation         0x78-0x7F   free for users' layers
"""

VERSION = 1
HEADER_BYTES = 3


class BadFrame(ValueError):
    """The sender is at fault: count it, drop it, keep running."""


def header(kind: int, sender: int) -> bytes:
    return bytes((kind, sender >> 8, sender & 255))


def sender_of(frame: bytes) -> int:
    return frame[1] << 8 | frame[2]


def is_newer(a: int, b: int, bits: int = 16) -> bool:
    """The one wrap rule: a counter is newer if it is ahead by less than half its range."""
    return 0 < (a - b) & ((1 << bits) - 1) < 1 << (bits - 1)

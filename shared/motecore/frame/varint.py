"""Integers in as few bytes as they need: seven bits a byte, lowest first, the top bit for "more"."""

from . import BadFrame


def put(out: bytearray, value: int) -> None:
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    out.append(value)


def take(data: bytes, at: int) -> "tuple[int, int]":
    """The value at `at`, and where the next field starts."""
    value = shift = 0
    while at < len(data) and shift < 56:
        byte = data[at]
        at += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, at
        shift += 7
    raise BadFrame("unfinished number")


def fold(value: int) -> int:
    """0, -1, 1, -2 ... become 0, 1, 2, 3 ..., so small values of either sign stay short."""
    return value << 1 if value >= 0 else ~(value << 1)


def unfold(value: int) -> int:
    return ~(value >> 1) if value & 1 else value >> 1

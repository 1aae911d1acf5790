"""Strings of bits, lowest first, and the Exp-Golomb numbers in them."""

from ..memo import remembered
from . import BadFrame

_MOST_ZEROS = 48


@remembered
def code(number: int, order: int) -> "tuple[int, int]":
    """A number's bits, and how many they are."""
    number += 1 << order
    width = order
    while number >> width + 1:
        width += 1
    return ((number - (1 << width)) << 1 | 1) << width - order, 2 * width - order + 1


@remembered
def _zeros(bit: int) -> int:
    """Below a lone bit."""
    for zeros in range(_MOST_ZEROS + 1):
        if bit >> zeros == 1:
            return zeros
    raise BadFrame("too large a number")


class BitReader:
    def __init__(self, data: bytes) -> None:
        self._bits = int.from_bytes(data + b"\1", "little")  # the top bit marks the end

    def take(self, width: int) -> int:
        bits = self._bits
        self._bits = bits >> width
        if not self._bits:
            raise BadFrame("too few bits")
        return bits & (1 << width) - 1

    def number(self, order: int) -> int:
        bits = self._bits
        zeros = _zeros(bits & -bits)
        width = zeros + order
        bits >>= zeros + 1
        self._bits = bits >> width
        if not self._bits:
            raise BadFrame("too few bits")
        return (bits & (1 << width) - 1) + (1 << width) - (1 << order)

    def is_spent(self) -> bool:
        """Is nothing left but the zeros that fill the last byte?"""
        return self._bits <= 128 and not self._bits & self._bits - 1
